/*
 * Reads the source's side of a comparison in ranges of its key, each in a short snapshot of its own. A range
 * that has to give way to the application's DDL is read again, and the earlier ones are kept.
 *
 * DiffSetup.adjust runs in each snapshot, and sees only that range's rows. So for a set every range is taken
 * back to the same synchpoint, and their sum is as exact as one snapshot would be. A table without a key has
 * a single range.
 */
#ifndef DPR_ENGINE_VERIFY_IN_RANGES_H
#define DPR_ENGINE_VERIFY_IN_RANGES_H

#include "engine/verify/compare.h"

/*
 * The reader must not be in a transaction. Fails with MSG_TABLE_ALTERED where DDL has made the mapping, or
 * the rows read so far, useless.
 */
MUST_CHECK bool in_ranges_read_source(Diff *diff, Error *error);

/* As diff_run(), but in ranges. It ends the target's transaction once that side is read. */
MUST_CHECK bool in_ranges_compare(const DiffSetup *setup, ComparedTable *compared, Error *error);

#endif
