/*
 * Alters a target table to match a SchemaDiff. It never drops a column or a row.
 *
 * Each step looks at the table as it is, and does only what is missing. So a step can be repeated after a
 * kill, or after another Apply or the user has made the same change.
 */
#ifndef DPR_ENGINE_SCHEMA_ALTER_TARGET_H
#define DPR_ENGINE_SCHEMA_ALTER_TARGET_H

#include "engine/schema/ddl.h"
#include "engine/schema/schema_diff.h"

/*
 * Renames one of several columns that have swapped names to a temporary name, in the table and in the diff's
 * rows. Without that, the table would look the same before and after. If `broken` is set, the caller must
 * store those rows and compute the diff again.
 */
MUST_CHECK bool alter_target_break_rename_cycle(SchemaDiff *diff, DdlRunner *ddl, bool *broken, Error *error);
/* Renames columns, and then calls the two functions below. It does nothing if dpr may not alter the table. */
MUST_CHECK bool alter_target_all(SchemaDiff *diff, DdlRunner *ddl, Error *error);
/* Adds the missing columns, and relaxes the constraints that would refuse the source's rows. */
MUST_CHECK bool alter_target_add_columns(SchemaDiff *diff, DdlRunner *ddl, Error *error);
/*
 * Widens column types. A copy that is about to be loaded gets exactly the new types, but for the columns that
 * it marks with `retypes_later`. If the target refuses, that is only a warning, because the values may still
 * fit.
 */
MUST_CHECK bool alter_target_widen(SchemaDiff *diff, DdlRunner *ddl, Error *error);

#endif
