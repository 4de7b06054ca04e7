#include "engine/sql/set_statements.h"

#include "engine/sql/script.h"

#include <inttypes.h>
#include <string.h>

enum {
    STATE_SIZE = SQLSTATE_SIZE - 1
};

static bool refuse(const char *text, const char *why, const char *advice, Error *error)
{
    error_set(error, MSG_BAD_STATEMENT, "the statement '%s' %s", text, why);
    return FAIL_ADVISING(error, "%s", advice);
}

static bool parse_single(const Session *server, const char *text, Arena *arena, const char **sql,
                         Error *error)
{
    Script script = {.rules = server->dialect->token_rules};
    ScriptStatement first = {0};
    ScriptStatement second;
    script_add(&script, text);
    const bool has_one = script_next(&script, true, arena, &first);
    const bool has_more = has_one && script_next(&script, true, arena, &second);
    script_free(&script);
    *sql = first.sql;
    if (!has_one || has_more)
        return refuse(text, has_one ? "holds several statements" : "is empty",
                      "Give each statement by itself.", error);

    Token token = token_first(*sql, server->dialect->token_rules);
    if (token_is_among(token, "BEGIN START COMMIT END ROLLBACK ABORT SAVEPOINT RELEASE PREPARE"))
        return refuse(text, "would take the transaction out of Apply's hands",
                      "Apply commits the statements together with the changes.", error);
    for (; token.kind != TOKEN_END; token = token_next(token))
        if (token_is(token, "?") || (token_is(token, "STDIN") || token_is(token, "STDOUT")))
            return refuse(text, "needs a parameter or a stream", "A run-time statement gets neither.", error);
    return true;
}

/* The procedure's name, where nothing but empty parentheses follows it. */
static const char *called_procedure(Token call, Arena *arena)
{
    const Token first = token_next(call);
    Token end = first;
    while (end.kind == TOKEN_WORD || end.kind == TOKEN_QUOTED_NAME || token_is(end, "."))
        end = token_next(end);
    const Token rest =
        token_is(end, "(") && token_is(token_next(end), ")") ? token_next(token_next(end)) : end;
    return end.start == first.start || rest.kind != TOKEN_END ? NULL : token_span(first, end, arena);
}

bool set_statement_define(const Session *server, const char *text, Arena *arena, SetStatement *statement,
                          Error *error)
{
    const char *sql = NULL;
    if (!parse_single(server, text, arena, &sql, error))
        return false;
    const Token verb = token_first(sql, server->dialect->token_rules);
    const bool is_call = token_is(verb, "CALL");
    statement->how = is_call ? RUN_AS_CALL : RUN_AS_SQL;
    statement->sql = is_call ? called_procedure(verb, arena) : sql;
    if (is_call && !server->dialect->has_procedures)
        return refuse(text,
                      arena_format(arena, "calls a procedure, and %s has none", server->connection.product),
                      "Write it as SQL.", error);
    return statement->sql ||
           refuse(text, "is no CALL without parameters", "Call a procedure that takes none.", error);
}

bool set_statements_include(const SetStatements *statements, StatementPlace when)
{
    for (size_t i = 0; i < statements->count; i++)
        if (statements->items[i].when == when)
            return true;
    return false;
}

/* Each engine, and ODBC, has a state of its own for a missing table. Any of them stands for all. */
static bool accepts(const SetStatement *statement, const Error *error)
{
    const char *states = statement->accepted ? statement->accepted : "";
    while (*(states += strspn(states, " ,")) && error->kind != ERROR_CONNECTION) {
        const bool no_table = text_starts_fold(states, "42S02") || text_starts_fold(states, "42P01") ||
                              text_starts(states, "42704");
        if ((*error->sqlstate && text_starts_fold(states, error->sqlstate)) ||
            (no_table && error->kind == ERROR_NO_TABLE))
            return true;
        states += strnlen(states, STATE_SIZE);
    }
    return false;
}

/* Operators also write these rows by hand, so each statement is checked again before it runs. */
static bool run_one(Session *server, const SetStatement *stored, Arena *arena, Error *error)
{
    const bool is_call = stored->how == RUN_AS_CALL &&
                         !token_is(token_first(stored->sql, server->dialect->token_rules), "CALL");
    SetStatement statement = *stored;
    const char *sql = NULL;
    if (!set_statement_define(server, is_call ? arena_format(arena, "CALL %s", stored->sql) : stored->sql,
                              arena, &statement, error) ||
        !script_translate_ibm_syntax(server->dialect, statement.sql, arena, &sql, error) ||
        !session_begin(server, ACCESS_WRITE, error))
        return false;
    if (session_end(server,
                    session_execute(server, error, statement.how == RUN_AS_CALL ? "CALL %s()" : "%s", sql),
                    error))
        return true;
    if (accepts(&statement, error) && !server->connection.failed) {
        error_clear(error);
        return true;
    }
    if (error->kind != ERROR_BUSY && error->kind != ERROR_CONNECTION) {
        error->id = MSG_STATEMENT_FAILED;
        error->kind = ERROR_OTHER;
    }
    return false;
}

bool set_statements_run(Session *server, const SetStatements *statements, StatementPlace when, Error *error)
{
    const char *place = when == AT_SOURCE        ? "at the source"
                        : when == BEFORE_CHANGES ? "before the changes"
                                                 : "after the changes";
    Arena arena = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < statements->count; i++) {
        const SetStatement *statement = &statements->items[i];
        ok = statement->when != when || run_one(server, statement, &arena, error) ||
             FAIL_IN(error, "statement %" PRId64 " %s", statement->number, place);
    }
    arena_free(&arena);
    return ok || (error->id == MSG_STATEMENT_FAILED &&
                  FAIL_ADVISING(error, "Mend it, or have it accept that SQLSTATE, with 'dpr set alter'."));
}
