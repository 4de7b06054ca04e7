/*
 * Maps SQLite's declared types to dpr's types and back. A declared type is only a hint: what SQLite does to a
 * value depends on the column's affinity alone.
 */
#include "dialects/sqlite/sqlite.h"

#include <float.h>

static const char *const affinity_names[] = {
    [AFFINITY_NONE] = "BLOB",       [AFFINITY_TEXT] = "TEXT", [AFFINITY_NUMERIC] = "NUMERIC",
    [AFFINITY_INTEGER] = "INTEGER", [AFFINITY_REAL] = "REAL",
};

/* SQLite's rules for the affinity of a declared type. The first match wins. */
static const struct {
    const char *part;
    Affinity affinity;
    TypeKind kind;
} affinity_rules[] = {
    {"INT", AFFINITY_INTEGER, TYPE_INTEGER}, {"CHAR", AFFINITY_TEXT, TYPE_TEXT},
    {"CLOB", AFFINITY_TEXT, TYPE_TEXT},      {"TEXT", AFFINITY_TEXT, TYPE_TEXT},
    {"BLOB", AFFINITY_NONE, TYPE_BYTES},     {"REAL", AFFINITY_REAL, TYPE_FLOAT},
    {"FLOA", AFFINITY_REAL, TYPE_FLOAT},     {"DOUB", AFFINITY_REAL, TYPE_FLOAT},
};

/* What people mean by names that SQLite does not know. The first prefix that fits wins. */
static const struct {
    const char *prefix;
    TypeKind kind;
} conventional_names[] = {
    {"BOOL", TYPE_BOOLEAN},        {"DEC", TYPE_DECIMAL},         {"NUM", TYPE_DECIMAL},
    {"MONEY", TYPE_DECIMAL},       {"TIMESTAMPTZ", TYPE_INSTANT}, {"TIMESTAMP WITH TIME", TYPE_INSTANT},
    {"TIMESTAMP", TYPE_TIMESTAMP}, {"DATETIME", TYPE_TIMESTAMP},  {"DATE", TYPE_DATE},
    {"TIME", TYPE_TIME},           {"UUID", TYPE_UUID},           {"JSON", TYPE_JSON},
    {"BYTEA", TYPE_BYTES},         {"BINARY", TYPE_BYTES},        {"VARBINARY", TYPE_BYTES},
};

void sqlite_read_type(Column *column, bool strict)
{
    const char *declared = column->declared;
    Affinity affinity =
        !*declared || (strict && text_equal_fold(declared, "ANY")) ? AFFINITY_NONE : AFFINITY_NUMERIC;
    column->type = (Type){.kind = TYPE_ANY, .is_hint = true};

    for (size_t i = COUNT_OF(affinity_rules); i-- > 0;) {
        if (text_contains_fold(declared, affinity_rules[i].part)) {
            affinity = affinity_rules[i].affinity;
            column->type.kind = affinity_rules[i].kind;
        }
    }
    for (size_t i = COUNT_OF(conventional_names); i-- > 0;)
        if (text_starts_fold(declared, conventional_names[i].prefix))
            column->type.kind = conventional_names[i].kind;
    column->base_type = affinity_names[affinity];
    /* With no affinity 1 and 1.0 are both kept, and are equal. */
    column->loose = affinity == AFFINITY_NONE && column->type.kind != TYPE_BYTES;
}

static const char *declare_decimal(const Type *wanted, Arena *arena)
{
    /* Most values of a decimal without a limit are short. With no affinity they can be numbers, and the rest
     * text. */
    if (wanted->precision == 0)
        return "DECIMAL_BLOB";
    /* A name with TEXT in it gives the affinity that keeps every digit, and still tells what the column
     * means. */
    const bool fits_a_double = wanted->precision <= DBL_DIG && wanted->scale >= 0 && wanted->scale <= DBL_DIG;
    return arena_format(arena, "%s(%d,%d)", fits_a_double ? "NUMERIC" : "DECIMAL_TEXT", wanted->precision,
                        wanted->scale);
}

void sqlite_declare(const Session *session, Column *column, const Type *wanted, Arena *arena)
{
    static const char *const names[TYPE_OTHER + 1] = {
        [TYPE_ANY] = "",       [TYPE_BOOLEAN] = "BOOLEAN",     [TYPE_INTEGER] = "INTEGER",
        [TYPE_FLOAT] = "REAL", [TYPE_BYTES] = "BLOB",          [TYPE_DATE] = "DATE",
        [TYPE_TIME] = "TIME",  [TYPE_TIMESTAMP] = "TIMESTAMP", [TYPE_INSTANT] = "TIMESTAMPTZ",
    };
    if (wanted->kind == TYPE_DECIMAL)
        column->declared = declare_decimal(wanted, arena);
    else if (wanted->kind == TYPE_TEXT && wanted->length > 0)
        column->declared = arena_format(arena, "%s(%d)", wanted->padded ? "CHAR" : "VARCHAR", wanted->length);
    else
        column->declared = names[wanted->kind] ? names[wanted->kind] : "TEXT";
    sqlite_read_type(column, false);
    column->traits = sqlite_encoding_traits(session);
}

bool sqlite_has_affinity(const Column *column, Affinity affinity)
{
    return text_equal(column->base_type, affinity_names[affinity]);
}
