/*
 * Fetches and nets the next block of a backlog on a thread and a connection of its own, while the block
 * before it is written.
 *
 * It only ever saves time. Changes never alter once they have a position, the block is checked for gaps when
 * it is taken, and any failure here is forgotten, so that the cycle meets it again in the ordinary way.
 */
#ifndef DPR_ENGINE_APPLY_PREFETCH_H
#define DPR_ENGINE_APPLY_PREFETCH_H

#include "engine/apply/block.h"

typedef struct Prefetch Prefetch;

NEVER_NULL Prefetch *prefetch_new(const Cycle *cycle);
void prefetch_free(Prefetch *prefetch);

/* How many changes the next block should have. The first blocks are small, so that writing starts early. */
int64_t prefetch_next_size(Prefetch *prefetch);
/* Starts on the block that follows `after`, if there is one and this set allows it. */
void prefetch_start(Prefetch *prefetch, int64_t after);
/* Waits for that block. If the cycle needs it now, gives its deltas to `block`, which has just been started,
 * and says where it ends. */
bool prefetch_take(Prefetch *prefetch, Block *block, int64_t *through);
/* Waits for it, and throws it away. The set's plan must not change while a block is being fetched. */
void prefetch_drop(Prefetch *prefetch);

#endif
