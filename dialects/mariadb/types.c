/* Maps MariaDB's types to dpr's types and back. */
#include "dialects/mariadb/mariadb.h"

#include <stdlib.h>
#include <string.h>

enum {
    MICROSECOND_DIGITS = 6,
    MOST_DIGITS = 65,
    MOST_SCALE = 38,
    OPEN_SCALE = 30, /* decimal(65,30) stands for a decimal without a precision */
    UNSIGNED_DIGITS = 20,
    LONGEST_VARCHAR = 16383
};

/* An integer gets the narrowest neutral size that holds it, and the next one where it is unsigned. */
static const struct {
    const char *name;
    TypeKind kind;
    int bytes;
    int unsigned_bytes;
} types[] = {
    {"tinyint", TYPE_INTEGER, 2, 2},   {"smallint", TYPE_INTEGER, 2, 4}, {"mediumint", TYPE_INTEGER, 4, 4},
    {"int", TYPE_INTEGER, 4, 0},       {"bigint", TYPE_INTEGER, 0, 0},   {"year", TYPE_INTEGER, 2, 2},
    {"bit", TYPE_INTEGER, 0, 0},       {"decimal", TYPE_DECIMAL, 0, 0},  {"float", TYPE_FLOAT, 4, 4},
    {"double", TYPE_FLOAT, 0, 0},      {"char", TYPE_TEXT, 0, 0},        {"varchar", TYPE_TEXT, 0, 0},
    {"tinytext", TYPE_TEXT, 0, 0},     {"text", TYPE_TEXT, 0, 0},        {"mediumtext", TYPE_TEXT, 0, 0},
    {"longtext", TYPE_TEXT, 0, 0},     {"enum", TYPE_TEXT, 0, 0},        {"set", TYPE_TEXT, 0, 0},
    {"date", TYPE_DATE, 0, 0},         {"time", TYPE_TIME, 0, 0},        {"datetime", TYPE_TIMESTAMP, 0, 0},
    {"timestamp", TYPE_INSTANT, 0, 0}, {"uuid", TYPE_UUID, 0, 0},        {"json", TYPE_JSON, 0, 0},
    {"inet4", TYPE_OTHER, 0, 0},       {"inet6", TYPE_OTHER, 0, 0},
};

bool mariadb_is_type(const Column *column, const char *name)
{
    return column->declared && token_is(token_first(column->declared, TOKENS_BACKTICKS), name);
}

bool mariadb_is_long(const Column *column)
{
    static const char *const names[] = {"tinytext", "text", "mediumtext", "longtext", "json",
                                        "tinyblob", "blob", "mediumblob", "longblob"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (mariadb_is_type(column, names[i]))
            return true;
    return false;
}

bool mariadb_is_system_period(const Column *column)
{
    return text_equal(column->generated, "ROW START") || text_equal(column->generated, "ROW END");
}

static void read_sizes(Column *column, int first, int second)
{
    Type *type = &column->type;
    if (mariadb_is_type(column, "char") || mariadb_is_type(column, "varchar")) {
        type->length = first;
        type->padded = mariadb_is_type(column, "char");
    } else if (type->kind == TYPE_DECIMAL && (first != MOST_DIGITS || second != OPEN_SCALE)) {
        type->precision = first;
        type->scale = second;
    } else if (type->kind == TYPE_FLOAT) {
        type->scale = second;
    } else if (type->kind >= TYPE_TIME && type->kind <= TYPE_INSTANT) {
        type->dropped_digits = MICROSECOND_DIGITS - first;
    } else if (mariadb_is_type(column, "bit")
                   ? first == 64
                   : mariadb_is_type(column, "bigint") && strstr(column->declared, "unsigned")) {
        type->precision = UNSIGNED_DIGITS;
    }
}

/* A type that `types` does not list is a binary string or a geometry, and counts as bytes. */
void mariadb_read_type(Column *column, const char *type, const char *collation, const char *comment,
                       Arena *arena)
{
    char *end = NULL;
    const char *sizes = strchr(type, '(');
    const int first = sizes ? (int)strtol(sizes + 1, &end, 10) : 0;
    column->declared = column->base_type = mariadb_unescape(type, arena);
    column->type = (Type){.kind = TYPE_BYTES};
    for (size_t i = 0; i < COUNT_OF(types); i++)
        if (mariadb_is_type(column, types[i].name))
            column->type =
                (Type){.kind = types[i].kind,
                       .bytes = strstr(type, " unsigned") ? types[i].unsigned_bytes : types[i].bytes};
    if (mariadb_is_type(column, "datetime") && text_equal(comment, MARIADB_UTC_COMMENT)) {
        column->type.kind = TYPE_INSTANT;
        column->declared = arena_format(arena, "%s COMMENT '" MARIADB_UTC_COMMENT "'", type);
    }
    read_sizes(column, first, end && *end == ',' ? (int)strtol(end + 1, NULL, 10) : 0);

    const bool has_labels = mariadb_is_type(column, "enum") || mariadb_is_type(column, "set");
    if (column->type.kind == TYPE_TEXT) {
        column->collation = collation ? collation : MARIADB_EXACT_COLLATION;
        column->type.encoding = mariadb_encoding(column->collation, arena);
        column->base_type = arena_format(arena, "longtext COLLATE %s", column->collation);
        column->loose = !has_labels && !text_ends_fold(column->collation, "_nopad_bin");
    } else if (column->type.kind == TYPE_JSON) {
        column->base_type = "longtext COLLATE utf8mb4_bin";
    } else if (column->type.kind == TYPE_BYTES) {
        column->base_type = "longblob";
    }
}

static const char *type_sql(const Type *wanted, Arena *arena)
{
    static const char *const names[TYPE_OTHER + 1] = {[TYPE_BOOLEAN] = "tinyint(1)",
                                                      [TYPE_BYTES] = "longblob",
                                                      [TYPE_DATE] = "date",
                                                      [TYPE_UUID] = "uuid",
                                                      [TYPE_JSON] = "json"};
    const int scale = wanted->scale > 0 ? wanted->scale : 0;
    const int whole = wanted->precision > wanted->scale ? wanted->precision - wanted->scale : 0;
    switch (wanted->kind) {
    case TYPE_INTEGER:
        return wanted->precision    ? "bigint unsigned"
               : wanted->bytes == 0 ? "bigint"
               : wanted->bytes > 2  ? "int"
                                    : "smallint";
    case TYPE_TIME:
    case TYPE_TIMESTAMP:
    case TYPE_INSTANT:
        return arena_format(arena, "%s(%d)", wanted->kind == TYPE_TIME ? "time" : "datetime",
                            MICROSECOND_DIGITS - wanted->dropped_digits);
    case TYPE_FLOAT:
        return wanted->bytes ? "float" : "double";
    case TYPE_DECIMAL:
        if (wanted->precision == 0)
            return arena_format(arena, "decimal(%d,%d)", MOST_DIGITS, OPEN_SCALE);
        return whole + scale <= MOST_DIGITS && scale <= MOST_SCALE
                   ? arena_format(arena, "decimal(%d,%d)", whole + scale, scale)
                   : "longtext";
    case TYPE_TEXT:
        return wanted->length > 0 && wanted->length <= LONGEST_VARCHAR
                   ? arena_format(arena, "varchar(%d)", wanted->length)
                   : "longtext";
    default:
        return names[wanted->kind] ? names[wanted->kind] : "longtext";
    }
}

/* The collation stands in the type, so that a column that is added to any table gets it. */
void mariadb_declare(const Session *session, Column *column, const Type *wanted, Arena *arena)
{
    (void)session;
    mariadb_read_type(column, type_sql(wanted, arena), NULL,
                      wanted->kind == TYPE_INSTANT ? MARIADB_UTC_COMMENT : NULL, arena);
    if (column->type.kind == TYPE_TEXT)
        column->declared = arena_format(arena, "%s COLLATE " MARIADB_EXACT_COLLATION, column->declared);
    column->collation = NULL;
}
