/*
 * Describes the range of values of each MariaDB type, for copies on other engines. It also builds the checks
 * that keep a new MariaDB column within another engine's type.
 */
#include "dialects/mariadb/mariadb.h"

#include "dialects/definitions.h"
#include "dialects/revision.h"

#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

enum {
    LAST_ASCII = 0x7F,
    LAST_OF_BASIC_PLANE = 0xFFFF
};

static int size_at(const Column *column, char mark)
{
    const char *at = strchr(column->declared, mark);
    return at ? (int)strtol(at + 1, NULL, 10) : 0;
}

static void read_integer(Column *column, Arena *arena)
{
    ValueLimits *limits = &column->limits;
    const bool is_bit = mariadb_is_type(column, "bit");
    const int bits = is_bit                                 ? size_at(column, '(')
                     : mariadb_is_type(column, "tinyint")   ? 8
                     : mariadb_is_type(column, "smallint")  ? 16
                     : mariadb_is_type(column, "mediumint") ? 24
                     : mariadb_is_type(column, "int")       ? 32
                                                            : 64;
    const uint64_t most = bits < 64 ? (UINT64_C(1) << bits) - 1 : UINT64_MAX;
    if (mariadb_is_type(column, "year")) {
        *limits = (ValueLimits){.least = "1901", .most = "2155", .or_zero = true};
    } else if (is_bit || strstr(column->declared, " unsigned")) {
        limits->least = "0";
        limits->most = arena_format(arena, "%" PRIu64, most);
    } else if (bits == 8 || bits == 24) {
        limits->least = arena_format(arena, "-%" PRIu64, most / 2 + 1);
        limits->most = arena_format(arena, "%" PRIu64, most / 2);
    }
}

static void read_fraction(Column *column)
{
    ValueLimits *limits = &column->limits;
    limits->finite = true;
    limits->least = strstr(column->declared, " unsigned") ? "0" : NULL;
    if (column->type.precision == 0 && strchr(column->declared, ',')) {
        limits->fraction_digits = size_at(column, ',');
        limits->whole_digits = size_at(column, '(') - limits->fraction_digits;
    }
}

static void read_datetime(Column *column, bool timestamps_pass_2038)
{
    ValueLimits *limits = &column->limits;
    if (mariadb_is_type(column, "timestamp")) {
        limits->least = "1970-01-01 00:00:00.000001+00:00";
        limits->most =
            timestamps_pass_2038 ? "2106-02-07 06:28:15.999999+00:00" : "2038-01-19 03:14:07.999999+00:00";
    } else if (column->type.kind == TYPE_INSTANT) {
        limits->least = "0001-01-01 00:00:00+00:00";
        limits->most = "9999-12-31 23:59:59.999999+00:00";
    } else if (column->type.kind == TYPE_TIMESTAMP) {
        limits->least = "0001-01-01 00:00:00";
        limits->most = "9999-12-31 23:59:59.999999";
    } else {
        limits->least = "0001-01-01";
        limits->most = "9999-12-31";
    }
}

/* The type's limit in bytes; 0 if its limit is in characters, or is more than a statement can carry. */
static int64_t most_bytes(const Column *column)
{
    if (mariadb_is_type(column, "binary") || mariadb_is_type(column, "varbinary"))
        return size_at(column, '(');
    if (!mariadb_is_long(column) || text_starts(column->declared, "long"))
        return 0;
    return text_starts(column->declared, "tiny")     ? UINT8_MAX
           : text_starts(column->declared, "medium") ? (1 << 24) - 1
                                                     : UINT16_MAX;
}

/* An enum also holds the empty text, as its error value. Labels that are no text cannot be compared. */
static void read_labels(Column *column, Arena *arena)
{
    TextList labels = {0};
    const bool many = mariadb_is_type(column, "set");
    for (Token at = token_first(column->declared, TOKENS_BACKTICKS); at.kind != TOKEN_END;
         at = token_next(at)) {
        if (token_is(at, "x"))
            return;
        if (at.kind == TOKEN_STRING)
            texts_add(arena, &labels, token_value(at, arena));
    }
    if (!many && texts_find(&labels, "") == NOT_FOUND)
        texts_add(arena, &labels, "");
    column->limits = (ValueLimits){.labels = labels, .many_labels = many};
}

/* The characters beyond ASCII of a set of single bytes; NULL for a larger set. */
static const char *list_repertoire(const unsigned char *repertoire, Arena *arena)
{
    Buffer text = {0};
    size_t count = 0;
    for (unsigned code = LAST_ASCII + 1; code <= LAST_OF_BASIC_PLANE; code++)
        if (repertoire[code / CHAR_BIT] >> code % CHAR_BIT & 1 && ++count <= UCHAR_MAX)
            utf8_add(&text, code);
    const char *characters = buffer_finish(&text, arena);
    return count <= UCHAR_MAX ? characters : NULL;
}

static void read_text(Column *column, Arena *arena)
{
    ValueLimits *limits = &column->limits;
    const char *collation = column->collation;
    const char *characters = column->repertoire ? list_repertoire(column->repertoire, arena) : NULL;
    limits->no_trailing_blank = column->type.padded;
    *(text_starts(collation, "utf8") ? &limits->most_bytes : &limits->most_characters) = most_bytes(column);
    if (text_starts(collation, "utf8mb4") || text_starts(collation, "utf16") ||
        text_starts(collation, "utf32"))
        return;
    limits->highest_character = characters ? LAST_ASCII : LAST_OF_BASIC_PLANE;
    limits->other_characters = characters && *characters ? characters : NULL;
}

static void read_limits(Column *column, bool timestamps_pass_2038, Arena *arena)
{
    const TypeKind kind = column->type.kind;
    if (mariadb_is_type(column, "enum") || mariadb_is_type(column, "set")) {
        read_labels(column, arena);
    } else if (kind == TYPE_TEXT && column->collation) {
        read_text(column, arena);
    } else if (kind == TYPE_INTEGER) {
        read_integer(column, arena);
    } else if (kind == TYPE_DECIMAL || kind == TYPE_FLOAT) {
        read_fraction(column);
    } else if (kind == TYPE_DATE || kind == TYPE_TIMESTAMP || kind == TYPE_INSTANT) {
        read_datetime(column, timestamps_pass_2038);
    } else if (kind == TYPE_BYTES) {
        column->limits.most_bytes = most_bytes(column);
        column->limits.fixed_size = mariadb_is_type(column, "binary");
    }
}

/* A writer may have turned check_constraint_checks off. */
static bool drop_broken_checks(Session *session, Table *table, Arena *arena, Error *error)
{
    Sql tests = session_sql(session);
    Rows broken;
    for (size_t i = 0; i < table->checks.count; i++)
        sql_add_item(&tests, i, ", ", "max(NOT %s)", table->checks.items[i].sql + strlen("CHECK "));
    if (!session_query(session, arena, &broken, error, "SELECT %s FROM %T", sql_finish(&tests, arena),
                       &table->name))
        return false;
    *table = *revision_start(table, arena);
    for (size_t i = table->checks.count; i-- > 0;) {
        if (!rows_flag(&broken, 0, i))
            continue;
        *LIST_PUSH(arena, table->properties) = (Property){
            .label = arena_format(arena, "%s (which rows of the source break)", table->checks.items[i].sql)};
        revision_drop_check(table, i);
    }
    return true;
}

/* Makes a property of the comment among the column's attributes. */
static void split_comment(Table *table, Column *column, Arena *arena)
{
    Token at = token_first(column->attributes ? column->attributes : "", TOKENS_BACKTICKS);
    while (at.kind != TOKEN_END && !token_is(at, "COMMENT"))
        at = token_next(at);
    const Token text = token_next(at);
    if (text.kind != TOKEN_STRING)
        return;
    *LIST_PUSH(arena, table->properties) =
        (Property){.label = arena_format(arena, "the comment on %s", column->name),
                   .comment = token_value(text, arena),
                   .comment_on = column->name};
    const char *rest = arena_format(arena, "%.*s%s", (int)(at.start - column->attributes), column->attributes,
                                    token_next(text).start);
    column->attributes = *rest ? text_trim(arena, rest, strlen(rest)) : NULL;
}

bool mariadb_describe_for_copy(Session *session, Session *target, Table *table, Arena *arena, Error *error)
{
    if (table->kind == TABLE_VIEW)
        return true;
    if (target->dialect == session->dialect)
        return table->checks.count == 0 || drop_broken_checks(session, table, arena, error);
    table->columns = revision_start(table, arena)->columns;
    const PropertyList properties = table->properties;
    table->properties = (PropertyList){0};
    for (size_t i = 0; i < table->columns.count; i++) {
        read_limits(&table->columns.items[i], session->state->timestamps_pass_2038, arena);
        split_comment(table, &table->columns.items[i], arena);
    }
    for (size_t i = 0; i < properties.count; i++)
        *LIST_PUSH(arena, table->properties) = properties.items[i];
    return true;
}

/* The server allows no check on an AUTO_INCREMENT column. */
const char *mariadb_limit_condition(const Session *session, const Column *column, Arena *arena)
{
    const ValueLimits *limits = &column->limits;
    const TypeKind kind = column->type.kind;
    const char *name = session_format(session, arena, "%I", column->name);
    TextList terms = {0};
    if (column->identity != IDENTITY_NONE)
        return NULL;
    if (limits->labels.count > 0 && !limits->many_labels)
        return definition_label_condition(session, column, arena);
    if (limits->least && limits->most && (kind == TYPE_INTEGER || kind == TYPE_DECIMAL))
        texts_add(arena, &terms,
                  arena_format(arena, "%s BETWEEN %s AND %s", name, limits->least, limits->most));
    if (limits->most_characters > 0 && column->type.length == 0)
        texts_add(arena, &terms,
                  session_format(session, arena, "char_length(%s) <= %q", name, limits->most_characters));
    if (limits->no_nul)
        texts_add(arena, &terms, arena_format(arena, "locate(x'00', CAST(%s AS BINARY)) = 0", name));
    /* No other engine has zero dates, or times beyond one day. */
    if (limits->source_type.kind == TYPE_TIME && kind == TYPE_TIME)
        texts_add(arena, &terms, arena_format(arena, "time_to_sec(%s) BETWEEN 0 AND 86400", name));
    if (limits->source_type.kind == kind &&
        (kind == TYPE_DATE || kind == TYPE_TIMESTAMP || kind == TYPE_INSTANT))
        texts_add(
            arena, &terms,
            arena_format(arena, "year(%s) > 0 AND month(%s) > 0 AND dayofmonth(%s) > 0", name, name, name));
    return terms.count > 0 ? texts_join(arena, &terms, " AND ") : NULL;
}
