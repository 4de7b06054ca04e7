/*
 * Prepares the target table of a member that 'dpr member add' or 'dpr member alter' defines: creates it, or
 * checks that the user's own table can hold the member's rows.
 */
#ifndef DPR_ENGINE_SETUP_MEMBER_TARGET_H
#define DPR_ENGINE_SETUP_MEMBER_TARGET_H

#include "engine/setup/member_definition.h"

/*
 * Creates or checks the table, as CRTTGTTBL and CHKFMT say. Afterwards the draft's plan is bound to the
 * table, unless the table is missing or does not match.
 */
MUST_CHECK bool member_target_prepare(MemberDraft *draft, Error *error);
/* Adds or renames the columns that an altered member has and `old` had not, if dpr may create the table. */
MUST_CHECK bool member_target_extend(MemberDraft *draft, const MemberColumns *old, Error *error);

#endif
