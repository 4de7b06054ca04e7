/* A process that has been frozen learns here, before it writes, that a standby has taken its place. */
#ifndef DPR_ENGINE_APPLY_TENURE_H
#define DPR_ENGINE_APPLY_TENURE_H

#include "engine/apply/state.h"

/* Fails with MSG_DEPOSED. A single run holds no lease, and passes. */
MUST_CHECK bool tenure_confirm(const Runner *runner, Error *error);

#endif
