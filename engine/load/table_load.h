/* Reads all rows of one table of a write set: into its target, or to compare them with what that holds. */
#ifndef DPR_ENGINE_LOAD_TABLE_LOAD_H
#define DPR_ENGINE_LOAD_TABLE_LOAD_H

#include "engine/write/write_set.h"

/* Inserts them all, in the caller's transaction. */
MUST_CHECK bool table_load_insert_all(WriteSet *write_set, TableWrite *table_write, Error *error);

/* Makes the delta the difference between what the table holds and what it is to hold: the source's rows for a
 * load, else those of the delta. */
MUST_CHECK bool table_load_compare(WriteSet *write_set, TableWrite *table_write, Error *error);
/* The same comparison into `differences`, for checking a table after it was written. */
MUST_CHECK bool load_find_differences(WriteSet *write_set, TableWrite *table_write, Delta *differences,
                                      Error *error);

MUST_CHECK bool table_load_target_is_empty(const Mapping *mapping, bool *empty, Error *error);
/* For a progress bar: 0 where nobody is looking. */
MUST_CHECK bool table_load_estimate(Session *reader, const Mapping *mapping, int64_t *rows, Error *error);

/* Fills a table without decoding its rows, where the two servers are of one engine and no value changes. */

/*
 * Unless it sets `relayed`, nothing has been written. That is also the outcome where the target refuses a
 * row: the usual way then meets the same row, and can name it.
 */
MUST_CHECK bool relay_try(WriteSet *write_set, TableWrite *table_write, bool *relayed, Error *error);

/* Lays rows over those that a table has, for --append and --upsert. Only the rows with their keys are read.
 */

/* The delta holds the source's rows as inserts, and becomes the changes that they make. */
MUST_CHECK bool load_match_existing(WriteSet *write_set, TableWrite *table_write, Error *error);

/* A read of several source tables as they stood at one moment, beside whatever writes go on. */

/*
 * Begins a read on `reader` and locks the tables, without taking the snapshot yet: the reader's next query
 * does. The locks come first because a TRUNCATE that commits after the snapshot would still empty the table
 * for it. Afterwards the caller rolls the reader back, unless this failed.
 */
MUST_CHECK bool table_load_begin_snapshot(Session *reader, Mappings mappings, Error *error);

#endif
