/* Continuous replication, signals, and what a terminal shows. */
#include "tests/support/scenario.h"

SCENARIO(continuous_replication_stops_cleanly_and_apply_takes_over, ANY, ANY)
{
    create_shop(source);
    Process *replicator = follow();
    change_shop(source);
    await_in_step(replicator);
    stop_with(replicator, SIGINT, DONE);

    sql(source, "DELETE FROM lines");
    replicator = dpr_in_background("apply", "Q", "--control", target->name);
    await_in_step(replicator);
    stop_with(replicator, SIGTERM, DONE);
    assert_rows(target, "SELECT status FROM {asn}ibmsnap_subs_set", "0");
    assert_int_equal(refreshes(), 1);
}

/* The lock holds the copy inside its transaction, so that the signal cannot come too late. */
static void interrupt_a_replace(int signal_number, int status)
{
    create_items(source, 5000);
    create_items(target, 2);
    const char *before = user_rows(target);
    Db *blocker = connect_as(target, NULL);
    sql(blocker, "BEGIN; INSERT INTO item VALUES (10, 'in the way')");
    Process *copier = dpr_in_background("copy", source->name, target->name, "--replace");
    while_running(copier, yields(target, "{waiting for a lock}", "1"));

    kill(copier->pid, signal_number);
    sql(blocker, "ROLLBACK");
    finish(copier, status);
    assert_unchanged(before, user_rows(target));

    set_env("DPR_BATCH_ROWS", NULL);
    copy_with("--replace");
    assert_same_tables(source, target);
}

SCENARIO(an_interrupted_copy_fails_and_keeps_the_old_rows, ANY, SERVERS)
{
    interrupt_a_replace(SIGINT, FAILED);
}

SCENARIO(a_killed_copy_keeps_the_old_rows, ANY, SERVERS)
{
    interrupt_a_replace(SIGKILL, KILLED);
}

static bool has_colour(const char *output)
{
    for (const char *code = output; (code = strstr(code, "\033[")); code++) {
        if (code[2 + strspn(code + 2, "0123456789;")] == 'm')
            return true;
    }
    return false;
}

SCENARIO(a_terminal_gets_a_progress_bar, SQLITE, POSTGRESQL)
{
    create_items(source, 6000);
    set_env("NO_COLOR", "1");
    const char *screen = dpr_on_terminal("copy", source->name, target->name)->out;
    assert_mentions(screen, "\r", "%", "item");
    assert_false(has_colour(screen));
    assert_same_tables(source, target);
}

SCENARIO(a_pipe_gets_plain_lines_and_quiet_gets_no_progress, SQLITE, SQLITE)
{
    create_items(source, 600);
    const char *report = all_output(copy());
    assert_mentions(report, "item", "600");
    assert_omits(report, "\r", "\033");
    assert_omits(dpr_on_terminal("copy", source->name, "quiet.db", "--quiet")->out, "\r", "%");
}

SCENARIO(help_and_version, SQLITE, NONE)
{
    assert_mentions(dpr(DONE, "--version")->out, PACKAGE_VERSION);
    assert_mentions(dpr(DONE, "--help")->out, "copy", "replicate", "status", "verify");
    assert_mentions(dpr(DONE, "member", "add", "--help")->out, "--control", "--key");
    assert_mentions(dpr(DONE, "ADDDPRSUBM", "--help")->out, "CTLSVR", "KEYCOL");
}
