/* The process around a command: signals, the exit status, running in the background, and its log. */
#ifndef DPR_CLI_COMMANDS_PROCESS_H
#define DPR_CLI_COMMANDS_PROCESS_H

#include "cli/commands/handlers.h"

#include <stdatomic.h>
#include <stdbool.h>

typedef enum ExitStatus {
    EXIT_DONE,
    EXIT_FAILED,
    EXIT_MALFORMED,
    EXIT_FOUND
} ExitStatus;

/*
 * SIGINT and SIGTERM ask the command to stop. A second one, or five seconds in which the command does not
 * end, ends the process at once. That is safe, because servers roll back what was not committed.
 */

/* Installs the handlers, and returns the flag that they set. */
const atomic_bool *signals_install(void);
/* From now on a signal is the normal way for the command to end, so even a forced exit has status 0. */
void signals_expect_stop(void);
/*
 * Chooses the format of the message at a forced exit. In JSON its time is null, because a signal handler
 * cannot format one.
 */
void signals_set_exit_format(bool as_json);
/* Undoes the two calls above, for a script's next command. */
void signals_reset(void);

/*
 * Moves a command into a background process. The parent waits until the child has connected to its servers,
 * so a script sees a mistake in the exit status, and can rely on the process in its next command.
 */

/*
 * Call it before any connection or thread is made, with the terminal's log file open. It returns in both
 * processes, with `child` 0 in the new one. The parent fails with the child's own error.
 */
MUST_CHECK bool background_start(Terminal *terminal, int64_t *child, Error *error);
/* Lets a waiting parent exit. If `error` is not NULL, the parent fails with it. */
void background_notify_parent(Terminal *terminal, const Error *error);

/* Opens the log that the options ask for. If the command `follows` its source until it is stopped, a signal
 * is from now on its normal end. */
MUST_CHECK bool start_logging(const Invocation *call, bool follows, Error *error);
/* As start_logging(), if the log file is open already. */
void begin_logging(const Invocation *call, bool follows);
/* Whether each cycle gets a line in the log. */
bool logs_cycles(const Invocation *call);

#endif
