/* Run-time statements, written into the control table as an operator would. */
#include "tests/support/scenario.h"

static void add_statement(const char *place, int position, const char *how, const char *statement,
                          const char *accepted)
{
    sql(target,
        text("{begin}; INSERT INTO {asn}ibmsnap_subs_stmts"
             " VALUES ('Q', 'MAIN', 'S', '%s', %d, '%s', '%s', nullif('%s', ''));"
             "UPDATE {asn}ibmsnap_subs_set SET aux_stmts = aux_stmts + 1 WHERE set_name = 'MAIN'; COMMIT",
             place, position, how, statement, accepted));
}

static void add_sql(const char *place, int position, const char *statement)
{
    add_statement(place, position, "E", statement, "");
}

static void accept_states(const char *place, const char *states)
{
    sql(target,
        text("UPDATE {asn}ibmsnap_subs_stmts SET accept_sqlstates = '%s' WHERE before_or_after = '%s'",
             states, place));
}

static void start_with_a_diary(void)
{
    create_items(source, 2);
    replicate();
    sql(target, "CREATE TABLE diary (n {serial key}, step integer, items integer)");
}

static const char *diary_entry(int step)
{
    return text("INSERT INTO diary (step, items) SELECT %d, count(*) FROM item", step);
}

static const char diary[] = "SELECT step, items FROM diary ORDER BY n";

static void run_in_order_and_all_or_nothing(void)
{
    start_with_a_diary();
    add_sql("A", 10, diary_entry(4));
    add_sql("A", 9, diary_entry(3));
    add_sql("B", 2, diary_entry(2));
    add_sql("B", 1, diary_entry(1));
    add_sql("S", 1, "INSERT INTO item SELECT max(id) + 1, ''100% new?'' FROM item");
    cycle();
    assert_rows(target, diary, "1|2;2|2;3|3;4|3");

    add_sql("S", 2, "DELETE FROM nowhere");
    assert_mentions(cycle_stops()->err, "statement 2 at the source", "nowhere");
    assert_rows(source, "SELECT count(*) FROM item", "3");
    accept_states("S", "0200042S02");

    add_sql("A", 11, "INSERT INTO item VALUES (100, NULL), (1, NULL)");
    add_sql("A", 12, diary_entry(5));
    accept_states("A", "23503");
    assert_mentions(cycle_stops()->err, "statement 11 after the changes");
    assert_rows(target, "SELECT sqlstate FROM {asn}ibmsnap_applytrail ORDER BY endtime DESC LIMIT 1",
                "23505");
    assert_rows(source, "SELECT count(*) FROM item", "4");

    accept_states("A", "2350323505");
    sql(target, "DELETE FROM diary");
    cycle();
    assert_rows(target, diary, "1|3;2|3;3|5;4|5;5|5");

    add_sql("B", 3, "COMMIT");
    assert_mentions(cycle_stops()->err, "statement 3 before the changes");
    sql(target, "UPDATE {asn}ibmsnap_subs_set SET aux_stmts = 0; DELETE FROM diary");
    cycle();
    assert_rows(target, diary, "");
}

SCENARIO(statements_run_in_order_and_all_or_nothing, SQLITE, SERVERS)
{
    run_in_order_and_all_or_nothing();
}

SCENARIO(statements_run_in_order_with_the_engines_swapped, SERVERS, SQLITE)
{
    run_in_order_and_all_or_nothing();
}

SCENARIO(procedures_are_called_at_both_ends, POSTGRESQL, POSTGRESQL)
{
    start_with_a_diary();
    sql(source, "CREATE PROCEDURE \"Fill Up\"() LANGUAGE sql AS $$INSERT INTO item VALUES (3, 'called')$$");
    sql(target, text("CREATE PROCEDURE note() LANGUAGE sql AS $$%s$$;"
                     "CREATE PROCEDURE complain() LANGUAGE plpgsql AS"
                     " $$BEGIN CALL note(); RAISE 'no' USING ERRCODE = 'U0001'; END$$",
                     diary_entry(1)));
    add_statement("S", 1, "C", "public.\"Fill Up\"", "");
    add_statement("B", 1, "C", "CALL note()", "");
    add_statement("A", 1, "C", "complain", "U0001");
    add_statement("A", 2, "C", "note", "");
    cycle();
    assert_rows(target, diary, "1|2;1|3");
}

/* The polls that carry the position past the other table's change are the idle ones. */
SCENARIO(an_after_statement_chains_a_set_and_an_idle_poll_runs_none, SQLITE, SERVERS)
{
    start_with_a_diary();
    sql(source, "CREATE TABLE other (id integer PRIMARY KEY); INSERT INTO other VALUES (1)");
    dpr(DONE, "register", "add", "other", "--source", source->name);
    dpr(DONE, "set", "add", "Q", "NEXT", "other", "other", "--control", target->name, "--source",
        source->name, "--target", target->name);
    apply_once(DONE);
    sql(target,
        "UPDATE {asn}ibmsnap_subs_set SET refresh_type = 'E', event_name = 'LOADED' WHERE set_name = 'NEXT'");
    add_sql("B", 1, diary_entry(1));
    add_sql(
        "A", 1,
        "INSERT INTO ASN.IBMSNAP_SUBS_EVENT (EVENT_NAME, EVENT_TIME) VALUES (''LOADED'', CURRENT_TIMESTAMP)");

    Process *apply = dpr_in_background("apply", "Q", "--control", target->name);
    const long long before = synchpoint();
    sql(source, "INSERT INTO other VALUES (2)");
    while_running(apply, synchpoint() > before);
    assert_rows(target, diary, "");
    assert_rows(target, "SELECT count(*) FROM other", "1");

    sql(source, "DELETE FROM item WHERE id = 1");
    await_in_step(apply);
    stop_with(apply, SIGTERM, DONE);
    assert_rows(target, diary, "1|2");
}
