/*
 * The rows that a block adds to a history table: each change once, in the source's order.
 *
 * An update that takes a row into or out of the member's predicate is an insert or a delete there. One that
 * changes the key is both, unless the table shows the old key in before images and nothing reads it by key.
 */
#ifndef DPR_ENGINE_APPLY_HISTORY_H
#define DPR_ENGINE_APPLY_HISTORY_H

#include "engine/capture/change_reader.h"

/* Fills the member's delta. `is_source` tells that the history table is registered. */
MUST_CHECK bool history_changes(const Fetch *fetch, bool is_source, Error *error);

/* A change aggregate's rows for one cycle. The source server computes them, on the frame of the changes. */

/* Fills the member's delta. */
MUST_CHECK bool aggregate_changes(const Fetch *fetch, Error *error);

#endif
