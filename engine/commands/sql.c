#include "engine/commands/sql.h"

#include "catalog/source.h"
#include "dialects/probe.h"
#include "engine/capture/capture.h"
#include "engine/capture/registration.h"
#include "engine/sql/naming.h"
#include "engine/sql/script.h"

#include <string.h>

typedef struct Execution {
    Session *session;
    const char *sql;
    BatchLimits limits;
    const ConsoleUser *user;
    Arena *arena;
} Execution;

static TextList column_names(const Execution *execution, const Result *result)
{
    const Connection *connection = &execution->session->connection;
    TextList names = {0};
    for (size_t i = 0; i < connection->transport->width(result); i++)
        texts_add(execution->arena, &names, connection_column_name(connection, result, i, execution->arena));
    return names;
}

static bool pass_rows(const Execution *execution, Result *result, const TextList *names, Error *error)
{
    const ConsoleUser *user = execution->user;
    Batch batch = batch_make(names->count, execution->limits);
    bool ok = true;
    user->columns(user->context, names);
    for (bool done = false; ok && !done; batch_clear(&batch)) {
        ok = log_may_continue(execution->session->log, error) &&
             session_fetch(execution->session, result, &batch, &done, error);
        for (size_t i = 0; ok && i < batch.rows.count; i++)
            ok = user->row(user->context, rows_at(&batch.rows, i), error);
    }
    batch_free(&batch);
    return ok;
}

/* Sends the statement unchanged. Its values arrive as the driver formats them. */
static bool run_as_typed(const Execution *execution, int64_t *changed, Error *error)
{
    Session *session = execution->session;
    Result *result = NULL;
    if (!session_open_result(session, &(Statement){.sql = execution->sql}, &result, error))
        return false;
    const TextList names = column_names(execution, result);
    const Token verb = token_first(execution->sql, session->dialect->token_rules);
    if (names.count == 0 && token_is_among(verb, "INSERT UPDATE DELETE REPLACE MERGE"))
        *changed = session->connection.transport->changed(result);
    const bool ok = names.count == 0 || pass_rows(execution, result, &names, error);
    session_finish(session, result);
    return ok;
}

/*
 * A query may lock rows, or call a function that writes, so it gets a write transaction. On a single-writer
 * engine, a read transaction allows that too.
 */
static bool begin_query(Session *session, Error *error)
{
    return session_begin(session, session->dialect->single_writer ? ACCESS_READ : ACCESS_WRITE, error);
}

/* A server may tell a derived table's columns of one name apart as "id" and "id:1". */
static void drop_numbering(TextList *names, Arena *arena)
{
    for (size_t i = 0; i < names->count; i++) {
        const char *colon = strrchr(names->items[i], ':');
        if (!colon || !char_is_digit(colon[1]))
            continue;
        const char *plain = arena_copy(arena, names->items[i], (size_t)(colon - names->items[i]));
        if (texts_find(names, plain) < i)
            names->items[i] = plain;
    }
}

/* Returns no names if the statement cannot be a derived table, because it writes or has a mistake. */
static TextList query_column_names(const Execution *execution)
{
    Session *session = execution->session;
    const Statement empty = {.sql = probe_without_rows(session, execution->sql, execution->arena)};
    Error ignored = {0};
    Result *result = NULL;
    TextList names = {0};
    if (begin_query(session, &ignored)) {
        if (session_open_result(session, &empty, &result, &ignored))
            names = column_names(execution, result);
        session_finish(session, result);
        session_rollback(session);
    }
    error_clear(&ignored);
    drop_numbering(&names, execution->arena);
    return names;
}

/* The columns are renamed by position, because two may have one name. */
static Selection select_all(const Execution *execution, size_t width)
{
    Selection selection = {0};
    TextList columns = {0};
    for (size_t i = 0; i < width; i++) {
        const char *column = arena_format(execution->arena, "dpr_c%zu", i);
        texts_add(execution->arena, &columns, column);
        selection_add(&selection, execution->arena, column, (Type){.kind = TYPE_ANY});
    }
    selection.from = probe_derived_table(execution->session, execution->sql, &columns, execution->arena);
    return selection;
}

static bool run_as_selection(const Execution *execution, const TextList *names, Error *error)
{
    Session *session = execution->session;
    const ConsoleUser *user = execution->user;
    const Selection selection = select_all(execution, names->count);
    if (!begin_query(session, error))
        return false;
    user->columns(user->context, names);
    return session_end(
        session, cursor_each(session, &selection, execution->limits, user->row, user->context, error), error);
}

/*
 * Runs one statement, and hands its rows to the user. Sets `changed` only if the statement writes rows and
 * returns none.
 */
static bool execute(Session *session, const char *sql, BatchLimits limits, const ConsoleUser *user,
                    Arena *arena, int64_t *changed, Error *error)
{
    const Execution execution = {session, sql, limits, user, arena};
    const bool may_be_query =
        token_is_among(token_first(sql, session->dialect->token_rules), "SELECT VALUES WITH TABLE (");
    const TextList names = may_be_query ? query_column_names(&execution) : (TextList){0};
    return names.count > 0 ? run_as_selection(&execution, &names, error)
                           : run_as_typed(&execution, changed, error);
}

typedef struct Console {
    Context *ctx;
    const char *server;
    const ConsoleUser *user;
    Session *session; /* NULL until the first word has been read */
    Script script;
    Arena arena; /* reset after each statement */
} Console;

/* Returns the token after BEGIN, COMMIT or ROLLBACK and their optional words. */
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

/*
 * Finds the table whose capture triggers, if outdated, would make the statement fail. Sets `table` to NULL if
 * there is none.
 */
static bool find_blocking_table(Console *console, const char *sql, const Name **table, Error *error)
{
    Session *session = console->session;
    const char *typed = capture_find_blocking_table(session, sql, &console->arena);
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
        Name *renamed = ARENA_NEW(&console->arena, Name);
        if (!capture_locate_table(session, &all.items[i], &console->arena, renamed, error))
            return false;
        if (!renamed->name || !naming_clash(session, renamed->name, typed))
            continue;
        *table = renamed;
        return registration_move(session, &all.items[i].source, *table, error);
    }
    return true;
}

/* Refuses statements on which a driver would wait for ever, or give an unhelpful error. */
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

/*
 * Dumps set the client encoding. That is ignored, because the input is always UTF-8, and the connection
 * converts it.
 */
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
    const Name *blocking = NULL;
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
    if (!check_sendable(verb, error) || !find_blocking_table(console, sql, &blocking, error))
        return false;
    return (!blocking || capture_renew(session, &(NameList){(Name[]){*blocking}, 1}, error)) &&
           execute(session, sql, console->ctx->limits.batch, console->user, &console->arena, changed, error);
}

static bool run_and_report(Console *console, const ScriptStatement *statement, Error *error)
{
    const ConsoleUser *user = console->user;
    const char *sql = NULL;
    int64_t changed = NO_NUMBER;
    const bool ok = log_may_continue(console->ctx->log, error) &&
                    script_translate_ibm_syntax(console->session->dialect, statement->sql, &console->arena,
                                                &sql, error) &&
                    run_statement(console, sql, &changed, error);
    user->ended(user->context, changed);
    if (ok)
        return true;
    if (!user->forgiving)
        return statement->line > 1 && FAIL_IN(error, "line %zu", statement->line);
    if (error->id == MSG_INTERRUPTED || error->kind == ERROR_CONNECTION)
        return false;
    log_error(console->ctx->log, SEVERITY_ERROR, error);
    error_clear(error);
    return true;
}

static bool connect_for(Console *console, Token first, Error *error)
{
    const bool may_create =
        first.kind != TOKEN_END &&
        !token_is_among(first, "SELECT VALUES WITH EXPLAIN INSERT UPDATE DELETE REPLACE ALTER");
    if (!context_open_target(console->ctx, console->server, may_create ? OPEN_OR_CREATE : OPEN_EXISTING,
                             &console->session, error))
        return false;
    console->script.rules = console->session->dialect->token_rules;
    return true;
}

static bool run_lines(Console *console, const char *lines, Error *error)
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
        if (!run_and_report(console, &statement, error))
            return false;
        arena_reset(&console->arena);
    }
    return true;
}

bool sql_command_run(Context *ctx, const char *server, const ConsoleUser *user, Error *error)
{
    Console console = {.ctx = ctx, .server = server, .user = user};
    bool ok = true;
    for (const char *lines = ""; ok && lines;) {
        const bool continued = user->forgiving && script_peek(&console.script).kind != TOKEN_END;
        ok = user->read(user->context, continued, &lines, error) && run_lines(&console, lines, error);
    }
    script_free(&console.script);
    arena_free(&console.arena);
    if (!ok || !session_in_transaction(console.session))
        return ok;
    error_set(error, MSG_TRANSACTION, "the SQL ended inside a transaction, which was rolled back");
    return FAIL_ADVISING(error, "End it with COMMIT.");
}
