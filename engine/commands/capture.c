#include "engine/commands/capture.h"

#include "catalog/source.h"
#include "engine/capture/capture.h"
#include "engine/lease.h"

#include <inttypes.h>

#define DEFAULT_PAUSE (500 * MILLISECOND)
#define MAX_RETRY_PAUSE (10 * SECOND)

typedef struct CaptureLoop {
    Context *ctx;
    const char *server;
    Session *source; /* NULL while the connection is lost */
    Lease lease;
    int64_t pause;
    int64_t due; /* when to capture next, by clock_ticks() */
} CaptureLoop;

static bool open_source(Context *ctx, const char *server, Session **source, Error *error)
{
    Arena arena = {0};
    const ServerRow *row = NULL;
    const bool ok = context_open(ctx, server, OPEN_EXISTING, source, error) &&
                    (catalog_find(*source, &arena, &row, error) || store_fail(&register_table, error));
    arena_free(&arena);
    if (!ok || row)
        return ok;
    error_set(error, MSG_NO_REGISTER_TABLE, "%s has no table %s, so there is nothing to capture",
              (*source)->address.label, REGISTER_TABLE);
    return FAIL_ADVISING(error, "Check the server's name; 'dpr register add' registers a table.");
}

static bool store_retention(Session *source, int64_t minutes, Error *error)
{
    return minutes == 0 || (session_begin(source, ACCESS_WRITE, error) &&
                            session_end(source, retention_write(source, minutes, error), error));
}

static bool capture_once(Session *source, int64_t *synchpoint, Error *error)
{
    return capture_renew(source, NULL, error) && capture_catch_up(source, synchpoint, error) &&
           capture_prune(source, error);
}

static bool step(CaptureLoop *loop, Error *error)
{
    int64_t synchpoint = 0;
    if ((!loop->source && !open_source(loop->ctx, loop->server, &loop->source, error)) ||
        !lease_maintain(&loop->lease, loop->source, error))
        return false;
    if (loop->lease.state != LEASE_HELD || clock_ticks() < loop->due)
        return true;
    if (!capture_once(loop->source, &synchpoint, error))
        return false;
    loop->due = clock_ticks() + loop->pause;
    return true;
}

static int64_t pause_after_step(const CaptureLoop *loop)
{
    const int64_t left = loop->due - clock_ticks();
    return loop->lease.state == LEASE_HELD && left < LEASE_POLL ? left : LEASE_POLL;
}

static void announce(const CaptureLoop *loop)
{
    const Log *log = loop->ctx->log;
    log_notice(log, MSG_CAPTURE_RUN,
               "Capture is following %s. 'dpr stop --capture', Ctrl-C or SIGTERM stops it.",
               loop->source->address.label);
    if (log->started)
        log->started(log->context);
}

/* Once Capture is running, it also retries after a server's other failures, such as a full disk. */
static bool is_temporary(const Error *error, bool is_running)
{
    return error->kind == ERROR_BUSY || error->kind == ERROR_CONNECTION ||
           (is_running && error->kind == ERROR_OTHER &&
            (error_is_sql_failure(error) || error->id == MSG_SYSTEM));
}

static bool run_loop(CaptureLoop *loop, Error *error)
{
    const Log *log = loop->ctx->log;
    bool announced = false;
    for (int64_t retry = 0; !log_stop_requested(log);) {
        const bool ok = step(loop, error);
        if (loop->lease.state == LEASE_STOPPED || (!ok && error->id == MSG_INTERRUPTED))
            break;
        if (!ok && !is_temporary(error, announced))
            return false;
        if (ok && !announced)
            announce(loop);
        announced = announced || ok;
        if (!ok && retry == 0)
            log_error(log, SEVERITY_WARNING, error);
        if (error->kind == ERROR_CONNECTION) {
            context_disconnect(loop->ctx);
            loop->source = NULL;
        }
        error_clear(error);
        retry = ok                            ? 0
                : retry == 0                  ? DEFAULT_PAUSE
                : 2 * retry < MAX_RETRY_PAUSE ? 2 * retry
                                              : MAX_RETRY_PAUSE;
        context_suspend(loop->ctx);
        log_pause(log, ok ? pause_after_step(loop) : retry);
    }
    error_clear(error);
    log_notice(log, MSG_CAPTURE_RUN, "Capture has stopped.");
    return true;
}

/*
 * A server that cannot be reached at the start is more likely misspelt than down, so that ends the command.
 */
bool capture_command_run(Context *ctx, const CaptureRequest *request, Error *error)
{
    Session *source = NULL;
    int64_t synchpoint = 0;
    if (!open_source(ctx, request->source, &source, error) ||
        !store_retention(source, request->retention_minutes, error))
        return false;
    if (request->once) {
        if (!capture_once(source, &synchpoint, error))
            return false;
        log_notice(ctx->log, MSG_CAPTURE_RUN, "Capture of %s has reached synchpoint %" PRId64 ".",
                   source->address.label, synchpoint);
        return true;
    }

    CaptureLoop loop = {.ctx = ctx,
                        .server = source->address.name,
                        .source = source,
                        .lease = lease_make(CAPTURE_QUALIFIER, "Capture"),
                        .pause = request->pause > 0 ? request->pause : DEFAULT_PAUSE};
    const bool ok = run_loop(&loop, error);
    lease_release(&loop.lease, loop.source);
    return ok;
}
