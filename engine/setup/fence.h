/* The fence that a cutover leaves on the old database, and dpr unfence. */
#ifndef DPR_ENGINE_SETUP_FENCE_H
#define DPR_ENGINE_SETUP_FENCE_H

#include "engine/context.h"

/* In the caller's transaction. Views among the tables are passed over. `successor` is the new database. */
MUST_CHECK bool fence_install(Session *session, const NameList *tables, const Session *successor,
                              Error *error);
/* Those of the tables that are fenced. */
MUST_CHECK bool fence_find(Session *session, const NameList *tables, Arena *arena, NameList *fenced,
                           Error *error);
/* One table to a transaction, so that no reader waits for long. */
MUST_CHECK bool fence_lift(Session *session, const NameList *fenced, Error *error);

MUST_CHECK bool admin_unfence(Context *ctx, const char *server, Error *error);

#endif
