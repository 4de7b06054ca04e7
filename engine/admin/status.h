/* dpr status: how each set of a control server stands. It writes nothing, and needs only that server. */
#ifndef DPR_ENGINE_ADMIN_STATUS_H
#define DPR_ENGINE_ADMIN_STATUS_H

#include "catalog/control.h"
#include "engine/workspace.h"

/* From the worst. */
typedef enum SetState {
    SET_STOPPED, /* its last cycle failed */
    SET_BEHIND,  /* changes or a load are waiting */
    SET_NEW,     /* it has never run */
    SET_CURRENT, /* nothing is known to be waiting */
    SET_INACTIVE
} SetState;

typedef struct SetReport {
    const SetRow *set;
    SetState state;
    int64_t members;
    int64_t backlog; /* changes that are captured and not applied */
    int64_t lag;     /* the age of the oldest of them, in microseconds */
    int64_t
        unsent; /* the changes that wait at a replica; NO_NUMBER where there is none, or it is out of reach */
    int64_t conflicts; /* that its master keeps; likewise */
    int64_t skipped;   /* rows that its target keeps as skipped; NO_NUMBER where that is out of reach */
    const char *error; /* of the last cycle, as a whole message; or NULL */
    const char *source_error; /* why backlog and lag are NO_NUMBER; or NULL */
    const LeaseRow *apply;    /* the process that runs its qualifier; NULL where none does */
    int64_t last_seen;        /* when an Apply last ran it, or said that it was alive; or NO_NUMBER */
} SetReport;

/* It lives in the workspace. */
typedef struct StatusReport {
    const char *control; /* as it may be shown and typed */
    struct {
        SetReport *items;
        size_t count;
    } sets; /* worst first */
} StatusReport;

MUST_CHECK bool admin_status(Workspace *workspace, const char *control, StatusReport *status, Error *error);

typedef enum Health {
    HEALTH_GOOD, /* or inactive, which somebody chose */
    HEALTH_STOPPED,
    HEALTH_LATE,
    HEALTH_SILENT
} Health;

Health status_health(const SetReport *report, int64_t most_lag);

#endif
