/* Targets that are sources in their turn: ADDREG, internal CCDs, and the rules for sets that read them. */
#ifndef DPR_ENGINE_ADMIN_CASCADE_H
#define DPR_ENGINE_ADMIN_CASCADE_H

#include "engine/admin/definition.h"

/* Before the member is defined: whether its source may join these members, and its target be registered. */
MUST_CHECK bool cascade_check(const Draft *draft, const Members *others, const Name *target, Error *error);
/* After that: checks an internal CCD, and has a member that can do so read its source's. */
MUST_CHECK bool cascade_settle(Draft *draft, const Members *others, Error *error);
/* Once the target table is prepared. `registered` tells whether ADDREG has registered it. */
MUST_CHECK bool cascade_register(const Draft *draft, bool *registered, Error *error);

#endif
