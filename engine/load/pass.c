#include "engine/load/pass.h"

#include "engine/load/orphans.h"

typedef struct Gatherer {
    const DeltaPass *pass;
    size_t width;
    DeltaReader readers[2]; /* of the delta, and of what a replay has settled */
    size_t current;
    DeltaRow row;
    int64_t copies_left; /* of that row */
    Batch batch;
} Gatherer;

static Gatherer gatherer_make(const DeltaPass *pass)
{
    const Job *job = pass->writer->job;
    const Transfer *transfer = pass->transfer;
    const size_t width = transfer->mapping.layout.width;
    const size_t extra = pass->form == FORM_PAIRS ? width : pass->form == FORM_COUNTED;
    return (Gatherer){.pass = pass,
                      .width = width,
                      .readers = {delta_read(&transfer->delta, &job->spool, width, pass->kinds),
                                  delta_read(&transfer->settled, &job->spool, width, pass->kinds)},
                      .batch = batch_make(width + extra, job->workspace->limits.batch)};
}

static void gatherer_free(Gatherer *gatherer)
{
    for (size_t i = 0; i < COUNT_OF(gatherer->readers); i++)
        delta_reader_free(&gatherer->readers[i]);
    batch_free(&gatherer->batch);
}

/* Leaves no copies at the end. */
static bool find_row(Gatherer *gatherer, Error *error)
{
    const DeltaPass *pass = gatherer->pass;
    DeltaRow *row = &gatherer->row;
    while (gatherer->copies_left == 0 && gatherer->current < COUNT_OF(gatherer->readers)) {
        if (!delta_next(&gatherer->readers[gatherer->current], row, error))
            return false;
        if (!row->after && !row->before)
            gatherer->current++;
        else if (!pass->wants || pass->wants(pass, row))
            gatherer->copies_left = pass->form == FORM_COUNTED ? 1 : row->copies;
    }
    return true;
}

static void copy_row(Gatherer *gatherer, Value *to, const Value *from)
{
    for (size_t i = 0; i < gatherer->width; i++)
        to[i] = value_copy(&gatherer->batch.arena, &from[i]);
}

static void add_row(Gatherer *gatherer)
{
    const DeltaRow *row = &gatherer->row;
    Value *values = batch_add(&gatherer->batch);
    copy_row(gatherer, values, row->after ? row->after : row->before);
    if (gatherer->pass->form == FORM_PAIRS)
        copy_row(gatherer, values + gatherer->width, row->before);
    if (gatherer->pass->form == FORM_COUNTED)
        values[gatherer->width] = value_integer(row->copies);
    gatherer->copies_left--;
}

static bool gather(void *context, Rows *rows, Error *error)
{
    Gatherer *gatherer = context;
    batch_clear(&gatherer->batch);
    while (gatherer->batch.rows.count == 0 || !batch_is_full(&gatherer->batch)) {
        if (!find_row(gatherer, error))
            return false;
        if (gatherer->copies_left == 0)
            break;
        add_row(gatherer);
    }
    *rows = gatherer->batch.rows;
    return rows->count == 0 || log_may_continue(gatherer->pass->writer->job->target->log, error);
}

static bool hand_on(const DeltaPass *pass, Rows *rows, Error *error)
{
    return (!pass->drops_orphans || orphans_drop(pass->writer, pass->transfer, rows, error)) &&
           (rows->count == 0 || (pass->write ? pass->write(pass->writer, pass->transfer, rows, error)
                                             : pass->take(pass, rows, error)));
}

bool pass_run(const DeltaPass *pass, Error *error)
{
    Gatherer gatherer = gatherer_make(pass);
    bool ok = true;
    for (Rows rows; ok && (ok = gather(&gatherer, &rows, error)) && rows.count > 0;)
        ok = hand_on(pass, &rows, error);
    gatherer_free(&gatherer);
    return ok;
}

bool pass_write_all(const DeltaPass *pass, WriteKind kind, int64_t *changed, Error *error)
{
    Session *target = pass->writer->job->target;
    Gatherer gatherer = gatherer_make(pass);
    const bool ok = target->dialect->rows->write_all(target, &pass->transfer->mapping.layout, kind, gather,
                                                     &gatherer, changed, error);
    gatherer_free(&gatherer);
    return ok || writer_fail(pass->writer, pass->transfer, error);
}
