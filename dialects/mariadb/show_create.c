/* Splits the text of SHOW CREATE TABLE into columns, constraints and options. */
#include "dialects/mariadb/show_create.h"

#include <string.h>

static const char *text_between(const char *start, const char *end, Arena *arena)
{
    return text_trim(arena, start, (size_t)(end - start));
}

/* The next token, with all that stands in parentheses taken as one. */
static Token skip_group(Token token)
{
    return token_next(token_closing(token));
}

/* Returns the parenthesis that closes the list. */
static Token split_items(Token opening, Arena *arena, CreateText *text)
{
    Token end = opening;
    do {
        const Token first = token_next(end);
        for (end = first; end.kind != TOKEN_END && !token_is(end, ",") && !token_is(end, ")");)
            end = skip_group(end);
        texts_add(arena, first.kind == TOKEN_QUOTED_NAME ? &text->columns : &text->constraints,
                  text_between(first.start, end.start, arena));
    } while (token_is(end, ","));
    return end;
}

static bool starts_partitioning(Token token)
{
    return token_is(token, "PARTITION") && token_is(token_next(token), "BY");
}

static void split_options(Token at, Arena *arena, CreateText *text)
{
    while (at.kind != TOKEN_END && !starts_partitioning(at)) {
        const Token first = at;
        bool ended = false;
        for (; !ended && at.kind != TOKEN_END && !starts_partitioning(at); at = skip_group(at)) {
            ended = token_is(at, "=") || token_is(at, "VERSIONING");
            if (token_is(at, "="))
                at = token_next(at);
        }
        texts_add(arena, &text->options, text_between(first.start, at.start, arena));
    }
    text->partitioning = at.kind == TOKEN_END ? NULL : at.start;
}

bool mariadb_show_create(Session *session, const Name *table, Arena *arena, CreateText *text, Error *error)
{
    Rows rows;
    *text = (CreateText){0};
    if (!mariadb_try_query(session, session_format(session, arena, "SHOW CREATE TABLE %T", table), arena,
                           &rows, error)) {
        if (error->kind != ERROR_PERMISSION && error->kind != ERROR_NO_TABLE)
            return false;
        error_clear(error);
        return true;
    }
    const char *definition = rows_text(&rows, 0, 1);
    if (!text_starts(definition, "CREATE TABLE") && !text_starts(definition, "CREATE TEMPORARY"))
        return true;
    Token at = token_first(mariadb_unescape(definition, arena), TOKENS_BACKTICKS);
    while (at.kind != TOKEN_END && !token_is(at, "("))
        at = token_next(at);
    text->readable = true;
    split_options(token_next(split_items(at, arena, text)), arena, text);
    return true;
}

/* The clauses that information_schema describes in full, and how many tokens each has. */
static const struct {
    const char *word;
    int tokens;
} described_clauses[] = {{"unsigned", 1}, {"zerofill", 1}, {"CHARACTER", 3}, {"COLLATE", 2},
                         {"NOT", 2},      {"NULL", 1},     {"ON", 4},        {"AUTO_INCREMENT", 1},
                         {"VIRTUAL", 1},  {"STORED", 1}};

static int described_length(Token token)
{
    for (size_t i = 0; i < COUNT_OF(described_clauses); i++)
        if (token_is(token, described_clauses[i].word))
            return described_clauses[i].tokens;
    return 0;
}

/* Whether it ends a default or an attribute. An engine's own attribute has the form "name"=value. */
static bool starts_clause(Token token)
{
    static const char *const words[] = {"DEFAULT",   "NOT",     "ON",      "AUTO_INCREMENT",
                                        "INVISIBLE", "WITHOUT", "COMMENT", "CHECK"};
    for (size_t i = 0; i < COUNT_OF(words); i++)
        if (token_is(token, words[i]))
            return true;
    return token.kind == TOKEN_END || (token.kind == TOKEN_QUOTED_NAME && token_is(token_next(token), "="));
}

/* The text from `at` to the next clause, where it leaves `at`. */
static const char *take_clause(Token *at, Arena *arena)
{
    const char *start = at->start;
    do
        *at = skip_group(*at);
    while (!starts_clause(*at));
    return text_between(start, at->start, arena);
}

/* GENERATED ALWAYS AS (expression), or AS ROW START. */
static const char *take_generated(Token *at, Arena *arena)
{
    const Token first = token_next(token_next(token_next(*at)));
    const bool enclosed = token_is(first, "(");
    const Token last = enclosed ? token_closing(first) : token_next(first);
    *at = token_next(last);
    return enclosed ? text_between(first.end, last.start, arena) : text_between(first.start, last.end, arena);
}

ColumnText mariadb_split_column(const char *definition, Arena *arena)
{
    const Token name = token_first(definition, TOKENS_BACKTICKS);
    ColumnText column = {.name = token_value(name, arena)};
    Token at = token_next(token_next(name));
    if (token_is(at, "("))
        at = skip_group(at);
    while (at.kind != TOKEN_END) {
        if (described_length(at) > 0) {
            for (int left = described_length(at); left > 0; left--)
                at = skip_group(at);
        } else if (token_is(at, "GENERATED")) {
            column.generated = take_generated(&at, arena);
        } else if (token_is(at, "DEFAULT")) {
            at = token_next(at);
            column.default_sql = take_clause(&at, arena);
        } else if (token_is(at, "CHECK")) {
            at = token_next(at);
            column.check = text_between(at.start, token_closing(at).end, arena);
            at = skip_group(at);
        } else {
            texts_add(arena, &column.attributes, take_clause(&at, arena));
        }
    }
    return column;
}

void mariadb_read_actions(const CreateText *child, ForeignKey *key, Arena *arena)
{
    for (size_t i = 0; i < child->constraints.count; i++) {
        const Token first = token_first(child->constraints.items[i], TOKENS_BACKTICKS);
        const Token name = token_next(first);
        if (!token_is(first, "CONSTRAINT") || !token_is(token_next(name), "FOREIGN") ||
            !text_equal(token_value(name, arena), key->name))
            continue;
        for (Token at = name; at.kind != TOKEN_END; at = token_next(at)) {
            const Token rule = token_next(at);
            if (token_is(at, "DELETE") || token_is(at, "UPDATE"))
                *(token_is(at, "DELETE") ? &key->on_delete : &key->on_update) =
                    token_is(rule, "CASCADE")                                     ? ACTION_CASCADE
                    : token_is(rule, "SET") && token_is(token_next(rule), "NULL") ? ACTION_SET_NULL
                                                                                  : ACTION_NONE;
        }
    }
}
