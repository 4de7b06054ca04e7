/*
 * The rows that a block adds to a history table: each change once, in the source's order.
 *
 * An update that moves a row into or out of the member's predicate becomes an insert or a delete. An update
 * of the key becomes both, unless the table shows the old key in before images and no set reads it by key.
 */
#ifndef DPR_ENGINE_APPLY_HISTORY_H
#define DPR_ENGINE_APPLY_HISTORY_H

#include "engine/apply/member_changes.h"

/* Fills the table write's delta. `is_source` tells that other sets read the history table. */
MUST_CHECK bool history_changes(const MemberChanges *changes, bool is_source, Error *error);
/* The same for a change aggregate, whose rows the source computes. */
MUST_CHECK bool aggregate_changes(const MemberChanges *changes, Error *error);

#endif
