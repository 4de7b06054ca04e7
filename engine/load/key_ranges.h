/*
 * Splits a table into ranges of its key, one range at a time, so that each can be read in a snapshot of its
 * own.
 *
 * The bounds are literals that the server has written, and only the server compares them with keys. One range
 * ends with `key <= bound` and the next starts with `key > bound`. So each key is in exactly one range,
 * whatever its collation, and even if the bound is not quite the key that it was made from.
 */
#ifndef DPR_ENGINE_LOAD_KEY_RANGES_H
#define DPR_ENGINE_LOAD_KEY_RANGES_H

#include "dialects/session.h"

typedef struct KeyRange {
    const char *condition; /* it calls the table by its name, without the schema; NULL for all rows */
    TextList bound;        /* where it ends, as a literal for each column; empty for the last range */
    bool misses_nulls;     /* some key has a NULL, and so is in no range */
} KeyRange;

/*
 * Finds the range of about `rows` rows that follows the bound `after`, which is empty for the first. A key
 * that cannot be split has one range. It fails as an SQL error where the server cannot compare the key's
 * type.
 */
MUST_CHECK bool key_range_next(Session *session, const Table *table, const TextList *key,
                               const TextList *after, int64_t rows, Arena *arena, KeyRange *range,
                               Error *error);

/* Chooses the size of each range, so that it takes about a tenth of a second. */
typedef struct RangePace {
    int64_t rows;
    int64_t most_rows;
    int64_t
        smaller_took; /* how long the range of half this size took; 0 if unknown, -1 once growth has ended */
} RangePace;

/* `most_rows` is 0 for no limit. */
RangePace range_pace_make(size_t most_rows);
void range_pace_note_time(RangePace *pace, int64_t took);
/* After a range had to give way. */
void range_pace_note_loss(RangePace *pace);

#endif
