/* ADDDPRSUBM and RMVDPRSUBM. Names are as the user typed them. */
#ifndef DPR_ENGINE_SETUP_MEMBER_H
#define DPR_ENGINE_SETUP_MEMBER_H

#include "engine/setup/member_definition.h"
#include "engine/setup/set.h"

MUST_CHECK bool admin_add_member(Context *ctx, const SetName *set, const MemberRequest *request,
                                 Error *error);
/* Takes only the `given` parts of the request. A copy whose rows would change is loaded again. */
MUST_CHECK bool admin_alter_member(Context *ctx, const SetName *set, const MemberRequest *request,
                                   unsigned given, Error *error);
MUST_CHECK bool admin_remove_member(Context *ctx, const SetName *set, const char *target_table,
                                    const Removal *removal, Error *error);

/* The steps of admin_add_member(), for a set whose three servers are open. The first writes nothing. */
MUST_CHECK bool admin_draft_member(const Subscription *subscription, const MemberRequest *request,
                                   MemberDraft *draft, Error *error);
/* A SubscriptionWork, whose context is the draft. */
MUST_CHECK bool admin_store_member(Subscription *subscription, void *context, Error *error);
void admin_announce_member(const MemberDraft *draft);
/*
 * For a command that finds its member there already. An earlier run may have been killed before the pass from
 * which such a member takes changes, and those made from now on must not be left out.
 */
void admin_start_waiting_members(Session *source);
void admin_warn_of_member(const MemberDraft *draft);

/* A member's target table: creating it, or checking that the user's own suits the member. */

/* As CRTTGTTBL and CHKFMT say. The plan is bound afterwards, unless the table is missing or does not match.
 */
MUST_CHECK bool member_prepare_target(MemberDraft *draft, Error *error);
/* Gives a target that the member may create the columns that an altered member has beyond `old`. */
MUST_CHECK bool member_extend_target(MemberDraft *draft, const MemberColumns *old, Error *error);

/* Targets that are sources in their turn: ADDREG, internal CCDs, and the rules for sets that read them. */

/* Before the member is defined: whether its source may join these members, and its target be registered. */
MUST_CHECK bool cascade_check(const MemberDraft *draft, const Members *others, const Name *target,
                              Error *error);
/* After that: checks an internal CCD, and has a member that can do so read its source's. */
MUST_CHECK bool cascade_settle(MemberDraft *draft, const Members *others, Error *error);
/* Once the target table is prepared. `registered` tells whether ADDREG has registered it. */
MUST_CHECK bool cascade_register(const MemberDraft *draft, bool *registered, Error *error);

#endif
