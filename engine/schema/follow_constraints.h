/*
 * Follows the indexes, keys, checks, defaults and NOT NULL of a set's sources, on the tables that dpr creates
 * in full. The target must never be stricter than the source. So a constraint is dropped before a cycle
 * writes any row, and added only when all changes that are older than it have been applied.
 *
 * Each member has a record of the elements (elements.h) that it was last given. Only the difference from that
 * is followed, so whatever an operator has added or dropped at the target stays that way. An element is
 * marked in the record before its DDL runs, and the next cycle after a kill finishes the work.
 */
#ifndef DPR_ENGINE_SCHEMA_FOLLOW_CONSTRAINTS_H
#define DPR_ENGINE_SCHEMA_FOLLOW_CONSTRAINTS_H

#include "engine/mapping/member_plan.h"

typedef struct PlannedTable {
    const Member *member;
    const MemberPlan *plan;
    const char *lineage; /* of its source */
} PlannedTable;

/* All members of a set. */
typedef struct PlannedTables {
    PlannedTable *items;
    size_t count;
} PlannedTables;

/*
 * Drops the constraints that the sources no longer have. Sets `unfinished` if there is work for the function
 * below, and then the targets must be described again. It sends no query unless a source has changed.
 */
MUST_CHECK bool follow_constraints_loosen(const Subscription *subscription, const PlannedTables *tables,
                                          bool *unfinished, Error *error);
/*
 * Drops and adds the rest. The targets must have every change that was committed before the plans were made.
 * What a target refuses is a warning, and is not tried again. After a failure, call it again later.
 */
MUST_CHECK bool follow_constraints_finish(const Subscription *subscription, const PlannedTables *tables,
                                          Error *error);

#endif
