/*
 * Fetches and nets the next block of a backlog on a thread and a connection of its own, while the block
 * before it is written.
 *
 * It only ever saves time. Sequenced changes never alter, the block is checked for gaps when it is taken, and
 * whatever goes wrong here is forgotten, so that the cycle meets it again in the ordinary way.
 */
#ifndef DPR_ENGINE_APPLY_PREFETCH_H
#define DPR_ENGINE_APPLY_PREFETCH_H

#include "engine/apply/block.h"

typedef struct Prefetch Prefetch;

NEVER_NULL Prefetch *prefetch_new(Cycle *cycle);
void prefetch_free(Prefetch *ahead);

/* How many changes the next block should have. The first ones are small, so that writing starts early. */
int64_t prefetch_next_size(Prefetch *ahead);
/* Starts on the block that follows `after`, if there is one and this set allows it. */
void prefetch_start(Prefetch *ahead, int64_t after);
/* Waits for that block. If it is the one that the cycle needs now, gives its deltas to `block`, which has
 * just been started, and says where it ends. */
bool prefetch_take(Prefetch *ahead, Block *block, int64_t *through);
/* Waits for it, and throws it away. The set's plan must not change while a block is being fetched. */
void prefetch_drop(Prefetch *ahead);

#endif
