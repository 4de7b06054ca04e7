/*
 * Pruning: deletes the changes, units and passes that no set needs any more. Writes nothing where there are
 * none.
 */
#ifndef DPR_ENGINE_CAPTURE_PRUNE_H
#define DPR_ENGINE_CAPTURE_PRUNE_H

#include "dialects/session.h"

MUST_CHECK bool prune_changes(Session *source, Error *error);

/* Suspends pruning at the source until this session is closed. Its dialect must have marks. */
MUST_CHECK bool prune_hold(Session *holder, Error *error);
MUST_CHECK bool prune_is_held(Session *source, bool *is_held, Error *error);

#endif
