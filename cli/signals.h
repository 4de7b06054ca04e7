/*
 * SIGINT and SIGTERM ask the command to stop. A second one, or five seconds in which the command does not
 * end, ends the process at once. That is safe, because servers roll back what was not committed.
 */
#ifndef DPR_CLI_SIGNALS_H
#define DPR_CLI_SIGNALS_H

#include <stdatomic.h>
#include <stdbool.h>

/* Returns the flag that they set. */
const atomic_bool *signals_install(void);
/* From now on, being stopped is how the command is meant to end, so even the abrupt end has status 0. */
void signals_expect_stop(void);
/* Keeps the message of the abrupt end readable in a JSON log. A signal handler cannot put the time into
 * words. */
void signals_choose_last_words(bool as_json);
/* Undoes both, for a script's next command. */
void signals_reset(void);

#endif
