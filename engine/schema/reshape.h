/*
 * Makes a target table fit a drift, and keeps all its columns and rows.
 *
 * Each step looks at the table as it is and does only what is missing, so a run that was killed, or that a
 * rival or the user has got ahead of, is simply made again.
 */
#ifndef DPR_ENGINE_SCHEMA_RESHAPE_H
#define DPR_ENGINE_SCHEMA_RESHAPE_H

#include "engine/schema/drift.h"
#include "engine/schema/surgeon.h"

/* Where a shift's new name is taken, that column gets the values, and the old one stays behind. */
MUST_CHECK bool reshape_rename(Drift *drift, Surgeon *surgeon, Error *error);
/* Adds the missing columns, and loosens what would refuse the source's rows. */
MUST_CHECK bool reshape_fit(Drift *drift, Surgeon *surgeon, Error *error);
/* A type that the target will not change is a warning: the values may fit anyway. */
MUST_CHECK bool reshape_widen(Drift *drift, Surgeon *surgeon, Error *error);

#endif
