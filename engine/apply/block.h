/* One transaction at the target: statements, changes and loads, and the progress row that says so. */
#ifndef DPR_ENGINE_APPLY_BLOCK_H
#define DPR_ENGINE_APPLY_BLOCK_H

#include "engine/apply/state.h"

typedef struct Sieve Sieve;

typedef struct Block Block;

/* Another way of getting a block's rows, in the place of netting its changes. */
typedef struct BlockMethod {
    bool (*fetch)(void *context, Block *block, Error *error);
    bool (*write)(void *context, Block *block, Error *error);
    void *context;
} BlockMethod;

struct Block {
    Cycle *cycle;
    Arena arena;
    Job job;
    ProgressRow progress;      /* as it is to be afterwards */
    Sieve *sieves;             /* one for each lane; NULL where nothing is skipped */
    const BlockMethod *method; /* or NULL */
    int64_t settled;           /* for the progress row */
};

/* Gives each lane a fresh transfer, which loads nothing. The block may not be moved. */
void block_start(Block *block, Cycle *cycle);
/* The block ends at `through`, which belongs to `pass`. */
MUST_CHECK bool block_aim(Block *block, const Pass *pass, int64_t through, Error *error);
/* Call it in a transaction at the target, after fetch_block(). */
MUST_CHECK bool block_write(Block *block, Error *error);
/* Once that has committed: moves the cycle and its lanes on, and tells the control server. */
MUST_CHECK bool block_accept(Block *block, Error *error);
/* After a failure, a lane whose transfer has a gap is marked for a refresh. */
void block_finish(Block *block);

#endif
