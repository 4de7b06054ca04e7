/*
 * Writes batches of fitted rows to the tables of a write set, and reads a delta in such batches. merge.h
 * decides in which order they are written.
 */
#ifndef DPR_ENGINE_WRITE_WRITER_H
#define DPR_ENGINE_WRITE_WRITER_H

#include "engine/write/write_set.h"

/* Runs one kind of statement and no more. `changed` may be NULL. */
MUST_CHECK bool writer_write(Writer *writer, const TableWrite *table_write, const RowDesc *row_desc,
                             WriteKind kind, const Rows *rows, int64_t *changed, Error *error);

/* The five functions below add what they had to rework to the table write's row counts. */
MUST_CHECK bool writer_insert(Writer *writer, TableWrite *table_write, const Rows *rows, Error *error);
MUST_CHECK bool writer_update(Writer *writer, TableWrite *table_write, const Rows *rows, Error *error);
/* Each row is the after image and then the before image. The row keeps its identity, even where the key
 * changes. */
MUST_CHECK bool writer_change(Writer *writer, TableWrite *table_write, const Rows *pairs, Error *error);
MUST_CHECK bool writer_delete(Writer *writer, TableWrite *table_write, const Rows *rows, Error *error);
/* Each row is followed by the number of its copies. */
MUST_CHECK bool writer_remove(Writer *writer, TableWrite *table_write, const Rows *rows, Error *error);

/* ---- Reading a table write's deltas in batches ---- */

typedef enum BatchForm {
    FORM_ROWS,   /* the after image, else the before image; once for each copy */
    FORM_PAIRS,  /* both, as writer_change() takes them */
    FORM_COUNTED /* as writer_remove() takes them */
} BatchForm;

typedef struct DeltaScan DeltaScan;
struct DeltaScan {
    Writer *writer;
    TableWrite *table_write;
    unsigned kinds;
    BatchForm form;
    bool (*wants)(const DeltaScan *scan, const DeltaRow *row); /* NULL for every row */
    bool drops_orphans;                                        /* see orphans_drop() */
    const Delta *cancelled; /* read in the place of the table write's own; or NULL */
    /* Each batch goes to one of these two. */
    bool (*write)(Writer *writer, TableWrite *table_write, const Rows *rows, Error *error);
    bool (*take)(const DeltaScan *scan, const Rows *rows, Error *error);
    void *context;
};

MUST_CHECK bool delta_scan_run(const DeltaScan *scan, Error *error);

/* ---- Pipelining ---- */

/* Whether the delta's rows of this kind can be written without waiting for the server between batches. That
 * needs no batch to depend on the result of the one before, and no error to name its row. */
bool writer_can_pipeline(const Writer *writer, const TableWrite *table_write, DeltaKind kind);
/* Does what writer_insert(), writer_update() or writer_delete() would for each batch. */
MUST_CHECK bool writer_pipeline(Writer *writer, TableWrite *table_write, DeltaKind kind, Error *error);

#endif
