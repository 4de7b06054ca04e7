#include "engine/load/query.h"

#include "dialects/probe.h"
#include "engine/expression.h"

#include <string.h>

/* Without the semicolons at its end. */
static const char *trim_query(const char *sql, TokenRules rules, Arena *arena)
{
    const char *end = sql;
    for (Token token = token_first(sql, rules); token.kind != TOKEN_END; token = token_next(token))
        if (!token_is(token, ";"))
            end = token.end;
    return arena_copy(arena, sql, (size_t)(end - sql));
}

/* One driver takes a question mark or a semicolon in a comment for real. Other engines read hints there. */
static const char *spell_query(const char *sql, TokenRules rules, Arena *arena)
{
    return strpbrk(sql, "?;'\"")
               ? token_span(token_first(sql, rules), token_first(sql + strlen(sql), rules), arena)
               : sql;
}

bool query_describe(Session *source, const char *sql, Arena *arena, Route *route, Error *error)
{
    const TokenRules rules = source->dialect->token_rules;
    const char *query = trim_query(sql, rules, arena);
    const char *flaw = expression_flaw(query, rules);
    Table *table = ARENA_NEW(arena, Table);
    /* No table has this schema. */
    *table = (Table){.name = {"", route->target.name}, .kind = TABLE_VIEW};
    route->from = table;
    route->frame = arena_format(arena, "(%s\n)", spell_query(query, rules, arena));
    if (flaw)
        error_set(error, MSG_BAD_QUERY, "%s", flaw);
    else if (session_begin(source, ACCESS_READ, error) &&
             session_end(source, probe_describe_query(source, &route->frame, arena, table, error), error))
        return true;
    if (error->kind == ERROR_CONNECTION || error->kind == ERROR_BUSY || error->id == MSG_INTERRUPTED)
        return false;
    error->id = MSG_BAD_QUERY;
    error_prefix(error, "the query is not valid");
    return FAIL_ADVISING(error, "Give one SELECT in the source server's SQL.");
}
