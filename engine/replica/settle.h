/*
 * The one rule of the way down: every key that the master has changed, or that the replica has sent, gets the
 * master's row, unless the replica has changed it again. That is replication, compensation and repair at
 * once.
 */
#ifndef DPR_ENGINE_REPLICA_SETTLE_H
#define DPR_ENGINE_REPLICA_SETTLE_H

#include "engine/replica/exchange.h"

typedef struct Settlement {
    Exchange *exchange;
    KeyMap due;   /* the keys to settle, of all pairs */
    Spool wanted; /* their rows, as the replica is to have them */
    Spool probes; /* the spellings under which it may have them now */
    struct {
        SpoolRange wanted;
        SpoolRange probes;
    } * ranges;    /* for each pair */
    KeyMap unsent; /* the keys that wait for the way up */
} Settlement;

Settlement settlement_make(Exchange *exchange);
void settlement_free(Settlement *settlement);

/* Reads the pair's rows in the reader's snapshot, which is at `through`. Fails with MSG_GAP where only a load
 * will do. */
MUST_CHECK bool settle_fetch(Settlement *settlement, size_t index, Session *reader, int64_t through,
                             Error *error);
bool settle_has_keys(const Settlement *settlement, size_t index);

/* The rest needs a transaction at the replica. This adds to `unsent` what has committed by now. */
MUST_CHECK bool settle_note_unsent(Settlement *settlement, size_t index, Error *error);
/* Makes the transfer's delta what the replica lacks. */
MUST_CHECK bool settle_compare(Settlement *settlement, size_t index, Job *job, Transfer *transfer,
                               Error *error);

#endif
