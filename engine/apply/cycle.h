/* One cycle of one set: its statements, its changes up to the head of its source, the reports and the exit.
 */
#ifndef DPR_ENGINE_APPLY_CYCLE_H
#define DPR_ENGINE_APPLY_CYCLE_H

#include "engine/apply/state.h"

/* The runner's subscription has its control server, its key and its row. A failure is recorded there. */
MUST_CHECK bool cycle_run(SetRunner *runner, Error *error);

/* For a command that runs just one. A lock or a deadlock is tried again a few times. `request` may be NULL.
 */
MUST_CHECK bool cycle_run_once(const Subscription *subscription, const ApplyRequest *request,
                               bool protect_outside, Summary *summary, Error *error);

/* Takes a set from where it stands to its cycle's goal, in as many blocks as that needs. */

MUST_CHECK bool advance_run(Cycle *cycle, Error *error);

/* How many members must be read whole. */
size_t advance_count_snapshots(const Cycle *cycle);

#endif
