#include "catalog/store.h"

#include "base/datetime.h"
#include "catalog/fields.h"
#include "dialects/products.h"

#include <inttypes.h>
#include <string.h>

/* Within every engine's limit on a list of VALUES. */
enum {
    ROWS_PER_INSERT = 200
};

static const struct {
    const ControlTable *table;
    MessageId denied;
    MessageId missing;
} blames[] = {
    {&extension_table, MSG_EXTENSION_DENIED, MSG_NO_EXTENSION_TABLE},
    {&register_table, MSG_REGISTER_DENIED, MSG_NO_REGISTER_TABLE},
    {&prune_control_table, MSG_PRUNE_CONTROL_DENIED, MSG_NO_PRUNE_CONTROL_TABLE},
    {&set_table, MSG_SET_DENIED, MSG_NO_SET_TABLE},
    {&member_table, MSG_MEMBER_DENIED, MSG_NO_MEMBER_TABLE},
    {&column_table, MSG_COLUMN_DENIED, MSG_NO_COLUMN_TABLE},
};

void store_relabel(const ControlTable *table, Error *error)
{
    for (size_t i = 0; i < COUNT_OF(blames); i++) {
        if (blames[i].table != table || !error_is_sql_failure(error))
            continue;
        if (error->kind == ERROR_PERMISSION) {
            error->id = blames[i].denied;
        } else if (error->kind == ERROR_NO_TABLE) {
            error->id = blames[i].missing;
            error_advise(error, "Restore it from a backup; 'dpr init' creates it empty.");
        }
    }
}

const char *store_number(Arena *arena, int64_t number)
{
    return number == NO_NUMBER ? "NULL" : arena_format(arena, "%" PRId64, number);
}

const char *store_time(Arena *arena, int64_t time)
{
    return time == NO_NUMBER ? "NULL" : arena_format(arena, "'%s'", instant_text(arena, time));
}

const char *store_as_text(const Session *session, const char *sql, Arena *arena)
{
    return session_format(session, arena, session->dialect->formats->as_text, sql);
}

/* Quoted, for some engines reserve one or another of these words. */
static const char *name_of(const Session *session, const ControlColumn *column, Arena *arena)
{
    return session_format(session, arena, "%I", session_fold(session, column->name, arena));
}

bool store_has(const Session *session, int64_t format)
{
    return session->control_format == 0 || session->control_format >= format;
}

static bool is_null(const ControlColumn *column, const char *row)
{
    const StoredField field = field_get(column, row);
    return !field.text && field.number == NO_NUMBER;
}

/* Fails where control tables of an older format have no place for one of the values. */
static bool check_format(const Session *session, const ControlTable *table, const char *rows, size_t count,
                         Error *error)
{
    bool fits = count == 0 || store_has(session, table->since);
    for (size_t i = 0; i < table->count; i++)
        for (size_t r = 0; r < count && !store_has(session, table->columns[i].since); r++)
            fits = fits && is_null(&table->columns[i], rows + r * table->row_size);
    if (fits)
        return true;
    error_set(error, MSG_OLDER_FORMAT,
              "the control tables on %s have format %" PRId64 ", which cannot hold this row of %s",
              session->address.label, session->control_format, table->name);
    return FAIL_ADVISING(error, "Upgrade them by running 'dpr init' on that server, as their owner.");
}

bool store_select(Session *session, const ControlTable *table, Arena *arena, Found *found, Error *error,
                  const char *condition, ...)
{
    *found = (Found){0};
    if (!store_has(session, table->since))
        return true;
    Sql sql = session_sql(session);
    sql_add(&sql, "SELECT ");
    for (size_t i = 0; i < table->count; i++)
        sql_add_item(&sql, i, ", ", "%s AS c%z",
                     store_as_text(session,
                                   store_has(session, table->columns[i].since)
                                       ? name_of(session, &table->columns[i], arena)
                                       : "NULL",
                                   arena),
                     i);
    sql_add(&sql, " FROM %C ", table->name);
    va_list arguments;
    va_start(arguments, condition);
    sql_vadd(&sql, condition, arguments);
    va_end(arguments);

    Rows rows;
    if (!session_query(session, arena, &rows, error, "%s", sql_finish(&sql, arena)))
        return store_blame(table, error);
    if (rows.count > 0)
        *found = (Found){arena_array(arena, rows.count, table->row_size), rows.count};
    return fields_read(session, table, &rows, found->items, error);
}

static void add_field(Sql *sql, const Session *session, const ControlColumn *column, const char *row,
                      Arena *arena)
{
    const StoredField field = field_get(column, row);
    const char *text = field.text;
    const int64_t number = field.number;
    if (column->type == CONTROL_TEXT) {

        if (text && column->domain.is_report)
            text = encoding_escape(session->connection.encoding, text, arena);
        sql_add(sql, "%L", text && column->domain.is_copied_name ? products_hide_secrets(text, arena) : text);
    } else {

        sql_add(sql, "%s",
                column->type == CONTROL_TIME ? store_time(arena, number) : store_number(arena, number));
    }
}

/* "A = 1, B = 2" for the key's columns, or else for the others. */
static void add_pairs(Sql *sql, const Session *session, const ControlTable *table, const char *row,
                      bool of_key, const char *separator)
{
    Arena arena = {0};
    for (size_t i = 0, n = 0; i < table->count; i++) {
        if ((table->columns[i].role == ROLE_KEY) == of_key && store_has(session, table->columns[i].since)) {
            sql_add_item(sql, n++, separator, "%s = ", name_of(session, &table->columns[i], &arena));
            add_field(sql, session, &table->columns[i], row, &arena);
        }
    }
    arena_free(&arena);
}

bool store_insert(Session *session, const ControlTable *table, const void *rows, size_t count, Error *error)
{
    if (!check_format(session, table, rows, count, error))
        return false;
    Arena arena = {0};
    const size_t at_once = session->dialect->lacks_multirow_insert ? 1 : ROWS_PER_INSERT;
    bool ok = true;
    for (size_t first = 0; ok && first < count; first += at_once) {
        Sql sql = session_sql(session);
        sql_add(&sql, "INSERT INTO %C (", table->name);
        for (size_t i = 0; i < table->count; i++)
            if (store_has(session, table->columns[i].since))
                sql_add_item(&sql, i, ", ", "%s", name_of(session, &table->columns[i], &arena));
        sql_add(&sql, ") VALUES");
        for (size_t r = first; r < count && r < first + at_once; r++) {
            sql_add_item(&sql, r - first, ",", "\n    (");
            for (size_t i = 0; i < table->count; i++) {
                if (!store_has(session, table->columns[i].since))
                    continue;
                sql_add_item(&sql, i, ", ", "");
                add_field(&sql, session, &table->columns[i], (const char *)rows + r * table->row_size,
                          &arena);
            }
            sql_add(&sql, ")");
        }
        ok = session_execute_sql(session, &sql, NULL, error);
    }
    arena_free(&arena);
    return ok || store_blame(table, error);
}

bool store_delete(Session *session, const ControlTable *table, const void *row, Error *error)
{
    if (!store_has(session, table->since))
        return true;
    Sql sql = session_sql(session);
    sql_add(&sql, "DELETE FROM %C WHERE ", table->name);
    add_pairs(&sql, session, table, row, true, " AND ");
    return session_execute_sql(session, &sql, NULL, error) || store_blame(table, error);
}

bool store_replace(Session *session, const ControlTable *table, const void *row, Error *error)
{
    return store_delete(session, table, row, error) && store_insert(session, table, row, 1, error);
}

bool store_update(Session *session, const ControlTable *table, const void *row, const char *condition,
                  bool *updated, Error *error)
{
    if (!check_format(session, table, row, 1, error))
        return false;
    Sql sql = session_sql(session);
    int64_t changed = 0;
    sql_add(&sql, "UPDATE %C SET ", table->name);
    add_pairs(&sql, session, table, row, false, ", ");
    sql_add(&sql, " WHERE ");
    add_pairs(&sql, session, table, row, true, " AND ");
    sql_add(&sql, " AND %s", condition);
    const bool ok = session_execute_sql(session, &sql, &changed, error);
    *updated = changed > 0;
    return ok || store_blame(table, error);
}
