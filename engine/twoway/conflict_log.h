/* Writes one conflict and its rows at the master, in the transaction that is open there. */
#ifndef DPR_ENGINE_TWOWAY_CONFLICT_LOG_H
#define DPR_ENGINE_TWOWAY_CONFLICT_LOG_H

#include "engine/twoway/replica_sync.h"
#include "engine/twoway/upload_batch.h"

typedef struct ConflictWriter {
    Session *master;
    Conflict conflict;
    int64_t count;
    Arena arena;
    struct {
        ConflictRow *items;
        size_t count;
    } waiting;
} ConflictWriter;

/* The conflict needs its code and message only by conflict_writer_close(). */
ConflictWriter conflict_writer_open(Session *master, Conflict conflict);
MUST_CHECK bool conflict_writer_add(ConflictWriter *writer, const Pair *pair, const Change *change,
                                    bool clashes, Error *error);
/* Writes nothing for a conflict without rows, or unless `ok`. Returns `ok` unless it fails. */
MUST_CHECK bool conflict_writer_close(ConflictWriter *writer, bool ok, Error *error);

enum {
    CONFLICT_ID_DIGITS = 12
};

/* False for a row that has none. */
bool conflict_row_identity(const ConflictRow *row, Digest *identity);

/*
 * After a gap, nobody knows which of a replica's rows its users have written. So before a refresh replaces
 * them, all that differ from the master's are kept as one conflict, but for those that are merely out of
 * date.
 */

/* The replica is locked, and `reader` is in the refresh's snapshot. The way up then stands at the replica's
 * head. */
MUST_CHECK bool conflict_log_differences(ReplicaSync *sync, Session *reader, Error *error);

#endif
