/* Parses and formats a subscription set's timing and its SQL statements. */
#ifndef DPR_CLI_ARGS_SCHEDULE_H
#define DPR_CLI_ARGS_SCHEDULE_H

#include "cli/args/arguments.h"
#include "engine/setup/set.h"

/* Fails with MSG_USAGE. */
MUST_CHECK bool requested_schedule(const Arguments *arguments, Schedule *schedule, Error *error);
/* Such as "every 5m, and at event NIGHT". */
const char *timing_text(const Timing *timing, Arena *arena);
/* Concatenates one SQLSTATE or a list of them. `accepted` is left unchanged if there are none. */
MUST_CHECK bool requested_states(const ClItem *element, Arena *arena, const char **accepted, Error *error);
/* Splits concatenated SQLSTATEs, which may also have blanks or commas between them. Accepts NULL. */
TextList statement_states(const char *accepted, Arena *arena);

#endif
