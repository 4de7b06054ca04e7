/*
 * Rewrites SQL text between the standard and MariaDB's syntax. A statement that the server would have run is
 * never changed.
 */
#include "dialects/mariadb/mariadb.h"

#include <string.h>

/* CAST knows only a few types, and by other names. */
static const struct {
    const char *standard;
    const char *own;
} cast_types[] = {{"TEXT", "CHAR"}, {"LONGTEXT", "CHAR"}, {"BIGINT", "SIGNED"}};

static const char *cast_type(Token type)
{
    const Token next = token_next(type);
    for (size_t i = 0; i < COUNT_OF(cast_types); i++)
        if (token_is(type, cast_types[i].standard) && (token_is(next, ")") || token_is(next, "COLLATE")))
            return cast_types[i].own;
    return NULL;
}

const SqlSyntax mariadb_usual_syntax = {.backticks = true, .has_schemas = true};

/* IBMSNAP_APPLYTRAIL has a column SQLSTATE, which is a reserved word in MariaDB. */
static bool is_state_column(Token token)
{
    const Token next = token_next(token);
    return token_is(token, "SQLSTATE") && next.kind != TOKEN_STRING && !token_is(next, "VALUE");
}

/*
 * Table names are case-sensitive, and those of the control tables are in upper case. A change table keeps the
 * case of its source's name.
 */
static bool is_control_table(Token previous, Token token)
{
    return text_starts_fold(token.start, MARIADB_OWN_PREFIX) &&
           !text_starts_fold(token.start, "IBMSNAP_CD_") &&
           (token_is(previous, "FROM") || token_is(previous, "JOIN") || token_is(previous, "INTO") ||
            token_is(previous, "UPDATE"));
}

const char *mariadb_rewrite_sql(const char *sql, Arena *arena)
{
    Buffer out = {0};
    const char *copied = sql;
    Token previous = token_first(sql, TOKENS_BACKTICKS);
    for (Token token = previous; token.kind != TOKEN_END; previous = token, token = token_next(token)) {
        if (token.kind != TOKEN_WORD || char_is_digit(*token.start))
            continue;
        const char *own = token_is(previous, "AS")            ? cast_type(token)
                          : is_control_table(previous, token) ? text_upper(arena, token_value(token, arena))
                          : is_state_column(token)            ? "`SQLSTATE`"
                                                              : NULL;
        if (!own)
            continue;
        buffer_append(&out, copied, (size_t)(token.start - copied));
        buffer_add(&out, own);
        copied = token.end;
    }
    if (copied == sql)
        return sql;
    buffer_add(&out, copied);
    return buffer_finish(&out, arena);
}

/* Returns what follows the string. One that holds a NUL, or is not UTF-8, becomes hexadecimal. */
static const char *unescape_string(const char *at, Buffer *out)
{
    static const char escapes[] = "0\0n\nr\rt\tb\bZ\032";
    Buffer text = {0};
    for (at++; *at && (*at != '\'' || at[1] == '\''); at++) {
        char c = *at;
        if ((c == '\'' || c == '\\') && at[1]) {
            const bool escaped = c == '\\';
            c = *++at;
            for (size_t i = 0; escaped && i + 1 < sizeof escapes; i += 2)
                if (escapes[i] == *at)
                    c = escapes[i + 1];
        }
        buffer_add_char(&text, c);
    }
    if (strlen(buffer_text(&text)) < text.size || !utf8_is_valid(text.data, text.size)) {
        buffer_add(out, out->size > 0 && char_is_word(out->data[out->size - 1]) ? " x'" : "x'");
        hex_encode(out, text.data, text.size);
        buffer_add_char(out, '\'');
    } else {
        Sql quoted = sql_make(&mariadb_dialect.syntax);
        sql_add(&quoted, "%L", buffer_text(&text));
        buffer_add(out, sql_text(&quoted));
        sql_free(&quoted);
    }
    buffer_free(&text);
    return at + (*at != '\0');
}

const char *mariadb_unescape(const char *sql, Arena *arena)
{
    if (!sql || (!strchr(sql, '\\') && utf8_is_valid(sql, strlen(sql))))
        return sql;
    Buffer out = {0};
    for (const char *at = sql; *at;) {
        if (*at == '\'') {
            at = unescape_string(at, &out);
            continue;
        }
        const char *end = *at == '`' || *at == '"' ? token_first(at, TOKENS_BACKTICKS).end : at + 1;
        buffer_append(&out, at, (size_t)(end - at));
        at = end;
    }
    return buffer_finish(&out, arena);
}
