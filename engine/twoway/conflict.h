/* The rules by which one change of a replica is taken, merged or rejected. */
#ifndef DPR_ENGINE_TWOWAY_CONFLICT_H
#define DPR_ENGINE_TWOWAY_CONFLICT_H

#include "engine/twoway/upload_batch.h"

typedef struct Resolution {
    Rejection code;
    const char *cause; /* of a rejection, or of overruling */
    bool diverged;     /* the master's row is not the one that the replica started from */
    bool overrules;    /* and is replaced all the same */
    bool by_column;    /* the columns that the replica has left alone keep the master's values */
} Resolution;

MUST_CHECK bool conflict_decide(const ReplicaSync *sync, const Pair *pair, const Change *change, Arena *arena,
                                Resolution *resolution, Error *error);
/* For a retry: the change is taken, unless the master has moved on from the image that `shown` has a hash of.
 */
MUST_CHECK bool conflict_decide_retry(const Pair *pair, const Change *change, const KeyMap *shown,
                                      Arena *arena, Resolution *resolution, Error *error);
/* What the master's row is to become, for a change that is taken and is no delete. */
MUST_CHECK bool conflict_make_row(const Pair *pair, const Change *change, const Resolution *resolution,
                                  Value *row, Arena *arena, Error *error);

/* Brings the replica sync's `others` up to date. Call it after the master's rows have been locked. */
MUST_CHECK bool conflict_note_master_changes(ReplicaSync *sync, Pair *pair, Error *error);
/* Likewise its `rejected_rows`, from the conflicts that the master keeps. */
MUST_CHECK bool conflict_note_rejections(ReplicaSync *sync, Error *error);

#endif
