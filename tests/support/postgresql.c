#include "tests/support/engine.h"
#include "tests/support/server_script.h"

#include <libpq-fe.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum {
    BOOL_OID = 16,
    BYTEA_OID = 17,
    FLOAT4_OID = 700,
    FLOAT8_OID = 701,
    INSTANT_OID = 1184,
    NUMERIC_OID = 1700
};

static const char server_script_program[] = SUPPORT_DIR "/postgres.sh";
static const char pooler_script_program[] = SUPPORT_DIR "/pgbouncer.sh";

static const char *const script_arguments[] = {
    server_script_program,
    "fsync=off",
    "full_page_writes=off",
    "wal_level=minimal",
    "max_wal_senders=0",
    "wal_init_zero=off",
    "autovacuum=off",
    "shared_buffers=32MB",
    "shared_preload_libraries=plpgsql",
    "jit=off",
    "max_prepared_transactions=2",
    NULL,
};

static ServerScript server;
static ServerScript pooler; /* only with DPR_TEST_POOLER */
static PGconn *admin;

static PGconn *open_connection(const char *port, const char *database, const char *role)
{
    const char *options = "-c DateStyle=ISO -c TimeZone=UTC -c IntervalStyle=postgres -c bytea_output=hex"
                          " -c extra_float_digits=3 -c client_min_messages=error -c lock_timeout=30s";
    return PQconnectdbParams(WORDS("host", "port", "dbname", "user", "client_encoding", "options"),
                             WORDS("127.0.0.1", port, database, role, "UTF8", options), 0);
}

static bool administer(const char *sql)
{
    PGresult *result = PQexec(admin, sql);
    bool done = PQresultStatus(result) == PGRES_COMMAND_OK;
    if (!done)
        fprintf(stderr, "%s: %s", sql, PQerrorMessage(admin));
    PQclear(result);
    return done;
}

static void start(void)
{
    if (server.process)
        return;
    const bool started = server_script_start(&server, script_arguments);
    if (started)
        admin = open_connection(server.port, "postgres", "postgres");
    /* What guarded creates belongs to app, so that scenarios can inspect it. */
    if (!started || !administer("CREATE ROLE app LOGIN; CREATE ROLE visitor LOGIN;"
                                "CREATE ROLE guarded LOGIN IN ROLE app PASSWORD '" GUARDED_PASSWORD "';"
                                "ALTER ROLE guarded SET role = app")) {
        fputs("The PostgreSQL server did not start.\n", stderr);
        exit(EXIT_FAILURE);
    }
    if (getenv("DPR_TEST_POOLER") &&
        !server_script_start(&pooler, WORDS(pooler_script_program, server.port, "pool_mode=transaction")))
        exit(EXIT_FAILURE);
}

static void stop(void)
{
    server_script_stop(&pooler);
    PQfinish(admin);
    server_script_stop(&server);
}

const char *postgresql_port(void)
{
    start();
    return server.port;
}

int postgresql_version(void)
{
    static int version;
    if (version > 0)
        return version;
    char line[128] = "";
    /* NOLINTNEXTLINE(cert-env33-c): the command is a constant. */
    FILE *output = popen("'" SUPPORT_DIR "/postgres.sh' --version", "r");
    if (!output || !fgets(line, sizeof line, output) || pclose(output) != 0) {
        fputs("No PostgreSQL server is installed.\n", stderr);
        exit(EXIT_FAILURE);
    }
    version = (int)strtol(line + strcspn(line, "123456789"), NULL, 10);
    return version;
}

const char *postgresql_program(const char *name)
{
    start();
    return text("%s/%s", server.programs, name);
}

/* DROP DATABASE sleeps for 100 ms if it finds a session, even one that is already on its way out. */
static void end_sessions(const char *database)
{
    const char *terminate = "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = $1";
    for (int tries = 0; tries < 20; tries++) {
        PGresult *result = PQexecParams(admin, terminate, 1, NULL, &database, NULL, NULL, 0);
        int sessions = PQntuples(result);
        PQclear(result);
        if (sessions == 0)
            return;
        nanosleep(&(struct timespec){.tv_nsec = 4000000}, NULL);
    }
}

static void drop(void *database)
{
    end_sessions(database);
    administer(text("DROP DATABASE IF EXISTS %s WITH (FORCE)", (const char *)database));
}

/* From version 15 the default is to copy through the log, which takes several times as long. */
static void create_from(const char *database, const char *template)
{
    const char *strategy = PQserverVersion(admin) >= 150000 ? "STRATEGY FILE_COPY" : "";
    assert_true(
        administer(text("CREATE DATABASE %s OWNER app TEMPLATE %s %s", database, template, strategy)));
}

static void name_database(Db *db, const char *port)
{
    db->name = text("postgresql://app@127.0.0.1:%s/%s", port, db->location);
    db->attributes = text("Driver=PostgreSQL Unicode;Servername=127.0.0.1;Port=%s;Database=%s;Username=app",
                          port, db->location);
}

static void stop_pooler(void *script)
{
    server_script_stop(script);
}

Db *postgresql_add_pooler(Db *db, const char *mode, int size)
{
    ServerScript *script = allocate(sizeof *script);
    at_end(stop_pooler, script);
    assert_true(
        server_script_start(script, WORDS(pooler_script_program, db->port, text("pool_mode=%s", mode),
                                          text("default_pool_size=%d", size), "server_reset_query=")));
    name_database(db, script->port);
    Db *pooled = allocate(sizeof *pooled);
    *pooled = *db;
    pooled->port = script->port;
    pooled->handle = NULL;
    return pooled;
}

static void create(Db *db, const char *label)
{
    start();
    db->location = label;
    db->port = server.port;
    name_database(db, pooler.process ? pooler.port : server.port);
    create_from(label, "template1");
    at_end(drop, text("%s", label));
}

static const char *connect(Db *db, const char *role)
{
    db->handle = open_connection(db->port, db->location, role ? role : "app");
    return PQstatus(db->handle) == CONNECTION_OK ? NULL : text("%s", PQerrorMessage(db->handle));
}

static void disconnect(Db *db)
{
    PQfinish(db->handle);
    db->handle = NULL;
}

static void overwrite(Db *to, Db *from)
{
    disconnect(to);
    disconnect(from);
    drop(text("%s", to->location));
    create_from(to->location, from->location);
    assert_null(connect(to, NULL));
    assert_null(connect(from, NULL));
}

static void write_decimal(FILE *rows, const char *value)
{
    size_t size = strlen(value);
    if (strchr(value, '.')) {
        while (value[size - 1] == '0')
            size--;
        size -= value[size - 1] == '.';
    }
    write_text(rows, value, size);
}

static void write_value(FILE *rows, const char *value, Oid type)
{
    switch (type) {
    case BOOL_OID:
        putc(*value == 't' ? '1' : '0', rows);
        break;
    case BYTEA_OID:
        fprintf(rows, "<%s>", value + 1);
        break;
    case FLOAT4_OID:
        write_double(rows, strtof(value, NULL));
        break;
    case FLOAT8_OID:
        write_double(rows, strtod(value, NULL));
        break;
    case NUMERIC_OID:
        write_decimal(rows, value);
        break;
    case INSTANT_OID:
        fprintf(rows, "%s%s", value, strchr(value, '+') ? ":00" : "");
        break;
    default:
        write_text(rows, value, strlen(value));
    }
}

static void write_rows(FILE *rows, const PGresult *result, bool exact)
{
    for (int row = 0; row < PQntuples(result); row++) {
        for (int i = 0, count = PQnfields(result); i < count; i++) {
            if (PQgetisnull(result, row, i))
                write_null(rows);
            else
                write_value(rows, PQgetvalue(result, row, i), exact ? InvalidOid : PQftype(result, i));
            putc(i + 1 < count ? '|' : ';', rows);
        }
    }
}

static const char *execute(Db *db, const char *sql, bool exact, FILE *rows)
{
    PGresult *result = PQexec(db->handle, sql);
    ExecStatusType status = PQresultStatus(result);
    write_rows(rows, result, exact);
    PQclear(result);
    return status == PGRES_COMMAND_OK || status == PGRES_TUPLES_OK ? NULL
                                                                   : text("%s", PQerrorMessage(db->handle));
}

static void write_notice(void *outcome, const char *notice)
{
    if (outcome)
        fputs(notice, outcome);
}

/* An error's detail is left out: the row that it names depends on where the rows lie in the table. */
static const char *observe(Db *db, const char *sql, FILE *outcome)
{
    PQsetErrorVerbosity(db->handle, PQERRORS_TERSE);
    PQsetNoticeProcessor(db->handle, write_notice, outcome);
    PGresult *result = PQexec(db->handle, sql);
    PQsetNoticeProcessor(db->handle, write_notice, NULL);
    const char *state = PQresultErrorField(result, PG_DIAG_SQLSTATE);
    write_rows(outcome, result, true);
    fprintf(outcome, " %s, transaction status %d", state ? state : PQcmdStatus(result),
            (int)PQtransactionStatus(db->handle));
    PQclear(result);
    return *PQerrorMessage(db->handle) ? text("%s", PQerrorMessage(db->handle)) : NULL;
}

/* OIDs from 16384 are those of objects made after initdb. */
const Engine postgresql_engine = {
    .id = POSTGRESQL,
    .name = "postgresql",
    .odbcinst_entry = "[PostgreSQL Unicode]\nDriver=psqlodbcw.so\nCommLog=0\n",
    .spellings =
        (const Spelling[]){
            {"{asn}", "asn."},
            {"{begin}", "BEGIN"},
            {"{bytes}", "bytea"},
            {"{x}'", "'\\x"},
            {"{serial key}", "integer GENERATED BY DEFAULT AS IDENTITY PRIMARY KEY"},
            {"{row id}", "ctid"},
            {"{row version}", "xmin, ctid"},
            {"{readers beside writers}", "SELECT"},
            {"{index names}", "SELECT indexname AS name FROM pg_indexes WHERE schemaname = 'public'"},
            {"{triggers}", "SELECT tgname AS name, tgrelid::regclass::text AS owner FROM pg_trigger WHERE "
                           "NOT tgisinternal"},
            {"{waiting for a lock}", "SELECT count(*) > 0 FROM pg_locks WHERE NOT granted"},
            {"{utc now}", "now() AT TIME ZONE 'UTC'"},
            {NULL, NULL},
        },
    .tables_query = "SELECT oid::regclass::text, relnamespace::regnamespace::text = 'asn' FROM pg_class"
                    " WHERE oid >= 16384 AND relkind IN ('r', 'p') AND relpersistence <> 't'"
                    " AND NOT relispartition ORDER BY 1",
    .objects_query =
        "SELECT nspname::text FROM pg_namespace WHERE oid >= 16384 AND nspname !~ '^pg_'"
        " UNION ALL SELECT concat_ws(' ', oid::regclass, relkind, relacl, (SELECT string_agg(attname || ' ' "
        "||"
        "   format_type(atttypid, atttypmod), ', ' ORDER BY attnum) FROM pg_attribute"
        "   WHERE attrelid = c.oid AND attnum > 0))"
        "  FROM pg_class c WHERE oid >= 16384 AND relnamespace::regnamespace::text !~ '^pg_'"
        " UNION ALL SELECT oid::regprocedure::text FROM pg_proc WHERE oid >= 16384"
        " UNION ALL SELECT oid::regtype::text FROM pg_type WHERE oid >= 16384 AND typtype IN ('d', 'e')"
        " UNION ALL SELECT pg_get_constraintdef(oid) FROM pg_constraint WHERE oid >= 16384"
        " UNION ALL SELECT pg_get_triggerdef(oid) FROM pg_trigger WHERE NOT tgisinternal"
        " UNION ALL SELECT evtname FROM pg_event_trigger ORDER BY 1",
    .columns_query =
        "SELECT relname, attname, atttypid::regtype FROM pg_class c JOIN pg_attribute"
        " ON attrelid = c.oid WHERE relnamespace = 'public'::regnamespace AND relkind IN ('r', 'p')"
        " AND NOT relispartition AND attnum > 0 AND NOT attisdropped ORDER BY relname, attnum",
    .stop = stop,
    .create = create,
    .connect = connect,
    .disconnect = disconnect,
    .overwrite = overwrite,
    .execute = execute,
    .observe = observe,
};
