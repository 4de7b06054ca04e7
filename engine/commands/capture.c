#include "engine/commands/capture.h"

#include "catalog/source.h"
#include "engine/capture/capture.h"
#include "engine/lease.h"

#include <inttypes.h>

#define PASS_INTERVAL (500 * MILLISECOND)
#define LONGEST_RETRY (10 * SECOND)

typedef struct Program {
    Context *ctx;
    const char *server;
    Session *source; /* NULL while the connection is lost */
    Lease lease;
    int64_t pause;
    int64_t due; /* of the next pass, by clock_ticks() */
} Program;

static bool open_source(Context *ctx, const char *server, Session **source, Error *error)
{
    Arena arena = {0};
    const ServerRow *row = NULL;
    const bool ok = context_open(ctx, server, OPEN_EXISTING, source, error) &&
                    (catalog_find(*source, &arena, &row, error) || store_blame(&register_table, error));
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

static bool pass(Session *source, int64_t *synchpoint, Error *error)
{
    return capture_renew(source, NULL, error) && capture_catch_up(source, synchpoint, error) &&
           capture_prune(source, error);
}

static bool step(Program *program, Error *error)
{
    int64_t synchpoint = 0;
    if ((!program->source && !open_source(program->ctx, program->server, &program->source, error)) ||
        !lease_maintain(&program->lease, program->source, error))
        return false;
    if (program->lease.state != LEASE_HELD || clock_ticks() < program->due)
        return true;
    if (!pass(program->source, &synchpoint, error))
        return false;
    program->due = clock_ticks() + program->pause;
    return true;
}

static int64_t rest_after_step(const Program *program)
{
    const int64_t left = program->due - clock_ticks();
    return program->lease.state == LEASE_HELD && left < LEASE_POLL ? left : LEASE_POLL;
}

static void announce(const Program *program)
{
    const Log *log = program->ctx->log;
    log_notice(log, MSG_CAPTURE_RUN,
               "Capture is following %s. 'dpr stop --capture', Ctrl-C or SIGTERM stops it.",
               program->source->address.label);
    if (log->started)
        log->started(log->context);
}

/* Once it runs, it also outlasts a server's other failures, such as a full disk. */
static bool may_pass(const Error *error, bool is_running)
{
    return error->kind == ERROR_BUSY || error->kind == ERROR_CONNECTION ||
           (is_running && error->kind == ERROR_OTHER && (error->id == MSG_SQL || error->id == MSG_SYSTEM));
}

static bool follow(Program *program, Error *error)
{
    const Log *log = program->ctx->log;
    bool announced = false;
    for (int64_t retry = 0; !log_stop_requested(log);) {
        const bool ok = step(program, error);
        if (program->lease.state == LEASE_STOPPED || (!ok && error->id == MSG_INTERRUPTED))
            break;
        if (!ok && !may_pass(error, announced))
            return false;
        if (ok && !announced)
            announce(program);
        announced = announced || ok;
        if (!ok && retry == 0)
            log_error(log, SEVERITY_WARNING, error);
        if (error->kind == ERROR_CONNECTION) {
            context_disconnect(program->ctx);
            program->source = NULL;
        }
        error_clear(error);
        retry = ok ? 0 : retry == 0 ? PASS_INTERVAL : 2 * retry < LONGEST_RETRY ? 2 * retry : LONGEST_RETRY;
        log_pause(log, ok ? rest_after_step(program) : retry);
    }
    error_clear(error);
    log_notice(log, MSG_CAPTURE_RUN, "Capture has stopped.");
    return true;
}

/* A server that was never reached is more likely misspelt than down, so that ends the command. */
bool capture_command_run(Context *ctx, const CaptureRequest *request, Error *error)
{
    Session *source = NULL;
    int64_t synchpoint = 0;
    if (!open_source(ctx, request->source, &source, error) ||
        !store_retention(source, request->retention_minutes, error))
        return false;
    if (request->once) {
        if (!pass(source, &synchpoint, error))
            return false;
        log_notice(ctx->log, MSG_CAPTURE_RUN, "Capture of %s has reached synchpoint %" PRId64 ".",
                   source->address.label, synchpoint);
        return true;
    }

    Program program = {.ctx = ctx,
                       .server = source->address.name,
                       .source = source,
                       .lease = lease_make(CAPTURE_QUALIFIER, "Capture"),
                       .pause = request->pause > 0 ? request->pause : PASS_INTERVAL};
    const bool ok = follow(&program, error);
    lease_release(&program.lease, program.source);
    return ok;
}
