/* Finds, from their text, which tables some triggers may write. It errs on the side of too many. */
#ifndef DPR_ENGINE_LOAD_TRIGGER_WRITES_H
#define DPR_ENGINE_LOAD_TRIGGER_WRITES_H

#include "dialects/session.h"
#include "dialects/user_triggers.h"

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
