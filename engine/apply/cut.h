/* Where a cycle ends short of its source's head, and where its backlog is cut into blocks. Always between two
 * units. */
#ifndef DPR_ENGINE_APPLY_CUT_H
#define DPR_ENGINE_APPLY_CUT_H

#include "engine/apply/state.h"

/* Lowers the goal to the end that the cycle's event gives, if it gives one. */
MUST_CHECK bool cut_at_event(Cycle *cycle, Error *error);
/* The end of the next block, by CMTCNT, MAXSYNCH or else after about so many changes. */
MUST_CHECK bool cut_block(Cycle *cycle, int64_t changes, int64_t *through, Error *error);

#endif
