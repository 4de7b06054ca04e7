/*
 * Decides for each member whether the source's snapshot has every change since the target's synchpoint. These
 * are the gaps that a cycle looks for, but nothing is sequenced, renewed or written.
 */
#ifndef DPR_ENGINE_VERIFY_FOOTING_H
#define DPR_ENGINE_VERIFY_FOOTING_H

#include "engine/verify/inquest.h"

/* In both snapshots, after summons_read(). Dismisses the witnesses that cannot be compared. */
MUST_CHECK bool footing_find(Inquest *inquest, Error *error);

#endif
