/* A target computes its generated columns itself, so a column stays generated only where that gives the
 * source's values. */
#include "dialects/postgresql/copying.h"

#include <string.h>

/* Without the first line of each definition, which names a schema that may be another at the target. */
bool postgresql_digest_functions(Session *session, Column *column, Arena *arena, Error *error)
{
    return session_query_text(
        session, arena, &column->functions, error,
        "SELECT md5(string_agg(substr(sql, strpos(sql, chr(10))), '' ORDER BY position)) FROM pg_attribute"
        " JOIN pg_attrdef ON adrelid = attrelid AND adnum = attnum,"
        " regexp_matches(adbin::text, " POSTGRESQL_USER_FUNCTION
        ", 'g') WITH ORDINALITY AS m (called, position)"
        " JOIN pg_proc AS f ON f.oid = called[1]::oid, pg_get_functiondef(f.oid) AS sql"
        " WHERE attrelid = " DESCRIBED " AND attname = %L AND f.oid >= " FIRST_USER_OID
        " AND NOT EXISTS (SELECT FROM pg_depend WHERE classid = f.tableoid AND objid = f.oid AND deptype = "
        "'e')",
        column->name);
}

bool postgresql_depends_on_locale(const char *expression)
{
    static const char *const words[] = {"lower",    "upper", "initcap", "casefold", "regexp_", "to_tsvector",
                                        "greatest", "least", "~",       "<",        ">"};
    const bool has_text =
        strstr(expression, "::text") || strstr(expression, "::character") || strstr(expression, "::bpchar");
    for (Token token = token_first(expression, TOKENS_DOLLARS); token.kind != TOKEN_END;
         token = token_next(token)) {
        const bool is_call = token.kind == TOKEN_WORD && *token.end == '(';
        const bool is_comparison = token.kind == TOKEN_SYMBOL && has_text && token.start > expression &&
                                   token.start[-1] == ' ' && !text_starts(token.start, "<>");
        for (size_t i = 0; (is_call || is_comparison) && i < COUNT_OF(words); i++)
            if (text_starts_fold(token.start, words[i]))
                return true;
    }
    return false;
}

void postgresql_stop_generating(const Copying *c, Column *column, const char *why)
{
    postgresql_list_lost(c, arena_format(c->arena, "the expression %s of the generated column %s (%s)",
                                         column->generated, column->name, why));
    column->generated = NULL;
}

/* Locales of one provider agree on letter case, except for C and those that have a dotless i. */
static const char locale_query[] =
    "SELECT encoding, concat_ws(' ', coalesce(j ->> 'datlocprovider', 'c'), CASE WHEN locale IN ('C', "
    "'POSIX')"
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

/* `difference` stays as it is where the two databases agree in all that the column depends on. */
static bool compare_locales(const Copying *c, const Column *column, const char **difference)
{
    enum {
        ENCODING,
        LETTER_CASE
    };
    Rows ours;
    Rows theirs;
    const bool reads_locale = column->functions || postgresql_depends_on_locale(column->generated);
    if (!reads_locale && !calls_a_function(column->generated))
        return true;
    if (!session_query(c->source, c->arena, &ours, c->error, locale_query) ||
        !session_query(c->target, c->arena, &theirs, c->error, locale_query))
        return false;
    if (rows_integer(&ours, 0, ENCODING) != rows_integer(&theirs, 0, ENCODING))
        *difference = "the target's encoding may give other values";
    else if (reads_locale &&
             !text_equal(rows_text(&ours, 0, LETTER_CASE), rows_text(&theirs, 0, LETTER_CASE)))
        *difference = "the target's locale may give other values";
    return true;
}

/* Replacing a function does not compute the stored values again. */
static bool find_outdated_value(const Copying *c, const Column *column, int64_t *found)
{
    return session_query_first(c->source, found, c->error,
                               "SELECT 1 FROM %T WHERE ROW(%I)::text <> ROW((%s)::%s)::text", &c->table->name,
                               column->name, column->generated, column->declared);
}

bool postgresql_vet_generated_columns(const Copying *c)
{
    for (size_t i = 0; i < c->table->columns.count; i++) {
        Column *column = &c->table->columns.items[i];
        const char *difference = NULL;
        int64_t outdated = 0;
        if (!column->generated)
            continue;
        if (!compare_locales(c, column, &difference) ||
            (column->functions && column->stored && !find_outdated_value(c, column, &outdated)))
            return false;
        if (difference || outdated)
            postgresql_stop_generating(
                c, column,
                difference ? difference : "it no longer gives the values that the source has stored");
    }
    return true;
}
