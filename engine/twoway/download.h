/* The way down: one transaction at the replica, which settles keys, loads what needs a load, and moves its
 * progress row. */
#ifndef DPR_ENGINE_TWOWAY_DOWNLOAD_H
#define DPR_ENGINE_TWOWAY_DOWNLOAD_H

#include "engine/apply/block.h"
#include "engine/twoway/replica_sync.h"

/*
 * Writes a block that has been started. With `held`, the caller has the replica in a transaction that keeps
 * its application out, and has sent all its changes. Without, this commits.
 */
MUST_CHECK bool download_changes(ReplicaSync *sync, Block *block, bool held, Error *error);

/*
 * The one rule of the way down: every key that the master has changed, or that the replica has sent, gets the
 * master's row, unless the replica has changed it again. That is replication, compensation and repair at
 * once.
 */

typedef struct DownloadKeys {
    ReplicaSync *sync;
    KeyMap due;   /* the keys to settle, of all pairs */
    Spool wanted; /* their rows, as the replica is to have them */
    Spool probes; /* the spellings under which it may have them now */
    struct {
        SpoolRange wanted;
        SpoolRange probes;
    } * ranges;    /* for each pair */
    KeyMap unsent; /* the keys that wait for the way up */
} DownloadKeys;

DownloadKeys download_keys_make(ReplicaSync *sync);
void download_keys_free(DownloadKeys *download_keys);

/* Reads the pair's rows in the reader's snapshot, which is at `through`. Fails with MSG_GAP where only a load
 * will do. */
MUST_CHECK bool settle_fetch(DownloadKeys *download_keys, size_t index, Session *reader, int64_t through,
                             Error *error);
bool settle_has_keys(const DownloadKeys *download_keys, size_t index);

/* The rest needs a transaction at the replica. This adds to `unsent` what has committed by now. */
MUST_CHECK bool settle_note_unsent(DownloadKeys *download_keys, size_t index, Error *error);
/* Makes the table write's delta what the replica lacks. */
MUST_CHECK bool settle_compare(DownloadKeys *download_keys, size_t index, WriteSet *write_set,
                               TableWrite *table_write, Error *error);

/* Sees, before the way down commits, that the replica holds what it was to get, and that nothing else has
 * changed. */

/* Fails as ERROR_BUSY where the application has meanwhile changed a row that was written. */
MUST_CHECK bool audit_races(DownloadKeys *download_keys, Block *block, Error *error);
/* Fails with MSG_REPLICA_TRIGGER. Call it while the origin is still set. */
MUST_CHECK bool audit_triggers(DownloadKeys *download_keys, Block *block, Error *error);
/* As pair_check_key(), for the tables that were loaded. */
MUST_CHECK bool audit_loaded_keys(Block *block, Error *error);

#endif
