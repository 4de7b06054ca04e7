/*
 * The value that a new column has in the rows that are older than it. A target gives its own rows that value
 * through the column's default, and so needs no load.
 */
#ifndef DPR_ENGINE_SCHEMA_COLUMN_FILL_H
#define DPR_ENGINE_SCHEMA_COLUMN_FILL_H

#include "engine/schema/schema_diff.h"

/* Has the source work out the change's `fill`. Clears that if it gives no value of the column's type. */
MUST_CHECK bool column_fill_read(const SchemaDiff *diff, ColumnChange *change, Value *fill, Error *error);
/*
 * Tells whether the target's column holds exactly that value. One row shows it for a column that was just
 * added. All are read where it was there already, as after a run that was killed.
 */
MUST_CHECK bool column_fill_check(const SchemaDiff *diff, const ColumnChange *change, Value fill,
                                  bool *filled, Error *error);

#endif
