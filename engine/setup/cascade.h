/*
 * Cascaded replication, where a target is itself a source: a target that ADDREG registers, and an internal
 * CCD, which other members read instead of the change table. In each function, `others` are the members that
 * the set has already.
 */
#ifndef DPR_ENGINE_SETUP_CASCADE_H
#define DPR_ENGINE_SETUP_CASCADE_H

#include "engine/setup/member_definition.h"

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
