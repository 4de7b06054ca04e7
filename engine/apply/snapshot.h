/* A snapshot of the source at exactly one position, which becomes the source's `end`. Writers continue. */
#ifndef DPR_ENGINE_APPLY_SNAPSHOT_H
#define DPR_ENGINE_APPLY_SNAPSHOT_H

#include "engine/apply/state.h"
#include "engine/lock_watch.h"

typedef struct Snapshot {
    Cycle *cycle;
    Session *reader; /* from context_open_reader() */
    Mappings tables; /* those that will be read */
    WatchMode mode;
    LockWatch *watch; /* NULL where the reader's transaction holds the position */
} Snapshot;

/*
 * After a success, snapshot_end() must follow. Each member that is to be loaded and has no start yet gets the
 * snapshot's position, which keeps later changes from being pruned. Until the target has committed, that
 * start is after the set's position, so after a crash the member is loaded again.
 */
MUST_CHECK bool snapshot_begin(Snapshot *snapshot, Error *error);
/* As lock_watch_end(). Only after it may a progress row with the snapshot's position be committed. */
MUST_CHECK bool snapshot_end(Snapshot *snapshot, bool ok, Error *error);

#endif
