#include "engine/write/writer.h"

#include "dialects/statements.h"
#include "engine/mapping/mapping.h"
#include "engine/write/foreign_keys.h"
#include "engine/write/rejects.h"

#include <stdlib.h>
#include <string.h>

static bool write_once(const Writer *writer, const RowDesc *row_desc, WriteKind kind, const Rows *rows,
                       int64_t *changed, Error *error)
{
    Session *target = writer->write_set->target;
    int64_t count = 0;
    if (writer->name_rows && !session_begin(target, ACCESS_WRITE, error))
        return false;
    bool ok = target->dialect->rows->write(target, row_desc, kind, rows, &count, error);
    if (writer->name_rows)
        ok = session_end(target, ok, error);
    *changed += ok ? count : 0;
    return ok;
}

static bool may_skip(const Writer *writer, const TableWrite *table_write, WriteKind kind, const Error *error)
{
    const Tolerance needed = error->kind == ERROR_VALUE ? TOLERATE_VALUES : TOLERATE_REPEATS;
    return table_write->rejects && writer->tolerance >= needed && error->kind != ERROR_FOREIGN_KEY &&
           (kind == WRITE_INSERT || kind == WRITE_INSERT_MISSING || kind == WRITE_UPDATE) &&
           !writer->write_set->target->connection.failed;
}

/* A replication may alter its tables, and one from another engine must take what that does. */
static bool replace_short_indexes(const Writer *writer, const TableWrite *table_write, const Value *row,
                                  const Error *refusal)
{
    const Mapping *mapping = table_write->mapping;
    Session *target = writer->write_set->target;
    const SchemaOps *schema = target->dialect->schema;
    if (!schema->replace_short_indexes || !writer->write_set->is_replicated ||
        table_write->mapping->creation == CREATION_NONE || mapping->source->dialect == target->dialect ||
        !writer->name_rows || target->connection.failed)
        return false;
    Arena arena = {0};
    TextList changes = {0};
    Error error = {0};
    const bool ok = session_begin(target, ACCESS_WRITE, &error) &&
                    session_end(target,
                                schema->replace_short_indexes(target, &mapping->row_desc, row, refusal,
                                                              &arena, &changes, &error),
                                &error);
    if (!ok)
        log_error(target->log, SEVERITY_WARNING, &error);
    else if (changes.count > 0)
        log_warning(target->log, MSG_NOT_CARRIED, "%s: %s.", mapping->label,
                    texts_join(&arena, &changes, "; "));
    error_clear(&error);
    arena_free(&arena);
    return ok && changes.count > 0;
}

/* No driver says which row of a statement failed, so a failed statement is halved until it is one row. */
static bool write_halving(const Writer *writer, const TableWrite *table_write, const RowDesc *row_desc,
                          WriteKind kind, const Rows *rows, int64_t *changed, Error *error)
{
    if (write_once(writer, row_desc, kind, rows, changed, error))
        return true;
    if (!error_is_caused_by_rows(error))
        return false;
    if (rows->count == 1 && row_desc == &table_write->mapping->row_desc) {
        if (replace_short_indexes(writer, table_write, rows->values, error)) {
            error_clear(error);
            return write_halving(writer, table_write, row_desc, kind, rows, changed, error);
        }
        Arena arena = {0};
        error_prefix(error, "row %s", mapping_show_key(table_write->mapping, rows->values, &arena));
        mapping_note_failed_row(table_write->mapping, rows->values, table_write->mapping->to_types, error);
        arena_free(&arena);
        if (may_skip(writer, table_write, kind, error)) {
            error_prefix(error, "table %s", table_write->mapping->label);
            return rejects_take(table_write->rejects, REJECT_REFUSED, rows->values, 1, error);
        }
    }
    if (rows->count == 1 || !writer->name_rows || writer->write_set->target->connection.failed)
        return false;

    const Rows first = rows_slice(rows, 0, rows->count / 2);
    const Rows second = rows_slice(rows, first.count, rows->count - first.count);
    return write_halving(writer, table_write, row_desc, kind, &first, changed, error) &&
           write_halving(writer, table_write, row_desc, kind, &second, changed, error);
}

bool writer_fail(const Writer *writer, const TableWrite *table_write, Error *error)
{
    if (error->id == MSG_INTERRUPTED)
        return false;
    writer->write_set->failed_table = table_write;
    if (error_is_caused_by_rows(error))
        mapping_advise(table_write->mapping,
                       error->kind == ERROR_UNIQUE && table_write->loading == LOAD_APPEND
                           ? "Use --upsert to update the rows whose keys the target has."
                           : "Mend the row at the source, or what the target has against it.",
                       NULL, error);
    return FAIL_IN(error, "table %s", table_write->mapping->label);
}

bool writer_write(Writer *writer, const TableWrite *table_write, const RowDesc *row_desc, WriteKind kind,
                  const Rows *rows, int64_t *changed, Error *error)
{
    int64_t count = 0;
    for (size_t first = 0; first < rows->count;) {
        const Rows slice = rows_for_statement(writer->write_set->target, rows, first);
        if (!log_may_continue(writer->write_set->target->log, error))
            return false;
        if (!write_halving(writer, table_write, row_desc, kind, &slice, &count, error))
            return writer_fail(writer, table_write, error);
        first += slice.count;
    }
    if (changed)
        *changed = count;
    return true;
}

static bool write_own(Writer *writer, const TableWrite *table_write, WriteKind kind, const Rows *rows,
                      int64_t *changed, Error *error)
{
    return writer_write(writer, table_write, &table_write->mapping->row_desc, kind, rows, changed, error);
}

typedef struct Overwriting {
    Writer *writer;
    const TableWrite *table_write;
    const Rows *rows;
    bool must_be_new;
} Overwriting;

static bool note_overwritten(void *context, size_t index, const Value *found, bool same_key, Error *error)
{
    const Overwriting *o = context;
    if (same_key && o->must_be_new) {
        error_set(error, MSG_DUPLICATE_KEY, "table %s: the key of a new row is taken",
                  o->table_write->mapping->label);
        error->kind = ERROR_UNIQUE;
        return false;
    }
    return same_key ||
           side_effects_add_overwritten(o->writer, o->table_write, found, rows_at(o->rows, index), error);
}

/* A row whose key is only equal ('bob' for 'Bob') is given the new spelling, and keeps all else that is its
 * own. */
static bool respell_present(Writer *writer, const TableWrite *table_write, const Rows *rows, int64_t *present,
                            Error *error)
{
    Overwriting overwriting = {writer, table_write, rows, table_write->strict};
    const Rows pairs = {memory_zeroed(2 * rows->count * rows->width, sizeof(Value)), 2 * rows->width,
                        rows->count};
    for (size_t r = 0; r < 2 * rows->count; r++)
        memcpy(pairs.values + r * rows->width, rows_at(rows, r / 2), rows->width * sizeof(Value));
    const bool ok = lookup_rows(table_write_lookup(writer->write_set, table_write, true), rows,
                                note_overwritten, &overwriting, error) &&
                    write_own(writer, table_write, WRITE_REKEY, &pairs, present, error);
    free(pairs.values);
    return ok;
}

static bool upsert(Writer *writer, const TableWrite *table_write, const Rows *rows, bool respell,
                   int64_t *inserted, Error *error)
{
    int64_t present = 0;
    *inserted = 0;
    if (respell ? !respell_present(writer, table_write, rows, &present, error)
                : row_desc_is_updatable(&table_write->mapping->row_desc) &&
                      !write_own(writer, table_write, WRITE_UPDATE, rows, &present, error))
        return false;
    if (present < (int64_t)rows->count &&
        !write_own(writer, table_write, WRITE_INSERT_MISSING, rows, inserted, error))
        return false;
    /* Fewer rows than were given: two of them have met under one key. */
    return !respell || present + *inserted >= (int64_t)rows->count ||
           lookup_rows(table_write_lookup(writer->write_set, table_write, true), rows, note_overwritten,
                       &(Overwriting){writer, table_write, rows, false}, error);
}

bool writer_insert(Writer *writer, TableWrite *table_write, const Rows *rows, Error *error)
{
    const bool loose = table_write->mapping->loose_key;
    int64_t inserted = 0;
    if ((!writer->rework || table_write->strict) && !loose && !table_write->upserts)
        return write_own(writer, table_write, WRITE_INSERT, rows, NULL, error);
    if (!upsert(writer, table_write, rows, loose, &inserted, error))
        return false;
    table_write->row_counts.reworked += (int64_t)rows->count - inserted;
    return true;
}

bool writer_update(Writer *writer, TableWrite *table_write, const Rows *rows, Error *error)
{
    int64_t inserted = 0;
    const bool ok = upsert(writer, table_write, rows, false, &inserted, error);
    table_write->row_counts.reworked += inserted;
    return ok;
}

bool writer_change(Writer *writer, TableWrite *table_write, const Rows *pairs, Error *error)
{
    const Mapping *mapping = table_write->mapping;
    const size_t width = mapping->row_desc.width;
    bool ok = true;
    for (size_t r = 0; ok && r < pairs->count; r++) {
        Arena arena = {0};
        const Rows pair = rows_slice(pairs, r, 1);
        const Rows after = {pair.values, width, 1};
        const Rows before = {pair.values + width, width, 1};
        TextList changed = {0};
        for (size_t i = 0; i < width; i++)
            if (!value_identical(&before.values[i], &after.values[i]))
                texts_add(&arena, &changed, mapping->row_desc.columns[i].column->name);
        const TextList key = mapping_key(mapping, &arena);

        int64_t moved = 0;
        ok = side_effects_watch_update(writer, table_write, &before, &changed, error) &&
             (!delta_changes_any(mapping, before.values, after.values, &key) ||
              write_own(writer, table_write, WRITE_REKEY, &pair, &moved, error)) &&
             (moved > 0 || writer_update(writer, table_write, &after, error));
        arena_free(&arena);
    }
    return ok;
}

static bool keep_exact(void *context, size_t index, const Value *found, bool same_key, Error *error)
{
    (void)index;
    (void)error;
    if (same_key)
        batch_add_copy(context, found);
    return true;
}

bool writer_delete(Writer *writer, TableWrite *table_write, const Rows *rows, Error *error)
{
    /* Under a loose key, deleting 'bob' must not take the 'Bob' that has just been written. */
    const bool loose = table_write->mapping->loose_key;
    Batch exact = batch_make(rows->width, writer->write_set->ctx->limits.batch);
    const Rows *doomed = loose ? &exact.rows : rows;
    int64_t deleted = 0;
    const bool ok = (!loose || lookup_rows(table_write_lookup(writer->write_set, table_write, true), rows,
                                           keep_exact, &exact, error)) &&
                    side_effects_watch_delete(writer, table_write, doomed, error) &&
                    write_own(writer, table_write, WRITE_DELETE, doomed, &deleted, error);
    batch_free(&exact);
    if (deleted < (int64_t)rows->count)
        table_write->row_counts.reworked += (int64_t)rows->count - deleted;
    return ok;
}

bool writer_remove(Writer *writer, TableWrite *table_write, const Rows *rows, Error *error)
{
    int64_t removed = 0;
    const bool ok = write_own(writer, table_write, WRITE_REMOVE, rows, &removed, error);
    for (size_t r = 0; r < rows->count; r++)
        table_write->row_counts.reworked += rows_at(rows, r)[rows->width - 1].integer;
    table_write->row_counts.reworked -= removed;
    return ok;
}

typedef struct Gatherer {
    const DeltaScan *pass;
    size_t width;
    DeltaReader readers[2]; /* of the delta, and of what a replay has settled */
    size_t current;
    DeltaRow row;
    int64_t copies_left; /* of that row */
    Batch batch;
} Gatherer;

static Gatherer gatherer_make(const DeltaScan *pass)
{
    const WriteSet *write_set = pass->writer->write_set;
    const TableWrite *table_write = pass->table_write;
    const size_t width = table_write->mapping->row_desc.width;
    const size_t extra = pass->form == FORM_PAIRS ? width : pass->form == FORM_COUNTED;
    return (Gatherer){.pass = pass,
                      .width = width,
                      .readers = {delta_read(&table_write->delta, &write_set->spool, width, pass->kinds),
                                  delta_read(&table_write->cancelled, &write_set->spool, width, pass->kinds)},
                      .batch = batch_make(width + extra, write_set->ctx->limits.batch)};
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
    const DeltaScan *pass = gatherer->pass;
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
    return rows->count == 0 || log_may_continue(gatherer->pass->writer->write_set->target->log, error);
}

static bool hand_on(const DeltaScan *pass, Rows *rows, Error *error)
{
    return (!pass->drops_orphans || orphans_drop(pass->writer, pass->table_write, rows, error)) &&
           (rows->count == 0 || (pass->write ? pass->write(pass->writer, pass->table_write, rows, error)
                                             : pass->take(pass, rows, error)));
}

bool delta_scan_run(const DeltaScan *pass, Error *error)
{
    Gatherer gatherer = gatherer_make(pass);
    bool ok = true;
    for (Rows rows; ok && (ok = gather(&gatherer, &rows, error)) && rows.count > 0;)
        ok = hand_on(pass, &rows, error);
    gatherer_free(&gatherer);
    return ok;
}

bool delta_scan_write_all(const DeltaScan *pass, WriteKind kind, int64_t *changed, Error *error)
{
    Session *target = pass->writer->write_set->target;
    Gatherer gatherer = gatherer_make(pass);
    const bool ok = target->dialect->rows->write_all(target, &pass->table_write->mapping->row_desc, kind,
                                                     gather, &gatherer, changed, error);
    gatherer_free(&gatherer);
    return ok || writer_fail(pass->writer, pass->table_write, error);
}

static bool deletes_have_side_effects(const Table *table)
{
    for (size_t i = 0; i < table->referenced_by.count; i++)
        if (action_changes_rows(table->referenced_by.items[i].on_delete))
            return true;
    return false;
}

bool pipeline_is_possible(const Writer *writer, const TableWrite *table_write, DeltaKind kind)
{
    const Session *target = writer->write_set->target;
    const RowOps *ops = target->dialect->rows;
    const Mapping *mapping = table_write->mapping;
    if (table_write->delta.counts[kind] == 0 || writer->rework || writer->name_rows || table_write->rejects ||
        !ops->write_all || !ops->can_write_all(target, &mapping->row_desc))
        return false;
    switch (kind) {
    case DELTA_INSERT:
        return !mapping->loose_key && !table_write->upserts;
    case DELTA_UPDATE:
        return !table_write->delta.moves_references && row_desc_is_updatable(&mapping->row_desc);
    case DELTA_DELETE:
        return !mapping->loose_key && !deletes_have_side_effects(mapping->to);
    default:
        return kind == DELTA_ADD;
    }
}

bool pipeline_write(Writer *writer, TableWrite *table_write, DeltaKind kind, Error *error)
{
    const DeltaScan pass = {.writer = writer, .table_write = table_write, .kinds = KIND_BIT(kind)};
    const WriteKind write = kind == DELTA_UPDATE   ? WRITE_UPDATE
                            : kind == DELTA_DELETE ? WRITE_DELETE
                                                   : WRITE_INSERT;
    int64_t changed = 0;
    if (!delta_scan_write_all(&pass, write, &changed, error))
        return false;
    int64_t missing = table_write->delta.counts[kind] - changed;
    if (write == WRITE_INSERT || missing <= 0)
        return true;
    if (write == WRITE_UPDATE && !delta_scan_write_all(&pass, WRITE_INSERT_MISSING, &missing, error))
        return false;
    table_write->row_counts.reworked += missing;
    return true;
}
