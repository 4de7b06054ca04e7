#include "catalog/store.h"

#include "base/clock.h"
#include "base/datetime.h"
#include "base/keymap.h"
#include "base/number.h"
#include "dialects/products.h"

#include <inttypes.h>
#include <string.h>

/* Both limits leave room for sums and differences. The time is about 30,000 years. */
#define LARGEST_NUMBER INT64_C(9000000000000000000)
#define FURTHEST_TIME (DAY * 11000000)

_Static_assert(sizeof(Direction) == sizeof(int), "enum fields are copied as ints");

/* ---- Fields ---- */

/* What is stored for one field of a row's struct: a text, or else a number or a time. */
typedef struct StoredField {
    const char *text;
    int64_t number;
} StoredField;

static bool is_code(const char *codes, const char *text)
{
    const size_t size = strlen(text);
    for (const char *code = codes; *code; code += strspn(code, " ")) {
        const size_t code_size = strcspn(code, " ");
        if (code_size == size && memcmp(code, text, size) == 0)
            return true;
        code += code_size;
    }
    return false;
}

/* Returns NULL, or for an invalid text what was expected. */
static const char *read_number(const ControlColumn *column, const char *text, int64_t *number)
{
    const Domain *domain = &column->domain;
    if (column->type == CONTROL_TIME)
        return instant_parse(text, number) && *number > -FURTHEST_TIME && *number < FURTHEST_TIME
                   ? NULL
                   : "a timestamp";
    if (!integer_parse(text, strlen(text), number) || *number == NO_NUMBER)
        return "a whole number";
    if (domain->is_clamped || domain->allowed)
        return NULL;
    if (domain->is_signed)
        return *number >= -LARGEST_NUMBER && *number <= LARGEST_NUMBER ? NULL : "a number from -9e18 to 9e18";
    return *number >= 0 && *number <= LARGEST_NUMBER ? NULL : "a number from 0 to 9e18";
}

/* Returns NULL, or for an invalid text what was expected. */
static const char *read_code(const Domain *domain, const char *text, int64_t *number, Arena *arena)
{
    TextList known = {0};
    for (*number = 0; *number < MOST_CODES; ++*number) {
        const char *code = domain->codes->text[*number];
        if (text_equal(code, text))
            return NULL;
        if (code)
            texts_add(arena, &known, code);
    }
    *number = 0;
    return domain->takes_unknown ? NULL : arena_format(arena, "one of %s", texts_join(arena, &known, " "));
}

static void set_field(const ControlColumn *column, const char *text, int64_t number, char *field)
{
    const bool flag = text_equal(text, column->type == CONTROL_TEXT ? "Y" : "1");
    const int code = text ? (int)number : 0;
    if (column->domain.field == FIELD_BOOL)
        memcpy(field, &flag, sizeof flag);
    else if (column->domain.field == FIELD_ENUM)
        memcpy(field, &code, sizeof code);
    else if (column->type == CONTROL_TEXT)
        memcpy(field, (const void *)&text, sizeof text);
    else
        memcpy(field, &number, sizeof number);
}

/* Returns NULL, or for an invalid value what was expected. */
static const char *read_field(const ControlColumn *column, const Value *value, char *row, Arena *arena)
{
    const char *text = value_has_data(value) ? value->data : NULL;
    const Domain *domain = &column->domain;
    const char *wanted = NULL;
    int64_t number = NO_NUMBER;
    if (!text)
        wanted = column->role == ROLE_OPTIONAL ? NULL : "a value";
    else if (domain->allowed && !is_code(domain->allowed, text))
        wanted = arena_format(arena, "one of %s", domain->allowed);
    else if (domain->codes)
        wanted = read_code(domain, text, &number, arena);
    else if (column->type != CONTROL_TEXT)
        wanted = read_number(column, text, &number);
    set_field(column, text, number, row + column->offset);
    return wanted;
}

static StoredField field_get(const ControlColumn *column, const void *row)
{
    const char *field = (const char *)row + column->offset;
    const bool is_text = column->type == CONTROL_TEXT;
    StoredField stored = {NULL, NO_NUMBER};
    bool flag = false;
    int code = 0;
    switch (column->domain.field) {
    case FIELD_BOOL:
        memcpy(&flag, field, sizeof flag);
        return is_text ? (StoredField){flag_code(flag), NO_NUMBER} : (StoredField){NULL, flag};
    case FIELD_ENUM:
        memcpy(&code, field, sizeof code);
        return is_text ? (StoredField){column->domain.codes->text[code], NO_NUMBER}
                       : (StoredField){NULL, code};
    case FIELD_PLAIN:
        break;
    }
    if (is_text)
        memcpy((void *)&stored.text, field, sizeof stored.text);
    else
        memcpy(&stored.number, field, sizeof stored.number);
    return stored;
}

/* The row's key as a WHERE clause, for messages; empty for a table without a key. */
static const char *show_key(const ControlTable *table, const Value *row, Arena *arena)
{
    Buffer text = {0};
    for (size_t c = 0; c < table->count; c++) {
        if (table->columns[c].role != ROLE_KEY)
            continue;
        buffer_format(&text, "%s%s = ", text.size > 0 ? " AND " : " where ", table->columns[c].name);
        value_show(&text, &row[c]);
    }
    return buffer_finish(&text, arena);
}

static bool read_row(const Session *session, const ControlTable *table, const Value *row, char *item,
                     Arena *arena, Error *error)
{
    for (size_t c = 0; c < table->count; c++) {
        const bool is_empty =
            session->dialect->syntax.empty_is_null && value_has_data(&row[c]) && text_equal(row[c].data, " ");
        const char *wanted = read_field(&table->columns[c],
                                        is_empty ? &(Value){VALUE_TEXT, .data = ""} : &row[c], item, arena);
        if (!wanted)
            continue;
        Buffer held = {0};
        value_show(&held, &row[c]);
        error_set(error, MSG_DAMAGED_CONTROL, "%s: %s.%s holds %s%s, and needs %s", session->address.label,
                  table->name, table->columns[c].name, buffer_finish(&held, arena),
                  show_key(table, row, arena), wanted);
        return FAIL_ADVISING(error, "Mend the row with 'dpr sql'.");
    }
    return true;
}

/* The primary key prevents duplicates, but a table that was copied or made by hand may have none. */
static bool check_unique(const Session *session, const ControlTable *table, const Rows *rows, Arena *arena,
                         Error *error)
{
    KeyMap seen = keymap_make(SIZE_MAX);
    Buffer key = {0};
    bool is_new = true;
    bool ok = true;
    for (size_t r = 0; ok && r < rows->count; r++) {
        buffer_truncate(&key, 0);
        for (size_t c = 0; c < table->count; c++)
            if (table->columns[c].role == ROLE_KEY)
                value_pack(&key, &rows_at(rows, r)[c]);
        ok = key.size == 0 || keymap_add(&seen, digest_of(key.data, key.size, 0), &is_new, error);
        if (ok && !is_new) {
            error_set(error, MSG_DAMAGED_CONTROL, "%s: %s has more than one row%s", session->address.label,
                      table->name, show_key(table, rows_at(rows, r), arena));
            ok = FAIL_ADVISING(error, "Delete all but one, and give the table its primary key again.");
        }
    }
    buffer_free(&key);
    keymap_free(&seen);
    return ok;
}

/*
 * Converts rows of text to structs. `rows` has all the table's columns. Fails with MSG_DAMAGED_CONTROL for a
 * value that is invalid for its column, and where two rows have the same key.
 */
static bool fields_read(const Session *session, const ControlTable *table, const Rows *rows, void *items,
                        Error *error)
{
    Arena arena = {0};
    bool ok = true;
    for (size_t r = 0; ok && r < rows->count; r++)
        ok = read_row(session, table, rows_at(rows, r), (char *)items + r * table->row_size, &arena, error);
    ok = ok && (rows->count < 2 || check_unique(session, table, rows, &arena, error));
    arena_free(&arena);
    return ok;
}

/* ---- Statements ---- */

/* Within every engine's limit on a list of VALUES. */
enum {
    ROWS_PER_INSERT = 200
};

static const struct {
    const ControlTable *table;
    MessageId denied;
    MessageId missing;
} table_messages[] = {
    {&extension_table, MSG_EXTENSION_DENIED, MSG_NO_EXTENSION_TABLE},
    {&register_table, MSG_REGISTER_DENIED, MSG_NO_REGISTER_TABLE},
    {&prune_control_table, MSG_PRUNE_CONTROL_DENIED, MSG_NO_PRUNE_CONTROL_TABLE},
    {&set_table, MSG_SET_DENIED, MSG_NO_SET_TABLE},
    {&member_table, MSG_MEMBER_DENIED, MSG_NO_MEMBER_TABLE},
    {&column_table, MSG_COLUMN_DENIED, MSG_NO_COLUMN_TABLE},
};

void store_relabel(const ControlTable *table, Error *error)
{
    for (size_t i = 0; i < COUNT_OF(table_messages); i++) {
        if (table_messages[i].table != table || !error_is_sql_failure(error))
            continue;
        if (error->kind == ERROR_PERMISSION) {
            error->id = table_messages[i].denied;
        } else if (error->kind == ERROR_NO_TABLE) {
            error->id = table_messages[i].missing;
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

/* Quoted, because some engines reserve some of these names. */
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
        return store_fail(table, error);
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
    return ok || store_fail(table, error);
}

bool store_delete(Session *session, const ControlTable *table, const void *row, Error *error)
{
    if (!store_has(session, table->since))
        return true;
    Sql sql = session_sql(session);
    sql_add(&sql, "DELETE FROM %C WHERE ", table->name);
    add_pairs(&sql, session, table, row, true, " AND ");
    return session_execute_sql(session, &sql, NULL, error) || store_fail(table, error);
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
    return ok || store_fail(table, error);
}

bool set_key_equal(const SetKey *a, const SetKey *b)
{
    return text_equal(a->name, b->name) && text_equal(a->qualifier, b->qualifier) &&
           text_equal(a->control_id, b->control_id);
}

const char *set_key_condition(const Session *session, const SetKey *set, Arena *arena)
{
    if (!set)
        return "1 = 1";
    return session_format(session, arena, "CNTL_ID = %L AND APPLY_QUAL = %L AND SET_NAME = %L",
                          set->control_id, set->qualifier, set->name);
}

const char *set_key_identity(const SetKey *set, Arena *arena)
{
    return arena_format(arena, "%s/%s on %s", set->qualifier, set->name, set->control_id);
}
