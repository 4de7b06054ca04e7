/* Random DDL among random writes. Whenever Apply runs, is killed or stays away, its targets end up right.
 *
 * DPR_TEST_SEED chooses another program, and DPR_TEST_ROUNDS its length. */
#include "tests/support/columns.h"
#include "tests/support/journal.h"
#include "tests/support/random_table.h"
#include "tests/support/scenario.h"

#include <stdlib.h>
#include <unistd.h>

enum {
    DEFAULT_ROUNDS = 7,
    MOST_CHANGES = 4,
    LATEST_KILL_MICROSECONDS = 120000,
    HUNG_SECONDS = 300
};

typedef struct {
    Random rng;
    RandomTable *tables[2];
    int table_count;
    bool may_refresh; /* for a change since the copy's last cycle */
    bool has_history;
    bool passed;
} Trial;

static void print_statements(void *argument)
{
    const Trial *trial = argument;
    if (!trial->passed)
        fprintf(stderr, "The last statements were:\n%s", random_table_log(trial->tables[0]));
}

static Trial *open_trial(unsigned stream, RandomTableKind kind)
{
    Trial *trial = allocate(sizeof *trial);
    trial->rng = random_seeded(stream);
    trial->has_history = kind == TABLE_WITH_HISTORY;
    journal_create(source);
    trial->tables[trial->table_count++] = random_table_create(source, &trial->rng, "item", kind);
    at_end(print_statements, trial);
    return trial;
}

static long round_count(void)
{
    const char *asked = getenv("DPR_TEST_ROUNDS");
    return asked ? strtol(asked, NULL, 10) : DEFAULT_ROUNDS;
}

static void change_tables(Trial *trial)
{
    Random *rng = &trial->rng;
    alarm(HUNG_SECONDS);
    for (int count = 1 + random_below(rng, MOST_CHANGES); count > 0; count--) {
        RandomTable *table = trial->tables[random_below(rng, trial->table_count)];
        if (random_below(rng, 3) > 0)
            random_table_write(table, source, rng);
        trial->may_refresh |= random_table_alter(table, source, rng).may_refresh;
        if (random_below(rng, 4) > 0)
            random_table_write(table, source, rng);
    }
}

/* A kill while MariaDB's triggers are being replaced is a gap, which would stop a history now and then. */
static void kill_a_cycle(Trial *trial, const char *qualifier, const Db *control)
{
    random_table_note(trial->tables[0], text("-- a cycle of %s is killed", qualifier));
    Process *apply = dpr_in_background("apply", qualifier, "--control", control->name, "--once");
    usleep((useconds_t)random_below(&trial->rng, LATEST_KILL_MICROSECONDS));
    if (source->engine->id != MARIADB || !trial->has_history)
        kill(apply->pid, SIGKILL);
    eventually(has_ended(apply));
    assert_true(apply->status == KILLED || apply->status == DONE);
}

static void run_cycle(Trial *trial, const char *qualifier, const Db *control)
{
    if (random_below(&trial->rng, 3) == 0)
        kill_a_cycle(trial, qualifier, control);
    random_table_note(trial->tables[0], text("-- a cycle of %s", qualifier));
    dpr(DONE, "apply", qualifier, "--control", control->name, "--once");
}

static void check_copy(Trial *trial)
{
    const long long before = refreshes();
    run_cycle(trial, "Q", target);
    const char *found = column_difference(source, target);
    if (found)
        give_up("the copy is wrong: %s", found);
    if (!trial->may_refresh && refreshes() > before)
        give_up("a table was read again, though no value was rewritten");
    trial->may_refresh = false;
}

/* An update starts from what the event before it left. An event that is older than a column has no before
 * image of it. */
static void check_before_images(const RandomTable *table, Db *archive)
{
    const TableColumns columns = user_columns(source);
    for (const TableColumn *column = columns.items; column < columns.items + columns.count; column++)
        if (strcmp(column->table, "item") == 0 && !random_table_is_successor(table, column->name))
            assert_rows(
                archive,
                text("SELECT id, version, was, previous FROM (SELECT id, version, ibmsnap_operation AS op,"
                     " x%s AS was, lag(%s) OVER (PARTITION BY id ORDER BY ibmsnap_commitseq,"
                     " ibmsnap_intentseq) AS previous FROM item) AS h WHERE op = 'U' AND was <> previous",
                     column->name, column->name),
                "");
}

static void check_history(Trial *trial, Db *archive)
{
    run_cycle(trial, "H", archive);
    const char *found = random_table_history_difference(trial->tables[0], source, archive, "item");
    if (found)
        give_up("%s", found);
    check_before_images(trial->tables[0], archive);
    random_table_caught_up(trial->tables[0]);
}

/* The two are separate replications, so that each also meets changes that the other noticed first. */
SCENARIO(a_copy_and_a_history_follow_random_ddl, ANY, ANY)
{
    Trial *trial = open_trial(1, TABLE_WITH_HISTORY);
    Db *archive = new_database(target->engine, "archive");
    replicate();
    dpr(DONE, "replicate", source->name, archive->name, "item", "--type", "history", "--before-images",
        "--name", "H", "--once");
    for (long left = round_count(); left > 0; left--) {
        change_tables(trial);
        const int choice = left == 1 ? 0 : random_below(&trial->rng, 4);
        if (choice != 1)
            check_history(trial, archive);
        if (choice != 2)
            check_copy(trial);
    }
    trial->passed = true;
}

SCENARIO(copies_follow_random_ddl_that_may_rewrite_values, ANY, ANY)
{
    Trial *trial = open_trial(2, TABLE_WITH_KEY);
    trial->tables[trial->table_count++] = random_table_create(source, &trial->rng, "heap", TABLE_WITHOUT_KEY);
    replicate();
    for (long left = round_count(); left > 0; left--) {
        change_tables(trial);
        check_copy(trial);
    }
    trial->passed = true;
}
