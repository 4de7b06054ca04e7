/*
 * Checks, before the commit, that a table holds what dpr has written to it, where the target's triggers could
 * have changed that. The rows that it should hold are added up, and those that it does hold are taken away.
 */
#ifndef DPR_ENGINE_LOAD_TRIGGER_CHECK_H
#define DPR_ENGINE_LOAD_TRIGGER_CHECK_H

#include "engine/load/job.h"

/*
 * Before any write. With `all_rows`, and for a load or a table without a key, the whole table is read now and
 * at the end. Otherwise only the written rows are read back. `triggers` names those that could be at fault.
 */
MUST_CHECK bool trigger_check_start(Job *job, Transfer *transfer, const TextList *triggers, bool all_rows,
                                    Error *error);

/* These four do nothing for a transfer that is not being checked. The first two come before the writes. */
MUST_CHECK bool trigger_check_expect_delta(Job *job, Transfer *transfer, Error *error);
MUST_CHECK bool trigger_check_expect_rows(const Transfer *transfer, const Rows *inserted, Error *error);
/* After a replay, which has also written the keys whose changes cancelled. */
void trigger_check_expect_settled(const Transfer *transfer);
/* Fails with MSG_TARGET_TRIGGER. */
MUST_CHECK bool trigger_check_finish(Job *job, Transfer *transfer, Error *error);

void trigger_check_free(Transfer *transfer);

#endif
