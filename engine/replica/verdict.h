/* The rules by which one change of a replica is taken, merged or rejected. */
#ifndef DPR_ENGINE_REPLICA_VERDICT_H
#define DPR_ENGINE_REPLICA_VERDICT_H

#include "engine/replica/change_cursor.h"

typedef struct Verdict {
    Rejection code;
    const char *cause; /* of a rejection, or of overruling */
    bool diverged;     /* the master's row is not the one that the replica started from */
    bool overrules;    /* and is replaced all the same */
    bool by_column;    /* the columns that the replica has left alone keep the master's values */
} Verdict;

MUST_CHECK bool verdict_reach(const Exchange *exchange, const Pair *pair, const Change *change, Arena *arena,
                              Verdict *verdict, Error *error);
/* For a retry: the change is taken, unless the master has moved on from the image that `shown` has a hash of.
 */
MUST_CHECK bool verdict_review(const Pair *pair, const Change *change, const KeyMap *shown, Arena *arena,
                               Verdict *verdict, Error *error);
/* What the master's row is to become, for a change that is taken and is no delete. */
MUST_CHECK bool verdict_make_row(const Pair *pair, const Change *change, const Verdict *verdict, Value *row,
                                 Arena *arena, Error *error);

/* Brings the exchange's `others` up to date. Call it after the master's rows have been locked. */
MUST_CHECK bool verdict_note_others(Exchange *exchange, Pair *pair, Error *error);
/* Likewise its `taints`, from the conflicts that the master keeps. */
MUST_CHECK bool verdict_note_rejections(Exchange *exchange, Error *error);

#endif
