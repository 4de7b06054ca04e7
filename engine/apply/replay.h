/*
 * Writes a block change by change in the source's order, for when its net form breaks a constraint of the
 * target.
 *
 * A replay only has to get the target past its constraints: the net images are written over the result. So it
 * may skip what it cannot write. For the same reason it first notes, as the table write's `settled` delta,
 * how the target holds the keys whose changes cancel out, since the net images do not mention those.
 */
#ifndef DPR_ENGINE_APPLY_REPLAY_H
#define DPR_ENGINE_APPLY_REPLAY_H

#include "engine/apply/state.h"
#include "engine/write/writer.h"

typedef struct ReplayScope {
    const Cycle *cycle;
    int64_t through;
} ReplayScope;

/* A WriteSet's `replay`. The context is a ReplayScope. */
MUST_CHECK bool replay_block(void *context, Writer *writer, const TableWrites *writes, Error *error);

#endif
