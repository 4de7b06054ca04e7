/* replicate, unreplicate, status, verify and sql as an operator meets them. */
#include "tests/support/scenario.h"

#include <jansson.h>

SCENARIO(replicate_says_what_it_did_and_what_comes_next, ANY, ANY)
{
    create_shop(source);
    const char *report = all_output(dpr(DONE, "replicate", source->name, target->name, "--once"));
    assert_same_tables(source, target);
    assert_mentions(report, "trigger", "dpr status", "dpr verify", "dpr unreplicate", "customers", "orders",
                    "lines", query(target, "SELECT apply_qual FROM {asn}ibmsnap_subs_set"));
}

SCENARIO(replicate_finds_its_set_again_under_other_names, ANY, ANY)
{
    create_shop(source);
    dpr(DONE, "replicate", source->name, target->name, "--once");
    change_shop(source);
    dpr(DONE, "replicate", add_dsn(source, "SALES", ""), target->attributes, "--once");
    assert_same_tables(source, target);
    assert_rows(target, "SELECT count(*) FROM {asn}ibmsnap_subs_set", "1");
    assert_int_equal(refreshes(), 1);
}

SCENARIO(replicate_again_adds_a_new_table, ANY, ANY)
{
    create_shop(source);
    replicate();
    change_shop(source);
    create_items(source, 4);
    replicate();
    sql(source, "DELETE FROM item WHERE id = 1");
    cycle();
}

SCENARIO(with_data_only_a_new_column_is_named_until_the_target_has_it_too, ANY, SQLITE)
{
    create_items(source, 3);
    sql(target, "CREATE TABLE item (id integer PRIMARY KEY, label text)");
    replicate_with("--data-only");
    sql(source, "ALTER TABLE item ADD COLUMN colour text; UPDATE item SET colour = 'red', label = 'new'");
    assert_mentions(replicate_with(NULL)->err, "DPR0208", "colour");
    assert_same_rows(source, "SELECT id, label FROM item", target, "SELECT * FROM item");

    sql(target, "ALTER TABLE item ADD COLUMN colour text");
    assert_omits(replicate()->err, "DPR0208");
    sql(source, "UPDATE item SET colour = 'blue' WHERE id = 2");
    cycle();
}

SCENARIO(replicate_chooses_renames_and_replaces, ANY, ANY)
{
    create_shop(source);
    sql(target, "CREATE TABLE clients (id integer PRIMARY KEY, name text, city text);"
                "INSERT INTO clients VALUES (1, 'stale', NULL), (99, 'stray', NULL)");
    replicate_with("customers=clients", "--replace");
    change_shop(source);
    apply_once(DONE);
    assert_string_equal(user_tables(target), "clients");
    assert_same_rows(source, "SELECT * FROM customers", target, "SELECT * FROM clients");
}

SCENARIO(no_load_trusts_an_equal_target, ANY, ANY)
{
    create_items(source, 3);
    create_items(target, 3);
    sql(target, "UPDATE item SET label = 'witness' WHERE id = 3");
    replicate_with("--no-load");
    sql(source, "DELETE FROM item WHERE id = 1");
    apply_once(DONE);
    assert_rows(target, "SELECT label FROM item ORDER BY id", "item 2;witness");
}

SCENARIO(a_target_can_feed_another, ANY, ANY)
{
    Db *third = new_database(source->engine, "third");
    create_shop(source);
    replicate();
    dpr(DONE, "replicate", target->name, third->name, "--once", "--name", "R");
    change_shop(source);
    cycle();
    dpr(DONE, "apply", "R", "--control", third->name, "--once");
    /* Hop by hop: SQLite enforces no scale, so a decimal that passes through it keeps only its value. */
    assert_same_tables(target, third);
}

SCENARIO(unreplicate_applies_what_is_pending_and_leaves_only_data, ANY, ANY)
{
    create_shop(source);
    sql(source, "CREATE TABLE ticket (id {serial key}, v integer)");
    const char *before = objects(source);
    replicate();
    change_shop(source);
    sql(source, "INSERT INTO ticket (v) VALUES (1), (2), (3), (4), (5), (6)");
    dpr(DONE, "unreplicate", source->name, target->name);

    assert_same_tables(source, target);
    assert_unchanged(before, objects(source));
    assert_omits(objects(target), "ibmsnap");
    assert_rows(target, "INSERT INTO ticket (v) VALUES (0) RETURNING id", "7");
    refused("unreplicate", source->name, target->name);
}

SCENARIO(unreplicate_can_discard_and_keeps_what_another_set_needs, ANY, ANY)
{
    Db *second = new_database(target->engine, "second");
    create_items(source, 3);
    dpr(DONE, "replicate", source->name, second->name, "--once");
    replicate();
    sql(source, "DELETE FROM item WHERE id = 1");
    dpr(DONE, "unreplicate", source->name, second->name, "--discard");
    assert_rows(second, "SELECT count(*) FROM item", "3");
    sql(source, "DELETE FROM item WHERE id = 2");
    cycle();
}

static void release_json(void *document)
{
    json_decref(document);
}

static json_t *assert_state(const char *state)
{
    json_t *document = json_loads(dpr(DONE, "status", target->name, "--json")->out, 0, NULL);
    assert_non_null(document);
    at_end(release_json, document);
    json_t *set = json_array_get(json_object_get(document, "sets"), 0);
    const char *found[3];
    assert_int_equal(
        json_unpack(set, "{s:s, s:s, s:s}", "qualifier", &found[0], "set", &found[1], "state", &found[2]), 0);
    assert_string_equal(text("%s %s %s", found[0], found[1], found[2]), text("Q MAIN %s", state));
    assert_mentions(dpr(DONE, "status", target->name)->out, "MAIN", state);
    return set;
}

SCENARIO(status_follows_the_life_of_a_set, ANY, ANY)
{
    create_items(source, 3);
    dpr(DONE, "register", "add", "item", "--source", source->name);
    dpr(DONE, "ADDDPRSUB",
        text("APYQUAL(Q) SETNAME(MAIN) SRCTBL(item) TGTTBL(item) SRCSVR('%s')", source->name),
        text("CTLSVR('%s') TGTSVR('%s')", target->name, target->name));
    assert_state("new");

    cycle_with_refresh();
    assert_int_equal(json_integer_value(json_object_get(assert_state("current"), "synchpoint")),
                     synchpoint());

    sql(source, "UPDATE item SET label = 'same'");
    const char *before = everything();
    assert_int_equal(json_integer_value(json_object_get(assert_state("behind"), "backlog")), 3);
    assert_unchanged(before, everything());

    sql(target, "CREATE UNIQUE INDEX in_the_way ON item (label)");
    cycle_stops();
    const char *error = json_string_value(json_object_get(assert_state("stopped"), "error"));
    assert_mentions(error ? error : "", "item");

    sql(target,
        target->engine == &mariadb_engine ? "DROP INDEX in_the_way ON item" : "DROP INDEX in_the_way");
    cycle();
    assert_state("current");
    sql(target, "UPDATE {asn}ibmsnap_subs_set SET activate = 0");
    assert_state("inactive");
}

SCENARIO(status_needs_only_the_control_server, SQLITE, ANY)
{
    create_items(source, 3);
    replicate();
    assert_int_equal(rename(source->location, "elsewhere.db"), 0);
    assert_mentions(dpr(DONE, "status", target->name)->out, "MAIN");
    assert_false(file_exists(source->location));
}

SCENARIO(verify_lists_the_keys_that_differ, ANY, ANY)
{
    create_shop(source);
    create_items(source, 0);
    fill(source, "item", 20, "4700 + n, ''");
    copy();
    dpr(DONE, "verify", source->name, target->name);

    sql(target, "DELETE FROM item WHERE id = 4703; UPDATE item SET label = NULL WHERE id = 4711;"
                "INSERT INTO item VALUES (4799, '')");
    const char *before = everything();
    const char *report = dpr(FOUND, "verify", source->name, target->name)->out;
    assert_mentions(report, "item", "4703", "4711", "4799");
    assert_omits(report, "4704", "4712");
    assert_unchanged(before, everything());
    dpr(DONE, "verify", source->name, target->name, "orders");
    dpr(DONE, "verify", source->name, target->name, "--exclude", "it*");
}

SCENARIO(verify_counts_duplicates_and_sees_the_last_bit, ANY, ANY)
{
    sql(source,
        "CREATE TABLE heap (a integer); INSERT INTO heap VALUES (1), (1), (2);"
        "CREATE TABLE probe (id integer PRIMARY KEY, d double precision); INSERT INTO probe VALUES (1, 0.3)");
    copy();
    sql(target,
        "DELETE FROM heap; INSERT INTO heap VALUES (1), (2), (2); UPDATE probe SET d = 0.30000000000000004");
    dpr(FOUND, "verify", source->name, target->name, "heap");
    dpr(FOUND, "verify", source->name, target->name, "probe");
}

SCENARIO(no_collation_decides_what_verify_finds, ANY, SQLITE)
{
    sql(source,
        "CREATE TABLE word (k text PRIMARY KEY, v text);"
        "INSERT INTO word VALUES ('a', 'x'), ('B', 'x'), ('c', 'x'), ('D', 'x'), ('é', 'x'), ('_', 'x')");
    sql(target, "CREATE TABLE word (k text COLLATE NOCASE PRIMARY KEY, v text COLLATE NOCASE)");
    copy();
    dpr(DONE, "verify", source->name, target->name);
    sql(target, "UPDATE word SET v = 'X' WHERE k = 'c'");
    dpr(FOUND, "verify", source->name, target->name);
}

SCENARIO(sql_prints_bare_rows_when_piped, ANY, NONE)
{
    create_items(source, 2);
    dpr_with_input(DONE, "INSERT INTO item VALUES (3, 'semi;colon');\nDELETE FROM item WHERE id = 1;\n",
                   "sql", source->name);
    assert_string_equal(dpr(DONE, "sql", source->name, "SELECT * FROM item ORDER BY id")->out,
                        "2\titem 2\n3\tsemi;colon\n");
    assert_mentions(dpr_on_terminal("sql", source->name, "SELECT * FROM item")->out, "label", "item 2");
    assert_mentions(refused("sql", source->name, "SELECT * FROM unicorn")->err, "unicorn");
}

SCENARIO(sql_takes_ibms_spelling, ANY, SQLITE)
{
    const char *literal = "ASN.IBMSNAP_UOW CURRENT TIMESTAMP";
    create_items(source, 2);
    replicate();
    const char *update = "UPDATE ASN.IBMSNAP_PRUNCNTL SET SYNCHPOINT = x'00000000000000000000',"
                         " SYNCHTIME = CURRENT TIMESTAMP WHERE APPLY_QUAL = 'Q'";
    dpr(DONE, "sql", source->name, update);
    assert_rows(source, "SELECT synchpoint, synchtime > '2020-01-01' FROM {asn}ibmsnap_pruncntl", "0|1");
    assert_string_equal(dpr(DONE, "sql", source->name, text("SELECT '%s'", literal))->out,
                        text("%s\n", literal));
}
