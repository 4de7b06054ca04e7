#include "drivers/transport.h"

#ifdef HAVE_LIBPQ

#include "base/number.h"
#include "base/token.h"
#include "drivers/libpq/protocol.h"
#include "drivers/server_error.h"
#include "drivers/timed_call.h"

#include <errno.h>
#include <netinet/in.h>
#include <poll.h>
#include <string.h>
#include <sys/socket.h>

enum {
    LONGEST_POLL_MILLISECONDS = 100,
    POLLS_IN_LIMIT = 10,
    LONGEST_CANCEL_ERROR = 256
};

static const char CANCELLED[] = "57014";
static const char LINK_FAILURE[] = "08S01";

bool libpq_fail(const LibpqConnection *pq, PGresult *result, Error *error)
{
    const char *state = PQresultErrorField(result, PG_DIAG_SQLSTATE);
    const char *primary = PQresultErrorField(result, PG_DIAG_MESSAGE_PRIMARY);
    const char *detail = PQresultErrorField(result, PG_DIAG_MESSAGE_DETAIL);
    Buffer text = {0};
    if (state && primary) {
        buffer_format(&text, "%s\n%s", primary, detail ? detail : "");
    } else {
        buffer_add(&text, result ? PQresultErrorMessage(result) : PQerrorMessage(pq->connection));
        state = PQstatus(pq->connection) == CONNECTION_OK ? "HY000" : LINK_FAILURE;
    }
    if (!pq->cancelled || !text_equal(state, CANCELLED) || log_may_continue(pq->log, error))
        server_error_set(error, MSG_SQL, buffer_text(&text), state, 0);
    buffer_free(&text);
    PQclear(result);
    return false;
}

/* Makes every later call of libpq fail at once. */
static void time_out(LibpqConnection *pq)
{
    pq->timed_out = true;
    shutdown(PQsocket(pq->connection), SHUT_RDWR);
}

static void send_cancel(void *request)
{
    char ignored[LONGEST_CANCEL_ERROR];
    PQcancel(request, ignored, sizeof ignored);
}

static void free_cancel(void *request)
{
    PQfreeCancel(request);
}

/* PQcancel() returns once the server has signalled the backend, so it cannot hit a later statement. */
void libpq_cancel(LibpqConnection *pq)
{
    Error ignored = {0};
    TimedCall *overdue = NULL;
    PGcancel *request = pq->timed_out ? NULL : PQgetCancel(pq->connection);
    if (request && !timed_call_run(send_cancel, request, pq->answer_limit, &overdue, &ignored) && overdue) {
        timed_call_abandon(overdue, free_cancel);
        time_out(pq);
    } else {
        PQfreeCancel(request);
    }
    error_clear(&ignored);
    pq->may_cancel = false;
}

/* No poll counts for more than its time-out, so a pause of dpr itself is not held against the server. */
static int poll_briefly(LibpqConnection *pq, struct pollfd *watched)
{
    if (pq->answer_limit == 0)
        return poll(watched, 1, LONGEST_POLL_MILLISECONDS);
    if (pq->waited >= pq->answer_limit)
        time_out(pq);
    const int64_t share = pq->answer_limit / POLLS_IN_LIMIT / MILLISECOND;
    const int milliseconds = share < LONGEST_POLL_MILLISECONDS ? (int)share : LONGEST_POLL_MILLISECONDS;
    const int64_t before = clock_ticks();
    const int ready = poll(watched, 1, milliseconds);
    const int64_t elapsed = clock_ticks() - before;
    pq->waited += elapsed < milliseconds * MILLISECOND ? elapsed : milliseconds * MILLISECOND;
    return ready;
}

static bool await(LibpqConnection *pq, short events)
{
    struct pollfd watched = {.fd = PQsocket(pq->connection), .events = events};
    for (int ready = 0; ready <= 0;) {
        if (watched.fd < 0)
            return false;
        if (pq->may_cancel && log_stop_requested(pq->log) &&
            clock_ticks() - pq->started > CANCEL_GRACE_PERIOD) {
            pq->cancelled = true;
            libpq_cancel(pq);
        }
        ready = poll_briefly(pq, &watched);
        if (ready < 0 && errno != EINTR)
            return false;
    }
    return watched.revents == POLLOUT || PQconsumeInput(pq->connection);
}

bool libpq_read(LibpqConnection *pq)
{
    return await(pq, POLLIN);
}

bool libpq_flush(LibpqConnection *pq)
{
    int left = 0;
    while ((left = PQflush(pq->connection)) > 0)
        if (!await(pq, POLLIN | POLLOUT))
            return false;
    return left == 0;
}

static const char *number_markers(const char *sql, Arena *arena)
{
    Buffer text = {0};
    size_t count = 0;
    for (Token token = token_first(sql, TOKENS_DOLLARS); token.kind != TOKEN_END; token = token_next(token)) {
        if (token_is(token, "?")) {
            buffer_append(&text, sql, (size_t)(token.start - sql));
            buffer_format(&text, " $%zu ", ++count);
            sql = token.end;
        }
    }
    buffer_add(&text, sql);
    return buffer_finish(&text, arena);
}

static const char *parameter_text(const Value *value, Arena *arena)
{
    Buffer text = {0};
    if (value->class == VALUE_NULL || value_has_data(value))
        return value->class == VALUE_NULL ? NULL : value->data;
    if (value->class == VALUE_INTEGER)
        integer_format(&text, value->integer);
    else
        real_format(&text, value->real);
    return buffer_finish(&text, arena);
}

/* A value of bytes is sent in binary format, and must be in that of the parameter's type. */
static bool send_with_parameters(const LibpqConnection *pq, const Statement *statement)
{
    Arena arena = {0};
    const char **texts = ARENA_ARRAY(&arena, const char *, statement->parameter_count);
    int *sizes = ARENA_ARRAY(&arena, int, statement->parameter_count);
    int *binary = ARENA_ARRAY(&arena, int, statement->parameter_count);
    for (size_t i = 0; i < statement->parameter_count; i++) {
        const Value *value = &statement->parameters[i];
        texts[i] = parameter_text(value, &arena);
        binary[i] = value->class == VALUE_BYTES;
        sizes[i] = binary[i] ? (int)value->size : 0;
    }
    const bool sent = PQsendQueryParams(pq->connection, number_markers(statement->sql, &arena),
                                        (int)statement->parameter_count, NULL, texts, sizes, binary, 0);
    arena_free(&arena);
    return sent;
}

bool libpq_send(LibpqConnection *pq, const Statement *statement, Error *error)
{
    if (pq->in_copy_out)
        return FAIL(error, MSG_INTERNAL, "a statement was sent while rows were still being read");
    pq->started = clock_ticks();
    pq->waited = 0;
    pq->cancelled = false;
    /* A commit that is cancelled while it waits for a standby reports success before the standby has it. */
    pq->may_cancel = !text_equal(statement->sql, "COMMIT") && !text_starts(statement->sql, "ROLLBACK");
    const bool sent = statement->parameter_count > 0 ? send_with_parameters(pq, statement)
                                                     : PQsendQuery(pq->connection, statement->sql);
    return (sent && libpq_flush(pq)) || libpq_fail(pq, NULL, error);
}

static bool is_copy(ExecStatusType status)
{
    return status == PGRES_COPY_IN || status == PGRES_COPY_OUT;
}

bool libpq_collect_results(LibpqConnection *pq, PGresult **kept, Error *error)
{
    bool ok = true;
    *kept = NULL;
    while (!is_copy(PQresultStatus(*kept))) {
        bool alive = true;
        while (alive && PQisBusy(pq->connection))
            alive = libpq_read(pq);
        if (!alive) {
            ok = ok && libpq_fail(pq, NULL, error);
            break;
        }
        PGresult *result = PQgetResult(pq->connection);
        if (!result)
            break;
        const ExecStatusType status = PQresultStatus(result);
        if (ok && (status == PGRES_FATAL_ERROR || status == PGRES_BAD_RESPONSE)) {
            ok = libpq_fail(pq, result, error);
        } else if (!*kept || is_copy(status)) {
            PQclear(*kept);
            *kept = result;
        } else {
            PQclear(result);
        }
    }
    if (ok && *kept)
        return true;
    PQclear(*kept);
    *kept = NULL;
    return ok && libpq_fail(pq, NULL, error);
}

int libpq_set_tcp_option(const LibpqConnection *pq, int option, int value)
{
    int former = 0;
    socklen_t size = sizeof former;
    getsockopt(PQsocket(pq->connection), IPPROTO_TCP, option, &former, &size);
    setsockopt(PQsocket(pq->connection), IPPROTO_TCP, option, &value, sizeof value);
    return former;
}

int64_t libpq_row_count(PGresult *result)
{
    const char *text = PQcmdTuples(result);
    int64_t count = 0;
    return integer_parse(text, strlen(text), &count) ? count : 0;
}

#endif
