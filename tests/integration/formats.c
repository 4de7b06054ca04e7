/* Today's dpr goes on from what each released format has left in a deployment. tests/formats/record says what
 * the dumps hold. `source` is their server hq, and `target` their server branch. */
#include "tests/support/scenario.h"

#include <inttypes.h>
#include <stdlib.h>
#include <xxhash.h>

enum {
    SHAPE_PART_SIZE = 17
};

static const char history_query[] =
    "SELECT ibmsnap_operation, id, qty FROM item_history WHERE ibmsnap_commitseq > (SELECT"
    " min(ibmsnap_commitseq) FROM item_history) ORDER BY ibmsnap_commitseq, ibmsnap_intentseq";

static const char *fixture(int format, const char *file)
{
    return project_file(text("tests/formats/%d/%s/%s", format, source->engine->name, file));
}

/* Returns the rows that the script prints, with tabs between their fields. */
static const char *run_script(Db *db, const char *path)
{
    if (db->engine == &sqlite_engine) {
        sql(db, read_file(path));
        return "";
    }
    const char *const *client =
        db->engine == &postgresql_engine
            ? WORDS(postgresql_program("psql"), "-XqAt", "-F\t", "-vON_ERROR_STOP=1", "-f", path, db->name)
            : WORDS("/usr/bin/env", "mariadb", "--no-defaults", "--host=127.0.0.1", "--user=root", "-BN",
                    text("--port=%s", mariadb_port()), db->location);
    return finish(start_program(client, read_file(path)), DONE)->out;
}

/* A table's stored definition is a list of hashes. Each line gives a database, a table, the index of a hash
 * and the text that was hashed. */
static void fit_shapes(const char *parts)
{
    char *lines = text("%s", parts);
    for (char *line; (line = strsep(&lines, "\n")) && *line;) {
        Db *db = strcmp(strsep(&line, "\t"), source->location) == 0 ? source : target;
        const char *table = strsep(&line, "\t");
        const long start = strtol(strsep(&line, "\t"), NULL, 10) * SHAPE_PART_SIZE;
        sql(db, text("UPDATE {asn}ibmsnap_reg_ext SET shape = substr(shape, 1, %ld) || '%016" PRIx64
                     "' || substr(shape, %ld) WHERE source_table = '%s'",
                     start, XXH3_64bits(line, strlen(line)), start + SHAPE_PART_SIZE, table));
    }
}

static void write_conf(int format)
{
    const char *rest = read_file(fixture(format, "dpr.conf"));
    for (const char *at; (at = strstr(rest, "<<port>>")); rest = at + strlen("<<port>>"))
        append_file(getenv("DPR_CONF"),
                    text("%.*s%s", (int)(at - rest), rest,
                         source->engine == &postgresql_engine ? postgresql_port() : mariadb_port()));
    append_file(getenv("DPR_CONF"), rest);
}

static void load_deployment(int format)
{
    target = new_database(source->engine, "mirror");
    run_script(source, fixture(format, "origin.sql"));
    run_script(target, fixture(format, "mirror.sql"));
    if (source->engine != &sqlite_engine)
        fit_shapes(run_script(source, fixture(format, "fit.sql")));
    write_conf(format);

    /* Apply prunes the trail by its age, which would upset a count of refreshes. */
    sql(target, "UPDATE {asn}ibmsnap_applytrail SET full_refresh = 'N'");
}

static void run_both_sets(void)
{
    dpr(DONE, "apply", "Q", "--once");
    dpr(DONE, "apply", "R", "--once");
    assert_same_tables(source, target);
}

static void apply_pending_changes(void)
{
    const char *status = dpr(DONE, "status")->out;
    assert_mentions(status, "Q\tMAIN\tbehind\t", "R\tMAIN\tbehind\t");
    assert_omits(status, "cannot be asked");
    run_both_sets();
    assert_rows(target, "SELECT * FROM item ORDER BY id", "1|ink|11;3|pad|<null>;4|nib|40");
    assert_rows(target, "SELECT * FROM reading", "roof|5;roof|5;roof|5");
    assert_rows(source, "SELECT * FROM stock ORDER BY id", "1|90;2|80;3|100;4|70");
    assert_rows(target, history_query, "U|1|11;I|4|40;D|2|20");
    assert_rows(target, "SELECT sum(changes) FROM item_sums", "3");
}

static void write_through_old_triggers(void)
{
    sql(source, "INSERT INTO item VALUES (5, 'tag', 50); UPDATE item SET id = 6 WHERE id = 4;"
                "DELETE FROM item WHERE id = 1; UPDATE reading SET degrees = 6;"
                "UPDATE stock SET qty = 1 WHERE id = 3");
    sql(target, "DELETE FROM stock WHERE id = 1");
    run_both_sets();
    assert_rows(source, "SELECT * FROM stock ORDER BY id", "2|80;3|1;4|70");
    assert_rows(target, history_query, "U|1|11;I|4|40;D|2|20;I|5|50;D|4|40;I|6|40;D|1|11");
    assert_rows(target, "SELECT sum(changes) FROM item_sums", "6");
}

static void add_table_and_column(void)
{
    sql(source,
        "CREATE TABLE shelf (id integer PRIMARY KEY); INSERT INTO shelf VALUES (1);"
        "ALTER TABLE reading ADD COLUMN note varchar(9); INSERT INTO reading VALUES ('shed', 1, 'new')");
    dpr(DONE, "replicate", "hq", "branch", "shelf", "--name", "Q", "--once");
    sql(source, "INSERT INTO shelf VALUES (2); UPDATE item SET qty = 0; UPDATE reading SET note = 'later'");
    run_both_sets();
}

static void follow_index_and_column(void)
{
    sql(source, "CREATE UNIQUE INDEX one_label ON item (label)");
    assert_mentions(dpr(DONE, "apply", "Q", "--once")->err, "now has the unique index one_label");
    dpr(DONE, "diff", "hq", "branch", "item");
    sql(source, "ALTER TABLE item ADD COLUMN size integer");
    assert_mentions(dpr(DONE, "apply", "Q", "--once")->err, "item_history lacks its source's column size");
    assert_mentions(dpr(DONE, "status")->out, "item_history lacks its source's column size");
}

static void take_down(void)
{
    dpr(DONE, "member", "remove", "item_history", "Q", "MAIN");
    dpr(DONE, "member", "remove", "item_sums", "Q", "MAIN");
    dpr(DONE, "unreplicate", "hq", "branch", "--name", "Q");
    dpr(DONE, "unreplicate", "hq", "branch", "--name", "R");
    assert_omits(objects(source), "ibmsnap");
    assert_omits(objects(target), "ibmsnap_cd", "ibmsnap_server");
}

static void go_on_from(int format)
{
    load_deployment(format);
    apply_pending_changes();
    write_through_old_triggers();
    dpr(DONE, "verify", "--qual", "Q");
    dpr(DONE, "doctor");
    assert_int_equal(refreshes(), 0);
    add_table_and_column();
    follow_index_and_column();
    take_down();
}

SCENARIO(a_deployment_of_format_1_goes_on_without_a_refresh, ANY, NONE)
{
    go_on_from(1);
}

SCENARIO(a_deployment_of_format_2_goes_on_without_a_refresh, ANY, NONE)
{
    go_on_from(2);
}

SCENARIO(init_upgrades_format_1_and_status_does_not, ANY, NONE)
{
    const char *version = "SELECT format_version FROM {asn}ibmsnap_server";
    load_deployment(1);
    const char *before = fingerprint(target);
    dpr(DONE, "status");
    assert_unchanged(before, fingerprint(target));

    for (int run = 0; run < 2; run++) {
        /* The second run finds what a kill before the last step leaves. */
        sql(target, "UPDATE {asn}ibmsnap_server SET format_version = 1");
        dpr(DONE, "init", "hq");
        dpr(DONE, "init", "branch");
        assert_rows(source, version, "2");
        assert_rows(target, version, "2");
    }
    apply_pending_changes();
    write_through_old_triggers();
    assert_int_equal(refreshes(), 0);
    take_down();
}

SCENARIO(sqlite_triggers_of_format_1_are_replaced_and_let_columns_go, SQLITE, NONE)
{
    load_deployment(1);
    assert_rejects(source, "ALTER TABLE item DROP qty", "trigger");
    apply_pending_changes();
    dpr(DONE, "member", "remove", "item_sums", "Q", "MAIN");
    sql(source, "ALTER TABLE item DROP qty; INSERT INTO item VALUES (5, 'tag');"
                "ALTER TABLE reading RENAME degrees TO old; ALTER TABLE reading DROP old;"
                "DELETE FROM reading WHERE rowid = (SELECT min(rowid) FROM reading)");
    dpr(DONE, "apply", "Q", "--once");
    assert_same_rows(source, "SELECT * FROM item", target, "SELECT id, label FROM item");
    assert_rows(target, "SELECT sensor FROM reading", "roof;roof");
    assert_rows(target, history_query, "U|1|11;I|4|40;D|2|20;I|5|<null>");
    assert_int_equal(refreshes(), 0);
}

/* The changes that wait were numbered before a restart with an earlier clock, and one more follows it. */
SCENARIO(mariadb_triggers_of_format_1_are_replaced_and_keep_their_order, MARIADB, NONE)
{
    const char *old_triggers = "SELECT count(*) FROM information_schema.triggers WHERE trigger_schema = "
                               "database() AND NOT locate('CALL', action_statement)";
    load_deployment(1);
    sql(source, "UPDATE ibmsnap_cd_item SET ibmsnap_intentseq = ibmsnap_intentseq + (255 << 48); INSERT INTO "
                "item VALUES (2, 'pen', 21)");
    assert_mentions(dpr(FOUND, "doctor")->out, "earlier release");
    run_both_sets();
    assert_rows(target, history_query, "U|1|11;I|4|40;D|2|20;I|2|21");
    assert_rows(source, old_triggers, "0");
    assert_rows(target, old_triggers, "0");
    assert_rows(target, "SELECT count(*) FROM ibmsnap_cd_stock WHERE ibmsnap_operation IS NULL", "1");

    sql(source, "DELETE FROM item WHERE id = 2");
    run_both_sets();
    assert_rows(target, history_query, "U|1|11;I|4|40;D|2|20;I|2|21;D|2|21");
    assert_int_equal(refreshes(), 0);
}

SCENARIO(capture_replaces_mariadb_triggers_of_format_1, MARIADB, NONE)
{
    load_deployment(1);
    /* It writes until item 2 is there, or for about half a minute. */
    const char *writes = "INSERT INTO reading SELECT 'busy', 1 FROM DUAL"
                         " WHERE @stop = 0; DO sleep(if(@stop, 0, 0.015)); SET @stop = (SELECT count(*) FROM "
                         "item WHERE id = 2);\n";
    for (int i = 0; i < 11; i++)
        writes = text("%s%s", writes, writes);
    Process *writer = start_program(WORDS("/usr/bin/env", "mariadb", "--no-defaults", "--host=127.0.0.1",
                                          "--user=root", text("--port=%s", mariadb_port()), source->location),
                                    text("SET @stop = 0;%s", writes));
    while_running(writer, yields(source, "SELECT count(*) > 0 FROM reading WHERE sensor = 'busy'", "1"));
    dpr(DONE, "capture", "hq", "--once");
    assert_rows(source, "SELECT count(*) FROM ibmsnap_cd_stock WHERE ibmsnap_operation IS NULL", "1");
    sql(source, "LOCK TABLES item WRITE; INSERT INTO item VALUES (2, 'pen', 21); UNLOCK TABLES");
    finish(writer, DONE);
    run_both_sets();
    assert_rows(target, history_query, "U|1|11;I|4|40;D|2|20;I|2|21");
    assert_int_equal(refreshes(), 0);
}

SCENARIO(postgresql_triggers_of_format_1_are_replaced_and_then_record_through_ddl, POSTGRESQL, NONE)
{
    load_deployment(1);
    assert_mentions(dpr(FOUND, "doctor")->out, "earlier release");
    run_both_sets();
    assert_rows(source, "SELECT format_version FROM asn.ibmsnap_server", "2");
    sql(source, "ALTER TABLE item RENAME qty TO amount; UPDATE item SET amount = 12 WHERE id = 1");
    dpr(DONE, "apply", "Q", "--once");
    assert_rows(target, history_query, "U|1|11;I|4|40;D|2|20;U|1|12");
    assert_rows(target, "SELECT amount FROM item WHERE id = 1", "12");
    assert_int_equal(refreshes(), 0);
}

/* Fails once the format has a new number, until its dumps are recorded and have a scenario above. */
SCENARIO(the_format_of_today_is_recorded, SQLITE, NONE)
{
    dpr(DONE, "init", source->name);
    const int format = (int)number(source, "SELECT format_version FROM ibmsnap_server");
    Db *recorded = new_database(&sqlite_engine, "recorded");
    run_script(recorded, fixture(format, "origin.sql"));
    const char *columns = "SELECT t.name, c.name, c.type, c.\"notnull\", c.pk FROM sqlite_schema AS t,"
                          " pragma_table_info(t.name) AS c WHERE t.name GLOB 'IBMSNAP_*' AND t.name NOT GLOB"
                          " 'IBMSNAP_CD_*'";
    assert_same_rows(source, columns, recorded, columns);
}

SCENARIO(a_newer_format_is_refused_and_left_alone, ANY, NONE)
{
    load_deployment(1);
    sql(source, "UPDATE {asn}ibmsnap_server SET format_version = 1000;"
                "ALTER TABLE {asn}ibmsnap_server DROP COLUMN added_by");
    const char *before = fingerprint(source);
    const char *rows = user_rows(target);
    assert_mentions(dpr(FAILED, "apply", "Q", "--once")->err, "DPR0107", "format 1000");
    assert_mentions(dpr(FAILED, "apply", "R", "--once")->err, "DPR0107", "format 1000");
    assert_mentions(dpr(FAILED, "capture", "hq", "--once")->err, "DPR0107");
    assert_mentions(dpr(FAILED, "uninit", "hq")->err, "DPR0107");
    assert_unchanged(before, fingerprint(source));
    assert_unchanged(rows, user_rows(target));

    sql(target, "UPDATE {asn}ibmsnap_server SET format_version = 1000");
    assert_mentions(refused("apply", "Q", "--once")->err, "DPR0107", "newer dpr");
    assert_mentions(refused("unreplicate", "hq", "branch", "--name", "Q", "--discard")->err, "DPR0107");
}
