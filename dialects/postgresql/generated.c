/*
 * Decides which generated columns stay generated in a copy. The target computes such a column itself, so it
 * stays generated only if that gives the source's values. Any other becomes a plain column, and is listed.
 */
#include "dialects/postgresql/table_copy.h"

#include <string.h>

/* The user's functions f that the generated column %L calls directly, each with its definition as `sql`.
 * Those of an extension are left out. */
#define CALLED_FUNCTIONS                                                                                     \
    " FROM pg_attribute JOIN pg_attrdef ON adrelid = attrelid AND adnum = attnum,"                           \
    " regexp_matches(adbin::text, " POSTGRESQL_USER_FUNCTION ", 'g')"                                        \
    " WITH ORDINALITY AS m (called, position)"                                                               \
    " JOIN pg_proc AS f ON f.oid = called[1]::oid, pg_get_functiondef(f.oid) AS sql"                         \
    " WHERE attrelid = " DESCRIBED " AND attname = %L AND f.oid >= " FIRST_USER_OID                          \
    " AND NOT EXISTS (SELECT FROM pg_depend"                                                                 \
    " WHERE classid = f.tableoid AND objid = f.oid AND deptype = 'e')"

/* The first line of each definition is left out, because it names a schema that may differ at the target. */
bool postgresql_digest_functions(Session *session, Column *column, Arena *arena, Error *error)
{
    return session_query_text(
        session, arena, &column->functions, error,
        "SELECT md5(string_agg(substr(sql, strpos(sql, chr(10))), '' ORDER BY position))" CALLED_FUNCTIONS,
        column->name);
}

/* Whether the expression calls a function, or compares text with an operator, that starts as one of `words`.
 */
static bool uses_any(const char *expression, const char *const *words)
{
    const bool has_text =
        strstr(expression, "::text") || strstr(expression, "::character") || strstr(expression, "::bpchar");
    for (Token token = token_first(expression, TOKENS_DOLLARS); token.kind != TOKEN_END;
         token = token_next(token)) {
        const bool is_call = token.kind == TOKEN_WORD && *token.end == '(';
        const bool is_comparison = token.kind == TOKEN_SYMBOL && has_text && token.start > expression &&
                                   token.start[-1] == ' ' && !text_starts(token.start, "<>");
        for (size_t i = 0; (is_call || is_comparison) && words[i]; i++)
            if (text_starts_fold(token.start, words[i]))
                return true;
    }
    return false;
}

static bool depends_on_sort_order(const char *expression)
{
    static const char *const words[] = {"greatest", "least", "<", ">", NULL};
    return uses_any(expression, words);
}

bool postgresql_depends_on_locale(const char *expression)
{
    static const char *const words[] = {"lower",   "upper",       "initcap", "casefold",
                                        "regexp_", "to_tsvector", "~",       NULL};
    return uses_any(expression, words) || depends_on_sort_order(expression);
}

void postgresql_make_column_plain(const TableCopy *c, Column *column, const char *why)
{
    postgresql_list_not_copied(c, arena_format(c->arena, "the expression %s of the generated column %s (%s)",
                                               column->generated, column->name, why));
    column->generated = NULL;
}

/* Locales of one provider agree on letter case, except for C and those that have a dotless i. */
static const char locale_query[] =
    "SELECT encoding, concat_ws(' ', coalesce(j ->> 'datlocprovider', 'c'),"
    " CASE WHEN locale IN ('C', 'POSIX')"
    " THEN 'C' WHEN locale ~ '^(tr|az)' THEN 'tr' END) FROM pg_database AS d, to_jsonb(d) AS j,"
    " coalesce(j ->> 'datlocale', j ->> 'daticulocale', j ->> 'datctype') AS locale"
    " WHERE datname = current_database()";

static bool calls_a_function(const char *expression)
{
    for (Token token = token_first(expression, TOKENS_DOLLARS); token.kind != TOKEN_END;
         token = token_next(token))
        if (token.kind == TOKEN_WORD && *token.end == '(')
            return true;
    return false;
}

/* Sets `difference` if the two databases differ in an encoding or locale that the column depends on. */
static bool compare_locales(const TableCopy *c, const Column *column, const char **difference)
{
    enum {
        ENCODING,
        LETTER_CASE
    };
    Rows source;
    Rows target;
    const bool reads_locale = column->functions || postgresql_depends_on_locale(column->generated);
    if (!reads_locale && !calls_a_function(column->generated))
        return true;
    if (!session_query(c->source, c->arena, &source, c->error, locale_query) ||
        !session_query(c->target, c->arena, &target, c->error, locale_query))
        return false;
    if (rows_integer(&source, 0, ENCODING) != rows_integer(&target, 0, ENCODING))
        *difference = "the target's encoding may give other values";
    else if (reads_locale &&
             !text_equal(rows_text(&source, 0, LETTER_CASE), rows_text(&target, 0, LETTER_CASE)))
        *difference = "the target's locale may give other values";
    else if (c->collation_differs && (column->functions || depends_on_sort_order(column->generated)))
        *difference = "the target's collation may give other values";
    return true;
}

/* ---- User-defined functions ---- */

/* The types whose operators and text form depend on no session setting. Dates and times are not among them.
 */
#define SIMPLE_TYPES "'{bool,int2,int4,int8,numeric,text,varchar,bpchar,uuid,json,jsonb}'::regtype[]"

/* The last column is false for a function whose result can depend on more than the words of its body. */
static const char functions_query[] =
    "SELECT f.oid::regprocedure::text, substr(sql, strpos(sql, chr(10))), body, proargnames::text,"
    " lanname IN ('sql', 'plpgsql') AND pronargdefaults = 0"
    " AND (proargtypes::oid[] || prorettype)::regtype[] <@ " SIMPLE_TYPES
    " AND NOT EXISTS (SELECT FROM pg_operator AS o WHERE o.oid >= " FIRST_USER_OID
    "  AND strpos(body, oprname::text) > 0 AND NOT EXISTS (SELECT FROM pg_depend"
    "   WHERE classid = o.tableoid AND objid = o.oid AND deptype = 'e'))"
    " FROM (SELECT f.oid, sql" CALLED_FUNCTIONS ") AS called JOIN pg_proc AS f USING (oid)"
    " JOIN pg_language AS l ON l.oid = prolang,"
    " coalesce(nullif(prosrc, ''), substring(sql FROM '\\n(?:RETURN|BEGIN) .*')) AS body";

static bool is_keyword(Token token)
{
    static const char *const keywords[] = {
        "and",      "as",     "atomic",   "begin", "between", "bigint",   "boolean", "case",    "cast",
        "coalesce", "else",   "elsif",    "end",   "false",   "greatest", "if",      "in",      "int",
        "integer",  "is",     "least",    "like",  "not",     "null",     "nullif",  "numeric", "or",
        "return",   "select", "smallint", "text",  "then",    "true",     "varchar", "when"};
    for (size_t i = 0; i < COUNT_OF(keywords); i++)
        if (token_is(token, keywords[i]))
            return true;
    return false;
}

/* `parameters` is the text of an array of names, or NULL. */
static bool is_parameter(const char *name, const char *parameters)
{
    for (Token token = token_first(parameters ? parameters : "", TOKENS_DOLLARS); token.kind != TOKEN_END;
         token = token_next(token))
        if (token_is(token, name))
            return true;
    return false;
}

/* Whether every function of that name came with the server, is immutable, and returns no date or time. */
static bool check_builtin(const TableCopy *c, const char *name, bool *immutable)
{
    int64_t found = 0;
    const bool ok = session_query_integer(
        c->source, &found, c->error,
        "SELECT 1 FROM pg_proc AS f JOIN pg_type AS t ON t.oid = prorettype WHERE proname = %L HAVING"
        " bool_and(f.oid < " FIRST_USER_OID " AND provolatile = 'i' AND typcategory NOT IN ('D', 'T'))",
        name);
    *immutable = found != 0;
    return ok;
}

/*
 * The catalog does not record what a function's body uses, and the server does not check IMMUTABLE. So a body
 * is trusted only if it consists of constants, its parameters, a few keywords and immutable built-in
 * functions.
 */
static bool check_body(const TableCopy *c, const char *body, const char *parameters, bool *self_contained)
{
    for (Token token = token_first(body, TOKENS_DOLLARS); *self_contained && token.kind != TOKEN_END;
         token = token_next(token)) {
        if (token.kind == TOKEN_STRING || token.kind == TOKEN_SYMBOL || is_keyword(token) ||
            char_is_digit(token.start[*token.start == '$']))
            continue;
        const char *name = token_value(token, c->arena);
        if (!token_is(token_next(token), "("))
            *self_contained =
                (token.start == body || token.start[-1] != ':') && is_parameter(name, parameters);
        else if (!check_builtin(c, token.kind == TOKEN_WORD ? text_lower(c->arena, name) : name,
                                self_contained))
            return false;
    }
    return true;
}

/* Sets `difference` unless each function that the column calls is self-contained, and the same at the target.
 */
static bool check_functions(const TableCopy *c, const Column *column, const char **difference)
{
    enum {
        SIGNATURE,
        DEFINITION,
        BODY,
        PARAMETERS,
        IS_SIMPLE
    };
    Rows rows;
    if (!session_query(c->source, c->arena, &rows, c->error, functions_query, column->name))
        return false;
    for (size_t i = 0; !*difference && i < rows.count; i++) {
        const char *signature = rows_text(&rows, i, SIGNATURE);
        bool self_contained = rows_flag(&rows, i, IS_SIMPLE) && rows_text(&rows, i, BODY);
        int64_t differs = 0;
        if ((self_contained &&
             !check_body(c, rows_text(&rows, i, BODY), rows_text(&rows, i, PARAMETERS), &self_contained)) ||
            !session_query_integer(c->target, &differs, c->error,
                                   "SELECT 1 FROM pg_proc WHERE oid >= " FIRST_USER_OID
                                   " AND CASE WHEN oid::regprocedure::text = %L THEN"
                                   " substring(pg_get_functiondef(oid) FROM '\\n.*') <> %L END",
                                   signature, rows_text(&rows, i, DEFINITION)))
            return false;
        if (!self_contained)
            *difference = arena_format(c->arena, "%s may depend on more than its arguments", signature);
        else if (differs)
            *difference = arena_format(c->arena, "the target defines %s differently", signature);
    }
    return true;
}

/* Replacing a function does not recompute the values that are stored. */
static bool check_stored_values(const TableCopy *c, const Column *column, const char **difference)
{
    int64_t outdated = 0;
    if (!session_query_first(c->source, &outdated, c->error,
                             "SELECT 1 FROM %T WHERE ROW(%I)::text <> ROW((%s)::%s)::text", &c->table->name,
                             column->name, column->generated, column->declared))
        return false;
    if (outdated)
        *difference = "it no longer gives the values that the source has stored";
    return true;
}

bool postgresql_check_generated_columns(const TableCopy *c)
{
    for (size_t i = 0; i < c->table->columns.count; i++) {
        Column *column = &c->table->columns.items[i];
        const char *difference = NULL;
        if (!column->generated)
            continue;
        if (!compare_locales(c, column, &difference) ||
            (!difference && column->functions && !check_functions(c, column, &difference)) ||
            (!difference && column->functions && column->stored &&
             !check_stored_values(c, column, &difference)))
            return false;
        if (difference)
            postgresql_make_column_plain(c, column, difference);
    }
    return true;
}
