/* Which ALTERs of a MariaDB source pass without a comparison of the table, and which must not. */
#include "tests/support/scenario.h"

static void create_parts(const char *options)
{
    sql(source,
        text("CREATE TABLE part (id int PRIMARY KEY, code varchar(5), weight int, tone enum('a', 'b'),"
             " at TIMESTAMP(3) NULL, f float, rare int, price decimal(5,2)) %s;"
             "INSERT INTO part SELECT seq, seq, 2 * seq, 1 + seq %% 2, from_unixtime(seq), seq / 7, NULL, seq"
             " FROM seq_1_to_500",
             options));
}

/* The target keeps dropped columns, so only these are compared. */
static void follow_with(int loads, const char *columns)
{
    const long long before = refreshes();
    const char *select = text("SELECT %s FROM part", columns);
    apply_once(DONE);
    assert_same_rows(source, select, target, select);
    assert_int_equal(refreshes(), before + loads);
}

SCENARIO(columns_are_added_renamed_and_dropped_in_place_under_a_writer, MARIADB, ANY)
{
    create_parts("");
    replicate();
    sql(source, "UPDATE part SET weight = 0 WHERE id = 1;"
                "ALTER TABLE part ADD state varchar(9) CHARSET latin1 NOT NULL DEFAULT 'é''s' AFTER id, ADD "
                "note date, ADD path varchar(9) DEFAULT x'615c62';"
                "INSERT INTO part (id) VALUES (501); ALTER TABLE part ALTER state DROP DEFAULT;"
                "UPDATE part SET state = 'sold' WHERE id IN (1, 2); UPDATE part SET id = 600, note = "
                "'2020-02-29' WHERE id = 2;"
                "ALTER TABLE part RENAME COLUMN code TO mark, MODIFY tone enum('a', 'b', 'c');"
                "INSERT INTO part (id, state, mark, tone) VALUES (502, '', 'new', 'c');"
                "ALTER TABLE part DROP weight; INSERT INTO part (id, state, mark) VALUES (503, '', 'late')");
    follow_with(0, "id, state, note, path, mark, tone, rare");
    assert_rows(target, "SELECT weight FROM part WHERE id = 3", "6");

    sql(source, "ALTER TABLE part DROP note, ADD INDEX (mark)");
    sql(connect_as(source, NULL),
        "SET time_zone = '-09:30'; UPDATE part SET tone = 'c' WHERE id < 4;"
        "DELETE FROM part WHERE id = 4; INSERT INTO part (id, state, at, f) VALUES (504, '', now(3), 0.1)");
    follow_with(0, "id, state, mark, tone");
    dpr(DONE, "verify", "--qual", "Q", "--control", target->name);
}

SCENARIO(collations_and_character_sets_are_followed, MARIADB, SERVERS)
{
    sql(source, "CREATE TABLE person (name varchar(9) COLLATE utf8mb4_general_ci PRIMARY KEY, city "
                "varchar(9) CHARSET utf8mb3);"
                "CREATE TABLE pet (id int PRIMARY KEY, owner varchar(20) COLLATE utf8mb4_general_ci,"
                " CONSTRAINT owned FOREIGN KEY (owner) REFERENCES person (name));"
                "INSERT INTO person VALUES ('ann', 'Ulm'); INSERT INTO pet VALUES (1, 'ann')");
    replicate();
    sql(source, "ALTER TABLE pet DROP FOREIGN KEY owned, MODIFY owner varchar(20) COLLATE utf8mb4_bin;"
                "ALTER TABLE person MODIFY name varchar(9) COLLATE utf8mb4_bin, MODIFY city varchar(9) "
                "CHARSET utf8mb4;"
                "ALTER TABLE pet ADD CONSTRAINT owned FOREIGN KEY (owner) REFERENCES person (name);"
                "INSERT INTO person VALUES ('ANN', '😀'); INSERT INTO pet VALUES (2, 'ANN')");
    cycle_with_refresh();
    if (target->engine->id == MARIADB)
        dpr(DONE, "diff", source->name, target->name);
}

SCENARIO(a_rebuild_that_can_change_no_value_needs_no_comparison, MARIADB, SQLITE)
{
    static const char *const series[] = {
        "OPTIMIZE TABLE part",
        "ALTER TABLE part MODIFY WEIGHT bigint; UPDATE part SET weight = 5000000000 WHERE id = 2",
        "ALTER TABLE part MODIFY price decimal(12,2); UPDATE part SET price = 123456789.25 WHERE id = 2",
        "ALTER TABLE part ROW_FORMAT = COMPACT"};
    create_parts("");
    replicate();
    for (size_t i = 0; i < LENGTH(series); i++) {
        sql(source, text("DELETE FROM part WHERE id = %zu; %s; UPDATE part SET code = 'x%zu' WHERE id = 1",
                         9 + i, series[i], i));
        cycle();
    }
    sql(source, "TRUNCATE part; INSERT INTO part (id) VALUES (1); OPTIMIZE TABLE part");
    cycle_with_refresh();
}

SCENARIO(only_a_new_partition_that_came_with_rows_is_compared, MARIADB, SQLITE)
{
    create_parts("PARTITION BY RANGE (id) (PARTITION low VALUES LESS THAN (600))");
    sql(source, "CREATE TABLE spare LIKE part; ALTER TABLE spare REMOVE PARTITIONING; INSERT INTO spare (id) "
                "VALUES (700)");
    replicate_with("part");
    sql(source, "ALTER TABLE part ADD PARTITION (PARTITION mid VALUES LESS THAN (700)); INSERT INTO part "
                "(id) VALUES (600)");
    follow_with(0, "id");
    sql(source, "ALTER TABLE part CONVERT TABLE spare TO PARTITION high VALUES LESS THAN (800)");
    follow_with(1, "id");
}

/* Each of these looks in the catalog like an ALTER that needs no comparison. */
SCENARIO(an_alter_that_hides_changed_values_is_compared, MARIADB, SQLITE)
{
    create_parts("");
    replicate();
    /* No sample has this row, and its change is pruned. */
    sql(source, "UPDATE part SET rare = 1 WHERE id = 250");
    cycle();
    sql(source, "ALTER TABLE part ADD a int");
    cycle();
    sql(source, "ALTER TABLE part DROP rare, ADD rare int AFTER f, ADD b int");
    cycle_with_refresh();
    sql(source, "ALTER TABLE part RENAME COLUMN code TO mark; UPDATE part SET mark = NULL WHERE id = 1");
    cycle_with_refresh();
    sql(source,
        "ALTER TABLE part RENAME COLUMN a TO b, RENAME COLUMN b TO a; UPDATE part SET a = 1 WHERE id = 1");
    cycle_with_refresh();
    sql(source, "ALTER TABLE part DROP weight, ADD mass int AFTER mark");
    follow_with(1, "id, mass");
    assert_rows(target, "SELECT weight FROM part WHERE id = 3", "6");

    /* The first attempt ends before it has stored the new shape, as if it was killed. */
    sql(source, "SET STATEMENT sql_mode = '' FOR ALTER TABLE part MODIFY rare int NOT NULL;"
                "CREATE TRIGGER halt BEFORE UPDATE ON IBMSNAP_REG_EXT FOR EACH ROW SIGNAL SQLSTATE '45000'");
    apply_once(FAILED);
    sql(source, "DROP TRIGGER halt");
    follow_with(1, "id, rare");
}

SCENARIO(tables_with_the_names_of_common_aliases_are_reshaped, MARIADB, SQLITE)
{
    sql(source, "CREATE TABLE t (id int PRIMARY KEY); CREATE TABLE c (id int PRIMARY KEY, t int REFERENCES t "
                "(id) ON DELETE CASCADE);"
                "INSERT INTO t VALUES (1), (2); INSERT INTO c VALUES (1, 1), (2, 2)");
    replicate();
    sql(source, "ALTER TABLE t ADD k int; ALTER TABLE c ADD s int; UPDATE c SET s = 1 WHERE id = 1");
    apply_once(DONE);
    sql(source, "DELETE FROM t WHERE id = 2");
    cycle();
}

SCENARIO(a_history_gets_every_event_and_an_update_with_the_rest, MARIADB, SQLITE)
{
    sql(source, "CREATE TABLE part (id int PRIMARY KEY, code varchar(5), weight int);"
                "INSERT INTO part SELECT seq, seq, seq FROM seq_1_to_9");
    replicate_with("--type", "history");
    sql(source, "UPDATE part SET weight = 10 WHERE id = 1; ALTER TABLE part ADD size decimal(3) DEFAULT 4;"
                "UPDATE part SET size = 5, code = 'x' WHERE id = 2; ALTER TABLE part DROP weight;"
                "DELETE FROM part WHERE id = 3; INSERT INTO part VALUES (10, 'y', 4)");
    apply_once(DONE);
    sql(source, "ALTER TABLE part RENAME COLUMN code TO mark; UPDATE part SET mark = 'z' WHERE id = 4");
    apply_once(DONE);
    assert_rows(
        target,
        "SELECT ibmsnap_operation, id, mark, weight, size FROM part WHERE ibmsnap_operation <> 'I' OR id = 10"
        " ORDER BY ibmsnap_commitseq, ibmsnap_intentseq",
        "U|1|1|10|4;U|2|x|2|4;D|3|3|<null>|4;I|10|y|<null>|4;U|2|x|<null>|5;U|4|<null>|<null>|4;U|4|z|<null>|"
        "4");
    sql(source, "ALTER TABLE part RENAME COLUMN mark TO label; INSERT INTO part VALUES (11, 'w', 6)");
    apply_once(DONE);
    assert_rows(target, "SELECT ibmsnap_operation, label, size FROM part WHERE id = 11", "I|w|6");
}

SCENARIO(a_history_goes_on_at_a_new_foreign_key_that_deletes_no_row, MARIADB, SQLITE)
{
    sql(source, "CREATE TABLE box (id int PRIMARY KEY); CREATE TABLE part (id int PRIMARY KEY, box int);"
                "INSERT INTO box VALUES (1), (2); INSERT INTO part VALUES (1, 1), (2, 2)");
    replicate_with("part", "--type", "history");
    sql(source,
        "ALTER TABLE part ADD FOREIGN KEY (box) REFERENCES box (id) ON DELETE SET NULL ON UPDATE CASCADE;"
        "DELETE FROM box WHERE id = 1");
    apply_once(DONE);
    sql(source, "UPDATE box SET id = 3");
    apply_once(DONE);
    assert_rows(target, "SELECT id, box FROM part WHERE ibmsnap_operation = 'U' ORDER BY id", "1|<null>;2|3");
    sql(source, "ALTER TABLE part DROP FOREIGN KEY part_ibfk_1; DELETE FROM box");
    assert_mentions(apply_once(FAILED)->err, "ASN1051");
}
