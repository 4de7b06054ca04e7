/*
 * Compares tables and writes their differences, as the deltas of one job. So rows are written in the order of
 * the foreign keys, a changed row is updated in place, and no action of a foreign key reaches a row unasked.
 */
#ifndef DPR_ENGINE_VERIFY_REPAIR_H
#define DPR_ENGINE_VERIFY_REPAIR_H

#include "engine/verify/diff.h"

/* In a write transaction at the target. Gives each subject its result, and its transfer a delta. */
MUST_CHECK bool repair_plan(Job *job, const DiffSetup *setup, const Subjects *subjects, Error *error);
/* Fails where the target's triggers have made a table differ again. */
MUST_CHECK bool repair_write(Job *job, const DiffSetup *setup, const Subjects *subjects, Error *error);
/* Once that has committed. */
void repair_accept(const Subjects *subjects);

#endif
