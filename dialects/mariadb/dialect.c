/* The MariaDB dialect: starting a session, classifying errors, and the table of its operations. */
#include "dialects/checkup.h"
#include "dialects/mariadb/mariadb.h"
#include "dialects/statements.h"
#include "dialects/user_triggers.h"

#include <stdlib.h>
#include <string.h>

/* The first long-term release with a uuid type. */
enum {
    OLDEST_MAJOR = 10,
    OLDEST_MINOR = 11
};

#define NO_LIMIT "18446744073709551615"

/*
 * These settings make SQL mean what the standard says, and keep results and errors independent of the
 * server's configuration and init_connect. Values are spelled out, because DEFAULT means the server's value,
 * except for the two variables that have no global one. Writes are READ COMMITTED, which takes no gap locks
 * and so blocks no trigger. exists_to_in would read a whole table to find a few keys in it.
 */
static const char settings[] =
    /* How statements are read, and what they mean. */
    "SET character_set_client = utf8mb4, character_set_results = utf8mb4,"
    " collation_connection = " MARIADB_EXACT_COLLATION ","
    " sql_mode = '" MARIADB_SQL_MODE ",STRICT_ALL_TABLES,NO_ENGINE_SUBSTITUTION',"
    " old_mode = 'UTF8_IS_UTF8MB3',"
    " time_zone = '+00:00', timestamp = DEFAULT, system_versioning_asof = DEFAULT,"
    " lc_messages = 'en_US', lc_time_names = 'en_US', default_week_format = 0,"
    " default_regex_flags = 0, div_precision_increment = 4, max_sort_length = 4096,"
    " sql_auto_is_null = 0, sql_quote_show_create = 1, standard_compliant_cte = 1,"
    " query_cache_type = 0, optimizer_switch = 'exists_to_in=off',"
    /* Transactions and constraints. */
    " tx_isolation = 'READ-COMMITTED', tx_read_only = 0, autocommit = 1, completion_type = 'NO_CHAIN',"
    " foreign_key_checks = 1, unique_checks = 1, check_constraint_checks = 1, innodb_table_locks = 1,"
    /* Definitions. */
    " explicit_defaults_for_timestamp = 1, system_versioning_alter_history = 'KEEP', sql_if_exists = 0,"
    " alter_algorithm = 'DEFAULT', default_storage_engine = InnoDB, innodb_strict_mode = 1,"
    /* Limits. */
    " sql_select_limit = " NO_LIMIT ", max_join_size = " NO_LIMIT ","
    " sql_big_selects = 1, sql_safe_updates = 0,"
    " group_concat_max_len = 16777216, max_error_count = 65535, max_recursive_iterations = 4294967295,"
    " max_session_mem_used = 9223372036854775807, tmp_disk_table_size = " NO_LIMIT ","
    " sort_buffer_size = greatest(@@sort_buffer_size, 2097152),"
    /* Timeouts. */
    " max_statement_time = 0, innodb_lock_wait_timeout = " MARIADB_NO_LOCK_TIMEOUT ","
    " lock_wait_timeout = 31536000,"
    " wait_timeout = 31536000, idle_transaction_timeout = 0, idle_readonly_transaction_timeout = 0,"
    " idle_write_transaction_timeout = 0, net_read_timeout = greatest(@@net_read_timeout, 30),"
    " net_write_timeout = greatest(@@net_write_timeout, 60)";

static const char forbidden_name[] =
    "MariaDB takes no name that ends in a blank, or has a character beyond U+FFFF. "
    "Give such a table another with TABLE=NEWNAME, and such a column with --rename TABLE.COLUMN=NAME.";

static const struct {
    int code;
    ErrorKind kind;
    const char *sqlstate; /* where the server's own says too little */
    const char *advice;
} known_errors[] = {
    {1062, ERROR_UNIQUE, "23505", NULL},
    {1586, ERROR_UNIQUE, "23505", NULL},
    {1761, ERROR_UNIQUE, "23505", NULL},
    {1451, ERROR_FOREIGN_KEY, "23503", NULL},
    {1452, ERROR_FOREIGN_KEY, "23503", NULL},
    {1216, ERROR_FOREIGN_KEY, "23503", NULL},
    {1217, ERROR_FOREIGN_KEY, "23503", NULL},
    {1048, ERROR_VALUE, "23502", NULL},
    {1364, ERROR_VALUE, "23502", NULL},
    {4025, ERROR_VALUE, "23514", NULL},
    {1118, ERROR_VALUE, "54000", NULL},
    {1265, ERROR_VALUE, "22000", NULL},
    {1526, ERROR_VALUE, "23514", NULL},
    {1644, ERROR_VALUE, NULL, NULL},
    {1977, ERROR_VALUE, "22021", NULL},
    {1205, ERROR_BUSY, "55P03", NULL},
    {1213, ERROR_BUSY, NULL, NULL},
    {1412, ERROR_BUSY, "40001", NULL},
    {1020, ERROR_BUSY, "40001", NULL},
    {1969, ERROR_BUSY, "55P03", NULL},
    {1053, ERROR_CONNECTION, NULL, NULL},
    {1927, ERROR_CONNECTION, "08S01", NULL},
    {2006, ERROR_CONNECTION, "08S01", NULL},
    {2013, ERROR_CONNECTION, "08S01", NULL},
    {1021, ERROR_OTHER, "53100", NULL},
    {1114, ERROR_OTHER, "53100", NULL},
    {1317, ERROR_OTHER, "57014", NULL},
    {1146, ERROR_NO_TABLE, NULL, NULL},
    {1051, ERROR_NO_TABLE, NULL, NULL},
    {1049, ERROR_NO_TABLE, "42S02", NULL},
    {1044, ERROR_PERMISSION, "42501", NULL},
    {1095, ERROR_PERMISSION, "42501", NULL},
    {1142, ERROR_PERMISSION, "42501", NULL},
    {1143, ERROR_PERMISSION, "42501", NULL},
    {1227, ERROR_PERMISSION, "42501", NULL},
    {1290, ERROR_PERMISSION, "42501", NULL},
    {1370, ERROR_PERMISSION, "42501", NULL},
    {1419, ERROR_PERMISSION, "42501",
     "The binary log is on, so triggers need a further right (error 1419): "
     "set log_bin_trust_function_creators = 1, or use a login with SUPER."},
    {1103, ERROR_OTHER, NULL, forbidden_name},
    {1166, ERROR_OTHER, NULL, forbidden_name},
    {1300, ERROR_OTHER, NULL, forbidden_name},
    {1665, ERROR_OTHER, NULL, "Set the server's binlog_format to MIXED or ROW."},
};

static void classify(Error *error)
{
    if (text_starts(error->sqlstate, "22"))
        error->kind = ERROR_VALUE;
    for (size_t i = 0; i < COUNT_OF(known_errors); i++) {
        if (known_errors[i].code != error->native)
            continue;
        error->kind = known_errors[i].kind;
        if (known_errors[i].sqlstate)
            memcpy(error->sqlstate, known_errors[i].sqlstate, SQLSTATE_SIZE);
        if (known_errors[i].advice)
            error_advise(error, "%s", known_errors[i].advice);
    }
}

bool mariadb_try_query(Session *session, const char *sql, Arena *arena, Rows *rows, Error *error)
{
    const bool had_failed = session->connection.failed;
    session->connection.failed = false;
    const bool ok = session_query(session, arena, rows, error, "%s", sql);
    session->connection.failed =
        had_failed ||
        (session->connection.failed && (error->kind == ERROR_BUSY || error->kind == ERROR_CONNECTION));
    return ok;
}

static bool check_version(const char *version, Error *error)
{
    char *end = NULL;
    const long major = strtol(version, &end, 10);
    const long minor = *end == '.' ? strtol(end + 1, NULL, 10) : 0;
    return (strstr(version, "MariaDB") &&
            (major > OLDEST_MAJOR || (major == OLDEST_MAJOR && minor >= OLDEST_MINOR))) ||
           FAIL(error, MSG_OLD_SERVER, "it runs version %s, and dpr needs MariaDB %d.%d or later", version,
                OLDEST_MAJOR, OLDEST_MINOR);
}

static bool start(Session *session, Error *error)
{
    enum {
        DATABASE,
        IDENTITY,
        LOGIN,
        PACKET,
        LOGS_BINARY,
        NEEDS_KEYS,
        DYNAMIC_ROWS,
        WIDE_TIMESTAMPS,
        LOWER_NAMES,
        IN_TRANSACTION,
        BYTES
    };
    static const char bytes[] = {'\0', '\xff', 'A'};
    const char *version = NULL;
    Rows variables;
    session->state = ARENA_NEW(&session->arena, SessionState);
    if (!session_query_text(session, &session->arena, &version, error,
                            "SELECT CAST(version() AS BINARY) LIMIT 1") ||
        !check_version(version ? version : "", error) || !session_execute(session, error, "%s", settings) ||
        !session_query(session, &session->arena, &variables, error,
                       "SELECT database(), concat_ws(' ', @@hostname, @@port, hex(@@datadir),"
                       " @@server_id, hex(database())), concat_ws(' ', current_user(), current_role()),"
                       " @@max_allowed_packet, @@log_bin, @@innodb_force_primary_key,"
                       " @@innodb_default_row_format = 'dynamic', from_unixtime(4294967295) IS NOT NULL,"
                       " @@lower_case_table_names = 1, @@in_transaction, x'00ff41'"))
        return false;
    const Value sample = value_text(bytes, sizeof bytes);
    if (session->address.product != &mariadb_product || variables.count != 1 ||
        !value_identical(&variables.values[BYTES], &sample))
        return FAIL(error, MSG_NO_DRIVER,
                    "dpr does not know how to make this MariaDB driver keep values exact");
    if (!rows_text(&variables, 0, DATABASE)) {
        error_set(error, MSG_SERVER_NAME, "no database is named");
        return FAIL_ADVISING(error, "Name one, as in mariadb://HOST/DATABASE or Database=NAME.");
    }
    session->default_schema = rows_text(&variables, 0, DATABASE);
    session->database = rows_text(&variables, 0, IDENTITY);
    session->login = rows_text(&variables, 0, LOGIN);
    session->codec = &mariadb_codec;
    session->state->max_packet = (size_t)rows_integer(&variables, 0, PACKET);
    session->state->logs_binary = rows_flag(&variables, 0, LOGS_BINARY);
    session->state->needs_keys = rows_flag(&variables, 0, NEEDS_KEYS);
    session->state->rows_are_dynamic = rows_flag(&variables, 0, DYNAMIC_ROWS);
    session->state->timestamps_pass_2038 = rows_flag(&variables, 0, WIDE_TIMESTAMPS);
    session->lowers_table_names = rows_flag(&variables, 0, LOWER_NAMES);
    /* init_connect may have started a transaction. */
    return !rows_flag(&variables, 0, IN_TRANSACTION) || session_execute(session, error, "COMMIT");
}

static void stop(Session *session)
{
    if (!session->state)
        return;
    session_close(session->state->ddl_session);
    arena_free(&session->state->arena);
}

/*
 * A session that holds any lock, as each of dpr's does, is not made to wait for a table that DDL has locked.
 * The information schema leaves that table out with a warning, and so it or its keys would seem to be gone.
 */
static bool must_repeat(Session *session, const char *sql, bool *repeat, Error *error)
{
    enum {
        TABLE_SKIPPED = 1684
    };
    if (!strstr(sql, "information_schema."))
        return true;
    Arena arena = {0};
    Rows warnings;
    const bool ok = session_query(session, &arena, &warnings, error, "SHOW WARNINGS");
    for (size_t i = 0; ok && i < warnings.count; i++)
        *repeat = *repeat || rows_integer(&warnings, i, 1) == TABLE_SKIPPED;
    arena_free(&arena);
    return ok;
}

static const SessionOps session_ops = {
    .execute = mariadb_execute,
    .must_repeat = must_repeat,
    .before_commit = mariadb_before_commit,
    .after_end = mariadb_after_end,
    .stop = stop,
};

const Dialect mariadb_dialect = {
    .syntax = {.has_schemas = true},
    .formats = &common_formats,
    .token_rules = TOKENS_BACKTICKS,
    .longest_name = 64,
    .names_ignore_case = true,
    .has_procedures = true,
    .ddl_commits = true,
    .alters_tables = true,
    .drops_tables_together = true,
    .stages_key_cycles = true,
    /* A read is not READ ONLY, which would forbid the codec's temporary tables. */
    .script_start = "SET character_set_client = utf8mb4, character_set_connection = utf8mb4,"
                    " time_zone = '+00:00', sql_mode = '" MARIADB_SQL_MODE ",STRICT_ALL_TABLES'",
    .begin = {[ACCESS_READ] =
                  "BEGIN NOT ATOMIC SET TRANSACTION ISOLATION LEVEL REPEATABLE READ; START TRANSACTION; END",
              [ACCESS_WRITE] = "START TRANSACTION"},
    .start = start,
    .classify = classify,
    .mark_session = mariadb_mark_session,
    .end_sessions = mariadb_end_sessions,
    .is_marked = mariadb_is_marked,
    .session = &session_ops,
    .schema = &mariadb_schema,
    .rows = &mariadb_rows,
    .waiters = &mariadb_waiters,
    .capture = &mariadb_capture,
    .checkup = &mariadb_checkup,
    .expressions = &mariadb_expressions,
    .fence = &mariadb_fence,
    .sequences = &mariadb_sequences,
    .triggers = &mariadb_triggers,
    .rights = &mariadb_rights,
};
