/* dpr statement add, remove and list: the SQL statements that a set runs before and after its changes. */
#ifndef DPR_ENGINE_COMMANDS_STATEMENT_H
#define DPR_ENGINE_COMMANDS_STATEMENT_H

#include "catalog/schedule.h"
#include "engine/setup/set.h"

/* Uses `when`, `sql` as typed, `accepted` and `number` of `asked`. NO_NUMBER takes the next free number. */
MUST_CHECK bool statement_command_add(Context *ctx, const SetName *set, const SetStatement *asked,
                                      Error *error);
/* Removes every statement with one of these numbers. If a number is unknown, it fails and removes none. */
MUST_CHECK bool statement_command_remove(Context *ctx, const SetName *set, const int64_t *numbers,
                                         size_t count, Error *error);
MUST_CHECK bool statement_command_list(Context *ctx, const SetName *set, SetStatements *statements,
                                       Error *error);

#endif
