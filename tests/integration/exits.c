/* The programs that Apply calls after a cycle, and for a load. */
#include "tests/support/scenario.h"

#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

/* No shell could start it by this name. */
static const char *write_program(const char *body)
{
    const char *path = scratch("it's an \"exit\"; $HOME");
    unlink(path);
    append_file(path, text("#!/bin/sh\n%s\n", body));
    assert_int_equal(chmod(path, 0700), 0);
    return path;
}

#define apply_with(status, ...) dpr(status, "apply", "Q", "--control", target->name, "--once", __VA_ARGS__)

/* An orphan that nobody reaps stays as a zombie. */
static bool is_gone(const char *process)
{
    char state = 'Z';
    FILE *status = fopen(text("/proc/%ld/stat", strtol(process, NULL, 10)), "r");
    if (!status)
        return true;
    const bool gone = fscanf(status, "%*d %*s %c", &state) != 1 || state == 'Z';
    fclose(status);
    return gone;
}

SCENARIO(the_done_exit_is_called_after_every_cycle, SQLITE, SQLITE)
{
    create_items(source, 5);
    replicate();
    const char *program = write_program("printf '[%s]' \"$@\" >heard; echo \" $DPR_INSERTED $DPR_UPDATED "
                                        "$DPR_DELETED $DPR_SYNCHPOINT\" >>heard\n"
                                        "printf %s \"$DPR_ERROR\" >error");
    sql(source, "INSERT INTO item VALUES (6, 'a'); UPDATE item SET label = 'b' WHERE id < 3;"
                "DELETE FROM item WHERE id IN (3, 4, 5)");
    set_env("DPR_INSERTED", "inherited");
    apply_with(DONE, "--done-exit", program);
    assert_string_equal(read_file("heard"),
                        text("[MAIN][Q][S][%s][no][0] 1 2 3 %lld\n", target->name, synchpoint()));
    assert_string_equal(read_file("error"), "");

    sql(target, "CREATE UNIQUE INDEX one_a ON item (label) WHERE label = 'a'");
    sql(source, "INSERT INTO item VALUES (7, 'a')");
    apply_with(FAILED, "--done-exit", program);
    assert_mentions(read_file("heard"), "[no][-1] 0 0 0");
    assert_mentions(read_file("error"), "unique");

    sql(target, "DROP INDEX one_a");
    assert_mentions(apply_with(DONE, "--done-exit", write_program("exit 9"))->err, "status 9");
    assert_same_tables(source, target);
}

/* On a slow machine the limit may strike before the program has started its child. */
SCENARIO(the_time_limit_kills_an_exit_and_its_children, SQLITE, SQLITE)
{
    create_items(source, 1);
    replicate();
    const char *program = write_program("sleep 600 & echo $! >child.new; mv child.new child; wait");
    eventually(mentions(apply_with(DONE, "--done-exit", program, "--exit-limit", "1")->err, "time limit") &&
               file_exists("child"));
    eventually(is_gone(read_file("child")));
}

static const char *run_sql_at(const char *argument, const char *statements)
{
    return text("'%s' sql \"%s\" \"%s\" || exit 99\n", dpr_program(), argument, statements);
}

static const char last_cycle[] =
    "SELECT status, full_refresh, asnload FROM {asn}ibmsnap_applytrail ORDER BY endtime DESC LIMIT 1";

static void load_by_exit(void)
{
    create_items(source, 3);
    replicate();
    request_refresh();

    /* The load sees the first of the writes at the source, and misses the second. */
    const char *program = write_program(text(
        "printf '%%s\\n' \"$@\" >heard\n%s%s%s",
        run_sql_at("$5", "INSERT INTO item VALUES (4, 'seen'); UPDATE item SET label = 'seen' WHERE id = 1"),
        run_sql_at("$1", "DELETE FROM item;"
                         "INSERT INTO item VALUES (1, 'seen'), (2, 'item 2'), (3, 'by exit'), (4, 'seen')"),
        run_sql_at("$5", "INSERT INTO item VALUES (5, 'missed'); DELETE FROM item WHERE id IN (2, 4)")));
    apply_with(DONE, "--load-exit", program);
    assert_rows(target, "SELECT * FROM item ORDER BY id", "1|seen;3|by exit;5|missed");
    assert_rows(target, last_cycle, "0|Y|Y");
    const char *heard = read_file("heard");
    assert_mentions(heard, "\nitem\nno\n", "\nQ\nMAIN\n.\n0\n-\n0\nSELECT ");
    assert_same_rows(source, strstr(heard, "SELECT "), source, "SELECT * FROM item");

    sql(source, "UPDATE item SET label = 'later' WHERE id = 5");
    apply_with(DONE, "--load-exit", write_program("exit 98"));
    request_refresh();
    assert_mentions(apply_with(FAILED, "--load-exit", program)->err, "item", "status 98");
    assert_rows(target, "SELECT * FROM item ORDER BY id", "1|seen;3|by exit;5|later");

    apply_with(DONE, "--load-exit",
               write_program(text("%sexit 1", run_sql_at("$5", "INSERT INTO item VALUES (6, 'declined')"))));
    assert_same_tables(source, target);
    assert_rows(target, last_cycle, "0|Y|<null>");
    sql(source, "DELETE FROM item WHERE id = 1");
    cycle();
}

SCENARIO(the_load_exit_loads_declines_or_fails, SQLITE, SERVERS)
{
    load_by_exit();
}

SCENARIO(the_load_exit_loads_declines_or_fails_with_the_engines_swapped, SERVERS, SQLITE)
{
    load_by_exit();
}

/* Without a key, nothing could tell the writes that a load has seen from those that it has missed. */
SCENARIO(new_members_are_loaded_by_the_exit_and_again_if_they_have_no_key, SQLITE, SQLITE)
{
    create_items(source, 1);
    replicate();
    sql(source, "CREATE TABLE tally (mark text); INSERT INTO tally VALUES ('x')");
    dpr(DONE, "register", "add", "tally", "--source", source->name);
    dpr(DONE, "member", "add", "tally", "tally", "Q", "MAIN", "--control", target->name, "--key", "*ROW");
    dpr(DONE, "member", "add", "item", "twin", "Q", "MAIN", "--control", target->name);
    apply_with(DONE, "--load-exit",
               write_program(text(
                   "echo \"$3\" >>heard\n%s%s", run_sql_at("$1", "REPLACE INTO twin VALUES (1, 'by exit')"),
                   run_sql_at("$5", "INSERT INTO tally VALUES ('x'); REPLACE INTO item VALUES (2, 'b')"))));
    assert_string_equal(read_file("heard"), "tally\ntwin\n");
    assert_rows(target, "SELECT * FROM twin ORDER BY id", "1|by exit;2|b");
    assert_same_tables(source, target);
    cycle();
}
