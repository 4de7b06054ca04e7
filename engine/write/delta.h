/* The net changes of one table, as the target will hold them, waiting in a spool to be written. */
#ifndef DPR_ENGINE_WRITE_DELTA_H
#define DPR_ENGINE_WRITE_DELTA_H

#include "engine/mapping/mapping.h"
#include "engine/write/rejects.h"

typedef enum DeltaKind {
    DELTA_INSERT,
    DELTA_UPDATE,
    DELTA_RESPELL, /* an update whose key stays equal but changes its bytes, as 1.0 to 1.00 */
    DELTA_DELETE,
    DELTA_ADD, /* copies of a row that has no key */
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

/* Where a net's rows are from. Those of the source still have to be fitted. */
typedef enum DeltaInput {
    INPUT_SOURCE_ROWS,
    INPUT_FITTED_ROWS,
    INPUT_MERGE_ROWS /* likewise, and each plus is a row that the source has, also where it has cancelled */
} DeltaInput;

/* Sees each change as the source has it, and returns how many of its copies to write. Deletes are below zero.
 */
typedef struct RowFilter {
    int64_t (*copies)(void *context, const Value *row, int64_t copies); /* NULL for no filter */
    void *context;
} RowFilter;

/* Where the changes of one table go. */
typedef struct DeltaOutput {
    Delta *delta;
    Spool *spool;
    const Mapping *mapping;
    Rejects *rejects; /* takes the rows that do not fit; with NULL they are refused */
    RowFilter filter;
} DeltaOutput;

/* Drains the net. Two rows left under one key are MSG_DUPLICATE_KEY. A key that is held is not deleted. */
MUST_CHECK bool delta_fill(DeltaOutput output, Net *net, DeltaInput space, Error *error);
/* The same for any other supply of changes, which ends as net_next() does. */
typedef bool ChangeSupply(void *context, NetChange *change, Error *error);
MUST_CHECK bool delta_fill_from(DeltaOutput output, ChangeSupply *supply, void *context, DeltaInput space,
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
