/* CRTDPRTBL, ADDDPRREG and RMVDPRREG. Names are as the user typed them, and a NULL server is *LOCAL. */
#ifndef DPR_ENGINE_ADMIN_REGISTRATIONS_H
#define DPR_ENGINE_ADMIN_REGISTRATIONS_H

#include "engine/workspace.h"

typedef struct RegisterRequest {
    const char *source;
    const char *table;
    bool disable_refresh;
    const char *description;
} RegisterRequest;

MUST_CHECK bool admin_init(Workspace *workspace, const char *server, Error *error);
MUST_CHECK bool admin_register(Workspace *workspace, const RegisterRequest *request, Error *error);
MUST_CHECK bool admin_unregister(Workspace *workspace, const char *server, const char *table, Error *error);

/* By the typed name of its table. Fails with MSG_NOT_REGISTERED. */
MUST_CHECK bool admin_find_registration(Session *source, const char *table, Arena *arena,
                                        const Registration **registration, Error *error);
/* Says what applications should know, now that this source has triggers on so many more tables. */
void admin_announce_triggers(const Session *source, size_t tables);

#endif
