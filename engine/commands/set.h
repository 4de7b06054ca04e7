/*
 * The commands for a set: dpr set (ADDDPRSUB and RMVDPRSUB), dpr statement and dpr subscriber. A NULL server
 * is *LOCAL.
 */
#ifndef DPR_ENGINE_COMMANDS_SET_H
#define DPR_ENGINE_COMMANDS_SET_H

#include "catalog/schedule.h"
#include "engine/setup/member_request.h"
#include "engine/setup/removal.h"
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

MUST_CHECK bool set_command_add(Context *ctx, const SetName *set, const SetRequest *request, Error *error);
/*
 * A source or a target in the request is a new name for the same database; NULL keeps the name. The
 * activation is changed only if `activates` is set.
 */
MUST_CHECK bool set_command_alter(Context *ctx, const SetName *set, const SetRequest *request, bool activates,
                                  Error *error);
/* Has the next cycle load these target tables again, or all of them if the list is empty. */
MUST_CHECK bool set_command_refresh(Context *ctx, const SetName *set, const TextList *tables, Error *error);
MUST_CHECK bool set_command_remove(Context *ctx, const SetName *set, const RemovalOptions *removal,
                                   Error *error);

/* dpr statement add, remove and list: the SQL statements that a set runs before and after its changes. */

/* Uses `when`, `sql` as typed, `accepted` and `number` of `asked`. NO_NUMBER takes the next free number. */
MUST_CHECK bool statement_command_add(Context *ctx, const SetName *set, const SetStatement *asked,
                                      Error *error);
/* Removes every statement with one of these numbers. If a number is unknown, it fails and removes none. */
MUST_CHECK bool statement_command_remove(Context *ctx, const SetName *set, const int64_t *numbers,
                                         size_t count, Error *error);
MUST_CHECK bool statement_command_list(Context *ctx, const SetName *set, SetStatements *statements,
                                       Error *error);

/*
 * dpr subscriber remove: stops a source from keeping changes for a set whose control server is gone. 'dpr
 * subscriber list' is in engine/health/status.h.
 */

/*
 * It never opens the set's control server, which is given by name, by the start of its id, or as NULL for
 * any.
 */
MUST_CHECK bool subscriber_command_remove(Context *ctx, const char *source, const SetName *set, Error *error);

#endif
