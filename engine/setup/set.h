/* What the administration commands share: finding a set by its typed name, and changing its servers together.
 */
#ifndef DPR_ENGINE_SETUP_SET_H
#define DPR_ENGINE_SETUP_SET_H

#include "catalog/schedule.h"
#include "engine/subscription.h"

/* As the user typed it. */
typedef struct SetName {
    const char *control; /* NULL for *LOCAL */
    const char *qualifier;
    const char *name;
} SetName;

typedef struct Removal {
    bool members;            /* a set goes together with its members */
    bool drop_targets;       /* DLTTGTTBL */
    bool unregister_targets; /* RMVREG */
    bool withholds;          /* Apply is not to take their sources for new tables */
} Removal;

/* Opens the control server, and fails with MSG_NO_SET where it has no such set. */
MUST_CHECK bool subscription_find(Context *ctx, const SetName *name, Subscription *subscription,
                                  Error *error);
/* By its target table as the user typed it. */
MUST_CHECK bool subscription_find_member(Subscription *subscription, const Members *members,
                                         const char *typed, const Member **member, Error *error);

/*
 * Gives the three open servers their control tables, and fills in the key and the row of a set that has never
 * run. The row's names must be set.
 */
MUST_CHECK bool subscription_draft(Subscription *subscription, AddedBy added_by, Error *error);
/* Writes a drafted set to its servers, in the place of whatever a killed command has left of it there. */
MUST_CHECK bool subscription_store(const Subscription *subscription, Error *error);
/* Warns where Apply will not find a password that this command was given. */
void subscription_warn_of_passwords(const Subscription *subscription);

typedef bool SubscriptionWork(Subscription *subscription, void *context, Error *error);
/*
 * Runs the work in a transaction on each open server. The control server commits last: the others' rows mean
 * nothing without its own, so a command that was killed in between can be run again.
 */
MUST_CHECK bool subscription_change(Subscription *subscription, SubscriptionWork *work, void *context,
                                    Error *error);

/* From what a user says about when a set runs, and what runs with it, to the set's rows. */

typedef enum TimingKind {
    PACE_IMPLIED, /* by the interval and the event */
    PACE_DEFAULT,
    PACE_CONTINUOUS,
    PACE_INTERVAL,
    PACE_EVENT,
    PACE_BOTH
} TimingKind;

typedef enum SchedulePart {
    SCHEDULE_INTERVAL = 1 << 0,
    SCHEDULE_EVENT = 1 << 1,
    SCHEDULE_COMMIT_COUNT = 1 << 2,
    SCHEDULE_BLOCK_SPAN = 1 << 3,
    /* Each of these replaces all the statements of its place. */
    SCHEDULE_AT_SOURCE = 1 << 4,
    SCHEDULE_BEFORE = 1 << 5,
    SCHEDULE_AFTER = 1 << 6
} SchedulePart;

/* All zeros changes nothing. */
typedef struct Schedule {
    TimingKind pace;
    unsigned given; /* the TimetableParts that count */
    int64_t interval;
    const char *event; /* as typed; NULL for none */
    int64_t commit_count;
    int64_t block_span;       /* 0 for no limit */
    SetStatements statements; /* only `when`, `sql` as typed, and `accepted` */
} Schedule;

/* Changes `timing`, and fails with MSG_USAGE where the parts contradict each other. */
MUST_CHECK bool schedule_settle(const Schedule *schedule, Arena *arena, Timing *timing, Error *error);
/* Opens the servers that the given statements are for, checks them there, and adds them to those that stay.
 */
MUST_CHECK bool schedule_define(const Schedule *schedule, Subscription *subscription,
                                SetStatements *statements, Error *error);
bool schedule_has_statements(const Schedule *schedule);

#endif
