/*
 * The conflict log, in the master's control tables: the rows of every rejected transaction, and every row
 * that conflict resolution or a refresh has overwritten. `dpr conflicts` shows it.
 */
#ifndef DPR_ENGINE_TWOWAY_CONFLICT_LOG_H
#define DPR_ENGINE_TWOWAY_CONFLICT_LOG_H

#include "catalog/conflicts.h"
#include "engine/twoway/replica_sync.h"

/* Writes one conflict and its rows, in the transaction that is open at the master. */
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

/* The conflict's code and message may be set later, before conflict_writer_close(). */
ConflictWriter conflict_writer_open(Session *master, Conflict conflict);
/* `clashes` marks a row that caused the conflict, unlike the other rows of its transaction. */
MUST_CHECK bool conflict_writer_add(ConflictWriter *writer, const Pair *pair, const ReplicaChange *change,
                                    bool clashes, Error *error);
/* Stores the conflict if `ok` and if it has rows. Returns false if `ok` is false or storing fails. */
MUST_CHECK bool conflict_writer_close(ConflictWriter *writer, bool ok, Error *error);

enum {
    CONFLICT_ID_DIGITS = 12
};

/*
 * After a gap in a replica's capture, it is unknown which rows its users have written. So before a refresh
 * replaces them, this logs all rows that differ from the master's as one conflict, except those that are only
 * out of date. It moves the upload's progress to the replica's newest position.
 *
 * The replica must be locked, and `reader` must be in the refresh's snapshot.
 */
MUST_CHECK bool conflict_log_differences(ReplicaSync *sync, Session *reader, Error *error);

/* Adds the rows of newly rejected units to the ConflictState, and counts those units in `sync->rejected`. */
MUST_CHECK bool conflict_log_read_rejections(ReplicaSync *sync, Error *error);

#endif
