/*
 * Decides for each member whether the source's snapshot has every change since the target's synchpoint. These
 * are the gaps that a cycle looks for, but nothing is sequenced, renewed or written.
 */
#ifndef DPR_ENGINE_VERIFY_GAPS_H
#define DPR_ENGINE_VERIFY_GAPS_H

#include "engine/verify/attempt.h"

/* In both snapshots, after attempt_read(). Sets aside the candidates that cannot be compared. */
MUST_CHECK bool gaps_find(Attempt *attempt, Error *error);

#endif
