/* Plans the members of a set for a comparison, and sets aside those that are no copy of their source. */
#ifndef DPR_ENGINE_VERIFY_SUMMONS_H
#define DPR_ENGINE_VERIFY_SUMMONS_H

#include "engine/verify/inquest.h"

/* Reads the control rows of the set and of its source. `version` changes with all that plans rest on. */
MUST_CHECK bool summons_read(Inquest *inquest, Digest *version, Error *error);
/* Adds a witness for the member. Not in a snapshot, for typing an expression may have to write. */
MUST_CHECK bool summons_serve(Inquest *inquest, const Member *member, Error *error);

#endif
