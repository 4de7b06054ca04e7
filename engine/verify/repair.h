/*
 * Repair: compares tables and writes their differences as one write set. So rows are written in foreign key
 * order, a changed row is updated in place, and no foreign key action changes other rows.
 */
#ifndef DPR_ENGINE_VERIFY_REPAIR_H
#define DPR_ENGINE_VERIFY_REPAIR_H

#include "engine/verify/compare.h"
#include "engine/write/write_set.h"

/*
 * In a write transaction at the target. Gives each table its result, and adds those that differ to the write
 * set.
 */
MUST_CHECK bool repair_plan(WriteSet *write_set, const DiffSetup *setup, const ComparedTables *tables,
                            Error *error);
/* Fails where the target's triggers have made a table differ again. */
MUST_CHECK bool repair_write(WriteSet *write_set, const DiffSetup *setup, const ComparedTables *tables,
                             Error *error);
/* After the commit: marks the tables that differed as repaired. */
void repair_accept(const ComparedTables *tables);

/*
 * Fails with MSG_REPLICATED where the control tables of either server show a set that writes one of the
 * tables. A repair outside that set would write changes that Apply writes again later, which duplicates rows
 * without a key. A replica would also upload the repair as its own change.
 */
MUST_CHECK bool repair_check_not_replicated(Session *source, Session *target, Mappings mappings, Arena *arena,
                                            Error *error);

#endif
