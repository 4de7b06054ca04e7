/* A set's run-time statements, one at a time. */
#ifndef DPR_ENGINE_ADMIN_SET_STATEMENTS_H
#define DPR_ENGINE_ADMIN_SET_STATEMENTS_H

#include "catalog/schedule.h"
#include "engine/admin/subscription.h"

/* Takes `when`, `sql` as typed, `accepted`, and `number`, which is NO_NUMBER for the next one. */
MUST_CHECK bool admin_add_statement(Workspace *workspace, const SetName *set, const SetStatement *asked,
                                    Error *error);
/* Each number goes from all three places. Fails, and removes none, where one of them is not there. */
MUST_CHECK bool admin_remove_statements(Workspace *workspace, const SetName *set, const int64_t *numbers,
                                        size_t count, Error *error);
MUST_CHECK bool admin_list_statements(Workspace *workspace, const SetName *set, SetStatements *statements,
                                      Error *error);

#endif
