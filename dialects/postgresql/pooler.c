/*
 * Sessions that go through a connection pooler, such as PgBouncer.
 *
 * A pooler may give each transaction another server connection, and gives that to other clients afterwards.
 * So a pooled session keeps nothing in the connection. Each of its statements runs in a transaction, and each
 * transaction starts by repeating the session's settings with SET LOCAL. That takes no snapshot, so the
 * caller can still lock tables or import a snapshot first. A pooler does not tell its mode, so this is done
 * in all.
 */
#include "dialects/postgresql/postgresql.h"

#include "base/token.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum {
    MOST_VISITS = 200
};

/* A SET statement of the session's, as SET LOCAL. */
typedef struct KeptSetting {
    char *sql;
    size_t depth; /* of the transaction or savepoint that can still undo it; 0 for none */
    struct KeptSetting *next;
} KeptSetting;

struct SessionState {
    const char *settings;    /* dpr's own, in the client encoding of the login */
    const char *marks;       /* for the application name */
    int64_t described;       /* the value of dpr.described */
    KeptSetting *kept;       /* the oldest first */
    bool changed_resolution; /* of names or of rights, by a SET statement */
};

/* ---- Recognising a pooler ---- */

/*
 * A server takes the settings of the login as the defaults of the connection. A pooler has logged in before,
 * and passes them on with SET. psqlODBC sets the encoding again by itself, so there a database in SQL_ASCII
 * cannot be told from a pooler, and is treated as one.
 */
static const char pooler_query[] =
    "SELECT reset_val <> 'SQL_ASCII' OR source <> 'client' AND pg_catalog.getdatabaseencoding() = 'SQL_ASCII'"
    " FROM pg_catalog.pg_settings WHERE name = 'client_encoding'";

bool postgresql_explain_statement_pooling(Error *error)
{
    if (!text_contains_fold(buffer_text(&error->text), "statement pooling"))
        return false;
    error_clear(error);
    error_set(error, MSG_POOLER, "it is a pooler in statement mode, which allows no transactions");
    error_advise(error, "Use a pool in transaction or session mode, or connect to the server itself.");
    return true;
}

bool postgresql_find_pooler(Session *session, Error *error)
{
    int64_t pooled = 0;
    if (!session_query_integer(session, &pooled, error, pooler_query))
        return false;
    session->pooled = pooled != 0;
    return true;
}

/*
 * psqlODBC sets extra_float_digits to 2 as it logs in, before dpr has any say. The RESET that follows may
 * have reached another of the pool's connections, so it is repeated wherever that value is found.
 */
static const char begin_over_odbc[] =
    POSTGRESQL_BEGIN_READ_COMMITTED "; SELECT pg_catalog.set_config('extra_float_digits', NULL, false)"
                                    " WHERE pg_catalog.current_setting('extra_float_digits') = '2'";

/* Runs statements until the pool gives a connection for the second time. */
static bool visit_connections(Session *session, Error *error)
{
    int64_t seen[MOST_VISITS];
    for (size_t count = 0; count < MOST_VISITS; count++) {
        if (!session_query_integer(session, &seen[count], error, "SELECT pg_backend_pid()"))
            return false;
        for (size_t i = 0; i < count; i++)
            if (seen[i] == seen[count])
                return true;
    }
    return true;
}

bool postgresql_use_pooler(Session *session, const char *settings, Error *error)
{
    session->state = ARENA_NEW(&session->arena, SessionState);
    *session->state = (SessionState){.settings = settings, .marks = ""};
    return session->address.native || visit_connections(session, error);
}

void postgresql_keep_described(const Session *session, int64_t table)
{
    if (session->state)
        session->state->described = table;
}

/* ---- Marks ---- */

void postgresql_mark_transactions(Session *session, int64_t mark)
{
    session->state->marks = arena_format(&session->arena, "%s #%" PRId64, session->state->marks, mark);
}

/* A transaction that has only just begun could end, and leave its connection to another client, meanwhile. */
bool postgresql_end_marked_transactions(Session *session, int64_t mark, Error *error)
{
    return session_execute(
        session, error,
        "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE " POSTGRESQL_NAME_HAS_MARK
        " AND xact_start < clock_timestamp() - interval '100 ms'",
        mark);
}

/* ---- Transactions ---- */

static bool send(Session *session, const char *sql, Error *error)
{
    Result *result = NULL;
    const bool ok = session_send(session, &(Statement){.sql = sql}, &result, error);
    session_finish(session, result);
    return ok;
}

static bool repeat_kept_settings(Session *session, Error *error)
{
    Buffer sql = {0};
    for (const KeptSetting *each = session->state->kept; each; each = each->next)
        buffer_format(&sql, "%s;", each->sql);
    const bool ok = sql.size == 0 || send(session, buffer_text(&sql), error);
    buffer_free(&sql);
    return ok;
}

/* The session's own SET statements are sent apart, once the client encoding has been set. */
static bool begin_with(Session *session, const char *opening, Error *error)
{
    const SessionState *state = session->state;
    Buffer sql = {0};
    buffer_format(&sql,
                  "%s; %s; SET LOCAL application_name = 'dpr%s'; SET LOCAL dpr.described = '%" PRId64 "'",
                  opening, state->settings, state->marks, state->described);
    const bool begun = connection_begin(&session->connection, buffer_text(&sql), error);
    buffer_free(&sql);
    if (begun && repeat_kept_settings(session, error))
        return true;
    if (begun) {
        connection_rollback(&session->connection);
        return false;
    }
    /* The failure may have come after the BEGIN. */
    Error ignored = {0};
    if (!send(session, "ROLLBACK", &ignored))
        error_clear(&ignored);
    return session_classify_error(session, error);
}

static bool begin(Session *session, Access access, Error *error)
{
    if (session->state)
        return begin_with(session,
                          access == ACCESS_WRITE ? POSTGRESQL_BEGIN_READ_COMMITTED
                                                 : session->dialect->begin[access],
                          error);
    return connection_begin(&session->connection, session->dialect->begin[access], error) ||
           session_classify_error(session, error);
}

static bool is_repeated_later(const KeptSetting *setting)
{
    for (const KeptSetting *later = setting->next; later; later = later->next)
        if (later->depth == 0 && text_equal(later->sql, setting->sql))
            return true;
    return false;
}

static void remove_setting(KeptSetting **link)
{
    KeptSetting *setting = *link;
    *link = setting->next;
    free(setting->sql);
    free(setting);
}

static bool after_end(Session *session, bool committed, Error *error)
{
    (void)error;
    const size_t depth = session->connection.depth;
    for (KeptSetting **link = session->state ? &session->state->kept : NULL; link && *link;) {
        if (((*link)->depth > depth && !committed) || is_repeated_later(*link)) {
            remove_setting(link);
            continue;
        }
        (*link)->depth = (*link)->depth > depth ? depth : (*link)->depth;
        link = &(*link)->next;
    }
    return true;
}

static void stop(Session *session)
{
    while (session->state && session->state->kept)
        remove_setting(&session->state->kept);
}

/* ---- Statements that would outlast their transaction ---- */

static Token end_of_statement(Token token)
{
    while (token.kind != TOKEN_END && !token_is(token, ";"))
        token = token_next(token);
    return token;
}

static bool has_words(Token token, const char *first, const char *second)
{
    for (; token.kind != TOKEN_END && !token_is(token, ";"); token = token_next(token))
        if (token_is(token, first) && token_is(token_next(token), second))
            return true;
    return false;
}

static bool calls_lasting_function(Token token)
{
    for (; token.kind != TOKEN_END && !token_is(token, ";"); token = token_next(token)) {
        if (token_is_among(token, "pg_advisory_lock pg_advisory_lock_shared pg_try_advisory_lock"
                                  " pg_try_advisory_lock_shared") &&
            token_is(token_next(token), "("))
            return true;
        if (!token_is(token, "set_config"))
            continue;
        const Token closing = token_closing(token_next(token));
        Token last = token;
        while (token_next(last).start < closing.start)
            last = token_next(last);
        if (token_is(closing, ")") && !token_is(last, "true"))
            return true;
    }
    return false;
}

static bool creates_temporary_object(Token token)
{
    while (token_is_among(token, "CREATE OR REPLACE GLOBAL LOCAL"))
        token = token_next(token);
    return token_is_among(token, "TEMP TEMPORARY") && !has_words(token, "COMMIT", "DROP");
}

/* Returns what to do instead, or NULL if the statement leaves nothing in its connection. */
static const char *find_lasting_effect(Token verb)
{
    const Token next = token_next(verb);
    if (token_is_among(verb, "LISTEN LOAD DISCARD") || (token_is(verb, "RESET") && token_is(next, "ALL")) ||
        (token_is(verb, "PREPARE") && !token_is(next, "TRANSACTION")) ||
        (token_is(verb, "SET") && has_words(verb, "SESSION", "CHARACTERISTICS")) ||
        (token_is(verb, "DECLARE") && has_words(verb, "WITH", "HOLD")))
        return "Leave it out";
    if ((token_is(verb, "CREATE") && creates_temporary_object(verb)) ||
        (token_is(verb, "SELECT") &&
         (has_words(verb, "INTO", "TEMP") || has_words(verb, "INTO", "TEMPORARY"))))
        return "Use a table with ON COMMIT DROP";
    if (token_is_among(verb, "SELECT WITH VALUES (") && calls_lasting_function(verb))
        return "Use SET, or a lock that ends with the transaction";
    return NULL;
}

/* Returns NULL unless the statement changes a setting for the whole session. */
static const char *as_set_local(Token verb, Token end, Arena *arena)
{
    Token name = token_next(verb);
    if (token_is(verb, "RESET"))
        return arena_format(arena, "SET LOCAL %s %sDEFAULT", token_span(name, end, arena),
                            token_is_among(name, "TIME SESSION") ? "" : "TO ");
    if (!token_is(verb, "SET") || token_is_among(name, "LOCAL TRANSACTION CONSTRAINTS"))
        return NULL;
    if (token_is(name, "SESSION") && !token_is(token_next(name), "AUTHORIZATION"))
        name = token_next(name);
    return arena_format(arena, "SET LOCAL %s", token_span(name, end, arena));
}

/* Gives the statements of `sql` as they may be sent, and which of them later transactions must repeat. */
static bool confine(const Session *session, const char **sql, TextList *settings, Arena *arena, Error *error)
{
    TextList statements = {0};
    for (Token verb = token_first(*sql, TOKENS_DOLLARS); verb.kind != TOKEN_END;) {
        const Token end = end_of_statement(verb);
        const char *instead = find_lasting_effect(verb);
        if (instead) {
            error_set(error, MSG_POOLER,
                      "%s is a pooler, and this statement would change a connection that others get next",
                      session->address.label);
            return FAIL_ADVISING(error, "%s, or connect to the server itself.", instead);
        }
        const char *local = as_set_local(verb, end, arena);
        if (local)
            texts_add(arena, settings, local);
        texts_add(arena, &statements,
                  local ? local : arena_copy(arena, verb.start, (size_t)(end.start - verb.start)));
        verb = token_next(end);
    }
    if (settings->count > 0)
        *sql = texts_join(arena, &statements, ";");
    return true;
}

static void keep_setting(const Session *session, const char *sql)
{
    KeptSetting **link = &session->state->kept;
    while (*link)
        link = &(*link)->next;
    *link = memory_zeroed(1, sizeof **link);
    **link = (KeptSetting){.sql = memory_zeroed(strlen(sql) + 1, 1), .depth = session->connection.depth};
    memcpy((*link)->sql, sql, strlen(sql) + 1);
    const Token name = token_next(token_next(token_first(sql, TOKENS_DOLLARS)));
    if (token_is_among(name, "search_path SCHEMA ROLE SESSION session_authorization"))
        session->state->changed_resolution = true;
}

/* ---- Running a statement ---- */

static bool run_in_transaction(Session *session, const Statement *statement, Result **result, Error *error)
{
    Arena arena = {0};
    Statement confined = *statement;
    TextList settings = {0};
    const bool ok = confine(session, &confined.sql, &settings, &arena, error) &&
                    session_send(session, &confined, result, error);
    for (size_t i = 0; ok && i < settings.count; i++)
        keep_setting(session, settings.items[i]);
    arena_free(&arena);
    return ok;
}

/*
 * For VACUUM and the like, which refuse to run in a transaction. They get the server's own settings, and so
 * must not depend on a search path or a role that the session has set.
 */
static bool run_alone(Session *session, const Statement *statement, Result **result, Error *error)
{
    if (session->state->changed_resolution)
        return FAIL_ADVISING(error, "Through a pooler, that cannot follow SET ROLE or SET search_path.");
    error_clear(error);
    const ServerEncoding *encoding = session->connection.encoding;
    session->connection.encoding = session->address.native ? encoding : NULL;
    const bool ok = session_send(session, statement, result, error);
    session->connection.encoding = encoding;
    return ok;
}

static bool execute(Session *session, const Statement *statement, Result **result, Error *error)
{
    if (!session->state)
        return session_send(session, statement, result, error);
    if (session_in_transaction(session))
        return run_in_transaction(session, statement, result, error);
    Result *opened = NULL;
    if (!begin_with(session, session->address.native ? POSTGRESQL_BEGIN_READ_COMMITTED : begin_over_odbc,
                    error))
        return false;
    if (session_end(session, run_in_transaction(session, statement, &opened, error), error)) {
        *result = opened;
        return true;
    }
    session_finish(session, opened);
    const bool refuses_transaction =
        text_equal(error->sqlstate, "25001") || text_equal(error->sqlstate, "2D000");
    return refuses_transaction && run_alone(session, statement, result, error);
}

const SessionOps postgresql_session = {
    .execute = execute, .begin = begin, .after_end = after_end, .stop = stop};
