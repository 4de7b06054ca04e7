/*
 * Finds the tables that a view reads. The server stores a view's text with every table written as
 * `database`.`table`.
 */
#include "dialects/mariadb/mariadb.h"

typedef struct ViewWalk {
    Session *session;
    Arena *arena;
    NameList seen;
    ViewSources sources;
    Buffer text;
    Error *error;
} ViewWalk;

static bool visit(ViewWalk *walk, const Name *name);

static bool read_definition(ViewWalk *walk, const Name *view, const char *definition)
{
    if (!*definition)
        walk->sources.hidden =
            arena_format(walk->arena, "this login lacks the right SHOW VIEW on %s", view->name);
    buffer_add(&walk->text, definition);
    Token previous = token_first(definition, TOKENS_BACKTICKS);
    for (Token token = previous; token.kind != TOKEN_END; previous = token, token = token_next(token)) {
        const Token next = token_next(token);
        if (token.kind != TOKEN_QUOTED_NAME)
            continue;
        if (token_is(next, "(") && !token_is(token_next(token_closing(next)), "AS"))
            walk->sources.hidden = arena_format(walk->arena, "it calls %s(), which may read any table",
                                                token_value(token, walk->arena));
        if (token_is(next, ".") && !token_is(previous, ".") &&
            !visit(walk,
                   &(Name){token_value(token, walk->arena), token_value(token_next(next), walk->arena)}))
            return false;
    }
    return true;
}

/* The name may also be an alias and a column, and is then not found. */
static bool visit(ViewWalk *walk, const Name *name)
{
    const char *definition = NULL;
    bool exists = false;
    if (names_find(&walk->seen, name) != NOT_FOUND)
        return true;
    *LIST_PUSH(walk->arena, walk->seen) = *name;
    if (!mariadb_exists(walk->session, name, &exists, walk->error) ||
        (exists && !session_query_text(walk->session, walk->arena, &definition, walk->error,
                                       "SELECT VIEW_DEFINITION FROM information_schema.VIEWS"
                                       " WHERE TABLE_SCHEMA = %L AND TABLE_NAME = %L",
                                       name->schema, name->name)))
        return false;
    if (exists && !definition)
        *LIST_PUSH(walk->arena, walk->sources.tables) = *name;
    return !definition || read_definition(walk, name, mariadb_unescape(definition, walk->arena));
}

bool mariadb_view_sources(Session *session, const Table *view, Arena *arena, ViewSources *sources,
                          Error *error)
{
    ViewWalk walk = {.session = session, .arena = arena, .error = error};
    const bool ok = visit(&walk, &view->name);
    *sources = walk.sources;
    buffer_free(&walk.text);
    return ok;
}

bool mariadb_view_shape(Session *session, const Name *view, Arena *arena, const char **shape, Error *error)
{
    ViewWalk walk = {.session = session, .arena = arena, .error = error};
    const bool ok = visit(&walk, view);
    *shape = buffer_finish(&walk.text, arena);
    return ok;
}
