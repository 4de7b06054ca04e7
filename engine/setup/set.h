/*
 * What the administration commands share: finding a set by its typed name, storing a new set, its schedule,
 * and changing a set's three servers together.
 */
#ifndef DPR_ENGINE_SETUP_SET_H
#define DPR_ENGINE_SETUP_SET_H

#include "catalog/schedule.h"
#include "engine/subscription.h"

/* A set's name as the user typed it. */
typedef struct SetName {
    const char *control; /* NULL for *LOCAL */
    const char *qualifier;
    const char *name;
} SetName;

/* Opens the control server and reads the set. Fails with MSG_NO_SET if there is no such set. */
MUST_CHECK bool set_find_by_name(Context *ctx, const SetName *name, Subscription *subscription, Error *error);
/* Finds a member by the typed name of its target table. */
MUST_CHECK bool set_find_member(Subscription *subscription, const Members *members, const char *typed,
                                const Member **member, Error *error);

/*
 * Creates the control tables on the three open servers, and fills in the key and the row of a new set. The
 * key must have its qualifier and its name.
 */
MUST_CHECK bool set_draft(Subscription *subscription, AddedBy added_by, Error *error);
/* Writes a drafted set to its servers, and replaces whatever a killed command has left of it. */
MUST_CHECK bool set_store_draft(const Subscription *subscription, Error *error);
/* Its other half. Writes at the source come last, since the application may have to wait for their commit. */
MUST_CHECK bool set_store_draft_at_source(const Subscription *subscription, Error *error);
/* Warns if Apply will not find a password that was typed in this command. */
void set_warn_of_passwords(const Subscription *subscription);

typedef bool SetWork(Subscription *subscription, void *context, Error *error);
/*
 * Runs the work in a transaction on each open server. The control server commits last. The other servers'
 * rows have no effect without its rows, so a command that was killed between the commits can be run again.
 */
MUST_CHECK bool set_run_in_transactions(Subscription *subscription, SetWork *work, void *context,
                                        Error *error);

/* Turns what a user says about when a set runs, and about its SQL statements, into the set's control rows. */

typedef enum TimingKind {
    TIMING_KIND_IMPLIED, /* derived from the interval and the event that are given */
    TIMING_KIND_DEFAULT,
    TIMING_KIND_CONTINUOUS,
    TIMING_KIND_INTERVAL,
    TIMING_KIND_EVENT,
    TIMING_KIND_BOTH
} TimingKind;

typedef enum SchedulePart {
    SCHEDULE_INTERVAL = 1 << 0,
    SCHEDULE_EVENT = 1 << 1,
    SCHEDULE_COMMIT_COUNT = 1 << 2,
    SCHEDULE_BLOCK_SPAN = 1 << 3,
    /* Each of these replaces all the statements that run at that point. */
    SCHEDULE_AT_SOURCE = 1 << 4,
    SCHEDULE_BEFORE = 1 << 5,
    SCHEDULE_AFTER = 1 << 6
} SchedulePart;

/* A Schedule of all zeros changes nothing. */
typedef struct Schedule {
    TimingKind timing_kind;
    unsigned given; /* the SchedulePart bits that the user has given */
    int64_t interval;
    const char *event; /* as typed; NULL for none */
    int64_t commit_count;
    int64_t block_span;       /* 0 for no limit */
    SetStatements statements; /* only `when`, `sql` as typed, and `accepted` */
} Schedule;

/* Updates `timing`. Fails with MSG_USAGE if the parts contradict each other. */
MUST_CHECK bool schedule_to_timing(const Schedule *schedule, Arena *arena, Timing *timing, Error *error);
/* Checks the given statements on their servers, which it opens, and merges them into `statements`. */
MUST_CHECK bool schedule_to_statements(const Schedule *schedule, Subscription *subscription,
                                       SetStatements *statements, Error *error);
bool schedule_has_statements(const Schedule *schedule);

#endif
