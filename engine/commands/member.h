/* dpr member add, alter and remove (ADDDPRSUBM and RMVDPRSUBM). Names are as the user typed them. */
#ifndef DPR_ENGINE_COMMANDS_MEMBER_H
#define DPR_ENGINE_COMMANDS_MEMBER_H

#include "engine/setup/member_request.h"
#include "engine/setup/removal.h"
#include "engine/setup/set.h"

MUST_CHECK bool member_command_add(Context *ctx, const SetName *set, const MemberRequest *request,
                                   Error *error);
/* Changes only the MemberPart bits in `given`. A target whose rows would change is loaded again. */
MUST_CHECK bool member_command_alter(Context *ctx, const SetName *set, const MemberRequest *request,
                                     unsigned given, Error *error);
MUST_CHECK bool member_command_remove(Context *ctx, const SetName *set, const char *target_table,
                                      const RemovalOptions *removal, Error *error);

#endif
