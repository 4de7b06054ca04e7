/*
 * The work that is deferred to the end of a transaction. MariaDB has no transactional DDL, no named locks
 * that end with a transaction and no deferred foreign keys, and this file emulates all three. ddl.c, locks.c
 * and rows.c register the actions.
 */
#include "dialects/mariadb/mariadb.h"

#include "dialects/definitions.h"
#include "dialects/statements.h"

/* DDL that waits for a lock blocks the table's other users, so the wait is limited. */
enum {
    DDL_WAIT_SECONDS = 30
};

bool mariadb_ddl_session(Session *session, Session **ddl_session, Error *error)
{
    SessionState *state = session->state;
    if (state->ddl_session && !session_execute(state->ddl_session, error, "DO NULL")) {
        error_clear(error);
        session_close(state->ddl_session);
        state->ddl_session = NULL;
    }
    if (!state->ddl_session &&
        !(session_open(&session->address, OPEN_EXISTING, session->log, &state->ddl_session, error) &&
          session_execute(state->ddl_session, error,
                          "SET lock_wait_timeout = %d, innodb_lock_wait_timeout = %d", DDL_WAIT_SECONDS,
                          DDL_WAIT_SECONDS)))
        return false;
    *ddl_session = state->ddl_session;
    return true;
}

bool mariadb_side_session(Session *session, Session **side, Error *error)
{
    *side = session;
    return session->dry_run || !session_in_transaction(session) || mariadb_ddl_session(session, side, error);
}

void mariadb_defer(Session *session, DeferredKind kind, const Name *table, const char *sql)
{
    Arena *arena = &session->state->arena;
    const Name name =
        table ? (Name){arena_text(arena, table->schema), arena_text(arena, table->name)} : (Name){0};
    *LIST_PUSH(arena, session->state->deferred) =
        (DeferredAction){kind, session->connection.depth, name, arena_text(arena, sql)};
}

DeferredAction *mariadb_find_deferred(const Session *session, DeferredKind kind, const Name *table)
{
    for (size_t i = 0; i < session->state->deferred.count; i++) {
        DeferredAction *action = &session->state->deferred.items[i];
        if (action->kind == kind && name_equal(&action->table, table))
            return action;
    }
    return NULL;
}

static bool check_key(Session *session, const ForeignKey *key, Arena *arena, Error *error)
{
    bool broken = false;
    if (!statement_find_orphan(session, key, "=", &broken, error))
        return false;
    if (!broken)
        return true;
    error_set(error, MSG_FOREIGN_KEY, "rows of %s break %s", key->child.name,
              definition_show_foreign_key(key, arena));
    error->kind = ERROR_FOREIGN_KEY;
    return false;
}

/*
 * Sends the commit and the DDL that waits for it as one statement, which the server finishes even if dpr is
 * killed. DDL that fails here, or would have to wait, is left to run_remaining_ddl().
 */
static bool commit_with_ddl(Session *session, Arena *arena, Error *error)
{
    SessionState *state = session->state;
    Sql sql = session_sql(session);
    for (size_t i = 0; i < state->deferred.count; i++)
        if (state->deferred.items[i].kind == DEFERRED_AFTER_COMMIT)
            sql_add(&sql, " EXECUTE IMMEDIATE %L; SET @dpr_done = %z;", state->deferred.items[i].sql, i + 1);
    if (sql.text.size == 0)
        return true;
    int64_t done = 0;
    if (!session_execute(session, error,
                         "BEGIN NOT ATOMIC DECLARE patience bigint DEFAULT @@lock_wait_timeout; COMMIT;"
                         " SET @dpr_done = 0, @@lock_wait_timeout = 1;"
                         " BEGIN DECLARE EXIT HANDLER FOR SQLEXCEPTION BEGIN END;%s END;"
                         " SET @@lock_wait_timeout = patience; END",
                         sql_finish(&sql, arena)) ||
        !session_query_integer(session, &done, error, "SELECT @dpr_done"))
        return false;
    for (size_t i = 0; i < state->deferred.count && (int64_t)i < done; i++)
        if (state->deferred.items[i].kind == DEFERRED_AFTER_COMMIT)
            state->deferred.items[i].kind = DEFERRED_DONE;
    return true;
}

bool mariadb_before_commit(Session *session, Error *error)
{
    Arena arena = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < session->state->deferred.count; i++) {
        const DeferredAction action = session->state->deferred.items[i];
        ForeignKeyList keys = {0};
        ok = action.kind != DEFERRED_CHECK_KEYS ||
             mariadb_read_foreign_keys(session, &action.table, &arena, &keys, error);
        for (size_t k = 0; ok && k < keys.count; k++)
            ok = check_key(session, &keys.items[k], &arena, error);
    }
    ok = ok && commit_with_ddl(session, &arena, error);
    arena_free(&arena);
    return ok;
}

/*
 * Drops a table that the rolled-back transaction created, but only if it is empty: another source may share
 * it by now, and a commit whose answer was lost may have succeeded.
 */
static bool drop_new_table(Session *ddl_session, const Name *table, Error *error)
{
    int64_t any = 0;
    if (!session_execute(ddl_session, error, "LOCK TABLES %T WRITE WAIT 2", table))
        return error->kind == ERROR_NO_TABLE;
    const bool ok = session_query_integer(ddl_session, &any, error, "SELECT 1 FROM %T LIMIT 1", table) &&
                    (any || session_execute(ddl_session, error,
                                            "SET STATEMENT foreign_key_checks = 0 FOR DROP TABLE %T", table));
    return session_execute(ddl_session, error, "UNLOCK TABLES") && ok;
}

static void undo_ddl(Session *session, const DeferredAction *action)
{
    Error error = {0};
    Session *ddl_session = NULL;
    if (!(mariadb_ddl_session(session, &ddl_session, &error) &&
          (action->kind == DEFERRED_DROP_NEW_TABLE ? drop_new_table(ddl_session, &action->table, &error)
           : action->kind == DEFERRED_REMOVE_CAPTURE
               ? mariadb_capture.remove(ddl_session, &action->table, &error)
               : session_execute(ddl_session, &error, "%s", action->sql))) &&
        error.kind != ERROR_CONNECTION)
        log_warning(session->log, MSG_LEFT_BEHIND,
                    "A change to the definition of %s could not be taken back: %s.",
                    action->table.name ? action->table.name : action->table.schema, buffer_text(&error.text));
    error_clear(&error);
}

/* It can fail only if the connection is lost, which releases everything anyway. */
static void release(Session *session, const DeferredAction *action)
{
    Error ignored = {0};
    Rows none;
    if (!mariadb_try_query(session, action->sql, &session->state->arena, &none, &ignored))
        error_clear(&ignored);
}

static bool run_remaining_ddl(Session *session, Error *error)
{
    const SessionState *state = session->state;
    Session *ddl_session = NULL;
    for (size_t i = 0; i < state->deferred.count; i++)
        if (state->deferred.items[i].kind == DEFERRED_AFTER_COMMIT &&
            !(mariadb_ddl_session(session, &ddl_session, error) &&
              session_execute(ddl_session, error, "%s", state->deferred.items[i].sql)))
            return FAIL_IN(error, "the rows are committed, but the DDL that goes with them failed");
    return true;
}

bool mariadb_after_end(Session *session, bool committed, Error *error)
{
    SessionState *state = session->state;
    const size_t depth = session->connection.depth;
    const bool ok = !committed || depth > 0 || run_remaining_ddl(session, error);
    for (size_t i = state->deferred.count; i-- > 0 && state->deferred.items[i].depth > depth;) {
        DeferredAction *action = &state->deferred.items[i];
        action->depth = depth;
        if (committed && depth > 0)
            continue;
        if (action->kind == DEFERRED_RELEASE)
            release(session, action);
        else if (!committed && (action->kind == DEFERRED_DROP_NEW_TABLE ||
                                action->kind == DEFERRED_REMOVE_CAPTURE || action->kind == DEFERRED_UNDO))
            undo_ddl(session, action);
        action->kind = DEFERRED_DONE;
    }
    if (depth == 0) {
        state->locks_changes = false;
        state->deferred.items = NULL;
        state->deferred.count = 0;
        arena_reset(&state->arena);
    }
    return ok;
}
