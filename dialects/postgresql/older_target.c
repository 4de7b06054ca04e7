/*
 * Adapts a table's definition to a target that runs an older PostgreSQL or lacks one of its collations. Each
 * feature is replaced by the nearest that the target has, and listed.
 */
#include "dialects/definitions.h"
#include "dialects/postgresql/table_copy.h"

#include <stdlib.h>
#include <string.h>

/* The first major version that has each feature. */
enum {
    SINCE_MULTIRANGES = 14,
    SINCE_ANY_SCALE = 15,
    SINCE_NULLS_NOT_DISTINCT = 15,
    SINCE_SET_COLUMNS = 15,
    SINCE_VIRTUAL_COLUMNS = 18,
    SINCE_TEMPORAL_KEYS = 18,
    SINCE_NOT_ENFORCED = 18
};

enum {
    MAX_PRECISION = 1000
};

static void list_unsupported(const TableCopy *c, const char *what, const char *of, const char *instead)
{
    postgresql_list_not_copied(c, arena_format(c->arena, "%s of %s (PostgreSQL %d lacks it%s%s)", what, of,
                                               c->target_version, instead ? ", and gets " : "",
                                               instead ? instead : ""));
}

static const char *replace(const char *sql, const char *start, const char *end, const char *with,
                           Arena *arena)
{
    return arena_format(arena, "%.*s%s%s", (int)(start - sql), sql, with, end);
}

/* Returns the SQL without these words, or NULL if it does not have them outside quotes. */
static const char *without_words(const char *sql, const char *words, Arena *arena)
{
    for (Token token = token_first(sql, TOKENS_DOLLARS); token.kind != TOKEN_END; token = token_next(token))
        if (token.kind == TOKEN_WORD && text_starts(token.start, words))
            return replace(sql, token.start, token.start + strlen(words), "", arena);
    return NULL;
}

/* Gives each numeric a scale from 0 to its precision, and the digits to hold the same values. */
static const char *with_plain_scales(const char *sql, Arena *arena)
{
    for (Token token = token_first(sql, TOKENS_DOLLARS); token.kind != TOKEN_END; token = token_next(token)) {
        if (!token_is(token, "numeric") || *token.end != '(')
            continue;
        char *end = NULL;
        const long precision = strtol(token.end + 1, &end, 10);
        const long scale = *end == ',' ? strtol(end + 1, &end, 10) : 0;
        if (*end != ')' || (scale >= 0 && scale <= precision))
            continue;
        const long digits = scale < 0 ? precision - scale : scale;
        const char *sizes =
            digits > MAX_PRECISION ? "" : arena_format(arena, "(%ld,%ld)", digits, scale < 0 ? 0 : scale);
        return with_plain_scales(replace(sql, token.end, end + 1, sizes, arena), arena);
    }
    return sql;
}

static const char multiranges_query[] =
    "SELECT format_type(oid, NULL) FROM pg_type WHERE typtype = 'm' ORDER BY 1";

/* Replaces each of these type names by text. */
static const char *with_text_for(const char *sql, const TextList *types, Arena *arena)
{
    for (Token token = token_first(sql, TOKENS_DOLLARS); token.kind != TOKEN_END; token = token_next(token)) {
        for (size_t i = 0; token.kind != TOKEN_STRING && i < types->count; i++) {
            if (!text_starts(token.start, types->items[i]))
                continue;
            const char *end = token.start + strlen(types->items[i]);
            if (!char_is_word(*end))
                return with_text_for(replace(sql, token.start, end, "text", arena), types, arena);
        }
    }
    return sql;
}

static const char *adapt_types(const TableCopy *c, const TextList *multiranges, const char *sql)
{
    const char *unnamed =
        multiranges->count > 0 ? without_words(sql, "multirange_type_name", c->arena) : NULL;
    if (unnamed)
        sql = replace(sql, strstr(sql, ", multirange_type_name"), "", ")", c->arena);
    sql = with_text_for(sql, multiranges, c->arena);
    return c->target_version < SINCE_ANY_SCALE ? with_plain_scales(sql, c->arena) : sql;
}

static bool adapt_collation(const TableCopy *c, Column *column)
{
    int64_t known = 0;
    if (!column->collation)
        return true;
    const char *creation = arena_format(c->arena, "CREATE COLLATION %s (", column->collation);
    for (size_t i = 0; i < c->table->prerequisites.count; i++)
        if (text_starts(c->table->prerequisites.items[i].sql, creation))
            return true;
    if (!session_query_integer(c->target, &known, c->error, "SELECT 1 WHERE to_regcollation(%L) IS NOT NULL",
                               column->collation))
        return false;
    if (!known) {
        postgresql_list_not_copied(c, arena_format(c->arena, "the collation %s of %s (the target lacks it)",
                                                   column->collation, column->name));
        column->collation = NULL;
        for (size_t i = 0; i < c->table->columns.count; i++) {
            Column *other = &c->table->columns.items[i];
            if (other->generated && postgresql_depends_on_locale(other->generated))
                postgresql_make_column_plain(c, other, "the target lacks a collation of the table");
        }
    }
    return true;
}

static void adapt_column(const TableCopy *c, const TextList *multiranges, Column *column)
{
    const char *declared = adapt_types(c, multiranges, column->declared);
    if (!text_equal(declared, column->declared)) {
        list_unsupported(c, arena_format(c->arena, "the type %s", column->declared), column->name, declared);
        column->declared = declared;
        if (column->generated)
            postgresql_make_column_plain(c, column, "its new type would give other values");
        column->base_type = with_text_for(column->base_type, multiranges, c->arena);
        if (column->default_sql)
            column->default_sql = adapt_types(c, multiranges, column->default_sql);
    }
    if (column->generated && !text_equal(adapt_types(c, multiranges, column->generated), column->generated))
        postgresql_make_column_plain(c, column, "the target lacks a type that it names");
    if (column->generated && !column->stored && c->target_version < SINCE_VIRTUAL_COLUMNS) {
        list_unsupported(c, "the VIRTUAL", column->name, "STORED");
        column->stored = true;
    }
}

static void adapt_index(const TableCopy *c, Index *index)
{
    static const struct {
        const char *words;
        int since;
    } clauses[] = {{"NULLS NOT DISTINCT", SINCE_NULLS_NOT_DISTINCT},
                   {"WITHOUT OVERLAPS", SINCE_TEMPORAL_KEYS}};
    for (size_t i = 0; index->definition && i < COUNT_OF(clauses); i++) {
        const char *older = c->target_version < clauses[i].since
                                ? without_words(index->definition, clauses[i].words, c->arena)
                                : NULL;
        if (!older)
            continue;
        list_unsupported(c, arena_format(c->arena, "the %s", clauses[i].words),
                         definition_show_index(index, c->arena), NULL);
        index->definition = older;
        index->nulls_equal = false;
    }
}

/* A referential action can be left out, because its effects at the source arrive as changes of their own. */
static void adapt_foreign_keys(const TableCopy *c)
{
    ForeignKeyList *keys = &c->table->foreign_keys;
    size_t kept = 0;
    for (size_t i = 0; i < keys->count; i++) {
        ForeignKey key = keys->items[i];
        const char *shown = definition_show_foreign_key(&key, c->arena);
        if ((key.temporal && c->target_version < SINCE_TEMPORAL_KEYS) ||
            (key.not_enforced && c->target_version < SINCE_NOT_ENFORCED)) {
            postgresql_list_not_copied(c, arena_format(c->arena, "%s (PostgreSQL %d lacks %s)", shown,
                                                       c->target_version,
                                                       key.temporal ? "PERIOD" : "NOT ENFORCED"));
            continue;
        }
        if (key.set_columns.count > 0 && c->target_version < SINCE_SET_COLUMNS) {
            list_unsupported(c,
                             arena_format(c->arena, "the ON DELETE SET %s (%s)",
                                          key.on_delete == ACTION_SET_NULL ? "NULL" : "DEFAULT",
                                          texts_join(c->arena, &key.set_columns, ", ")),
                             shown, "NO ACTION");
            key.set_columns = (TextList){0};
            key.on_delete = ACTION_NONE;
            key.deferrable = true;
        }
        keys->items[kept++] = key;
    }
    keys->count = kept;
}

static bool read_unsupported_types(const TableCopy *c, TextList *multiranges)
{
    Rows rows;
    if (c->target_version >= SINCE_MULTIRANGES || c->source_version < SINCE_MULTIRANGES)
        return true;
    if (!session_query(c->source, c->arena, &rows, c->error, multiranges_query))
        return false;
    for (size_t i = 0; i < rows.count; i++)
        texts_add(c->arena, multiranges, rows_text(&rows, i, 0));
    return true;
}

bool postgresql_adapt_to_target(const TableCopy *c)
{
    Table *table = c->table;
    TextList multiranges = {0};
    if (!read_unsupported_types(c, &multiranges) || !postgresql_check_generated_columns(c))
        return false;
    for (size_t i = 0; i < table->columns.count; i++) {
        Column *column = &table->columns.items[i];
        adapt_column(c, &multiranges, column);
        if (!adapt_collation(c, column))
            return false;
        /* The options of an identity's sequence are among the properties. */
        column->odd_sequence = column->odd_sequence && !(column->traits & POSTGRESQL_IDENTITY);
    }
    for (size_t i = 0; i < table->prerequisites.count; i++) {
        Prerequisite *prerequisite = &table->prerequisites.items[i];
        const char *sql = adapt_types(c, &multiranges, prerequisite->sql);
        if (!text_equal(sql, prerequisite->sql) && !strstr(sql, " AS RANGE ("))
            postgresql_list_not_copied(
                c, arena_format(c->arena, "a part of a type (PostgreSQL %d lacks it, and gets %s)",
                                c->target_version, sql));
        prerequisite->sql = sql;
    }
    for (size_t i = 0; i < table->indexes.count; i++)
        adapt_index(c, &table->indexes.items[i]);
    adapt_foreign_keys(c);
    return true;
}
