/* Writes one conflict and its rows at the master, in the transaction that is open there. */
#ifndef DPR_ENGINE_REPLICA_CONFLICT_WRITER_H
#define DPR_ENGINE_REPLICA_CONFLICT_WRITER_H

#include "engine/replica/change_cursor.h"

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

#endif
