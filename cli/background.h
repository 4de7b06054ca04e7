/*
 * Goes on in a process of its own. The parent stays until that has found its servers, so a script learns of a
 * mistake from the exit status, and can rely on the process being there in its next command.
 */
#ifndef DPR_CLI_BACKGROUND_H
#define DPR_CLI_BACKGROUND_H

#include "cli/terminal.h"

/*
 * Call it before any connection or thread is made, with the terminal's journal open on the log file. It
 * returns in both processes, with `child` 0 in the new one. The parent fails with the child's own error.
 */
MUST_CHECK bool background_start(Terminal *terminal, int64_t *child, Error *error);
/* Lets the parent go, if one is waiting. With an error, that is what the parent fails with. */
void background_answer(Terminal *terminal, const Error *error);

#endif
