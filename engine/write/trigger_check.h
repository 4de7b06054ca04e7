/*
 * Checks before the commit that a table holds what dpr has written, where the target's triggers could have
 * changed it. The expected rows are netted against the rows that are read back, and nothing may be left.
 */
#ifndef DPR_ENGINE_WRITE_TRIGGER_CHECK_H
#define DPR_ENGINE_WRITE_TRIGGER_CHECK_H

#include "engine/write/write_set.h"

/*
 * Call it before any write. With `all_rows`, and for a load or a table without a key, the whole table is read
 * now and at the end. Otherwise only the written rows are read back. `triggers` are the names for the error
 * message.
 */
MUST_CHECK bool trigger_check_start(WriteSet *write_set, TableWrite *table_write, const TextList *triggers,
                                    bool all_rows, Error *error);

/* The functions below do nothing for a table write that is not being checked. Call the first two before the
 * rows are written. */
MUST_CHECK bool trigger_check_expect_delta(WriteSet *write_set, TableWrite *table_write, Error *error);
MUST_CHECK bool trigger_check_expect_rows(const TableWrite *table_write, const Rows *inserted, Error *error);
/* Call it after a replay, which has also written the rows whose changes cancelled out. */
void trigger_check_expect_cancelled(const TableWrite *table_write);
/* Fails with MSG_TARGET_TRIGGER. */
MUST_CHECK bool trigger_check_finish(WriteSet *write_set, TableWrite *table_write, Error *error);

void trigger_check_free(TableWrite *table_write);

#endif
