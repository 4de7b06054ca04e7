/*
 * The steps that add a member to a set, which 'dpr member add', 'dpr member alter' and 'dpr set add' share.
 * The set's three servers must be open.
 */
#ifndef DPR_ENGINE_SETUP_MEMBER_H
#define DPR_ENGINE_SETUP_MEMBER_H

#include "engine/setup/member_definition.h"

/* Checks the request, and builds the member's control rows. It writes nothing. */
MUST_CHECK bool member_draft_make(const Subscription *subscription, const MemberRequest *request,
                                  MemberDraft *draft, Error *error);
/* Stores the member, and prepares its target table. It is a SetWork whose context is the MemberDraft. */
MUST_CHECK bool member_draft_store(Subscription *subscription, void *context, Error *error);
/* Tells the user about a member that has been committed, and starts one that needs no load. */
void member_draft_announce(const MemberDraft *draft);
/* Warns of subqueries in the member's row selection and calculated columns. */
void member_draft_warn(const MemberDraft *draft);
/*
 * Starts the members that need no load and have no start position yet. A command calls it when its member
 * exists already: an earlier run may have been killed before it started the member, which would then miss
 * the changes made from now on.
 */
void member_start_waiting(Session *source);

#endif
