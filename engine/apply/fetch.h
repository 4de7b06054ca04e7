/* Turns the changes of a block into each lane's delta, in the way that its type of target needs. */
#ifndef DPR_ENGINE_APPLY_FETCH_H
#define DPR_ENGINE_APPLY_FETCH_H

#include "engine/apply/block.h"

/*
 * For the lanes that need no snapshot, up to where the block is aimed. `session` is one of the source's.
 * Fails with MSG_GAP, and marks a lane, where changes will not do for it.
 */
MUST_CHECK bool fetch_block(Block *block, Session *session, Error *error);
/* Its two steps. The second fails where changes may have been discarded before the first had read them. */
MUST_CHECK bool fetch_deltas(Block *block, Session *session, int64_t through, Error *error);
MUST_CHECK bool fetch_confirm(Block *block, Error *error);
/* As fetch_block(), for a set that reads CCDs. It aims the block itself: a condensed CCD is whole only at its
 * own synchpoint. */
MUST_CHECK bool fetch_staged(Block *block, Error *error);

#endif
