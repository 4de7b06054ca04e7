/* ADDDPRSUBM and RMVDPRSUBM. Names are as the user typed them. */
#ifndef DPR_ENGINE_ADMIN_MEMBERS_H
#define DPR_ENGINE_ADMIN_MEMBERS_H

#include "engine/admin/definition.h"
#include "engine/admin/subscription.h"

MUST_CHECK bool admin_add_member(Workspace *workspace, const SetName *set, const MemberRequest *request,
                                 Error *error);
/* Takes only the `given` parts of the request. A copy whose rows would change is loaded again. */
MUST_CHECK bool admin_alter_member(Workspace *workspace, const SetName *set, const MemberRequest *request,
                                   unsigned given, Error *error);
MUST_CHECK bool admin_remove_member(Workspace *workspace, const SetName *set, const char *target_table,
                                    const Removal *removal, Error *error);

/* The steps of admin_add_member(), for a set whose three servers are open. The first writes nothing. */
MUST_CHECK bool admin_draft_member(const Subscription *subscription, const MemberRequest *request,
                                   Draft *draft, Error *error);
/* A SubscriptionWork, whose context is the draft. */
MUST_CHECK bool admin_store_member(Subscription *subscription, void *context, Error *error);
void admin_announce_member(const Draft *draft);
/*
 * For a command that finds its member there already. An earlier run may have been killed before the pass from
 * which such a member takes changes, and those made from now on must not be left out.
 */
void admin_start_waiting_members(Session *source);
void admin_warn_of_member(const Draft *draft);

#endif
