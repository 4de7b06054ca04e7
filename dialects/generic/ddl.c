/*
 * DDL inside a transaction, on an engine where DDL commits. Committing half a transaction could store a
 * progress row without its rows, so once the transaction has written, no DDL is sent on its connection:
 *
 *   - CREATE INDEX and DROP are deferred until after the commit. So are all foreign keys, because nothing can
 * defer them while the rows of a cycle arrive.
 *   - All else goes through a second connection. New tables are dropped again if the transaction fails.
 */
#include "dialects/generic/generic.h"

#include <string.h>

static bool adds_foreign_key(Token token)
{
    if (!token_is(token, "ALTER"))
        return false;
    while (token.kind != TOKEN_END && !token_is(token, "ADD"))
        token = token_next(token);
    return token_is(token_next(token), "FOREIGN");
}

static bool creates_index(Token token)
{
    const Token next = token_next(token);
    return token_is(token, "CREATE") && (token_is(next, "INDEX") || token_is(next, "UNIQUE"));
}

static const char *created_table(Token token, Arena *arena)
{
    const Token name = token_next(token_next(token));
    if (!token_is(token, "CREATE") || !token_is(token_next(token), "TABLE"))
        return NULL;
    token = name;
    while (token.kind != TOKEN_END && !token_is(token, "("))
        token = token_next(token);
    return token_span(name, token, arena);
}

static bool run_on_ddl_session(const Session *session, const Statement *statement, Error *error)
{
    Session **ddl_session = &generic_of(session)->pending.ddl_session;
    return (*ddl_session ||
            session_open(&session->address, OPEN_EXISTING, session->log, ddl_session, error)) &&
           session_run(*ddl_session, statement, NULL, error);
}

static bool execute(Session *session, const Statement *statement, Result **result, Error *error)
{
    PendingDdl *pending = &generic_of(session)->pending;
    const Token verb = token_first(statement->sql, TOKENS_BRACKETS);
    const bool is_ddl = token_is(verb, "CREATE") || token_is(verb, "ALTER") || token_is(verb, "DROP");
    if (!is_ddl || !session_in_transaction(session))
        return session_send(session, statement, result, error);
    if (!generic_check_writable(session, error))
        return false;
    if (session->dry_run) {
        const int shown = (int)strcspn(statement->sql, "(\n");
        error_set(error, MSG_UNSUPPORTED_ENGINE,
                  "a dry run cannot try this on %s, which would commit it: %.*s", session->address.label,
                  shown, statement->sql);
        return FAIL_ADVISING(error, "Run the command without --dry-run.");
    }
    const bool written = driver_has_written(&session->connection);
    *result = NULL;
    if (adds_foreign_key(verb) || (written && (creates_index(verb) || token_is(verb, "DROP")))) {
        if (texts_find(&pending->after_commit, statement->sql) == NOT_FOUND)
            texts_add(&pending->arena, &pending->after_commit, arena_text(&pending->arena, statement->sql));
        return true;
    }
    if (!(written ? run_on_ddl_session(session, statement, error)
                  : session_send(session, statement, result, error)))
        return false;
    const char *table = created_table(verb, &pending->arena);
    if (table)
        texts_add(&pending->arena, &pending->created, table);
    return true;
}

static bool before_commit(Session *session, Error *error)
{
    (void)session, (void)error;
    return true;
}

static void clear_pending(Session *session)
{
    PendingDdl *pending = &generic_of(session)->pending;
    session_close(pending->ddl_session);
    arena_free(&pending->arena);
    *pending = (PendingDdl){0};
}

static bool after_end(Session *session, bool committed, Error *error)
{
    (void)error;
    const PendingDdl *pending = &generic_of(session)->pending;
    Error failure = {0};
    if (session_in_transaction(session))
        return true;
    for (size_t i = 0; committed && i < pending->after_commit.count; i++)
        if (!session_execute(session, &failure, "%s", pending->after_commit.items[i]))
            log_warning(session->log, MSG_NOT_CARRIED,
                        "The rows are committed, but this failed afterwards: %s. %s.",
                        pending->after_commit.items[i], buffer_text(&failure.text));
    for (size_t i = pending->created.count; !committed && i-- > 0;)
        if (!session_execute(session, &failure, "DROP TABLE %s", pending->created.items[i]))
            log_warning(session->log, MSG_LEFT_BEHIND, "The new table %s stays, empty: %s.",
                        pending->created.items[i], buffer_text(&failure.text));
    error_clear(&failure);
    clear_pending(session);
    return true;
}

const SessionOps generic_committing_ddl = {
    .execute = execute, .before_commit = before_commit, .after_end = after_end, .stop = clear_pending};
