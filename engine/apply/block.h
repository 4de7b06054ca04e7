/* One transaction at the target: statements, changes and loads, and the progress row that says so. */
#ifndef DPR_ENGINE_APPLY_BLOCK_H
#define DPR_ENGINE_APPLY_BLOCK_H

#include "engine/apply/state.h"

typedef struct SkipFilter SkipFilter;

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
    WriteSet write_set;
    ProgressRow progress;      /* as it is to be afterwards */
    SkipFilter *skip_filters;  /* one for each member; NULL where nothing is skipped */
    const BlockMethod *method; /* or NULL */
    int64_t settled;           /* for the progress row */
};

/* Gives each member a fresh table write, which loads nothing. The block may not be moved. */
void block_start(Block *block, Cycle *cycle);
/* The block ends at `through`, which belongs to `pass`. */
MUST_CHECK bool block_aim(Block *block, const Pass *pass, int64_t through, Error *error);
/* Call it in a transaction at the target, after fetch_block(). */
MUST_CHECK bool block_write(Block *block, Error *error);
/* Once that has committed: moves the cycle and its members on, and tells the control server. */
MUST_CHECK bool block_accept(Block *block, Error *error);
/* After a failure, a member whose table write has a gap is marked for a refresh. */
void block_finish(Block *block);

/* Where a cycle ends short of its source's head, and where its backlog is cut into blocks. Always between two
 * units. */

/* Lowers the goal to the end that the cycle's event gives, if it gives one. */
MUST_CHECK bool cut_at_event(Cycle *cycle, Error *error);
/* The end of the next block, by CMTCNT, MAXSYNCH or else after about so many changes. */
MUST_CHECK bool cut_block(Cycle *cycle, int64_t changes, int64_t *through, Error *error);

/* Turns the changes of a block into each member's delta, in the way that its type of target needs. */

/*
 * For the members that need no snapshot, up to where the block is aimed. `session` is one of the source's.
 * Fails with MSG_GAP, and marks a member, where changes will not do for it.
 */
MUST_CHECK bool fetch_block(Block *block, Session *session, Error *error);
/* Its two steps. The second fails where changes may have been discarded before the first had read them. */
MUST_CHECK bool fetch_deltas(Block *block, Session *session, int64_t through, Error *error);
MUST_CHECK bool fetch_confirm(Block *block, Error *error);
/* As fetch_block(), for a set that reads CCDs. It aims the block itself: a condensed CCD is whole only at its
 * own synchpoint. */
MUST_CHECK bool fetch_staged(Block *block, Error *error);

#endif
