/*
 * The parts of finding the types of expressions and queries (see Probe in dialect.h) that all engines share.
 */
#ifndef DPR_DIALECTS_PROBE_H
#define DPR_DIALECTS_PROBE_H

#include "dialects/session.h"

/* The subquery's column if the expression is just its name, and otherwise NULL. */
const Column *probe_plain_column(const Session *session, const Probe *probe, const char *expression,
                                 Arena *arena);
/* The expression without comments, and without parentheses around the whole. */
const char *probe_bare(const Session *session, const char *expression, Arena *arena);
void probe_copy_type(Column *to, const Column *from);

/* Gives the table the columns of a query, which stands in parentheses and may be replaced by one that is
 * better to read from. Reads no rows. */
MUST_CHECK bool probe_describe_query(Session *session, const char **subquery, Arena *arena, Table *table,
                                     Error *error);
/* A query that has the columns of a user's query, and no rows. It fails for a statement that is no query. */
const char *probe_without_rows(const Session *session, const char *query, Arena *arena);
/* Makes a user's query a derived table that keeps its order, and whose columns are renamed by position. */
const char *probe_derived_table(const Session *session, const char *query, const TextList *columns,
                                Arena *arena);
/* Fails where the table has a column of this name already. */
MUST_CHECK bool probe_check_new_name(const Table *table, const char *name, Error *error);

#endif
