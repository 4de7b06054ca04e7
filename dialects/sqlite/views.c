/*
 * Finds the tables that a view reads. SQLite stores no dependencies, so the view's text is searched for names
 * where a table may stand. That can find too many, as where a WITH clause hides a table, but never too few.
 */
#include "dialects/sqlite/sqlite.h"

typedef struct Dependencies {
    size_t *items; /* rows of the catalog */
    size_t count;
} Dependencies;

static bool ends_from_clause(Token token)
{
    static const char *const words[] = {"SELECT", "VALUES", "WHERE", "GROUP", "HAVING", "ORDER", "LIMIT"};
    for (size_t i = 0; i < COUNT_OF(words); i++)
        if (token_is(token, words[i]))
            return true;
    return false;
}

/*
 * Collects the possible table names up to the closing parenthesis. `in_from` says that the opening one stood
 * where a table may.
 */
static void find_names(Token token, bool in_from, Arena *arena, TextList *names)
{
    bool expected = in_from;
    bool after_distinct = false;
    for (; token.kind != TOKEN_END && !token_is(token, ")"); token = token_next(token_closing(token))) {
        const Token next = token_next(token);
        const bool from = token_is(token, "FROM") && !after_distinct;
        if (token_is(token, "("))
            find_names(next, expected, arena, names);
        else if (expected && token.kind != TOKEN_SYMBOL && !ends_from_clause(token))
            texts_add(arena, names, token_value(token_is(next, ".") ? token_next(next) : token, arena));
        in_from = from || (in_from && !ends_from_clause(token));
        expected = from || token_is(token, "JOIN") || (in_from && token_is(token, ",")) ||
                   (token_is(token, "IN") && !token_is(next, "("));
        after_distinct = token_is(token, "DISTINCT");
    }
}

static bool is_of_type(const Rows *catalog, size_t row, const char *type)
{
    return text_equal(rows_text(catalog, row, CATALOG_TYPE), type);
}

static void add_dependency(const Rows *catalog, const char *name, Arena *arena, Dependencies *parts)
{
    for (size_t i = 0; i < parts->count; i++)
        if (text_equal_fold(rows_text(catalog, parts->items[i], CATALOG_NAME), name))
            return;
    for (size_t row = 0; row < catalog->count; row++)
        if (text_equal_fold(rows_text(catalog, row, CATALOG_NAME), name) &&
            (is_of_type(catalog, row, "table") || is_of_type(catalog, row, "view")))
            *LIST_PUSH(arena, *parts) = row;
}

/* The table or view itself, and then all that it reads, directly or through other views. */
static Dependencies find_dependencies(const Rows *catalog, const char *name, Arena *arena)
{
    Dependencies parts = {0};
    add_dependency(catalog, name, arena, &parts);
    for (size_t i = 0; i < parts.count; i++) {
        TextList names = {0};
        if (is_of_type(catalog, parts.items[i], "view"))
            find_names(token_first(rows_text(catalog, parts.items[i], CATALOG_SQL), TOKENS_BRACKETS), false,
                       arena, &names);
        for (size_t n = 0; n < names.count; n++)
            add_dependency(catalog, names.items[n], arena, &parts);
    }
    return parts;
}

bool sqlite_view_sources(Session *session, const Table *view, Arena *arena, ViewSources *sources,
                         Error *error)
{
    Rows catalog;
    *sources = (ViewSources){0};
    if (!session_query(session, arena, &catalog, error, SQLITE_CATALOG))
        return false;
    const Dependencies parts = find_dependencies(&catalog, view->name.name, arena);
    for (size_t i = 0; i < parts.count; i++)
        if (is_of_type(&catalog, parts.items[i], "table"))
            *LIST_PUSH(arena, sources->tables) =
                (Name){view->name.schema, rows_text(&catalog, parts.items[i], CATALOG_NAME)};
    return true;
}

/* The tables count as part of a view, because SELECT * follows their columns. */
Shape sqlite_plain_shape(const Rows *catalog, const char *name, Arena *arena)
{
    const Dependencies parts = find_dependencies(catalog, name, arena);
    Buffer query = {0};
    if (parts.count == 0)
        return (Shape){0};
    for (size_t i = 0; is_of_type(catalog, parts.items[0], "view") && i < parts.count; i++)
        buffer_add(&query, rows_text(catalog, parts.items[i], CATALOG_SQL));
    return (Shape){.parts = {[SHAPE_COLUMNS] = rows_text(catalog, parts.items[0], CATALOG_SQL),
                             [SHAPE_QUERY] = buffer_finish(&query, arena)}};
}
