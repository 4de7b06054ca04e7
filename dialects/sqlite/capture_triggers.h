/* What the two files that write a table's triggers share: capture_triggers.c and capture_evictions.c. */
#ifndef DPR_DIALECTS_SQLITE_CAPTURE_TRIGGERS_H
#define DPR_DIALECTS_SQLITE_CAPTURE_TRIGGERS_H

#include "dialects/changes.h"
#include "dialects/sqlite/sqlite.h"

typedef struct TriggerBuilder {
    Session *session;
    Arena *arena;
    const Table *table;
    const Recording *recording;
    const char *rowid;      /* a usable name of the rowid; NULL for a table WITHOUT ROWID */
    const char *candidates; /* the table of rows that REPLACE may evict; NULL where they are not looked up */
    TextList defaulted;     /* columns of the change table that have a default, and get no value any more */
} TriggerBuilder;

typedef enum TriggerRow {
    SIDE_OLD,
    SIDE_NEW,
    SIDE_CANDIDATE /* OLD in the trigger on the candidates table */
} TriggerRow;

/* Whether the triggers' references to this column are to be renamed with it. */
bool sqlite_trigger_follows(const TriggerBuilder *b, const char *column);
/* An expression for a column of OLD or NEW, which is NULL once the table has no such column. */
const char *sqlite_trigger_value(const TriggerBuilder *b, TriggerRow side, const char *column);
/* Adds the statements that log one change. */
void sqlite_trigger_add_log(Sql *sql, const TriggerBuilder *b, Operation operation, TriggerRow side);
/* Creates a trigger on the captured table, and empties `body`. `when` is a condition, or NULL. */
MUST_CHECK bool sqlite_trigger_create(const TriggerBuilder *b, const char *suffix, const char *event,
                                      const char *when, Sql *body, Error *error);

/* Creates the candidates table and its triggers. They must be newer than the triggers that log. */
MUST_CHECK bool sqlite_create_eviction_triggers(const TriggerBuilder *b, Error *error);
/* Adds the statement by which the delete trigger removes its row from the candidates. */
void sqlite_trigger_add_forget(Sql *sql, const TriggerBuilder *b);

#endif
