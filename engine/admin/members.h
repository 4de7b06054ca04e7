/* ADDDPRSUBM and RMVDPRSUBM. Names are as the user typed them. */
#ifndef DPR_ENGINE_ADMIN_MEMBERS_H
#define DPR_ENGINE_ADMIN_MEMBERS_H

#include "engine/admin/request.h"
#include "engine/admin/subscription.h"

MUST_CHECK bool admin_add_member(Workspace *workspace, const SetName *set, const MemberRequest *request,
                                 Error *error);
/* Takes only the `given` parts of the request. A copy whose rows would change is loaded again. */
MUST_CHECK bool admin_alter_member(Workspace *workspace, const SetName *set, const MemberRequest *request, unsigned given, Error *error);
MUST_CHECK bool admin_remove_member(Workspace *workspace, const SetName *set, const char *target_table,
                                    const Removal *removal, Error *error);

/* The work of admin_add_member(), inside subscription_change(). `target` becomes the table's name for
 * messages. */
MUST_CHECK bool admin_write_member(Subscription *subscription, const MemberRequest *request,
                                   const char **target, Error *error);
void admin_announce_member(const Subscription *subscription, const char *target);

#endif
