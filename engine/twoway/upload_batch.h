/*
 * A batch of a replica's changes that wait for upload. It is read from the replica once, so that any run of
 * its units can be tried at the master repeatedly.
 *
 * A unit is what the master accepts or rejects whole: one transaction of the replica, or several where its
 * triggers cannot see where a transaction ends. Each has its own synchpoint. A run is a range of units.
 */
#ifndef DPR_ENGINE_TWOWAY_UPLOAD_BATCH_H
#define DPR_ENGINE_TWOWAY_UPLOAD_BATCH_H

#include "engine/capture/source.h"
#include "engine/twoway/replica_sync.h"

typedef struct UploadBatch {
    Range range;
    bool ends_at_gap; /* the unit after `range` holds a change that a trigger could not record */
    size_t pairs;
    Arena arena;
    Spool spool;
    uint64_t **ends; /* for each pair, where in the spool each synchpoint of the range ends; NULL where it has
                        no images */
    bool *occupied;  /* for each synchpoint: the replica's application changed something in it */
    bool *alone;     /* for each synchpoint: its unit would fail any longer run, so it is sent alone */
} UploadBatch;

/* Reads the next units that have not been uploaded. Free the batch also after a failure. */
MUST_CHECK bool upload_batch_fetch(UploadBatch *upload, ReplicaSync *sync, Error *error);
/*
 * Reads the rows of a logged conflict, as one unit with the synchpoint 1. For each row, `shown` gets the
 * conflict_hash_image() of the master's row as it was logged.
 */
MUST_CHECK bool upload_batch_from_conflict(UploadBatch *upload, ReplicaSync *sync, const char *id,
                                           KeyMap *shown, Error *error);
void upload_batch_free(UploadBatch *upload);

/* Which of the units that change a row must be sent alone. */
typedef enum UnitIsolation {
    ISOLATION_NONE,
    ISOLATION_FIRST,
    ISOLATION_ALL
} UnitIsolation;

/*
 * Marks the units of the run that must be sent alone. `rows` maps row identities to an UnitIsolation, and is
 * changed.
 */
MUST_CHECK bool upload_batch_isolate(UploadBatch *upload, const Pairs *pairs, Range run, KeyMap *rows,
                                     Error *error);
/*
 * The next run after `position`: one unit that is sent alone, or up to `most` others. `count` gets their
 * number.
 */
Range upload_batch_run(const UploadBatch *upload, int64_t position, size_t most, size_t *count);
bool upload_batch_has_images(const UploadBatch *upload, size_t pair, Range run);

/* ---- The net changes of a run to one table, each with the row that the master has now ---- */

typedef struct UploadCursor {
    ReplicaSync *sync;
    Pair *pair;
    bool to_write;  /* the master's rows are locked, and one key's spellings count as one */
    bool cancelled; /* some key's changes cancel each other, and were left out */

    Arena arena;
    Net *net;
    Batch keys; /* its arena also holds the rows of `batch` */
    struct {
        ReplicaChange *items;
        size_t count;
    } batch;
    size_t next;
} UploadCursor;

/* Close it also after a failure. The master must be in a transaction. */
MUST_CHECK bool upload_cursor_open(UploadCursor *cursor, ReplicaSync *sync, const UploadBatch *upload,
                                   size_t index, Range run, bool to_write, Error *error);
/* `change` is NULL at the end, and is valid until the next call. */
MUST_CHECK bool upload_cursor_next(UploadCursor *cursor, const ReplicaChange **change, Error *error);
void upload_cursor_close(UploadCursor *cursor);

#endif
