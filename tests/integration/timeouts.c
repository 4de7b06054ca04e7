/* Servers that stop answering, and long waits that must not time out. */
#include "tests/support/scenario.h"

#include <arpa/inet.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

static bool is_postgresql(const Db *db)
{
    return db->engine == &postgresql_engine;
}

static const char *sleep_for(const Db *db, const char *seconds)
{
    return text("SELECT count(*) FROM (SELECT %s(%s) AS s) AS nap", is_postgresql(db) ? "pg_sleep" : "sleep",
                seconds);
}

static void close_file(void *number)
{
    close(*(int *)number);
}

/* A port at which the system accepts connections, and nobody ever speaks. */
static int silent_port(void)
{
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    socklen_t size = sizeof address;
    int *listener = allocate(sizeof *listener);
    *listener = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    at_end(close_file, listener);
    assert_int_equal(bind(*listener, (struct sockaddr *)&address, size), 0);
    assert_int_equal(listen(*listener, 8), 0);
    assert_int_equal(getsockname(*listener, (struct sockaddr *)&address, &size), 0);
    return ntohs(address.sin_port);
}

SCENARIO(a_server_that_never_answers_a_connect_times_out, SERVERS, NONE)
{
    const char *url = text("%s://app@127.0.0.1:%d/origin", source->engine->name, silent_port());
    assert_mentions(dpr(FAILED, "sql", text("%s?answer_timeout=0.1", url), "SELECT 1")->err, "DPR0110",
                    "cannot connect");
    assert_mentions(dpr(FAILED, "sql", text("%s?connect_timeout=1", url), "SELECT 1")->err, "ASN1003");
}

SCENARIO(the_limit_for_an_answer_comes_from_each_place, SERVERS, NONE)
{
    const char *for_ever = sleep_for(source, "1000");
    const char *const *names =
        WORDS(text("%s?answer_timeout=0.2", source->name), text("%s;Answer_Timeout=0.2", source->attributes),
              add_dsn(source, "SALES", "answer_timeout=0.2"));
    for (; *names; names++)
        assert_mentions(dpr(FAILED, "sql", *names, for_ever)->err, "DPR0110", "0.2 s");

    set_env("DPR_ANSWER_TIMEOUT", "0.05");
    assert_mentions(dpr(FAILED, "sql", source->name, for_ever)->err, "DPR0110", "0.05 s");
    dpr(DONE, "sql", text("%s?answer_timeout=0", source->name), sleep_for(source, "0.2"));
}

SCENARIO(the_generic_dialect_has_its_driver_limit_an_answer, SERVERS, NONE)
{
    const char *name = text("generic:%s?answer_timeout=1", source->name);
    assert_mentions(dpr(FAILED, "sql", name, sleep_for(source, "1000"))->err, "DPR0110", "1 s");
    dpr(DONE, "sql", name, sleep_for(source, "0.1"));
}

/* Returns what a shell command prints while Apply is connected to the target under this name. */
static const char *seen_during_apply(const char *name, const char *command)
{
    const char *program = scratch("exit");
    unlink(program);
    append_file(program, text("#!/bin/sh\n%s >seen\n", command));
    assert_int_equal(chmod(program, 0700), 0);
    dpr(DONE, "apply", "Q", "--control", name, "--once", "--done-exit", program);
    return read_file("seen");
}

/* Until the first keep-alive that is due on a connection to the target. Linux counts in hundredths. */
static long seconds_to_keep_alive(const char *name)
{
    const char *command =
        text("awk '$3 ~ /:%04lX$/ && sub(/^02:/, \"\", $6) { print $6 }' /proc/net/tcp | sort",
             (unsigned long)strtol(target->port, NULL, 10));
    return strtol(seen_during_apply(name, command), NULL, 16) / 100;
}

SCENARIO(a_quiet_connection_sends_keep_alives, SQLITE, POSTGRESQL)
{
    create_items(source, 1);
    replicate();
    assert_in_range(seconds_to_keep_alive(target->name), 16, 30);
    assert_in_range(seconds_to_keep_alive(text("%s?keepalives_idle=15", target->name)), 1, 15);
}

/* An exit program that inherited the connection could act as dpr, and would keep the session alive. */
SCENARIO(an_exit_program_inherits_no_connection, SQLITE, SERVERS)
{
    create_items(source, 1);
    replicate();
    assert_true(mentions(seen_during_apply(target->name, "ls -l /proc/$PPID/fd"), "socket:"));
    assert_false(mentions(seen_during_apply(target->name, "ls -l /proc/$$/fd"), "socket:"));
}

SCENARIO(a_time_out_that_is_no_number_is_refused, SERVERS, NONE)
{
    const char *const *settings =
        WORDS("answer_timeout=1s", "answer_timeout=-1", "answer_timeout=0.001", "answer_timeout=31536001",
              "keepalives_count=128", "connect_timeout=x");
    for (; *settings; settings++)
        assert_mentions(dpr(FAILED, "sql", text("%s?%s", source->name, *settings), "SELECT 1")->err,
                        "DPR0111");
    dpr(DONE, "sql", text("%s?answer_timeout=31536000&keepalives_count=127", source->name), "SELECT 1");
}

/* The server stops reading, and the rows that are still to come fill every buffer on their way. */
SCENARIO(a_lock_wait_in_the_middle_of_a_load_is_left_alone, SQLITE, POSTGRESQL)
{
    const char *table = "CREATE TABLE page (id integer PRIMARY KEY, body text)";
    sql(source, table);
    fill(source, "page", 600, "n, printf('%.20000c', 'x')");
    sql(target, table);
    Db *blocker = connect_as(target, NULL);
    sql(blocker, "{begin}; INSERT INTO page VALUES (1, '')");

    Process *load =
        dpr_in_background("copy", source->name, text("%s?tcp_user_timeout=200", target->name), "--append");
    while_running(load, yields(target, "{waiting for a lock}", "1"));
    sql(blocker, "SELECT pg_sleep(1); ROLLBACK");
    finish(load, DONE);
    assert_rows(target, "SELECT count(*) FROM page", "600");
}

SCENARIO(the_server_watches_dpr_unless_the_user_has_chosen_how, POSTGRESQL, NONE)
{
    const char *ask =
        "SELECT current_setting('tcp_keepalives_idle') || ' ' || current_setting('tcp_keepalives_count')";
    assert_string_equal(dpr(DONE, "sql", source->name, ask)->out, "30 3\n");
    sql(source, "ALTER DATABASE origin SET tcp_keepalives_idle = 99");
    assert_string_equal(dpr(DONE, "sql", source->name, ask)->out, "99 3\n");
}

/* The server does not look at the connection of a session that waits for a row, so only dpr can end it. */
SCENARIO(apply_ends_the_session_that_it_has_lost, SQLITE, SERVERS)
{
    const char *waiting = is_postgresql(target)
                              ? "SELECT coalesce(min(pid), 0) FROM pg_locks WHERE NOT granted"
                              : "SELECT coalesce(min(id), 0) FROM information_schema.processlist WHERE "
                                "time_ms > 500 AND info LIKE '%item%'";
    create_items(source, 4);
    replicate();
    if (is_postgresql(target) && postgresql_version() >= 14)
        set_env("PGOPTIONS", "-c client_connection_check_interval=0");
    Db *blocker = connect_as(target, NULL);
    sql(blocker, "{begin}; UPDATE item SET label = 'held' WHERE id = 1");
    sql(source, "UPDATE item SET label = 'new'");

    set_env("DPR_ANSWER_TIMEOUT", "1");
    Process *apply = dpr_in_background("apply", "Q", "--control", target->name);
    long long first = 0;
    while_running(apply, (first = number(target, waiting)) != 0);
    while_running(apply, mentions(read_file(text("%s.err", apply->files)), "DPR0110"));
    while_running(apply, number(target, waiting) != first);
    sql(blocker, "ROLLBACK");
    await_in_step(apply);
    stop_with(apply, SIGTERM, DONE);
}
