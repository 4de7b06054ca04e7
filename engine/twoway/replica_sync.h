/* Where a replica and its master stand with each other, for one run attempt at a cycle. */
#ifndef DPR_ENGINE_TWOWAY_REPLICA_SYNC_H
#define DPR_ENGINE_TWOWAY_REPLICA_SYNC_H

#include "engine/capture/change_scan.h"
#include "engine/twoway/pair.h"

typedef struct ReplicaSync {
    const Subscription *subscription;
    Session *master;
    Session *replica;

    Arena arena;
    Pairs pairs; /* of the members whose replica table exists */

    KeyMap rejected_rows; /* the rows of rejected units that the replica has not had undone yet */
    KeyMap others;        /* what others have changed at the master, where that counts as a conflict */

    /* Only within a cycle. */
    Cycle *cycle;
    ProgressRow up; /* as it stands at the master */
    ReplicaSource source;
    const char *gap;          /* why the replica's changes may be incomplete; or NULL */
    bool numbers_hold;        /* despite a gap, the changes that are there can be sent */
    int64_t rejected_through; /* the rejected units up to here are in `rejected_rows` */
    int64_t rejected;         /* how many those are */
} ReplicaSync;

/* With no pairs yet. */
ReplicaSync replica_sync_make(const Subscription *subscription);
MUST_CHECK bool replica_sync_open(ReplicaSync *sync, Cycle *cycle, Error *error);
void replica_sync_free(ReplicaSync *sync);

KeyMap replica_sync_new_map(const ReplicaSync *sync);
Spool replica_sync_new_spool(const ReplicaSync *sync);

/* Reads the progress of the way up, and how far the replica has been sequenced. Finds a gap. Writes no rows.
 */
MUST_CHECK bool replica_sync_look(ReplicaSync *sync, Error *error);

/* The synchpoints after `position` that may hold changes of this pair; empty where there are none. */
Range replica_sync_range(const Pair *pair, int64_t position, int64_t through);
/* Whether the replica's application has made a change after `position`. */
MUST_CHECK bool replica_sync_has_changes(ReplicaSync *sync, int64_t position, bool *any, Error *error);

/* In a transaction at the master. `moved` is to replace `up` once that has committed. */
MUST_CHECK bool replica_sync_write_progress(ReplicaSync *sync, int64_t through, ProgressRow *moved,
                                            Error *error);

/* The master's changes of the pair's table, whoever made them, within the member's predicate. */
ChangeScan replica_sync_scan_master(const ReplicaSync *sync, const Pair *pair, ImageVisitor *visit,
                                    void *context);
/* The changes that the replica's application has made. */
ChangeScan replica_sync_scan_replica(const ReplicaSync *sync, const Pair *pair, ImageVisitor *visit,
                                     void *context);

#endif
