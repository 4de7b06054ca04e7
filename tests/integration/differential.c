/* An application cannot tell whether dpr follows its database. Each statement of a random program runs on a
 * plain database and then on the followed one, and both must answer alike. The target must catch up, too.
 *
 * The statements are in tests/applications/library*.txt, and library.txt explains their form. A round runs
 * each of their sections once. DPR_TEST_SEED chooses the order and the values, DPR_TEST_ROUNDS the number of
 * rounds, and DPR_TEST_ONLY keeps only the settings and tasks whose name contains its text. */
#include "tests/support/columns.h"
#include "tests/support/scenario.h"
#include "tests/support/sections.h"

#include <libpq-fe.h>
#include <sqlite3.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    LONGEST_PAUSE_MICROSECONDS = 40000,
    MOST_WRITES = 6,
    PRINTED_BYTES = 30000,
    HUNG_SECONDS = 300
};

typedef enum {
    MAIN,
    OTHER,
    GUEST,
    ADMIN,
    CLIENTS
} Client;

static const char *const client_prefixes[CLIENTS] = {"main: ", "other: ", "guest: ", "admin: "};

/* One of the two databases, with the application's connections to it. */
typedef struct {
    Db *db; /* only for comparing */
    Db clients[CLIENTS];
    sqlite3_stmt *cursor;
} Side;

/* Gives out each number below `count` once, in random order, before it repeats any. */
typedef struct {
    size_t *numbers;
    size_t count;
    size_t left;
} Shuffle;

typedef struct {
    Side plain;
    Side followed;
    Process *replicator;
    Random rng;
    const char **writes;
    Shuffle write_order;
    Sections transactions;
    Shuffle transaction_order;
    const char *log; /* a file of the lines that have run */
    long long stops; /* cycles that found the source replaced */
    int serial;
    int writes_run;
    int writes_failed;
    bool passed;
} Program;

static Shuffle shuffle_of(size_t count)
{
    Shuffle shuffle = {allocate(count * sizeof(size_t)), count, 0};
    for (size_t i = 0; i < count; i++)
        shuffle.numbers[i] = i;
    return shuffle;
}

static size_t shuffle_next(Shuffle *shuffle, Random *rng)
{
    if (shuffle->left == 0)
        shuffle->left = shuffle->count;
    size_t *place = &shuffle->numbers[random_below(rng, (int)shuffle->left--)];
    const size_t number = *place;
    *place = shuffle->numbers[shuffle->left];
    return shuffle->numbers[shuffle->left] = number;
}

/* ---- One line on one database ---- */

static char *replaced(const char *line, const char *token, const char *value)
{
    Builder *result = builder_open();
    for (const char *at = NULL; (at = strstr(line, token)); line = at + strlen(token))
        fprintf(result->out, "%.*s%s", (int)(at - line), line, value);
    fputs(line, result->out);
    return builder_close(result);
}

static void open_connection(Db *db, const char *role)
{
    const char *error = db->handle ? NULL : db->engine->connect(db, role);
    if (error)
        give_up("%s: %s", db->name, error);
}

static Db *connection(Side *side, Client client)
{
    const char *superuser = side->db->engine->id == POSTGRESQL ? "postgres" : "root";
    open_connection(&side->clients[client], client == GUEST ? "visitor" : client == ADMIN ? superuser : NULL);
    return &side->clients[client];
}

static void close_side(void *argument)
{
    Side *side = argument;
    sqlite3_finalize(side->cursor);
    side->cursor = NULL;
    for (Client client = 0; client < CLIENTS; client++)
        side->db->engine->disconnect(&side->clients[client]);
    side->db->engine->disconnect(side->db);
}

static void open_side(Side *side, Db *db)
{
    side->db = db;
    for (Client client = 0; client < CLIENTS; client++) {
        side->clients[client] = *db;
        side->clients[client].handle = NULL;
    }
    at_end(close_side, side);
}

static const char *run_shell(const Db *db, const char *command, FILE *outcome)
{
    const char *path = db->engine->id == POSTGRESQL ? postgresql_program("") : "/usr/bin";
    const char *port = db->port ? db->port : "";
    Process *shell =
        start_program(WORDS("/bin/sh", "-ec",
                            text("export PATH='%s':$PATH PGHOST=127.0.0.1 PGUSER=app PGPORT=%s;"
                                 " LOGIN='--no-defaults --host=127.0.0.1 --user=app --port=%s'; %s",
                                 path, port, port, command)),
                      "");
    eventually(has_ended(shell));
    fprintf(outcome, "%s%s", shell->out, shell->err);
    return shell->status == DONE ? NULL : text("exit status %d", shell->status);
}

/* Writes into the blob of the ticket that the query selects, if there is one. */
static int write_blob(Db *db, const char *select)
{
    const long long id = strtoll(query(db, select), NULL, 10);
    const unsigned char bytes[] = {(unsigned char)id, 0, (unsigned char)strlen(select), 0xff};
    sqlite3_blob *blob = NULL;
    int result = sqlite3_blob_open(db->handle, "main", "ticket", "body", id, 1, &blob);
    if (result == SQLITE_OK)
        result = sqlite3_blob_write(blob, bytes, sizeof bytes, 1);
    const int closed = sqlite3_blob_close(blob);
    return result == SQLITE_OK ? closed : result;
}

/* Returns SQLite's result code. */
static int call_sqlite(Side *side, Db *db, const char *command, FILE *outcome)
{
    const char *rest = NULL;
    if ((rest = after_prefix(command, ".blob ")))
        return write_blob(db, rest);
    if ((rest = after_prefix(command, ".cursor ")))
        return sqlite3_prepare_v2(db->handle, rest, -1, &side->cursor, NULL);
    if (strcmp(command, ".fetch") == 0) {
        const int result = sqlite3_step(side->cursor);
        fprintf(outcome, "%d", sqlite3_column_int(side->cursor, 0));
        return result == SQLITE_ROW || result == SQLITE_DONE ? SQLITE_OK : result;
    }
    if (strcmp(command, ".close") == 0) {
        const int result = sqlite3_finalize(side->cursor);
        side->cursor = NULL;
        return result;
    }
    if (strcmp(command, ".no double-quoted strings") == 0)
        return sqlite3_db_config(db->handle, SQLITE_DBCONFIG_DQS_DML, 0, NULL);
    if (strcmp(command, ".defensive") == 0)
        return sqlite3_db_config(db->handle, SQLITE_DBCONFIG_DEFENSIVE, 1, NULL);
    give_up("unknown command: %s", command);
}

static const char *perform(Side *side, Client client, const char *line, FILE *outcome)
{
    if (after_prefix(line, ".shell "))
        return run_shell(side->db, after_prefix(line, ".shell "), outcome);
    Db *db = connection(side, client);
    if (*line != '.')
        return db->engine->observe(db, line, outcome);
    const int result = call_sqlite(side, db, line, outcome);
    return result == SQLITE_OK ? NULL : sqlite3_errstr(result);
}

/* The name of the database, which some answers contain, is taken out. */
static const char *outcome_of(Side *side, Client client, const char *line)
{
    Builder *outcome = builder_open();
    const char *error = perform(side, client, replaced(line, "$DB", side->db->location), outcome->out);
    if (error)
        fprintf(outcome->out, "; failed: %s", error);
    return replaced(builder_close(outcome), side->db->location, "$DB");
}

/* ---- One line on both ---- */

static const char *error_in(const char *outcome)
{
    const char *error = strstr(outcome, "; failed: ");
    return error ? error : "";
}

/* A statement that is misspelt would fail alike on both sides, and test nothing. A savepoint may be missing
 * because its transaction had failed before it. */
static bool is_mistake(const char *outcome)
{
    const char *error = error_in(outcome);
    for (const char *const *words = WORDS("syntax", "no such", "not exist", "doesn't exist", "unknown",
                                          "already exists", "denied", "exit status");
         *words; words++)
        if (mentions(error, *words) && !mentions(error, "savepoint"))
            return true;
    return false;
}

/* Returns whether the line succeeded. */
static bool compare(Program *program, Client client, const char *pattern)
{
    const void *mark = fixture_mark();
    const bool counts_may_differ = *pattern == '?';
    char *line = replaced(pattern + counts_may_differ, "~", text("%d", ++program->serial));
    const char chosen = (char)('0' + random_below(&program->rng, 10));
    for (char *c = line; (c = strpbrk(c, "#^"));)
        *c = (char)(*c == '^' ? chosen : '0' + random_below(&program->rng, 10));
    append_file(program->log, text("%s%s\n", client == MAIN ? "" : client_prefixes[client], line));

    const char *plain = outcome_of(&program->plain, client, line);
    if (is_mistake(plain))
        give_up("the test has a wrong statement: %s\n  %s", line, plain);
    const char *followed = outcome_of(&program->followed, client, line);
    if (counts_may_differ ? strcmp(error_in(plain), error_in(followed)) != 0 : strcmp(plain, followed) != 0)
        give_up("the application noticed dpr: %s\n     plain: %.1500s\n  followed: %.1500s", line, plain,
                followed);
    const bool succeeded = !*error_in(plain);
    fixture_release(mark);
    return succeeded;
}

/* On PostgreSQL an error ends the whole transaction. Most writes get a savepoint, so that some commit. */
static void write_at_random(Program *program, Client client)
{
    for (int count = 1 + random_below(&program->rng, MOST_WRITES); count > 0; count--) {
        const Db *db = connection(&program->plain, client);
        const bool guarded = db->engine->id == POSTGRESQL &&
                             PQtransactionStatus(db->handle) == PQTRANS_INTRANS &&
                             random_below(&program->rng, 8) > 0;
        if (guarded)
            compare(program, client, "SAVEPOINT attempt");
        const bool succeeded =
            compare(program, client, program->writes[shuffle_next(&program->write_order, &program->rng)]);
        if (guarded)
            compare(program, client, succeeded ? "RELEASE attempt" : "ROLLBACK TO attempt");
        program->writes_run++;
        program->writes_failed += !succeeded;
    }
}

static const char *target_difference(void *unused)
{
    (void)unused;
    return column_difference(source, target);
}

static void catch_up(Program *program)
{
    open_connection(program->plain.db, NULL);
    open_connection(source, NULL);
    const char *found = column_difference(program->plain.db, source);
    if (found)
        give_up("the followed database has other rows than the plain one: %s", found);
    await_no_difference(program->replicator, source, "tally", target_difference, NULL);
}

/* A copy of the file lacks what dpr wrote to the old one afterwards. The set then stops, as after a restore.
 */
static void go_on_with_new_file(Program *program)
{
    const char *stops = "SELECT count(*) FROM {asn}ibmsnap_applytrail WHERE apperrm LIKE 'DPR0501%'";
    open_connection(source, NULL);
    while_running(program->replicator, !target_difference(NULL) || number(target, stops) > program->stops);
    if (target_difference(NULL))
        request_refresh();
    catch_up(program);
    program->stops = number(target, stops);
}

static void run_section(Program *program, const Section *section);

static void run_transaction(Program *program)
{
    run_section(program,
                &program->transactions.items[shuffle_next(&program->transaction_order, &program->rng)]);
}

/* False if the line is no command for the program as a whole. */
static bool run_command(Program *program, Client client, const char *line)
{
    if (strcmp(line, ".write") == 0) {
        write_at_random(program, client);
    } else if (strcmp(line, ".pause") == 0) {
        usleep((useconds_t)random_below(&program->rng, LONGEST_PAUSE_MICROSECONDS));
    } else if (strcmp(line, ".long pause") == 0) {
        /* MariaDB dates DDL in whole seconds, and dpr waits for the next. */
        usleep(LONGEST_PAUSE_MICROSECONDS * (source->engine->id == MARIADB ? 40 : 10));
    } else if (strcmp(line, ".catch up") == 0) {
        append_file(program->log, ".catch up\n");
        catch_up(program);
    } else if (strcmp(line, ".new file") == 0) {
        go_on_with_new_file(program);
    } else if (strcmp(line, ".stop") == 0) {
        append_file(program->log, ".stop\n");
        close_side(&program->plain);
        close_side(&program->followed);
    } else {
        return false;
    }
    return true;
}

static void run_section(Program *program, const Section *section)
{
    alarm(HUNG_SECONDS);
    append_file(program->log, text("== %s\n", section->name));
    for (size_t i = 0; i < section->count; i++) {
        const char *line = section->lines[i];
        Client client = CLIENTS - 1;
        while (client > MAIN && !after_prefix(line, client_prefixes[client]))
            client--;
        line += client == MAIN ? 0 : strlen(client_prefixes[client]);
        if (!run_command(program, client, line))
            compare(program, client, line);
    }
}

/* ---- The program ---- */

static bool is_chosen(const Section *section)
{
    const char *only = getenv("DPR_TEST_ONLY");
    return !only || strstr(section->name, only);
}

static void run_with_setting(Program *program, const Section *setting)
{
    run_section(program, setting);
    write_at_random(program, MAIN);
    run_transaction(program);
    append_file(program->log, "main: reconnects\n");
    source->engine->disconnect(&program->plain.clients[MAIN]);
    source->engine->disconnect(&program->followed.clients[MAIN]);
}

/* A task may cause a reload, which would hide a change that dpr lost before it. So most begin when the target
 * has caught up. The others meet dpr while it is still busy with the last one. */
static void run_round(Program *program, Sections settings, Sections tasks)
{
    Shuffle order = shuffle_of(settings.count + tasks.count);
    for (size_t i = 0; i < order.count; i++) {
        const size_t next = shuffle_next(&order, &program->rng);
        const Section *section =
            next < tasks.count ? &tasks.items[next] : &settings.items[next - tasks.count];
        if (!is_chosen(section))
            continue;
        if (next >= tasks.count) {
            run_with_setting(program, section);
            continue;
        }
        if (random_below(&program->rng, 3) > 0)
            run_command(program, MAIN, ".catch up");
        run_section(program, section);
        run_transaction(program);
    }
}

static void print_program(void *argument)
{
    const Program *program = argument;
    if (program->passed)
        return;
    const char *seed = getenv("DPR_TEST_SEED");
    fprintf(stderr, "The program of DPR_TEST_SEED=%s ended with:\n%s", seed ? seed : "1",
            read_file_end(program->log, PRINTED_BYTES));
}

static Sections library(const char *kind)
{
    return sections_read("library", source->engine, kind);
}

static void read_writes(Program *program)
{
    const Sections groups = library("writes");
    size_t count = 0;
    for (size_t i = 0; i < groups.count; i++)
        count += groups.items[i].count;
    program->writes = allocate(count * sizeof *program->writes);
    program->write_order = shuffle_of(count);
    for (size_t i = 0; i < groups.count; i++)
        for (size_t j = 0; j < groups.items[i].count; j++)
            program->writes[--count] = groups.items[i].lines[j];
}

static Program *open_program(unsigned stream)
{
    Program *program = allocate(sizeof *program);
    program->rng = random_seeded(stream);
    program->serial = 100;
    program->log = scratch("../output/program");
    append_file(program->log, "");
    at_end(print_program, program);
    open_side(&program->plain, new_database(source->engine, "unwatched"));
    open_side(&program->followed, source);
    read_writes(program);
    program->transactions = library("transaction");
    program->transaction_order = shuffle_of(program->transactions.count);
    return program;
}

static void run_all(Program *program, Sections sections)
{
    for (size_t i = 0; i < sections.count; i++)
        run_section(program, &sections.items[i]);
}

/* The application already runs while dpr sets up and loads. */
static void run_program(Program *program)
{
    const char *asked = getenv("DPR_TEST_ROUNDS");
    const long rounds = asked ? strtol(asked, NULL, 10) : 1;
    run_all(program, library("tables"));
    run_all(program, library("rows"));
    program->replicator = dpr_in_background("replicate", source->name, target->name, "--name", "Q");
    for (size_t i = 0; i < program->transactions.count; i++)
        run_transaction(program);
    catch_up(program);

    for (long round = 0; round < rounds; round++)
        run_round(program, library("setting"), library("task"));
    catch_up(program);
    stop_with(program->replicator, SIGTERM, DONE);
    assert_true(program->writes_failed > 0 && program->writes_failed < program->writes_run * 3 / 4);
    program->passed = true;
}

SCENARIO(an_application_does_not_notice_dpr, ANY, ANY)
{
    run_program(open_program(1));
}

SCENARIO(an_application_in_wal_mode_does_not_notice_dpr, SQLITE, SQLITE)
{
    Program *program = open_program(2);
    compare(program, MAIN, "PRAGMA journal_mode = WAL");
    run_program(program);
}
