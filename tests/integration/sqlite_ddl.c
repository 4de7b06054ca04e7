/* A SQLite application migrates, configures its connection and writes blobs as if dpr were not there. */
#include "tests/support/scenario.h"

#include <sqlite3.h>
#include <stdlib.h>

/* Each kind of table gets other triggers. */
static const char *const definitions[] = {
    "CREATE TABLE keyed (id INTEGER PRIMARY KEY, a text, b text, c int)",
    "CREATE TABLE named (id int PRIMARY KEY, a text, b text, c int)",
    "CREATE TABLE clustered (id int PRIMARY KEY, a text, b text, c int) WITHOUT ROWID",
    "CREATE TABLE keyless (id int, a text, b text, c int)",
    "CREATE TABLE guarded (id INTEGER PRIMARY KEY, a text UNIQUE, b text, c int)"};
static const char *const tables[] = {"keyed", "named", "clustered", "keyless", "guarded"};
enum {
    WITHOUT_SECOND_KEY = 4
};

/* Runs the statements on each of the first tables, whose name replaces each @. */
static void on_tables(size_t count, const char *statements)
{
    for (size_t t = 0; t < count; t++) {
        Builder *script = builder_open();
        for (const char *c = statements; *c; c++)
            fprintf(script->out, "%s", *c == '@' ? tables[t] : (const char[]){*c, '\0'});
        sql(source, builder_close(script));
    }
}

static void on_each(const char *statements)
{
    on_tables(LENGTH(tables), statements);
}

static void create_each(void)
{
    for (size_t t = 0; t < LENGTH(definitions); t++)
        sql(source, definitions[t]);
    on_each("INSERT INTO @ VALUES (1, 'a1', 'b1', 1), (2, 'a2', 'b2', 2), (3, 'a3', 'b3', 3)");
}

#define WRITES                                                                                               \
    "INSERT INTO @ (id, a) SELECT max(id) + 1, 'a' || (max(id) + 1) FROM @; UPDATE @ SET c = c + 1;"         \
    "REPLACE INTO @ (id, a, c) VALUES (2, 'a2', 20); DELETE FROM @ WHERE id = 3;"

/* The target keeps dropped columns, so only the source's are compared. */
static void assert_in_step(const char *table)
{
    const char *select =
        text("SELECT %s FROM %s",
             query(source, text("SELECT group_concat(name) FROM pragma_table_info('%s')", table)), table);
    assert_same_rows(source, select, target, select);
}

/* Applies, and returns the tables that got a full refresh. */
static const char *apply_each(void)
{
    const char *said = apply_once(DONE)->err;
    const char *refreshed = "";
    for (size_t t = 0; t < LENGTH(tables); t++) {
        assert_in_step(tables[t]);
        if (mentions(said, text("%s gets a full refresh", tables[t])))
            refreshed = text("%s%s%s", refreshed, *refreshed ? " " : "", tables[t]);
    }
    return refreshed;
}

/* Rows without a key cannot be read again one by one. */
SCENARIO(columns_come_and_go_without_a_reload, SQLITE, ANY)
{
    create_each();
    replicate();
    on_each(WRITES "ALTER TABLE @ DROP COLUMN b;" WRITES);
    assert_string_equal(apply_each(), "");
    on_each(WRITES "ALTER TABLE @ ADD d int DEFAULT '7'; ALTER TABLE @ ADD e text;" WRITES
                   "UPDATE @ SET d = 8, e = 'e' WHERE id = 1");
    assert_string_equal(apply_each(), "keyless");
    on_each(WRITES
            "ALTER TABLE @ RENAME e TO f; UPDATE @ SET f = iif(id = 1, NULL, 'f') WHERE id < 5;" WRITES);
    assert_string_equal(apply_each(), "keyless");
    on_each("ALTER TABLE @ RENAME f TO g; ALTER TABLE @ ADD h real DEFAULT 1.5");
    assert_string_equal(apply_each(), "");
    on_each(
        "ALTER TABLE @ RENAME id TO k; UPDATE @ SET k = k + 100; REPLACE INTO @ (k, a) VALUES (101, 'a2')");
    assert_omits(apply_each(), "keyed", "named", "clustered", "guarded");
}

SCENARIO(a_column_is_renamed_and_then_dropped, SQLITE, ANY)
{
    create_each();
    sql(source, "CREATE UNIQUE INDEX once ON guarded (b); CREATE UNIQUE INDEX folded ON named (lower(b)) "
                "WHERE b > ''");
    replicate();
    sql(source, "DROP INDEX once; DROP INDEX folded");
    on_each("BEGIN; ALTER TABLE @ RENAME b TO old; ALTER TABLE @ ADD b text; UPDATE @ SET b = upper(old) "
            "WHERE id < 3;"
            "ALTER TABLE @ DROP old; COMMIT;" WRITES);
    apply_each();
    on_each(WRITES "UPDATE @ SET b = 'new'");
    assert_string_equal(apply_each(), "");
}

SCENARIO(legacy_alter_table_breaks_no_write, SQLITE, SQLITE)
{
    create_each();
    const char *said = replicate()->err;
    assert_mentions(said, "triggers on guarded look up", "legacy_alter_table");
    assert_omits(said, "RENAME COLUMN");
    sql(source, "PRAGMA legacy_alter_table = ON");
    on_each("ALTER TABLE @ DROP COLUMN b;" WRITES);
    assert_string_equal(apply_each(), "");
    on_tables(WITHOUT_SECOND_KEY, "ALTER TABLE @ RENAME TO new_@; INSERT INTO new_@ (id) VALUES (50);"
                                  "UPDATE new_@ SET c = 0; DELETE FROM new_@ WHERE id = 1");
    assert_omits(apply_once(DONE)->err, "refresh");
    for (size_t t = 0; t < WITHOUT_SECOND_KEY; t++)
        assert_in_step(text("new_%s", tables[t]));

    sql(source, "ALTER TABLE guarded RENAME TO new_guarded");
    apply_once(DONE);
    assert_in_step("new_guarded");
    sql(source, "REPLACE INTO new_guarded (id, a) VALUES (60, 'a1')");
    apply_once(DONE);
    assert_in_step("new_guarded");
}

static const char *triggers_of(const char *table)
{
    char *script =
        text("%s", query(source, text("SELECT hex(group_concat(sql, ';')) FROM (SELECT sql FROM sqlite_schema"
                                      " WHERE type = 'trigger' AND tbl_name = '%s' ORDER BY rowid)",
                                      table)));
    const size_t size = strlen(script) / 2;
    for (size_t i = 0; i < size; i++)
        script[i] = (char)strtoul((const char[]){script[2 * i], script[2 * i + 1], '\0'}, NULL, 16);
    script[size] = '\0';
    return script;
}

/* As in sqlite.org's "Making Other Kinds Of Table Schema Changes". */
static void rebuild(const char *table, const char *definition, const char *values)
{
    sql(source, text("BEGIN; CREATE TABLE new %s; INSERT INTO new SELECT %s FROM %s; DROP TABLE %s;"
                     "ALTER TABLE new RENAME TO %s; %s; COMMIT",
                     definition, values, table, table, table, triggers_of(table)));
}

SCENARIO(a_rebuild_may_put_the_triggers_back, SQLITE, ANY)
{
    create_each();
    replicate();
    rebuild("keyed", "(id INTEGER PRIMARY KEY, a text, c int)", "id, upper(a), c");
    on_tables(1, WRITES);
    assert_string_equal(apply_each(), "keyed");
    rebuild("keyless", "(id int, a text, c int)", "id, a, c");
    rebuild("guarded", "(id int PRIMARY KEY, a text, c int) WITHOUT ROWID", "id, a, c");
    rebuild("named", "(id int PRIMARY KEY, a text, c int) WITHOUT ROWID", "id, a, c");
    rebuild("clustered", "(id INTEGER PRIMARY KEY, c int, a text)", "id, c + 1, a");
    on_each(WRITES);
    assert_omits(apply_each(), "keyless");
    rebuild("guarded", "(id int, c int)", "id, c");
    sql(source, "INSERT INTO guarded VALUES (60, 1); UPDATE guarded SET id = id + 1; DELETE FROM guarded "
                "WHERE id = 2");
}

/* A comparison of its checksum would find the row that REPLACE overwrote, and refresh the table. */
SCENARIO(a_migration_reads_no_other_table, SQLITE, SQLITE)
{
    create_each();
    sql(source, "CREATE INDEX by_c ON named (c); CREATE UNIQUE INDEX once ON guarded (b)");
    replicate();
    on_each(WRITES);
    for (int round = 0; round < 2; round++) {
        sql(source, "CREATE TABLE new (id int PRIMARY KEY, a text, b text, c int); INSERT INTO new SELECT * "
                    "FROM named;"
                    "DROP TABLE named; ALTER TABLE new RENAME TO named; CREATE INDEX by_c ON named (c)");
        assert_string_equal(apply_each(), "named");
    }
    sql(source, "DROP INDEX once; ALTER TABLE guarded DROP b; ALTER TABLE clustered ADD d; ALTER TABLE "
                "clustered ADD e");
    assert_string_equal(apply_each(), "");
    sql(source, "VACUUM; VACUUM");
    assert_string_equal(apply_each(), "keyed clustered");
}

/* The steps of a statement count its work, whatever the machine's speed. */
SCENARIO(a_write_does_not_search_the_table_once_its_index_is_dropped, SQLITE, SQLITE)
{
    sql(source,
        "CREATE TABLE t (id INTEGER PRIMARY KEY, j text); CREATE UNIQUE INDEX u ON t (json_extract(j, '$'))");
    fill(source, "t", 5000, "n, n");
    replicate();
    sql(source, "VACUUM; REPLACE INTO t VALUES (0, '7')");
    cycle();
    sql(source, "DROP INDEX u");
    sqlite3_stmt *insert = NULL;
    assert_int_equal(sqlite3_prepare_v2(source->handle, "INSERT INTO t (j) VALUES ('{')", -1, &insert, NULL),
                     SQLITE_OK);
    const int result = sqlite3_step(insert);
    const int steps = sqlite3_stmt_status(insert, SQLITE_STMTSTATUS_VM_STEP, 0);
    sqlite3_finalize(insert);
    assert_int_equal(result, SQLITE_DONE);
    assert_in_range(steps, 1, 5000);
}

SCENARIO(checksums_are_compared_beside_a_writer_outside_wal_mode, SQLITE, SQLITE)
{
    sql(source, "PRAGMA journal_mode = DELETE; CREATE TABLE t (k text PRIMARY KEY, n int); CREATE TABLE heap "
                "(n int)");
    fill(source, "t", 20000, "iif(n < 3, NULL, 'k' || n), n");
    fill(source, "heap", 2000, "n");
    replicate();
    Random rng = random_seeded(1);
    sql(source, "CREATE TABLE scratch (a); DROP TABLE scratch");
    Process *apply = dpr_in_background("apply", "Q", "--control", target->name, "--once");
    for (int n = 0; n < 150; n++)
        sql(source, text("BEGIN IMMEDIATE; UPDATE t SET k = 'k%dx%d', n = 0 WHERE rowid = %d; INSERT INTO "
                         "heap VALUES (0); COMMIT;"
                         "SELECT count(*) FROM t WHERE n > 0",
                         random_below(&rng, 20000), n, random_below(&rng, 20000)));
    assert_omits(finish(apply, DONE)->err, "refresh");
    sql(source, "CREATE TABLE scratch (a); DROP TABLE scratch");
    cycle();
    sql(source, "CREATE UNIQUE INDEX u ON t (n) WHERE n > 0; REPLACE INTO t SELECT 'new', max(n) FROM t; "
                "DROP INDEX u");
    cycle_with_refresh();
}

SCENARIO(a_follower_takes_migrations_as_they_come, SQLITE, SQLITE)
{
    create_each();
    Process *follower = follow();
    for (int round = 0; round < 3; round++) {
        on_each(text("BEGIN IMMEDIATE; ALTER TABLE @ ADD n%d int DEFAULT %d;" WRITES "COMMIT;"
                     "ALTER TABLE @ RENAME n%d TO m%d; UPDATE @ SET m%d = id",
                     round, round, round, round, round));
        eventually(yields(target, text("SELECT count(*) FROM guarded WHERE m%d IS NOT id", round), "0"));
    }
    await_in_step(follower);
}

/* A change table has two columns for each, and SQLite allows 2000. */
SCENARIO(the_widest_table_is_captured, SQLITE, SQLITE)
{
    Builder *columns = builder_open();
    for (int i = 1; i < 997; i++)
        fprintf(columns->out, ", c%d", i);
    sql(source, text("CREATE TABLE wide (id INTEGER PRIMARY KEY%s); INSERT INTO wide (id) VALUES (1)",
                     builder_close(columns)));
    replicate();
    sql(source, "UPDATE wide SET c1 = x'01', c996 = 2");
    cycle();
}

/* ---- Histories ---- */

SCENARIO(a_history_keeps_its_events_through_ddl, SQLITE, ANY)
{
    sql(source,
        "CREATE TABLE t (id INTEGER PRIMARY KEY, a text, b text); INSERT INTO t VALUES (1, 'a', 'b')");
    assert_mentions(replicate_with("--type", "history")->err, "triggers on t keep", "renamed column");
    sql(source,
        "UPDATE t SET b = 'b2'; ALTER TABLE t DROP b; UPDATE t SET a = 'a2'; ALTER TABLE t RENAME a TO c;"
        "UPDATE t SET c = 'c3'; REPLACE INTO t VALUES (1, 'c4');"
        "ALTER TABLE t ADD d int DEFAULT 5; INSERT INTO t VALUES (2, 'x', 6)");
    apply_once(DONE);
    assert_rows(target,
                "SELECT ibmsnap_operation, id, c, b, d FROM t ORDER BY ibmsnap_commitseq, ibmsnap_intentseq",
                "I|1|a|b|5;U|1|a|b2|5;U|1|a2|<null>|5;U|1|c3|<null>|5;D|1|c3|<null>|5;I|1|c4|<null>|5;"
                "I|2|x|<null>|5;U|2|x|<null>|6");
    sql(source, "ALTER TABLE t DROP c; UPDATE t SET d = 9 WHERE id = 2; VACUUM; VACUUM");
    apply_once(DONE);
    assert_rows(target, "SELECT count(*) FROM t WHERE d = 9", "1");
}

SCENARIO(a_history_gets_the_rows_that_a_copy_did_without, SQLITE, SQLITE)
{
    create_items(source, 3);
    replicate();
    assert_rows(source, "SELECT count(*) FROM sqlite_schema WHERE name GLOB 'IBMSNAP_CD_item*'", "5");
    sql(source,
        "REPLACE INTO item VALUES (1, 'once'), (1, 'twice'), (2, 'gone'); DELETE FROM item WHERE id = 2");
    dpr(DONE, "verify", "--qual", "Q", "--control", target->name);
    assert_mentions(dpr(DONE, "member", "add", "item", "log", "Q", "MAIN", "--type", "ccd", "--no-unique",
                        "--no-complete", "--control", target->name)
                        ->err,
                    "triggers on item keep");
    sql(source, "REPLACE INTO item VALUES (3, 'seen')");
    cycle();
    assert_rows(target, "SELECT ibmsnap_operation, label FROM log ORDER BY ibmsnap_intentseq",
                "D|item 3;I|seen");

    dpr(DONE, "member", "remove", "log", "Q", "MAIN", "--control", target->name);
    cycle();
    sql(source, "ALTER TABLE item RENAME label TO old; ALTER TABLE item DROP old");
}

/* ---- REPLACE, where the triggers do not look the replaced row up ---- */

SCENARIO(replace_arrives_in_whichever_order_triggers_fire, SQLITE, ANY)
{
    static const char *const writes[] = {
        "REPLACE INTO t VALUES (%d, %d, 0)", "INSERT OR IGNORE INTO t VALUES (%d, %d, 0)",
        "UPDATE t SET v = %2$d WHERE id = %1$d", "UPDATE OR REPLACE t SET id = %d WHERE id = %d",
        "DELETE FROM t WHERE id = %d AND v <= %d"};
    Random rng = random_seeded(0);
    sql(source, "CREATE TABLE t (id INTEGER PRIMARY KEY, v int, n int)");
    replicate();
    for (int round = 0; round < 12; round++) {
        if (round == 6)
            sql(source,
                "CREATE TEMP TRIGGER greet AFTER INSERT ON t BEGIN UPDATE t SET n = 1 WHERE id = NEW.id; END;"
                "CREATE TEMP TRIGGER touch AFTER UPDATE OF v ON t BEGIN"
                " UPDATE t SET n = 1 - n WHERE id = NEW.id; DELETE FROM t WHERE id = NEW.id AND v = 3; END");
        sql(source, text("PRAGMA recursive_triggers = %d; BEGIN", round % 3 == 2));
        for (int i = 0; i < 30; i++) {
            char statement[80];
            const int id = random_below(&rng, 8);
            const int value = random_below(&rng, 4);
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wformat-nonliteral"
            snprintf(statement, sizeof statement, writes[random_below(&rng, LENGTH(writes))], id, value);
#pragma GCC diagnostic pop
            sql(source, statement);
        }
        sql(source, "COMMIT");
        dpr(DONE, "verify", "--qual", "Q", "--control", target->name);
        cycle();
    }
}

/* The newer trigger fires first, so the log has a delete and then an insert of the same row. */
SCENARIO(a_row_that_a_trigger_deletes_at_once_still_replaces_another, SQLITE, SQLITE)
{
    create_items(source, 3);
    replicate();
    sql(source, "CREATE TRIGGER purge AFTER INSERT ON item WHEN NEW.label IS NULL BEGIN DELETE FROM item "
                "WHERE id = NEW.id; END;"
                "REPLACE INTO item VALUES (1, NULL), (7, NULL); DELETE FROM item WHERE id = 2; INSERT INTO "
                "item VALUES (2, 'item 2')");
    cycle();
}

SCENARIO(replace_doubles_no_row_of_a_target_without_a_key, SQLITE, ANY)
{
    create_items(source, 2);
    sql(target, "CREATE TABLE item (id integer, label varchar(40))");
    replicate_with("--data-only");
    sql(source,
        "REPLACE INTO item VALUES (1, 'again'), (3, 'new'), (4, 'brief'); DELETE FROM item WHERE id = 4");
    cycle();
    assert_rows(target,
                "SELECT set_inserted, set_updated, set_deleted, set_reworked FROM {asn}ibmsnap_applytrail"
                " WHERE full_refresh = 'N'",
                "1|1|0|0");
}

SCENARIO(a_chosen_rowid_may_replace_a_row, SQLITE, SQLITE)
{
    sql(source, "CREATE TABLE t (note text); INSERT INTO t VALUES ('a'), ('b'), ('c')");
    replicate();
    sql(source, "UPDATE OR REPLACE t SET rowid = 3 WHERE rowid = 2");
    cycle_with_refresh();
    sql(source, "REPLACE INTO t (rowid, note) VALUES (1, 'd')");
    cycle_with_refresh();
    sql(source, "REPLACE INTO t (rowid, note) VALUES (1, 'e')");
    cycle();
}

/* ---- The application's connection ---- */

SCENARIO(no_setting_of_the_connection_changes_a_result, SQLITE, SQLITE)
{
    sql(source, "CREATE TABLE t (id INTEGER PRIMARY KEY, e text, s text, j text);"
                "CREATE UNIQUE INDEX u ON t (e || \"!\") WHERE t.\"s\" = \"it's open\";"
                "CREATE UNIQUE INDEX v ON t (abs(j + 0)) WHERE j > '0';"
                "CREATE TABLE plain (id INTEGER PRIMARY KEY, v)");
    replicate_with("t", "plain");
    sqlite3_db_config(source->handle, SQLITE_DBCONFIG_DQS_DML, 0, NULL);
    sqlite3_db_config(source->handle, SQLITE_DBCONFIG_DQS_DDL, 0, NULL);
    sqlite3_db_config(source->handle, SQLITE_DBCONFIG_DEFENSIVE, 1, NULL);
    sql(source,
        "PRAGMA trusted_schema = OFF; PRAGMA count_changes = ON; PRAGMA reverse_unordered_selects = ON;"
        "PRAGMA automatic_index = OFF; PRAGMA case_sensitive_like = ON");
    for (int recursive = 0; recursive <= 1; recursive++) {
        sql(source, text("PRAGMA recursive_triggers = %d; DELETE FROM t", recursive));
        assert_rows(
            source,
            "INSERT INTO t VALUES (1, 'a', 'it''s open', '1'), (2, 'a', 'shut', '-9223372036854775808')",
            "2");
        assert_rows(source, "REPLACE INTO t VALUES (70, 'a', 'it''s open', NULL)", "1");
        assert_rows(source, "SELECT last_insert_rowid(), changes()", "70|1");
        assert_rows(source, "REPLACE INTO plain VALUES (8, x'00'), (9, 1)", "2");
        assert_rows(source, "UPDATE OR REPLACE t SET s = 'it''s open' WHERE id = 2", "1");
        assert_rows(source, "SELECT last_insert_rowid(), changes()", "9|1");
        cycle();
    }
}

/* ---- Blobs ---- */

static void write_blob(const char *table, long long rowid, const char *bytes)
{
    sqlite3_blob *blob = NULL;
    assert_int_equal(sqlite3_blob_open(source->handle, "main", table, "data", rowid, 1, &blob), SQLITE_OK);
    assert_int_equal(sqlite3_blob_write(blob, bytes, (int)strlen(bytes), 0), SQLITE_OK);
    assert_int_equal(sqlite3_blob_close(blob), SQLITE_OK);
}

static void insert_and_fill(const char *table, int id, const char *bytes)
{
    sql(source,
        text("BEGIN IMMEDIATE; INSERT INTO %s VALUES (%d, 'new', zeroblob(%zu))", table, id, strlen(bytes)));
    write_blob(table, sqlite3_last_insert_rowid(source->handle), bytes);
    sql(source, "COMMIT");
}

static const char blob_tables[] = "CREATE TABLE keyed (id INTEGER PRIMARY KEY, name text, data blob);"
                                  "CREATE TABLE keyless (id int, name text, data blob)";

/* With the next comparison far away, only the changes can bring the content. */
SCENARIO(a_blob_that_is_filled_after_its_insert_arrives, SQLITE, ANY)
{
    sql(source, blob_tables);
    replicate();
    sql(source, "UPDATE ibmsnap_checksum SET next_check = 9e18");
    for (const char *const *table = WORDS("keyed", "keyless"); *table; table++) {
        insert_and_fill(*table, 1, "stays");
        insert_and_fill(*table, 2, "moves");
        insert_and_fill(*table, 3, "goes");
        sql(source, text("UPDATE %s SET name = 'old' WHERE id = 2; DELETE FROM %s WHERE id = 3;"
                         "INSERT INTO %s VALUES (3, 'zeros', zeroblob(4))",
                         *table, *table, *table));
    }
    cycle();
    sql(source, "UPDATE keyed SET data = zeroblob(3) WHERE id = 1");
    write_blob("keyed", 1, "new");
    cycle();

    /* VACUUM gives the rowid of the zeros to the row after them. */
    sql(source, "DELETE FROM keyless WHERE id = 1; INSERT INTO keyless VALUES (4, 'zeros', zeroblob(2)),"
                " (5, 'next', x'0102'); VACUUM");
    insert_and_fill("keyless", 6, "later");
    cycle();
}

SCENARIO(a_history_gets_the_filled_blob, SQLITE, SQLITE)
{
    sql(source, blob_tables);
    replicate_with("keyed", "--type", "history");
    insert_and_fill("keyed", 1, "first");
    sql(source, "UPDATE keyed SET data = CAST('second' AS blob)");
    apply_once(DONE);
    assert_rows(target, "SELECT CAST(data AS text) FROM keyed ORDER BY ibmsnap_intentseq", "first;second");

    sql(source, "INSERT INTO keyed VALUES (2, 'zeros', zeroblob(6)); UPDATE keyed SET id = 3 WHERE id = 2;"
                "UPDATE keyed SET id = 2 WHERE id = 1");
    apply_once(DONE);
    assert_rows(target, "SELECT DISTINCT hex(data) FROM keyed WHERE name = 'zeros'", "000000000000");
}

SCENARIO(a_blob_that_is_rewritten_in_place_is_repaired, SQLITE, ANY)
{
    sql(source, blob_tables);
    sql(source, "INSERT INTO keyed VALUES (1, 'a', x'0102030405'); INSERT INTO keyless SELECT * FROM keyed");
    replicate();
    sql(source, "UPDATE keyed SET name = 'b'");
    cycle();
    write_blob("keyed", 1, "hello");
    write_blob("keyless", 1, "world");
    sql(source, "INSERT INTO keyed VALUES (2, 'beside', NULL)");
    cycle_with_refresh();
    cycle();

    /* A replaced blob looks the same, until the triggers have learnt to record it. */
    sql(source, "REPLACE INTO keyed VALUES (1, 'c', x'06')");
    cycle_with_refresh();
    sql(source, "REPLACE INTO keyed VALUES (1, 'd', x'07')");
    cycle();
}

SCENARIO(a_follower_notices_a_rewritten_blob, SQLITE, SQLITE)
{
    sql(source,
        "CREATE TABLE t (id INTEGER PRIMARY KEY, data blob); INSERT INTO t VALUES (1, x'0102030405')");
    Process *follower = follow();
    write_blob("t", 1, "hello");
    await_in_step(follower);
}
