/* For scenarios in which the source's columns change. A target keeps the columns that its source has dropped,
 * and may have the others in another order, so these compare by name. */
#ifndef TESTS_SUPPORT_COLUMNS_H
#define TESTS_SUPPORT_COLUMNS_H

#include "tests/support/database.h"
#include "tests/support/process.h"

typedef struct {
    const char *table;
    const char *name;
    const char *type;
} TableColumn;

typedef struct {
    TableColumn *items;
    size_t count;
} TableColumns;

/* Those of all the user's tables, table by table. */
TableColumns user_columns(Db *db);

/* The names of one table's columns as a select list, each qualified with t. */
const char *column_list(Db *db, const char *table);

/* How one of from's tables differs in `to`, or NULL. */
const char *table_difference(Db *from, Db *to, const char *table);
/* How the first of from's tables that differs in `to` does so, or NULL. */
const char *column_difference(Db *from, Db *to);
/* Waits until `find` returns NULL, and fails with the last difference if that never happens. An idle Apply
 * looks seldom on a busy machine. So each second, a row of the table `awake` at the source is set to itself.
 */
void await_no_difference(Process *replicator, Db *from, const char *awake, const char *(*find)(void *),
                         void *argument);

#endif
