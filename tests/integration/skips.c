/* dpr set skip: a change that the target refuses is passed over and kept, and nothing else is. */
#include "tests/support/scenario.h"

static const char kept[] = "SELECT count(*) FROM {asn}ibmsnap_skipped";

static void skip_change(int status)
{
    dpr(status, "set", "skip", "Q", "MAIN", "--control", target->name);
}

static void stop_and_skip(const char *cause)
{
    assert_mentions(cycle_stops()->err, cause);
    skip_change(DONE);
}

static Process *resolve(int status, const char *option, const char *id)
{
    return dpr(status, "conflicts", "--control", target->name, option, id);
}

static const char *id_of_kept(const char *value)
{
    return query(target,
                 text("SELECT skip_id FROM {asn}ibmsnap_skipped WHERE row_image LIKE '%%%s%%'", value));
}

/* The target refuses the labels that `banned` lists, and a label that it has already. */
static void start_with_a_strict_target(void)
{
    create_items(source, 2);
    sql(target, "CREATE TABLE banned (label text); INSERT INTO banned VALUES ('bad'), ('worse');"
                "CREATE TABLE item (id integer PRIMARY KEY, label text UNIQUE,"
                "  CONSTRAINT checked CHECK (label <> 'never'))");
    sql(target,
        target->engine == &sqlite_engine
            ? "CREATE TRIGGER ban BEFORE INSERT ON item WHEN new.label IN (SELECT label FROM banned)"
              " BEGIN SELECT RAISE(ABORT, 'banned'); END"
        : target->engine == &mariadb_engine
            ? "CREATE TRIGGER ban BEFORE INSERT ON item FOR EACH ROW IF new.label IN (SELECT label FROM "
              "banned)"
              " THEN SIGNAL SQLSTATE '45000' SET MESSAGE_TEXT = 'banned'; END IF"
            : "CREATE FUNCTION ban() RETURNS trigger LANGUAGE plpgsql AS $$BEGIN"
              " IF new.label IN (SELECT label FROM banned) THEN RAISE 'banned'; END IF; RETURN new; END$$;"
              "CREATE TRIGGER ban BEFORE INSERT ON item FOR EACH ROW EXECUTE FUNCTION ban()");
    replicate();
}

static const char items[] = "SELECT * FROM item ORDER BY id";

SCENARIO(refused_rows_are_skipped_one_by_one_and_kept, POSTGRESQL, ANY)
{
    start_with_a_strict_target();
    skip_change(FAILED);
    sql(source, "BEGIN; INSERT INTO item VALUES (3, 'bad'), (4, 'good'), (5, 'never'), (6, 'item 1');"
                "UPDATE item SET label = 'changed' WHERE id = 2; COMMIT");
    stop_and_skip("banned");
    stop_and_skip("check");
    stop_and_skip(target->engine == &mariadb_engine ? "duplicate" : "unique");
    apply_once(DONE);
    assert_rows(target, items, "1|item 1;2|changed;4|good");
    assert_rows(target, kept, "3");

    resolve(FAILED, "--retry", id_of_kept("bad"));
    sql(target, "DELETE FROM banned");
    resolve(DONE, "--retry", id_of_kept("bad"));
    resolve(DONE, "--dismiss", id_of_kept("never"));
    assert_rows(target, items, "1|item 1;2|changed;3|bad;4|good");
    assert_rows(target, kept, "1");

    sql(source, "UPDATE item SET label = 'fixed' WHERE id = 6; DELETE FROM item WHERE id = 5");
    cycle();
    assert_rows(target, kept, "0");
}

SCENARIO(a_row_that_is_fixed_in_time_is_not_skipped, SQLITE, SERVERS)
{
    start_with_a_strict_target();
    sql(source, "INSERT INTO item VALUES (3, 'bad'), (4, 'worse')");
    stop_and_skip("id=3");
    stop_and_skip("id=4");
    sql(source, "UPDATE item SET label = 'fixed' WHERE id = 3");
    apply_once(DONE);
    assert_rows(target, items, "1|item 1;2|item 2;3|fixed");
    assert_rows(target, kept, "1");

    sql(target, "DELETE FROM banned");
    request_refresh();
    cycle_with_refresh();
    assert_rows(target, kept, "0");
}

SCENARIO(a_delete_can_be_skipped_and_a_load_by_hand_drops_it, SQLITE, SERVERS)
{
    create_items(source, 3);
    replicate();
    sql(target, "CREATE TABLE remark (item bigint REFERENCES item (id)); INSERT INTO remark VALUES (1), (2)");
    sql(source, "DELETE FROM item; INSERT INTO item VALUES (4, 'new')");
    stop_and_skip("foreign key");
    stop_and_skip("foreign key");
    apply_once(DONE);
    assert_rows(target, "SELECT id FROM item ORDER BY id", "1;2;4");

    sql(target, "DELETE FROM remark WHERE item = 1");
    resolve(FAILED, "--retry", "all");
    assert_rows(target, "SELECT id FROM item ORDER BY id", "2;4");
    assert_rows(target, kept, "1");

    dpr(DONE, "load", "begin", "Q", "MAIN", "--control", target->name);
    sql(target, "DELETE FROM remark; DELETE FROM item WHERE id = 2");
    dpr(DONE, "load", "end", "Q", "MAIN", "--control", target->name);
    cycle();
    assert_rows(target, kept, "0");
}

/* The swap has the block replayed, and the view has it written together with a snapshot. */
SCENARIO(a_skip_holds_however_the_block_is_written, SQLITE, SERVERS)
{
    start_with_a_strict_target();
    sql(source, "UPDATE item SET label = 'item ' || (3 - id); INSERT INTO item VALUES (3, 'bad')");
    stop_and_skip("id=3");
    apply_once(DONE);
    assert_rows(target, items, "1|item 2;2|item 1");

    sql(source, "CREATE VIEW ids AS SELECT id FROM item");
    dpr(DONE, "register", "add", "ids", "--source", source->name);
    dpr(DONE, "member", "add", "ids", "ids", "Q", "MAIN", "--control", target->name, "--key", "id");
    apply_once(DONE);
    sql(source, "INSERT INTO item VALUES (4, 'worse'); UPDATE item SET label = 'never' WHERE id IN (1, 3)");
    for (int i = 0; i < 3; i++)
        stop_and_skip("item");
    sql(source, "UPDATE item SET label = 'fixed' WHERE id = 4");
    apply_once(DONE);
    assert_rows(target, items, "1|item 2;2|item 1;4|fixed");
    assert_rows(target, "SELECT count(*) FROM ids", "4");
    assert_rows(target, text("%s WHERE row_image LIKE '%%never%%'", kept), "2");
    assert_rows(target, kept, "2");
}

SCENARIO(a_value_that_does_not_fit_is_kept_exactly, SQLITE, SERVERS)
{
    sql(source, "CREATE TABLE sample (id integer PRIMARY KEY, code text, big integer, ratio real, raw blob,"
                " absent text)");
    sql(target, "CREATE TABLE sample (id integer PRIMARY KEY, code varchar(3), big bigint, ratio float8,"
                " raw {bytes}, absent text)");
    Process *apply = follow();
    sql(source, "INSERT INTO sample VALUES (1, 'Zü\"r\\ich' || char(10), -9223372036854775807, 0.1 + 0.2,"
                " x'00ff00', NULL), (2, 'ok', 0, 0, x'', '')");
    while_running(apply, yields(target, "SELECT status FROM {asn}ibmsnap_subs_set", "-1"));
    skip_change(DONE);
    while_running(apply, yields(target, "SELECT id FROM sample", "2"));
    assert_mentions(dpr(FOUND, "conflicts", "--control", target->name)->out, "sample", id_of_kept("ich"));

    sql(target, target->engine == &mariadb_engine ? "ALTER TABLE sample MODIFY code text"
                                                  : "ALTER TABLE sample ALTER code TYPE text");
    resolve(DONE, "--retry", "all");
    assert_same_tables(source, target);
    sql(source, "DELETE FROM sample WHERE id = 2");
    await_in_step(apply);
    stop_with(apply, SIGTERM, DONE);
}

SCENARIO(copies_of_a_row_without_a_key_are_counted, SQLITE, SERVERS)
{
    sql(source, "CREATE TABLE tally (mark text)");
    sql(target, "CREATE TABLE tally (mark text, CONSTRAINT strict CHECK (mark <> 'bad'))");
    replicate();
    sql(source, "INSERT INTO tally VALUES ('bad'), ('bad'), ('good'), ('bad')");
    stop_and_skip("strict");
    apply_once(DONE);
    assert_rows(target, "SELECT * FROM tally", "good");

    sql(source, "DELETE FROM tally WHERE rowid = 1");
    apply_once(DONE);
    sql(source, "INSERT INTO tally VALUES ('bad')");
    stop_and_skip("strict");
    apply_once(DONE);
    sql(target, "ALTER TABLE tally DROP CONSTRAINT strict");
    resolve(DONE, "--retry", "all");
    assert_same_tables(source, target);
}

SCENARIO(a_history_keeps_a_skipped_change_beyond_later_ones, SQLITE, SERVERS)
{
    static const char history[] = "SELECT label FROM item ORDER BY ibmsnap_commitseq, ibmsnap_intentseq";
    create_items(source, 0);
    replicate_with("--type", "history");
    sql(target, "ALTER TABLE item ADD CONSTRAINT strict CHECK (label <> 'bad')");
    sql(source, "INSERT INTO item VALUES (1, 'first'); UPDATE item SET label = 'bad';"
                "UPDATE item SET label = 'third'");
    stop_and_skip("strict");
    apply_once(DONE);
    sql(source, "UPDATE item SET label = 'fourth'");
    apply_once(DONE);
    assert_rows(target, history, "first;third;fourth");

    sql(target, "ALTER TABLE item DROP CONSTRAINT strict");
    resolve(DONE, "--retry", "all");
    assert_rows(target, history, "first;bad;third;fourth");
}

SCENARIO(changes_that_share_an_id_are_retried_all_or_none, SQLITE, SQLITE)
{
    start_with_a_strict_target();
    sql(source, "INSERT INTO item VALUES (3, 'bad'), (4, 'worse')");
    stop_and_skip("banned");
    stop_and_skip("banned");
    apply_once(DONE);
    sql(target, "DELETE FROM banned; UPDATE ibmsnap_skipped SET skip_id = 'abcd1234'");
    for (int id = 3; id <= 4; id++) {
        sql(target,
            text("UPDATE ibmsnap_skipped SET row_image = CASE WHEN row_image LIKE '%%: %d,%%'"
                 " THEN replace(row_image, 'label', 'lost') ELSE replace(row_image, 'lost', 'label') END",
                 id));
        assert_omits(resolve(FAILED, "--retry", "abcd1234")->err, "is applied");
        assert_rows(target, kept, "2");
    }
}
