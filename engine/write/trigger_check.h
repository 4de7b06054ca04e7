/*
 * Checks, before the commit, that a table holds what dpr has written to it, where the target's triggers could
 * have changed that. The rows that it should hold are added up, and those that it does hold are taken away.
 */
#ifndef DPR_ENGINE_WRITE_TRIGGER_CHECK_H
#define DPR_ENGINE_WRITE_TRIGGER_CHECK_H

#include "dialects/session.h"
#include "dialects/user_triggers.h"
#include "engine/write/write_set.h"

/*
 * Before any write. With `all_rows`, and for a load or a table without a key, the whole table is read now and
 * at the end. Otherwise only the written rows are read back. `triggers` names those that could be at fault.
 */
MUST_CHECK bool trigger_check_start(WriteSet *write_set, TableWrite *table_write, const TextList *triggers,
                                    bool all_rows, Error *error);

/* These four do nothing for a table write that is not being checked. The first two come before the writes. */
MUST_CHECK bool trigger_check_expect_delta(WriteSet *write_set, TableWrite *table_write, Error *error);
MUST_CHECK bool trigger_check_expect_rows(const TableWrite *table_write, const Rows *inserted, Error *error);
/* After a replay, which has also written the keys whose changes cancelled. */
void trigger_check_expect_settled(const TableWrite *table_write);
/* Fails with MSG_TARGET_TRIGGER. */
MUST_CHECK bool trigger_check_finish(WriteSet *write_set, TableWrite *table_write, Error *error);

void trigger_check_free(TableWrite *table_write);

/* Finds, from their text, which tables some triggers may write. It errs on the side of too many. */

/* The names are in lower case, and without their schemas. */
typedef struct TriggerWrite {
    const char *table;
    TextList columns; /* those that an UPDATE sets; empty for any other write */
} TriggerWrite;

typedef struct TriggerWrites {
    TriggerWrite *items;
    size_t count;
    bool anything; /* some code could not be read, or builds its statements as it runs */
} TriggerWrites;

/* Follows the routines that the trigger calls, the views that it writes, and the triggers that it sets off.
 */
MUST_CHECK bool trigger_writes_find(Session *session, const UserTrigger *trigger, Arena *arena,
                                    TriggerWrites *writes, Error *error);
/* Whether they may add or delete rows of the table, or change one of these columns. */
bool trigger_writes_reach(const TriggerWrites *writes, const char *table, const TextList *columns);

#endif
