/* Apply until it is stopped: holds the qualifier's lease, and gives each active set a follower. */
#ifndef DPR_ENGINE_APPLY_SERVICE_H
#define DPR_ENGINE_APPLY_SERVICE_H

#include "catalog/control.h"
#include "engine/apply/apply.h"

/* The sets of a qualifier, and where they are. */
typedef struct Roster {
    Workspace *workspace;
    const char *server; /* as it is to be opened */
    const char *qualifier;
    Session *control; /* NULL while it is not open */
    Arena arena;      /* of what follows */
    const char *control_id;
    Sets sets;
} Roster;

/* Fails with MSG_NO_SETS where there are none. */
MUST_CHECK bool roster_read(Roster *roster, Error *error);

/* The roster has been read once. */
MUST_CHECK bool service_run(Roster *roster, const ApplyRequest *request, Summary *summary, Error *error);

#endif
