/* Writes one conflict and its rows at the master, in the transaction that is open there. */
#ifndef DPR_ENGINE_REPLICA_LEDGER_H
#define DPR_ENGINE_REPLICA_LEDGER_H

#include "engine/replica/docket.h"

typedef struct Ledger {
    Session *master;
    Conflict conflict;
    int64_t count;
    Arena arena;
    struct {
        ConflictRow *items;
        size_t count;
    } waiting;
} Ledger;

/* The conflict needs its code and message only by ledger_close(). */
Ledger ledger_open(Session *master, Conflict conflict);
MUST_CHECK bool ledger_add(Ledger *ledger, const Pair *pair, const Change *change, bool clashes,
                           Error *error);
/* Writes nothing for a conflict without rows, or unless `ok`. Returns `ok` unless it fails. */
MUST_CHECK bool ledger_close(Ledger *ledger, bool ok, Error *error);

enum {
    CONFLICT_ID_DIGITS = 12
};

/* False for a row that has none. */
bool ledger_read_identity(const ConflictRow *row, Digest *identity);

#endif
