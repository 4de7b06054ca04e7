/*
 * Control rows that were damaged, or edited without care. Every command must end with a status of its own,
 * and Apply must either say what is wrong or leave the right rows.
 *
 * A few kinds of damage are drawn by the seed. DPR_TEST_DAMAGE tries all whose SQL holds its text.
 */
#include "tests/support/scenario.h"

#include <stdlib.h>
#include <unistd.h>

enum {
    DRAWN = 12,
    HUNG_SECONDS = 300 /* for each kind of damage, in the place of the limit for the whole scenario */
};

static const char *const numbers[] = {
    "NULL", "'junk'", "-1", "0", "9000000000000000000", "9223372036854775807"};
static const char *const times[] = {"NULL", "1.5", "'9999-12-31 00:00:00'", "'290000-01-01 00:00:00 BC'"};
static const char *const texts[] = {"NULL", "''", "'junk'", "x'ff2200'", "printf('%.100000c', '(')"};

static const char reading[] =
    "MONMSG CPF0000\n"
    "DPR status mirror.db --json\nDPR doctor mirror.db\nDPR export mirror.db\nDPR conflicts mirror.db "
    "--json\n"
    "DPR verify --qual Q --control mirror.db\nDPR set list --control mirror.db\n"
    "DPR member list --control mirror.db\nDPR statement list Q LOG --control mirror.db\n"
    "DPR register list --source origin.db\nDPR subscriber list --source origin.db\n"
    "DPR capture origin.db --once\n";

static const char undoing[] =
    "MONMSG CPF0000\n"
    "DPR conflicts mirror.db --retry all\nDPR set skip Q MAIN --control mirror.db\n"
    "DPR member alter history Q LOG --control mirror.db --where 'id > 0'\n"
    "DPR register alter item --source origin.db --image both\n"
    "DPR set refresh Q MAIN --control mirror.db\nDPR apply Q --control mirror.db --once\n"
    "DPR set remove Q LOG --members --control mirror.db\nDPR unreplicate origin.db mirror.db --name Q\n"
    "DPR register remove names --source origin.db\n";

/* One set of each kind, so that every control table has rows. */
static const char deployment[] =
    "DPR replicate origin.db mirror.db item --name Q --once --skip-bad-rows\n"
    "ADDDPRREG names SRCSVR(origin.db)\nADDDPRREG note SRCSVR(origin.db) CONFLICT(*STANDARD)\n"
    "ADDDPRSUB Q LOG CTLSVR(mirror.db) SRCSVR(origin.db) TGTSVR(mirror.db) SQLAFTER(('DELETE FROM diary'))\n"
    "ADDDPRSUBM item history Q LOG CTLSVR(mirror.db) TGTTYPE(*CCD) UNIQUE(*NO)\n"
    "ADDDPRSUBM names names Q LOG CTLSVR(mirror.db) KEYCOL(id) CALCCOL((twice 'id * 2'))\n"
    "ADDDPRSUB Q BOTH CTLSVR(mirror.db) SRCSVR(origin.db) TGTSVR(mirror.db)\n"
    "ADDDPRSUBM note note Q BOTH CTLSVR(mirror.db) TGTTYPE(*REPLICA)\n"
    "DPR apply Q --control mirror.db --no-idle\n";

typedef struct {
    Db *db;
    const char *table;
    const char *column; /* NULL where whole rows are damaged */
    const char *sql;
} Damage;

typedef struct {
    Damage *items;
    size_t count;
    Db *backups[2];
    const char *expected;
} Sweep;

static Process *run_to_end(const char *const *words, const char *input)
{
    Process *process = start_program(words, input);
    eventually(has_ended(process));
    if (process->status > FOUND ||
        (process->status == FAILED && !mentions(process->err, "ASN") && !mentions(process->err, "DPR")))
        give_up("%s exited with %d", process->command, process->status);
    return process;
}

static bool applies(void)
{
    return run_to_end(DPR_WORDS("apply", "Q", "--control", "mirror.db", "--once"), "")->status != FAILED;
}

/* There is a skipped change and a conflict. Some changes wait in order, and some for their pass. */
static void deploy(void)
{
    create_items(source, 5);
    sql(source,
        "CREATE TABLE note (id integer PRIMARY KEY, body text); INSERT INTO note VALUES (1, 'a'), (2, 'b');"
        "CREATE VIEW names AS SELECT id, label FROM item");
    sql(target, "CREATE TABLE item (id integer PRIMARY KEY, label text CHECK (label <> 'bad')); CREATE TABLE "
                "diary (line)");
    dpr_with_input(DONE, deployment, "run", "-");
    sql(source, "INSERT INTO item VALUES (6, 'bad'); UPDATE note SET body = 'master' WHERE id = 1");
    sql(target,
        "UPDATE note SET body = 'replica' WHERE id = 1;"
        "INSERT INTO ibmsnap_subs_event VALUES ('CLOSE', '2020-01-01 00:00:00', NULL, NULL);"
        "UPDATE ibmsnap_subs_set SET refresh_type = 'B', event_name = 'CLOSE' WHERE set_name = 'LOG'");
    assert_true(applies());
    sql(source, "UPDATE item SET label = 'second' WHERE id = 2; INSERT INTO note VALUES (3, 'c')");
    dpr(DONE, "capture", "origin.db", "--once");
    sql(source, "DELETE FROM item WHERE id = 3");
    sql(target, "UPDATE note SET body = 'sent' WHERE id = 2");
}

static const char *rows_or_error(Db *db, const char *select)
{
    const char *failure = try_sql(db, select);
    return failure ? failure : query(db, select);
}

/* The rows that two more cycles leave; or NULL where the last has failed. */
static const char *outcome(void)
{
    run_to_end(DPR_WORDS("run", "-"), reading);
    applies();
    if (try_sql(source, "UPDATE item SET label = 'last' WHERE id = 4; DELETE FROM note WHERE id = 1") ||
        !applies())
        return NULL;
    return text("%s / %s / %s / %s / %s", rows_or_error(target, "SELECT * FROM item"),
                rows_or_error(target, "SELECT * FROM names ORDER BY id"),
                rows_or_error(target, "SELECT * FROM note"), rows_or_error(source, "SELECT * FROM note"),
                rows_or_error(target, "SELECT id, label, ibmsnap_operation FROM history ORDER BY 1, 2, 3"));
}

static void add(Sweep *sweep, Damage damage)
{
    enum {
        MOST = 4000
    };
    sweep->items = sweep->items ? sweep->items : allocate(MOST * sizeof damage);
    assert_true(sweep->count < MOST);
    sweep->items[sweep->count++] = damage;
}

static void add_values(Sweep *sweep, Db *db, const char *table, const char *column, const char *type)
{
    const bool is_number = mentions(type, "INT");
    const bool is_time = mentions(type, "TIME");
    const char *const *values = is_number ? numbers : is_time ? times : texts;
    const size_t count = is_number ? LENGTH(numbers) : is_time ? LENGTH(times) : LENGTH(texts);
    for (size_t i = 0; i < count; i++)
        add(sweep, (Damage){db, table, column, text("UPDATE %s SET %s = %s", table, column, values[i])});
}

static void add_table(Sweep *sweep, Db *db, const char *table)
{
    char *columns = text("%s", query(db, text("SELECT name, type FROM pragma_table_info('%s')", table)));
    for (char *type = NULL; (type = strsep(&columns, ";"));) {
        const char *column = strsep(&type, "|");
        add_values(sweep, db, table, column, type);
    }
    add(sweep, (Damage){db, table, NULL, text("DELETE FROM %s", table)});
    add(sweep, (Damage){db, table, NULL, text("INSERT INTO %s SELECT * FROM %s", table, table)});
    add(sweep, (Damage){db, table, NULL, text("DROP TABLE %s", table)});
}

/* A table that both servers use is damaged at the source, and the others where they have rows. */
static void list_damage(Sweep *sweep)
{
    char *tables =
        text("%s", query(source, "SELECT name FROM sqlite_schema WHERE type = 'table'"
                                 " AND name GLOB 'IBMSNAP_*' AND name NOT GLOB 'IBMSNAP_CD_*' ORDER BY 1"));
    for (const char *table = NULL; (table = strsep(&tables, ";"));) {
        const char *has_rows = text("SELECT count(*) > 0 FROM %s", table);
        const bool at_source = yields(source, has_rows, "1");
        if (at_source || !yields(target, has_rows, "1"))
            add_table(sweep, source, table);
        if (yields(target, has_rows, "1") &&
            (!at_source || mentions("IBMSNAP_PROGRESS IBMSNAP_SERVER", table)))
            add_table(sweep, target, table);
    }
}

/* Drops the constraints, so that NULLs and duplicates can be stored. */
static void drop_constraints(Db *db, const char *table)
{
    sql(db, text("CREATE TEMP TABLE kept AS SELECT * FROM %s; DROP TABLE %s;"
                 "CREATE TABLE %s AS SELECT * FROM kept; DROP TABLE kept",
                 table, table, table));
}

/* Damages one row or all of them, chosen at random. */
static const char *apply_damage(const Damage *damage, Random *rng)
{
    drop_constraints(damage->db, damage->table);
    const int rows = (int)number(damage->db, text("SELECT count(*) FROM %s", damage->table));
    const int row = random_below(rng, rows + 1);
    const char *statement = row == 0 || mentions(damage->sql, "DROP")
                                ? damage->sql
                                : text("%s WHERE rowid = %d", damage->sql, row);
    sql(damage->db, statement);
    return statement;
}

/* Edits that are valid in themselves, as docs/limits.md lists them. */
static bool is_believed(const Damage *damage)
{
    const bool removes = damage->column ? mentions("APPLY_QUAL SET_NAME WHOS_ON_FIRST", damage->column)
                                        : mentions(damage->sql, "DELETE");
    if (mentions(damage->table, "SUBS_SET"))
        return removes || mentions(damage->sql, "ACTIVATE = 0");
    /* Removing the row of a member's last column is valid. */
    if (mentions(damage->table, "SUBS_COLS"))
        return removes;
    return mentions(damage->sql, "LAST_INTENTSEQ = 9000");
}

static bool survives_damage(const Sweep *sweep, const Damage *damage, Random *rng)
{
    alarm(HUNG_SECONDS);
    restore(source, sweep->backups[0]);
    restore(target, sweep->backups[1]);
    const char *statement = apply_damage(damage, rng);
    append_file(scratch("../output/damage"), text("%s\n", statement));
    const char *found = outcome();
    const bool is_right = !found || strcmp(found, sweep->expected) == 0 || is_believed(damage);
    if (!is_right)
        fprintf(stderr, "After %s at %s: %s\n", statement, damage->db == source ? "the source" : "the target",
                found);
    run_to_end(DPR_WORDS("run", "-"), undoing);
    return is_right;
}

SCENARIO(damaged_rows_give_a_message_or_the_right_rows, SQLITE, SQLITE)
{
    const char *filter = getenv("DPR_TEST_DAMAGE");
    Sweep sweep = {0};
    Random rng = random_seeded(0);
    deploy();
    list_damage(&sweep);
    for (size_t i = 0; i < LENGTH(sweep.backups); i++) {
        sweep.backups[i] = new_database(&sqlite_engine, i == 0 ? "origin_backup" : "mirror_backup");
        restore(sweep.backups[i], i == 0 ? source : target);
    }
    dpr_with_input(DONE, strchr(reading, '\n'), "run", "--check", "-");
    dpr_with_input(DONE, strchr(undoing, '\n'), "run", "--check", "-");
    sweep.expected = outcome();
    assert_non_null(sweep.expected);

    if (!sweep.items)
        give_up("the source has no control tables");
    size_t wrong = 0;
    for (size_t i = 0; i < (filter ? sweep.count : DRAWN); i++) {
        const Damage *damage = &sweep.items[filter ? i : (size_t)random_below(&rng, (int)sweep.count)];
        if (!filter || strstr(damage->sql, filter))
            wrong += !survives_damage(&sweep, damage, &rng);
    }
    if (wrong > 0)
        give_up("%zu kinds of damage left other rows than %s", wrong, sweep.expected);
}

SCENARIO(a_lost_unit_is_a_gap, ANY, SQLITE)
{
    create_items(source, 3);
    replicate();
    for (int round = 0; round < 2; round++) {
        sql(source, "UPDATE item SET label = label || 'a' WHERE id = 1");
        dpr(DONE, "capture", source->name, "--once");
        sql(source, "UPDATE item SET label = label || 'b' WHERE id = 2");
        if (round == 0)
            cycle();
    }
    sql(source, "DELETE FROM {asn}ibmsnap_uow");
    cycle_with_refresh();
    assert_mentions(query(target, "SELECT refresh_reason FROM ibmsnap_applytrail"), "IBMSNAP_UOW");
}

SCENARIO(a_lost_row_of_a_member_stops_its_set, SQLITE, ANY)
{
    create_shop(source);
    replicate();
    change_shop(source);
    sql(target, "UPDATE {asn}ibmsnap_subs_cols SET set_name = 'GONE' WHERE target_name = 'total'");
    assert_mentions(cycle_stops()->err, "DPR0108", "3 rows for orders", "COLNO 4");
    sql(target, "UPDATE {asn}ibmsnap_subs_cols SET set_name = 'MAIN';"
                "UPDATE {asn}ibmsnap_subs_membr SET set_name = 'GONE' WHERE target_table = 'lines'");
    assert_mentions(cycle_stops()->err, "DPR0108", "rows for lines");
    sql(target, "UPDATE {asn}ibmsnap_subs_membr SET set_name = 'MAIN', member_state = 's'");
    assert_mentions(apply_once(FAILED)->err, "DPR0108", "MEMBER_STATE holds 's'", "SET_NAME = 'MAIN'",
                    "one of N L S D");
    sql(target, "UPDATE {asn}ibmsnap_subs_membr SET member_state = 'S'");
    cycle();
}
