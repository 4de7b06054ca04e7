/* What the parameters of a member do: its key, columns and rows, a target that the user made, and altering.
 */
#include "tests/support/scenario.h"

static void register_table(const char *parameters)
{
    dpr(DONE, "ADDDPRREG", parameters, "SRCSVR(SRC)");
}

static void add_set(const char *parameters)
{
    dpr(DONE, "ADDDPRSUB", "Q MAIN", parameters, "CTLSVR(TGT) SRCSVR(SRC) TGTSVR(TGT)");
}

/* The table stock, registered with these parameters. */
static void create_stock(const char *parameters)
{
    add_dsn(source, "SRC", "");
    add_dsn(target, "TGT", "");
    sql(source,
        "CREATE TABLE stock (id integer PRIMARY KEY, code varchar(10) NOT NULL, qty integer, price "
        "numeric(8,2));"
        "INSERT INTO stock VALUES (1, 'a', 1, 1.25), (2, 'b', 5, 2.5), (3, 'c', 9, NULL), (4, 'd', NULL, 4)");
    register_table(text("stock %s", parameters));
}

#define MEMBER(parameters) "ADDDPRSUBM", parameters, "APYQUAL(Q) SETNAME(MAIN) CTLSVR(TGT)"
#define add_member(parameters) dpr(DONE, MEMBER(parameters))
#define ALTER(table, ...) "member", "alter", table, "Q", "MAIN", "--control", "TGT", __VA_ARGS__

static void apply_with_refreshes(int expected)
{
    const long long before = refreshes();
    apply_once(DONE);
    assert_int_equal(refreshes() - before, expected);
}

static void assert_holds(const char *table, const char *select)
{
    assert_same_rows(source, select, target, text("SELECT * FROM %s", table));
}

static void assert_columns(const char *table, const char *condition, const char *expected)
{
    assert_rows(
        target,
        text("SELECT target_name FROM {asn}ibmsnap_subs_cols WHERE target_table = '%s' AND %s ORDER BY colno",
             table, condition),
        expected);
}

static void assert_key(const char *table, const char *expected)
{
    assert_columns(table, "is_key = 'Y' AND col_type <> 'P'", expected);
}

static long long indexes_of(const char *table)
{
    return number(target, text(target->engine->id == SQLITE ? "SELECT count(*) FROM pragma_index_list('%s')"
                               : target->engine->id == MARIADB
                                   ? "SELECT count(DISTINCT index_name) FROM information_schema.statistics"
                                     " WHERE table_schema = database() AND table_name = '%s'"
                                   : "SELECT count(*) FROM pg_indexes WHERE tablename = '%s'",
                               table));
}

SCENARIO(columns_are_chosen_renamed_and_calculated, ANY, ANY)
{
    const char *expected =
        "SELECT id, code, qty * 3000000000, code || '/' || id, qty / 2, CAST(price * 2 AS double precision),"
        " CASE WHEN qty > 4 THEN 'many' END FROM stock";
    const char *found =
        "SELECT number, \"Short Name\", big, tag, half, CAST(twice AS double precision), amount FROM report";
    create_stock("");
    add_set("stock report COLUMN(ID code) TGTCOL((id number) (code \"Short Name\"))"
            " CALCCOL((big 'qty * 3000000000') (tag 'code || ''/'' || id') (twice 'price * 2')"
            " (half '(qty - qty % 2) / 2 -- rounded down') (amount 'CASE WHEN qty > 4 THEN ''many'' END'))");
    apply_with_refreshes(1);
    assert_same_rows(source, expected, target, found);
    assert_key("report", "number");
    assert_columns("report", "col_type = 'A'", "number;Short Name");

    sql(source, "UPDATE stock SET qty = 7, price = 999999.75 WHERE id = 1; DELETE FROM stock WHERE id = 2;"
                "INSERT INTO stock VALUES (1000000, 'ten letter', 1, 0.25)");
    apply_with_refreshes(0);
    assert_same_rows(source, expected, target, found);
    /* As text, 3 would come after 27. */
    assert_rows(target, "SELECT max(big), sum(half) FROM report", "27000000000|7");
}

SCENARIO(rows_enter_and_leave_the_selection, ANY, ANY)
{
    create_stock("");
    add_set("stock plenty COLUMN(id code) ROWSLT('qty >= 5 OR code = ''what?''')");
    add_member("stock scarce ROWSLT('stock.qty < 5')");
    apply_with_refreshes(1);
    assert_rows(target, "SELECT * FROM plenty ORDER BY 1", "2|b;3|c");

    sql(source, "UPDATE stock SET qty = 6 WHERE id = 1; UPDATE stock SET qty = NULL WHERE id = 2;"
                "UPDATE stock SET qty = 0 WHERE id = 3; UPDATE stock SET qty = 8, code = 'back' WHERE id = 3;"
                "UPDATE stock SET qty = 8 WHERE id = 4; UPDATE stock SET qty = 2 WHERE id = 4;"
                "INSERT INTO stock VALUES (5, 'what?', 0, 1), (6, 'f', 4, 1)");
    apply_with_refreshes(0);
    assert_rows(target, "SELECT * FROM plenty ORDER BY 1", "1|a;3|back;5|what?");
    assert_holds("scarce", "SELECT * FROM stock WHERE qty < 5");
}

SCENARIO(a_before_image_is_a_column_like_another, ANY, ANY)
{
    create_stock("IMAGE(*BOTH)");
    add_set("stock trail TGTTYPE(*CCD) UNIQUE(*NO) COLUMN(id qty xqty xcode) TGTCOL((xcode former))");
    add_member("stock latest COLUMN(id qty XQTY)");
    add_member("stock whole");
    apply_with_refreshes(1);
    sql(source, "UPDATE stock SET qty = 2, code = 'z' WHERE id = 1; UPDATE stock SET qty = 3 WHERE id = 1;"
                "INSERT INTO stock VALUES (5, 'e', 0, 1)");
    apply_with_refreshes(0);
    assert_rows(target, "SELECT qty, xqty, former FROM trail WHERE id IN (1, 5) ORDER BY 1",
                "0|<null>|<null>;1|<null>|<null>;2|1|a;3|2|z");
    assert_rows(target, "SELECT * FROM latest WHERE id IN (1, 2, 5) ORDER BY 1",
                "1|3|2;2|5|<null>;5|0|<null>");
    assert_columns("trail", "col_type = 'B'", "xqty;former");
    assert_holds("whole", "SELECT * FROM stock");
}

SCENARIO(the_key_is_the_primary_key_or_a_unique_index_or_a_list, ANY, ANY)
{
    create_stock("");
    sql(source, "CREATE UNIQUE INDEX stock_code ON stock (code);"
                "CREATE TABLE bin (note text, aisle integer NOT NULL, shelf integer NOT NULL);"
                "CREATE UNIQUE INDEX bin_place ON bin (aisle DESC, shelf); INSERT INTO bin VALUES ('x', 1, "
                "1), ('y', 1, 2)");
    register_table("bin");
    add_set("stock by_id");
    add_member("bin bin");
    add_member("stock by_code KEYCOL(name) COLUMN(code qty) TGTCOL((code name))");
    add_member("stock by_sum KEYCOL(slot) COLUMN(qty) CALCCOL((slot 'id + 100'))");
    assert_key("by_id", "id");
    assert_key("bin", "aisle;shelf");
    assert_key("by_code", "name");
    apply_with_refreshes(1);

    sql(source, "UPDATE stock SET id = 7, code = 'g' WHERE id = 1; UPDATE bin SET shelf = 3 WHERE shelf = 1");
    apply_with_refreshes(0);
    assert_holds("bin", "SELECT * FROM bin");
    assert_holds("by_code", "SELECT code, qty FROM stock");
    assert_holds("by_sum", "SELECT qty, id + 100 FROM stock");
    assert_rejects(target, "INSERT INTO by_code VALUES ('g', 0)", "unique");
}

SCENARIO(a_record_number_is_a_key_until_vacuum_renumbers_it, SQLITE, ANY)
{
    const char *expected = "SELECT rowid, a FROM heap";
    const char *found = "SELECT ibmqsq_rrn, a FROM heap";
    create_stock("");
    sql(source, "CREATE TABLE heap (a integer); INSERT INTO heap VALUES (1), (1), (2), (2)");
    register_table("heap CAPRRN(*YES)");
    add_set("heap heap TGTTYPE(*POINTINTIME) KEYCOL(*RRN)");
    apply_with_refreshes(1);
    sql(source, "DELETE FROM heap WHERE rowid = 1; UPDATE heap SET a = 3 WHERE rowid = 3; INSERT INTO heap "
                "VALUES (1)");
    apply_with_refreshes(0);
    assert_same_rows(source, expected, target, found);

    sql(source, "VACUUM; UPDATE heap SET a = 4 WHERE rowid = 2");
    assert_rows(source, "SELECT max(rowid) FROM heap", "4");
    apply_with_refreshes(1);
    assert_same_rows(source, expected, target, found);
}

SCENARIO(a_source_may_have_record_numbers_of_its_own, ANY, SQLITE)
{
    create_stock("");
    sql(source, "CREATE TABLE numbered (a integer, ibmqsq_rrn integer NOT NULL); INSERT INTO numbered VALUES "
                "(1, 10), (1, 20)");
    register_table("numbered CAPRRN(*YES)");
    add_set("numbered starred TGTTYPE(*POINTINTIME) KEYCOL(*RRN)");
    add_member("numbered named TGTTYPE(*CCD) KEYCOL(IBMQSQ_RRN)");
    apply_with_refreshes(1);
    sql(source, "UPDATE numbered SET a = 2 WHERE ibmqsq_rrn = 20");
    apply_with_refreshes(0);
    assert_rows(target, "SELECT ibmqsq_rrn, a FROM starred ORDER BY 1", "10|1;20|2");
    assert_rows(target, "SELECT ibmqsq_rrn, a FROM named ORDER BY 1", "10|1;20|2");
}

SCENARIO(a_member_may_be_as_wide_as_its_limits, POSTGRESQL, ANY)
{
    Builder *table = builder_open();
    Builder *words[] = {builder_open(), builder_open(), builder_open(), builder_open()};
    for (int i = 0; i < 300; i++) {
        fprintf(table->out, "%sc%d integer NOT NULL DEFAULT %d", i > 0 ? ", " : "", i, i);
        fprintf(words[0]->out, " c%d", i);
        fprintf(words[1]->out, "(c%d t%d)", i, i);
        if (i < 100)
            fprintf(words[2]->out, "(e%d 'c%d + 1')", i, i);
        /* No index of the servers has more columns. */
        if (i < (target->engine->id == SQLITE ? 120 : 32))
            fprintf(words[3]->out, " c%d", i);
    }
    create_stock("");
    sql(source, text("CREATE TABLE wide (%s); INSERT INTO wide (c0) VALUES (1), (2)", builder_close(table)));
    const char *columns = builder_close(words[0]);
    register_table(text("wide CAPCOL(%s)", columns));
    add_set(text("wide wide COLUMN(%s) TGTCOL(%s) CALCCOL(%s) KEYCOL(%s)", columns, builder_close(words[1]),
                 builder_close(words[2]), builder_close(words[3])));
    apply_with_refreshes(1);
    sql(source, "UPDATE wide SET c99 = 0, c299 = 7 WHERE c0 = 2; DELETE FROM wide WHERE c0 = 1");
    apply_with_refreshes(0);
    assert_rows(target, "SELECT t0, t299, e98, e99 FROM wide", "2|7|99|1");
    malformed(MEMBER(text("wide wider COLUMN(%s c300)", columns)));
}

SCENARIO(the_user_may_create_and_load_the_target_later, SQLITE, ANY)
{
    create_stock("");
    add_set("stock late COLUMN(id code) CRTTGTTBL(*NO)");
    assert_string_equal(user_tables(target), "");
    assert_mentions(apply_once(FAILED)->err, "late");

    sql(target,
        "CREATE TABLE late (id bigint PRIMARY KEY, code text); CREATE TABLE rough (id bigint PRIMARY KEY)");
    assert_mentions(refused(MEMBER("stock rough COLUMN(id qty) CRTTGTTBL(*NO)"))->err, "ASN3079");
    add_member("stock rough COLUMN(id qty) CRTTGTTBL(*NO) CHKFMT(*NO)");
    assert_mentions(apply_once(FAILED)->err, "qty");
    sql(target, "ALTER TABLE rough ADD COLUMN qty smallint");
    apply_once(DONE);
    assert_holds("late", "SELECT id, code FROM stock");
    assert_holds("rough", "SELECT id, qty FROM stock");
}

SCENARIO(a_target_that_the_user_made_keeps_what_is_its_own, ANY, ANY)
{
    create_stock("");
    add_set("");
    sql(target,
        "CREATE TABLE indexed (note text, code text, id bigint, state text NOT NULL DEFAULT 'new');"
        "CREATE UNIQUE INDEX own ON indexed (id); INSERT INTO indexed VALUES ('mine', 'old', 1, 'seen');"
        "CREATE TABLE bare (id bigint, code text); INSERT INTO bare VALUES (1, 'one'), (1, 'two')");
    add_member("stock indexed COLUMN(id code)");
    assert_int_equal(indexes_of("indexed"), 1);
    assert_mentions(refused(MEMBER("stock bare COLUMN(id code)"))->err, "bare", "unique");
    sql(target, "DELETE FROM bare WHERE code = 'two'");
    add_member("stock bare COLUMN(id code)");
    assert_rejects(target, "INSERT INTO bare VALUES (1, 'again')", "unique");
    apply_with_refreshes(1);

    sql(target, "UPDATE indexed SET note = 'later' WHERE id = 2");
    sql(source, "UPDATE stock SET code = 'changed' WHERE id = 2; DELETE FROM stock WHERE id > 2;"
                "INSERT INTO stock VALUES (5, 'e', 0, 0)");
    apply_with_refreshes(0);
    assert_rows(target, "SELECT * FROM indexed ORDER BY id",
                "mine|a|1|seen;later|changed|2|new;<null>|e|5|new");
    assert_holds("bare", "SELECT id, code FROM stock");
}

SCENARIO(a_view_can_be_a_target, ANY, ANY)
{
    create_stock("");
    sql(target, "CREATE TABLE kept (number bigint PRIMARY KEY, name text, note text);"
                "INSERT INTO kept VALUES (1, 'old', 'mine'), (9, 'stray', NULL);"
                "CREATE VIEW front AS SELECT number AS id, name AS code FROM kept");
    if (target->engine->id == SQLITE)
        sql(target, "CREATE TRIGGER front_i INSTEAD OF INSERT ON front BEGIN"
                    "  INSERT INTO kept (number, name) VALUES (new.id, new.code); END;"
                    "CREATE TRIGGER front_u INSTEAD OF UPDATE ON front BEGIN"
                    "  UPDATE kept SET number = new.id, name = new.code WHERE number = old.id; END;"
                    "CREATE TRIGGER front_d INSTEAD OF DELETE ON front BEGIN"
                    "  DELETE FROM kept WHERE number = old.id; END");
    add_set("stock front COLUMN(id code)");
    apply_with_refreshes(1);
    assert_holds("front", "SELECT id, code FROM stock");
    sql(source, "UPDATE stock SET code = 'changed' WHERE id = 1; DELETE FROM stock WHERE id > 2;"
                "INSERT INTO stock VALUES (5, 'e', 0, 0)");
    apply_with_refreshes(0);
    assert_rows(target, "SELECT * FROM kept ORDER BY 1", "1|changed|mine;2|b|<null>;5|e|<null>");
    assert_rows(target,
                "SELECT set_inserted, set_updated, set_deleted, set_reworked FROM {asn}ibmsnap_applytrail"
                " WHERE full_refresh = 'N'",
                "1|1|2|0");
}

SCENARIO(with_key_change_a_row_stays_itself_under_a_new_key, ANY, ANY)
{
    create_stock("IMAGE(*BOTH) PREFIX(o)");
    sql(target, "CREATE TABLE moved (code text PRIMARY KEY, qty bigint, note text);"
                "CREATE TABLE renewed (code text PRIMARY KEY, qty bigint, note text)");
    add_set("stock moved COLUMN(code qty) KEYCOL(code) TGTKEYCHG(*YES)");
    add_member("stock renewed COLUMN(code qty) KEYCOL(code)");
    assert_rows(target, "SELECT target_table, target_key_chg FROM {asn}ibmsnap_subs_membr ORDER BY 1",
                "moved|Y;renewed|N");
    assert_rows(target, "SELECT target_table, target_name FROM {asn}ibmsnap_subs_cols WHERE col_type = 'P'",
                "moved|ocode");
    apply_with_refreshes(1);

    sql(target, "UPDATE moved SET note = 'was ' || code");
    sql(source, "UPDATE stock SET code = 'x' WHERE id = 1; UPDATE stock SET code = 'a', qty = 6 WHERE id = 2;"
                "UPDATE stock SET code = 'y' WHERE id = 1; DELETE FROM stock WHERE id = 4");
    apply_with_refreshes(0);
    assert_rows(target, "SELECT * FROM moved ORDER BY 1", "a|6|was b;c|9|was c;y|1|was a");
    assert_same_rows(source, "SELECT code, qty FROM stock", target, "SELECT code, qty FROM renewed");
}

SCENARIO(an_altered_copy_is_loaded_again_and_gets_its_new_columns, ANY, ANY)
{
    create_stock("IMAGE(*BOTH)");
    add_set("stock part COLUMN(id code) ROWSLT('qty > 1')");
    apply_with_refreshes(1);
    dpr(DONE, ALTER("part", "--where", "qty < 9"));
    apply_with_refreshes(1);
    assert_holds("part", "SELECT id, code FROM stock WHERE qty < 9");

    dpr(DONE, ALTER("PART", "--columns", "id,code,qty", "--rename", "qty=amount", "--calc", "more=qty + 1"));
    apply_with_refreshes(1);
    assert_holds("part", "SELECT id, code, qty, qty + 1 FROM stock WHERE qty < 9");
    assert_mentions(refused(ALTER("part", "--where", "colour = 1"))->err, "ASN303A");
    assert_mentions(refused(ALTER("part", "--key", "*NONE"))->err, "ASN3220");
    assert_mentions(refused(ALTER("absent", "--where", "*ALL"))->err, "DPR0404");

    dpr(DONE, ALTER("part", "--key-change"));
    sql(source, "UPDATE stock SET id = 11 WHERE id = 1");
    apply_with_refreshes(0);
    dpr(DONE, ALTER("part", "--where", "*ALL", "--calc", "*NONE", "--key", "code"));
    apply_with_refreshes(1);
    assert_columns("part", "col_type <> 'P'", "id;code;amount");
    assert_key("part", "code");
    sql(source, "UPDATE stock SET qty = 0, code = 'z' WHERE id = 3");
    apply_with_refreshes(0);
    assert_same_rows(source, "SELECT id, code, qty FROM stock", target, "SELECT id, code, amount FROM part");
}

SCENARIO(an_altered_member_keeps_what_was_not_named, SQLITE, SQLITE)
{
    create_stock("");
    add_set("stock part COLUMN(id qty price)");
    const char *sums = "COLUMN(*NONE) CALCCOL((total 'sum(qty)')) ROWSLT('id < 3 GROUP BY code')";
    add_member(text("stock sums TGTTYPE(*BASEAGR) %s", sums));
    apply_once(DONE);
    dpr(DONE, ALTER("part", "--rename", "id=number,qty=id"));
    assert_key("part", "number");
    dpr(DONE, ALTER("part", "--columns", "id,price"));
    assert_columns("part", "1 = 1", "number;price");
    dpr(DONE, ALTER("sums", "--where", "id = 3"));
    apply_once(DONE);
    dpr(DONE, ALTER("sums", "--where", "*ALL", "--group-by", "*NONE"));
    apply_once(DONE);
    assert_rows(target, "SELECT total FROM sums ORDER BY 1", "1;5;9;15");
    assert_same_rows(source, "SELECT id, price FROM stock", target, "SELECT number, price FROM part");
}

SCENARIO(a_schema_tells_members_of_one_name_apart, SQLITE, POSTGRESQL)
{
    create_stock("");
    sql(target, "CREATE SCHEMA a; CREATE SCHEMA b");
    add_set("stock a/part");
    add_member("stock b/part");
    assert_mentions(refused("member", "remove", "part", "Q", "MAIN", "--control", "TGT")->err,
                    "a.part, b.part");
    /* Also where the target cannot be asked whether it has schemas. */
    sql(target, text("UPDATE {asn}ibmsnap_subs_set SET target_server = '%s'", scratch("gone.db")));
    dpr(DONE, "member", "remove", "b.part", "Q", "MAIN", "--control", "TGT");
    assert_rows(target, "SELECT target_owner FROM {asn}ibmsnap_subs_membr", "a");
}

SCENARIO(a_set_follows_its_servers_to_new_names, ANY, SQLITE)
{
    const char *servers = "SELECT source_server, target_server, activate FROM ibmsnap_subs_set";
    create_stock("");
    dpr(DONE, "ADDDPRSUB", "Q MAIN stock stock CMTCNT(5) CTLSVR(TGT) SRCSVR(SRC) TGTSVR(TGT)");
    assert_rows(target, "SELECT commit_count FROM ibmsnap_subs_set", "5");
    apply_with_refreshes(1);
    add_dsn(source, "NEWSRC", "");
    add_dsn(target, "NEWTGT", "");
    refused("set", "alter", "Q", "MAIN", "--control", "TGT", "--source", "NEWTGT", "--no-activate");
    dpr(DONE, "set", "alter", "Q", "MAIN", "--control", "TGT", "--source", "NEWSRC", "--no-activate");
    assert_rows(target, servers, "NEWSRC|TGT|0");
    dpr(DONE, "set", "alter", "Q", "MAIN", "--control", "TGT", "--target", "NEWTGT", "--activate");
    assert_rows(target, servers, "NEWSRC|NEWTGT|1");
    sql(source, "DELETE FROM stock WHERE id = 1");
    cycle();
}

SCENARIO(the_everyday_commands_choose_rows_and_columns, ANY, ANY)
{
    const char *expected = "SELECT id, name FROM customers WHERE city IS NOT NULL";
#define CHOSEN "--where", "city IS NOT NULL", "--columns", "id,name"
    create_shop(source);
    copy_with("customers=once", CHOSEN);
    assert_holds("once", expected);
    replicate_with("customers", CHOSEN);
    change_shop(source);
    dpr(FOUND, "verify", source->name, target->name, "customers", CHOSEN);
    replicate_with("customers", CHOSEN);
    assert_holds("customers", expected);
    assert_int_equal(refreshes(), 1);
    dpr(DONE, "verify", source->name, target->name, "customers", CHOSEN);
    assert_mentions(refused("copy", source->name, target->name, "orders", CHOSEN)->err, "ASN3036", "name");
    assert_mentions(refused("copy", source->name, target->name, "orders", "--where", "city = 1")->err,
                    "ASN303A", "city");
}

SCENARIO(replicate_makes_each_type_that_needs_no_definition, ANY, SQLITE)
{
    create_items(source, 2);
    replicate_with("item=moment", "--type", "point-in-time");
    replicate_with("item=staged", "--type", "ccd");
    replicate_with("item=history", "--type", "history");
    sql(source, "UPDATE item SET label = 'new' WHERE id = 1; DELETE FROM item WHERE id = 2");
    replicate_with("item=history");
    assert_rows(target, "SELECT id, label FROM moment WHERE ibmsnap_logmarker IS NOT NULL", "1|new");
    assert_rows(target, "SELECT id, ibmsnap_operation FROM staged ORDER BY 1", "1|U;2|D");
    assert_rows(target, "SELECT id, ibmsnap_operation FROM history ORDER BY 1, ibmsnap_commitseq",
                "1|I;1|U;2|I;2|D");
}
