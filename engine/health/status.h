/* How each set of a control server stands, in steps that each need one server. None of them writes. */
#ifndef DPR_ENGINE_HEALTH_STATUS_H
#define DPR_ENGINE_HEALTH_STATUS_H

#include "catalog/control.h"
#include "engine/context.h"

/* From the worst. */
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

/* What one of a set's servers says of it. The numbers are NO_NUMBER where it has failed, or has no such
 * thing. */
typedef struct ServerStatus {
    const char *error; /* why it could not be asked, as a whole message; or NULL */
    int64_t waiting;   /* changes that are captured there and not applied; a target has them as a replica */
    int64_t lag;       /* the age of the oldest of them, in microseconds */
    int64_t kept;      /* a master's conflicts, or a target's skipped rows */
} ServerStatus;

typedef struct SetReport {
    const SetRow *set;
    Members members;
    const char *error;     /* of the last cycle, as a whole message; or NULL */
    const LeaseRow *apply; /* the process that runs its qualifier; NULL where none does */
    int64_t last_seen;     /* when an Apply last ran it, or said that it was alive; or NO_NUMBER */
    int64_t read_at;       /* when the control server said so */
    ServerStatus source;
    ServerStatus target;
    SetState state;
    int64_t lag; /* the greater of the two */
} SetReport;

/* It lives in the context. */
typedef struct StatusReport {
    const char *control; /* as it may be shown and typed */
    const char *control_id;
    struct {
        SetReport *items;
        size_t count;
    } sets;
} StatusReport;

/* What the control server knows. The readings, the states and the lags are still to come. */
MUST_CHECK bool status_read(Context *ctx, const char *control, StatusReport *status, Error *error);
ServerStatus status_ask(Session *server, ServerRole side, const char *control_id, const SetReport *report,
                        Arena *arena);
ServerStatus server_status_failed(const char *message);
/* Once the readings are in: gives each set its state and lag, and puts the worst first. */
void status_conclude(StatusReport *status);

/* From the worst. */
typedef enum Health {
    HEALTH_STOPPED,
    HEALTH_LATE,
    HEALTH_SILENT,
    HEALTH_GOOD /* or inactive, which somebody chose */
} Health;

/* With NO_NUMBER for `most_lag`, the limit is five minutes more than the set's interval, and a set that only
 * events start is never late. */
Health status_health(const SetReport *report, int64_t most_lag);

#endif
