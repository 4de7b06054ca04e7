/* dpr set add, alter, refresh and remove (ADDDPRSUB and RMVDPRSUB). A NULL server is *LOCAL. */
#ifndef DPR_ENGINE_COMMANDS_SET_H
#define DPR_ENGINE_COMMANDS_SET_H

#include "engine/setup/member_request.h"
#include "engine/setup/removal.h"
#include "engine/setup/schedule.h"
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

#endif
