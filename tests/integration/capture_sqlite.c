/* The holes in trigger capture that only SQLite has. */
#include "tests/support/scenario.h"

/* REPLACE fires delete triggers only under recursive_triggers, so each case runs both ways. */
static void assert_captured(const char *definition, const char *rows, const char *changes)
{
    sql(source, definition);
    sql(source, text("INSERT INTO t VALUES %s", rows));
    replicate();
    for (int recursive = 0; recursive <= 1; recursive++) {
        sql(source, text("PRAGMA recursive_triggers = %d; %s", recursive, changes));
        cycle();
        sql(source, text("DELETE FROM t; INSERT INTO t VALUES %s", rows));
        cycle();
    }
    assert_rows(target, "SELECT sum(set_reworked) FROM {asn}ibmsnap_applytrail", "0");
}

static const char unique_code[] = "CREATE TABLE t (id INTEGER PRIMARY KEY, code text UNIQUE)";

SCENARIO(replace_through_the_rowid, SQLITE, ANY)
{
    assert_captured(unique_code, "(1, 'a'), (2, 'b'), (3, 'c')",
                    "REPLACE INTO t VALUES (1, 'z'), (3, 'c'); UPDATE OR REPLACE t SET id = 2 WHERE id = 1");
}

SCENARIO(replace_through_a_unique_column, SQLITE, ANY)
{
    assert_captured(
        unique_code, "(1, 'a'), (2, 'b'), (-1, 'minus one')",
        "REPLACE INTO t (code) VALUES ('a'); UPDATE OR REPLACE t SET code = 'b' WHERE code = 'a'");
}

SCENARIO(replace_evicts_several_rows_at_once, SQLITE, ANY)
{
    assert_captured("CREATE TABLE t (id INTEGER PRIMARY KEY, a int UNIQUE, b int, c int, UNIQUE (b, c))",
                    "(1, 1, 1, 1), (2, 2, 2, 2), (3, 3, 3, 3), (4, NULL, 4, NULL), (5, 5, 5, 5)",
                    "REPLACE INTO t VALUES (1, 2, 3, 3), (6, NULL, 4, NULL), (5, 5, 5, 5)");
}

SCENARIO(replace_through_a_case_insensitive_index, SQLITE, ANY)
{
    assert_captured("CREATE TABLE t (id INTEGER PRIMARY KEY, code text);"
                    "CREATE UNIQUE INDEX blind ON t (code COLLATE NOCASE)",
                    "(1, 'ab'), (2, 'cd')", "REPLACE INTO t VALUES (3, 'AB')");
}

SCENARIO(replace_through_an_expression_index, SQLITE, ANY)
{
    assert_captured(
        "CREATE TABLE t (id INTEGER PRIMARY KEY, code text, n int);"
        "CREATE UNIQUE INDEX initial ON t (substr(code, 1, 1), n + 1 DESC)",
        "(1, 'ab', 1), (2, 'ac', 2), (3, 'x', 1)",
        "REPLACE INTO t VALUES (4, 'az', 1); UPDATE OR REPLACE t SET code = 'aq', n = 2 WHERE id = 3");
}

SCENARIO(replace_through_a_partial_index, SQLITE, ANY)
{
    assert_captured(
        "CREATE TABLE t (id INTEGER PRIMARY KEY, code text, live int);"
        "CREATE UNIQUE INDEX one_live ON t (code) WHERE live = 1",
        "(1, 'a', 1), (2, 'a', 0), (3, 'b', 1)",
        "REPLACE INTO t VALUES (4, 'a', 1), (5, 'b', 0); UPDATE OR REPLACE t SET live = 1 WHERE id = 5");
}

SCENARIO(replace_without_rowid, SQLITE, ANY)
{
    assert_captured("CREATE TABLE t (a text, b int, code int UNIQUE, PRIMARY KEY (b, a)) WITHOUT ROWID",
                    "('x', 1, 1), ('y', 1, 2), ('z', 2, 3)",
                    "REPLACE INTO t VALUES ('x', 1, 2), ('w', 9, 3)");
}

SCENARIO(replace_in_a_table_without_a_key, SQLITE, ANY)
{
    assert_captured(
        "CREATE TABLE t (code int UNIQUE, note text)", "(NULL, 'twin'), (NULL, 'twin'), (1, 'a')",
        "REPLACE INTO t VALUES (1, 'b'); REPLACE INTO t (rowid, code, note) VALUES (1, 7, 'by rowid')");
}

SCENARIO(replace_declared_in_the_table, SQLITE, ANY)
{
    assert_captured("CREATE TABLE t (id INTEGER PRIMARY KEY,"
                    "  code text NOT NULL ON CONFLICT REPLACE DEFAULT 'a' UNIQUE ON CONFLICT REPLACE)",
                    "(1, 'a'), (2, 'b')", "INSERT INTO t VALUES (3, 'b'); INSERT INTO t VALUES (4, NULL)");
}

SCENARIO(rows_that_survive_a_conflict_are_not_deleted, SQLITE, ANY)
{
    assert_captured(unique_code, "(1, 'a'), (2, 'b'), (3, 'c')",
                    "INSERT OR IGNORE INTO t VALUES (4, 'a'), (2, 'z'); INSERT INTO t VALUES (5, 'e');"
                    "UPDATE OR IGNORE t SET code = 'c' WHERE id = 1; UPDATE t SET code = 'f' WHERE id = 5;"
                    "INSERT INTO t VALUES (6, 'b') ON CONFLICT (code) DO UPDATE SET code = 'bb'");
}

SCENARIO(an_ignored_conflict_then_a_real_change_counts_once, SQLITE, ANY)
{
    assert_captured(
        unique_code, "(1, 'a'), (2, 'b')",
        "INSERT OR IGNORE INTO t VALUES (3, 'a'); DELETE FROM t WHERE id = 1; INSERT INTO t VALUES (3, 'a');"
        "INSERT OR IGNORE INTO t VALUES (4, 'b'); REPLACE INTO t VALUES (4, 'b')");
}

SCENARIO(a_statement_that_fails_halfway_keeps_its_first_rows, SQLITE, ANY)
{
    create_items(source, 2);
    replicate();
    assert_rejects(source, "INSERT OR FAIL INTO item VALUES (3, 'stays'), (1, 'fails'), (4, 'never')",
                   "unique");
    cycle();
    assert_rows(target, "SELECT label FROM item ORDER BY id", "item 1;item 2;stays");
}

SCENARIO(a_unique_index_made_after_registration_hides_nothing, SQLITE, ANY)
{
    create_items(source, 2);
    replicate();
    sql(source, "CREATE UNIQUE INDEX late ON item (label); REPLACE INTO item VALUES (3, 'item 1')");
    cycle_with_refresh();
    sql(source, "REPLACE INTO item VALUES (4, 'item 2')");
    cycle();
}

static void add_touching_trigger(const char *table)
{
    sql(source, text("CREATE TRIGGER touch_%s AFTER UPDATE OF v ON %s BEGIN"
                     "  UPDATE %s SET touched = touched + 1 WHERE id = NEW.id; END;"
                     "CREATE TRIGGER greet_%s AFTER INSERT ON %s BEGIN"
                     "  UPDATE %s SET touched = 100 WHERE id = NEW.id; END",
                     table, table, table, table, table, table));
}

/* The newest trigger fires first, so the two tables log their images in opposite orders. */
SCENARIO(users_triggers_older_or_newer_than_ours, SQLITE, ANY)
{
    sql(source, "CREATE TABLE older (id INTEGER PRIMARY KEY, v int, touched int);"
                "CREATE TABLE newer (id INTEGER PRIMARY KEY, v int, touched int);"
                "INSERT INTO older VALUES (1, 0, 0), (2, 0, 0); INSERT INTO newer SELECT * FROM older");
    add_touching_trigger("older");
    replicate();
    add_touching_trigger("newer");
    for (int round = 0; round < 2; round++) {
        for (const char *const *table = WORDS("older", "newer"); *table; table++)
            sql(source, text("UPDATE %s SET v = v + 1; REPLACE INTO %s VALUES (2, 0, 0), (NULL, 0, 0)",
                             *table, *table));
        apply_once(DONE);
        assert_same_tables(source, target);
    }
    assert_in_range(refreshes(), 1, 2);
}

SCENARIO(a_newer_trigger_that_suppresses_ours_is_noticed, SQLITE, ANY)
{
    create_items(source, 2);
    replicate();
    sql(source, "CREATE TRIGGER hush AFTER INSERT ON item BEGIN SELECT RAISE(IGNORE); END;"
                "INSERT INTO item VALUES (3, 'unseen')");
    cycle_with_refresh();
    sql(source, "INSERT INTO item VALUES (4, 'seen')");
    cycle();
}

SCENARIO(nulls_in_a_primary_key_are_separate_rows, SQLITE, SQLITE)
{
    sql(source, "CREATE TABLE lax (k text PRIMARY KEY, v int); INSERT INTO lax VALUES (NULL, 1), (NULL, 2), "
                "('a', 3)");
    replicate();
    sql(source, "DELETE FROM lax WHERE v = 1; INSERT INTO lax VALUES (NULL, 4)");
    cycle();
}

SCENARIO(the_writers_own_counters_are_untouched, SQLITE, NONE)
{
    create_items(source, 5);
    dpr(DONE, "register", "add", "item", "--source", source->name);
    sql(source, "INSERT INTO item VALUES (700, 'x'); UPDATE item SET label = 'y' WHERE id < 4");
    assert_rows(source, "SELECT last_insert_rowid(), changes()", "700|3");
    assert_true(captured("item") >= 4);
    assert_rows(source, "SELECT name FROM sqlite_schema WHERE name NOT GLOB 'IBMSNAP_*' AND sql IS NOT NULL",
                "item");
}
