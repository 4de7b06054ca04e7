/* Plans the members of a set for a comparison, and sets aside those that are no copy of their source. */
#ifndef DPR_ENGINE_VERIFY_MEMBERS_H
#define DPR_ENGINE_VERIFY_MEMBERS_H

#include "engine/verify/attempt.h"

/* Reads the control rows of the set and of its source. `version` changes with all that plans rest on. */
MUST_CHECK bool attempt_read(Attempt *attempt, Digest *version, Error *error);
/* Adds a candidate for the member. Not in a snapshot, for typing an expression may have to write. */
MUST_CHECK bool attempt_add_member(Attempt *attempt, const Member *member, Error *error);

#endif
