/* What PostgreSQL's functions and comparisons mean, for translation.h, and how it is given a comment. */
#include "dialects/postgresql/table_copy.h"

#include "dialects/translation.h"

#include <string.h>

static const char PATTERNS_DIFFER[] = "the engines have different regular expressions";

/* In the collation "C", only ASCII letters have a case. */
static const Function functions[] = {
    {"abs", OP_ABS, "abs($1)", NULL},
    {NULL, OP_ADD_DAYS, "$1 + $2", NULL},
    {NULL, OP_ASCII_LOWER, "lower($1 COLLATE \"C\")", NULL},
    {NULL, OP_ASCII_UPPER, "upper($1 COLLATE \"C\")", NULL},
    {NULL, OP_BY_CODE_POINT, "$1 COLLATE \"C\"", NULL},
    {"coalesce", OP_COALESCE, "coalesce($*)", NULL},
    {"||", OP_CONCAT, "$1 || $2", NULL},
    {"concat", OP_CONCAT_SKIPPING_NULLS, NULL, NULL},
    {"concat_ws", OP_CONCAT_WITH_SEPARATOR, NULL, NULL},
    {"/", OP_DIVIDE, "$1 / $2", NULL},
    {"left", OP_LEFT, "left($*)", NULL},
    {"char_length", OP_LENGTH, "char_length($1)", NULL},
    {"character_length", OP_LENGTH, NULL, NULL},
    {"length", OP_LENGTH, NULL, NULL},
    {"like", OP_LIKE, "$1 LIKE $2", NULL},
    {"ilike", OP_LIKE_ANY_CASE, NULL, NULL},
    {"lower", OP_LOWER, "lower($1)", NULL},
    {"ltrim", OP_LTRIM, "ltrim($1)", NULL},
    {"nullif", OP_NULLIF, NULL, NULL},
    {NULL, OP_RANDOM_HEX, "md5(CAST(gen_random_uuid() AS text))", NULL},
    {"gen_random_uuid", OP_RANDOM_UUID, "gen_random_uuid()", NULL},
    {"uuidv4", OP_RANDOM_UUID, NULL, NULL},
    {"uuid_generate_v4", OP_RANDOM_UUID, NULL, NULL},
    {"public.gen_random_uuid", OP_RANDOM_UUID, NULL, NULL},
    {"public.uuid_generate_v4", OP_RANDOM_UUID, NULL, NULL},
    {"replace", OP_REPLACE, "replace($*)", NULL},
    {"round", OP_ROUND, "round($*)", NULL},
    {"rtrim", OP_RTRIM, "rtrim($1)", NULL},
    {NULL, OP_SAME, "$1 IS NOT DISTINCT FROM $2", NULL},
    {"substr", OP_SUBSTRING, "substr($*)", NULL},
    {"substring", OP_SUBSTRING, NULL, NULL},
    {"::numeric", OP_TO_DECIMAL, "CAST($* AS numeric)", NULL},
    {"::double precision", OP_TO_FLOAT, NULL, NULL},
    {"::bigint", OP_TO_INTEGER, "CAST($* AS bigint)", NULL},
    {"::integer", OP_TO_INTEGER, NULL, NULL},
    {"::smallint", OP_TO_INTEGER, NULL, NULL},
    {NULL, OP_TO_NUMBER, "CAST($* AS integer)", NULL},
    {"::text", OP_TO_TEXT, "CAST($* AS text)", NULL},
    {"::character varying", OP_TO_TEXT, NULL, NULL},
    {"current_date", OP_TODAY, "CURRENT_DATE", NULL},
    {"btrim", OP_TRIM, "btrim($1)", NULL},
    {"trim", OP_TRIM, NULL, NULL},
    {"upper", OP_UPPER, "upper($1)", NULL},
    {"regexp", OP_NONE, NULL, PATTERNS_DIFFER},
    {"now", OP_NONE, NULL, "it depends on the clock and on time zones"},
    {"current_timestamp", OP_NONE, NULL, "it depends on the clock and on time zones"},
    {"greatest", OP_NONE, NULL, "the engines differ on NULL in greatest()"},
    {"least", OP_NONE, NULL, "the engines differ on NULL in least()"},
};

bool postgresql_has_dotless_i(const char *locale)
{
    locale += *locale == '"';
    return (text_starts(locale, "tr") || text_starts(locale, "az") || text_starts(locale, "lt")) &&
           strchr("_-. ", locale[2]);
}

/* The order of a collation is never known. dpr's own columns are compared in "C". */
static Comparison compares(const Session *session, const Column *column)
{
    const ServerEncoding *encoding = session->connection.encoding;
    const bool is_citext = text_ends_fold(column->base_type, "citext");
    if (column->type.kind != TYPE_TEXT)
        return (Comparison){0};
    return (Comparison){.storage = encoding && encoding->is_bytes ? STORED_ANYHOW : STORED_AS_DECLARED,
                        .folding = is_citext && !column->collation ? FOLDS_LANGUAGE
                                   : column->loose                 ? FOLDS_UNKNOWN
                                                                   : FOLDS_NOTHING,
                        .pads = column->type.padded,
                        .has_own_case = (column->traits & POSTGRESQL_DOTLESS_I) ||
                                        (column->collation && postgresql_has_dotless_i(column->collation)),
                        .by_code_point = !encoding && text_equal(column->collation, "\"C\""),
                        .can_sort_by_code_point = !encoding};
}

static bool compares_otherwise(const Index *index)
{
    return index->definition && (strstr(index->definition, "_ops") || strstr(index->definition, " COLLATE "));
}

static const char *add_comment(const Session *session, Table *table, Column *column, const char *comment,
                               Arena *arena)
{
    *LIST_PUSH(arena, table->properties) =
        (Property){.label = column ? arena_format(arena, "the comment on %s", column->name) : "the comment",
                   .head = column ? "COMMENT ON COLUMN " : "COMMENT ON TABLE ",
                   .tail = column ? session_format(session, arena, ".%I IS %L", column->name, comment)
                                  : session_format(session, arena, " IS %L", comment)};
    return NULL;
}

const ExpressionRules postgresql_expressions = {
    .functions = functions,
    .count = COUNT_OF(functions),
    .compares = compares,
    .compares_otherwise = compares_otherwise,
    .add_comment = add_comment,
    .has_booleans = true,
    .has_narrow_sums = true,
    .has_wide_dates = true,
    .keeps_collations = true,
    .searches_expressions = true,
    .checks_identities = true,
};
