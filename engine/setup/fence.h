/*
 * The fence that a cutover leaves on the old database: its tables refuse writes, so that an application that
 * still connects to it gets an error instead of writing rows that the new database never sees.
 */
#ifndef DPR_ENGINE_SETUP_FENCE_H
#define DPR_ENGINE_SETUP_FENCE_H

#include "dialects/session.h"

/* Fences the tables in the caller's transaction, and skips views. `successor` is the new database. */
MUST_CHECK bool fence_install(Session *session, const NameList *tables, const Session *successor,
                              Error *error);
/* Returns those of the tables that are fenced. */
MUST_CHECK bool fence_find(Session *session, const NameList *tables, Arena *arena, NameList *fenced,
                           Error *error);
/* Uses one transaction for each table, so that no reader waits for long. */
MUST_CHECK bool fence_remove(Session *session, const NameList *fenced, Error *error);

#endif
