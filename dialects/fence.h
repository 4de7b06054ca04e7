/*
 * A fence is a set of triggers by which a table refuses every write but Apply's, after a cutover has moved
 * the application away. It is known by the names of those triggers, and needs no control table.
 */
#ifndef DPR_DIALECTS_FENCE_H
#define DPR_DIALECTS_FENCE_H

#include "dialects/session.h"

#define FENCE_PREFIX "IBMSNAP_FENCE"

/* All of these need a transaction, and wait for the table's users only briefly: they fail as ERROR_BUSY. */
struct FenceOps {
    /* From now on a write fails with the message. Installing twice is harmless, and a rollback undoes it. */
    bool (*install)(Session *session, const Table *table, const char *message, Error *error);
    /* The fenced tables of a schema, or with NULL of the whole database. */
    bool (*list)(Session *session, const char *schema, Arena *arena, NameList *tables, Error *error);
    /* Removing the last fence also removes the objects that all fences share. */
    bool (*remove)(Session *session, const Name *table, Error *error);
};

#endif
