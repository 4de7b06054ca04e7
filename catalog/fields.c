#include "catalog/fields.h"

#include "base/clock.h"
#include "base/datetime.h"
#include "base/keymap.h"
#include "base/number.h"

#include <string.h>

/* Both leave room for the sums and differences that are made of them. The time is about 30,000 years. */
#define LARGEST_NUMBER INT64_C(9000000000000000000)
#define FURTHEST_TIME (DAY * 11000000)

_Static_assert(sizeof(Direction) == sizeof(int), "enum fields are copied as ints");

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

/* Returns what the text should have been, or NULL. */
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

/* Returns what the text should have been, or NULL. */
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

/* Returns what the value should have been, or NULL. */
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

StoredField field_get(const ControlColumn *column, const void *row)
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

/* As a condition that finds it; empty for a table without a key. */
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

/* The primary key prevents it, but a table that was copied or made by hand may have none. */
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

bool fields_read(const Session *session, const ControlTable *table, const Rows *rows, void *items,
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
