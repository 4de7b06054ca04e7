/* One cycle of one set: from where its target stands to the head of its source. */
#ifndef DPR_ENGINE_APPLY_CYCLE_H
#define DPR_ENGINE_APPLY_CYCLE_H

#include "engine/apply/state.h"

/* The runner's subscription has its control server, its key and its row. A failure is recorded there. */
MUST_CHECK bool cycle_run(Runner *runner, Error *error);

/* For a command that runs just one. */
MUST_CHECK bool cycle_run_once(const Subscription *subscription, bool protect_outside, Summary *summary,
                               Error *error);

#endif
