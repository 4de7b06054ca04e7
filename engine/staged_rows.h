/*
 * The rows of source tables, kept in a temporary file between their read and their load.
 *
 * Rows are only ever appended, in segments. A change of a row that is there already is noted in a map, and
 * takes effect when the rows are read back. So does a change of the table's columns.
 */
#ifndef DPR_ENGINE_STAGED_ROWS_H
#define DPR_ENGINE_STAGED_ROWS_H

#include "base/batch.h"
#include "base/keymap.h"
#include "base/spool.h"

/* What the tables of one load share. One table at a time is added to. */
typedef struct Stage {
    Spool spool;
    uint64_t committed; /* the rows after this size of the spool belong to no table yet */
    int64_t uncommitted_rows;
    KeyMap changes;
    size_t map_bytes;
    uint64_t tables; /* how many were started */
    Buffer packed;
} Stage;

/* Where a column's values are in the rows of a segment. */
typedef struct StagedColumn {
    size_t place; /* NOT_FOUND where they all have `value` */
    Value value;
} StagedColumn;

typedef struct StagedSegment {
    SpoolRange range;
    uint64_t generation;
    size_t width;
    const StagedColumn *columns; /* NULL where it has the table's present columns */
} StagedSegment;

typedef struct StagedRows {
    Stage *shared;
    Arena arena;
    uint64_t seed; /* of its digests */
    size_t width;
    const bool *identifies; /* for each column */
    bool keyed;             /* otherwise rows may have copies, and all their values identify them */
    struct {
        StagedSegment *items;
        size_t count;
    } segments;
    uint64_t generation;
    int64_t added;
    int64_t removed;
    const StagedColumn *output; /* the columns that a reader gets; NULL for the first of the table's own */
} StagedRows;

Stage stage_make(size_t memory_limit);
/* Forgets the uncommitted rows. */
void stage_rollback(Stage *stage);
/* Gives back the space after `end`, which is the greatest staged_rows_end() of the tables that are left. */
void stage_shrink(Stage *stage, uint64_t end);
void stage_free(Stage *stage);

/* `identifies` is copied. */
StagedRows staged_rows_make(Stage *stage, size_t width, const bool *identifies, bool keyed);
/* For a progress bar. */
int64_t staged_rows_estimate(const StagedRows *rows);
uint64_t staged_rows_end(const StagedRows *rows);
void staged_rows_free(StagedRows *rows);

/* The row counts once it is committed. */
MUST_CHECK bool staged_rows_add(const StagedRows *rows, const Value *row, Error *error);
void staged_rows_commit(StagedRows *rows);

/* The digest of the values that identify the row. `scratch` is overwritten. */
Digest staged_rows_identify(const StagedRows *rows, const Value *row, Buffer *scratch);
/* Call it before a series of changes. */
void staged_rows_begin_changes(StagedRows *rows);
/* With a key: removes its row, unless that is added in this series. */
MUST_CHECK bool staged_rows_remove_key(StagedRows *rows, Digest key, Error *error);
/* Without one: removes so many copies of a row. */
MUST_CHECK bool staged_rows_remove_copies(StagedRows *rows, Digest row, int64_t copies, Error *error);
/* Reads a table without a key, to see whether it had all the copies that were removed. */
MUST_CHECK bool staged_rows_check_removed(const StagedRows *rows, bool *had_all, Error *error);

/*
 * Gives the table other columns, each of them an earlier one or a constant. The key must keep its columns and
 * their order. A table without a key may have had no row removed.
 */
void staged_rows_reshape(StagedRows *rows, const StagedColumn *columns, size_t width, const bool *identifies);

/* Any number of threads may read at once, while nothing is added. */
typedef struct StagedReader {
    const StagedRows *rows;
    size_t segment;
    SpoolReader records;
    Value *stored;
    Value *row;
    Buffer scratch;
    KeyMap dropped; /* copies of rows without a key */
    int64_t dropped_rows;
} StagedReader;

StagedReader staged_reader_make(const StagedRows *rows);
/* As cursor_fetch(). */
MUST_CHECK bool staged_reader_fetch(StagedReader *reader, Batch *batch, bool *done, Error *error);
void staged_reader_free(StagedReader *reader);

#endif
