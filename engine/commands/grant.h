/* GRTDPRAUT and RVKDPRAUT: the rights that each kind of work needs on one server. */
#ifndef DPR_ENGINE_COMMANDS_GRANT_H
#define DPR_ENGINE_COMMANDS_GRANT_H

#include "engine/context.h"

typedef enum Authority {
    AUTHORITY_REGISTRAR,
    AUTHORITY_SUBSCRIBER,
    AUTHORITY_CAPTURE,
    AUTHORITY_APPLY,
    AUTHORITY_COUNT
} Authority;

/* Names are as the user typed them. */
typedef struct Grantees {
    const char *server; /* NULL for *LOCAL */
    TextList users;     /* none for *PUBLIC */
} Grantees;

typedef struct GrantRequest {
    Grantees grantees;
    Authority authority;
    const char *qualifier; /* only the sources and targets of its sets; NULL for all */
    const char *control;   /* which knows the targets on the server; NULL for the server itself */
} GrantRequest;

MUST_CHECK bool admin_grant(Context *ctx, const GrantRequest *request, Error *error);
/* Rights on sources and targets stay: nothing tells them from those that a user has for other reasons. */
MUST_CHECK bool admin_revoke(Context *ctx, const Grantees *grantees, Error *error);
/* The Rights that it takes on one of the control tables. */
unsigned authority_needs(Authority authority, const char *table);

#endif
