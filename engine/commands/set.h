/* ADDDPRSUB, RMVDPRSUB, and the orders that an operator gives a set. A NULL server is *LOCAL. */
#ifndef DPR_ENGINE_COMMANDS_SET_H
#define DPR_ENGINE_COMMANDS_SET_H

#include "catalog/schedule.h"
#include "engine/setup/member.h"
#include "engine/setup/set.h"

typedef struct SetRequest {
    const char *source;
    const char *target;
    Activation activation;
    Schedule schedule;
    ResolvePolicy resolve;             /* or unset */
    TriggerMode target_triggers;       /* or unset */
    const MemberRequest *first_member; /* or NULL */
} SetRequest;

MUST_CHECK bool admin_add_set(Context *ctx, const SetName *set, const SetRequest *request, Error *error);
MUST_CHECK bool admin_remove_set(Context *ctx, const SetName *set, const Removal *removal, Error *error);
/*
 * A source or a target is a new name for the set's own, as after a move; NULL leaves it as it is. The
 * activation counts only with `activates`.
 */
MUST_CHECK bool admin_alter_set(Context *ctx, const SetName *set, const SetRequest *request, bool activates,
                                Error *error);
/* Has the next cycle load these target tables again; all of them where the list is empty. */
MUST_CHECK bool admin_refresh_set(Context *ctx, const SetName *set, const TextList *tables, Error *error);

/* A set's run-time statements, one at a time. */

/* Takes `when`, `sql` as typed, `accepted`, and `number`, which is NO_NUMBER for the next one. */
MUST_CHECK bool admin_add_statement(Context *ctx, const SetName *set, const SetStatement *asked,
                                    Error *error);
/* Each number goes from all three places. Fails, and removes none, where one of them is not there. */
MUST_CHECK bool admin_remove_statements(Context *ctx, const SetName *set, const int64_t *numbers,
                                        size_t count, Error *error);
MUST_CHECK bool admin_list_statements(Context *ctx, const SetName *set, SetStatements *statements,
                                      Error *error);

#endif
