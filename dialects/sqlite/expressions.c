/* What SQLite's functions and comparisons mean, for translation.h. */
#include "dialects/sqlite/sqlite.h"

#include "dialects/translation.h"

#define UUID_START "hex(randomblob(4))||'-'||hex(randomblob(2))||'-4'||substr(hex(randomblob(2)),2)||'-'||"
#define UUID_END "||substr(hex(randomblob(2)),2)||'-'||hex(randomblob(6))"
#define UUID "lower(" UUID_START "substr('89ab',1+(random()&3),1)" UUID_END ")"

static const char DATES_ARE_TEXT[] = "SQLite's dates are text of any spelling";

static const Function functions[] = {
    {"abs", OP_ABS, "abs($1)", NULL},
    {NULL, OP_ADD_DAYS, "date($1, $2 || ' days')", NULL},
    {"lower", OP_ASCII_LOWER, "lower($1)", NULL},
    {"upper", OP_ASCII_UPPER, "upper($1)", NULL},
    {NULL, OP_BY_CODE_POINT, "$*", NULL},
    {"coalesce", OP_COALESCE, "coalesce($*)", NULL},
    {"ifnull", OP_COALESCE, NULL, NULL},
    {"||", OP_CONCAT, "$1 || $2", NULL},
    {"/", OP_DIVIDE, "$1 / $2", NULL},
    {NULL, OP_GLOB, "$1 GLOB $2", NULL},
    {NULL, OP_HAS_NUL, "(coalesce(instr($1, char(0)), 0) > 0)", NULL},
    {"iif", OP_IF, NULL, NULL},
    {NULL, OP_IS_UNORDERED_DATE,
     "($1 IS NOT NULL AND ($1 GLOB '*BC' OR $1 GLOB '[0-9][0-9][0-9][0-9][0-9]*'))", NULL},
    {NULL, OP_LEFT, "substr($1, 1, $2)", NULL},
    {"length", OP_LENGTH, "length($1)", NULL},
    {"like", OP_LIKE_ANY_CASE, NULL, NULL},
    {"ltrim", OP_LTRIM, "ltrim($1)", NULL},
    {"nullif", OP_NULLIF, NULL, NULL},
    {"(lower(hex(randomblob(16))))", OP_RANDOM_HEX, "lower(hex(randomblob(16)))", NULL},
    {"(" UUID ")", OP_RANDOM_UUID, UUID, NULL},
    {"(lower(" UUID_START "substr('89ab',abs(random())%4+1,1)" UUID_END "))", OP_RANDOM_UUID, NULL, NULL},
    {"(lower(hex(randomblob(4)))||'-'||lower(hex(randomblob(2)))||'-4'||substr(lower(hex(randomblob(2))),2)"
     "||'-'||substr('89ab',abs(random())%4+1,1)||substr(lower(hex(randomblob(2))),2)||'-'"
     "||lower(hex(randomblob(6))))",
     OP_RANDOM_UUID, NULL, NULL},
    {"replace", OP_REPLACE, "replace($*)", NULL},
    {"rtrim", OP_RTRIM, "rtrim($1)", NULL},
    {NULL, OP_SAME, "$1 IS $2", NULL},
    {NULL, OP_SIGN,
     "CASE WHEN $1 GLOB '-*' THEN -1 WHEN $1 GLOB '*[1-9NI]*' THEN 1 WHEN $1 IS NOT NULL THEN 0 END", NULL},
    {"substr", OP_SUBSTRING, "substr($*)", NULL},
    {"substring", OP_SUBSTRING, NULL, NULL},
    {"::integer", OP_TO_INTEGER, NULL, NULL},
    {NULL, OP_TO_NUMBER, "CAST($* AS INTEGER)", NULL},
    {NULL, OP_TO_TEXT, "CAST($* AS TEXT)", NULL},
    {NULL, OP_TODAY, "date('now', 'localtime')", NULL},
    {"trim", OP_TRIM, "trim($1)", NULL},
    {"date", OP_NONE, NULL, DATES_ARE_TEXT},
    {"datetime", OP_NONE, NULL, DATES_ARE_TEXT},
    {"strftime", OP_NONE, NULL, DATES_ARE_TEXT},
    {"round", OP_NONE, NULL, "SQLite rounds floats, and not decimals"},
    {"typeof", OP_NONE, NULL, "other engines have no dynamic types"},
};

static Storage storage_of(const Column *column)
{
    const TypeKind kind = column->type.kind;
    if (kind == TYPE_DECIMAL)
        return sqlite_has_affinity(column, AFFINITY_NUMERIC) ? STORED_AS_FLOAT : STORED_AS_TEXT;
    if (kind >= TYPE_DATE && kind <= TYPE_INSTANT)
        return STORED_AS_TEXT;
    return kind == TYPE_UUID ? STORED_ANYHOW : STORED_AS_DECLARED;
}

/* BINARY compares the bytes of the file's encoding. */
static Comparison compares(const Session *session, const Column *column)
{
    const char *collation = column->collation ? column->collation : "\"BINARY\"";
    const bool pads = text_equal_fold(collation, "\"RTRIM\"");
    const bool is_utf8 = sqlite_encoding_traits(session) == 0;
    return (Comparison){.storage = storage_of(column),
                        .folding = text_equal_fold(collation, "\"NOCASE\"")           ? FOLDS_ASCII_CASE
                                   : pads || text_equal_fold(collation, "\"BINARY\"") ? FOLDS_NOTHING
                                                                                      : FOLDS_UNKNOWN,
                        .pads = pads,
                        .by_code_point = is_utf8,
                        .can_sort_by_code_point = is_utf8};
}

const ExpressionRules sqlite_expressions = {
    .functions = functions,
    .count = COUNT_OF(functions),
    .compares = compares,
    .computes_in_floats = true,
    .holds_nul = true,
    .stops_at_nul = true,
    .checks_are_optional = true,
    .keeps_long_texts = true,
    .searches_expressions = true,
    .checks_identities = true,
};
