#include "engine/apply/backoff.h"

#include "base/clock.h"
#include "base/text.h"

#define FIRST_PAUSE (100 * MILLISECOND)
#define LONGEST_PAUSE (5 * SECOND)
#define LONGEST_REST (5 * MINUTE)

/* A refresh that fails after an hour is not started again after five seconds. */
void backoff_fail(Backoff *backoff, const Log *log, int64_t longest, int64_t cost, Error *error)
{
    Arena arena = {0};
    const char *message = error_describe(error, &arena);
    const bool passing = error->kind == ERROR_BUSY || error->kind == ERROR_CONNECTION;
    const int64_t rest = passing || longest > 0 ? 0 : cost < LONGEST_REST ? cost : LONGEST_REST;
    /* The service says these once for all its sets. */
    const bool is_known = error->id == MSG_INTERRUPTED || error->id == MSG_DEPOSED;
    if (!is_known && !text_equal(message, buffer_text(&backoff->said)))
        log_error(log, passing ? SEVERITY_WARNING : SEVERITY_ERROR, error);
    buffer_truncate(&backoff->said, 0);
    buffer_add(&backoff->said, message);

    longest = longest > 0 ? longest : LONGEST_PAUSE;
    backoff->pause = backoff->pause == 0 ? FIRST_PAUSE : 2 * backoff->pause;
    backoff->pause = backoff->pause < longest ? backoff->pause : longest;
    backoff->until = clock_ticks() + (backoff->pause > rest ? backoff->pause : rest);
    arena_free(&arena);
    error_clear(error);
}

bool backoff_is_waiting(const Backoff *backoff)
{
    return backoff->pause > 0 && clock_ticks() < backoff->until;
}

bool backoff_recover(Backoff *backoff)
{
    const bool failed = backoff->pause > 0;
    buffer_free(&backoff->said);
    *backoff = (Backoff){0};
    return failed;
}
