#include "engine/load/pass.h"

#include "engine/load/orphans.h"

typedef struct Gatherer {
    const DeltaPass *pass;
    size_t width;
    Batch batch;
} Gatherer;

static bool flush(Gatherer *gatherer, Error *error)
{
    const DeltaPass *pass = gatherer->pass;
    Rows *rows = &gatherer->batch.rows;
    const bool ok = (!pass->drops_orphans || orphans_drop(pass->writer, pass->transfer, rows, error)) &&
                    (rows->count == 0 || (pass->write ? pass->write(pass->writer, pass->transfer, rows, error)
                                                      : pass->take(pass, rows, error)));
    batch_clear(&gatherer->batch);
    return ok;
}

static void copy_row(Gatherer *gatherer, Value *to, const Value *from)
{
    for (size_t i = 0; i < gatherer->width; i++)
        to[i] = value_copy(&gatherer->batch.arena, &from[i]);
}

static bool gather(void *context, const DeltaRow *row, Error *error)
{
    Gatherer *gatherer = context;
    const DeltaPass *pass = gatherer->pass;
    if (pass->wants && !pass->wants(pass, row))
        return true;

    for (int64_t left = pass->form == FORM_COUNTED ? 1 : row->copies; left > 0; left--) {
        Value *values = batch_add(&gatherer->batch);
        copy_row(gatherer, values, row->after ? row->after : row->before);
        if (pass->form == FORM_PAIRS)
            copy_row(gatherer, values + gatherer->width, row->before);
        if (pass->form == FORM_COUNTED)
            values[gatherer->width] = value_integer(row->copies);
        if (batch_is_full(&gatherer->batch) && !flush(gatherer, error))
            return false;
    }
    return true;
}

bool pass_run(const DeltaPass *pass, Error *error)
{
    const Job *job = pass->writer->job;
    const size_t width = pass->transfer->mapping.layout.width;
    const size_t extra = pass->form == FORM_PAIRS ? width : pass->form == FORM_COUNTED;
    Gatherer gatherer = {pass, width, batch_make(width + extra, job->workspace->limits.batch)};
    const bool ok =
        delta_each(&pass->transfer->delta, &job->spool, width, pass->kinds, gather, &gatherer, error) &&
        delta_each(&pass->transfer->settled, &job->spool, width, pass->kinds, gather, &gatherer, error) &&
        flush(&gatherer, error);
    batch_free(&gatherer.batch);
    return ok;
}
