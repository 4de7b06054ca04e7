/* Under dpr replicate, the target follows what is done to the source's columns and tables. */
#include "tests/support/scenario.h"

static bool is(const Db *db, const Engine *engine)
{
    return db->engine == engine;
}

/* SQLite refuses while the triggers exist. */
static void retype(const char *table, const char *column, const char *type)
{
    sql(source,
        text(is(source, &mariadb_engine) ? "ALTER TABLE %s MODIFY %s %s" : "ALTER TABLE %s ALTER %s TYPE %s",
             table, column, type));
}

static void assert_same(const char *select)
{
    assert_same_rows(source, select, target, select);
}

static void assert_never_reloaded(const char *table)
{
    assert_rows(
        target,
        text("SELECT count(*) FROM {asn}ibmsnap_applytrail WHERE refresh_reason LIKE '%%%s: %%'", table),
        "1");
}

/* Runs the command that a message ends with. */
static void run_advice(const Process *process)
{
    const char *advice = strstr(process->err, "run: dpr ");
    assert_non_null(advice);
    advice += strlen("run: dpr ");
    finish(
        start_program(
            WORDS("/bin/sh", "-c", text("'%s' %.*s", dpr_program(), (int)strcspn(advice, "\n"), advice)), ""),
        DONE);
}

SCENARIO(columns_are_added_renamed_and_dropped, ANY, ANY)
{
    create_items(source, 2);
    sql(source,
        "CREATE TABLE part (id integer PRIMARY KEY, code varchar(9) NOT NULL, weight integer NOT NULL,"
        " item integer REFERENCES item (id));"
        "INSERT INTO part VALUES (1, 'a', 5, 1), (2, 'b', 6, 1), (3, 'c', 7, 2)");
    replicate();

    sql(source,
        "ALTER TABLE part ADD COLUMN colour varchar(9); ALTER TABLE part RENAME COLUMN code TO mark;"
        "ALTER TABLE part ADD COLUMN stock integer NOT NULL DEFAULT 4;"
        "UPDATE part SET colour = 'red', mark = 'z' WHERE id = 1; INSERT INTO item VALUES (3, 'meanwhile')");
    assert_mentions(replicate()->err, "DPR1001", "code is now called mark", "colour is new");
    assert_same("SELECT id, mark, weight, colour, stock FROM part");
    assert_non_null(try_sql(target, "SELECT code FROM part"));

    sql(source, "ALTER TABLE part DROP COLUMN weight");
    sql(source, "ALTER TABLE part ADD COLUMN height integer; UPDATE part SET height = 9;"
                "INSERT INTO part (id, mark, item) VALUES (4, 'd', 3); ALTER TABLE item RENAME COLUMN label "
                "TO caption");
    apply_once(DONE);
    sql(source, "UPDATE part SET colour = 'blue', height = 1 WHERE id = 2; UPDATE item SET caption = 'x' "
                "WHERE id = 1");
    assert_omits(apply_once(DONE)->err, "DPR");
    assert_same("SELECT id, mark, item, colour, stock, height FROM part");
    assert_same("SELECT id, caption FROM item");
    assert_rows(target, "SELECT weight FROM part ORDER BY id", "5;6;7;<null>");
    assert_rejects(target, "DELETE FROM item", "foreign key");
    assert_int_equal(refreshes(), is(source, &mariadb_engine) ? 3 : 1);
}

SCENARIO(tables_are_created_renamed_and_dropped, ANY, ANY)
{
    const char *before = objects(source);
    create_items(source, 3);
    sql(source,
        "CREATE TABLE part (id integer PRIMARY KEY, item integer REFERENCES item (id) ON DELETE CASCADE);"
        "INSERT INTO part VALUES (1, 1), (2, 2)");
    replicate_with("--exclude", "tmp*");

    sql(source, "ALTER TABLE item RENAME TO goods; INSERT INTO goods VALUES (4, 'renamed');"
                "CREATE TABLE tmp1 (a integer); CREATE TABLE note (id integer PRIMARY KEY,"
                " goods integer REFERENCES goods (id)); INSERT INTO note VALUES (1, 4)");
    apply_once(DONE);
    assert_string_equal(user_tables(target), "goods;note;part");
    sql(source, "DROP TABLE tmp1; DELETE FROM goods WHERE id = 2");
    cycle();
    assert_never_reloaded("part");

    sql(source, "DROP TABLE note; DELETE FROM goods WHERE id = 4");
    assert_mentions(replicate_with(NULL)->err, "DPR1002", "note");
    assert_same("SELECT * FROM goods");
    assert_rows(target, "SELECT * FROM note", "1|4");

    sql(source, "CREATE TABLE note (id integer PRIMARY KEY, goods integer, body text); INSERT INTO note "
                "VALUES (7, 1, 'x')");
    apply_once(DONE);
    assert_same_tables(source, target);
    dpr(DONE, "unreplicate", source->name, target->name);
    sql(source, "DROP TABLE note; DROP TABLE part; DROP TABLE goods");
    assert_unchanged(before, objects(source));
}

SCENARIO(types_follow_their_source, SERVERS, ANY)
{
    sql(source,
        "CREATE TABLE gauge (id integer PRIMARY KEY, code varchar(3) NOT NULL, level numeric(5,2), n "
        "smallint,"
        " note varchar(20)); CREATE TABLE reading (gauge integer, FOREIGN KEY (gauge) REFERENCES gauge (id));"
        "INSERT INTO gauge VALUES (1, 'abc', 1.25, 1, 'x'); INSERT INTO reading VALUES (1)");
    replicate();
    if (is(source, &mariadb_engine))
        sql(source, "ALTER TABLE reading DROP FOREIGN KEY reading_ibfk_1");
    retype("gauge", "id", "bigint");
    retype("reading", "gauge", "bigint");
    if (is(source, &mariadb_engine))
        sql(source, "ALTER TABLE reading ADD FOREIGN KEY (gauge) REFERENCES gauge (id)");
    retype("gauge", "code", "varchar(30)");
    retype("gauge", "level", "numeric(30,4)");
    retype("gauge", "n", "varchar(9)");
    retype("gauge", "note", "varchar(2)");
    sql(source,
        "INSERT INTO gauge VALUES (5000000000, 'much longer now', 12345678901234567890.1234, '007', 'y');"
        "INSERT INTO reading VALUES (5000000000)");
    apply_once(DONE);
    dpr(DONE, "verify", source->name, target->name);
    assert_rows(target, "SELECT code, n FROM gauge WHERE id > 1", "much longer now|007");
    assert_non_null(try_sql(target, "UPDATE gauge SET note = 'too wide'"));
    assert_rejects(target, "INSERT INTO reading VALUES (2)", "foreign key");

    sql(source, is(source, &mariadb_engine) ? "ALTER TABLE gauge MODIFY code varchar(30)"
                                            : "ALTER TABLE gauge ALTER code DROP NOT NULL");
    sql(source, "INSERT INTO gauge (id) VALUES (3)");
    apply_once(DONE);
    assert_same("SELECT id, code FROM gauge");
}

SCENARIO(a_rebuild_may_rename_retype_and_drop_constraints, SQLITE, ANY)
{
    sql(source,
        "CREATE TABLE part (id integer PRIMARY KEY, code text NOT NULL UNIQUE, size integer CHECK (size < 9),"
        " old text NOT NULL); CREATE TABLE fitting (part integer REFERENCES part (id) ON DELETE CASCADE);"
        "INSERT INTO part VALUES (1, 'a', 1, 'p'), (2, 'b', 2, 'q'); INSERT INTO fitting VALUES (1), (2)");
    replicate();
    sql(source, "PRAGMA foreign_keys = OFF; CREATE TABLE new (id integer PRIMARY KEY, extra blob, mark text, "
                "size text);"
                "INSERT INTO new SELECT id, x'00', code, size FROM part; DROP TABLE part; ALTER TABLE new "
                "RENAME TO part;"
                "INSERT INTO part VALUES (3, NULL, 'a', 'huge'), (4, NULL, NULL, '010')");
    apply_once(DONE);
    assert_same("SELECT id, extra, mark, size FROM part");
    assert_rows(target, "SELECT old FROM part ORDER BY id", "p;q;<null>;<null>");
    assert_same("SELECT * FROM fitting");
    assert_never_reloaded("fitting");
}

SCENARIO(expressions_outlast_the_rename_of_their_column, SQLITE, SQLITE)
{
    sql(source, "CREATE TABLE box (a integer CHECK (a < 9), twice AS (a * 2)); INSERT INTO box VALUES (1)");
    replicate();
    sql(source, "ALTER TABLE box RENAME a TO b");
    cycle();
    assert_rejects(target, "UPDATE box SET twice = 1", "generated");
    assert_rejects(target, "UPDATE box SET b = 9", "check");
    sql(source,
        "DROP TABLE box; CREATE TABLE box (b integer, twice AS (b * 3)); INSERT INTO box VALUES (10)");
    cycle_with_refresh();
}

SCENARIO(a_table_may_get_another_key, POSTGRESQL, ANY)
{
    sql(source, "CREATE TABLE tag (id serial PRIMARY KEY, name varchar(9) NOT NULL); CREATE TABLE heap (a "
                "integer, b integer);"
                "INSERT INTO tag (name) VALUES ('a'), ('b'); INSERT INTO heap VALUES (1, 1), (1, 2)");
    replicate();
    sql(source, "ALTER TABLE tag DROP id, ADD lang varchar(2) DEFAULT 'en', ADD PRIMARY KEY (name, lang);"
                "INSERT INTO tag VALUES ('a', 'de'); ALTER TABLE heap DROP b, ADD c integer; INSERT INTO "
                "heap VALUES (2, 2)");
    apply_once(DONE);
    sql(source, "DELETE FROM tag WHERE lang = 'de'; INSERT INTO tag VALUES ('b', 'fr'); DELETE FROM heap "
                "WHERE a = 1");
    apply_once(DONE);
    assert_same("SELECT name, lang FROM tag");
    assert_same("SELECT a, c FROM heap");
    assert_int_equal(refreshes(), 2);
}

SCENARIO(two_columns_may_trade_their_names, NOT_MARIADB, POSTGRESQL)
{
    create_items(source, 2);
    replicate();
    sql(source, "ALTER TABLE item RENAME id TO spare; ALTER TABLE item RENAME label TO id;"
                "ALTER TABLE item RENAME spare TO label; INSERT INTO item VALUES (3, 'third')");
    apply_once(DONE);
    assert_same("SELECT label + 1, id FROM item");
}

SCENARIO(a_new_type_changes_no_value_that_a_history_has, POSTGRESQL, ANY)
{
    sql(source, "CREATE TABLE gauge (id integer PRIMARY KEY, rough bigint, small bigint);"
                "INSERT INTO gauge VALUES (1, 16777217, 123456789)");
    replicate_with("--type", "history");
    sql(source, "UPDATE gauge SET small = 1");
    apply_once(DONE);
    sql(source, "ALTER TABLE gauge ALTER rough TYPE real, ALTER small TYPE numeric(5,2)");
    run_advice(apply_once(FAILED));
    apply_once(DONE);
    sql(source, "INSERT INTO gauge VALUES (2, 4, 1.25)");
    apply_once(DONE);
    assert_rows(target, "SELECT count(*) FROM gauge WHERE rough = 16777217", "2");
    assert_rows(target, "SELECT count(*) FROM gauge WHERE small = 123456789", "1");
    assert_rows(target, "SELECT count(*) FROM gauge WHERE rough = 4 AND small = 1.25", "1");
}

SCENARIO(a_history_is_altered_and_never_loses_a_change_unasked, POSTGRESQL, SQLITE)
{
    create_items(source, 1);
    replicate_with("--type", "history");
    sql(source, "ALTER TABLE item ADD n integer DEFAULT 5; ALTER TABLE item DISABLE TRIGGER USER");
    Process *stopped = apply_once(FAILED);
    assert_mentions(stopped->err,
                    "no refresh can bring back: its triggers are missing, disabled or outdated");
    run_advice(stopped);
    apply_once(DONE);
    sql(source, "INSERT INTO item VALUES (2, 'x', 6)");
    apply_once(DONE);
    assert_rows(target, "SELECT n FROM item WHERE id = 2", "6");
    assert_rows(target, "SELECT n FROM item ORDER BY ibmsnap_commitseq LIMIT 1", "<null>");
    sql(source, "DELETE FROM item; DROP TABLE item");
    assert_mentions(cycle_stops()->err, "DPR1004", "last changes", "member remove");
}

SCENARIO(new_types_and_labels_come_along, POSTGRESQL, POSTGRESQL)
{
    sql(source,
        "CREATE TYPE mood AS ENUM ('sad', 'glad'); CREATE TABLE day (id integer PRIMARY KEY, m mood)");
    replicate();
    sql(source, "ALTER TYPE mood ADD VALUE 'calm' BEFORE 'glad'");
    sql(source, "CREATE TYPE sky AS ENUM ('blue'); ALTER TABLE day ADD s sky; INSERT INTO day VALUES (1, "
                "'calm', 'blue')");
    cycle();
    assert_same("SELECT enum_range(NULL::mood), pg_typeof(s) FROM day");
}

/* The definition's time counts whole seconds. */
SCENARIO(a_column_that_is_dropped_and_added_again_is_noticed, MARIADB, SQLITE)
{
    create_items(source, 2);
    replicate();
    const char *made = "SELECT create_time FROM information_schema.tables WHERE table_schema = database() "
                       "AND table_name = 'item'";
    const char *before = query(source, made);
    eventually(!try_sql(source, "ALTER TABLE item DROP label, ADD label text") &&
               !yields(source, made, before));
    cycle_with_refresh();
}

SCENARIO(every_set_learns_of_a_rename_whoever_renews_the_triggers, NOT_MARIADB, SQLITE)
{
    Db *second = new_database(target->engine, "second");
    create_items(source, 2);
    replicate();
    dpr(DONE, "replicate", source->name, second->name, "--once", "--name", "R", "item=mine", "--where",
        "label <> ''");
    sql(source, "ALTER TABLE item RENAME COLUMN label TO caption; UPDATE item SET caption = 'all new'");
    dpr(DONE, "capture", source->name, "--once");
    sql(source, "ALTER TABLE item RENAME COLUMN caption TO title; ALTER TABLE item RENAME TO goods");
    replicate();
    sql(source, "INSERT INTO goods VALUES (3, '')");
    dpr(DONE, "replicate", source->name, second->name, "--once", "--name", "R", "item=mine");
    assert_string_equal(user_tables(second), "mine");
    assert_rows(second, "SELECT *, title FROM mine ORDER BY id", "1|all new|all new;2|all new|all new");
}

SCENARIO(a_new_table_is_added_with_the_options_of_the_command, SQLITE, POSTGRESQL)
{
    sql(source, "CREATE TABLE Sale1 (Id integer PRIMARY KEY)");
    replicate_with("sale*", "--exclude", "*old", "--into", "hq", "--names", "lower", "--tag", "shop=7");
    sql(target, "CREATE TABLE hq.sale4 (other integer)");
    sql(source, "CREATE TABLE Sale2 (Id integer PRIMARY KEY); INSERT INTO Sale2 VALUES (5); CREATE TABLE "
                "sale3old (a);"
                "CREATE TABLE staff (a); CREATE TABLE sale4 (a integer); ALTER TABLE Sale1 RENAME COLUMN Id "
                "TO Number;"
                "ALTER TABLE Sale1 ADD COLUMN Paid integer; INSERT INTO Sale1 VALUES (1, 2)");
    assert_mentions(apply_once(DONE)->err, "DPR1003", "sale4");
    assert_rows(target, "SELECT tablename FROM pg_tables WHERE schemaname IN ('hq', 'public') ORDER BY 1",
                "sale1;sale2;sale4");
    assert_rows(target, "SELECT shop, id FROM hq.sale2", "7|5");
    assert_rows(target, "SELECT shop, id, paid FROM hq.sale1", "7|1|2");

    dpr(DONE, "member", "remove", "hq.sale2", "Q", "MAIN", "--control", target->name);
    sql(target, "DROP TABLE hq.sale2");
    assert_omits(apply_once(DONE)->err, "sale2");
    assert_non_null(try_sql(target, "SELECT 1 FROM hq.sale2"));
}

SCENARIO(continuous_replication_keeps_up_with_a_migration, ANY, SQLITE)
{
    sql(source, "{readers beside writers}");
    create_items(source, 3);
    sql(source, "CREATE TABLE former (a integer)");
    Process *replicator = follow();
    sql(source,
        "ALTER TABLE item ADD COLUMN n integer; UPDATE item SET n = id; ALTER TABLE former RENAME TO latter;"
        "CREATE TABLE fresh (a integer); INSERT INTO fresh VALUES (1); INSERT INTO latter VALUES (2)");
    await_in_step(replicator);
    stop_with(replicator, SIGTERM, DONE);
    assert_string_equal(user_tables(target), "fresh;item;latter");
}

/* The control server refuses the member's new rows, which leaves the target as a kill just then would. */
SCENARIO(a_run_that_ends_after_the_ddl_is_resumed, SQLITE | MARIADB, ANY)
{
    Db *control = new_database(&sqlite_engine, "control");
    create_items(source, 3);
    replicate_with("--control", control->name);
    const char *const *changes =
        WORDS("ALTER TABLE item RENAME COLUMN label TO caption; ALTER TABLE item ADD n integer;"
              "UPDATE item SET n = 1",
              "ALTER TABLE item RENAME TO goods; DELETE FROM goods WHERE id = 1");
    for (const char *const *probe = WORDS("SELECT n, caption FROM item", "SELECT * FROM goods"); *probe;
         probe++) {
        sql(source, *changes++);
        sql(control,
            "CREATE TRIGGER stop BEFORE INSERT ON ibmsnap_subs_cols BEGIN SELECT raise(ABORT, 'no'); END");
        dpr(FAILED, "apply", "Q", "--control", control->name, "--once");
        assert_null(try_sql(target, *probe));
        sql(control, "DROP TRIGGER stop");
        replicate_with("--control", control->name);
        assert_same_tables(source, target);
    }
    assert_string_equal(user_tables(target), "goods");
}

SCENARIO(a_dry_run_shows_the_ddl_and_alters_nothing, SQLITE, ANY)
{
    create_items(source, 2);
    replicate();
    for (const char *const *change = WORDS("RENAME COLUMN label TO caption", "RENAME TO goods"); *change;
         change++) {
        sql(source, text("ALTER TABLE item %s", *change));
        const char *before = everything();
        assert_mentions(replicate_with("--dry-run")->out, "RENAME", strrchr(*change, ' ') + 1);
        assert_unchanged(before, everything());
    }
}

SCENARIO(a_member_of_chosen_columns_stops_with_the_command_that_fixes_it, ANY, POSTGRESQL)
{
    sql(source,
        "CREATE TABLE part (id integer PRIMARY KEY, code varchar(9), qty integer NOT NULL, spare integer);"
        "INSERT INTO part VALUES (1, 'a', 5, 0), (2, 'b', 6, 0)");
    replicate_with("--columns", "id,code,qty", "--where", "code <> 'x'");
    dpr(DONE, "member", "alter", "part", "Q", "MAIN", "--control", target->name, "--calc",
        "loud=upper(code)");
    apply_once(DONE);
    sql(source, "ALTER TABLE part RENAME COLUMN spare TO unused");
    apply_once(DONE);
    if (!is(source, &sqlite_engine)) {
        retype("part", "code", "varchar(20)");
        assert_mentions(apply_once(DONE)->err, "DPR1001", "code is");
        sql(target, "INSERT INTO part VALUES (9, 'longer than nine', 0, '')");
    }

    sql(source,
        "ALTER TABLE part RENAME COLUMN code TO \"Mark\"; ALTER TABLE part RENAME COLUMN id TO number");
    sql(source, "ALTER TABLE part DROP COLUMN qty");
    sql(source, "INSERT INTO part (number, \"Mark\") VALUES (3, 'c'), (4, 'x')");
    const Process *stopped = cycle_stops();
    assert_mentions(stopped->err, "DPR1004", "code is now called Mark", "qty is gone");
    run_advice(stopped);
    apply_once(DONE);
    assert_rows(target, "SELECT * FROM part ORDER BY id", "1|a|5|A;2|b|6|B;3|c|<null>|C");

    sql(source, "ALTER TABLE part RENAME TO piece; DELETE FROM piece WHERE number = 1");
    run_advice(cycle_stops());
    apply_once(DONE);
    assert_rows(target, "SELECT id FROM part ORDER BY id", "2;3");
    sql(source, "DROP TABLE piece");
    run_advice(cycle_stops());
    apply_once(DONE);
}

SCENARIO(what_a_replica_wrote_into_a_new_column_is_kept, SQLITE, SQLITE)
{
    create_items(source, 1);
    replicate_with("--two-way");
    sql(source, "ALTER TABLE item ADD n integer");
    sql(target, "ALTER TABLE item ADD n integer; INSERT INTO item VALUES (2, 'local', 55)");
    run_advice(apply_once(FAILED));
    run_advice(apply_once(FAILED));
    apply_once(FOUND);
    dpr(DONE, "conflicts", target->name, "--retry", "all");
    cycle();
    assert_rows(source, "SELECT n FROM item ORDER BY id", "<null>;55");
}

SCENARIO(a_replica_stops_until_a_refresh_alters_it, ANY, ANY)
{
    sql(source, "CREATE TABLE stock (id integer PRIMARY KEY, qty integer, bin integer NOT NULL);"
                "INSERT INTO stock VALUES (1, 1, 1), (2, 2, 2)");
    replicate_with("--two-way");
    sql(target, "UPDATE stock SET qty = 7 WHERE id = 1");
    sql(source, "ALTER TABLE stock ADD price integer; UPDATE stock SET price = 3");
    sql(source, "ALTER TABLE stock DROP COLUMN bin");
    const Process *stopped = cycle_stops();
    assert_mentions(stopped->err, "DPR1005", "price is new");
    run_advice(stopped);
    apply_once(DONE);
    assert_rows(source, "SELECT * FROM stock ORDER BY id", "1|7|3;2|2|3");
    assert_same("SELECT id, qty, price FROM stock");

    sql(target, "INSERT INTO stock (id, qty, price) VALUES (3, 3, 3)");
    sql(source, "ALTER TABLE stock RENAME COLUMN qty TO amount; ALTER TABLE stock RENAME TO store");
    replicate_with(NULL);
    assert_rows(source, "SELECT amount FROM store ORDER BY id", "7;2;3");
    assert_same_rows(source, "SELECT * FROM store", target, "SELECT id, qty, price FROM stock");
}
