/*
 * Pruning: deletes the changes, units and passes that no set needs any more. Writes nothing where there are
 * none.
 */
#ifndef DPR_ENGINE_CAPTURE_PRUNE_H
#define DPR_ENGINE_CAPTURE_PRUNE_H

#include "dialects/session.h"

MUST_CHECK bool prune_changes(Session *source, Error *error);

#endif
