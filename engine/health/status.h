/*
 * The state, backlog and lag of each set of a control server. Call status_read(), then status_read_server()
 * for each source and target, and then status_finish(). Each step needs at most one server, and none writes.
 */
#ifndef DPR_ENGINE_HEALTH_STATUS_H
#define DPR_ENGINE_HEALTH_STATUS_H

#include "catalog/control.h"
#include "catalog/source.h"
#include "engine/context.h"
#include "engine/schema/outdated_member.h"

/* The worst state comes first. */
typedef enum SetState {
    SET_STOPPED, /* its last cycle failed */
    SET_UNKNOWN, /* changes may be waiting at a server that could not be asked */
    SET_BEHIND,  /* changes or a load are waiting */
    SET_NEW,     /* it has never run */
    SET_CURRENT,
    SET_INACTIVE,
    SET_STATES
} SetState;

typedef enum ServerRole {
    SERVER_SOURCE,
    SERVER_TARGET,
    SERVER_ROLES
} ServerRole;

/* What a set's source or target reports. A number is NO_NUMBER if it is unknown or does not apply. */
typedef struct ServerStatus {
    const char *error; /* why it could not be asked, as a whole message; or NULL */
    int64_t waiting;   /* changes captured there and not yet applied; a target has them only as a replica */
    int64_t lag;       /* the age of the oldest of them, in microseconds */
    int64_t kept;      /* the number of a master's conflicts, or of a target's skipped rows */
    LackingMembers lacking; /* from status_find_lacking() */
} ServerStatus;

typedef struct SetReport {
    const SetRow *set;
    Members members;
    MemberColumns columns; /* read only if a member may have been added with COLUMN(*ALL) */
    const char *error;     /* of the last cycle, as a whole message; or NULL */
    const LeaseRow *apply; /* the process that runs its qualifier; NULL where none does */
    int64_t last_seen;     /* when an Apply last ran it, or said that it was alive; or NO_NUMBER */
    int64_t read_at;       /* when this was read from the control server */
    ServerStatus source;
    ServerStatus target;
    SetState state;
    int64_t lag; /* the greater of the source's and the target's */
} SetReport;

/* It lives in the context's arena. */
typedef struct StatusReport {
    const char *control; /* the control server's name without a password */
    const char *control_id;
    struct {
        SetReport *items;
        size_t count;
    } sets;
} StatusReport;

/* The worst comes first. */
typedef enum Health {
    HEALTH_STOPPED,
    HEALTH_LATE,
    HEALTH_SILENT,
    HEALTH_GOOD /* includes sets that were deactivated */
} Health;

/* Reads the sets from the control server. Their `source`, `target`, `state` and `lag` are not set yet. */
MUST_CHECK bool status_read(Context *ctx, const char *control, StatusReport *status, Error *error);
ServerStatus status_read_server(Session *server, ServerRole side, const char *control_id,
                                const SetReport *report, Arena *arena);
/* The members that lack columns of their sources. It describes tables, and ignores what it cannot read. */
LackingMembers status_find_lacking(Session *source, const char *control, const SetReport *report,
                                   Arena *arena);
/* Returns the status of a server that could not be asked. */
ServerStatus status_failed(const char *message);
/* Gives each set its state and its lag, and sorts the worst first. */
void status_finish(StatusReport *status);
/*
 * If `max_lag` is NO_NUMBER, the limit is the set's interval plus five minutes, and a set that only events
 * start is never late.
 */
Health status_health(const SetReport *report, int64_t max_lag);

/* The sets that a source keeps changes for, read from the source alone. A NULL source is *LOCAL. */

/*
 * How many digits of a control server's id are shown, and must be typed. Fewer could be mistaken for a name.
 */
enum {
    SUBSCRIBER_ID_DIGITS = 8
};

typedef struct SourceSubscribers {
    Session *source;
    const ServerRow *server; /* NULL if the source has no control tables */
    Subscribers all;         /* sorted by name */
} SourceSubscribers;

typedef struct ListedSubscriber {
    const Subscriber *subscriber;
    int64_t backlog; /* the number of unread changes; NO_NUMBER if they cannot be counted */
    int64_t lag;     /* the age of the oldest of them */
} ListedSubscriber;

typedef struct ListedSubscribers {
    ListedSubscriber *items;
    size_t count;
} ListedSubscribers;

/* Opens the source, and reads its subscribers. */
MUST_CHECK bool subscribers_open(Context *ctx, const char *source, SourceSubscribers *subscribers,
                                 Error *error);
/* Lists the subscribers with their backlogs. A backlog that cannot be counted is a warning. */
MUST_CHECK bool subscribers_list(Context *ctx, const char *source, ListedSubscribers *listed, Error *error);

#endif
