/*
 * Parses the CREATE statements in sqlite_master for what no pragma reports: collations, checks, generated
 * columns, constraint names and index expressions.
 */
#include "dialects/sqlite/sqlite.h"

#include "base/number.h"

#include <stdlib.h>
#include <string.h>

/* One element of a list in parentheses. `end` is the comma or parenthesis after it. */
typedef struct ListElement {
    Token first;
    Token end;
} ListElement;

static Token skip_group(Token token)
{
    return token_next(token_closing(token));
}

static Token find_opening(const char *sql)
{
    Token token = token_first(sql, TOKENS_BRACKETS);
    while (token.kind != TOKEN_END && !token_is(token, "("))
        token = token_next(token);
    return token;
}

/* Advances to the next element. Before the first call, `item.end` must be the opening parenthesis. */
static bool next_item(ListElement *item)
{
    if (!token_is(item->end, "(") && !token_is(item->end, ","))
        return false;
    item->first = item->end = token_next(item->end);
    while (item->end.kind != TOKEN_END && !token_is(item->end, ",") && !token_is(item->end, ")"))
        item->end = skip_group(item->end);
    return true;
}

static const char *text_in_parentheses(Token opening, Arena *arena)
{
    return token_span(token_next(opening), token_closing(opening), arena);
}

static void read_collation(Token name, Column *column, Arena *arena)
{
    const char *collation = token_value(name, arena);
    if (text_equal_fold(collation, "BINARY"))
        return;
    column->collation = sql_format(arena, &sqlite_dialect.syntax, "%I", collation);
    column->loose = true;
}

/* The constraint's ON CONFLICT clause, with a blank before it; or an empty text. `token` follows its
 * keywords. */
static const char *conflict_clause(Token token, Arena *arena)
{
    if (token_is(token, "(") || token_is(token, "ASC") || token_is(token, "DESC"))
        token = skip_group(token);
    if (!token_is(token, "ON") || !token_is(token_next(token), "CONFLICT"))
        return "";
    return arena_format(arena, " ON CONFLICT %s", token_value(token_next(token_next(token)), arena));
}

static void add_uncopied_property(Table *table, const char *label, Arena *arena)
{
    LIST_PUSH(arena, table->properties)->label = label;
}

/*
 * Reads one column definition or table constraint. `keys` counts the foreign keys read so far, which the
 * table lists in the same order.
 */
static void read_item(ListElement item, Column *column, Table *table, size_t *keys, Arena *arena)
{
    const char *name = NULL;
    Token last = {TOKEN_END, "", "", TOKENS_BRACKETS};
    for (Token token = item.first; token.start < item.end.start; last = token, token = skip_group(token)) {
        const Token next = token_next(token);
        ForeignKey *key =
            *keys - 1 < table->foreign_keys.count ? &table->foreign_keys.items[*keys - 1] : NULL;
        if (token_is(token, "CONSTRAINT")) {
            name = token_value(next, arena);
            token = next;
            continue;
        }
        if (token_is(token, "CHECK")) {
            *LIST_PUSH(arena, table->checks) = (Definition){name, token_span(token, skip_group(next), arena)};
        } else if (token_is(token, "REFERENCES")) {
            if (*keys < table->foreign_keys.count)
                table->foreign_keys.items[*keys].name = name;
            ++*keys;
        } else if (token_is(token, "FOREIGN") || (token_is(token, "KEY") && token_is(last, "FOREIGN")) ||
                   (token_is(token, "(") && token_is(last, "KEY"))) {
            continue;
        } else if (column && token_is(token, "NOT") && token_is(next, "NULL")) {
            const char *clause = conflict_clause(token_next(next), arena);
            if (name || *clause)
                column->not_null_sql = sql_format(arena, &sqlite_dialect.syntax,
                                                  name ? "CONSTRAINT %I NOT NULL" : "NOT NULL", name);
            if (*clause)
                column->not_null_sql = arena_format(arena, "%s%s", column->not_null_sql, clause);
        } else if (key && token_is(token, "MATCH") && !token_is(next, "SIMPLE") && !token_is(next, "NONE")) {
            add_uncopied_property(
                table, arena_format(arena, "MATCH %s (which SQLite ignores)", token_value(next, arena)),
                arena);
        } else if (key && token_is(token, "DEFERRABLE") && !token_is(last, "NOT")) {
            key->deferrable = true;
            key->deferred = token_is(next, "INITIALLY") && token_is(token_next(next), "DEFERRED");
        } else if (token_is(token, "ON") && token_is(next, "CONFLICT")) {
            table->resolves_conflicts = true;
        } else if (column && token_is(token, "COLLATE")) {
            read_collation(next, column, arena);
        } else if (column && token_is(token, "AS") && token_is(next, "(")) {
            column->generated = text_in_parentheses(next, arena);
        }
        if (name && !token_is(token, "CHECK") && !token_is(token, "REFERENCES") && !token_is(token, "NOT") &&
            !token_is(token, "PRIMARY") && !token_is(token, "UNIQUE"))
            add_uncopied_property(table, arena_format(arena, "the constraint name %s", name), arena);
        name = NULL;
    }
}

static bool has_words(const char *sql, const char *first, const char *second, const char *third)
{
    for (Token token = token_first(sql, TOKENS_BRACKETS); token.kind != TOKEN_END; token = token_next(token))
        if (token_is(token, first) && (!second || (token_is(token_next(token), second) &&
                                                   token_is(token_next(token_next(token)), third))))
            return true;
    return false;
}

static bool has_comment(const char *sql)
{
    for (Token token = token_first(sql, TOKENS_BRACKETS); token.kind != TOKEN_END; token = token_next(token))
        if (token.end + strspn(token.end, " \t\n\v\f\r") != token_next(token).start)
            return true;
    return false;
}

void sqlite_read_table_text(const char *sql, Table *table, Arena *arena)
{
    ListElement item = {.end = find_opening(sql)};
    size_t keys = 0;
    for (size_t i = 0; next_item(&item); i++)
        read_item(item, i < table->columns.count ? &table->columns.items[i] : NULL, table, &keys, arena);

    for (size_t i = 0; i < table->columns.count; i++)
        if (table->columns.items[i].identity != IDENTITY_NONE && has_words(sql, "AUTOINCREMENT", NULL, NULL))
            table->columns.items[i].identity = IDENTITY_NEVER_REUSED;
    if (has_comment(sql))
        add_uncopied_property(table, "the comment text in its CREATE TABLE", arena);
}

/*
 * Whether the index is on the constraint's columns: on `column` for a column constraint, else on the list
 * that starts at `opening`.
 */
static bool is_key_on(const Index *index, const Column *column, Token opening, Arena *arena)
{
    size_t count = 0;
    if (column)
        return index->terms.count == 1 && text_equal(index->terms.items[0].column, column->name);
    for (ListElement item = {.end = opening}; next_item(&item); count++)
        if (count == index->terms.count ||
            !text_equal_fold(index->terms.items[count].column, token_value(item.first, arena)))
            return false;
    return count == index->terms.count;
}

/*
 * Gives a PRIMARY KEY or UNIQUE constraint's name and conflict clause to its index. Two constraints on the
 * same columns share one index.
 */
static void read_key(Token keyword, const char *name, const Column *column, Table *table, Arena *arena)
{
    const bool primary = token_is(keyword, "PRIMARY");
    const Token rest = primary ? token_next(token_next(keyword)) : token_next(keyword);
    const char *clause = conflict_clause(rest, arena);
    Index *found = NULL;
    for (size_t i = 0; i < table->indexes.count; i++) {
        Index *index = &table->indexes.items[i];
        if (index->is_constraint && (primary ? index->primary : is_key_on(index, column, rest, arena)) &&
            (!found || (found->constraint_tail && !index->constraint_tail)))
            found = index;
    }
    if (!found)
        return;
    found->name = found->name ? found->name : name;
    if (!found->constraint_tail || *clause)
        found->constraint_tail = clause;
}

void sqlite_read_key_text(const char *sql, Table *table, Arena *arena)
{
    ListElement item = {.end = find_opening(sql)};
    for (size_t i = 0; next_item(&item); i++) {
        const char *name = NULL;
        for (Token token = item.first; token.start < item.end.start; token = skip_group(token)) {
            if (token_is(token, "PRIMARY") || token_is(token, "UNIQUE"))
                read_key(token, name, i < table->columns.count ? &table->columns.items[i] : NULL, table,
                         arena);
            name = token_is(token, "CONSTRAINT") ? token_value(token_next(token), arena) : NULL;
            token = name ? token_next(token) : token;
        }
    }
}

void sqlite_read_index_text(const char *sql, Index *index, Arena *arena)
{
    ListElement item = {.end = find_opening(sql)};
    for (size_t i = 0; next_item(&item) && i < index->terms.count; i++) {
        Token end = item.first;
        while (end.start < item.end.start &&
               !((token_is(end, "ASC") || token_is(end, "DESC")) && token_next(end).start == item.end.start))
            end = skip_group(end);
        if (!index->terms.items[i].column)
            index->terms.items[i].expression = token_span(item.first, end, arena);
    }
    const Token where = token_next(item.end);
    if (token_is(where, "WHERE"))
        index->where = token_span(token_next(where), token_first(sql + strlen(sql), TOKENS_BRACKETS), arena);
}

static bool read_literal(const char *sql, Value *value, Arena *arena)
{
    const Token first = token_first(sql, TOKENS_BRACKETS);
    const Token second = token_next(first);
    int64_t integer = 0;
    Decimal decimal;
    if (integer_parse(sql, strlen(sql), &integer)) {
        *value = value_integer(integer);
    } else if (decimal_parse(sql, strlen(sql), &decimal)) {
        *value = value_real(strtod(sql, NULL));
    } else if (token_is(first, "X") && second.kind == TOKEN_STRING && token_next(second).kind == TOKEN_END) {
        const char *hex = token_value(second, arena);
        char *bytes = ARENA_ARRAY(arena, char, strlen(hex) / 2 + 1);
        *value = value_bytes(bytes, strlen(hex) / 2);
        return hex_decode(hex, strlen(hex), bytes);
    } else if (second.kind != TOKEN_END || char_is_digit(*sql)) {
        return false;
    } else if (token_is(first, "TRUE") || token_is(first, "FALSE")) {
        *value = value_integer(token_is(first, "TRUE"));
    } else {
        *value = value_string(token_value(first, arena));
    }
    return true;
}

void sqlite_read_default(const char *sql, Column *column, Arena *arena)
{
    static const struct {
        const char *sql;
        DefaultKind kind;
    } known[] = {
        {"datetime('now', 'localtime')", DEFAULT_CURRENT_TIMESTAMP},
        {"date('now', 'localtime')", DEFAULT_CURRENT_DATE},
        {"time('now', 'localtime')", DEFAULT_CURRENT_TIME},
        {"NULL", DEFAULT_NONE},
        {"CURRENT_TIMESTAMP", DEFAULT_CURRENT_TIMESTAMP},
        {"datetime('now')", DEFAULT_CURRENT_TIMESTAMP},
        {"datetime('now') || '+00:00'", DEFAULT_CURRENT_TIMESTAMP},
        {"CURRENT_DATE", DEFAULT_CURRENT_DATE},
        {"date('now')", DEFAULT_CURRENT_DATE},
        {"CURRENT_TIME", DEFAULT_CURRENT_TIME},
        {"time('now')", DEFAULT_CURRENT_TIME},
    };
    const Token first = token_first(sql, TOKENS_BRACKETS);
    const char *text = token_span(first, token_first(sql + strlen(sql), TOKENS_BRACKETS), arena);
    /*
     * The pragma strips the parentheses from an expression. They are put back, except round a single word,
     * where they are not allowed.
     */
    column->default_sql = token_next(first).kind == TOKEN_END ? text : arena_format(arena, "(%s)", text);

    for (size_t i = 0; i < COUNT_OF(known); i++) {
        if (text_equal_fold(text, known[i].sql)) {
            column->default_kind = known[i].kind;
            column->default_is_local = text_contains_fold(text, "localtime");
            return;
        }
    }
    column->default_kind =
        read_literal(text, &column->default_value, arena) ? DEFAULT_LITERAL : DEFAULT_EXPRESSION;
}

bool sqlite_trigger_may_end_statement(const char *sql)
{
    return has_words(sql, "AFTER", NULL, NULL) &&
           (has_words(sql, "RAISE", "(", "IGNORE") || has_words(sql, "RAISE", "(", "FAIL"));
}
