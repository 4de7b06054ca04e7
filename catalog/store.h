/* Moves structs in and out of any control table. Conditions are formats as in sql.h, and follow the table's
 * name. */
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

/* A value that makes no sense for its column is MSG_DAMAGED_CONTROL. */
MUST_CHECK bool store_select(Session *session, const ControlTable *table, Arena *arena, Found *found,
                             Error *error, const char *condition, ...);
MUST_CHECK bool store_insert(Session *session, const ControlTable *table, const void *rows, size_t count,
                             Error *error);
/* By the row's key. */
MUST_CHECK bool store_delete(Session *session, const ControlTable *table, const void *row, Error *error);
MUST_CHECK bool store_replace(Session *session, const ControlTable *table, const void *row, Error *error);
/* Writes every column, by the row's key and only where `condition` holds too. */
MUST_CHECK bool store_update(Session *session, const ControlTable *table, const void *row,
                             const char *condition, bool *updated, Error *error);

/* Where a statement on this table failed for lack of a right or of the table, gives the error IBM's id for
 * that. */
void store_relabel(const ControlTable *table, Error *error);

/* For `return`. Inline, so that compilers and analysers see the false. */
static inline bool store_blame(const ControlTable *table, Error *error)
{
    store_relabel(table, error);
    return false;
}

/* SQL that reads a number or a time exactly, as text. */
const char *store_as_text(const Session *session, const char *sql, Arena *arena);
/* As SQL, with NO_NUMBER as NULL. */
const char *store_number(Arena *arena, int64_t number);
const char *store_time(Arena *arena, int64_t time);

#endif
