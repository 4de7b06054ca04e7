/* Ends a transaction's DDL, named locks and unchecked foreign keys as an engine with all three would. */
#include "dialects/mariadb/mariadb.h"

#include "dialects/definitions.h"
#include "dialects/statements.h"

/* DDL that waits queues the table's other users behind it, so it does not wait for ever. */
enum {
    DDL_WAIT_SECONDS = 30
};

bool mariadb_aside(Session *session, Session **aside, Error *error)
{
    SessionState *state = session->state;
    if (state->aside && !session_execute(state->aside, error, "DO NULL")) {
        error_clear(error);
        session_close(state->aside);
        state->aside = NULL;
    }
    if (!state->aside &&
        !(session_open(&session->address, OPEN_EXISTING, session->log, &state->aside, error) &&
          session_execute(state->aside, error, "SET lock_wait_timeout = %d, innodb_lock_wait_timeout = %d",
                          DDL_WAIT_SECONDS, DDL_WAIT_SECONDS)))
        return false;
    *aside = state->aside;
    return true;
}

void mariadb_add_chore(Session *session, ChoreKind kind, const Name *table, const char *sql)
{
    Arena *arena = &session->state->arena;
    const Name name =
        table ? (Name){arena_text(arena, table->schema), arena_text(arena, table->name)} : (Name){0};
    *LIST_PUSH(arena, session->state->chores) =
        (Chore){kind, session->connection.depth, name, arena_text(arena, sql)};
}

Chore *mariadb_find_chore(const Session *session, ChoreKind kind, const Name *table)
{
    for (size_t i = 0; i < session->state->chores.count; i++) {
        Chore *chore = &session->state->chores.items[i];
        if (chore->kind == kind && name_equal(&chore->table, table))
            return chore;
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
    error_set(error, MSG_SQL, "rows of %s break %s", key->child.name,
              definition_show_foreign_key(key, arena));
    error->kind = ERROR_FOREIGN_KEY;
    return false;
}

/*
 * Sends the commit and the DDL that waits for it as one statement, which the server finishes even if dpr is
 * killed. DDL that fails here, or would have to wait, is left to catch_up().
 */
static bool commit_with_ddl(Session *session, Arena *arena, Error *error)
{
    SessionState *state = session->state;
    Sql sql = session_sql(session);
    for (size_t i = 0; i < state->chores.count; i++)
        if (state->chores.items[i].kind == CHORE_LATER)
            sql_add(&sql, " EXECUTE IMMEDIATE %L; SET @dpr_done = %z;", state->chores.items[i].sql, i + 1);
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
    for (size_t i = 0; i < state->chores.count && (int64_t)i < done; i++)
        if (state->chores.items[i].kind == CHORE_LATER)
            state->chores.items[i].kind = CHORE_DONE;
    return true;
}

bool mariadb_before_commit(Session *session, Error *error)
{
    Arena arena = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < session->state->chores.count; i++) {
        const Chore chore = session->state->chores.items[i];
        ForeignKeyList keys = {0};
        ok = chore.kind != CHORE_CHECK ||
             mariadb_read_foreign_keys(session, &chore.table, &arena, &keys, error);
        for (size_t k = 0; ok && k < keys.count; k++)
            ok = check_key(session, &keys.items[k], &arena, error);
    }
    ok = ok && commit_with_ddl(session, &arena, error);
    arena_free(&arena);
    return ok;
}

/* Only while it is empty: another source may share it by now, and a commit whose answer was lost may have
 * worked. */
static bool unmake(Session *aside, const Name *table, Error *error)
{
    int64_t any = 0;
    if (!session_execute(aside, error, "LOCK TABLES %T WRITE WAIT 2", table))
        return error->kind == ERROR_NO_TABLE;
    const bool ok = session_query_integer(aside, &any, error, "SELECT 1 FROM %T LIMIT 1", table) &&
                    (any || session_execute(aside, error,
                                            "SET STATEMENT foreign_key_checks = 0 FOR DROP TABLE %T", table));
    return session_execute(aside, error, "UNLOCK TABLES") && ok;
}

static void take_back(Session *session, const Chore *chore)
{
    Error error = {0};
    Session *aside = NULL;
    if (!(mariadb_aside(session, &aside, &error) &&
          (chore->kind == CHORE_UNMAKE      ? unmake(aside, &chore->table, &error)
           : chore->kind == CHORE_UNCAPTURE ? mariadb_capture.remove(aside, &chore->table, &error)
                                            : session_execute(aside, &error, "%s", chore->sql))) &&
        error.kind != ERROR_CONNECTION)
        log_warning(session->log, MSG_LEFT_BEHIND,
                    "A change to the definition of %s could not be taken back: %s.",
                    chore->table.name ? chore->table.name : chore->table.schema, buffer_text(&error.text));
    error_clear(&error);
}

/* It fails only with the connection, which takes the lock along. */
static void unlock(Session *session, const Chore *chore)
{
    Error ignored = {0};
    Rows none;
    if (!mariadb_try(session, chore->sql, &session->state->arena, &none, &ignored))
        error_clear(&ignored);
}

static bool catch_up(Session *session, Error *error)
{
    const SessionState *state = session->state;
    Session *aside = NULL;
    for (size_t i = 0; i < state->chores.count; i++)
        if (state->chores.items[i].kind == CHORE_LATER &&
            !(mariadb_aside(session, &aside, error) &&
              session_execute(aside, error, "%s", state->chores.items[i].sql)))
            return FAIL_IN(error, "the rows are committed, but the DDL that goes with them failed");
    return true;
}

bool mariadb_after_end(Session *session, bool committed, Error *error)
{
    SessionState *state = session->state;
    const size_t depth = session->connection.depth;
    const bool ok = !committed || depth > 0 || catch_up(session, error);
    for (size_t i = state->chores.count; i-- > 0 && state->chores.items[i].depth > depth;) {
        Chore *chore = &state->chores.items[i];
        chore->depth = depth;
        if (committed && depth > 0)
            continue;
        if (chore->kind == CHORE_UNLOCK)
            unlock(session, chore);
        else if (!committed &&
                 (chore->kind == CHORE_UNMAKE || chore->kind == CHORE_UNCAPTURE || chore->kind == CHORE_UNDO))
            take_back(session, chore);
        chore->kind = CHORE_DONE;
    }
    if (depth == 0) {
        state->chores.items = NULL;
        state->chores.count = 0;
        arena_reset(&state->arena);
    }
    return ok;
}
