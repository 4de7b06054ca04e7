/*
 * Carries out a write set: loads the table writes that ask for it and writes the deltas of the others, all in
 * the caller's transaction at the target.
 *
 * A missing table is created and an empty one is filled in bulk, as is one that only ever grows. Any other is
 * merged: a key that stays is updated, never deleted and inserted again, which would cascade and lose the
 * target's own columns.
 *
 * An append or an upsert deletes nothing. A row that is skipped leaves the target's row of its key as it is.
 *
 * A table with a tag is shared. Only the tag's slice counts as its rows, and it is not locked.
 */
#ifndef DPR_ENGINE_LOAD_LOAD_H
#define DPR_ENGINE_LOAD_LOAD_H

#include "engine/load/table_load.h"

MUST_CHECK bool load_run(WriteSet *write_set, Error *error);

/* Creates the missing tables ahead of load_run(), for a target whose SchemaOps has `finishes_first`. */
MUST_CHECK bool load_create(WriteSet *write_set, Error *error);

#endif
