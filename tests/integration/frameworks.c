/* Migrations as Rails, Django, Alembic, Prisma and the online schema change tools write them, beside a
 * writer. The statements are in tests/applications/migrations*.txt, and migrations.txt explains their form.
 * DPR_TEST_ONLY keeps only the migrations whose name contains its text, which should be a table's name. */
#include "tests/support/columns.h"
#include "tests/support/journal.h"
#include "tests/support/scenario.h"
#include "tests/support/sections.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    AUTHORS = 5,
    FIRST_ROWS = 12,
    WRITER_PAUSE_MICROSECONDS = 8000,
    LATEST_KILL_MICROSECONDS = 150000,
    KILLS_AFTER_A_MIGRATION = 2,
    HUNG_SECONDS = 300
};

/* ---- The application ---- */

typedef struct {
    Db *db;
    Random rng;
    const char *table;
    int serial;
    pthread_t thread;
    bool running;
    atomic_bool stop;
    atomic_int attempts;
    char error[512];
} Writer;

/* NULL leaves the column to its default. A number is also the id of an author, and a text is unique. */
static const char *value_for(Writer *writer, const TableColumn *column)
{
    const int number = 1 + random_below(&writer->rng, AUTHORS);
    if (strcmp(column->table, writer->table) != 0 || strcmp(column->name, "id") == 0 ||
        strcmp(column->name, "version") == 0)
        return NULL;
    if (mentions(column->type, "bool") || mentions(column->type, "tinyint"))
        return number % 2 ? "TRUE" : "FALSE";
    if (mentions(column->type, "int"))
        return text("%d", number);
    if (mentions(column->type, "numeric") || mentions(column->type, "decimal"))
        return text("%d.25", number);
    return mentions(column->type, "char") || mentions(column->type, "text") ? text("'%d'", writer->serial)
                                                                            : NULL;
}

/* The application uses each column as soon as it exists. */
static const char *write_row(Writer *writer, long long id, bool is_new)
{
    const TableColumns columns = user_columns(writer->db);
    const char *names = "";
    const char *values = "";
    const char *assignments = "";
    for (const TableColumn *column = columns.items; column < columns.items + columns.count; column++) {
        const char *value = value_for(writer, column);
        if (!value)
            continue;
        names = text("%s, \"%s\"", names, column->name);
        values = text("%s, %s", values, value);
        assignments = text("%s, \"%s\" = %s", assignments, column->name, value);
    }
    return text("%s; %s",
                is_new ? text("INSERT INTO \"%s\" (id, version%s) VALUES (%lld, %d%s)", writer->table, names,
                              id, writer->serial, values)
                       : text("UPDATE \"%s\" SET version = %d%s WHERE id = %lld", writer->table,
                              writer->serial, assignments, id),
                journal_entry(writer->table, is_new ? 'I' : 'U', id, writer->serial));
}

/* The first statement keeps DDL away, so that the columns stay as the transaction finds them. */
static const char *transact(Writer *writer, bool inserts)
{
    const char *row = NULL;
    const char *error =
        try_query(writer->db,
                  text("{begin}; UPDATE \"%s\" SET version = 0 WHERE 1 = 0;"
                       " SELECT id, version FROM \"%s\" ORDER BY version DESC LIMIT 1 OFFSET %d",
                       writer->table, writer->table, random_below(&writer->rng, FIRST_ROWS)),
                  &row);
    if (error)
        return error;
    char *rest = NULL;
    const long long id = strtoll(row, &rest, 10);
    const int choice = random_below(&writer->rng, 4);
    writer->serial++;
    const char *statements = inserts || !*row || choice == 0 ? write_row(writer, writer->serial, true)
                             : choice > 1
                                 ? write_row(writer, id, false)
                                 : text("DELETE FROM \"%s\" WHERE id = %lld; %s", writer->table, id,
                                        journal_entry(writer->table, 'D', id, strtoll(rest + 1, NULL, 10)));
    return try_sql(writer->db, text("%s; COMMIT", statements));
}

/* Prisma rebuilds a SQLite table outside a transaction, so for a moment there is none. */
static void *write_until_stopped(void *argument)
{
    Writer *writer = argument;
    while (!writer->stop) {
        const char *error = transact(writer, false);
        if (error)
            try_sql(writer->db, "ROLLBACK");
        if (error && !*writer->error && strcmp(error, text("no such table: %s", writer->table)) != 0)
            snprintf(writer->error, sizeof writer->error, "%s", error);
        fixture_end();
        writer->attempts++;
        usleep(
            (useconds_t)(WRITER_PAUSE_MICROSECONDS + random_below(&writer->rng, WRITER_PAUSE_MICROSECONDS)));
    }
    return NULL;
}

static void start_writer(Writer *writer)
{
    writer->stop = false;
    assert_int_equal(pthread_create(&writer->thread, NULL, write_until_stopped, writer), 0);
    writer->running = true;
}

static void join_writer(void *argument)
{
    Writer *writer = argument;
    writer->stop = true;
    if (writer->running)
        pthread_join(writer->thread, NULL);
    writer->running = false;
}

static void stop_writer(Writer *writer)
{
    join_writer(writer);
    if (*writer->error)
        give_up("a write to %s failed: %s", writer->table, writer->error);
}

static void await_writes(const Writer *writer)
{
    const int before = writer->attempts;
    eventually(writer->attempts >= before + 2);
}

/* ---- dpr ---- */

/* The migrations take these in turn. The target's engine chooses the first, so that a source's three pairs
 * run each migration in each mode. */
typedef enum {
    APPLY_RUNS,
    APPLY_IS_STOPPED, /* until the migration has ended */
    APPLY_IS_KILLED,
    MODES
} Mode;

typedef struct {
    const char *qualifier;
    Db *db;
    Process *process; /* NULL while it is stopped */
} Follower;

typedef struct {
    Mode mode;
    Random rng;
    Writer writer;
    Db *migrator;
    Follower followers[2]; /* the copy, and the history while there is one */
    int follower_count;
    const char *migration; /* the name of the one under way */
    bool is_locking;       /* it is within a transaction or LOCK TABLES */
} Deployment;

static void start_follower(Follower *follower)
{
    follower->process = dpr_in_background("apply", follower->qualifier, "--control", follower->db->name);
}

/* Until it has said that it runs, a program may not yet handle the signal. */
static void stop_follower(Follower *follower)
{
    if (!follower->process)
        return;
    while_running(follower->process, strstr(read_file(text("%s.err", follower->process->files)), "ASN1045"));
    stop_with(follower->process, SIGTERM, DONE);
    follower->process = NULL;
}

/* A kill while MariaDB's triggers are being replaced is a gap, which would stop the history now and then. */
static void kill_a_follower(Deployment *deployment)
{
    Follower *follower = &deployment->followers[random_below(&deployment->rng, deployment->follower_count)];
    usleep((useconds_t)random_below(&deployment->rng, LATEST_KILL_MICROSECONDS));
    if (source->engine->id == MARIADB && deployment->follower_count > 1)
        return;
    stop_with(follower->process, SIGKILL, KILLED);
    start_follower(follower);
}

static const char *copy_difference(void *unused)
{
    (void)unused;
    const TableColumns columns = user_columns(source);
    const char *found = NULL;
    for (const TableColumn *column = columns.items; column < columns.items + columns.count && !found;
         column++)
        if (strcmp(column->name, "id") == 0 && strcmp(column->table, "author") != 0)
            found = table_difference(source, target, column->table);
    return found;
}

/* The copy keeps the columns that its source has dropped. In all else, `dpr diff` must find it alike. */
static const char *schema_difference(void *unused)
{
    (void)unused;
    Process *diff = dpr_in_background("diff", source->name, target->name);
    eventually(has_ended(diff));
    assert_true(diff->status == DONE || diff->status == FOUND);
    char *rest = text("%s", diff->out);
    for (const char *line = NULL; (line = strsep(&rest, "\n"));)
        if (after_prefix(line, "-- ") && !after_prefix(line, "-- On ") &&
            !strstr(line, "Dropping it loses its values"))
            return line;
    return NULL;
}

static const char *archive_difference(void *argument)
{
    Deployment *deployment = argument;
    const char *table = deployment->writer.table;
    return history_difference(source, table, deployment->followers[1].db, table);
}

static void catch_up(Deployment *deployment)
{
    stop_writer(&deployment->writer);
    await_no_difference(deployment->followers[0].process, source, "author", copy_difference, NULL);
    if (deployment->follower_count > 1)
        await_no_difference(deployment->followers[1].process, source, "author", archive_difference,
                            deployment);
}

/* ---- Migrations ---- */

static void run_statement(Db *db, const char *statement)
{
    Builder *outcome = builder_open();
    const char *error = db->engine->observe(db, statement, outcome->out);
    builder_close(outcome);
    if (error)
        give_up("%s: %s", statement, error);
}

static void run_step(Deployment *deployment, const char *line)
{
    if (strcmp(line, ".catch up") == 0) {
        if (deployment->mode != APPLY_IS_STOPPED) {
            catch_up(deployment);
            start_writer(&deployment->writer);
        }
        return;
    }
    run_statement(deployment->migrator, line);
    if (after_prefix(line, "BEGIN") || after_prefix(line, "LOCK TABLES"))
        deployment->is_locking = true;
    else if (after_prefix(line, "COMMIT") || after_prefix(line, "UNLOCK TABLES"))
        deployment->is_locking = false;
    if (!deployment->is_locking)
        await_writes(&deployment->writer);
    if (deployment->mode == APPLY_IS_KILLED && random_below(&deployment->rng, 8) == 0)
        kill_a_follower(deployment);
}

static const char *table_of(const Section *section)
{
    return text("%.*s", (int)strcspn(section->name, ","), section->name);
}

static void migrate(Deployment *deployment, const Section *migration)
{
    alarm(HUNG_SECONDS);
    deployment->migration = migration->name;
    deployment->writer.table = table_of(migration);
    for (int i = 0; i < deployment->follower_count && deployment->mode == APPLY_IS_STOPPED; i++)
        stop_follower(&deployment->followers[i]);
    for (int i = 0; i < deployment->follower_count && deployment->mode != APPLY_IS_STOPPED; i++)
        if (!deployment->followers[i].process)
            start_follower(&deployment->followers[i]);
    start_writer(&deployment->writer);
    await_writes(&deployment->writer);
    for (size_t i = 0; i < migration->count; i++)
        run_step(deployment, migration->lines[i]);
    for (int i = 0; i < KILLS_AFTER_A_MIGRATION && deployment->mode == APPLY_IS_KILLED; i++)
        kill_a_follower(deployment);
    for (int i = 0; i < deployment->follower_count && deployment->mode == APPLY_IS_STOPPED; i++)
        start_follower(&deployment->followers[i]);
    await_writes(&deployment->writer);
    catch_up(deployment);
    deployment->migration = NULL;
    deployment->mode = (deployment->mode + 1) % MODES;
}

static void migrate_all(Deployment *deployment, const char *kind)
{
    const char *only = getenv("DPR_TEST_ONLY");
    const Sections migrations = sections_read("migrations", source->engine, kind);
    for (size_t i = 0; i < migrations.count; i++)
        if (!only || strstr(migrations.items[i].name, only))
            migrate(deployment, &migrations.items[i]);
}

static void create_tables(Writer *writer)
{
    journal_create(source);
    sql(source, "CREATE TABLE author (id integer PRIMARY KEY, name varchar(20))");
    fill(source, "author", AUTHORS, "n, 'at the source'");
    const Sections tables = sections_read("migrations", source->engine, "table");
    for (const Section *table = tables.items; table < tables.items + tables.count; table++) {
        for (size_t i = 0; i < table->count; i++)
            run_statement(source, table->lines[i]);
        writer->table = table_of(table);
        for (int i = 0; i < FIRST_ROWS; i++)
            assert_null(transact(writer, true));
    }
}

/* A migration that has failed may hold a lock for which the writer waits. */
static void end_deployment(void *argument)
{
    Deployment *deployment = argument;
    if (deployment->migration)
        fprintf(stderr, "Apply was %s during the migration of %s\n",
                WORDS("running", "stopped", "killed")[deployment->mode], deployment->migration);
    source->engine->disconnect(deployment->migrator);
    join_writer(&deployment->writer);
}

/* No migration alters the table author. A reload would undo the change that its copy gets here. */
SCENARIO(migrations_pass_while_apply_runs_stops_or_is_killed, ANY, ANY)
{
    Deployment *deployment = allocate(sizeof *deployment);
    Db *archive = new_database(target->engine, "archive");
    *deployment = (Deployment){.mode = (Mode)(target->engine->id / 2),
                               .rng = random_seeded(1),
                               .writer = {.db = connect_as(source, NULL), .rng = random_seeded(2)},
                               .migrator = connect_as(source, source->engine->id == MARIADB ? "root" : NULL),
                               .followers = {{"Q", target, NULL}, {"H", archive, NULL}},
                               .follower_count = 2};
    at_end(end_deployment, deployment);
    create_tables(&deployment->writer);
    replicate_with(NULL);
    dpr(DONE, "replicate", source->name, archive->name, "--exclude", "journal", "--type", "history", "--name",
        "H", "--once");
    sql(target, "UPDATE author SET name = 'at the target'");

    const long long loads = refreshes();
    migrate_all(deployment, "migration");
    if (source->engine->id != MARIADB && refreshes() > loads)
        give_up("a table was read again: %s",
                query(target, "SELECT refresh_reason FROM {asn}ibmsnap_applytrail WHERE full_refresh = 'Y'"));

    stop_follower(&deployment->followers[--deployment->follower_count]);
    dpr(DONE, "unreplicate", source->name, archive->name, "--name", "H");
    migrate_all(deployment, "rewrite");
    if (deployment->followers[0].process)
        await_no_difference(deployment->followers[0].process, source, "author", schema_difference, NULL);
    stop_follower(&deployment->followers[0]);
    assert_rows(target, "SELECT DISTINCT name FROM author", "at the target");
}
