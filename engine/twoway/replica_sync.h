/* Where a replica and its master stand with each other, for one run attempt at a cycle. */
#ifndef DPR_ENGINE_TWOWAY_REPLICA_SYNC_H
#define DPR_ENGINE_TWOWAY_REPLICA_SYNC_H

#include "engine/capture/change_reader.h"
#include "engine/twoway/pair.h"

typedef struct ReplicaSync {
    const Subscription *subscription;
    Session *master;
    Session *replica;
    const char *origin;
    Arena arena;
    Pairs pairs; /* of the members whose replica table exists */

    KeyMap rejected_rows; /* the rows of rejected units that the replica has not had undone yet */
    KeyMap others;        /* what others have changed at the master, where that counts as a conflict */

    /* Only within a cycle. */
    Cycle *cycle;
    ProgressRow up;           /* as it stands at the master */
    const Pass *head;         /* the replica's; NULL where it has never captured anything */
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

/* Reads the captured changes of either side of a pair, as images. */

typedef enum Whose {
    WHOSE_ANY,
    WHOSE_OTHERS /* all but those that this set has written */
} Whose;

typedef struct Feed {
    const Subscription *subscription;
    const Pair *pair;
    Side side;
    Whose whose;
    bool keys_only; /* the other values read as NULL */
    bool in_slice;  /* of the master's, only those that the member's predicate selects */
    ImageVisitor *visit;
    void *context;
} Feed;

MUST_CHECK bool feed_read(const Feed *feed, Range range, Error *error);

/*
 * All that have committed since `horizon`, sequenced or not, and then moves it on. Where it is NULL, all
 * since the synchpoint. The session must not be in a snapshot.
 */
MUST_CHECK bool feed_read_since(const Feed *feed, int64_t synchpoint, const char **horizon, Arena *arena,
                                Error *error);

/* Those that the open transaction has made under its origin. */
MUST_CHECK bool feed_read_own(const Feed *feed, Error *error);

#endif
