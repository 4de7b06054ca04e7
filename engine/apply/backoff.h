/* Growing pauses after a failure, which is logged once however often it repeats. */
#ifndef DPR_ENGINE_APPLY_BACKOFF_H
#define DPR_ENGINE_APPLY_BACKOFF_H

#include "base/log.h"

/* A zeroed Backoff has seen no failure. */
typedef struct Backoff {
    int64_t pause;
    int64_t until; /* by clock_ticks() */
    Buffer said;
} Backoff;

/* Logs and clears the error. `longest` is 0 for the default; `cost` is how long the failed attempt took. */
void backoff_fail(Backoff *backoff, const Log *log, int64_t longest, int64_t cost, Error *error);
bool backoff_is_waiting(const Backoff *backoff);
/* Returns whether there was a failure to forget. */
bool backoff_recover(Backoff *backoff);

#endif
