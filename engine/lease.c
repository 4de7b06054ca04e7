#include "engine/lease.h"

#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define CHALLENGE_INTERVAL SECOND
#define ANSWER_LIMIT (3 * SECOND)
#define STOP_POLL (50 * MILLISECOND)

enum {
    HOST_SIZE = 256,
    HEXADECIMAL = 16
};

static void generate_token(char token[LEASE_TOKEN_SIZE])
{
    Arena arena = {0};
    memcpy(token, text_random(&arena, LEASE_TOKEN_SIZE - 1), LEASE_TOKEN_SIZE);
    arena_free(&arena);
}

static int64_t mark_of(const char *token)
{
    return (int64_t)(strtoull(token, NULL, HEXADECIMAL) & INT64_MAX);
}

static void read_host(char host[HOST_SIZE])
{
    if (gethostname(host, HOST_SIZE) != 0)
        *host = '\0';
    host[HOST_SIZE - 1] = '\0';
}

Lease lease_make(const char *qualifier, const char *title)
{
    Lease lease = {.qualifier = qualifier, .title = title};
    generate_token(lease.token);
    return lease;
}

int64_t lease_mark(const Lease *lease)
{
    return mark_of(lease->token);
}

bool lease_may_be_held(const LeaseRow *row)
{
    char host[HOST_SIZE];
    read_host(host);
    if (!row || !row->holder)
        return false;
    const bool is_here = text_equal(row->host, host) && row->process > 0 && row->process <= INT_MAX;
    return !is_here || kill((pid_t)row->process, 0) == 0 || errno != ESRCH;
}

bool lease_confirm(Session *server, const char *qualifier, const char *token, Error *error)
{
    bool held = false;
    return lease_row_is_held_by(server, qualifier, token, &held, error) &&
           (held || FAIL(error, MSG_LEASE_LOST,
                         "another process has taken the qualifier over, so the cycle was rolled back"));
}

/* Succeeds only if the stored holder and challenge are still those of `row`, so of several processes that try
 * at once only one gets the lease. */
static bool acquire(Lease *lease, Session *server, const LeaseRow *row, Error *error)
{
    char host[HOST_SIZE];
    read_host(host);
    const LeaseRow mine = {lease->qualifier, lease->token, host, getpid(), clock_now(), NULL, lease->stops};
    bool taken = false;
    if (!lease_row_replace(server, row, &mine, &taken, error))
        return false;
    if (!taken)
        return true;

    if (row && (row->holder || lease->state == LEASE_STANDBY))
        log_notice(server->log, MSG_TAKEOVER, "%s takes over from process %" PRId64 " on %s.", lease->title,
                   row->process, row->host ? row->host : "?");
    lease->previous_holder = row && row->holder ? mark_of(row->holder) : 0;
    lease->state = LEASE_HELD;
    lease->heartbeat_at = clock_ticks();
    return true;
}

static bool renew(Lease *lease, Session *server, const LeaseRow *row, Error *error)
{
    if (!row->challenge && clock_ticks() - lease->heartbeat_at < HEARTBEAT_INTERVAL)
        return true;
    if (!lease_row_write_heartbeat(server, lease->qualifier, lease->token, error))
        return false;
    lease->heartbeat_at = clock_ticks();
    return true;
}

/* Sets `unanswered` once a challenge has not been cleared in time. Several standbys watch the same challenge.
 */
static bool challenge_holder(Lease *lease, Session *server, const LeaseRow *row, bool *unanswered,
                             Error *error)
{
    const int64_t waited = clock_ticks() - lease->challenged_at;
    const bool known = row->challenge && strncmp(row->challenge, lease->challenge, LEASE_TOKEN_SIZE - 1) == 0;
    *unanswered = known && waited > ANSWER_LIMIT;
    if (known || (!row->challenge && waited < CHALLENGE_INTERVAL))
        return true;
    if (row->challenge) {
        memset(lease->challenge, 0, LEASE_TOKEN_SIZE);
        memcpy(lease->challenge, row->challenge, strnlen(row->challenge, LEASE_TOKEN_SIZE - 1));
    } else {
        generate_token(lease->challenge);
        if (!lease_row_write_challenge(server, lease->qualifier, lease->challenge, error))
            return false;
    }
    lease->challenged_at = clock_ticks();
    return true;
}

static bool stand_by(Lease *lease, Session *server, const LeaseRow *row, Error *error)
{
    bool unanswered = false;
    if (lease->state == LEASE_HELD)
        log_warning(server->log, MSG_LEASE_LOST,
                    "%s was taken over by process %" PRId64 " on %s, and waits as a standby.", lease->title,
                    row->process, row->host ? row->host : "?");
    else if (lease->state == LEASE_NEW)
        log_notice(server->log, MSG_STANDBY,
                   "%s runs as process %" PRId64 " on %s. This one waits as a standby.", lease->title,
                   row->process, row->host ? row->host : "?");
    lease->state = LEASE_STANDBY;
    return challenge_holder(lease, server, row, &unanswered, error) &&
           (!unanswered || acquire(lease, server, row, error));
}

/* Only a process that has just started trusts that the holder's process has ended. Otherwise two containers
 * with one host name would take the lease from each other for ever. */
static bool maintain(Lease *lease, Session *server, Arena *arena, Error *error)
{
    const LeaseRow *row = NULL;
    if (!lease_row_read(server, lease->qualifier, arena, &row, error))
        return false;
    if (lease->state == LEASE_NEW)
        lease->stops = row ? row->stops : 0;
    if (row && row->stops > lease->stops)
        lease->state = LEASE_STOPPED;
    if (row && text_equal(row->holder, lease->token)) {
        lease->state = lease->state == LEASE_STOPPED ? LEASE_STOPPED : LEASE_HELD;
        return renew(lease, server, row, error);
    }
    if (lease->state == LEASE_STOPPED)
        return true;
    if (!row || !row->holder || (lease->state == LEASE_NEW && !lease_may_be_held(row)))
        return acquire(lease, server, row, error);
    return stand_by(lease, server, row, error);
}

bool lease_maintain(Lease *lease, Session *server, Error *error)
{
    Arena arena = {0};
    const bool ok = maintain(lease, server, &arena, error);
    arena_free(&arena);
    return ok;
}

void lease_release(Lease *lease, Session *server)
{
    Error ignored = {0};
    if (server && lease->heartbeat_at != 0 &&
        !lease_row_write_release(server, lease->qualifier, lease->token, &ignored))
        error_clear(&ignored);
    lease->state = LEASE_STOPPED;
}

/* The holder may take long over its last cycle, and is waited for as long as it answers. */
static bool await_end(Session *server, const LeaseRow *stopped, const char *title, Error *error)
{
    Lease watcher = lease_make(stopped->qualifier, title);
    Arena arena = {0};
    const LeaseRow *row = NULL;
    bool unanswered = false;
    bool ok = true;
    while (ok && !unanswered && (ok = lease_row_read(server, stopped->qualifier, &arena, &row, error)) &&
           lease_may_be_held(row) && text_equal(row->holder, stopped->holder)) {
        ok = challenge_holder(&watcher, server, row, &unanswered, error) &&
             log_may_continue(server->log, error);
        log_pause(server->log, STOP_POLL);
        arena_reset(&arena);
    }
    arena_free(&arena);
    if (!unanswered)
        return ok;
    error_set(error, MSG_NOT_RUNNING, "%s does not answer as process %" PRId64 " on %s", title,
              stopped->process, stopped->host ? stopped->host : "?");
    return FAIL_ADVISING(error, "If it is still there, it stops as soon as it wakes.");
}

bool lease_stop(Session *server, const char *qualifier, const char *title, bool wait, Error *error)
{
    Arena arena = {0};
    const LeaseRow *row = NULL;
    bool ok = lease_row_read(server, qualifier, &arena, &row, error);
    if (ok && !lease_may_be_held(row)) {
        error_set(error, MSG_NOT_RUNNING, "%s is not running on %s", title, server->address.label);
        ok = FAIL_ADVISING(error, "'dpr status' shows what is.");
    }
    ok = ok && lease_row_write_stop(server, qualifier, error) &&
         (!wait || await_end(server, row, title, error));
    arena_free(&arena);
    return ok;
}
