#include "engine/admin/console_rows.h"

#include "engine/script.h"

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

/* Values arrive as the transport spells them. */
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

/* A query may lock rows, or call a function that writes. Where there is one writer, a reader may do so too.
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

/* Returns no names where the statement cannot be a derived table: it writes, or has a mistake. */
static TextList probe(const Execution *execution)
{
    Session *session = execution->session;
    const Statement empty = {.sql =
                                 session_format(session, execution->arena,
                                                "SELECT * FROM (%s) AS dpr_query LIMIT 0", execution->sql)};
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

/* One engine keeps the order of a derived table only where that has a LIMIT. */
static const char *keep_order(const Execution *execution)
{
    bool ordered = false;
    for (Token token = token_first(execution->sql, execution->session->dialect->token_rules);
         token.kind != TOKEN_END; token = token_next(token_closing(token)))
        ordered =
            token_is(token, "ORDER") || (ordered && !token_is_among(token, "LIMIT OFFSET FETCH FOR LOCK"));
    return ordered ? session_format(execution->session, execution->arena, "%s LIMIT %q", execution->sql,
                                    INT64_MAX)
                   : execution->sql;
}

/*
 * The columns are renamed by position, because two may have one name. A codec may mention a column several
 * times; OFFSET keeps the server from putting the column's expression, which may be random(), into each
 * place.
 */
static Selection select_all(const Execution *execution, size_t width)
{
    Selection selection = {0};
    TextList columns = {0};
    for (size_t i = 0; i < width; i++) {
        const char *column = arena_format(execution->arena, "dpr_c%zu", i);
        texts_add(execution->arena, &columns, column);
        selection_add(&selection, execution->arena, column, (Type){.kind = TYPE_ANY});
    }
    selection.from =
        session_format(execution->session, execution->arena,
                       "(WITH dpr_query (%N) AS (%s) SELECT * FROM dpr_query LIMIT %q OFFSET 0) AS dpr_rows",
                       &columns, keep_order(execution), INT64_MAX);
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

bool console_execute(Session *session, const char *sql, BatchLimits limits, const ConsoleUser *user,
                     Arena *arena, int64_t *changed, Error *error)
{
    const Execution execution = {session, sql, limits, user, arena};
    const bool may_be_query =
        token_is_among(token_first(sql, session->dialect->token_rules), "SELECT VALUES WITH TABLE (");
    const TextList names = may_be_query ? probe(&execution) : (TextList){0};
    return names.count > 0 ? run_as_selection(&execution, &names, error)
                           : run_as_typed(&execution, changed, error);
}
