#include "dialects/session.h"

#include "base/clock.h"
#include "dialects/lost_sessions.h"

#include <stdlib.h>
#include <string.h>

#define REPEAT_PAUSE (50 * MILLISECOND)
#define LONGEST_REPEATS (30 * SECOND)

#define SUSPEND_AFTER (2 * SECOND)

static bool start_dialect(Session *session, Error *error)
{
    session->dialect =
        session->address.generic ? &generic_dialect : products_dialect(session->connection.product);
    return session->dialect->start(session, error) && lost_sessions_end(session, error);
}

bool session_open(const Address *address, OpenMode mode, const Log *log, Session **opened, Error *error)
{
    Session *session = memory_zeroed(1, sizeof *session);
    session->address = *address;
    session->log = log;
    if (connection_open(&session->connection, address, mode, log, &session->arena, error) &&
        start_dialect(session, error)) {
        *opened = session;
        return true;
    }
    session_close(session);
    if (error->id != MSG_NO_FILE && !error_is_sql_failure(error))
        error_prefix(error, "cannot connect to %s", address->label);
    return false;
}

static void disconnect(Session *session)
{
    const SessionOps *ops = session->dialect ? session->dialect->session : NULL;
    while (ops && session_in_transaction(session))
        session_rollback(session);
    if (ops && ops->stop)
        ops->stop(session);
    connection_close(&session->connection);
    lost_sessions_add(session);
}

void session_close(Session *session)
{
    if (!session)
        return;
    disconnect(session);
    arena_free(&session->connection_arena);
    arena_free(&session->arena);
    free(session);
}

/* The arena stays, because others point into it. */
bool session_reopen(Session *session, Error *error)
{
    disconnect(session);
    session->state = NULL;
    session->mark = 0;
    session->marks_writes = false;
    memset(session->prepared, 0, sizeof session->prepared);
    atomic_store(&session->must_give_way, false);
    if (connection_open(&session->connection, &session->address, OPEN_EXISTING, session->log, &session->arena,
                        error) &&
        start_dialect(session, error))
        return true;
    connection_close(&session->connection);
    return FAIL_IN(error, "cannot connect to %s", session->address.label);
}

bool session_may_read_on(const Session *session, Error *error)
{
    if (!atomic_load(&session->must_give_way))
        return log_may_continue(session->log, error);
    error_set_gave_way(error, "%s: a read gave way", session->address.label);
    return false;
}

bool session_yields(const Session *session)
{
    return session->write_timing != WRITES_AT_ONCE && !session->is_target;
}

void session_suspend(Session *session)
{
    const SessionOps *ops = session->dialect->session;
    Connection *connection = &session->connection;
    if (!ops || !ops->resume || !connection->handle || session_in_transaction(session) ||
        (!session_yields(session) && clock_ticks() - session->used_at < SUSPEND_AFTER))
        return;
    connection->transport->close(connection->handle);
    connection->handle = NULL;
    session->is_suspended = true;
}

static bool resume(Session *session, Error *error)
{
    const SessionOps *ops = session->dialect->session;
    if (!ops || !ops->resume)
        return true;
    session->used_at = clock_ticks();
    if (!session->is_suspended)
        return true;
    Connection opened;
    arena_reset(&session->connection_arena);
    if (!connection_open(&opened, &session->address, OPEN_EXISTING, session->log, &session->connection_arena,
                         error)) {
        connection_close(&opened);
        return false;
    }
    session->connection.handle = opened.handle;
    session->is_suspended = false;
    return ops->resume(session, error);
}

bool session_may_have_changed(Session *session)
{
    return !session->is_suspended || !session_yields(session) ||
           session->dialect->session->may_have_changed(session);
}

void session_hasten_writes(Session *session)
{
    if (session->write_timing != WRITES_AT_ONCE)
        session->write_timing = WRITES_SOON;
}

Sql session_sql(const Session *session)
{
    return sql_make(&session->dialect->syntax);
}

/* The body of a variadic function whose last named parameter is `format`. */
#define BUILD_FROM_ARGUMENTS(sql, format)                                                                    \
    do {                                                                                                     \
        va_list arguments;                                                                                   \
        va_start(arguments, format);                                                                         \
        sql_vadd(sql, format, arguments);                                                                    \
        va_end(arguments);                                                                                   \
    } while (0)

const char *session_format(const Session *session, Arena *arena, const char *format, ...)
{
    Sql sql = session_sql(session);
    BUILD_FROM_ARGUMENTS(&sql, format);
    return sql_finish(&sql, arena);
}

const char *session_show(const Session *session, const Name *name, Arena *arena)
{
    if (!name->schema || text_equal(name->schema, session->default_schema))
        return name->name;
    return arena_format(arena, "%s.%s", name->schema, name->name);
}

const char *session_fold(const Session *session, const char *name, Arena *arena)
{
    const Dialect *dialect = session->dialect;
    return dialect->folds_to_lower   ? text_lower(arena, name)
           : dialect->folds_to_upper ? text_upper(arena, name)
                                     : name;
}

Name session_control_name(const Session *session, const char *table, Arena *arena)
{
    const char *schema = session->dialect->syntax.control_schema;
    return (Name){schema ? schema : session->default_schema, session_fold(session, table, arena)};
}

bool session_classify_error(const Session *session, Error *error)
{
    if (error->sqlstate[0])
        session->dialect->classify(error);
    if (error->kind == ERROR_PERMISSION)
        error_advise(error, "Grant that right, or connect as a user who has it.");
    if (error_is_sql_failure(error) && !error_is_caused_by_rows(error))
        error_prefix(error, "%s", session->address.label);
    return false;
}

static void show(const Session *session, const char *sql)
{
    if (session->dry_run && session->log->statement)
        session->log->statement(session->log->context, session->address.label, sql);
}

bool session_send(Session *session, const Statement *statement, Result **result, Error *error)
{
    return connection_execute(&session->connection, statement, NULL, result, error) ||
           session_classify_error(session, error);
}

bool session_open_bound(Session *session, const Statement *statement, const Binding *binding, Result **result,
                        Error *error)
{
    if (!resume(session, error))
        return false;
    if (session->dialect->session && !binding)
        return session->dialect->session->execute(session, statement, result, error);
    return connection_execute(&session->connection, statement, binding, result, error) ||
           session_classify_error(session, error);
}

bool session_open_result(Session *session, const Statement *statement, Result **result, Error *error)
{
    return session_open_bound(session, statement, NULL, result, error);
}

bool session_fetch(Session *session, Result *result, Batch *batch, bool *done, Error *error)
{
    return connection_fetch(&session->connection, result, batch, done, error) ||
           session_classify_error(session, error);
}

void session_finish(const Session *session, Result *result)
{
    if (result)
        connection_finish(&session->connection, result);
}

bool session_run(Session *session, const Statement *statement, int64_t *changed, Error *error)
{
    return session_run_bound(session, statement, NULL, changed, error);
}

bool session_run_bound(Session *session, const Statement *statement, const Binding *binding, int64_t *changed,
                       Error *error)
{
    Result *result = NULL;
    if (!session->only_showing && !session_open_bound(session, statement, binding, &result, error))
        return false;
    show(session, statement->sql);
    if (changed)
        *changed = result ? session->connection.transport->changed(result) : 0;
    session_finish(session, result);
    return true;
}

bool session_execute_sql(Session *session, Sql *sql, int64_t *changed, Error *error)
{
    const bool ok = session_run(session, &(Statement){.sql = sql_text(sql)}, changed, error);
    sql_free(sql);
    return ok;
}

bool session_execute(Session *session, Error *error, const char *format, ...)
{
    Sql sql = session_sql(session);
    BUILD_FROM_ARGUMENTS(&sql, format);
    return session_execute_sql(session, &sql, NULL, error);
}

bool session_execute_intrusive(Session *session, Error *error, const char *format, ...)
{
    Sql sql = session_sql(session);
    BUILD_FROM_ARGUMENTS(&sql, format);
    if (!session->dry_run)
        return session_execute_sql(session, &sql, NULL, error);
    show(session, sql_text(&sql));
    sql_free(&sql);
    return true;
}

static bool query_once(Session *session, const char *sql, const Binding *binding, Arena *arena, Rows *rows,
                       Error *error)
{
    Result *result = NULL;
    *rows = (Rows){0};
    if (!session_open_bound(session, &(Statement){.sql = sql}, binding, &result, error))
        return false;

    Batch all = batch_make(session->connection.transport->width(result),
                           (BatchLimits){binding ? binding->most_rows : SIZE_MAX, SIZE_MAX});
    bool done = false;
    const bool ok = all.rows.width == 0 || session_fetch(session, result, &all, &done, error);
    session_finish(session, result);
    if (ok) {
        *rows = all.rows;
        rows->values = ARENA_ARRAY(arena, Value, rows->count * rows->width);
        for (size_t i = 0; i < rows->count * rows->width; i++)
            rows->values[i] = value_copy(arena, &all.rows.values[i]);
    }
    batch_free(&all);
    return ok;
}

static bool pause_to_repeat(const Session *session, int64_t began, Error *error)
{
    if (clock_ticks() - began < LONGEST_REPEATS) {
        log_pause(session->log, REPEAT_PAUSE);
        return log_may_continue(session->log, error);
    }
    error_set(error, MSG_TABLE_ALTERED, "%s: DDL keeps the definition of a table locked",
              session->address.label);
    error->kind = ERROR_BUSY;
    return FAIL_ADVISING(error, "Run the command again once that has ended.");
}

static bool query(Session *session, Sql *sql, const Binding *binding, Arena *arena, Rows *rows, Error *error)
{
    const SessionOps *ops = session->dialect->session;
    const int64_t began = clock_ticks();
    bool ok = true;
    for (bool repeat = true; ok && repeat;) {
        repeat = false;
        ok = query_once(session, sql_text(sql), binding, arena, rows, error) &&
             (!ops || !ops->must_repeat || ops->must_repeat(session, sql_text(sql), &repeat, error)) &&
             (!repeat || pause_to_repeat(session, began, error));
    }
    sql_free(sql);
    return ok;
}

bool session_query(Session *session, Arena *arena, Rows *rows, Error *error, const char *format, ...)
{
    Sql sql = session_sql(session);
    BUILD_FROM_ARGUMENTS(&sql, format);
    return query(session, &sql, NULL, arena, rows, error);
}

bool session_query_text(Session *session, Arena *arena, const char **text, Error *error, const char *format,
                        ...)
{
    Sql sql = session_sql(session);
    BUILD_FROM_ARGUMENTS(&sql, format);
    Rows rows;
    const bool ok = query(session, &sql, NULL, arena, &rows, error);
    *text = rows.count > 0 ? rows_text(&rows, 0, 0) : NULL;
    return ok;
}

bool session_query_integer(Session *session, int64_t *integer, Error *error, const char *format, ...)
{
    Sql sql = session_sql(session);
    BUILD_FROM_ARGUMENTS(&sql, format);
    Arena arena = {0};
    Rows rows;
    const bool ok = query(session, &sql, NULL, &arena, &rows, error);
    *integer = rows.count > 0 ? rows_integer(&rows, 0, 0) : 0;
    arena_free(&arena);
    return ok;
}

bool session_query_row(Session *session, const char *text, int64_t skipped, Arena *arena, Rows *rows,
                       Error *error)
{
    Sql sql = session_sql(session);
    if (!session->dialect->lacks_limit) {
        sql_add(&sql, "%s", text);
        sql_add(&sql, session->dialect->formats->limit, INT64_C(1));
        if (skipped > 0)
            sql_add(&sql, " OFFSET %q", skipped);
        return query(session, &sql, NULL, arena, rows, error);
    }
    sql_add(&sql, "%s", text);
    if (!query(session, &sql, &(Binding){.most_rows = (size_t)skipped + 1}, arena, rows, error))
        return false;
    *rows = rows->count > (size_t)skipped ? rows_slice(rows, (size_t)skipped, 1) : (Rows){0};
    return true;
}

bool session_query_first(Session *session, int64_t *integer, Error *error, const char *format, ...)
{
    Sql sql = session_sql(session);
    BUILD_FROM_ARGUMENTS(&sql, format);
    Arena arena = {0};
    Rows rows;
    const bool ok = session_query_row(session, sql_finish(&sql, &arena), 0, &arena, &rows, error);
    *integer = rows.count > 0 ? rows_integer(&rows, 0, 0) : 0;
    arena_free(&arena);
    return ok;
}

bool session_begin(Session *session, Access access, Error *error)
{
    const SessionOps *ops = session->dialect->session;
    if (!resume(session, error))
        return false;
    if (ops && ops->begin && !session_in_transaction(session))
        return ops->begin(session, access, error);
    return connection_begin(&session->connection, session->dialect->begin[access], error) ||
           session_classify_error(session, error);
}

bool session_begin_at_once(Session *session, Error *error)
{
    const WriteTiming timing = session->write_timing;
    session->write_timing = WRITES_AT_ONCE;
    const bool ok = session_begin(session, ACCESS_WRITE, error);
    session->write_timing = timing;
    return ok;
}

bool session_begin_deferred(Session *session, Error *error)
{
    if (!session_yields(session) || session_in_transaction(session))
        return session_begin(session, ACCESS_WRITE, error);
    session->is_deferred = session_begin(session, ACCESS_READ, error);
    return session->is_deferred;
}

bool session_end(Session *session, bool ok, Error *error)
{
    const SessionOps *ops = session->dialect->session;
    ok = ok &&
         (!ops || !ops->before_commit || session->connection.depth > 1 || ops->before_commit(session, error));
    if (ok && connection_commit(&session->connection, error))
        return !ops || ops->after_end(session, true, error);
    if (ok) {
        session_classify_error(session, error);
        if (session->dialect->explain_commit)
            session->dialect->explain_commit(session, error);
    }
    session_rollback(session);
    return false;
}

void session_rollback(Session *session)
{
    connection_rollback(&session->connection);
    if (session->dialect->session)
        session->dialect->session->after_end(session, false, NULL);
}

bool session_in_transaction(const Session *session)
{
    return session->connection.depth > 0;
}

bool session_describe(Session *session, const Name *name, Arena *arena, Table **table, Error *error)
{
    if (!session->dialect->schema->describe(session, name, arena, table, error))
        return false;
    if (*table)
        return true;
    error_set(error, MSG_NO_TABLE, "%s has no table %s", session->address.label,
              session_show(session, name, arena));
    error->kind = ERROR_NO_TABLE;
    return false;
}

bool session_lock(Session *session, const Table *table, LockPurpose purpose, Error *error)
{
    const SchemaOps *schema = session->dialect->schema;
    return !schema->lock || session->dry_run || schema->lock(session, table, purpose, error);
}

bool session_take_step(Session *session, const Step *step, Error *error)
{
    int64_t needless = 0;
    if (!step->sql)
        return true;
    if (step->unless && !session_query_integer(session, &needless, error, "%s", step->unless))
        return false;
    return needless || session_execute(session, error, "%s", step->sql);
}
