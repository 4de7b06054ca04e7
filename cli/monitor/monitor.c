/* dpr monitor: polls the sets at intervals, and publishes their status over HTTP. */
#include "cli/commands/handlers.h"
#include "cli/commands/process.h"
#include "cli/monitor/http.h"
#include "cli/monitor/metrics.h"
#include "cli/monitor/page.h"

#define DEFAULT_INTERVAL (5 * SECOND)

enum {
    NONCE_DIGITS = 32
};

static void publish(Http *http, const View *view, Arena *arena)
{
    HttpContent content = {.nonce = text_random(arena, NONCE_DIGITS)};
    page_write(&content.page, view, content.nonce, arena);
    metrics_write(&content.metrics, view);
    content.healthy = health_write(&content.health, view, arena);
    http_publish(http, &content);
    buffer_free(&content.page);
    buffer_free(&content.metrics);
    buffer_free(&content.health);
}

static void poll_until_stopped(const Invocation *call, Poller *poller, Http *http)
{
    const Log *log = &call->terminal->log;
    View view = {.poller = poller,
                 .interval = argument_number(call->arguments, P_POLL_INTERVAL, DEFAULT_INTERVAL),
                 .max_lag = argument_number(call->arguments, P_MAX_LAG, NO_NUMBER)};
    Arena arena = {0};
    for (bool was_seen = true; !log_stop_requested(log); log_pause(log, view.interval)) {
        Error error = {0};
        const int64_t began = clock_ticks();
        const bool seen = poller_poll(poller, &error);
        view.failure = seen ? NULL : error_describe(&error, &arena);
        view.took = clock_ticks() - began;
        view.time = clock_now();
        if (seen && !was_seen)
            log_notice(log, MSG_MONITORING, "The control server %s can be read again.", poller->control);
        if (!seen && was_seen && !log_stop_requested(log))
            log_error(log, SEVERITY_WARNING, &error);
        error_clear(&error);
        was_seen = seen;
        trends_add(&view.trends, &poller->status, seen, view.time);
        if (!log_stop_requested(log))
            publish(http, &view, &arena);
        arena_reset(&arena);
    }
    trends_free(&view.trends);
    arena_free(&arena);
}

static void announce(Terminal *terminal, const Poller *poller, const Listener *listener)
{
    log_notice(&terminal->log, MSG_MONITORING, "The monitor of %s runs until SIGINT or SIGTERM.",
               poller->control);
    if (!listener->on_loopback)
        log_warning(
            &terminal->log, MSG_MONITOR_EXPOSED,
            "The monitor has no login and no TLS. Whoever reaches %s can read the servers' names, and errors "
            "that may quote rows.",
            listener->url);
    terminal_line(terminal, "%s", listener->url);
    terminal_flush(terminal);
}

bool run_monitor(Invocation *call, Error *error)
{
    const Arguments *arguments = call->arguments;
    const char *wanted = argument_text(arguments, P_LISTEN);
    Endpoint endpoint;
    Listener listener;
    Poller poller;
    Http *http = NULL;
    if (!endpoint_parse(wanted ? wanted : DEFAULT_ENDPOINT, arguments->arena, &endpoint, error))
        return arguments_refuse(arguments, error);
    if (!poller_open(&poller, call->ctx, argument_text(arguments, P_CTLSVR),
                     argument_number(arguments, P_TIMEOUT, DEFAULT_SERVER_TIMEOUT), error) ||
        !listener_open(&endpoint, arguments->arena, &listener, error) || !http_start(&listener, &http, error))
        return false;
    const bool ok = start_logging(call, true, error);
    if (ok) {
        announce(call->terminal, &poller, &listener);
        poll_until_stopped(call, &poller, http);
    }
    http_stop(http);
    poller_close(&poller);
    return ok;
}
