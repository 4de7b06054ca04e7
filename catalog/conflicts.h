/* Reads and deletes the logged conflicts of a two-way set, which are stored at its master. */
#ifndef DPR_CATALOG_CONFLICTS_H
#define DPR_CATALOG_CONFLICTS_H

#include "catalog/rows.h"
#include "dialects/session.h"

/* The row is valid until the visitor returns. A visitor may use the session. */
typedef bool ConflictVisitor(void *context, const Conflict *conflict, Error *error);
typedef bool ConflictRowVisitor(void *context, const ConflictRow *row, Error *error);

/*
 * Visits the conflicts after this synchpoint of the replica, or with NO_NUMBER all. Oldest first, in bounded
 * memory.
 */
MUST_CHECK bool conflicts_each(Session *master, const SetKey *set, int64_t after, ConflictVisitor *visit,
                               void *context, Error *error);
MUST_CHECK bool conflicts_count(Session *master, const SetKey *set, int64_t *count, Error *error);
MUST_CHECK bool conflict_rows_each(Session *master, const char *id, ConflictRowVisitor *visit, void *context,
                                   Error *error);

/* Deletes the conflict with its rows. `found` tells whether it still existed. */
MUST_CHECK bool conflict_delete(Session *master, const SetKey *set, const char *id, bool *found,
                                Error *error);
MUST_CHECK bool conflicts_delete(Session *master, const SetKey *set, Error *error);
/* Sets the conflicts' synchpoints to NULL, after the replica's numbering has restarted. */
MUST_CHECK bool conflicts_forget_synchpoints(Session *master, const SetKey *set, Error *error);

#endif
