/* Runs one statement of the console, and hands its rows to the user. */
#ifndef DPR_ENGINE_ADMIN_CONSOLE_ROWS_H
#define DPR_ENGINE_ADMIN_CONSOLE_ROWS_H

#include "engine/admin/console.h"

/* `changed` is left alone unless the statement writes rows and returns none. */
MUST_CHECK bool console_execute(Session *session, const char *sql, BatchLimits limits,
                                const ConsoleUser *user, Arena *arena, int64_t *changed, Error *error);

#endif
