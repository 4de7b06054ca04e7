/* A table that gets random writes and random DDL, and remembers what a history of it must hold. */
#ifndef TESTS_SUPPORT_RANDOM_TABLE_H
#define TESTS_SUPPORT_RANDOM_TABLE_H

#include "tests/support/database.h"

typedef enum {
    TABLE_WITH_HISTORY, /* it has a key, and no DDL rewrites its values */
    TABLE_WITH_KEY,
    TABLE_WITHOUT_KEY
} RandomTableKind;

typedef struct {
    const char *name;
    bool may_refresh; /* dpr may need to read the table for it */
} SchemaChange;

typedef struct RandomTable RandomTable;

/* Creates it with some rows. The database must have a journal. */
RandomTable *random_table_create(Db *db, Random *rng, const char *name, RandomTableKind kind);
/* A few transactions of one write each. */
void random_table_write(RandomTable *table, Db *db, Random *rng);
/* One schema change; DPR_TEST_ONLY keeps those whose name contains its text. */
SchemaChange random_table_alter(RandomTable *table, Db *db, Random *rng);

/* How a history that has caught up falls short, or NULL. */
const char *random_table_history_difference(const RandomTable *table, Db *from, Db *to, const char *history);
/* Whether the column was added under the name of a dropped one, whose values a history still has there. */
bool random_table_is_successor(const RandomTable *table, const char *name);
/* Tells it that the history is right so far, and so that capture knows the present columns. */
void random_table_caught_up(RandomTable *table);
/* Adds a line to the statements that random_table_log() returns. */
void random_table_note(RandomTable *table, const char *line);
const char *random_table_log(const RandomTable *table);

#endif
