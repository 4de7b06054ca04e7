/* Each kind of source and each option of ADDDPRREG, and what they put on the source. */
#include "tests/support/scenario.h"

#define add(...) dpr(DONE, "register", "add", "--source", source->name, __VA_ARGS__)
#define alter(...) dpr(DONE, "register", "alter", "--source", source->name, __VA_ARGS__)
#define unregister(table) dpr(DONE, "register", "remove", "--source", source->name, table)
#define assert_refused(id, verb, ...)                                                                        \
    assert_mentions(refused("register", verb, "--source", source->name, __VA_ARGS__)->err, id)
#define add_member(...) dpr(DONE, "member", "add", "--control", target->name, __VA_ARGS__)

static void add_set(void)
{
    dpr(DONE, "set", "add", "Q", "MAIN", "--source", source->name, "--target", target->name, "--control",
        target->name);
}

static void assert_changes(const char *table, const char *columns, const char *expected)
{
    assert_rows(source,
                text("SELECT ibmsnap_operation, %s FROM {asn}ibmsnap_cd_%s WHERE ibmsnap_operation IS NOT "
                     "NULL ORDER BY ibmsnap_intentseq",
                     columns, table),
                expected);
}

static void assert_registered(const char *expected)
{
    assert_rows(source, "SELECT source_table, capture, added_by FROM {asn}ibmsnap_reg_ext ORDER BY 1",
                expected);
}

static long long oldest(const char *table)
{
    return number(
        source, text("SELECT cd_old_synchpoint FROM {asn}ibmsnap_register WHERE source_table = '%s'", table));
}

SCENARIO(options_that_do_not_suit_the_source_change_nothing, ANY, NONE)
{
    sql(source, "CREATE TABLE t (id integer PRIMARY KEY, a text, xa text); CREATE VIEW v AS SELECT * FROM t");
    assert_refused("ASN3036", "add", "t", "--columns", "id,b");
    assert_refused("ASN3037", "add", "t", "--columns", "id,ID");
    assert_refused("ASN3219", "add", "t", "--columns", "*NONE", "--rrn");
    assert_refused("ASN3075", "add", "t", "--type", "*BASEAGR", "--rrn");
    assert_refused("ASN3217", "add", "t", "--type", "*CHANGEAGR", "--rrn");
    assert_refused("ASN3069", "add", "v", "--rrn");
    assert_refused("ASN3213", "add", "t", "--condensed", "no");
    assert_refused("ASN3213", "add", "v", "--delete-insert");
    assert_refused("ASN3238", "add", "t", "--type", "*CCD");
    assert_refused("ASN3238", "add", "t", "--type", "*POINTINTIME");
    assert_refused("DPR0305", "add", "t", "--image", "both");
    assert_refused("DPR0305", "add", "t", "--image", "both", "--prefix", "*NULL");
    assert_refused("DPR0305", "add", "t", "--prefix", "y");
    assert_refused("ASN3292", "alter", "t", "--text", "none yet");
    assert_mentions(refused("capture", source->name, "--once")->err, "ASN3292");

    add("t", "--image", "both", "--prefix", "Y");
    assert_refused("DPR0305", "alter", "t", "--prefix", "*DEFAULT");
    assert_refused("ASN3253", "alter", "v", "--text", "none yet");
    sql(source, "INSERT INTO t VALUES (1, 'old', 'x'); UPDATE t SET a = 'new'");
    assert_changes("t", "a, ya", "I|old|<null>;U|new|old");
}

SCENARIO(staged_and_refresh_only_sources_get_no_triggers, ANY, NONE)
{
    create_items(source, 1);
    sql(source, "CREATE TABLE staged (id integer, IBMSNAP_COMMITSEQ bigint, IBMSNAP_INTENTSEQ bigint,"
                " IBMSNAP_OPERATION text, IBMSNAP_LOGMARKER timestamp);"
                "CREATE TABLE sums (n integer, IBMSNAP_LLOGMARKER timestamp, IBMSNAP_HLOGMARKER timestamp)");
    dpr(DONE, "init", source->name);
    const char *before = objects(source);
    add("staged", "--type", "ccd", "--condensed", "no", "--no-complete");
    add("item", "--columns", "*NONE");
    assert_unchanged(before, objects(source));

    add("sums", "--type", "*BASEAGR");
    assert_registered("item|N|ADMIN;staged|C|ADMIN;sums|T|ADMIN");
    assert_rows(source,
                "SELECT source_structure, source_condensed, source_complete, cd_old_synchpoint, "
                "ccd_old_synchpoint, synchpoint"
                " FROM {asn}ibmsnap_register WHERE global_record = 'N' ORDER BY source_table",
                "1|Y|Y|2|<null>|<null>;3|N|N|1|<null>|<null>;5|A|N|3|<null>|<null>");
    assert_mentions(dpr(DONE, "register", "list", "--source", source->name)->out, "CAPCOL(*NONE)", "CCD",
                    "CONDENSED(*NO) COMPLETE(*NO)", "base aggregate");

    alter("item", "--columns", "*ALL", "--image", "both");
    sql(source, "DELETE FROM item");
    assert_changes("item", "id", "D|1");
    alter("item", "--columns", "*NONE");
    unregister("sums");
    assert_unchanged(before, objects(source));
}

SCENARIO(only_changed_bytes_of_captured_columns_are_recorded_as_pairs, ANY, NONE)
{
    const bool sqlite = source->engine->id == SQLITE;
    sql(source,
        sqlite
            ? "CREATE TABLE t (id integer PRIMARY KEY, name text COLLATE NOCASE, amount, noise text UNIQUE)"
        : source->engine->id == MARIADB
            ? "CREATE TABLE t (id integer PRIMARY KEY, name varchar(9) COLLATE utf8mb4_general_ci, amount "
              "text, "
              "noise text UNIQUE)"
            : "CREATE EXTENSION citext; CREATE TABLE t (id integer PRIMARY KEY, name citext, amount numeric, "
              "noise text UNIQUE)");
    sql(source, "INSERT INTO t VALUES (1, 'bob', 1, 'a'), (2, NULL, NULL, 'b')");
    add("t", "--columns", "id,name,amount", "--changes-only", "--delete-insert");
    sql(source, "UPDATE t SET noise = noise || '!', name = name, amount = amount");
    assert_int_equal(captured("t"), 0);
    sql(source, "UPDATE t SET name = 'Bob' WHERE id = 1; UPDATE t SET amount = 1.0 WHERE id = 1");
    assert_changes("t", "name, CAST(amount AS text), xname",
                   "D|bob|1|<null>;I|Bob|1|<null>;D|Bob|1|<null>;I|Bob|1.0|<null>");
    assert_rows(
        source,
        "SELECT count(DISTINCT ibmsnap_intentseq) FROM {asn}ibmsnap_cd_t WHERE ibmsnap_operation IS NOT NULL",
        "4");
    assert_rejects(source, "SELECT noise FROM {asn}ibmsnap_cd_t", "noise");

    /* The update itself is not recorded, and the row that it evicts is. */
    sql(source, "DELETE FROM {asn}ibmsnap_cd_t");
    sql(source, sqlite
                    ? "UPDATE OR REPLACE t SET noise = 'b!' WHERE id = 1"
                    : "ALTER TABLE t RENAME COLUMN noise TO din; UPDATE t SET din = NULL; ALTER TABLE t DROP "
                      "din, ADD more json;"
                      "UPDATE t SET more = '{}'; DELETE FROM t WHERE id = 2");
    assert_changes("t", "id", "D|2");
}

SCENARIO(record_numbers_are_rowids_until_a_vacuum, SQLITE, SQLITE)
{
    sql(source, "CREATE TABLE t (code text UNIQUE, n integer); CREATE TABLE bare (n integer);"
                "CREATE TABLE pinned (id INTEGER PRIMARY KEY); INSERT INTO pinned VALUES (7);"
                "CREATE TABLE keyed (id integer PRIMARY KEY) WITHOUT ROWID");
    assert_refused("ASN3069", "add", "keyed", "--rrn");
    add("t", "--rrn", "--columns", "n");
    sql(source, "INSERT INTO t VALUES ('a', 1), ('b', 2); REPLACE INTO t VALUES ('a', 3); UPDATE t SET rowid "
                "= 9 WHERE n = 2");
    assert_changes("t", "n, IBMQSQ_RRN, XIBMQSQ_RRN",
                   "I|1|1|<null>;I|2|2|<null>;D|1|1|<null>;I|3|3|<null>;U|2|9|2");

    add("bare", "--rrn");
    add("pinned", "--rrn");
    fill(source, "bare", 3, "n");
    add_set();
    add_member("bare", "bare", "Q", "MAIN", "--type", "*POINTINTIME", "--key", "*RRN");
    add_member("pinned", "pinned", "Q", "MAIN", "--type", "*POINTINTIME", "--key", "*RRN");
    apply_once(DONE);
    sql(source, "DELETE FROM bare WHERE n = 1; VACUUM");
    const char *said = apply_once(DONE)->err;
    assert_mentions(said, "bare", "VACUUM");
    assert_omits(said, "pinned");
    assert_rows(target, "SELECT n, IBMQSQ_RRN FROM bare ORDER BY n", "2|1;3|2");
}

SCENARIO(a_change_table_under_a_chosen_name_is_no_user_table, ANY, SQLITE)
{
    const bool mariadb = source->engine->id == MARIADB;
    const char *schema = mariadb ? source->location : "PUBLIC";
    const char *name = mariadb ? "audit" : "Audit";
    create_items(source, 2);
    sql(source, "CREATE TABLE other (id integer PRIMARY KEY, IBMQSQ_RRN bigint)");
    dpr(DONE, "init", source->name);
    const char *before = objects(source);
    add("item", "--cd-schema", schema, "--cd-name", name, "--dry-run");
    add("item", "--cd-schema", schema, "--cd-name", name);
    assert_refused("DPR0203", "add", "other", "--cd-schema", schema, "--cd-name", "audit");
    assert_refused("DPR0203", "add", "other", "--cd-schema", schema, "--cd-name", "item");
    assert_refused("DPR0203", "add", "other", "--cd-name", "audit$evicted");
    assert_refused("DPR0201", "add", "audit");
    add("other", "--rrn", "--cd-name", "\"B 2\"");
    if (source->engine->id == POSTGRESQL)
        assert_rows(source, "SELECT count(*) FROM pg_trigger WHERE tgname < 'RI_'", "0");

    assert_omits(all_output(replicate_with(NULL)), "audit", "DPR0208");
    sql(source, "UPDATE item SET label = 'new' WHERE id = 1");
    assert_rows(source, "SELECT label FROM audit WHERE ibmsnap_operation IS NOT NULL", "new");
    apply_once(DONE);
    assert_same_rows(source, "SELECT * FROM item", target, "SELECT * FROM item");
    assert_int_equal(refreshes(), 1);
    assert_omits(user_tables(target), "audit", "B 2");
    sql(source, "DROP TABLE audit; CREATE TABLE audit (mine integer)");
    unregister("item");
    unregister("other");
    sql(source, "DROP TABLE audit");
    assert_unchanged(before, objects(source));
}

SCENARIO(a_view_holds_the_registrations_of_its_tables, ANY, NONE)
{
    const char *condition = source->engine->id == MARIADB
                                ? "id IN (SELECT id FROM c) AND NOT id <=> d"
                                : "id IN (SELECT id FROM C) AND id IS DISTINCT FROM d";
    sql(source, text("CREATE TABLE a (id integer, d integer); CREATE TABLE b (id integer); CREATE TABLE c "
                     "(id integer);"
                     "CREATE TABLE d (id integer); CREATE TABLE e (id integer);"
                     "CREATE VIEW inner_view AS SELECT x.id, d FROM (a AS x JOIN \"b\" ON x.id = b.id), "
                     "(SELECT 1 AS one "
                     "FROM e) AS y;"
                     "CREATE VIEW v AS SELECT id, d FROM inner_view WHERE %s;"
                     "CREATE VIEW w AS SELECT * FROM b",
                     condition));
    dpr(DONE, "init", source->name);
    const char *before = objects(source);
    add("c", "--columns", "id", "--changes-only");
    assert_refused("ASN3055", "add", "v");
    alter("c", "--no-changes-only");
    assert_mentions(add("v")->err, "3 tables");
    add("w");
    assert_registered("a|T|VIEW;b|T|VIEW;c|T|ADMIN;e|T|VIEW;v|V|ADMIN;w|V|ADMIN");
    assert_rows(source,
                "SELECT source_view_qual, cd_table FROM {asn}ibmsnap_register WHERE source_table = 'v'",
                "1|<null>");

    assert_refused("DPR0306", "remove", "c");
    assert_refused("DPR0306", "alter", "c", "--changes-only");
    assert_refused("DPR0306", "add", "a", "--columns", "*NONE");
    const long long start = oldest("a");
    sql(source, "INSERT INTO a VALUES (1, 2)");
    add("a", "--columns", "id", "--cd-name", "kept");
    assert_rows(source, "SELECT id FROM {asn}kept WHERE ibmsnap_operation IS NOT NULL", "1");
    assert_int_equal(oldest("a"), start);

    unregister("v");
    assert_registered("a|T|ADMIN;b|T|VIEW;c|T|ADMIN;w|V|ADMIN");
    for (const char *const *table = WORDS("w", "a", "c"); *table; table++)
        unregister(*table);
    assert_unchanged(before, objects(source));
}

SCENARIO(a_view_that_is_redefined_below_finds_its_tables_again, ANY, SQLITE)
{
    const bool sqlite = source->engine->id == SQLITE;
    sql(source, "CREATE TABLE a (id integer); CREATE TABLE b (id integer); INSERT INTO a VALUES (1); INSERT "
                "INTO b VALUES (2);"
                "CREATE VIEW below AS SELECT id FROM a; CREATE VIEW v AS SELECT id FROM below");
    add("v", "--text", "kept");
    add_set();
    add_member("v", "v", "Q", "MAIN", "--key", "id");
    apply_once(DONE);
    sql(source,
        text("%s VIEW below AS SELECT id FROM b", sqlite ? "DROP VIEW below; CREATE" : "CREATE OR REPLACE"));
    assert_mentions(apply_once(DONE)->err, "redefined");
    assert_registered("b|T|VIEW;v|V|ADMIN");
    sql(source, "INSERT INTO b VALUES (3)");
    apply_once(DONE);
    assert_rows(target, "SELECT id FROM v ORDER BY id", "2;3");
    assert_mentions(dpr(DONE, "register", "list", "--source", source->name)->out, "table of a view", "kept");
    assert_mentions(dpr(DONE, "member", "list", "--control", target->name)->out, "user copy", "following");
}

SCENARIO(a_view_that_can_change_unseen_is_refresh_only, POSTGRESQL, NONE)
{
    sql(source, "CREATE TABLE parent (id integer); CREATE TABLE child () INHERITS (parent);"
                "CREATE UNLOGGED TABLE brief (id integer); CREATE VIEW on_brief AS TABLE brief;"
                "CREATE MATERIALIZED VIEW frozen AS TABLE parent; CREATE VIEW on_frozen AS TABLE frozen;"
                "CREATE FUNCTION peek() RETURNS bigint LANGUAGE sql STABLE AS 'SELECT count(*) FROM parent';"
                "CREATE VIEW peeking AS SELECT peek(); CREATE VIEW family AS TABLE parent");
    for (const char *const *name = WORDS("brief", "on_brief", "frozen", "on_frozen", "peeking"); *name;
         name++) {
        assert_mentions(refused("register", "add", *name, "--source", source->name)->err, "ASN3055",
                        "CAPCOL(*NONE)");
        add(*name, "--columns", "*NONE");
    }
    add("family");
    assert_rows(source, "SELECT source_table FROM asn.ibmsnap_reg_ext WHERE capture = 'T' ORDER BY 1",
                "child;parent");
}

SCENARIO(an_alteration_keeps_the_pending_changes, ANY, SQLITE)
{
    create_items(source, 3);
    replicate();
    sql(source, "UPDATE item SET label = 'sequenced' WHERE id = 1");
    dpr(DONE, "capture", source->name, "--once");
    sql(source, "UPDATE item SET id = 9 WHERE id = 2");
    const long long start = oldest("item");
    const char *shape = query(source, "SELECT shape FROM {asn}ibmsnap_reg_ext");
    const char *before = everything();
    assert_mentions(alter("item", "--delete-insert", "--dry-run")->out,
                    source->engine == &postgresql_engine ? "RETURNS trigger" : "CREATE TRIGGER");
    assert_unchanged(before, everything());

    alter("item", "--image", "both", "--prefix", "B", "--delete-insert", "--text", "altered", "--no-refresh");
    assert_string_not_equal(shape, query(source, "SELECT shape FROM {asn}ibmsnap_reg_ext"));
    assert_int_equal(oldest("item"), start);
    sql(source, "UPDATE item SET id = 8 WHERE id = 3");
    assert_changes("item", "id, bid", "U|1|1;U|9|2;D|3|<null>;I|8|<null>");
    cycle();
    alter("item", "--refresh");
    assert_rows(source,
                "SELECT disable_refresh, description, before_img_prefix, chg_upd_to_del_ins"
                " FROM {asn}ibmsnap_register WHERE global_record = 'N'",
                "0|altered|B|Y");

    /* The changes in between have no label, so they must not be applied. */
    assert_mentions(alter("item", "--columns", "id")->err, "DPR0308");
    sql(source, "INSERT INTO item VALUES (4, 'not captured')");
    assert_mentions(cycle_stops()->err, "label");
    assert_mentions(alter("item", "--columns", "*ALL")->err, "DPR0304");
    cycle_with_refresh();
}

SCENARIO(capture_runs_until_it_is_stopped, ANY, NONE)
{
    const char *pending = "SELECT count(ibmsnap_operation) FROM {asn}ibmsnap_cd_item";
    sql(source, "{readers beside writers}");
    create_items(source, 3);
    add("item");
    Process *capture = dpr_in_background("capture", source->name);
    sql(source, "DELETE FROM item WHERE id = 1");
    while_running(capture, yields(source, pending, "0"));
    if (source->engine->id == POSTGRESQL)
        assert_rows(
            source,
            "SELECT count(pg_terminate_backend(pid)) FROM pg_stat_activity"
            " WHERE datname = current_database() AND usename = current_user AND pid <> pg_backend_pid()",
            "1");
    sql(source, "DELETE FROM item");
    while_running(capture, yields(source, pending, "0"));
    stop_with(capture, SIGTERM, DONE);
}

SCENARIO(calculated_columns_are_typed_without_any_row, ANY, POSTGRESQL)
{
    const bool sqlite = source->engine->id == SQLITE;
    sql(source, "CREATE TABLE t (id integer PRIMARY KEY, price numeric(8,2), day date, name text)");
    add("t");
    add_set();
    add_member("t", "t", "Q", "MAIN", "--type", "*BASEAGR", "--columns", "*NONE", "--key", "*NONE",
               "--group-by", "name", "--calc", "a=sum(id)", "--calc", "b=avg(id)", "--calc", "c=max(day)",
               "--calc", "d='text'", "--calc", "e=sum(CASE WHEN id < 0 THEN price ELSE 0 END)", "--calc",
               "f=date(min(day))");
    apply_once(DONE);
    assert_rows(target,
                "SELECT atttypid::regtype FROM pg_attribute WHERE attrelid = 't'::regclass"
                " AND attname ~ '^.$' ORDER BY attnum",
                sqlite                          ? "bigint;double precision;date;text;double precision;date"
                : source->engine->id == MARIADB ? "numeric;numeric;date;text;numeric;date"
                                                : "bigint;numeric;date;text;numeric;date");
    assert_mentions(refused("member", "add", "t", "u", "Q", "MAIN", "--control", target->name, "--where",
                            "\"nmae\" = 'a'")
                        ->err,
                    "nmae");
}
