/*
 * dpr grant and dpr revoke (GRTDPRAUT and RVKDPRAUT): give users the rights of an authority on one server,
 * and take them away.
 */
#ifndef DPR_ENGINE_COMMANDS_GRANT_H
#define DPR_ENGINE_COMMANDS_GRANT_H

#include "engine/context.h"
#include "engine/setup/authority.h"

/* Names are as the user typed them. */
typedef struct Grantees {
    const char *server; /* NULL for *LOCAL */
    TextList users;     /* none for *PUBLIC */
} Grantees;

typedef struct GrantRequest {
    Grantees grantees;
    Authority authority;
    const char *qualifier; /* only the sources and targets of its sets; NULL for all */
    const char *control;   /* the control server that lists the targets; NULL for this server */
} GrantRequest;

MUST_CHECK bool grant_command_add(Context *ctx, const GrantRequest *request, Error *error);
/* Rights on sources and targets stay, because the user may have them for other reasons. */
MUST_CHECK bool grant_command_revoke(Context *ctx, const Grantees *grantees, Error *error);

#endif
