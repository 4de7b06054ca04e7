/* The target's own triggers: which of them fire, and that none changes a replicated value unnoticed. */
#include "tests/support/scenario.h"

static bool is(const Db *db, unsigned engine)
{
    return db->engine->id == engine;
}

/* A row trigger that runs one statement. */
static void add_trigger(Db *db, const char *name, const char *event, const char *table, const char *statement)
{
    if (is(db, POSTGRESQL))
        sql(db, text("CREATE FUNCTION %s() RETURNS trigger LANGUAGE plpgsql AS $$BEGIN %s; RETURN "
                     "coalesce(NEW, OLD); END$$;"
                     "CREATE TRIGGER %s %s ON %s FOR EACH ROW EXECUTE FUNCTION %s()",
                     name, statement, name, event, table, name));
    else
        sql(db, text("CREATE TRIGGER %s %s ON %s FOR EACH ROW BEGIN %s; END", name, event, table, statement));
}

/* A trigger of film that sets a column of the row. SQLite can only do that afterwards. */
static void add_setter(Db *db, const char *name, const char *event, const char *column, const char *value)
{
    if (is(db, SQLITE))
        add_trigger(db, name, text("AFTER %s", event), "film",
                    text("UPDATE film SET %s = %s WHERE id = NEW.id", column, value));
    else
        add_trigger(db, name, text("BEFORE %s", event), "film",
                    text("%sNEW.%s = %s", is(db, MARIADB) ? "SET " : "", column, value));
}

static void create_films(Db *db)
{
    sql(db, "CREATE TABLE film (id integer PRIMARY KEY, title varchar(40), version integer);"
            "CREATE TABLE film_text (id integer PRIMARY KEY, title varchar(40));"
            "CREATE TABLE rental (id integer PRIMARY KEY, film integer, FOREIGN KEY (film) REFERENCES film "
            "(id))");
}

static void add_film_triggers(Db *db)
{
    add_setter(db, "film_version", "UPDATE", "version", "NEW.version + 1");
    add_trigger(db, "film_index", "AFTER INSERT", "film", "INSERT INTO film_text VALUES (NEW.id, NEW.title)");
}

static void create_both(void)
{
    create_films(source);
    create_films(target);
}

static const char *trigger_definitions(Db *db)
{
    return query(
        db,
        is(db, SQLITE) ? "SELECT sql FROM sqlite_master WHERE type = 'trigger' AND name NOT LIKE 'IBMSNAP%' "
                         "ORDER BY rowid"
        : is(db, POSTGRESQL)
            ? "SELECT pg_get_triggerdef(oid), tgenabled FROM pg_trigger WHERE tgname ~ '^film' ORDER BY 1"
            : "SELECT TRIGGER_NAME, ACTION_ORDER, ACTION_STATEMENT, DEFINER, SQL_MODE, CHARACTER_SET_CLIENT,"
              " COLLATION_CONNECTION FROM information_schema.TRIGGERS WHERE TRIGGER_SCHEMA = database()"
              " AND TRIGGER_NAME NOT LIKE 'IBMSNAP%' ORDER BY 1");
}

static void assert_film_triggers_work(Db *db)
{
    sql(db, "INSERT INTO film VALUES (90, 'own', 0)");
    const long long version = number(db, "SELECT version FROM film WHERE id = 90");
    sql(db, "UPDATE film SET title = 'own again' WHERE id = 90");
    assert_int_equal(number(db, "SELECT version FROM film WHERE id = 90"), version + 1);
    assert_rows(db, "SELECT title FROM film_text WHERE id = 90", "own");
    sql(db, "DELETE FROM film WHERE id = 90; DELETE FROM film_text WHERE id = 90");
}

static void same_triggers_are_skipped(void)
{
    create_both();
    add_film_triggers(source);
    add_film_triggers(target);
    sql(target, "CREATE TABLE seen (id integer)");
    add_trigger(target, "film_seen", "AFTER INSERT", "film", "INSERT INTO seen VALUES (NEW.id)");
    const char *definitions = trigger_definitions(target);
    sql(source, "INSERT INTO film VALUES (1, 'a', 0), (2, 'b', 0); INSERT INTO rental VALUES (1, 1)");

    copy_with("--data-only");
    assert_same_tables(source, target);
    assert_string_equal(trigger_definitions(target), definitions);
    sql(target, "DELETE FROM rental; DELETE FROM film; DELETE FROM film_text; DELETE FROM seen");

    assert_mentions(replicate_with("--data-only")->err, "are skipped", "film_index");
    sql(source, "UPDATE film SET title = 'c' WHERE id = 1; INSERT INTO film VALUES (3, 'd', 0)");
    cycle();
    assert_rows(target, "SELECT id FROM seen ORDER BY id", "1;2;3");
    assert_film_triggers_work(target);

    sql(target, "UPDATE film SET title = 'wrong' WHERE id = 2");
    dpr(DONE, "verify", "--qual", "Q", "--control", target->name, "--repair");
    assert_same_tables(source, target);
    sql(target, "UPDATE film SET title = 'wrong' WHERE id = 2");
    request_refresh();
    cycle_with_refresh();

    dpr(DONE, "unreplicate", source->name, target->name);
    assert_string_equal(trigger_definitions(target), definitions);
    assert_film_triggers_work(target);
    assert_omits(objects(target), "IBMSNAP");
}

#define WITHIN_EACH_ENGINE(name)                                                                             \
    SCENARIO(name##_on_sqlite, SQLITE, SQLITE)                                                               \
    {                                                                                                        \
        name();                                                                                              \
    }                                                                                                        \
    SCENARIO(name##_on_postgresql, POSTGRESQL, POSTGRESQL)                                                   \
    {                                                                                                        \
        name();                                                                                              \
    }                                                                                                        \
    SCENARIO(name##_on_mariadb, MARIADB, MARIADB)                                                            \
    {                                                                                                        \
        name();                                                                                              \
    }

WITHIN_EACH_ENGINE(same_triggers_are_skipped)

/* The middle database skips its triggers, and its capture goes on without a gap. */
static void skipping_keeps_capture(void)
{
    Db *third = new_database(target->engine, "third");
    create_both();
    add_film_triggers(source);
    add_film_triggers(target);
    replicate_with("--data-only");
    dpr(DONE, "replicate", target->name, third->name, "--once", "--name", "R");
    for (int i = 1; i <= 2; i++) {
        sql(source, text("INSERT INTO film VALUES (%d, 'a', 0); UPDATE film SET title = 'b'", i));
        cycle();
        assert_omits(all_output(dpr(DONE, "apply", "R", "--control", third->name, "--once")), "refresh");
        assert_same_tables(source, third);
    }
}

WITHIN_EACH_ENGINE(skipping_keeps_capture)

static void replicas_skip_both_ways(void)
{
    create_both();
    add_film_triggers(source);
    add_film_triggers(target);
    const char *definitions = trigger_definitions(source);
    replicate_with("--data-only", "--two-way");
    sql(source, "INSERT INTO film VALUES (1, 'a', 0); UPDATE film SET title = 'b'");
    sql(target, "INSERT INTO film VALUES (2, 'c', 0); UPDATE film SET title = 'd'");
    apply_once(DONE);
    sql(target, "UPDATE film SET title = 'e' WHERE id = 1");
    apply_once(DONE);
    assert_same_tables(source, target);
    assert_rows(source, "SELECT version FROM film ORDER BY id", "2;1");
    dpr(DONE, "unreplicate", source->name, target->name);
    assert_string_equal(trigger_definitions(source), definitions);
}

WITHIN_EACH_ENGINE(replicas_skip_both_ways)

static void choose(const char *mode)
{
    dpr(DONE, "set", "alter", "Q", "MAIN", "--control", target->name, "--target-triggers", mode);
}

SCENARIO(a_trigger_that_alters_a_value_stops_the_set, SQLITE, ANY)
{
    create_both();
    sql(source, "INSERT INTO film VALUES (1, 'a', 0), (2, 'b', 0)");
    replicate_with("--data-only");
    add_setter(target, "film_version", "UPDATE", "version", "NEW.version + 1");
    sql(source, "UPDATE film SET title = 'c' WHERE id = 2");
    assert_mentions(cycle_stops()->err, "DPR0250", "film_version", "table film", "column version", "id=2");

    choose("skip");
    cycle();
    const char *script = dpr(DONE, "export", target->name)->out;
    assert_mentions(text("%.*s", (int)(strstr(script, "set alter") - script), script), "--target-triggers",
                    "skip");
    choose("fire");
    sql(source, "UPDATE film SET title = 'd' WHERE id = 2");
    apply_once(DONE);
    assert_rows(target, "SELECT title, version FROM film WHERE id = 2", "d|1");

    choose("auto");
    assert_mentions(dpr(FAILED, "verify", "--qual", "Q", "--control", target->name, "--repair")->err,
                    "DPR0905", "film_version", "column version");
    dpr(DONE, "verify", "--qual", "Q", "--control", target->name, "--repair", "--target-triggers", "skip");
    assert_same_tables(source, target);
}

SCENARIO(a_trigger_that_alters_a_value_stops_a_load, SQLITE, ANY)
{
    create_both();
    sql(source, "INSERT INTO film VALUES (7, 'a', 0)");
    add_setter(target, "film_upper", "INSERT", "title", "upper(NEW.title)");
    assert_mentions(dpr(FAILED, "copy", source->name, target->name, "--data-only")->err, "DPR0250",
                    "film_upper", "column title", "id=7");
    assert_mentions(dpr(FAILED, "replicate", source->name, target->name, "--data-only", "--once")->err,
                    "DPR0250");
    assert_rows(target, "SELECT count(*) FROM film", "0");
    copy_with("--data-only", "--target-triggers", "fire");
    assert_rows(target, "SELECT title FROM film", "A");
    sql(target, "DELETE FROM film");
    copy_with("--data-only", "--target-triggers", "skip");
    assert_same_tables(source, target);
}

SCENARIO(a_trigger_may_not_write_another_member, SQLITE, ANY)
{
    create_both();
    sql(source, "INSERT INTO film_text VALUES (5, 'kept')");
    replicate_with("--data-only");
    /* By way of a table that is not replicated. */
    sql(target, "CREATE TABLE seen (id integer)");
    add_trigger(target, "film_seen", "AFTER INSERT", "film", "INSERT INTO seen VALUES (NEW.id)");
    add_trigger(target, "film_mark", "AFTER INSERT", "seen",
                "UPDATE film_text SET title = 'lost' WHERE id = NEW.id");
    sql(source, "INSERT INTO film VALUES (4, 'a', 0)");
    cycle();
    sql(source, "INSERT INTO film VALUES (5, 'b', 0)");
    assert_mentions(cycle_stops()->err, "DPR0250", "film_seen of film", "table film_text", "column title",
                    "id=5");
}

/* An update that cascades has the changes written one by one, also those that cancel. */
SCENARIO(a_replay_is_checked_in_full, SQLITE, ANY)
{
    create_both();
    sql(source, "INSERT INTO film VALUES (1, 'a', 0), (2, 'b', 0)");
    replicate_with("--data-only");
    sql(target, "CREATE UNIQUE INDEX one_title ON film (title); CREATE TABLE poster (film varchar(40),"
                " FOREIGN KEY (film) REFERENCES film (title) ON UPDATE CASCADE)");
    add_setter(target, "film_version", "UPDATE", "version",
               "CASE WHEN NEW.id = 2 THEN 7 ELSE NEW.version END");
    sql(source, "UPDATE film SET title = 'z' WHERE id = 1; UPDATE film SET title = 'c' WHERE id = 2;"
                "UPDATE film SET title = 'b' WHERE id = 2");
    assert_mentions(cycle_stops()->err, "DPR0250", "column version", "id=2");
}

SCENARIO(a_trigger_may_fill_a_column_of_the_target, SQLITE, ANY)
{
    create_both();
    sql(source, "CREATE TABLE note (word varchar(9)); INSERT INTO note VALUES ('a'), ('a')");
    sql(target, "ALTER TABLE film ADD COLUMN shout varchar(40); CREATE TABLE note (word varchar(9))");
    add_setter(target, "film_shout", "INSERT", "shout", "upper(NEW.title)");
    add_trigger(target, "film_note", "BEFORE INSERT", "note", "UPDATE film SET shout = 'noted' WHERE id = 1");
    replicate_with("--data-only");
    sql(source,
        "INSERT INTO film VALUES (2, 'b', 0); DELETE FROM note; INSERT INTO note VALUES ('a'), ('b')");
    apply_once(DONE);
    assert_rows(target, "SELECT title, shout FROM film", "b|B");
    assert_rows(target, "SELECT word FROM note ORDER BY word", "a;b");
}

SCENARIO(a_trigger_may_not_suppress_a_write, SQLITE, NOT_MARIADB)
{
    const char *swallow = is(target, SQLITE) ? "SELECT RAISE(IGNORE)" : "RETURN NULL";
    create_both();
    sql(source, "INSERT INTO film VALUES (1, 'a', 0)");
    replicate_with("--data-only");
    add_trigger(target, "film_keep", "BEFORE DELETE", "film", swallow);
    add_trigger(target, "film_drop", "BEFORE INSERT", "film_text", swallow);
    sql(source, "INSERT INTO film_text VALUES (8, 'a')");
    assert_mentions(cycle_stops()->err, "DPR0250", "film_drop", "id=8", "left the row out");
    sql(source, "DELETE FROM film_text; DELETE FROM film");
    assert_mentions(cycle_stops()->err, "DPR0250", "film_keep", "id=1", "kept it from being deleted");
}

SCENARIO(continuous_replication_sees_a_new_trigger, SQLITE, ANY)
{
    create_films(source);
    Process *replicator = follow();
    add_setter(target, "film_upper", "INSERT", "title", "upper(NEW.title)");
    sql(source, "INSERT INTO film VALUES (1, 'a', 0)");
    while_running(replicator,
                  yields(target,
                         "SELECT count(*) FROM {asn}ibmsnap_subs_set WHERE last_error LIKE '%film_upper%'",
                         "1"));
    assert_rows(target, "SELECT count(*) FROM film", "0");
    choose("skip");
    await_in_step(replicator);
    stop_with(replicator, SIGTERM, DONE);
}

SCENARIO(a_trigger_that_commits_during_a_cycle_is_seen, SQLITE, POSTGRESQL)
{
    create_films(source);
    replicate();
    sql(source, "INSERT INTO film VALUES (1, 'a', 0)");
    Db *other = connect_as(target, NULL);
    sql(other, "BEGIN");
    add_setter(other, "film_upper", "INSERT", "title", "upper(NEW.title)");
    Process *apply = dpr_in_background("apply", "Q", "--control", target->name, "--once");
    while_running(apply,
                  yields(target, "{waiting for a lock}", "1") || yields(target, "{waiting for a lock}", "t"));
    sql(other, "COMMIT");
    finish(apply, FAILED);
    assert_rows(target, "SELECT count(*) FROM film", "0");
}

SCENARIO(a_retry_is_checked, SQLITE, ANY)
{
    create_films(source);
    create_films(target);
    sql(target, "CREATE UNIQUE INDEX one_title ON film (title)");
    sql(source, "INSERT INTO film VALUES (1, 'a', 0)");
    replicate_with("--data-only");
    sql(source, "INSERT INTO film VALUES (2, 'a', 0)");
    cycle_stops();
    dpr(DONE, "set", "skip", "Q", "MAIN", "--control", target->name);
    apply_once(DONE);
    sql(target, is(target, MARIADB) ? "DROP INDEX one_title ON film" : "DROP INDEX one_title");
    add_trigger(target, "film_index", "AFTER INSERT", "film",
                "INSERT INTO film_text VALUES (NEW.id, NEW.title)");
    assert_mentions(dpr(FAILED, "conflicts", target->name, "--retry", "all")->err, "DPR0250",
                    "table film_text");
    choose("skip");
    dpr(DONE, "conflicts", target->name, "--retry", "all");
    assert_same_tables(source, target);
}

SCENARIO(rules_and_triggers_of_partitions_count, POSTGRESQL, POSTGRESQL)
{
    for (Db *const *db = (Db *const[]){source, target, NULL}; *db; db++) {
        sql(*db,
            "CREATE TABLE film (id integer PRIMARY KEY, title text, version integer) PARTITION BY RANGE (id);"
            "CREATE TABLE film_1 PARTITION OF film FOR VALUES FROM (0) TO (10);"
            "CREATE TABLE film_2 PARTITION OF film FOR VALUES FROM (10) TO (20);"
            "CREATE TABLE tag (id integer PRIMARY KEY, film integer REFERENCES film DEFERRABLE);"
            "CREATE TABLE tag_log (id integer);"
            "CREATE RULE log AS ON INSERT TO tag DO ALSO INSERT INTO tag_log VALUES (NEW.id)");
        add_trigger(*db, "film_one", "BEFORE INSERT", "film_1", "NEW.version = NEW.version + 1");
        sql(*db, "ALTER TABLE film_1 ENABLE ALWAYS TRIGGER film_one");
        if (postgresql_version() >= 15)
            add_trigger(*db, "film_all", "BEFORE UPDATE", "film", "NEW.version = NEW.version + 10");
    }
    const char *definitions = trigger_definitions(target);
    sql(source, "INSERT INTO film VALUES (1, 'a', 0); INSERT INTO tag VALUES (1, 1)");
    replicate_with("--data-only");
    sql(source, "INSERT INTO film VALUES (2, 'a', 0), (12, 'a', 0); INSERT INTO tag VALUES (2, 2);"
                "UPDATE film SET title = 'b'");
    cycle();
    assert_string_equal(trigger_definitions(target), definitions);

    add_trigger(target, "film_two", "BEFORE INSERT", "film_2", "NEW.title = 'lost'");
    sql(source, "INSERT INTO film VALUES (13, 'a', 0)");
    assert_mentions(cycle_stops()->err, "film_two of film_2", "column title", "id=13");
    sql(target, "DROP TRIGGER film_two ON film_2; CREATE RULE keep AS ON DELETE TO tag DO INSTEAD NOTHING");
    sql(source, "DELETE FROM tag WHERE id = 2");
    assert_mentions(cycle_stops()->err, "keep", "table tag", "id=2");
}

SCENARIO(a_deferred_trigger_is_checked, SQLITE, POSTGRESQL)
{
    create_films(source);
    replicate();
    sql(target, "CREATE FUNCTION wipe(n bigint) RETURNS void LANGUAGE sql AS 'UPDATE film SET title = NULL "
                "WHERE id = n';"
                "CREATE FUNCTION late() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN PERFORM wipe(NEW.id); "
                "RETURN NULL; END';"
                "CREATE CONSTRAINT TRIGGER late AFTER INSERT ON film DEFERRABLE FOR EACH ROW EXECUTE "
                "FUNCTION late()");
    sql(source, "INSERT INTO film VALUES (1, 'a', 0)");
    assert_mentions(cycle_stops()->err, "trigger late", "column title");
}

SCENARIO(skipping_keeps_foreign_keys_checked, SQLITE, ANY)
{
    sql(source, "CREATE TABLE film (id integer PRIMARY KEY, title varchar(40), version integer);"
                "CREATE TABLE rental (id integer PRIMARY KEY, film integer)");
    create_films(target);
    add_trigger(target, "film_rented", "AFTER INSERT", "rental", "UPDATE film SET version = 9");
    replicate_with("--data-only", "--target-triggers", "skip");
    sql(source, "INSERT INTO rental VALUES (1, 44)");
    assert_mentions(cycle_stops()->err, "foreign key");
    sql(source, "INSERT INTO film VALUES (44, 'a', 0)");
    cycle();
}

SCENARIO_SINCE(a_login_that_owns_nothing_needs_the_setting, SQLITE, POSTGRESQL, 15)
{
    Db *root = connect_as(target, "postgres");
    sql(source,
        "CREATE TABLE film (id integer PRIMARY KEY, title varchar(40), version integer);"
        "CREATE TABLE rental (id integer PRIMARY KEY, film integer); INSERT INTO rental VALUES (1, 1)");
    create_films(root);
    add_setter(root, "film_upper", "INSERT", "title", "upper(NEW.title)");
    sql(root, "GRANT ALL ON film, rental TO app");
    const char *const *copying =
        DPR_WORDS("copy", source->name, target->name, "--data-only", "--target-triggers", "skip");
    assert_mentions(finish(start_program(copying, ""), FAILED)->err, "DPR0251", "film_upper", "owner",
                    "SET ON PARAMETER session_replication_role");

    sql(root, "GRANT SET ON PARAMETER session_replication_role TO app");
    const char *orphaned = finish(start_program(copying, ""), FAILED)->err;
    sql(source, "INSERT INTO film VALUES (1, 'a', 0)");
    finish(start_program(copying, ""), DONE);
    sql(root, "REVOKE SET ON PARAMETER session_replication_role FROM app");
    assert_mentions(orphaned, "rental", "foreign key");
    assert_rows(target, "SELECT title FROM film", "a");
}

SCENARIO(a_view_is_checked_by_its_tables, SQLITE, SERVERS)
{
    sql(source,
        "CREATE TABLE shown (id integer PRIMARY KEY, title varchar(40)); INSERT INTO shown VALUES (1, 'a')");
    create_films(target);
    sql(target, "CREATE VIEW shown AS SELECT id, title FROM film");
    add_setter(target, "film_upper", "INSERT", "title", "upper(NEW.title)");
    assert_mentions(dpr(FAILED, "copy", source->name, target->name, "--data-only")->err, "film_upper",
                    "column title");
    copy_with("--data-only", "--target-triggers", "skip");
    assert_rows(target, "SELECT title FROM film", "a");
}

static void add_odd_triggers(Db *db)
{
    add_film_triggers(db);
    sql(db, "SET @mode = @@sql_mode, sql_mode = 'NO_ZERO_DATE'; SET NAMES latin1 COLLATE latin1_german1_ci");
    sql(db, "CREATE TRIGGER `film``first` BEFORE UPDATE ON film FOR EACH ROW PRECEDES film_version"
            " SET @said = concat(\"caf\xe9 ? %s\", 'it\\'s') -- a comment");
    sql(db, "SET NAMES utf8mb4; SET sql_mode = 'ORACLE'");
    sql(db, "CREATE TRIGGER film_last BEFORE UPDATE ON film FOR EACH ROW DECLARE n INT := 1; BEGIN"
            " :NEW.version := :NEW.version + n - 1; END");
    sql(db, "SET sql_mode = @mode");
}

SCENARIO(altered_triggers_come_back_exactly, SQLITE, MARIADB)
{
    create_both();
    add_odd_triggers(target);
    const char *definitions = trigger_definitions(target);
    sql(source, "INSERT INTO film VALUES (1, 'a', 0)");
    replicate_with("--data-only", "--target-triggers", "skip");
    sql(source, "UPDATE film SET title = 'b'");
    cycle();
    assert_film_triggers_work(target);
    assert_rows(target, "SELECT hex(@said)", "636166E9203F20257369742773");
    dpr(DONE, "unreplicate", source->name, target->name);
    assert_string_equal(trigger_definitions(target), definitions);
}

/* An open transaction holds dpr up at the first trigger that it replaces, and it is killed there. */
static void kill_while_replacing(const char *const *words)
{
    Db *reader = connect_as(target, NULL);
    sql(reader, "BEGIN; SELECT * FROM film");
    Process *process = start_program(words, "");
    while_running(process, yields(target,
                                  "SELECT count(*) FROM information_schema.PROCESSLIST WHERE DB = database()"
                                  " AND STATE = 'Waiting for table metadata lock'",
                                  "1"));
    assert_rows(target, "SELECT count(*) FROM IBMSNAP_SAVED_TRIGGERS", "1");
    stop_with(process, SIGKILL, KILLED);
    sql(reader, "COMMIT");
    eventually(yields(target,
                      "SELECT count(*) FROM information_schema.PROCESSLIST WHERE DB = database()"
                      " AND COMMAND <> 'Sleep'",
                      "1"));
    assert_film_triggers_work(target);
}

SCENARIO(a_kill_loses_no_trigger, SQLITE, MARIADB)
{
    create_both();
    add_film_triggers(target);
    const char *definitions = trigger_definitions(target);
    sql(source, "INSERT INTO film VALUES (1, 'a', 0)");
    kill_while_replacing(
        DPR_WORDS("copy", source->name, target->name, "--data-only", "--target-triggers", "skip"));
    /* As if the server had dropped the old trigger and failed to create the new one. */
    sql(target, "DROP TRIGGER film_index");
    copy_with("--data-only", "--target-triggers", "skip");
    assert_same_tables(source, target);
    assert_string_equal(trigger_definitions(target), definitions);

    replicate_with("--data-only", "--replace", "--target-triggers", "skip");
    kill_while_replacing(DPR_WORDS("unreplicate", source->name, target->name));
    dpr(DONE, "unreplicate", source->name, target->name);
    assert_string_equal(trigger_definitions(target), definitions);
    assert_omits(objects(target), "IBMSNAP");
}

SCENARIO(another_definer_needs_a_right, SQLITE, MARIADB)
{
    create_both();
    add_film_triggers(connect_as(target, "root"));
    const char *definitions = trigger_definitions(target);
    assert_mentions(
        refused("copy", source->name, target->name, "--data-only", "--target-triggers", "skip")->err,
        "DPR0251", "film_index", "SET USER");
    assert_string_equal(trigger_definitions(target), definitions);
}

SCENARIO(cutover_asks_for_the_right_before_it_starts, MARIADB, SQLITE)
{
    create_films(source);
    add_film_triggers(connect_as(source, "root"));
    replicate();
    assert_mentions(
        dpr(FAILED, "cutover", source->name, target->name, "--reverse", "--once", "--rest", "0")->err,
        "DPR0251", "SET USER");
    sql(source, "INSERT INTO film VALUES (1, 'a', 0)");
    cycle();
}

SCENARIO(a_target_needs_no_procedural_language, SQLITE, POSTGRESQL)
{
    sql(connect_as(target, "postgres"), "REVOKE USAGE ON LANGUAGE plpgsql FROM PUBLIC");
    create_shop(source);
    replicate();
    change_shop(source);
    cycle();
}

SCENARIO(on_update_current_timestamp_changes_nothing, MARIADB, MARIADB)
{
    sql(source,
        "CREATE TABLE event (id integer, title varchar(9) UNIQUE,"
        " at TIMESTAMP NOT NULL DEFAULT CURRENT_TIMESTAMP ON UPDATE CURRENT_TIMESTAMP, PRIMARY KEY (id, at),"
        " seen DATETIME DEFAULT CURRENT_TIMESTAMP ON UPDATE CURRENT_TIMESTAMP);"
        "INSERT INTO event VALUES (1, 'a', '2001-02-03', '2002-03-04'), (2, 'b', '2001-02-03', "
        "'2002-03-04')");
    replicate();
    sql(source, "UPDATE event SET title = 'c', at = at, seen = seen WHERE id = 1");
    cycle();
    sql(source, "UPDATE event SET title = 'x', at = at, seen = seen WHERE id = 1;"
                "UPDATE event SET title = 'c', at = at, seen = seen WHERE id = 2;"
                "UPDATE event SET title = 'b', at = at, seen = seen WHERE id = 1");
    cycle();
    sql(target, "UPDATE event SET title = concat(title, 'x'), at = at; UPDATE event SET title = if(id = 1, "
                "'c', 'b'), at = at");
    request_refresh();
    cycle_with_refresh();
}

SCENARIO(reverse_replication_skips_the_old_triggers, ANY, POSTGRESQL)
{
    create_films(source);
    add_film_triggers(source);
    add_setter(source, "film_upper", "INSERT", "title", "lower(NEW.title)");
    const char *definitions = trigger_definitions(source);
    sql(source, "INSERT INTO film VALUES (1, 'a', 0)");
    replicate();
    dpr(DONE, "cutover", source->name, target->name, "--reverse", "--once", "--rest", "0");
    sql(target, "INSERT INTO film VALUES (2, 'B', 0); INSERT INTO film_text VALUES (2, 'new');"
                "UPDATE film SET title = 'C' WHERE id = 1");
    dpr(DONE, "cutover", target->name, source->name, "--rest", "0");
    assert_same_tables(target, source);
    assert_string_equal(trigger_definitions(source), definitions);
    assert_film_triggers_work(source);
}

static void create_notes_with_search(Db *db)
{
    sql(db, "CREATE TABLE note (id INTEGER PRIMARY KEY, body text, edits int);"
            "CREATE VIRTUAL TABLE search USING fts5 (body, content = note, content_rowid = id);"
            "CREATE TRIGGER added AFTER INSERT ON note BEGIN"
            " INSERT OR REPLACE INTO \"Search\" (rowid, body) VALUES (NEW.id, NEW.body); END;"
            "CREATE TRIGGER removed AFTER DELETE ON note BEGIN"
            " INSERT INTO search (search, rowid, body) VALUES ('delete', OLD.id, OLD.body); END;"
            "CREATE TRIGGER edited AFTER UPDATE OF body ON note WHEN (NEW.body IS NOT OLD.body) BEGIN"
            " INSERT INTO search (search, rowid, body) VALUES ('delete', OLD.id, OLD.body); -- and then;\n"
            " UPDATE note SET edits = CASE WHEN 1 THEN edits + 1 END WHERE id = NEW.id;"
            " INSERT INTO [search] (rowid, body) VALUES (NEW.id, NEW.body); END");
}

static const char first_notes[] = "INSERT INTO note VALUES (1, 'old', 0), (2, 'old', 0)";
static const char later_notes[] = "UPDATE note SET body = 'new' WHERE id = 1; DELETE FROM note WHERE id = 2; "
                                  "INSERT INTO note VALUES (3, 'new', 0)";

static void assert_search_is_current(Db *db)
{
    assert_rows(db, "SELECT rowid FROM search('new') ORDER BY 1", "1;3");
    sql(db, "INSERT INTO search (search, rank) VALUES ('integrity-check', 1)");
}

SCENARIO(a_skipped_trigger_keeps_its_full_text_index, SQLITE, SQLITE)
{
    create_notes_with_search(source);
    create_notes_with_search(target);
    sql(source, first_notes);
    replicate_with("--data-only");
    sql(source, later_notes);
    apply_once(DONE);
    assert_rows(target, "SELECT * FROM note", "1|new|1;3|new|0");
    assert_search_is_current(target);
    assert_unchanged(trigger_definitions(source), trigger_definitions(target));
}

SCENARIO(reverse_replication_keeps_a_full_text_index, SQLITE, ANY)
{
    create_notes_with_search(source);
    sql(source, first_notes);
    replicate_with("note");
    dpr(DONE, "cutover", source->name, target->name, "--rest", "0", "--reverse", "--once");
    sql(target, later_notes);
    dpr(DONE, "cutover", target->name, source->name, "--rest", "0");
    assert_rows(source, "SELECT * FROM note", "1|new|0;3|new|0");
    assert_search_is_current(source);
}
