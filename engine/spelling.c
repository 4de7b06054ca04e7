#include "engine/spelling.h"

#include "catalog/tables.h"
#include "engine/script.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

typedef struct Translation {
    const Dialect *dialect;
    Arena *arena;
    Buffer sql;
    const char *copied; /* the statement is in `sql` up to here */
    bool defines_columns;
    bool names_dprs_own;   /* a table or column, anywhere */
    bool on_control_table; /* the first table that it names is one */
    Token previous;
    Token compared; /* the name before the operators that lead up to this token */
} Translation;

static bool is_name(Token token)
{
    return token.kind == TOKEN_WORD || token.kind == TOKEN_QUOTED_NAME;
}

static bool is_dprs_own(Token token)
{
    return is_name(token) && text_starts_fold(token.start + (token.kind == TOKEN_QUOTED_NAME), "IBMSNAP_");
}

static bool is_control_table(Token token, Arena *arena)
{
    if (token_is(token_next(token), "."))
        token = token_next(token_next(token));
    for (const ControlTable *const *table = control_tables; is_name(token) && *table; table++)
        if (text_equal_fold((*table)->name, token_value(token, arena)))
            return true;
    return false;
}

static void survey(Translation *translation, Token first)
{
    bool table_seen = false;
    for (Token token = first; token.kind != TOKEN_END; token = token_next(token)) {
        translation->names_dprs_own = translation->names_dprs_own || is_dprs_own(token);
        if (!table_seen && token_is_among(token, "FROM INTO UPDATE") && !token_is(token_next(token), "OR")) {
            table_seen = true;
            translation->on_control_table = is_control_table(token_next(token), translation->arena);
        }
    }
    const Token second = token_next(first);
    translation->defines_columns = token_is_among(first, "CREATE ALTER") &&
                                   (token_is(second, "TABLE") || token_is(token_next(second), "TABLE"));
}

static void replace(Translation *translation, Token first, Token last, const char *text)
{
    buffer_append(&translation->sql, translation->copied, (size_t)(first.start - translation->copied));
    buffer_add(&translation->sql, text);
    translation->copied = last.end;
}

static bool stands_for_synchpoint(const Translation *translation)
{
    if (!translation->names_dprs_own)
        return false;
    if (!is_name(translation->compared) || !token_is_among(translation->previous, "= < >"))
        return translation->on_control_table;
    const char *column = token_value(translation->compared, translation->arena);
    return text_ends_fold(column, "SYNCHPOINT") ||
           (is_dprs_own(translation->compared) && text_ends_fold(column, "SEQ"));
}

static bool translate_hexadecimal(Translation *translation, Token prefix, Token string, Error *error)
{
    const char *digits = token_value(string, translation->arena);
    if (!*digits || digits[strspn(digits, "0123456789abcdefABCDEF")] || !stands_for_synchpoint(translation))
        return true;
    errno = 0;
    const long long synchpoint = strtoll(digits, NULL, 16);
    if (errno == ERANGE) {
        error_set(error, MSG_REFUSED_VALUE, "x'%s' is too large for a synchpoint", digits);
        return FAIL_ADVISING(error, "Synchpoints are the integers that the control tables show.");
    }
    replace(translation, prefix, string, arena_format(translation->arena, "%lld", synchpoint));
    return true;
}

static bool translate_at(Translation *translation, Token token, Error *error)
{
    if (token_is(token, "ASN") && !translation->dialect->syntax.control_schema) {
        const Token dot = token_next(token);
        if (token_is(dot, ".") && is_dprs_own(token_next(dot)))
            replace(translation, token, dot, "");
    } else if (token_is(token, "CURRENT") && token_is(token_next(token), "TIMESTAMP")) {
        /* Or it is a column called "current", and its type. */
        if (!translation->defines_columns || !token_is_among(translation->previous, "( , ADD COLUMN EXISTS"))
            replace(translation, token, token_next(token), "CURRENT_TIMESTAMP");
    } else if (token_is(token, "X") && *token.end == '\'') {
        return translate_hexadecimal(translation, token, token_next(token), error);
    }
    return true;
}

bool spelling_translate(const Dialect *dialect, const char *statement, Arena *arena, const char **sql,
                        Error *error)
{
    const Token first = token_first(statement, dialect->token_rules);
    Translation translation = {
        .dialect = dialect, .arena = arena, .copied = statement, .previous = first, .compared = first};
    bool ok = true;
    survey(&translation, first);
    for (Token token = first; ok && token.kind != TOKEN_END; token = token_next(token)) {
        ok = translate_at(&translation, token, error);
        translation.previous = token;
        if (!token_is_among(token, "= < > !"))
            translation.compared = token;
    }
    buffer_add(&translation.sql, translation.copied);
    *sql = buffer_finish(&translation.sql, arena);
    return ok;
}
