/*
 * The set-based statements that are the same on every engine, given its way of making rows a derived table.
 * The target is t and the rows are v.
 */
#ifndef DPR_DIALECTS_STATEMENTS_H
#define DPR_DIALECTS_STATEMENTS_H

#include "dialects/session.h"

extern const SqlFormats common_formats;

/* The clause that ends a query after so many rows, with a blank before it. */
const char *statement_limit(const Session *session, int64_t rows, Arena *arena);
/* The same for only the row that follows the first `skipped`. Not for a dialect that `lacks_limit`. */
const char *statement_one_row(const Session *session, int64_t skipped, Arena *arena);
const char *statement_drop_index(const Session *session, const Table *table, const Index *index,
                                 Arena *arena);

/* What an engine puts into the standard statements. */
typedef struct WriteClauses {
    const char *after_verb;    /* of INSERT and UPDATE */
    const char *after_columns; /* of INSERT */
} WriteClauses;

/* The values of `rows` that a write of this kind needs, as SQL for a derived table. */
const char *statement_source(const Session *session, const RowDesc *row_desc, WriteKind kind,
                             const Rows *rows, Arena *arena, ValueList *parameters);
/* The columns that an insert names, with commas. */
void statement_add_columns(Sql *sql, const RowDesc *row_desc);
/* The condition that t has the key of v, whose columns are counted from `offset`. */
void statement_add_key_match(Sql *sql, const RowDesc *row_desc, size_t offset);
/* Writes the name and the columns of a new staging table in `schema`, and returns that table's RowDesc. */
RowDesc statement_add_stage(Sql *sql, Session *session, const char *schema, const RowDesc *row_desc,
                            Arena *arena);
/* Writes the statement for any kind but WRITE_REMOVE. */
void statement_add_write(Sql *sql, const Session *session, const RowDesc *row_desc, WriteKind kind,
                         const char *source, WriteClauses clauses);
/* Runs and frees the builder's statement. */
MUST_CHECK bool statement_run(Session *session, Sql *sql, const ValueList *parameters, int64_t *changed,
                              Error *error);

/*
 * Makes `selection` read the target's rows that have the keys of `rows`; v.n is the position of the key. With
 * `via`, the rows of `child` that refer to them are joined as r.
 */
void statement_match(const Session *session, const RowDesc *row_desc, const Rows *rows, const ForeignKey *via,
                     const Table *child, Arena *arena, Selection *selection);

/* Whether a row of the key's child lacks its parent. `equals` compares a parent's column with a child's. */
MUST_CHECK bool statement_find_orphan(Session *session, const ForeignKey *key, const char *equals,
                                      bool *found, Error *error);

/* Whether an UPDATE may name the column. */
bool column_is_updatable(const Column *column);
/* Whether WRITE_UPDATE has any column to set. It may not be used otherwise. */
bool row_desc_is_updatable(const RowDesc *row_desc);

#endif
