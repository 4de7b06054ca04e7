/* What some well-known products need beyond ODBC, and the SQLSTATEs of all. */
#include "dialects/generic/generic.h"

#include <string.h>

static Column *find_column(Table *table, const char *name)
{
    const size_t index = name ? table_column_index(table, name) : NOT_FOUND;
    return index == NOT_FOUND ? NULL : &table->columns.items[index];
}

/* The driver gives a size to text and numbers that have none. */
static bool correct_postgresql_columns(Session *session, Table *table, Arena *arena, Error *error)
{
    enum {
        NAME,
        LENGTH,
        PRECISION
    };
    Rows rows;
    if (!session_query(session, arena, &rows, error,
                       "SELECT column_name, character_maximum_length, numeric_precision"
                       " FROM information_schema.columns WHERE table_schema = %L AND table_name = %L",
                       table->name.schema, table->name.name))
        return false;
    for (size_t r = 0; r < rows.count; r++) {
        Column *column = find_column(table, rows_text(&rows, r, NAME));
        const TypeKind kind = column ? column->type.kind : TYPE_ANY;
        if ((kind == TYPE_TEXT && !rows_text(&rows, r, LENGTH)) ||
            (kind == TYPE_DECIMAL && !rows_text(&rows, r, PRECISION)))
            column->type = (Type){.kind = kind};
    }
    return true;
}

#define STANDARD_SAVEPOINTS                                                                                  \
    {                                                                                                        \
        {"SAVEPOINT"}, {"ROLLBACK TO SAVEPOINT"},                                                            \
        {                                                                                                    \
            "RELEASE SAVEPOINT"                                                                              \
        }                                                                                                    \
    }
/* No arrays of parameters: MariaDB's driver 3.1 crashes on some. */
#define MYSQL_FAMILY(name)                                                                                   \
    {                                                                                                        \
        .prefix = (name),                                                                                    \
        .settings = {"SET SESSION sql_mode = 'ANSI_QUOTES,STRICT_ALL_TABLES,NO_AUTO_VALUE_ON_ZERO'",         \
                     "SET SESSION time_zone = '+00:00'", "SET SESSION lock_wait_timeout = 60",               \
                     "SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED, READ WRITE",                   \
                     "SET SESSION sql_select_limit = 18446744073709551615, sql_big_selects = 1,"             \
                     " sql_safe_updates = 0, sql_auto_is_null = 0, foreign_key_checks = 1,"                  \
                     " unique_checks = 1, completion_type = 'NO_CHAIN'"                                      \
                     " /*!50708 , max_execution_time = 0 */ /*M! , max_statement_time = 0 */"                \
                     " /*!80003 , information_schema_stats_expiry = 0 */"},                                  \
        .correct_columns = generic_correct_mysql_columns,                                                    \
        .describe_for_copy = generic_describe_mysql_for_copy, .read_method = READ_AS_MYSQL,                  \
        .primary_key_query = "SELECT COLUMN_NAME FROM information_schema.STATISTICS"                         \
                             " WHERE TABLE_SCHEMA = database() AND TABLE_NAME = %L"                          \
                             " AND INDEX_NAME = 'PRIMARY' ORDER BY SEQ_IN_INDEX",                            \
        .savepoints = STANDARD_SAVEPOINTS, .snapshot = ISOLATION_REPEATABLE_READ, .long_text = "LONGTEXT",   \
        .table_options = "ENGINE = InnoDB CHARACTER SET utf8mb4 /*!80017 COLLATE utf8mb4_0900_bin */"        \
                         " /*M! COLLATE utf8mb4_nopad_bin */",                                               \
        .mysql_defaults = true, .joins_equal_types_only = true, .indexes_in_tables = true,                   \
        .long_bytes = "LONGBLOB", .timestamp = "DATETIME(6)", .long_text_compares = true                     \
    }

static const Quirks known_quirks[] = {
    {.prefix = "Microsoft SQL Server",
     .settings = {"SET QUOTED_IDENTIFIER ON", "SET NOCOUNT OFF", "SET XACT_ABORT OFF", "SET ANSI_WARNINGS ON",
                  "SET TEXTSIZE 2147483647"},
     .schema_query = "SELECT SCHEMA_NAME()",
     .system_schemas = " sys ",
     .savepoints = {{"SAVE TRANSACTION"}, {"ROLLBACK TRANSACTION"}},
     .snapshot = ISOLATION_SNAPSHOT,
     .snapshot_query = "SELECT snapshot_isolation_state FROM sys.databases WHERE database_id = DB_ID()",
     .arrays = true,
     .long_text = "nvarchar(max)",
     .long_bytes = "varbinary(max)",
     .long_text_compares = true,
     .indexes_in_tables = true,
     .national_literals = true,
     .coarse_datetime = true,
     .has_identity_insert = true},
    {.prefix = "DB2",
     .schema_query = "SELECT RTRIM(CURRENT SCHEMA) FROM SYSIBM.SYSDUMMY1",
     .system_schemas = " SYSIBM SYSIBMADM SYSCAT SYSSTAT SYSTOOLS SYSPUBLIC QSYS QSYS2 ",
     .savepoints = {{"SAVEPOINT", " ON ROLLBACK RETAIN CURSORS"},
                    {"ROLLBACK TO SAVEPOINT"},
                    {"RELEASE SAVEPOINT"}},
     .arrays = true,
     .long_text = "CLOB(1G)",
     .long_bytes = "BLOB(1G)"},
    {.prefix = "Oracle",
     .settings = {"ALTER SESSION SET NLS_NUMERIC_CHARACTERS = '.,'",
                  "ALTER SESSION SET NLS_TIMESTAMP_TZ_FORMAT = 'YYYY-MM-DD HH24:MI:SS.FFTZH:TZM'"},
     .schema_query = "SELECT SYS_CONTEXT('USERENV', 'CURRENT_SCHEMA') FROM DUAL",
     .system_schemas =
         " SYS SYSTEM XDB MDSYS CTXSYS WMSYS OLAPSYS ORDSYS ORDDATA LBACSYS DVSYS AUDSYS DBSNMP OUTLN"
         " APPQOSSYS OJVMSYS GSMADMIN_INTERNAL DBSFWUSER ",
     .savepoints = {{"SAVEPOINT"}, {"ROLLBACK TO SAVEPOINT"}},
     .snapshot = ISOLATION_SERIALIZABLE,
     .arrays = true,
     .long_text = "NCLOB",
     .long_bytes = "BLOB",
     .exact_text = true,
     .decimal_floats = true},
    {.prefix = "PostgreSQL",
     .settings = {"SET client_encoding = 'UTF8'", "SET DateStyle = 'ISO'", "SET extra_float_digits = 3"},
     .correct_columns = correct_postgresql_columns,
     .read_method = READ_WITH_CASTS,
     .schema_query = "SELECT current_schema()",
     .system_schemas = " pg_catalog ",
     .timestamp = "timestamp",
     .arrays = true,
     .savepoints = STANDARD_SAVEPOINTS,
     .snapshot = ISOLATION_REPEATABLE_READ,
     .long_text_compares = true,
     .exact_text = true},
    {.prefix = "SQLite", .read_method = READ_BY_STORAGE_CLASS, .clock_is_utc = true},
    {.prefix = "OpenLink Virtuoso", .ddl_commits = true},
    MYSQL_FAMILY("MySQL"),
    MYSQL_FAMILY("MariaDB"),
};

const Quirks *generic_quirks(const char *name)
{
    static const Quirks unknown = {0};
    for (size_t i = 0; i < COUNT_OF(known_quirks); i++)
        if (text_starts_fold(name, known_quirks[i].prefix))
            return &known_quirks[i];
    return &unknown;
}

/* ODBC has one SQLSTATE for all constraint violations, so the message decides. The first match wins. */
static const struct {
    const char *state;
    const char *words;
    ErrorKind kind;
} known_errors[] = {
    {"23505", "", ERROR_UNIQUE},
    {"23503", "", ERROR_FOREIGN_KEY},
    {"23504", "", ERROR_FOREIGN_KEY},
    {"23001", "", ERROR_FOREIGN_KEY},
    {"23", "foreign key", ERROR_FOREIGN_KEY},
    {"23", "REFERENCE constraint", ERROR_FOREIGN_KEY},
    {"23", "parent key", ERROR_FOREIGN_KEY},
    {"23", "child record", ERROR_FOREIGN_KEY},
    {"23", "unique", ERROR_UNIQUE},
    {"23", "duplicate", ERROR_UNIQUE},
    {"HY000", "foreign key constraint", ERROR_FOREIGN_KEY},
    {"HY000", "unique constraint", ERROR_UNIQUE},
    {"HY000", "constraint", ERROR_VALUE},
    {"HY000", "Incorrect string value", ERROR_VALUE},
    {"HY000", "Conversion from collation", ERROR_VALUE},
    {"23", "", ERROR_VALUE},
    {"22", "", ERROR_VALUE},
    {"01004", "", ERROR_VALUE},
    {"01S07", "", ERROR_VALUE},
    {"40", "", ERROR_BUSY},
    {"HYT00", "", ERROR_BUSY},
    {"57033", "", ERROR_BUSY},
    {"", "deadlock", ERROR_BUSY},
    {"08", "", ERROR_CONNECTION},
    {"42S02", "", ERROR_NO_TABLE},
    {"42P01", "", ERROR_NO_TABLE},
    {"42704", "", ERROR_NO_TABLE},
    {"42501", "", ERROR_PERMISSION},
    {"", "denied", ERROR_PERMISSION},
    {"", "insufficient privileges", ERROR_PERMISSION},
};

void generic_classify(Error *error)
{
    for (size_t i = 0; i < COUNT_OF(known_errors); i++) {
        if (text_starts(error->sqlstate, known_errors[i].state) &&
            text_contains_fold(buffer_text(&error->text), known_errors[i].words)) {
            error->kind = known_errors[i].kind;
            return;
        }
    }
}
