/* Writes batches of fitted rows to the tables of a write set. */
#ifndef DPR_ENGINE_WRITE_WRITER_H
#define DPR_ENGINE_WRITE_WRITER_H

#include "base/sorter.h"
#include "engine/write/write_set.h"

/* Adds the table, and advice, to the error of a write. Returns false. */
bool writer_fail(const Writer *writer, const TableWrite *table_write, Error *error);

/* The plain statement. `changed` may be NULL. */
MUST_CHECK bool writer_write(Writer *writer, const TableWrite *table_write, const RowDesc *row_desc,
                             WriteKind kind, const Rows *rows, int64_t *changed, Error *error);

/* These count in the table write's row counts what they had to rework. */
MUST_CHECK bool writer_insert(Writer *writer, TableWrite *table_write, const Rows *rows, Error *error);
MUST_CHECK bool writer_update(Writer *writer, TableWrite *table_write, const Rows *rows, Error *error);
/* Each row is the after image and then the before image. The row keeps its identity, even where the key
 * changes. */
MUST_CHECK bool writer_change(Writer *writer, TableWrite *table_write, const Rows *pairs, Error *error);
MUST_CHECK bool writer_delete(Writer *writer, TableWrite *table_write, const Rows *rows, Error *error);
/* Each row is followed by the number of its copies. */
MUST_CHECK bool writer_remove(Writer *writer, TableWrite *table_write, const Rows *rows, Error *error);

/* One pass over a table write's deltas, which gathers the rows of some kinds into batches. */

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
    bool (*wants)(const DeltaScan *pass, const DeltaRow *row); /* NULL for every row */
    bool drops_orphans;
    /* One of these two. */
    bool (*write)(Writer *writer, TableWrite *table_write, const Rows *rows, Error *error);
    bool (*take)(const DeltaScan *pass, const Rows *rows, Error *error);
    void *context;
};

MUST_CHECK bool delta_scan_run(const DeltaScan *pass, Error *error);
/* Gives the batches to the dialect's `write_all` instead. */
MUST_CHECK bool delta_scan_write_all(const DeltaScan *pass, WriteKind kind, int64_t *changed, Error *error);

/*
 * Writes all of a delta's rows of one kind without waiting for the server between batches. That works where
 * no batch needs an answer about the one before, and no refusal has to name its row.
 */

bool pipeline_is_possible(const Writer *writer, const TableWrite *table_write, DeltaKind kind);
/* Does what writer_insert(), writer_update() or writer_delete() would for each batch. */
MUST_CHECK bool pipeline_write(Writer *writer, TableWrite *table_write, DeltaKind kind, Error *error);

#endif
