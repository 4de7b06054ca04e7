/*
 * Reads all rows of one source table, either into its target table or to compare them with what that holds.
 */
#ifndef DPR_ENGINE_LOAD_TABLE_LOAD_H
#define DPR_ENGINE_LOAD_TABLE_LOAD_H

#include "engine/write/write_set.h"

/* Inserts all rows of the source, in the caller's transaction. Between servers of one engine they are relayed
 * without being decoded, if no value changes. */
MUST_CHECK bool table_load_insert_all(WriteSet *write_set, TableWrite *table_write, Error *error);

/* Makes the delta the difference between what the table holds and what it is to hold: the source's rows for a
 * load, else those of the delta. */
MUST_CHECK bool table_load_compare(WriteSet *write_set, TableWrite *table_write, Error *error);
/* The same comparison into `differences`, for checking a table after it was written. */
MUST_CHECK bool table_load_find_differences(WriteSet *write_set, TableWrite *table_write, Delta *differences,
                                            Error *error);

/* Visits the rows that a load of this mapping gets. The visitor must not use the reader. */
MUST_CHECK bool table_load_each_row(const WriteSet *write_set, const Mapping *mapping, RowVisitor *visit,
                                    void *context, Error *error);

MUST_CHECK bool table_load_target_is_empty(const Mapping *mapping, bool *empty, Error *error);
/* Estimates the source's rows for a progress bar. They are counted only if a bar is shown. */
MUST_CHECK bool table_load_estimate(Session *reader, const Mapping *mapping, int64_t *rows, Error *error);

/*
 * Locks the tables in a watched transaction that has no snapshot yet. The reader's next query takes it. The
 * locks come first because a TRUNCATE that commits after the snapshot would still empty the table for it.
 */
MUST_CHECK bool table_load_lock_all(LockWatch *watch, Session *reader, Mappings mappings, Error *error);
MUST_CHECK bool table_load_lock(LockWatch *watch, Session *reader, const Mapping *mapping, Error *error);

#endif
