#include "engine/admin/console.h"

#include "engine/admin/console_rows.h"
#include "engine/capture/lineage.h"
#include "engine/capture/registration.h"
#include "engine/naming.h"
#include "engine/script.h"
#include "engine/spelling.h"

typedef struct Console {
    Workspace *workspace;
    const char *server;
    const ConsoleUser *user;
    Session *session; /* once the first word has been read */
    Script script;
    Arena arena; /* of one statement */
} Console;

/* What follows the verb of BEGIN, COMMIT or ROLLBACK and the words that add nothing to it. */
static Token after_verb(Token verb)
{
    Token rest = token_next(verb);
    while (token_is_among(rest, "TRANSACTION WORK DEFERRED IMMEDIATE EXCLUSIVE"))
        rest = token_next(rest);
    return rest;
}

static bool begin(Session *session, Token modes, Error *error)
{
    if (session_in_transaction(session)) {
        error_set(error, MSG_TRANSACTION, "a transaction is open already");
        return FAIL_ADVISING(error, "End it with COMMIT or ROLLBACK first, or use SAVEPOINT.");
    }
    if (!session_begin(session, ACCESS_WRITE, error))
        return false;
    if (modes.kind == TOKEN_END || session_execute(session, error, "SET TRANSACTION %s", modes.start))
        return true;
    session_rollback(session);
    return false;
}

/* Scripts for IBM's databases commit without having begun, so that is no mistake. */
static bool commit(Session *session, Error *error)
{
    return !session_in_transaction(session) || session_end(session, true, error);
}

static void roll_back(Session *session)
{
    if (session_in_transaction(session))
        session_rollback(session);
    else
        log_warning(session->log, MSG_TRANSACTION,
                    "ROLLBACK undid nothing: without BEGIN, each statement commits by itself.");
}

/* `table` becomes NULL unless dpr's triggers on a table are in the statement's way. */
static bool find_hindering(Console *console, const char *sql, const Name **table, Error *error)
{
    Session *session = console->session;
    const CaptureOps *capture = session->dialect->capture;
    const char *typed = capture && capture->hinders ? capture->hinders(sql, &console->arena) : NULL;
    const ServerRow *server = NULL;
    Registrations all = {0};
    *table = NULL;
    if (typed && (!catalog_find(session, &console->arena, &server, error) ||
                  (server && !registrations_read(session, &console->arena, &all, error))))
        return false;
    for (size_t i = 0; i < all.count; i++)
        if (naming_clash(session, all.items[i].source.name, typed))
            *table = &all.items[i].source;
    /* No cycle may have noticed yet that the table was renamed. */
    for (size_t i = 0; !*table && i < all.count; i++) {
        Bearer *bearer = ARENA_NEW(&console->arena, Bearer);
        if (!lineage_locate(session, &all.items[i].changes, &console->arena, bearer, error))
            return false;
        if (!bearer->table.name || !naming_clash(session, bearer->table.name, typed))
            continue;
        *table = &bearer->table;
        return registration_move(session, &all.items[i].source, *table, error);
    }
    return true;
}

static bool run_without_triggers(Console *console, const Name *table, const char *sql, Error *error)
{
    if (!registration_run_without(console->session, table, sql, error))
        return false;
    log_notice(console->workspace->log, MSG_CAPTURE_RENEWED,
               "The triggers on %s were installed anew, so its members need a full refresh.", table->name);
    return true;
}

/* What a driver would wait on for ever, or refuse in words that help nobody. */
static bool check_sendable(Token verb, Error *error)
{
    const bool is_copy = token_is(verb, "COPY");
    for (Token token = verb; token.kind != TOKEN_END; token = token_next(token)) {
        if (is_copy && token_is_among(token, "STDIN STDOUT")) {
            error_set(error, MSG_NOT_SENDABLE, "COPY cannot use standard input or output here");
            return FAIL_ADVISING(error, "Use INSERT, SELECT or 'dpr copy'.");
        }
        if (token_is(token, "?")) {
            error_set(error, MSG_NOT_SENDABLE,
                      "a question mark outside quotes stands for a parameter, and there are none");
            return FAIL_ADVISING(error, "Write the value itself, or call the function behind the operator.");
        }
    }
    return true;
}

/* As a dump does. The input is UTF-8 all the same, and the connection converts it. */
static bool sets_client_encoding(Token verb)
{
    const Token next = token_next(verb);
    return token_is_among(verb, "SET RESET") &&
           token_is_among(token_is_among(next, "SESSION LOCAL") ? token_next(next) : next,
                          "CLIENT_ENCODING NAMES");
}

/* The session must know of every transaction, or it could not refuse to commit one that has failed. */
static bool run_statement(Console *console, const char *sql, int64_t *changed, Error *error)
{
    Session *session = console->session;
    const Token verb = token_first(sql, session->dialect->token_rules);
    const Token rest = after_verb(verb);
    const Name *hindering = NULL;
    if ((token_is(verb, "BEGIN") && !script_is_block(verb)) ||
        (token_is(verb, "START") && token_is(token_next(verb), "TRANSACTION")))
        return begin(session, rest, error);
    if (token_is_among(verb, "COMMIT END") && rest.kind == TOKEN_END)
        return commit(session, error);
    if (token_is_among(verb, "ROLLBACK ABORT") && rest.kind == TOKEN_END) {
        roll_back(session);
        return true;
    }
    if (token_is(verb, "SAVEPOINT") && !session_in_transaction(session)) {
        error_set(error, MSG_TRANSACTION, "SAVEPOINT needs a transaction");
        return FAIL_ADVISING(error, "Put BEGIN before it.");
    }
    if (session->connection.encoding && sets_client_encoding(verb))
        return true;
    if (!check_sendable(verb, error) || !find_hindering(console, sql, &hindering, error))
        return false;
    return hindering ? run_without_triggers(console, hindering, sql, error)
                     : console_execute(session, sql, console->workspace->limits.batch, console->user,
                                       &console->arena, changed, error);
}

static bool take_statement(Console *console, const ScriptStatement *statement, Error *error)
{
    const ConsoleUser *user = console->user;
    const char *sql = NULL;
    int64_t changed = NO_NUMBER;
    const bool ok =
        log_may_continue(console->workspace->log, error) &&
        spelling_translate(console->session->dialect, statement->sql, &console->arena, &sql, error) &&
        run_statement(console, sql, &changed, error);
    user->ended(user->context, changed);
    if (ok)
        return true;
    if (!user->forgiving)
        return statement->line > 1 && FAIL_IN(error, "line %zu", statement->line);
    if (error->id == MSG_INTERRUPTED || error->kind == ERROR_CONNECTION)
        return false;
    log_error(console->workspace->log, SEVERITY_ERROR, error);
    error_clear(error);
    return true;
}

static bool connect_for(Console *console, Token first, Error *error)
{
    const bool may_create =
        first.kind != TOKEN_END &&
        !token_is_among(first, "SELECT VALUES WITH EXPLAIN INSERT UPDATE DELETE REPLACE ALTER");
    if (!workspace_open(console->workspace, console->server, may_create ? OPEN_OR_CREATE : OPEN_EXISTING,
                        &console->session, error))
        return false;
    console->script.rules = console->session->dialect->token_rules;
    return true;
}

static bool take_lines(Console *console, const char *lines, Error *error)
{
    if (lines)
        script_add(&console->script, lines);
    if (!console->session) {
        const Token first = script_peek(&console->script);
        if (lines && first.kind == TOKEN_END)
            return true;
        if (!connect_for(console, first, error))
            return false;
    }
    for (ScriptStatement statement; script_next(&console->script, !lines, &console->arena, &statement);) {
        if (!take_statement(console, &statement, error))
            return false;
        arena_reset(&console->arena);
    }
    return true;
}

bool console_run(Workspace *workspace, const char *server, const ConsoleUser *user, Error *error)
{
    Console console = {.workspace = workspace, .server = server, .user = user};
    bool ok = true;
    for (const char *lines = ""; ok && lines;) {
        const bool continued = user->forgiving && script_peek(&console.script).kind != TOKEN_END;
        ok = user->read(user->context, continued, &lines, error) && take_lines(&console, lines, error);
    }
    script_free(&console.script);
    arena_free(&console.arena);
    if (!ok || !session_in_transaction(console.session))
        return ok;
    error_set(error, MSG_TRANSACTION, "the SQL ended inside a transaction, which was rolled back");
    return FAIL_ADVISING(error, "End it with COMMIT.");
}
