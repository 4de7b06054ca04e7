/* The holes in trigger capture that only PostgreSQL has. */
#include "tests/support/scenario.h"

SCENARIO(truncate_is_applied_without_a_refresh, POSTGRESQL, ANY)
{
    create_shop(source);
    create_items(source, 8);
    replicate();
    sql(source,
        "INSERT INTO item VALUES (9, 'swept away'); TRUNCATE item; INSERT INTO item VALUES (2, 'reloaded')");
    cycle();
    sql(source,
        "TRUNCATE customers CASCADE; INSERT INTO customers VALUES (1, 'first again', NULL);"
        "INSERT INTO orders VALUES (1, 1, 5, NULL); TRUNCATE item; INSERT INTO item VALUES (3, 'brief');"
        "TRUNCATE item");
    cycle();
}

static void replicate_partitions(void)
{
    sql(source,
        "CREATE TABLE visit (id integer, year integer, PRIMARY KEY (id, year)) PARTITION BY RANGE (year);"
        "CREATE TABLE visit_old PARTITION OF visit FOR VALUES FROM (2000) TO (2010);"
        "CREATE TABLE visit_new PARTITION OF visit FOR VALUES FROM (2010) TO (2020) PARTITION BY HASH (id);"
        "CREATE TABLE visit_leaf PARTITION OF visit_new FOR VALUES WITH (MODULUS 1, REMAINDER 0)");
    fill(source, "visit", 12, "n, 2003 + n");
    replicate();
    assert_string_equal(user_tables(target), "visit");
}

SCENARIO(a_partitioned_table_is_one_member, POSTGRESQL, ANY)
{
    replicate_partitions();
    sql(source, "INSERT INTO visit_old VALUES (20, 2001); UPDATE visit SET year = 2015 WHERE id < 3;"
                "DELETE FROM visit_leaf WHERE id = 12; UPDATE visit_new SET id = 30 WHERE id = 11");
    cycle();
    sql(source, "TRUNCATE visit; INSERT INTO visit VALUES (1, 2001)");
    apply_once(DONE);
    assert_same_tables(source, target);
}

SCENARIO(a_truncated_partition_refreshes_its_member, POSTGRESQL, ANY)
{
    replicate_partitions();
    sql(source, "TRUNCATE visit_leaf");
    cycle_with_refresh();
}

SCENARIO(attached_and_detached_partitions_refresh_their_member, POSTGRESQL, ANY)
{
    replicate_partitions();
    sql(source, "CREATE TABLE visit_next (year integer NOT NULL, id integer NOT NULL);"
                "INSERT INTO visit_next VALUES (2021, 1);"
                "ALTER TABLE visit ATTACH PARTITION visit_next FOR VALUES FROM (2020) TO (2030)");
    cycle_with_refresh();
    sql(source, "INSERT INTO visit_next VALUES (2022, 2)");
    cycle();

    sql(source, "ALTER TABLE visit DETACH PARTITION visit_old; INSERT INTO visit_old VALUES (77, 2001)");
    apply_once(DONE);
    sql(source, "TRUNCATE visit_old; DROP TABLE visit_old");
    cycle();
    assert_int_equal(refreshes(), 3);
}

SCENARIO(a_table_that_becomes_a_partition_records_each_insert_once, POSTGRESQL, SQLITE)
{
    sql(source, "CREATE TABLE hit (tg_op integer, dpr_inserted text, new text)");
    replicate();
    sql(source,
        "INSERT INTO hit SELECT n, 'alone', 'x' FROM generate_series(1, 3) AS n;"
        "CREATE SCHEMA other; CREATE TABLE other.hits (LIKE hit) PARTITION BY RANGE (tg_op);"
        "ALTER TABLE other.hits ATTACH PARTITION hit DEFAULT;"
        "INSERT INTO other.hits VALUES (4, 'routed'), (5, 'routed'); INSERT INTO hit VALUES (6, 'direct');"
        "ALTER TABLE other.hits DETACH PARTITION hit; DROP SCHEMA other CASCADE;"
        "INSERT INTO hit VALUES (7, 'alone again'); INSERT INTO hit SELECT * FROM hit WHERE false");
    assert_int_equal(captured("hit"), 7);
    assert_rows(source, "SELECT count(DISTINCT ibmsnap_intentseq) FROM asn.ibmsnap_cd_hit", "7");
    cycle();
}

SCENARIO(each_table_of_a_hierarchy_holds_its_own_rows, POSTGRESQL, ANY)
{
    bool inherits = target->engine == source->engine;
    const char *own_rows = inherits ? "SELECT * FROM ONLY animal" : "SELECT * FROM animal";
    sql(source, "CREATE TABLE animal (id integer PRIMARY KEY, name text);"
                "CREATE TABLE bird (span integer, PRIMARY KEY (id)) INHERITS (animal);"
                "INSERT INTO animal VALUES (1, 'newt'), (2, 'vole');"
                "INSERT INTO bird VALUES (1, 'wren', 15), (2, 'kite', 180), (3, 'rook', 90)");
    replicate_with(NULL);
    for (const char *const *change = WORDS("UPDATE animal SET name = upper(name) WHERE id = 1",
                                           "DELETE FROM ONLY animal WHERE id = 2", "TRUNCATE ONLY animal",
                                           "DELETE FROM animal WHERE id = 3");
         *change; change++) {
        sql(source, *change);
        apply_once(DONE);
        assert_same_rows(source, "SELECT * FROM ONLY animal", target, own_rows);
        assert_same_rows(source, "SELECT * FROM bird", target, "SELECT * FROM bird");
    }
    assert_int_equal(refreshes(), 1);
    assert_int_equal(number(target, "SELECT count(*) FROM animal"), inherits ? 2 : 0);
}

SCENARIO(keys_swapped_under_a_deferred_constraint, POSTGRESQL, ANY)
{
    sql(source, "CREATE TABLE place (id integer PRIMARY KEY DEFERRABLE INITIALLY DEFERRED, holder text)");
    fill(source, "place", 8, "n, 'holder ' || n");
    replicate();
    sql(source, "UPDATE place SET id = 9 - id");
    sql(source,
        "INSERT INTO place VALUES (1, 'usurper'); DELETE FROM place WHERE id = 1 AND holder <> 'usurper'");
    cycle();
}

SCENARIO(users_triggers_before_and_after_ours, POSTGRESQL, ANY)
{
    sql(source, "CREATE TABLE page (id integer PRIMARY KEY, body text, edits integer DEFAULT 0);"
                "CREATE FUNCTION count_edit() RETURNS trigger LANGUAGE plpgsql AS"
                "  'BEGIN UPDATE page SET edits = edits + 1 WHERE id = NEW.id; RETURN NULL; END';"
                "CREATE FUNCTION shout() RETURNS trigger LANGUAGE plpgsql AS"
                "  'BEGIN NEW.body = upper(NEW.body); RETURN CASE WHEN NEW.id <> 13 THEN NEW END; END';"
                "CREATE TRIGGER \"A\" AFTER INSERT OR UPDATE OF body ON page FOR EACH ROW EXECUTE FUNCTION "
                "count_edit();"
                "CREATE TRIGGER zz AFTER UPDATE OF body ON page FOR EACH ROW EXECUTE FUNCTION count_edit();"
                "CREATE TRIGGER b BEFORE INSERT ON page FOR EACH ROW EXECUTE FUNCTION shout();"
                "INSERT INTO page VALUES (1, 'one')");
    replicate();
    sql(source,
        "INSERT INTO page VALUES (2, 'two'), (13, 'vetoed'); UPDATE page SET body = 'edited' WHERE id = 1");
    cycle();
    assert_rows(target, "SELECT * FROM page ORDER BY id", "1|edited|3;2|TWO|1");
}

SCENARIO(a_writer_needs_no_rights_on_asn, POSTGRESQL, ANY)
{
    create_items(source, 3);
    sql(source, "GRANT ALL ON item TO visitor");
    replicate();
    Db *writer = connect_as(source, "visitor");
    sql(writer,
        "SET search_path = ''; TRUNCATE public.item; INSERT INTO public.item VALUES (1, 'a'), (2, 'b');"
        "UPDATE public.item SET label = 'c'; DELETE FROM public.item WHERE id = 1");
    assert_rejects(writer, "DELETE FROM asn.ibmsnap_register", "permission denied");
    cycle();
}

SCENARIO(a_session_in_the_replica_role_is_captured, POSTGRESQL, ANY)
{
    create_items(source, 3);
    replicate();
    sql(connect_as(source, "postgres"),
        "SET session_replication_role = replica; TRUNCATE item;"
        "INSERT INTO item VALUES (4, 'a'), (5, 'b'); DELETE FROM item WHERE id = 4");
    cycle();
}

SCENARIO(the_writers_lastval_is_untouched, POSTGRESQL, NONE)
{
    sql(source, "CREATE TABLE ticket (id integer GENERATED BY DEFAULT AS IDENTITY (START 700) PRIMARY KEY)");
    dpr(DONE, "register", "add", "ticket", "--source", source->name);
    sql(source, "INSERT INTO ticket DEFAULT VALUES");
    assert_rows(source, "SELECT lastval()", "700");
    assert_int_equal(captured("ticket"), 1);
}

SCENARIO(a_retyped_column_breaks_no_writer, POSTGRESQL, SQLITE)
{
    sql(source,
        "CREATE TABLE gauge (id integer PRIMARY KEY, level smallint); INSERT INTO gauge VALUES (1, 1)");
    replicate();
    sql(source, "INSERT INTO gauge VALUES (2, 2)");
    sql(source, "ALTER TABLE gauge ALTER level TYPE bigint; INSERT INTO gauge VALUES (3, 5000000000)");
    cycle_with_refresh();
    sql(source, "UPDATE gauge SET level = level + 1");
    cycle();
}

SCENARIO(a_rewrite_that_keeps_the_type_is_noticed, POSTGRESQL, ANY)
{
    create_items(source, 3);
    replicate();
    sql(source, "ALTER TABLE item ALTER label TYPE text USING upper(label)");
    cycle_with_refresh();
}

SCENARIO(maintenance_is_no_gap, POSTGRESQL, SQLITE)
{
    create_items(source, 3);
    replicate();
    sql(source, "VACUUM FULL item");
    sql(source, "CREATE INDEX ON item (label); ANALYZE item; DELETE FROM item WHERE id = 1");
    cycle();
}

SCENARIO(a_writer_with_an_old_snapshot_survives_an_alteration, POSTGRESQL, NONE)
{
    create_items(source, 3);
    dpr(DONE, "register", "add", "item", "--source", source->name);
    Db *writer = connect_as(source, NULL);
    sql(writer, "INSERT INTO item VALUES (4, 'warms the cached plans')");
    assert_int_equal(captured("item"), 1);
    sql(writer, "BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1");
    sql(source, "ALTER TABLE item DROP COLUMN label");
    sql(writer, "INSERT INTO item VALUES (5); COMMIT");
    assert_rows(source, "SELECT count(*) FROM item", "5");
}

SCENARIO(writers_do_not_wait_for_each_other, POSTGRESQL, NONE)
{
    create_items(source, 3);
    dpr(DONE, "register", "add", "item", "--source", source->name);
    Db *first = connect_as(source, NULL);
    sql(first, "BEGIN ISOLATION LEVEL SERIALIZABLE; UPDATE item SET label = 'a' WHERE id = 1");
    sql(source,
        "SET lock_timeout = 1; BEGIN ISOLATION LEVEL SERIALIZABLE; INSERT INTO item VALUES (4, 'b'); COMMIT");
    sql(first, "COMMIT");
    assert_int_equal(captured("item"), 2);
}

/* Repeats the text, with the number of each repetition in the place of #. */
static const char *list_of(int count, const char *each)
{
    Builder *list = builder_open();
    for (int i = 0; i < count; i++)
        for (const char *c = each; *c; c++)
            fputs(*c == '#' ? text("%d", i) : text("%c", *c), list->out);
    return builder_close(list);
}

SCENARIO(an_update_whose_images_do_not_fit_into_one_page, POSTGRESQL, POSTGRESQL)
{
    sql(source,
        text("CREATE TYPE long AS ENUM ('a label that is longer than its number');"
             "CREATE TABLE searches (id integer PRIMARY KEY, terms tsquery, ids oidvector);"
             "CREATE TABLE names (id integer PRIMARY KEY%s); CREATE TABLE labels (id integer PRIMARY KEY%s)",
             list_of(100, ", c# name DEFAULT 'a'"),
             list_of(300, ", c# long DEFAULT 'a label that is longer than its number'")));
    replicate();
    /* Older servers limit an oidvector to 100 elements. */
    sql(source, text("INSERT INTO searches (id, terms) SELECT 1, string_agg(md5(n::text), ' & ')::tsquery"
                     " FROM generate_series(1, 85) AS n;"
                     "INSERT INTO searches (id, ids) SELECT 2, string_agg(n::text, ' ')::oidvector"
                     " FROM generate_series(1, %d) AS n;"
                     "INSERT INTO names VALUES (1); INSERT INTO labels VALUES (1)",
                     postgresql_version() >= 15 ? 1500 : 100));
    cycle();
    sql(source, "UPDATE searches SET id = id + 2; UPDATE names SET c9 = 'b'; UPDATE labels SET c9 = NULL");
    assert_rows(source, "SELECT count(*) FROM asn.ibmsnap_cd_searches WHERE ibmsnap_operation = 'U'", "2");
    cycle();
}

SCENARIO(a_row_that_fills_its_page_is_a_gap, POSTGRESQL, POSTGRESQL)
{
    sql(source, text("CREATE TABLE filled (id integer PRIMARY KEY%s)",
                     list_of(505, ", c# uuid DEFAULT gen_random_uuid()")));
    replicate();
    sql(source, "INSERT INTO filled VALUES (1), (2); UPDATE filled SET id = 3 WHERE id = 2;"
                "DELETE FROM filled WHERE id = 1");
    cycle_with_refresh();
}

SCENARIO(a_bulk_insert_needs_no_temporary_file_where_those_are_limited, POSTGRESQL, SQLITE)
{
    sql(connect_as(source, "postgres"),
        text("ALTER DATABASE %s SET temp_file_limit = '64kB'", source->location));
    create_items(source, 0);
    replicate();
    Db *writer = connect_as(source, NULL);
    sql(writer, "SET work_mem = '64kB'; INSERT INTO item SELECT n, repeat('x', 20) FROM generate_series(1, "
                "2500) AS n");
    assert_int_equal(captured("item"), 2500);
}

SCENARIO(a_prepared_transaction_arrives_when_it_commits, POSTGRESQL, SQLITE)
{
    create_items(source, 2);
    replicate();
    Db *writer = connect_as(source, NULL);
    sql(writer, "CREATE TEMP TABLE scratch (id integer)");
    sql(writer, "BEGIN ISOLATION LEVEL SERIALIZABLE; INSERT INTO item VALUES (3, 'kept'); PREPARE "
                "TRANSACTION 'kept'");
    sql(writer, "BEGIN; DELETE FROM item WHERE id = 1; PREPARE TRANSACTION 'undone'");
    for (int id = 4; id <= 5; id++) {
        sql(source, text("INSERT INTO item VALUES (%d, 'meanwhile')", id));
        cycle();
    }
    sql(writer, "COMMIT PREPARED 'kept'");
    sql(writer, "ROLLBACK PREPARED 'undone'");
    cycle();
}

SCENARIO(what_a_table_no_longer_uses_can_be_dropped_before_a_cycle, POSTGRESQL, SQLITE)
{
    sql(source, "CREATE EXTENSION citext; CREATE SCHEMA kinds; CREATE TYPE kinds.mood AS ENUM ('good');"
                "CREATE DOMAIN kinds.count AS integer; CREATE COLLATION kinds.bytes FROM \"C\";"
                "CREATE TABLE kinds.spare (id integer PRIMARY KEY);"
                "CREATE TABLE person (id integer PRIMARY KEY, mail citext, mood kinds.mood, pets kinds.count,"
                " name text COLLATE kinds.bytes)");
    replicate_with("person", "kinds.spare");
    sql(source, "INSERT INTO person VALUES (1, 'a', 'good', 1, 'b'); INSERT INTO kinds.spare VALUES (1);"
                "ALTER TABLE person DROP mail, DROP mood, DROP pets, DROP name");
    sql(source,
        "DROP EXTENSION citext; DROP TYPE kinds.mood; DROP DOMAIN kinds.count; DROP COLLATION kinds.bytes;"
        "DROP TABLE kinds.spare; DROP SCHEMA kinds; INSERT INTO person VALUES (2)");
    apply_once(DONE);
    assert_rows(target, "SELECT id FROM person ORDER BY id", "1;2");
}
