/*
 * Loads and indexes the large new tables of a write set in parallel, on connections of their own.
 *
 * All workers read the write set's snapshot, or its staged rows. Each table is committed in a hidden schema,
 * and the write set's transaction then moves it into place, so the tables still appear at once or not at all.
 * A table that fails here, for any reason, is given back, and the write set loads it in the ordinary way or
 * reports the error.
 */
#ifndef DPR_ENGINE_LOAD_PARALLEL_H
#define DPR_ENGINE_LOAD_PARALLEL_H

#include "engine/write/write_set.h"

typedef struct ParallelLoad ParallelLoad;

/* Takes the tables that it starts on out of the list. `parallel` stays NULL where there are none, and the
 * functions below accept that. */
MUST_CHECK bool parallel_start(WriteSet *write_set, TableWrites *writes, ParallelLoad **parallel,
                               Error *error);
/* Waits for each table, and moves it in or adds it to `returned`. */
MUST_CHECK bool parallel_collect(ParallelLoad *parallel, TableWrites *returned, Error *error);
void parallel_stop(ParallelLoad *parallel);

#endif
