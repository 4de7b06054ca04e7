/*
 * Makes a target table fit a drift, and keeps all its columns and rows.
 *
 * Each step looks at the table as it is and does only what is missing, so a run that was killed, or that a
 * rival or the user has got ahead of, is simply made again.
 */
#ifndef DPR_ENGINE_SCHEMA_RESHAPE_H
#define DPR_ENGINE_SCHEMA_RESHAPE_H

#include "engine/schema/ddl.h"
#include "engine/schema/drift.h"

/*
 * A table whose columns have traded names looks as it did before. So one of them is first put under another
 * name, in the table and in the drift's rows. The caller stores those if `broken`, and finds the drift again.
 */
MUST_CHECK bool reshape_break_ring(Drift *drift, Ddl *ddl, bool *broken, Error *error);
/* Renames the columns, and then takes the two steps below; unless the table is not dpr's to alter. */
MUST_CHECK bool reshape_all(Drift *drift, Ddl *ddl, Error *error);
/* Adds the missing columns, and loosens what would refuse the source's rows. */
MUST_CHECK bool reshape_fit(Drift *drift, Ddl *ddl, Error *error);
/* A type that the target will not change is a warning: the values may fit anyway. */
MUST_CHECK bool reshape_widen(Drift *drift, Ddl *ddl, Error *error);

#endif
