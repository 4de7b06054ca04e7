#include "tests/support/columns.h"

#include <string.h>
#include <strings.h>
#include <unistd.h>

enum {
    POLL_MICROSECONDS = 20000
};

TableColumns user_columns(Db *db)
{
    char *rows = text("%s", query(db, db->engine->columns_query));
    size_t most = 1;
    for (const char *c = rows; *c; c++)
        most += *c == ';';
    TableColumns columns = {allocate(most * sizeof(TableColumn)), 0};
    for (char *row = NULL; (row = strsep(&rows, ";")) && *row;) {
        const char *table = strsep(&row, "|");
        const char *name = strsep(&row, "|");
        if (strncasecmp(table, "IBMSNAP", strlen("IBMSNAP")) != 0)
            columns.items[columns.count++] = (TableColumn){table, name, row};
    }
    return columns;
}

/* SQLite takes an unknown name in double quotes for a string, unless it is qualified. */
static const char *list_of(TableColumns columns, const char *table)
{
    const char *list = "";
    for (size_t i = 0; i < columns.count; i++)
        if (strcmp(columns.items[i].table, table) == 0)
            list = text("%s%st.\"%s\"", list, *list ? ", " : "", columns.items[i].name);
    return list;
}

const char *column_list(Db *db, const char *table)
{
    return list_of(user_columns(db), table);
}

static const char *difference_in(Db *from, Db *to, TableColumns columns, const char *table)
{
    const char *select = text("SELECT %s FROM \"%s\" AS t", list_of(columns, table), table);
    return rows_difference(from, select, to, select);
}

const char *table_difference(Db *from, Db *to, const char *table)
{
    return difference_in(from, to, user_columns(from), table);
}

const char *column_difference(Db *from, Db *to)
{
    const TableColumns columns = user_columns(from);
    const char *found = columns.count ? NULL : text("%s has no table to compare", from->name);
    for (size_t i = 0; i < columns.count && !found; i++)
        if (i == 0 || strcmp(columns.items[i].table, columns.items[i - 1].table) != 0)
            found = difference_in(from, to, columns, columns.items[i].table);
    return found;
}

void await_no_difference(Process *replicator, Db *from, const char *awake, const char *(*find)(void *),
                         void *argument)
{
    const void *mark = fixture_mark();
    const double since = seconds_now();
    double woken = since;
    for (const char *found = NULL; (found = find(argument));) {
        must_be_running(replicator);
        if (seconds_now() - woken > 1) {
            sql(from, text("UPDATE %s SET id = 1 WHERE id = 1", awake));
            woken = seconds_now();
        }
        keep_waiting(since, text("the target equals the source: %s", found));
        fixture_release(mark);
        usleep(POLL_MICROSECONDS);
    }
    fixture_release(mark);
}
