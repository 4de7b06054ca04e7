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

#endif
