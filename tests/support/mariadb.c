#include "tests/support/engine.h"
#include "tests/support/process.h"
#include "tests/support/server_script.h"

#include <mysql.h>
#include <stdlib.h>
#include <string.h>

enum {
    BINARY_CHARSET = 63,
    DUPLICATE_ENTRY = 1062,
    NO_DEFAULT = 1364
};

static const char server_script_program[] = SUPPORT_DIR "/mariadb.sh";

/* Defaults that would show in any value that depended on them. */
static const char *const script_arguments[] = {
    server_script_program,
    "--default-time-zone=+05:30",
    "--sql-mode=",
    "--character-set-server=latin1",
    "--userstat",
    "--max-connections=400",
    "--max-allowed-packet=64M",
    "--log-bin",
    "--binlog-format=MIXED",
    "--log-bin-trust-function-creators",
    "--max-binlog-size=16M",
    NULL,
};

static ServerScript server;
static MYSQL *admin;

static const char *connect_to(Db *db, const char *role)
{
    const char *user = role ? role : "app";
    MYSQL *handle = db->handle = mysql_init(NULL);
    if (!handle)
        abort();
    mysql_options(handle, MYSQL_SET_CHARSET_NAME, "utf8mb4");
    mysql_options(
        handle, MYSQL_INIT_COMMAND,
        "SET sql_mode = "
        "'ANSI_QUOTES,PIPES_AS_CONCAT,NO_BACKSLASH_ESCAPES,STRICT_ALL_TABLES,SIMULTANEOUS_ASSIGNMENT,"
        "NO_AUTO_VALUE_ON_ZERO', time_zone = '+00:00', collation_connection = utf8mb4_nopad_bin,"
        " max_recursive_iterations = 10000000, lock_wait_timeout = 30, innodb_lock_wait_timeout = 30");
    return mysql_real_connect(handle, "127.0.0.1", user, strcmp(user, "guarded") == 0 ? GUARDED_PASSWORD : "",
                              db->location, (unsigned)strtoul(db->port, NULL, 10), NULL,
                              CLIENT_MULTI_STATEMENTS)
               ? NULL
               : text("%s", mysql_error(handle));
}

static MYSQL *connect_as_root(const char *port, const char *database)
{
    Db db = {.location = database, .port = port};
    const char *error = connect_to(&db, "root");
    if (error) {
        mysql_close(db.handle);
        give_up("%s", error);
    }
    return db.handle;
}

static void write_trimmed(FILE *rows, const char *value, size_t size)
{
    if (memchr(value, '.', size)) {
        while (value[size - 1] == '0')
            size--;
        size -= value[size - 1] == '.';
    }
    write_text(rows, value, size);
}

static void write_value(FILE *rows, const char *value, size_t size, const MYSQL_FIELD *field)
{
    switch (field->type) {
    case MYSQL_TYPE_FLOAT:
        write_double(rows, strtof(value, NULL));
        break;
    case MYSQL_TYPE_DOUBLE:
        write_double(rows, strtod(value, NULL));
        break;
    case MYSQL_TYPE_BIT:
        fprintf(rows, "%d",
                (unsigned char)value[size - 1] + (size > 1 ? 256 * (unsigned char)value[size - 2] : 0));
        break;
    case MYSQL_TYPE_NEWDECIMAL:
    case MYSQL_TYPE_TIME:
    case MYSQL_TYPE_DATETIME:
    case MYSQL_TYPE_TIMESTAMP:
        write_trimmed(rows, value, size);
        break;
    default:
        if (field->charsetnr == BINARY_CHARSET && field->type != MYSQL_TYPE_DATE && !IS_NUM(field->type))
            write_bytes(rows, (const unsigned char *)value, size);
        else
            write_text(rows, value, size);
    }
}

/* dpr marks the columns in which it keeps instants. */
static bool is_instant(const MYSQL *asker, const MYSQL_FIELD *field)
{
    if (field->type != MYSQL_TYPE_DATETIME || !*field->org_table)
        return field->type == MYSQL_TYPE_TIMESTAMP;
    MYSQL *handle = connect_as_root(text("%u", asker->port), field->db);
    mysql_query(handle, text("SHOW FULL COLUMNS FROM \"%s\" WHERE Field = '%s' AND Comment = 'UTC'",
                             field->org_table, field->org_name));
    MYSQL_RES *marked = mysql_store_result(handle);
    const bool found = marked && mysql_num_rows(marked) > 0;
    mysql_free_result(marked);
    mysql_close(handle);
    return found;
}

static void write_rows(FILE *rows, const MYSQL *handle, MYSQL_RES *result)
{
    const unsigned count = mysql_num_fields(result);
    bool *zoned = allocate(count * sizeof *zoned);
    for (unsigned i = 0; i < count && mysql_num_rows(result) > 0; i++)
        zoned[i] = is_instant(handle, mysql_fetch_field_direct(result, i));
    for (MYSQL_ROW row; (row = mysql_fetch_row(result));) {
        for (unsigned i = 0; i < count; i++) {
            if (row[i])
                write_value(rows, row[i], mysql_fetch_lengths(result)[i],
                            mysql_fetch_field_direct(result, i));
            else
                write_null(rows);
            fputs(row[i] && zoned[i] ? "+00:00" : "", rows);
            putc(i + 1 < count ? '|' : ';', rows);
        }
    }
}

static const char *run(MYSQL *handle, const char *sql, FILE *rows)
{
    int status = mysql_real_query(handle, sql, strlen(sql));
    while (status == 0) {
        MYSQL_RES *result = mysql_store_result(handle);
        if (result && rows)
            write_rows(rows, handle, result);
        mysql_free_result(result);
        status = mysql_errno(handle) ? 1 : mysql_next_result(handle);
    }
    /* The error also gets the word that the other engines use for it. */
    const unsigned code = mysql_errno(handle);
    return status < 0 && code == 0 ? NULL
                                   : text("%s%s", mysql_error(handle),
                                          code == DUPLICATE_ENTRY ? " (unique constraint)"
                                          : code == NO_DEFAULT    ? " (not null constraint)"
                                                                  : "");
}

static void administer(const char *sql)
{
    const char *error = run(admin, sql, NULL);
    if (error)
        give_up("%s: %s", sql, error);
}

static void start(void)
{
    if (server.process)
        return;
    if (!server_script_start(&server, script_arguments)) {
        fputs("The MariaDB server did not start.\n", stderr);
        exit(EXIT_FAILURE);
    }
    admin = connect_as_root(server.port, NULL);
    administer("CREATE USER app, visitor, guarded IDENTIFIED BY '" GUARDED_PASSWORD "';"
               "GRANT ALL ON `%`.* TO app, guarded; GRANT PROCESS ON *.* TO app, guarded");
}

static void stop(void)
{
    if (admin) {
        mysql_close(admin);
        mysql_library_end();
    }
    server_script_stop(&server);
}

const char *mariadb_port(void)
{
    start();
    return server.port;
}

/* Also drops the databases that dpr has made, and ends the sessions that would block that. */
static void drop_all(void *unused)
{
    (void)unused;
    const char *error =
        run(admin,
            "BEGIN NOT ATOMIC DECLARE CONTINUE HANDLER FOR 1094 BEGIN END;"
            " FOR s IN (SELECT id FROM information_schema.processlist WHERE id <> connection_id() AND user "
            "<> 'system user')"
            " DO EXECUTE IMMEDIATE concat('KILL ', s.id); END FOR;"
            " FOR d IN (SELECT schema_name FROM information_schema.schemata"
            "  WHERE schema_name NOT IN ('mysql', 'information_schema', 'performance_schema'))"
            " DO EXECUTE IMMEDIATE concat('SET STATEMENT foreign_key_checks = 0 FOR DROP DATABASE `', "
            "d.schema_name, '`'); END FOR; END;"
            "PURGE BINARY LOGS BEFORE '2999-01-01'",
            NULL);
    if (error)
        fprintf(stderr, "dropping the databases: %s\n", error);
}

static size_t databases;

static void forget(void *unused)
{
    if (--databases == 0)
        drop_all(unused);
}

static void create(Db *db, const char *label)
{
    db->location = label;
    db->port = mariadb_port();
    db->name = text("mariadb://app@127.0.0.1:%s/%s", db->port, label);
    db->attributes =
        text("Driver=MariaDB Unicode;Server=127.0.0.1;Port=%s;Database=%s;User=app", server.port, label);
    administer(text("CREATE DATABASE `%s` COLLATE utf8mb4_nopad_bin", label));
    databases++;
    at_end(forget, NULL);
}

static void disconnect(Db *db)
{
    if (db->handle)
        mysql_close(db->handle);
    db->handle = NULL;
}

/* A dump, which is how one database of a server is restored. */
static void overwrite(Db *to, Db *from)
{
    const char *port = text("--port=%s", server.port);
    const Process *dump = finish(
        start_program(WORDS(text("%s/mariadb-dump", server.programs), "--no-defaults", "--host=127.0.0.1",
                            port, "--user=root", "--hex-blob", "--routines", from->location),
                      ""),
        DONE);
    disconnect(to);
    administer(text("DROP DATABASE `%s`; CREATE DATABASE `%s` COLLATE utf8mb4_nopad_bin", to->location,
                    to->location));
    finish(start_program(WORDS(text("%s/mariadb", server.programs), "--no-defaults", "--host=127.0.0.1", port,
                               "--user=root", to->location),
                         dump->out),
           DONE);
    assert_null(connect_to(to, NULL));
}

static const char *execute(Db *db, const char *sql, bool exact, FILE *rows)
{
    (void)exact;
    return *sql ? run(db->handle, mariadb_translate(sql), rows) : NULL;
}

static const char *observe(Db *db, const char *sql, FILE *outcome)
{
    MYSQL *handle = db->handle;
    MYSQL_RES *result = mysql_query(handle, sql) == 0 ? mysql_store_result(handle) : NULL;
    if (result)
        write_rows(outcome, handle, result);
    mysql_free_result(result);
    if (mysql_errno(handle)) {
        fprintf(outcome, " code %u", mysql_errno(handle));
        return text("%s", mysql_error(handle));
    }
    fprintf(outcome, " %llu changed, insert id %llu, %u warnings, %s, in transaction %u",
            mysql_affected_rows(handle), mysql_insert_id(handle), mysql_warning_count(handle),
            mysql_info(handle) ? mysql_info(handle) : "", handle->server_status & SERVER_STATUS_IN_TRANS);
    return NULL;
}

const Engine mariadb_engine = {
    .id = MARIADB,
    .name = "mariadb",
    .odbcinst_entry = "[MariaDB Unicode]\nDriver=libmaodbc.so\nThreading=0\n",
    .spellings =
        (const Spelling[]){
            {"{asn}", ""},
            {"{begin}", "BEGIN"},
            {"{bytes}", "longblob"},
            {"{x}'", "x'"},
            {"{serial key}", "integer AUTO_INCREMENT PRIMARY KEY"},
            {"{row version}",
             "(SELECT sum(rows_changed) FROM information_schema.table_statistics"
             " WHERE table_schema = database() AND table_name NOT LIKE 'dpr\\_%' ESCAPE '\\')"},
            {"{readers beside writers}", "DO 0"},
            {"{index names}", "SELECT DISTINCT index_name AS name FROM information_schema.statistics WHERE "
                              "table_schema = database()"},
            {"{triggers}", "SELECT trigger_name AS name, event_object_table AS owner"
                           " FROM information_schema.triggers WHERE trigger_schema = database()"},
            {"{waiting for a lock}",
             "SELECT count(*) FROM information_schema.global_status WHERE"
             " variable_name = 'INNODB_ROW_LOCK_CURRENT_WAITS' AND variable_value > 0"},
            {"{utc now}", "utc_timestamp()"},
            {NULL, NULL},
        },
    .tables_query =
        "SELECT concat('\"', replace(table_name, '\"', '\"\"'), '\"'), table_name LIKE 'IBMSNAP%'"
        " FROM information_schema.tables WHERE table_schema = database() AND table_type = 'BASE TABLE'",
    .objects_query =
        "SELECT concat_ws(' ', table_name, column_name, column_type, is_nullable) FROM "
        "information_schema.columns"
        "  WHERE table_schema = database()"
        " UNION ALL SELECT concat_ws(' ', table_name, index_name, column_name) FROM "
        "information_schema.statistics"
        "  WHERE table_schema = database()"
        " UNION ALL SELECT concat_ws(' ', table_name, constraint_name) FROM "
        "information_schema.referential_constraints"
        "  WHERE constraint_schema = database()"
        " UNION ALL SELECT concat_ws(' ', trigger_name, event_object_table, crc32(action_statement))"
        "  FROM information_schema.triggers WHERE event_object_schema = database() ORDER BY 1",
    .columns_query = "SELECT table_name, column_name, data_type FROM information_schema.columns"
                     " WHERE table_schema = database() ORDER BY table_name, ordinal_position",
    .stop = stop,
    .create = create,
    .connect = connect_to,
    .disconnect = disconnect,
    .overwrite = overwrite,
    .execute = execute,
    .observe = observe,
};
