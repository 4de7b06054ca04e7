#include "dialects/checkup.h"
#include "dialects/postgresql/postgresql.h"

/* 13 brought pg_current_snapshot() and row triggers of every kind on partitioned tables. */
enum {
    OLDEST_VERSION = 130000,
    VERSION_DIVISOR = 10000
};

/* So that no value's text depends on the server's, the role's or the environment's settings. */
static const struct {
    const char *name;
    const char *value;
} settings[] = {
    {"client_encoding", "UTF8"},
    {"DateStyle", "ISO, YMD"},
    {"IntervalStyle", "postgres"},
    {"TimeZone", "UTC"},
    {"extra_float_digits", "3"},
    {"bytea_output", "hex"},
    {"lc_monetary", "C"},
    {"xmloption", "content"},
    {"array_nulls", "on"},
    {"standard_conforming_strings", "on"},
    {"quote_all_identifiers", "off"},
    {"row_security", "off"}, /* an error, rather than some of the rows */
    {"default_transaction_isolation", "read committed"},
    {"statement_timeout", "0"},
    {"lock_timeout", "0"},
    {"idle_in_transaction_session_timeout", "0"},
    {"client_min_messages", "error"},
    {"cursor_tuple_fraction", "1"},
    {"jit", "off"},
};

/* The first prefix that fits wins. */
static const struct {
    const char *prefix;
    ErrorKind kind;
} known_states[] = {
    {"23505", ERROR_UNIQUE},      {"23P01", ERROR_UNIQUE},     {"23503", ERROR_FOREIGN_KEY},
    {"23001", ERROR_FOREIGN_KEY}, {"23", ERROR_VALUE},         {"22", ERROR_VALUE},
    {"54000", ERROR_VALUE},       {"P0001", ERROR_VALUE},      {"40", ERROR_BUSY},
    {"55P03", ERROR_BUSY},        {"08", ERROR_CONNECTION},    {"57P", ERROR_CONNECTION},
    {"25P03", ERROR_CONNECTION},  {"42501", ERROR_PERMISSION}, {"25006", ERROR_PERMISSION},
    {"42P01", ERROR_NO_TABLE},    {"3F000", ERROR_NO_TABLE},
};

static void classify(Error *error)
{
    for (size_t i = 0; i < COUNT_OF(known_states); i++) {
        if (text_starts(error->sqlstate, known_states[i].prefix)) {
            error->kind = known_states[i].kind;
            return;
        }
    }
}

static bool check_version(Session *session, Error *error)
{
    int64_t version = 0;
    if (!session_query_integer(session, &version, error, "SELECT current_setting('server_version_num')"))
        return false;
    return version >= OLDEST_VERSION ||
           FAIL(error, MSG_OLD_SERVER, "it runs PostgreSQL %d, and dpr needs %d or later",
                (int)(version / VERSION_DIVISOR), OLDEST_VERSION / VERSION_DIVISOR);
}

static bool apply_settings(Session *session, Error *error)
{
    Sql sql = session_sql(session);
    sql_add(&sql, "SELECT ");
    for (size_t i = 0; i < COUNT_OF(settings); i++)
        sql_add(&sql, "set_config(%L, %L, false), ", settings[i].name, settings[i].value);
    /* A commit that one server could forget must not be reported to another. */
    sql_add(&sql, "set_config('synchronous_commit', replace(current_setting('synchronous_commit'), 'off', "
                  "'on'), false),"
                  " set_config('application_name', coalesce(nullif(current_setting('application_name'), ''), "
                  "'dpr'), false)");
    return session_execute_sql(session, &sql, NULL, error);
}

/*
 * So that the server ends the session, with its locks, about a minute after dpr's host has gone, and notices
 * a closed connection even while it waits for a lock. Whatever the user has set stays. There is no
 * tcp_user_timeout: it would also end a dpr that pauses in reading because its target is slow.
 */
static bool have_server_watch(Session *session, Error *error)
{
    return session_execute(
        session, error,
        "SELECT set_config(name, wanted, false) FROM pg_settings JOIN (VALUES ('tcp_keepalives_idle', '30'),"
        " ('tcp_keepalives_interval', '10'), ('tcp_keepalives_count', '3'),"
        " ('client_connection_check_interval', CASE WHEN version() ~ 'linux' THEN '5000' ELSE '0' END))"
        " AS ours (name, wanted) USING (name) WHERE source = 'default'");
}

static bool start(Session *session, Error *error)
{
    Rows facts;
    if (session->address.family != DRIVER_POSTGRESQL)
        return FAIL(error, MSG_NO_DRIVER,
                    "dpr does not know how to make this PostgreSQL driver keep values exact");
    /* Clones share a system identifier, but not the moment at which they started. */
    if (!check_version(session, error) || !apply_settings(session, error) ||
        !have_server_watch(session, error) ||
        !session_query(session, &session->arena, &facts, error,
                       "SELECT coalesce(current_schema(), 'public'),"
                       " concat_ws(' ', system_identifier, pg_postmaster_start_time(), current_database()),"
                       " concat_ws(' ', current_user, current_schemas(false)) FROM pg_control_system()"))
        return false;
    session->default_schema = rows_text(&facts, 0, 0);
    session->database = rows_text(&facts, 0, 1);
    session->login = rows_text(&facts, 0, 2);
    session->codec = session->address.native ? &postgresql_copy_codec : &postgresql_text_codec;
    return true;
}

/* A shared advisory lock is seen by everyone, holds up nobody, and goes with its session. */
static bool mark_session(Session *session, int64_t mark, Error *error)
{
    return session_execute(session, error, "SELECT pg_try_advisory_lock_shared(%q)", mark);
}

static bool end_sessions(Session *session, int64_t mark, Error *error)
{
    return session_execute(
        session, error,
        "SELECT pg_terminate_backend(pid) FROM pg_locks WHERE locktype = 'advisory' AND objsubid = 1"
        " AND mode = 'ShareLock' AND (classid::bigint << 32) | objid::bigint = %q",
        mark);
}

const Dialect postgresql_dialect = {
    .product = "PostgreSQL",
    .syntax = {.control_schema = "asn", .escape_strings = true, .has_schemas = true},
    .token_rules = TOKENS_DOLLARS,
    .longest_name = 63,
    .folds_to_lower = true,
    .has_procedures = true,
    .begin = {[ACCESS_READ] = "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY", [ACCESS_WRITE] = "BEGIN"},
    .start = start,
    .classify = classify,
    .mark_session = mark_session,
    .end_sessions = end_sessions,
    .schema = &postgresql_schema,
    .rows = &postgresql_rows,
    .capture = &postgresql_capture,
    .checkup = &postgresql_checkup,
    .parallel = &postgresql_parallel,
    .rights = &postgresql_rights,
};
