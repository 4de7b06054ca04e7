/*
 * Writes a block change by change in the source's order, for when its net changes break a constraint of the
 * target.
 *
 * A replay only has to get the target past its constraints, because the net changes are written over the
 * result. So it may skip what it cannot write. The net changes do not mention keys whose changes cancel, so
 * the replay first saves the target's rows for those keys in the table write, to be restored afterwards.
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
