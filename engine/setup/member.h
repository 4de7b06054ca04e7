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

/*
 * Cascaded replication, where a target is itself a source: a target that ADDREG registers, and an internal
 * CCD, which other members read instead of the change table. In each function, `others` are the members that
 * the set has already.
 */

/*
 * Checks that the new member's source can share a set with the others, and that ADDREG can register its
 * target. Call it before member_define().
 */
MUST_CHECK bool cascade_check(const MemberDraft *draft, const Members *others, const Name *target,
                              Error *error);
/*
 * Checks a member that is an internal CCD. For any other member, decides whether it reads the internal CCD
 * of its source. Call it after member_define().
 */
MUST_CHECK bool cascade_choose_ccd(MemberDraft *draft, const Members *others, Error *error);
/*
 * Registers the target, or records it as the internal CCD of its source. `registered` tells whether ADDREG
 * has registered it. Call it after member_target_prepare().
 */
MUST_CHECK bool cascade_register(const MemberDraft *draft, bool *registered, Error *error);

#endif
