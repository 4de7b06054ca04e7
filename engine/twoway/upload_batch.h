/* Some units of a replica, fetched once, so that any run of them can be tried at the master again and again.
 */
#ifndef DPR_ENGINE_TWOWAY_UPLOAD_BATCH_H
#define DPR_ENGINE_TWOWAY_UPLOAD_BATCH_H

#include "engine/capture/change.h"
#include "engine/twoway/replica_sync.h"

typedef struct UploadBatch {
    Range range;
    bool ends_at_gap; /* the next unit holds what a trigger could not record */
    size_t pairs;
    Arena arena;
    Spool spool;
    uint64_t **ends; /* for each pair, where in the spool each synchpoint of the range ends; NULL where it has
                        no images */
    bool *occupied;  /* for each synchpoint: the application has changed something */
    bool *alone;     /* likewise: it would be lost in any run with others */
} UploadBatch;

/* The application's next units after the progress of the way up. Free it also after a failure. */
MUST_CHECK bool upload_batch_fetch(UploadBatch *upload, ReplicaSync *sync, Error *error);
/* The rows of a kept conflict, as a unit with the synchpoint 1. `shown` gets a hash of each row's master
 * image. */
MUST_CHECK bool upload_batch_recall(UploadBatch *upload, ReplicaSync *sync, const char *id, KeyMap *shown,
                                    Error *error);
void upload_batch_free(UploadBatch *upload);

/* Which of the units that change a row must go alone. */
typedef enum Isolation {
    ISOLATION_NONE,
    ISOLATION_FIRST,
    ISOLATION_ALL
} Isolation;

/* `rows` has a Isolation for the identities of some rows, and is used up. */
MUST_CHECK bool upload_batch_single_out(UploadBatch *upload, const Pairs *pairs, Range run, KeyMap *rows,
                                        Error *error);
/* The run after `position`: one unit that goes alone, or up to `most` others. `count` is how many it has. */
Range upload_batch_run(const UploadBatch *upload, int64_t position, size_t most, size_t *count);
bool upload_batch_has_images(const UploadBatch *upload, size_t pair, Range run);
MUST_CHECK bool upload_batch_each(const UploadBatch *upload, size_t pair, size_t width, Range run,
                                  ImageVisitor *visit, void *context, Error *error);

/* What `shown` holds for an image, or for none. Never 0. */
uint64_t upload_batch_hash_image(const char *image);

/* The net changes that a run of units makes to one table, each beside the row that the master has now. */

/* The rows are NULL where there is none. */
typedef struct Change {
    const Value *before; /* these two as the replica has them */
    const Value *after;
    const Value *master;
    Digest identity;
    const char *flaw; /* why the master cannot tell which row is meant; or NULL */
} Change;

typedef struct ChangeCursor {
    ReplicaSync *sync;
    Pair *pair;
    bool to_write;  /* the master's rows are locked, and one key's spellings count as one */
    bool cancelled; /* the changes of some key add up to nothing, and are left out */

    Arena arena;
    Net *net;
    Batch keys; /* its arena holds the batch's rows too */
    struct {
        Change *items;
        size_t count;
    } batch;
    size_t next;
} ChangeCursor;

/* Close it also after a failure. The master must be in a transaction. */
MUST_CHECK bool change_cursor_open(ChangeCursor *cursor, ReplicaSync *sync, const UploadBatch *upload,
                                   size_t index, Range run, bool to_write, Error *error);
/* `change` becomes NULL at the end. It lasts until the next call. */
MUST_CHECK bool change_cursor_next(ChangeCursor *cursor, const Change **change, Error *error);
void change_cursor_close(ChangeCursor *cursor);

#endif
