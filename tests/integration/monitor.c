/* dpr status --watch and dpr monitor. Every socket here is on loopback, and was opened by the scenario. */
#include "tests/support/test_set.h"

#include <arpa/inet.h>
#include <jansson.h>
#include <stdlib.h>
#include <unistd.h>

static const char *printed(const Process *process)
{
    return read_file(text("%s.out", process->files));
}

static void refuse_item(const char *message)
{
    sql(target,
        text("CREATE TRIGGER no BEFORE INSERT ON item BEGIN SELECT raise(ABORT, '%s'); END", message));
    sql(source, "INSERT INTO item VALUES (99, 'x')");
    apply_once(FAILED);
}

static void move_file(const char *from, const char *to)
{
    assert_int_equal(rename(from, to), 0);
}

#ifdef HAVE_MICROHTTPD

#define LABELS "{qualifier=\"Q\",set=\"MAIN\"}"

typedef struct {
    Process *process;
    int port;
} Monitor;

static struct sockaddr_in loopback(int port)
{
    return (struct sockaddr_in){
        .sin_family = AF_INET, .sin_port = htons((uint16_t)port), .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
}

static int call(const Monitor *monitor)
{
    const struct sockaddr_in address = loopback(monitor->port);
    const int descriptor = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    assert_int_equal(connect(descriptor, (const struct sockaddr *)&address, sizeof address), 0);
    return descriptor;
}

static const char *exchange(const Monitor *monitor, const char *request)
{
    const int descriptor = call(monitor);
    Builder *reply = builder_open();
    char piece[4096];
    assert_true(send(descriptor, request, strlen(request), MSG_NOSIGNAL) > 0);
    for (ssize_t size = 0; (size = read(descriptor, piece, sizeof piece)) > 0;)
        fwrite(piece, 1, (size_t)size, reply->out);
    close(descriptor);
    return builder_close(reply);
}

static const char *get(const Monitor *monitor, const char *path)
{
    return exchange(monitor, text("GET %s HTTP/1.1\r\nHost: localhost:%d\r\n\r\n", path, monitor->port));
}

/* The first answer that holds the text. */
static const char *await(const Monitor *monitor, const char *path, const char *wanted)
{
    const char *reply = NULL;
    while_running(monitor->process, strstr(reply = get(monitor, path), wanted));
    return reply;
}

static Monitor start_monitor(const char *control, const char *timeout)
{
    static const char start[] = "http://127.0.0.1:";
    Process *process =
        dpr_in_background("monitor", control, "--listen", "0", "--interval", "0.1", "--timeout", timeout);
    while_running(process, strchr(printed(process), '\n'));
    assert_memory_equal(printed(process), start, strlen(start));
    return (Monitor){process, (int)strtol(printed(process) + strlen(start), NULL, 10)};
}

static const char *sample(const char *name, const char *value)
{
    return text("\ndpr_set_%s" LABELS " %s\n", name, value);
}

static const char *guarded(const Db *db)
{
    return text("postgresql://guarded:%s@127.0.0.1:%s/%s", GUARDED_PASSWORD, postgresql_port(), db->location);
}

SCENARIO(the_monitor_follows_a_set_and_shows_no_password, POSTGRESQL, POSTGRESQL)
{
    create_items(source, 2);
    replicate();
    sql(target, text("UPDATE {asn}ibmsnap_subs_set SET source_server = '%s'", guarded(source)));
    const Monitor monitor = start_monitor(guarded(target), "1h");
    assert_mentions(await(&monitor, "/healthz", " 200 OK"), "\r\n\r\nok\n");
    assert_mentions(get(&monitor, "/metrics"), "version=0.0.4", "# TYPE dpr_set_lag_seconds gauge\n",
                    "\ndpr_control_up 1\n", "\ndpr_sets 1\n", "state=\"current\"} 1\n",
                    "state=\"behind\"} 0\n", sample("lag_seconds", "0.000"), sample("members", "1"),
                    sample("synchpoint", text("%lld", synchpoint())));

    sql(source, "INSERT INTO item VALUES (3, 'c'), (4, 'd')");
    const char *before = fingerprint(source);
    const char *metrics = await(&monitor, "/metrics", sample("backlog_changes", "2"));
    assert_mentions(metrics, "state=\"behind\"} 1\n", sample("healthy", "1"));
    assert_omits(metrics, GUARDED_PASSWORD, "dpr_set_conflicts{");
    assert_omits(await(&monitor, "/", "<tbody class=behind"), GUARDED_PASSWORD);

    sql(target, "UPDATE {asn}ibmsnap_subs_set SET lastrun = '2001-01-01 00:00:00+00'");
    assert_mentions(await(&monitor, "/healthz", " 503 "), "Q/MAIN is silent");
    assert_omits(all_output(stop_with(monitor.process, SIGTERM, DONE)), GUARDED_PASSWORD);
    assert_unchanged(before, fingerprint(source));
}

SCENARIO(the_monitor_outlives_its_control_server_and_only_reads, SQLITE, SQLITE)
{
    create_items(source, 1);
    replicate_with("--control", "control.db");
    move_file("control.db", "away.db");
    const Monitor monitor = start_monitor("control.db", "1h");
    assert_mentions(await(&monitor, "/healthz", "control server cannot be read"), " 503 ", "DPR0103");
    assert_false(file_exists("control.db"));
    move_file("away.db", "control.db");
    await(&monitor, "/healthz", " 200 OK");
    move_file("control.db", "away.db");
    assert_omits(await(&monitor, "/metrics", "\ndpr_control_up 0\n"), "dpr_set");
    assert_mentions(get(&monitor, "/"), " 200 OK", "cannot be read", "as they were", "Q/MAIN");

    const int idler = call(&monitor);
    assert_mentions(get(&monitor, "/nothing"), " 404 ");
    assert_mentions(exchange(&monitor, "POST / HTTP/1.0\r\n\r\n"), " 405 ", "Allow: GET, HEAD");
    assert_omits(exchange(&monitor, "HEAD / HTTP/1.0\r\n\r\n"), "<html", " 405 ");
    assert_mentions(exchange(&monitor, "GET / HTTP/1.1\r\nHost: other.example\r\n\r\n"), " 403 ");
    assert_mentions(get(&monitor, text("/?%016000d", 0)), " 200 OK");
    assert_omits(get(&monitor, text("/?%033000d", 0)), " 200 OK");
    assert_mentions(get(&monitor, "/metrics?x=1"), " 200 OK");
    close(idler);

    assert_mentions(dpr(FAILED, "monitor", "away.db", "--listen", text("127.0.0.1:%d", monitor.port))->err,
                    "DPR1103", "in use");
    assert_mentions(malformed("monitor", "away.db", "--listen", "65536")->err, "HOST:PORT");
    assert_mentions(refused("monitor", "NOSUCH", "--listen", "0")->err, "DPR0101");
    assert_mentions(stop_with(monitor.process, SIGINT, DONE)->err, "DPR0103", "can be read again");
}

/* A port that takes connections and never says a word. */
static int open_silent_port(int *port)
{
    struct sockaddr_in address = loopback(0);
    socklen_t size = sizeof address;
    const int descriptor = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    assert_true(bind(descriptor, (struct sockaddr *)&address, size) == 0 &&
                listen(descriptor, SOMAXCONN) == 0 &&
                getsockname(descriptor, (struct sockaddr *)&address, &size) == 0);
    *port = ntohs(address.sin_port);
    return descriptor;
}

SCENARIO(a_source_that_hangs_holds_up_no_other_set, POSTGRESQL, SQLITE)
{
    int port = 0;
    const int mute = open_silent_port(&port);
    Db *other = new_database(&sqlite_engine, "other");
    create_items(source, 1);
    create_items(other, 1);
    replicate();
    test_set_cycle(test_set_open("MUTE", other, target));
    test_set_cycle(test_set_open("WELL", other, target));
    sql(target, text("UPDATE ibmsnap_subs_set SET source_server = 'postgresql://app@127.0.0.1:%d/x' WHERE "
                     "set_name = 'MUTESUB'",
                     port));
    Db *blocker = connect_as(source, NULL);
    sql(blocker, "BEGIN; LOCK TABLE asn.ibmsnap_register");

    const Monitor monitor = start_monitor(target->name, "0.5");
    const char *metrics = await(&monitor, "/metrics", "set=\"WELLSUB\",state=\"current\"} 1\n");
    assert_mentions(metrics, sample("source_up", "0"), "set=\"MAIN\",state=\"unknown\"} 1\n",
                    "set=\"MUTESUB\",state=\"unknown\"} 1\n");
    assert_omits(metrics, "dpr_set_lag_seconds" LABELS);
    await(&monitor, "/", "DPR1101");
    sql(blocker, "ROLLBACK");
    await(&monitor, "/metrics", "set=\"MAIN\",state=\"current\"} 1\n");
    assert_omits(stop_with(monitor.process, SIGINT, DONE)->err, "interrupted");
    assert_mentions(
        dpr(FAILED, "status", text("postgresql://app@127.0.0.1:%d/x", port), "--timeout", "0.1")->err,
        "DPR1101");
    close(mute);
}

static const char *browse(const Monitor *monitor)
{
    const char *command = text(
        "exec chromium --headless --disable-gpu --disable-quic --no-first-run --disable-background-networking"
        " --disable-component-update --disable-sync %s --user-data-dir=browser --dump-dom "
        "http://127.0.0.1:%d/",
        geteuid() == 0 ? "--no-sandbox" : "", monitor->port);
    return finish(start_program(WORDS("/bin/sh", "-c", command), ""), DONE)->out;
}

SCENARIO(a_browser_gets_the_worst_set_first_and_names_as_text, SQLITE, SQLITE)
{
    Db *other = new_database(&sqlite_engine, "other");
    create_items(source, 1);
    create_items(other, 1);
    replicate();
    test_set_cycle(test_set_open("A", other, target));
    refuse_item("<img src=x> & so on");
    sql(target, "UPDATE ibmsnap_subs_set SET target_server = './\"><u>\\' || char(10) || CAST(x'ff' AS TEXT) "
                "WHERE set_name = 'MAIN'");
    const Monitor monitor = start_monitor(target->name, "1h");
    assert_mentions(await(&monitor, "/metrics", "dpr_set_info{"),
                    "target=\"./\\\"><u>\\\\\\\\n\\\\xff\"} 1\n");
    assert_mentions(get(&monitor, "/"), "Content-Security-Policy: default-src 'none'", "sets\" hidden>");

    /* The script shows the filter, which it can only if it has no mistake and the policy lets it run. */
    const char *page = browse(&monitor);
    assert_mentions(page, "aria-label=\"Filter the sets\">", "<h1>1 of 2 sets needs a look</h1>",
                    "&lt;img src=x&gt; &amp; so on", "&lt;u&gt;", "<path d=\"M", "dpr set skip Q MAIN");
    assert_omits(page, "<img", "</u>");
    const char *worst = strstr(page, "<tbody class=\"stopped\" data-set=\"Q/MAIN\"");
    assert_true(worst && strstr(worst, "<tbody class=\"current\" data-set=\"AQUAL/ASUB\""));
    stop_with(monitor.process, SIGINT, DONE);
}

#endif

/* Waits for a redraw that contains the text. */
static void await_look(Process *watcher, const char *wanted)
{
    const size_t seen = strlen(printed(watcher));
    while_running(watcher, strstr(printed(watcher) + seen, wanted));
}

SCENARIO(a_piped_watch_outlives_its_servers, SQLITE, SQLITE)
{
    create_items(source, 1);
    replicate_with("--control", "control.db");
    Process *watcher = dpr_in_background("status", "control.db", "--watch", "--interval", "0.1");
    Process *streamer = dpr_in_background("status", "control.db", "-w", "--interval", "0.1", "--json");
    await_look(watcher, "Q\tMAIN\tcurrent\t0\t");
    move_file(source->location, "away.db");
    await_look(watcher, "Q\tMAIN\tunknown\t-\t");
    await_look(streamer, "\"state\":\"unknown\"");
    move_file("away.db", source->location);
    move_file("control.db", "away.db");
    await_look(watcher, "\nDPR0103");
    await_look(streamer, "\"sets\":null");
    move_file("away.db", "control.db");
    sql(source, "DELETE FROM item");
    await_look(watcher, "Q\tMAIN\tbehind\t1\t");
    assert_omits(stop_with(watcher, SIGINT, DONE)->out, "\033");
    assert_string_equal(watcher->err, "");

    char *lines = text("%s", stop_with(streamer, SIGTERM, DONE)->out);
    while (*lines) {
        json_t *look = json_loads(strsep(&lines, "\n"), 0, NULL);
        const bool is_whole =
            json_is_string(json_object_get(look, "time")) &&
            json_is_array(json_object_get(look, "sets")) != json_is_string(json_object_get(look, "error"));
        json_decref(look);
        assert_true(is_whole && lines);
    }
    finish(start_program(WORDS("/bin/sh", "-c", "\"$0\" status control.db -w --interval 0.1 | head -n 1",
                               dpr_program()),
                         ""),
           DONE);
    assert_mentions(malformed("status", "control.db", "--interval", "1")->err, "--watch");
}

SCENARIO(a_watch_on_a_terminal_keeps_the_worst_set_in_sight, SQLITE, SQLITE)
{
    static const char clear[] = "\033[H\033[J";
    create_items(source, 1);
    replicate();
    refuse_item("not today");
    sql(target, "CREATE TEMP TABLE more AS SELECT s.* FROM ibmsnap_subs_set AS s, (WITH RECURSIVE c(n) AS"
                " (SELECT 1 UNION ALL SELECT n + 1 FROM c WHERE n < 60) SELECT n FROM c);"
                "UPDATE more SET apply_qual = 'A' || rowid, status = 0; INSERT INTO ibmsnap_subs_set SELECT "
                "* FROM more");
    const char *script =
        "\"$0\" status \"$1\" --watch --interval 1h &"
        " until grep -qs 'set [r]efresh' ../output/*.out; do sleep 0.05; done; kill -INT $!; wait $!";
    set_env("TERM", "xterm");
    const char *screen = run_on_terminal(WORDS("/bin/sh", "-c", script, dpr_program(), target->name))->out;
    assert_memory_equal(screen, clear, strlen(clear));
    assert_mentions(screen, "stopped", "not today", " more\n");
    assert_true(strstr(screen, "stopped") < strstr(screen, "current"));
    size_t rows = 0;
    for (const char *line = screen; *line; line = strchr(line, '\n') + 1)
        rows += 1 + (strcspn(line, "\n") > 0 ? strcspn(line, "\n") - 1 : 0) / 100;
    assert_in_range(rows, 30, 39);
}
