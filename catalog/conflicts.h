/* The conflicts of a two-way set, which are kept at its master. */
#ifndef DPR_CATALOG_CONFLICTS_H
#define DPR_CATALOG_CONFLICTS_H

#include "catalog/rows.h"
#include "dialects/session.h"

/* What it is given lasts until it returns. It may use the session. */
typedef bool ConflictVisitor(void *context, const Conflict *conflict, Error *error);
typedef bool ConflictRowVisitor(void *context, const ConflictRow *row, Error *error);

/* Oldest first, in bounded memory: those after this synchpoint of the replica, or with NO_NUMBER all. */
MUST_CHECK bool conflicts_each(Session *master, const SetKey *set, int64_t after, ConflictVisitor *visit,
                               void *context, Error *error);
MUST_CHECK bool conflicts_count(Session *master, const SetKey *set, int64_t *count, Error *error);
MUST_CHECK bool conflict_rows_each(Session *master, const char *id, ConflictRowVisitor *visit, void *context,
                                   Error *error);

/* With its rows. `found` tells whether it was still there. */
MUST_CHECK bool conflict_delete(Session *master, const SetKey *set, const char *id, bool *found,
                                Error *error);
MUST_CHECK bool conflicts_delete(Session *master, const SetKey *set, Error *error);
/* For when the replica's synchpoints have come to mean other units. */
MUST_CHECK bool conflicts_forget_synchpoints(Session *master, const SetKey *set, Error *error);

#endif
