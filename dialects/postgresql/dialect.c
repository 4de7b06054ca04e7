/*
 * The PostgreSQL dialect's descriptor, and what belongs to a session: its settings, its prepared catalog
 * queries and the classification of its errors.
 */
#include "dialects/checkup.h"
#include "dialects/postgresql/postgresql.h"
#include "dialects/statements.h"
#include "dialects/user_triggers.h"

#include <string.h>
#include <xxhash.h>

/* Version 13 added pg_current_snapshot(), and row triggers of every kind on partitioned tables. */
enum {
    OLDEST_VERSION = 130000,
    VERSION_DIVISOR = 10000
};

/*
 * The first transaction. Its isolation level is given because a standby refuses a serializable snapshot, and
 * a deferrable one waits for other transactions.
 */
static const char first_begin[] =
    POSTGRESQL_BEGIN_READ_COMMITTED "; SET LOCAL statement_timeout = 0; SET LOCAL exit_on_error = off; SET "
                                    "LOCAL idle_in_transaction_session_timeout = 0";

/*
 * Every session gets these, so that no result depends on the settings of the server, the database, the role
 * or the environment. A setting that the server's version lacks is skipped.
 */
static const struct {
    const char *name;
    const char *value;
} settings[] = {
    {"statement_timeout", "0"},
    {"exit_on_error", "off"},
    {"default_transaction_isolation", "read committed"},
    {"transaction_timeout", "0"},
    {"idle_session_timeout", "0"},
    {"idle_in_transaction_session_timeout", "0"},
    {"lock_timeout", "0"},
    {"DateStyle", "ISO, YMD"},
    {"IntervalStyle", "postgres"},
    {"TimeZone", "UTC"},
    {"extra_float_digits", "3"},
    {"bytea_output", "hex"},
    {"lc_monetary", "C"},
    {"xmloption", "content"},
    {"xmlbinary", "base64"},
    {"array_nulls", "on"},
    {"standard_conforming_strings", "on"},
    {"backslash_quote", "safe_encoding"},
    {"quote_all_identifiers", "off"},
    {"transform_null_equals", "off"},
    {"row_security", "off"},         /* a policy then causes an error instead of hiding rows */
    {"gin_fuzzy_search_limit", "0"}, /* otherwise an index scan returns a random subset */
    {"restrict_nonsystem_relation_kind", ""},
    {"client_min_messages", "error"},
    {"cursor_tuple_fraction", "1"},
    {"jit", "off"},
};

/* The kinds of errors by SQLSTATE. The first prefix that matches wins. */
static const struct {
    const char *prefix;
    ErrorKind kind;
} error_kinds[] = {
    {"23505", ERROR_UNIQUE},      {"23P01", ERROR_UNIQUE},     {"23503", ERROR_FOREIGN_KEY},
    {"23001", ERROR_FOREIGN_KEY}, {"23", ERROR_VALUE},         {"22", ERROR_VALUE},
    {"54000", ERROR_VALUE},       {"P0001", ERROR_VALUE},      {"40", ERROR_BUSY},
    {"55P03", ERROR_BUSY},        {"08", ERROR_CONNECTION},    {"57P", ERROR_CONNECTION},
    {"25P03", ERROR_CONNECTION},  {"42501", ERROR_PERMISSION}, {"25006", ERROR_PERMISSION},
    {"42P01", ERROR_NO_TABLE},    {"3F000", ERROR_NO_TABLE},
};

static void classify(Error *error)
{
    for (size_t i = 0; i < COUNT_OF(error_kinds); i++) {
        if (text_starts(error->sqlstate, error_kinds[i].prefix)) {
            error->kind = error_kinds[i].kind;
            return;
        }
    }
}

/*
 * The search path as a list for SET. pg_catalog is removed from it, which makes the server search it first,
 * so no user-defined function or type hides a built-in one.
 */
static const char search_path_query[] =
    "SELECT coalesce(pg_catalog.string_agg(pg_catalog.quote_literal(name), ', ' ORDER BY n), '''''')"
    " FROM pg_catalog.regexp_matches(pg_catalog.current_setting('search_path'),"
    " '\"((?:[^\"]|\"\")*)\"|([^,[:space:]]+)', 'g') WITH ORDINALITY AS found (parts, n),"
    " LATERAL (SELECT coalesce(pg_catalog.replace(parts[1], '\"\"', '\"'),"
    "  pg_catalog.lower(parts[2] COLLATE pg_catalog.\"C\"))) AS element (name)"
    " WHERE name OPERATOR(pg_catalog.<>) 'pg_catalog'";

typedef struct ServerFacts {
    int64_t version;
    const char *encoding;
    int encoding_number;
    const char *settings; /* the SET statements that the session needs */
} ServerFacts;

/*
 * The client encoding is set to the database's, so the server converts nothing. synchronous_commit is turned
 * on, because a commit that one server could lose must not be reported to another.
 */
static bool read_facts(Session *session, ServerFacts *facts, Error *error)
{
    enum {
        VERSION_NUMBER,
        ENCODING,
        ENCODING_NUMBER,
        SEARCH_PATH,
        SYNCHRONOUS_COMMIT,
        FIRST_SETTING
    };
    Arena *arena = &session->arena;
    Sql sql = session_sql(session);
    Rows rows;
    for (size_t i = 0; i < COUNT_OF(settings); i++)
        sql_add(&sql, ", pg_catalog.current_setting(%L, true)", settings[i].name);
    if (!session_query(
            session, arena, &rows, error,
            "SELECT pg_catalog.current_setting('server_version_num'), pg_catalog.getdatabaseencoding(),"
            " pg_catalog.pg_char_to_encoding(pg_catalog.getdatabaseencoding()), (%s),"
            " pg_catalog.current_setting('synchronous_commit')%s",
            search_path_query, sql_finish(&sql, arena)))
        return false;

    const char *set = session->pooled ? "SET LOCAL" : "SET";
    const char *synchronous = rows_text(&rows, 0, SYNCHRONOUS_COMMIT);
    sql = session_sql(session);
    for (size_t i = 0; i < COUNT_OF(settings); i++)
        if (rows_text(&rows, 0, FIRST_SETTING + i))
            sql_add(&sql, "%s %s = %L; ", set, settings[i].name, settings[i].value);
    sql_add(&sql, "%s search_path = %s; %s synchronous_commit = %L; %s client_encoding = %L", set,
            rows_text(&rows, 0, SEARCH_PATH), set, text_equal(synchronous, "off") ? "on" : synchronous, set,
            rows_text(&rows, 0, ENCODING));
    *facts = (ServerFacts){rows_integer(&rows, 0, VERSION_NUMBER), rows_text(&rows, 0, ENCODING),
                           (int)rows_integer(&rows, 0, ENCODING_NUMBER), sql_finish(&sql, arena)};
    return true;
}

/* Nothing is set for the session until it is known to be dpr's alone. */
static bool apply_settings(Session *session, Error *error)
{
    ServerFacts facts = {0};
    if (!connection_begin(&session->connection, first_begin, error)) {
        return !postgresql_explain_statement_pooling(error) && session_classify_error(session, error);
    }
    const bool ok = postgresql_find_pooler(session, error) && read_facts(session, &facts, error) &&
                    (session->pooled || session_execute(session, error, "%s", facts.settings));
    if (!session_end(session, ok, error))
        return false;
    if (facts.version < OLDEST_VERSION)
        return FAIL(error, MSG_OLD_SERVER, "it runs PostgreSQL %d, and dpr needs %d or later",
                    (int)(facts.version / VERSION_DIVISOR), OLDEST_VERSION / VERSION_DIVISOR);
    return (!session->pooled || postgresql_use_pooler(session, facts.settings, error)) &&
           postgresql_use_encoding(session, facts.encoding, facts.encoding_number, facts.version, error);
}

/*
 * Makes the server end the session, and release its locks, about a minute after dpr's host has gone. It also
 * notices a closed connection while it waits for a lock. Whatever the user has set stays. tcp_user_timeout is
 * not set, because it would also disconnect a dpr that pauses in reading while its target is slow. The
 * session is also named dpr, unless it has a name.
 */
static bool set_connection_defaults(Session *session, Error *error)
{
    return session_execute(
        session, error,
        "SELECT set_config(name, wanted, false) FROM pg_settings JOIN (VALUES ('tcp_keepalives_idle', '30'),"
        " ('tcp_keepalives_interval', '10'), ('tcp_keepalives_count', '3'), ('application_name', 'dpr'),"
        " ('client_connection_check_interval', CASE WHEN version() ~ 'linux' THEN '5000' ELSE '0' END))"
        " AS ours (name, wanted) USING (name) WHERE source = 'default' OR setting = ''");
}

/*
 * The start time and port identify the server: not even clones start in the same microsecond on the same
 * port.
 */
static const char facts_query[] =
    "SELECT coalesce(current_schema(), 'public'),"
    " concat_ws(' ', pg_postmaster_start_time(), current_setting('port'), current_database()),"
    " concat_ws(' ', current_user, current_schemas(false)),"
    " has_function_privilege('pg_control_system()', 'EXECUTE'),"
    " NOT EXISTS (SELECT FROM pg_language WHERE lanname = 'plpgsql'"
    " AND has_language_privilege(oid, 'USAGE'))";

static bool start(Session *session, Error *error)
{
    enum {
        SCHEMA,
        DATABASE,
        LOGIN,
        READS_CONTROL_FILE,
        LACKS_PLPGSQL
    };
    Rows facts;
    if (session->address.product != &postgresql_product)
        return FAIL(error, MSG_NO_DRIVER,
                    "dpr does not know how to make this PostgreSQL driver keep values exact");
    if (!apply_settings(session, error) || !(session->pooled || set_connection_defaults(session, error)) ||
        !session_query(session, &session->arena, &facts, error, facts_query))
        return false;
    session->default_schema = rows_text(&facts, 0, SCHEMA);
    session->database = rows_text(&facts, 0, DATABASE);
    session->login = rows_text(&facts, 0, LOGIN);
    session->incarnation =
        rows_flag(&facts, 0, READS_CONTROL_FILE) ? NULL : postgresql_unprivileged_incarnation;
    session->lacks_blocks = rows_flag(&facts, 0, LACKS_PLPGSQL);
    session->codec = session->address.native ? &postgresql_copy_codec : &postgresql_cursor_codec;
    return true;
}

/* A shared advisory lock is visible to every login, blocks nobody, and is released when its session ends. */
static bool mark_session(Session *session, int64_t mark, Error *error)
{
    if (session->pooled)
        postgresql_mark_transactions(session, mark);
    return session->pooled || session_execute(session, error, "SELECT pg_try_advisory_lock_shared(%q)", mark);
}

static bool end_sessions(Session *session, int64_t mark, Error *error)
{
    return postgresql_end_marked_transactions(session, mark, error) &&
           session_execute(
               session, error,
               "SELECT pg_terminate_backend(pid) FROM pg_locks WHERE locktype = 'advisory' AND objsubid = 1"
               " AND mode = 'ShareLock' AND (classid::bigint << 32) | objid::bigint = %q",
               mark);
}

/* ---- Prepared catalog queries ---- */

static bool prepare(Session *session, const char *sql, uint64_t hash, size_t *slot, Error *error)
{
    *slot = session->next_prepared++ % COUNT_OF(session->prepared);
    Arena arena = {0};
    Rows none;
    bool ok = session->prepared[*slot] == 0 ||
              session_query(session, &arena, &none, error, "DEALLOCATE dpr_plan_%z", *slot);
    if (ok) {
        ok = session_query(session, &arena, &none, error, "PREPARE dpr_plan_%z AS %s", *slot, sql);
        session->prepared[*slot] = ok ? hash : 0;
    }
    arena_free(&arena);
    return ok;
}

bool postgresql_query_prepared(Session *session, const char *sql, Arena *arena, Rows *rows, Error *error)
{
    if (session->pooled)
        return session_query(session, arena, rows, error, "%s", sql);
    const uint64_t hash = XXH3_64bits(sql, strlen(sql)) | 1;
    size_t slot = 0;
    while (slot < COUNT_OF(session->prepared) && session->prepared[slot] != hash)
        slot++;
    return (slot < COUNT_OF(session->prepared) || prepare(session, sql, hash, &slot, error)) &&
           session_query(session, arena, rows, error, "EXECUTE dpr_plan_%z", slot);
}

const Dialect postgresql_dialect = {
    .syntax = {.control_schema = "asn", .escape_strings = true, .has_schemas = true},
    .formats = &common_formats,
    .token_rules = TOKENS_DOLLARS,
    .longest_name = 63,
    .folds_to_lower = true,
    .has_procedures = true,
    .alters_tables = true,
    .drops_tables_together = true,
    .stages_key_cycles = true,
    .begin = {[ACCESS_READ] = "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY", [ACCESS_WRITE] = "BEGIN"},
    .start = start,
    .classify = classify,
    .mark_session = mark_session,
    .end_sessions = end_sessions,
    .is_marked = postgresql_is_marked,
    .session = &postgresql_session,
    .schema = &postgresql_schema,
    .rows = &postgresql_rows,
    .waiters = &postgresql_waiters,
    .capture = &postgresql_capture,
    .checkup = &postgresql_checkup,
    .expressions = &postgresql_expressions,
    .fence = &postgresql_fence,
    .sequences = &postgresql_sequences,
    .triggers = &postgresql_triggers,
    .parallel = &postgresql_parallel,
    .rights = &postgresql_rights,
};
