/* dpr verify SRC TGT: what it lists, and what --repair writes. */
#include "tests/support/scenario.h"

#define verify_with(status, ...) dpr(status, "verify", source->name, target->name, __VA_ARGS__)

/* An SQL expression of the document, as PostgreSQL parses it. */
static void assert_json(const Process *process, const char *select, const char *expected)
{
    assert_rows(source,
                text("SELECT %s FROM (SELECT $json$%s$json$::jsonb AS d) AS document", select, process->out),
                expected);
}

SCENARIO(differences_are_listed_with_their_columns, POSTGRESQL, ANY)
{
    sql(source,
        "CREATE TABLE part (id integer PRIMARY KEY, name text, price numeric(6,2), photo bytea);"
        "CREATE TABLE heap (a integer, b text); INSERT INTO heap VALUES (1, 'x'), (1, 'x'), (1, 'x')");
    fill(source, "part", 130, "n, 'part ' || n, 1.5, NULL");
    copy();
    assert_json(verify_with(DONE, "--json"), "d #>> '{tables,1,result}', d #> '{tables,1,differences}'",
                "equal|[]");

    sql(target,
        "UPDATE part SET name = 'a \"b\"', photo = {x}'00ff' WHERE id = 1; DELETE FROM part WHERE id = 2;"
        "INSERT INTO part (id) VALUES (200); DELETE FROM heap; INSERT INTO heap VALUES (1, 'x')");
    const char *listed = verify_with(FOUND, NULL)->out;
    assert_mentions(listed, "heap\tmissing\t2\ta=1, b='x'", "part\tmissing\t1\tid=2",
                    "part\textra\t1\tid=200",
                    "id=1\tname='a \"b\"' (source 'part 1'), photo=x'00ff' (source NULL)\n",
                    "part\tdiffers\t130\t1\t1\t1");
    assert_omits(listed, "price");

    const Process *json = verify_with(FOUND, "--json");
    assert_json(json, "d #> '{tables,0,differences,0,key}', d #> '{tables,0,missing}'",
                "{\"a\": 1, \"b\": \"x\"}|2");
    assert_json(
        json,
        "d #>> '{tables,1,differences,0,target,name}', d #>> '{tables,1,differences,0,target,photo,bytes}',"
        "d #> '{tables,1,differences,0,source}', d #> '{tables,1,differences,2,key}'",
        "a \"b\"|00ff|{\"name\": \"part 1\", \"photo\": null}|{\"id\": 200}");

    sql(target, "UPDATE part SET price = 2");
    const char *const lengths =
        "jsonb_array_length(d #> '{tables,0,differences}'), d #> '{tables,0,unlisted}'";
    assert_json(verify_with(FOUND, "part", "--json"), lengths, "100|31");
    assert_json(verify_with(FOUND, "part", "--json", "--limit", "all"), lengths, "131|0");
    assert_mentions(verify_with(FOUND, "part", "--limit", "2")->err, "first 2 of 131");
}

SCENARIO(a_repair_writes_only_the_rows_that_differ, ANY, ANY)
{
    const char *const untouched = "SELECT id, seen FROM customers WHERE id < 8 ORDER BY id";
    create_shop(source);
    sql(source,
        "CREATE TABLE heap (a integer, b text); INSERT INTO heap VALUES (1, 'x'), (1, 'x'), (2, NULL)");
    copy();
    change_shop(target);
    sql(target,
        "UPDATE customers SET name = '' WHERE id = 2; UPDATE customers SET name = 'customer 2' WHERE id = 3;"
        "UPDATE customers SET name = 'customer 3' WHERE id = 2;"
        "DELETE FROM heap WHERE a = 1; INSERT INTO heap VALUES (2, NULL), (2, NULL), (1, 'X');"
        "ALTER TABLE customers ADD COLUMN seen integer; UPDATE customers SET seen = 1");
    const Process *repair = verify_with(DONE, "--repair");
    assert_mentions(repair->out, "customers\trepaired\t7\t2\t1\t2", "heap\trepaired\t3\t2\t3\t0");
    assert_rows(target, untouched, "1|<null>;2|1;3|1;4|1;5|1;6|1;7|<null>");
    sql(target, "ALTER TABLE customers DROP COLUMN seen");
    assert_same_tables(source, target);
    const char *before = everything();
    assert_omits(verify_with(DONE, "--repair")->out, "repaired");
    assert_unchanged(before, everything());
}

SCENARIO(rows_that_share_a_key_are_told_apart, SQLITE, ANY)
{
    create_items(source, 5);
    sql(target,
        "CREATE TABLE item (id integer, label text, own integer);"
        "INSERT INTO item VALUES (1, 'item 1', 1), (1, 'item 1', 1), (2, 'item 2', 2), (2, 'stray', 0),"
        "(3, 'wrong', 0), (3, 'worse', 0), (4, 'old', 4), (5, 'item 5', 5)");
    assert_mentions(verify_with(DONE, "--repair")->out, "repaired\t5\t1\t4\t1");
    assert_rows(target, "SELECT * FROM item ORDER BY id",
                "1|item 1|1;2|item 2|2;3|item 3|<null>;4|item 4|4;5|item 5|5");

    sql(source, "CREATE TABLE twin (k integer, v text); INSERT INTO twin VALUES (1, 'a'), (1, 'b')");
    sql(target, "CREATE TABLE twin (k integer, v text); INSERT INTO twin VALUES (1, 'a'), (1, 'c');"
                "CREATE TABLE sole (k integer PRIMARY KEY, v text); INSERT INTO sole VALUES (1, 'a')");
    assert_mentions(verify_with(DONE, "twin", "--key", "k", "--repair")->out, "v='c' (source 'b')");
    assert_rows(target, "SELECT * FROM twin ORDER BY v", "1|a;1|b");
    assert_mentions(refused("verify", source->name, target->name, "twin=sole", "--repair")->err, "sole",
                    "key");
}

SCENARIO(a_repair_that_would_do_harm_writes_nothing, SQLITE, ANY)
{
    create_items(source, 2);
    sql(source, "CREATE TABLE early (id integer PRIMARY KEY); INSERT INTO early VALUES (1)");
    copy();
    sql(target, "CREATE TABLE note (item bigint, FOREIGN KEY (item) REFERENCES item (id) ON DELETE CASCADE);"
                "INSERT INTO item VALUES (3, 'stray'); INSERT INTO note VALUES (3); DELETE FROM early");
    assert_mentions(refused("verify", source->name, target->name, "--repair")->err, "note");

    sql(target, "DROP TABLE note; DELETE FROM item WHERE id = 1");
    sql(target,
        target->engine->id == SQLITE ? "CREATE TRIGGER loud AFTER INSERT ON item BEGIN"
                                       " UPDATE item SET label = upper(label) WHERE id = new.id; END"
        : target->engine->id == MARIADB
            ? "CREATE TRIGGER loud BEFORE INSERT ON item FOR EACH ROW SET new.label = upper(new.label)"
            : "CREATE FUNCTION loud() RETURNS trigger LANGUAGE plpgsql AS"
              " $$BEGIN new.label = upper(new.label); RETURN new; END$$;"
              "CREATE TRIGGER loud BEFORE INSERT ON item FOR EACH ROW EXECUTE FUNCTION loud()");
    assert_mentions(refused("verify", source->name, target->name, "--repair")->err, "DPR0905", "item");
}

SCENARIO(a_repair_keeps_to_its_slice_and_moves_the_counter, SQLITE, POSTGRESQL)
{
    create_items(source, 3);
    copy_with("item=shared", "--tag", "shop=1");
    copy_with("item=shared", "--tag", "shop=2");
    sql(target,
        "UPDATE shared SET label = 'x' WHERE id = 1; CREATE TABLE item (id {serial key}, label text)");
    verify_with(DONE, "item=shared", "--tag", "shop=1", "--repair");
    assert_rows(target, "SELECT label FROM shared WHERE id = 1 ORDER BY shop", "item 1;x");
    verify_with(DONE, "--repair");
    assert_rows(target, "INSERT INTO item (label) VALUES ('new') RETURNING id", "4");
}

SCENARIO(tables_of_one_database_are_repaired, ANY, NONE)
{
    create_items(source, 3);
    dpr(DONE, "copy", source->name, source->name, "item=spare");
    sql(source, "DELETE FROM spare WHERE id = 2");
    dpr(FOUND, "verify", source->name, source->name, "item=spare");
    dpr(DONE, "verify", source->name, source->name, "item=spare", "--repair");
    assert_same_rows(source, "SELECT * FROM item", source, "SELECT * FROM spare");
}

SCENARIO(the_two_forms_do_not_mix, SQLITE, SQLITE)
{
    create_items(source, 1);
    replicate();
    assert_mentions(malformed("verify")->err, "SRC", "--qual");
    assert_mentions(malformed("verify", source->name)->err, "TGT");
    assert_mentions(malformed("verify", source->name, target->name, "--qual", "Q")->err, "SRC", "--qual");
    assert_mentions(malformed("verify", "--qual", "Q", "--where", "id = 1")->err, "--where");
    assert_mentions(malformed("verify", source->name, target->name, "--set", "MAIN")->err, "--set");
    assert_mentions(malformed("verify", source->name, target->name, "--limit", "few")->err, "few");
    assert_mentions(refused("verify", "--qual", "NONE", "--control", target->name)->err, "NONE");
    assert_mentions(refused("verify", "--qual", "Q", "--set", "ODD", "--control", target->name)->err, "ODD");
    assert_mentions(refused("verify", "--qual", "Q", "--table", "odd", "--control", target->name)->err,
                    "odd");
}
