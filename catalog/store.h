/*
 * Reads and writes the rows of any control table as structs, and checks each value that it reads. Conditions
 * are formats as in sql.h, and follow the table's name.
 */
#ifndef DPR_CATALOG_STORE_H
#define DPR_CATALOG_STORE_H

#include "catalog/tables.h"
#include "dialects/session.h"

typedef struct Found {
    void *items;
    size_t count;
} Found;

/* Whether the server's control tables have what this format added. */
bool store_has(const Session *session, int64_t format);

/* A value that is invalid for its column is MSG_DAMAGED_CONTROL. */
MUST_CHECK bool store_select(Session *session, const ControlTable *table, Arena *arena, Found *found,
                             Error *error, const char *condition, ...);
MUST_CHECK bool store_insert(Session *session, const ControlTable *table, const void *rows, size_t count,
                             Error *error);
/* These two find the stored row by the key of `row`. */
MUST_CHECK bool store_delete(Session *session, const ControlTable *table, const void *row, Error *error);
MUST_CHECK bool store_replace(Session *session, const ControlTable *table, const void *row, Error *error);
/* Writes every column, by the row's key and only where `condition` holds too. */
MUST_CHECK bool store_update(Session *session, const ControlTable *table, const void *row,
                             const char *condition, bool *updated, Error *error);

/*
 * Where a statement failed because a privilege or the table is missing, gives the error IBM's message id for
 * that.
 */
void store_relabel(const ControlTable *table, Error *error);

/* store_relabel() for a `return`. Inline, so that compilers and analysers see that it is false. */
static inline bool store_fail(const ControlTable *table, Error *error)
{
    store_relabel(table, error);
    return false;
}

/* SQL that reads a number or a time exactly, as text. */
const char *store_as_text(const Session *session, const char *sql, Arena *arena);
/* SQL literals, with NO_NUMBER as NULL. */
const char *store_number(Arena *arena, int64_t number);
const char *store_time(Arena *arena, int64_t time);

/* ---- The key of a set ---- */

bool set_key_equal(const SetKey *a, const SetKey *b);
/* An SQL condition for the set's rows; true for every row where `set` is NULL. */
const char *set_key_condition(const Session *session, const SetKey *set, Arena *arena);
/*
 * A name for the set that is unique across control servers. It is also the origin of a two-way set's own
 * changes.
 */
const char *set_key_identity(const SetKey *set, Arena *arena);

#endif
