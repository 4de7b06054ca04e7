/*
 * A time limit for a library call that has none and cannot be interrupted. The call runs in a thread of its
 * own, and is left to finish there if it takes too long. So it may use only memory that its context owns.
 */
#ifndef DPR_DRIVERS_TIMED_CALL_H
#define DPR_DRIVERS_TIMED_CALL_H

#include "base/error.h"

typedef struct TimedCall TimedCall;
typedef void TimedFunction(void *context);

/*
 * Fails with MSG_SILENT where the function has not returned after `limit` microseconds. Only then is
 * `overdue` set, and must be given to timed_call_abandon(). With a limit of 0, the function runs in the
 * calling thread.
 */
MUST_CHECK bool timed_call_run(TimedFunction *function, void *context, int64_t limit, TimedCall **overdue,
                               Error *error);
/* Has the call's thread run `release` on the context once the function has returned. It does not wait. */
void timed_call_abandon(TimedCall *overdue, TimedFunction *release);

#endif
