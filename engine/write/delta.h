/*
 * A delta is the net changes of one table, fitted to the target's types, in a spool until they are written.
 */
#ifndef DPR_ENGINE_WRITE_DELTA_H
#define DPR_ENGINE_WRITE_DELTA_H

#include "engine/mapping/mapping.h"
#include "engine/write/rejects.h"

typedef enum DeltaKind {
    DELTA_INSERT,
    DELTA_UPDATE,
    DELTA_RESPELL, /* an update whose key stays equal but changes its bytes, as 1.0 to 1.00 */
    DELTA_DELETE,
    DELTA_ADD, /* this and DELTA_REMOVE are for copies of a row that has no key */
    DELTA_REMOVE,
    DELTA_KINDS
} DeltaKind;

typedef struct DeltaRow {
    DeltaKind kind;
    Record key; /* as net_key() gives it */
    int64_t copies;
    const Value *after;  /* NULL for a delete or a removal */
    const Value *before; /* its key and watched columns; NULL for an insert or an addition */
} DeltaRow;

/* A zeroed Delta is empty. Only the newest delta of a spool can grow. */
typedef struct Delta {
    SpoolRange range;
    int64_t counts[DELTA_KINDS];
    bool moves_references; /* an update changes a column that a foreign key follows with an action */
} Delta;

/* What a net's rows are, and so whether they still have to be fitted. */
typedef enum DeltaInput {
    INPUT_SOURCE_ROWS,
    INPUT_FITTED_ROWS,
    INPUT_MERGE_ROWS /* fitted too; each plus is a row of the source, even if it has cancelled out */
} DeltaInput;

/* `copies` sees each change as the source has it, and returns how many of its copies to write. Both numbers
 * are negative for a delete. */
typedef struct RowFilter {
    int64_t (*copies)(void *context, const Value *row, int64_t copies); /* NULL for no filter */
    void *context;
} RowFilter;

/* Where the changes of one table go. */
typedef struct DeltaOutput {
    Delta *delta;
    Spool *spool;
    const Mapping *mapping;
    Rejects *rejects; /* collects the rows that do not fit; with NULL, such a row is an error */
    RowFilter filter;
} DeltaOutput;

/* Moves the net's changes into the delta. Two rows left under one key are MSG_DUPLICATE_KEY. A key that was
 * added as HELD is not deleted. */
MUST_CHECK bool delta_fill(DeltaOutput output, Net *net, DeltaInput input, Error *error);
/* The same for any other supply of changes, which ends as net_next() does. */
typedef bool ChangeSupply(void *context, NetChange *change, Error *error);
MUST_CHECK bool delta_fill_from(DeltaOutput output, ChangeSupply *supply, void *context, DeltaInput input,
                                Error *error);
/* Fits a row of the source, and adds it to a target that has no key. */
MUST_CHECK bool delta_append(DeltaOutput output, const Value *row, Error *error);
MUST_CHECK bool delta_add(Delta *delta, Spool *spool, const Mapping *mapping, const DeltaRow *row,
                          Error *error);
int64_t delta_size(const Delta *delta);

#define KIND_BIT(kind) (1U << (kind))
#define ALL_KINDS (KIND_BIT(DELTA_KINDS) - 1)

typedef struct DeltaReader {
    SpoolReader records;
    size_t width;
    unsigned kinds;
    Value *images;
} DeltaReader;

DeltaReader delta_read(const Delta *delta, const Spool *spool, size_t width, unsigned kinds);
/* The row lasts until the next call. At the end it has neither image. */
MUST_CHECK bool delta_next(DeltaReader *reader, DeltaRow *row, Error *error);
void delta_reader_free(DeltaReader *reader);

/* The row lasts until the visitor returns. */
typedef bool DeltaVisitor(void *context, const DeltaRow *row, Error *error);
MUST_CHECK bool delta_each(const Delta *delta, const Spool *spool, size_t width, unsigned kinds,
                           DeltaVisitor *visit, void *context, Error *error);

/* Whether the two rows differ in one of these target columns. */
bool delta_changes_any(const Mapping *mapping, const Value *before, const Value *after,
                       const TextList *columns);

#endif
