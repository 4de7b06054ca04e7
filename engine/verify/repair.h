/*
 * Compares tables and writes their differences, as the deltas of one write set. So rows are written in the
 * order of the foreign keys, a changed row is updated in place, and no action of a foreign key reaches a row
 * unasked.
 */
#ifndef DPR_ENGINE_VERIFY_REPAIR_H
#define DPR_ENGINE_VERIFY_REPAIR_H

#include "engine/verify/compare.h"
#include "engine/write/write_set.h"

/* In a write transaction at the target. Gives each subject its result, and its table write a delta. */
MUST_CHECK bool repair_plan(WriteSet *write_set, const DiffSetup *setup, const ComparedTables *subjects,
                            Error *error);
/* Fails where the target's triggers have made a table differ again. */
MUST_CHECK bool repair_write(WriteSet *write_set, const DiffSetup *setup, const ComparedTables *subjects,
                             Error *error);
/* Once that has committed. */
void repair_accept(const ComparedTables *subjects);

/*
 * Keeps a plain repair away from the tables that a set writes. It would bring them changes that Apply is yet
 * to bring, which doubles the rows that have no key, and a replica would send them back as its own.
 */

/* Fails with MSG_REPLICATED where the control tables of either server show such a set. */
MUST_CHECK bool owner_check_none(Session *source, Session *target, Mappings mappings, Arena *arena,
                                 Error *error);

#endif
