/* One pass over a transfer's deltas, which gathers the rows of some kinds into batches. */
#ifndef DPR_ENGINE_LOAD_PASS_H
#define DPR_ENGINE_LOAD_PASS_H

#include "engine/load/writer.h"

typedef enum BatchForm {
    FORM_ROWS,   /* the after image, else the before image; once for each copy */
    FORM_PAIRS,  /* both, as writer_change() takes them */
    FORM_COUNTED /* as writer_remove() takes them */
} BatchForm;

typedef struct DeltaPass DeltaPass;
struct DeltaPass {
    Writer *writer;
    Transfer *transfer;
    unsigned kinds;
    BatchForm form;
    bool (*wants)(const DeltaPass *pass, const DeltaRow *row); /* NULL for every row */
    bool drops_orphans;
    /* One of these two. */
    bool (*write)(Writer *writer, Transfer *transfer, const Rows *rows, Error *error);
    bool (*take)(const DeltaPass *pass, const Rows *rows, Error *error);
    void *context;
};

MUST_CHECK bool pass_run(const DeltaPass *pass, Error *error);
/* Gives the batches to the dialect's `write_all` instead. */
MUST_CHECK bool pass_write_all(const DeltaPass *pass, WriteKind kind, int64_t *changed, Error *error);

#endif
