/* Runs another program, without a shell and for a limited time. */
#ifndef DPR_BASE_CHILD_H
#define DPR_BASE_CHILD_H

#include "base/log.h"
#include "base/text.h"

typedef struct Child {
    TextList arguments; /* the first is the program, which is looked for in PATH unless it has a slash */
    TextList variables; /* NAME=VALUE, on top of this process's environment */
    int64_t limit;
} Child;

/*
 * Fails with MSG_EXIT_FAILED if the program cannot start or does not exit by itself. At the time limit, or on
 * a request to stop, its process group is killed. Its standard input is empty, and its output goes to
 * standard error.
 */
MUST_CHECK bool child_run(const Child *child, const Log *log, int *status, Error *error);

#endif
