/* A run of a replica's units at the master: written if nothing speaks against it, else recorded. */
#ifndef DPR_ENGINE_REPLICA_TRIAL_H
#define DPR_ENGINE_REPLICA_TRIAL_H

#include "engine/replica/conflict_writer.h"

typedef struct Trial {
    Exchange *exchange;
    const Parcel *parcel;
    Range run;
    bool several;        /* the run has more than one unit */
    const KeyMap *shown; /* for a retry; else NULL */
    Conflict conflict;   /* under which it is recorded, if it is */

    /* What came of it. */
    Arena arena;
    Tally *tallies; /* for each pair */
    Rejection code;
    const char *cause; /* of the rejection, or of the overruling */
    KeyMap obstacles;  /* for parcel_single_out(): rows for which several units were lost, as far as they are
                          known */
} Trial;

/*
 * These two need a transaction at the master. The first may leave constraints for the commit to check. It
 * takes several units only where each of them would have been taken alone, and just as it is.
 */
MUST_CHECK bool trial_write(Trial *trial, Error *error);
/* After trial_was_lost(): keeps every row of the unit, with the master's. */
MUST_CHECK bool trial_record(Trial *trial, Error *error);

/* Whether trial_write(), or the commit after it, has failed for the run's own sake. The error is then taken
 * over. */
bool trial_was_lost(Trial *trial, Error *error);
void trial_free(Trial *trial);

#endif
