/*
 * Makes a target table fit a schema diff, and keeps all its columns and rows.
 *
 * Each step looks at the table as it is and does only what is missing, so a run that was killed, or that a
 * rival or the user has got ahead of, is simply made again.
 */
#ifndef DPR_ENGINE_SCHEMA_ALTER_TARGET_H
#define DPR_ENGINE_SCHEMA_ALTER_TARGET_H

#include "engine/schema/ddl.h"
#include "engine/schema/schema_diff.h"

/*
 * A table whose columns have traded names looks as it did before. So one of them is first put under another
 * name, in the table and in the schema diff's rows. The caller stores those if `broken`, and finds the schema
 * diff again.
 */
MUST_CHECK bool alter_target_break_rename_cycle(SchemaDiff *diff, Ddl *ddl, bool *broken, Error *error);
/* Renames the columns, and then takes the two steps below; unless the table is not dpr's to alter. */
MUST_CHECK bool alter_target_all(SchemaDiff *diff, Ddl *ddl, Error *error);
/* Adds the missing columns, and loosens what would refuse the source's rows. */
MUST_CHECK bool alter_target_add_columns(SchemaDiff *diff, Ddl *ddl, Error *error);
/* A type that the target will not change is a warning: the values may fit anyway. */
MUST_CHECK bool alter_target_widen(SchemaDiff *diff, Ddl *ddl, Error *error);

#endif
