/* The commands around Apply: defining timing, starting and stopping, logs, health, subscribers and rights. */
#include "tests/support/scenario.h"

#include <jansson.h>
#include <pwd.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#define CONTROL "--control", target->name
#define ADD_SET(set, ...)                                                                                    \
    "ADDDPRSUB", "Q", set, text("SRCSVR('%s') TGTSVR('%s')", source->name, target->name), CONTROL, __VA_ARGS__
#define ALTER_SET(...) "set", "alter", "Q", "S", CONTROL, __VA_ARGS__

static void assert_timing(const char *expected)
{
    assert_rows(target,
                "SELECT refresh_type, coalesce(sleep_minutes * 60000 + sleep_milliseconds, -1),"
                " coalesce(event_name, '-') FROM ibmsnap_subs_set WHERE set_name = 'S'",
                expected);
}

static void assert_statements(const char *expected)
{
    assert_rows(target,
                "SELECT before_or_after, sql_stmt, coalesce(accept_sqlstates, '-') FROM ibmsnap_subs_stmts"
                " ORDER BY stmt_number",
                expected);
}

SCENARIO(timing_and_statements_are_defined_in_both_spellings, SQLITE, SQLITE)
{
    create_items(source, 1);
    dpr(DONE, ADD_SET("S", "INTERVAL((1 *HOUR)(30 *MIN)(0.5 *SEC)) EVENT(night) CMTCNT(5) MAXSYNCH(2 *MIN)",
                      "ACTIVATE(*ONCE) SQLBEFORE(('SELECT 1' *SRCSVR) ('SELECT 2' *TGTSVR (02000 42s02)))",
                      "SQLAFTER('SELECT 3' *TGTSVR (23505))"));
    assert_timing("B|5400500|NIGHT");
    assert_statements("S|SELECT 1|-;B|SELECT 2|0200042S02;A|SELECT 3|23505");
    assert_rows(target, "SELECT activate, commit_count, max_synch_minutes, aux_stmts FROM ibmsnap_subs_set",
                "2|5|2|3");
    assert_mentions(dpr(DONE, "set", "list", CONTROL)->out, "every 1h30m500ms, and at event NIGHT");

    dpr(DONE, ALTER_SET("--interval", "90s", "--after", "SELECT 4", "--after", "SELECT 5", "--accept",
                        "23505,42S02", "--before", "*none"));
    assert_timing("B|90000|NIGHT");
    assert_statements("S|SELECT 1|-;A|SELECT 4|-;A|SELECT 5|2350542S02");
    dpr(DONE, ALTER_SET("--event", "*none"));
    assert_timing("R|90000|-");
    dpr(DONE, ALTER_SET("--event", "noon"));
    assert_timing("E|-1|NOON");
    dpr(DONE, ALTER_SET("--continuous", "--no-activate"));
    assert_timing("R|0|-");
    dpr(DONE, ALTER_SET("--timing", "default"));
    assert_timing("R|-1|-");
    dpr(DONE, "set", "activate", "Q", "S", CONTROL, "--once");
    assert_rows(target, "SELECT activate, commit_count FROM ibmsnap_subs_set", "2|5");

    const char *const mistakes[][2] = {
        {"TIMING(*EVENT)", "needs an event"},
        {"TIMING(*INTERVAL) EVENT(E)", "no event"},
        {"TIMING(*CONTINUOUS) INTERVAL(5 *MIN)", "no interval"},
        {"INTERVAL((5 *YEAR))", "length of time"},
        {"INTERVAL((-5 *MIN))", "length of time"},
        {"INTERVAL((99999999999999999999 *WEEK))", "length of time"},
        {"INTERVAL(0.0001 *SEC)", "length of time"},
        {"SQLAFTER(('SELECT 1' *SRCSVR))", "*TGTSVR"},
        {"SQLAFTER(('a') ('b') ('c') ('d'))", "at most 3"},
        {"SQLAFTER(('a' *TGTSVR (123)))", "no SQLSTATE"},
        {"SQLAFTER(('a' *TGTSVR (a b c d e f g h i j k)))", "at most 10"},
    };
    for (size_t i = 0; i < LENGTH(mistakes); i++)
        assert_mentions(malformed(ADD_SET("T", mistakes[i][0]))->err, mistakes[i][1]);
    assert_mentions(refused(ADD_SET("T", "CMTCNT(-1)"))->err, "ASN3290");
    assert_mentions(refused(ALTER_SET("--interval", "1s", "--after", "CALL tidy"))->err, "DPR0701");
    assert_mentions(malformed(ALTER_SET("--interval", "5"))->err, "90s");
    assert_mentions(malformed(ALTER_SET("--accept", "23505", "--after", "SELECT 1"))->err, "follows");
    assert_mentions(malformed(ALTER_SET("--before", "a", "--before", "b", "--before", "c"))->err, "together");
}

static void end_daemon(void *pid)
{
    if (*(pid_t *)pid > 0)
        kill(*(pid_t *)pid, SIGKILL);
}

/* Through a pipe, as a script would: the shell goes on only once every writer has closed it. */
static Process *start_daemon(const char *command, pid_t **pid)
{
    Process *shell = start_program(
        WORDS("/bin/sh", "-c", text("{ \"$0\" %s; echo \"status $?\"; } 2>&1 | cat", command), dpr_program()),
        "");
    *pid = allocate(sizeof **pid);
    at_end(end_daemon, *pid);
    eventually(has_ended(shell));
    const char *number = strstr(shell->out, "as process ");
    **pid = number ? (pid_t)strtol(number + strlen("as process "), NULL, 10) : 0;
    assert_mentions(shell->out, "DPR0720", "status 0");
    return shell;
}

static const char *status_field(int status, const char *max_lag, const char *key)
{
    json_t *document =
        json_loads(dpr(status, "status", target->name, "--json", "--max-lag", max_lag)->out, 0, NULL);
    json_t *value = json_object_get(json_array_get(json_object_get(document, "sets"), 0), key);
    char *dumped = json_dumps(value, JSON_ENCODE_ANY);
    const char *field = text("%s", dumped ? dumped : "missing");
    free(dumped);
    json_decref(document);
    return field;
}

static void assert_json_lines(const char *log)
{
    assert_true(*log);
    for (const char *line = log; *line; line = strchr(line, '\n') + 1) {
        json_t *event = json_loadb(line, strcspn(line, "\n"), 0, NULL);
        const char *part = NULL;
        const int missing = json_unpack(event, "{s:s, s:s, s:s, s:s !}", "time", &part, "level", &part, "id",
                                        &part, "message", &part);
        json_decref(event);
        if (missing)
            give_up("this is no event: %s", line);
    }
}

SCENARIO(apply_starts_in_the_background_and_is_watched_and_stopped, SQLITE, SQLITE)
{
    const char *control = text("CTLSVR('%s')", target->name);
    pid_t *pid = NULL;
    create_items(source, 2);
    replicate();
    set_env("XDG_STATE_HOME", NULL);
    assert_mentions(refused("STRDPRAPY", "APYQUAL(OTHER)", control, "--log", "new.log")->err, "ASN1504");
    assert_mentions(refused("STRDPRAPY", "APYQUAL(Q) SUBNFYPGM('./absent')", control)->err, "DPR0703");
    assert_mentions(refused("ENDDPRAPY", "APYQUAL(Q)", control)->err, "DPR0707");
    assert_mentions(refused("ENDDPRAPY", control)->err, getpwuid(geteuid())->pw_name);
    assert_mentions(malformed("stop")->err, "--capture");
    assert_mentions(refused("STRDPRAPY", control, "COPYONCE(*YES)")->err, "ASN1504",
                    getpwuid(geteuid())->pw_name);

    append_file("done", "#!/bin/sh\necho \"$1 $2\" >>done.out\n");
    assert_int_equal(chmod("done", S_IRWXU), 0);
    const char *log = scratch("../home/.local/state/dpr/apply-Q.log");
    const Process *start = start_daemon(
        text("STRDPRAPY \"*CURRENT *LIBL/QZSNDPR q '%s' *ALL *N done DELAY(0)\" --json", target->name), &pid);
    assert_mentions(start->out, "apply-Q.log", "JOBD has no effect", "DELAY has no effect");
    sql(source, "INSERT INTO item VALUES (3, 'three')");
    eventually(file_exists("done.out") && mentions(read_file("done.out"), "MAIN Q") &&
               mentions(read_file(log), "DPR0708"));
    assert_same_tables(source, target);

    /* Idle for longer than the limit, and not silent. */
    assert_string_equal(status_field(DONE, "0.001s", "process"), text("%d", (int)*pid));
    assert_mentions(dpr(DONE, "ENDDPRAPY", "APYQUAL(Q)", control)->err, "has stopped");
    eventually(mentions(read_file(log), "DPR0504"));
    *pid = 0;
    assert_json_lines(read_file(log));
    assert_string_equal(status_field(DONE, "1h", "running"), "false");
    assert_string_equal(status_field(FOUND, "0.001s", "health"), "\"silent\"");
    sql(source, "INSERT INTO item VALUES (4, 'four')");
    assert_string_equal(status_field(FOUND, "0.001s", "health"), "\"late\"");

    const char *said = stop_with(follow(), SIGTERM, DONE)->err;
    assert_mentions(said, "Z INFO ASN1045 Apply Q", "Z INFO DPR0708");
    said = dpr(DONE, "replicate", source->name, "second.db", "--once", "--log-format", "text")->err;
    assert_mentions(said, "Z INFO DPR0405", ". status: ");
    assert_omits(said, "\n ");
}

SCENARIO(capture_holds_a_lease_and_stores_its_retention, SQLITE, NONE)
{
    const char *server = text("SRCSVR('%s')", source->name);
    pid_t *pid = NULL;
    create_items(source, 1);
    assert_mentions(refused("STRDPRCAP", server, "--log", "capture.log")->err, "ASN3292");
    dpr(DONE, "register", "add", "item", "--source", source->name);
    assert_mentions(refused("ENDDPRCAP", server)->err, "ASN2563");
    assert_mentions(malformed("capture", source->name, "--retention", "90s")->err, "whole minutes");

    start_daemon(text("STRDPRCAP \"*NO *N 6000 (1 *IMMED) %s RETAIN(90)\" --log capture.log", server), &pid);
    assert_rows(source, "SELECT retention_limit FROM ibmsnap_capparms", "90");
    assert_rows(source, "SELECT apply_qual, process_id FROM ibmsnap_appenq", text("*CAPTURE|%d", (int)*pid));
    Process *standby =
        dpr_in_background("capture", source->name, "--retention", "1d", "--log", "capture.log");
    while_running(standby, mentions(read_file("capture.log"), "DPR0704"));
    assert_mentions(dpr(DONE, "stop", "--capture", source->name)->err, "ASN2565");
    assert_rows(source,
                "SELECT count(holder), (SELECT retention_limit FROM ibmsnap_capparms) FROM ibmsnap_appenq",
                "0|1440");
    *pid = 0;
    assert_string_equal(finish(standby, DONE)->err, "");
    assert_mentions(dpr(DONE, "grant", "anyone", "apply", "--server", source->name)->err, "file permissions");
}

SCENARIO(a_stopped_set_names_the_remedy_and_its_change_is_kept, SQLITE, SQLITE)
{
    create_items(source, 1);
    replicate();
    dpr(DONE, "conflicts", target->name);
    sql(target,
        "CREATE TRIGGER picky BEFORE INSERT ON item WHEN NEW.id = 2 BEGIN SELECT RAISE(ABORT, 'no'); END");
    sql(source, "INSERT INTO item VALUES (2, 'two'), (3, 'three')");
    apply_once(FAILED);
    assert_mentions(dpr(FOUND, "status", target->name, "--max-lag", "1h")->out, "dpr set skip Q MAIN");
    dpr(DONE, "set", "skip", "Q", "MAIN", CONTROL);
    apply_once(DONE);
    assert_mentions(dpr(FOUND, "conflicts", target->name, "--json")->out, "\"label\": \"two\"");
    const char *id = text("%.8s", dpr(FOUND, "conflicts", target->name)->out);
    malformed("conflicts", target->name, "--retry", id, "--dismiss", "all");
    sql(target, "DROP TRIGGER picky");
    dpr(DONE, "conflicts", target->name, "--retry", id);
    assert_same_tables(source, target);
    assert_string_equal(dpr(DONE, "conflicts", target->name)->out, "");
}

SCENARIO(a_subscriber_that_is_gone_is_dropped_at_the_source, SQLITE, SQLITE)
{
    create_items(source, 1);
    replicate();
    dpr(DONE, "replicate", source->name, "lost.db", "--once", "--name", "Q");
    assert_int_equal(rename("lost.db", "away.db"), 0);
    sql(source, "INSERT INTO item VALUES (2, 'two'), (3, 'three')");
    cycle();
    assert_int_equal(captured("item"), 2);
    assert_mentions(dpr(DONE, "subscriber", "list", "--source", source->name)->out, "lost.db", "\t2\t",
                    "\t0\t");

    assert_mentions(refused("subscriber", "remove", "Q", "MAIN", "--source", source->name)->err, "several");
    assert_mentions(refused("subscriber", "remove", "Q", "NONE", "--source", source->name)->err, "DPR0723");
    dpr(DONE, "subscriber", "remove", "q", "main", "--source", source->name, "--control", "lost.db");
    assert_int_equal(captured("item"), 0);
    assert_omits(dpr(DONE, "subscriber", "list", "--source", source->name)->out, "lost.db");
    cycle();

    /* One that comes back after all must not go on as if it had missed nothing. */
    assert_int_equal(rename("away.db", "lost.db"), 0);
    assert_mentions(dpr(FAILED, "apply", "Q", "--control", "lost.db", "--once")->err, "ASN1054",
                    "set refresh");
}

/* The stored names have no user, so that each process connects as its own. */
static const char *as_anyone(const Db *db)
{
    return text("postgresql://127.0.0.1:%s/%s", postgresql_port(), db->location);
}

SCENARIO(each_authority_is_enough_for_its_work, POSTGRESQL, POSTGRESQL)
{
    const char *from = as_anyone(source);
    const char *to = as_anyone(target);
    create_shop(source);
    create_items(source, 3);
    set_env("PGUSER", "app");
    dpr(DONE, "replicate", from, to, "--once", "--name", "Q", "--exclude", "item");
    assert_mentions(refused("grant", "nobody", "apply", "--server", from)->err, "DPR0721");
    assert_mentions(refused("grant", "visitor", "capture", "--qual", "Q", "--server", from)->err, "ASN301A");
    assert_mentions(refused("revoke", "app", "--server", from)->err, "ASN3012");
    const char *before = everything();
    assert_mentions(dpr(DONE, "grant", "*public", "apply", "--server", from, "--dry-run")->out, "TO PUBLIC");
    assert_unchanged(before, everything());
    dpr(DONE, "GRTDPRAUT", text("VISITOR *APPLY SERVER('%s') APYQUAL(Q)", from));
    dpr(DONE, "grant", "visitor", "apply", "--server", to);
    /* Every pass reads this change table, which is newer than the grant. */
    dpr(DONE, "register", "add", "item", "--source", from);
    sql(source, "UPDATE item SET label = 'new'");
    change_shop(source);

    set_env("PGUSER", "visitor");
    dpr(DONE, "apply", "Q", "--control", to, "--once");
    dpr(DONE, "set", "refresh", "Q", "MAIN", "--control", target->name, "--table", "orders");
    Process *apply = dpr_in_background("apply", "Q", "--control", to);
    while_running(apply, refreshes() == 2);
    dpr(DONE, "stop", "Q", "--control", to);
    assert_omits(finish(apply, DONE)->err, "WARNING", "ERROR");
    sql(source, "ALTER TABLE orders DISABLE TRIGGER USER");
    assert_mentions(dpr(FAILED, "apply", "Q", "--control", to, "--once")->err, "denied for table orders");
    dpr(DONE, "capture", source->name, "--once");
    /* A first load, by a role that does not own the target. */
    sql(source, "CREATE TABLE gift (id serial PRIMARY KEY, code text UNIQUE, note text);"
                "CREATE INDEX ON gift (note); INSERT INTO gift (code) VALUES ('a')");
    set_env("PGUSER", "app");
    dpr(DONE, "register", "add", "gift", "--source", from);
    dpr(DONE, "member", "add", "gift", "gift", "Q", "MAIN", "--control", to);
    dpr(DONE, "grant", "visitor", "apply", "--server", from, "--qual", "Q");
    dpr(DONE, "grant", "visitor", "apply", "--server", to);
    set_env("PGUSER", "visitor");
    dpr(DONE, "apply", "Q", "--control", to, "--once");
    dpr(DONE, "verify", source->name, target->name, "--exclude", "item");
    assert_rejects(connect_as(source, "visitor"), "SELECT * FROM item", "permission denied");
    assert_mentions(refused("grant", "*public", "apply", "--server", from)->err, "ASN3011");
    assert_mentions(refused("revoke", "visitor", "--server", from)->err, "ASN3012");
    assert_mentions(refused("set", "remove", "Q", "MAIN", "--members", "--control", to)->err, "denied");

    dpr(DONE, "RVKDPRAUT", text("USER(visitor) SERVER('%s')", source->name));
    assert_mentions(dpr(FAILED, "apply", "Q", "--control", to, "--once")->err, "ASN2501", "denied");
    dpr(DONE, "revoke", "visitor", "--server", target->name);
    assert_mentions(dpr(FAILED, "apply", "Q", "--control", to, "--once")->err,
                    "permission denied for schema asn");
    assert_rows(source,
                "SELECT count(*) FROM pg_class WHERE relnamespace = 'asn'::regnamespace"
                " AND relacl::text LIKE '%visitor%'",
                "0");

    dpr(DONE, "grant", "visitor", "capture", "--server", source->name);
    sql(source, "UPDATE item SET label = 'newer'");
    dpr(DONE, "capture", from, "--once", "--retention", "1d");
    assert_int_equal(captured("item"), 0);

    sql(source, "GRANT CREATE ON SCHEMA public TO visitor");
    sql(target, "GRANT CREATE ON SCHEMA public TO visitor");
    Db *own = connect_as(source, "visitor");
    sql(own, "CREATE TABLE note (id int PRIMARY KEY)");
    dpr(DONE, "revoke", "visitor", "--server", source->name);
    dpr(DONE, "grant", "visitor", "registrar", "--server", source->name);
    dpr(DONE, "register", "add", "note", "--source", from);
    sql(own, "INSERT INTO note VALUES (1)");
    dpr(DONE, "capture", source->name, "--once");
    assert_mentions(dpr(FAILED, "grant", "*public", "apply", "--server", source->name)->err, "ASN3013");
    assert_rows(source, "SELECT has_schema_privilege('public', 'asn', 'USAGE')", "0");

    dpr(DONE, "revoke", "visitor", "--server", source->name);
    sql(own, "INSERT INTO note VALUES (2)");
    assert_rejects(own, "SELECT * FROM asn.ibmsnap_register", "permission denied");
    dpr(DONE, "grant", "visitor", "subscriber", "--server", source->name);
    dpr(DONE, "grant", "visitor", "subscriber", "--server", target->name);
    dpr(DONE, "set", "add", "V", "S", "note", "note", "--source", from, "--target", to, "--control", to,
        "--after", "CALL tidy");
    assert_rows(target, "SELECT ei_or_call, sql_stmt FROM asn.ibmsnap_subs_stmts", "C|tidy");
    assert_omits(dpr(DONE, "status", to)->out, "unknown");
    dpr(DONE, "set", "remove", "V", "S", "--members", "--control", to);
}

SCENARIO(the_apply_authority_is_enough_for_a_replica, POSTGRESQL, POSTGRESQL)
{
    const char *from = as_anyone(source);
    const char *to = as_anyone(target);
    create_items(source, 3);
    set_env("PGUSER", "app");
    dpr(DONE, "replicate", from, to, "--two-way", "--once", "--name", "Q");
    dpr(DONE, "grant", "visitor", "apply", "--server", from, "--qual", "Q");
    dpr(DONE, "grant", "visitor", "apply", "--server", to);
    sql(target, "UPDATE item SET label = 'sent' WHERE id = 1");
    sql(target, "UPDATE item SET label = 'lost' WHERE id = 2");
    sql(source, "UPDATE item SET label = 'kept' WHERE id = 2");

    set_env("PGUSER", "visitor");
    dpr(FOUND, "apply", "Q", "--control", to, "--once");
    assert_rows(source, "SELECT label FROM item WHERE id < 3 ORDER BY id", "sent;kept");
    assert_same_tables(source, target);
}
