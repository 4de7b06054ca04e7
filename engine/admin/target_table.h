/* A member's target table: creating it, or checking that the user's own suits the member. */
#ifndef DPR_ENGINE_ADMIN_TARGET_TABLE_H
#define DPR_ENGINE_ADMIN_TARGET_TABLE_H

#include "engine/admin/definition.h"

/* As CRTTGTTBL and CHKFMT say. The plan is bound afterwards, unless the table is missing or does not match.
 */
MUST_CHECK bool target_table_prepare(Draft *draft, Error *error);
/* Gives a target that the member may create the columns that an altered member has beyond `old`. */
MUST_CHECK bool target_table_extend(Draft *draft, const MemberColumns *old, Error *error);

#endif
