/*
 * The state that upload and download share in one attempt at a two-way cycle: the pairs of tables, the
 * position of each direction, and whether the replica's captured changes have a gap.
 */
#ifndef DPR_ENGINE_TWOWAY_REPLICA_SYNC_H
#define DPR_ENGINE_TWOWAY_REPLICA_SYNC_H

#include "engine/capture/change_scan.h"
#include "engine/twoway/conflict.h"
#include "engine/twoway/pair.h"

typedef struct ReplicaSync {
    const Subscription *subscription;
    Session *master;
    Session *replica;

    Arena arena;
    Pairs pairs; /* of the members whose replica table exists */

    ConflictState conflicts;

    /* The rest is set only within a cycle. */
    Cycle *cycle;
    ProgressRow uploaded; /* the upload's progress row, as stored at the master */
    ReplicaSource source;
    const char *gap;          /* why the replica's changes may be incomplete; or NULL */
    bool can_upload;          /* the captured changes can be uploaded, even if there is a gap */
    int64_t rejected_through; /* rejected units up to here are in `conflicts` */
    int64_t rejected;         /* the number of those units */
} ReplicaSync;

/* For use outside a cycle. The caller adds the pairs. */
ReplicaSync replica_sync_make(const Subscription *subscription);
MUST_CHECK bool replica_sync_open(ReplicaSync *sync, Cycle *cycle, Error *error);
void replica_sync_free(ReplicaSync *sync);

KeyMap replica_sync_new_map(const ReplicaSync *sync);
Spool replica_sync_new_spool(const ReplicaSync *sync);

/* Reads the upload's progress and the replica's newest position, and checks for a gap. Writes no rows. */
MUST_CHECK bool replica_sync_read(ReplicaSync *sync, Error *error);

/* The synchpoints after `position` that may hold the replica's changes to this pair; may be empty. */
Range replica_sync_range(const Pair *pair, int64_t position, int64_t through);
/* Whether the replica's application has made a change after `position`. */
MUST_CHECK bool replica_sync_has_changes(ReplicaSync *sync, int64_t position, bool *any, Error *error);

/*
 * Moves the upload's progress row, in an open transaction at the master. After the commit, the caller stores
 * `moved` in `sync->uploaded`.
 */
MUST_CHECK bool replica_sync_write_progress(ReplicaSync *sync, int64_t through, ProgressRow *moved,
                                            Error *error);

/* A scan of the master's changes to the pair's table, from any origin, within the member's predicate. */
ChangeScan replica_sync_scan_master(const ReplicaSync *sync, const Pair *pair, ImageVisitor *visit,
                                    void *context);
/* A scan of the changes that the replica's application has made. */
ChangeScan replica_sync_scan_replica(const ReplicaSync *sync, const Pair *pair, ImageVisitor *visit,
                                     void *context);

#endif
