/*
 * Under --skip-bad-rows: finds the rows that refer to one which the target lacks, such as one that was
 * skipped. The server would say so only at the commit where it defers the foreign key, and then name no row.
 */
#ifndef DPR_ENGINE_LOAD_ORPHANS_H
#define DPR_ENGINE_LOAD_ORPHANS_H

#include "engine/load/writer.h"

/* Gives each transfer that skips rows its `parents`. All must be bound. */
void orphans_prepare(const Job *job);
/* Takes them out of the rows, each of which starts with an after image, and rejects them. */
MUST_CHECK bool orphans_drop(const Writer *writer, const Transfer *transfer, Rows *rows, Error *error);

#endif
