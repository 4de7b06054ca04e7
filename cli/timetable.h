/* A set's timing and statements, as they are typed and as they are shown. */
#ifndef DPR_CLI_TIMETABLE_H
#define DPR_CLI_TIMETABLE_H

#include "cli/arguments.h"
#include "engine/setup/set.h"

/* Fails with MSG_USAGE. */
MUST_CHECK bool asked_schedule(const Arguments *arguments, Schedule *schedule, Error *error);
/* Such as "every 5m, and at event NIGHT". */
const char *timing_text(const Timing *timing, Arena *arena);
/* From one SQLSTATE or a list of them, run together. `accepted` stays as it is where there are none. */
MUST_CHECK bool asked_states(const ClItem *element, Arena *arena, const char **accepted, Error *error);
/* The other way round. They may also have blanks or commas between them, and be NULL. */
TextList statement_states(const char *accepted, Arena *arena);

#endif
