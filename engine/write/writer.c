#include "engine/write/writer.h"

#include "dialects/statements.h"
#include "engine/mapping/mapping.h"
#include "engine/write/foreign_keys.h"
#include "engine/write/rejects.h"

#include <stdlib.h>
#include <string.h>

/* ---- Writing one batch ---- */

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

/* A row from another engine may be too long for an index of a table that dpr has created. Then the index is
 * replaced, and this returns true. */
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

/* Adds the table's name, and advice, to the error of a write. Returns false. */
static bool fail_write(const Writer *writer, const TableWrite *table_write, Error *error)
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
            return fail_write(writer, table_write, error);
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
    const Overwriting *overwriting = context;
    if (same_key && overwriting->must_be_new) {
        error_set(error, MSG_DUPLICATE_KEY, "table %s: the key of a new row is taken",
                  overwriting->table_write->mapping->label);
        error->kind = ERROR_UNIQUE;
        return false;
    }
    return same_key || side_effects_add_overwritten(overwriting->writer, overwriting->table_write, found,
                                                    rows_at(overwriting->rows, index), error);
}

/* A row whose key is equal but spelled differently ('bob' for 'Bob') is updated, key included, so it keeps
 * the target's own columns. */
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

/* Whether an insert may find its key, with no unique index at the target to refuse it. */
static bool may_duplicate(const TableWrite *table_write)
{
    if (!table_write->may_replace)
        return false;
    Arena arena = {0};
    const TextList key = mapping_key(table_write->mapping, &arena);
    const bool is_unique = table_is_unique_on(table_write->mapping->to, &key);
    arena_free(&arena);
    return !is_unique;
}

bool writer_insert(Writer *writer, TableWrite *table_write, const Rows *rows, Error *error)
{
    const bool loose = table_write->mapping->loose_key;
    int64_t inserted = 0;
    if ((!writer->rework || table_write->strict) && !loose && !table_write->upserts &&
        !may_duplicate(table_write))
        return write_own(writer, table_write, WRITE_INSERT, rows, NULL, error);
    if (!upsert(writer, table_write, rows, loose, &inserted, error))
        return false;
    table_write->row_counts.reworked += (int64_t)rows->count - inserted;
    table_write->present_inserts += (int64_t)rows->count - inserted;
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
    const Rows *to_delete = loose ? &exact.rows : rows;
    int64_t deleted = 0;
    const bool ok = (!loose || lookup_rows(table_write_lookup(writer->write_set, table_write, true), rows,
                                           keep_exact, &exact, error)) &&
                    side_effects_watch_delete(writer, table_write, to_delete, error) &&
                    write_own(writer, table_write, WRITE_DELETE, to_delete, &deleted, error);
    batch_free(&exact);
    if (deleted < (int64_t)rows->count) {
        table_write->row_counts.reworked += (int64_t)rows->count - deleted;
        table_write->missing_deletes += (int64_t)rows->count - deleted;
    }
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

/* ---- Reading deltas in batches ---- */

typedef struct BatchBuilder {
    const DeltaScan *scan;
    size_t width;
    DeltaReader readers[2]; /* of the delta, and of the rows that cancelled out in a replay */
    size_t current;
    DeltaRow row;
    int64_t copies_left; /* of that row */
    Batch batch;
} BatchBuilder;

static BatchBuilder batch_builder_make(const DeltaScan *scan)
{
    const WriteSet *write_set = scan->writer->write_set;
    const TableWrite *table_write = scan->table_write;
    const size_t width = table_write->mapping->row_desc.width;
    const Delta *cancelled = scan->cancelled ? scan->cancelled : &table_write->cancelled;
    const size_t extra = scan->form == FORM_PAIRS ? width : scan->form == FORM_COUNTED;
    return (BatchBuilder){.scan = scan,
                          .width = width,
                          .readers = {delta_read(&table_write->delta, &write_set->spool, width, scan->kinds),
                                      delta_read(cancelled, &write_set->spool, width, scan->kinds)},
                          .batch = batch_make(width + extra, write_set->ctx->limits.batch)};
}

static void batch_builder_free(BatchBuilder *builder)
{
    for (size_t i = 0; i < COUNT_OF(builder->readers); i++)
        delta_reader_free(&builder->readers[i]);
    batch_free(&builder->batch);
}

/* Leaves `copies_left` at 0 when there are no more rows. */
static bool find_row(BatchBuilder *builder, Error *error)
{
    const DeltaScan *scan = builder->scan;
    DeltaRow *row = &builder->row;
    while (builder->copies_left == 0 && builder->current < COUNT_OF(builder->readers)) {
        if (!delta_next(&builder->readers[builder->current], row, error))
            return false;
        if (!row->after && !row->before)
            builder->current++;
        else if (!scan->wants || scan->wants(scan, row))
            builder->copies_left = scan->form == FORM_COUNTED ? 1 : row->copies;
    }
    return true;
}

static void copy_row(BatchBuilder *builder, Value *to, const Value *from)
{
    for (size_t i = 0; i < builder->width; i++)
        to[i] = value_copy(&builder->batch.arena, &from[i]);
}

static void add_row(BatchBuilder *builder)
{
    const DeltaRow *row = &builder->row;
    Value *values = batch_add(&builder->batch);
    copy_row(builder, values, row->after ? row->after : row->before);
    if (builder->scan->form == FORM_PAIRS)
        copy_row(builder, values + builder->width, row->before);
    if (builder->scan->form == FORM_COUNTED)
        values[builder->width] = value_integer(row->copies);
    builder->copies_left--;
}

static bool next_batch(void *context, Rows *rows, Error *error)
{
    BatchBuilder *builder = context;
    batch_clear(&builder->batch);
    while (builder->batch.rows.count == 0 || !batch_is_full(&builder->batch)) {
        if (!find_row(builder, error))
            return false;
        if (builder->copies_left == 0)
            break;
        add_row(builder);
    }
    *rows = builder->batch.rows;
    return rows->count == 0 || log_may_continue(builder->scan->writer->write_set->target->log, error);
}

static bool process_batch(const DeltaScan *scan, Rows *rows, Error *error)
{
    return (!scan->drops_orphans || orphans_drop(scan->writer, scan->table_write, rows, error)) &&
           (rows->count == 0 || (scan->write ? scan->write(scan->writer, scan->table_write, rows, error)
                                             : scan->take(scan, rows, error)));
}

bool delta_scan_run(const DeltaScan *scan, Error *error)
{
    BatchBuilder builder = batch_builder_make(scan);
    bool ok = true;
    for (Rows rows; ok && (ok = next_batch(&builder, &rows, error)) && rows.count > 0;)
        ok = process_batch(scan, &rows, error);
    batch_builder_free(&builder);
    return ok;
}

/* Gives the scan's batches to the dialect's `write_all`. */
static bool delta_scan_write_all(const DeltaScan *scan, WriteKind kind, int64_t *changed, Error *error)
{
    Session *target = scan->writer->write_set->target;
    BatchBuilder builder = batch_builder_make(scan);
    const bool ok = target->dialect->rows->write_all(target, &scan->table_write->mapping->row_desc, kind,
                                                     next_batch, &builder, changed, error);
    batch_builder_free(&builder);
    return ok || fail_write(scan->writer, scan->table_write, error);
}

/* ---- Pipelining ---- */

static bool deletes_have_side_effects(const Table *table)
{
    for (size_t i = 0; i < table->referenced_by.count; i++)
        if (action_changes_rows(table->referenced_by.items[i].on_delete))
            return true;
    return false;
}

bool writer_can_pipeline(const Writer *writer, const TableWrite *table_write, DeltaKind kind)
{
    const Session *target = writer->write_set->target;
    const RowOps *ops = target->dialect->rows;
    const Mapping *mapping = table_write->mapping;
    if (table_write->delta.counts[kind] == 0 || writer->rework || writer->name_rows || table_write->rejects ||
        !ops->write_all || !ops->can_write_all(target, &mapping->row_desc))
        return false;
    switch (kind) {
    case DELTA_INSERT:
        return !mapping->loose_key && !table_write->upserts && !may_duplicate(table_write);
    case DELTA_UPDATE:
        return !table_write->delta.moves_references && row_desc_is_updatable(&mapping->row_desc);
    case DELTA_DELETE:
        return !mapping->loose_key && !deletes_have_side_effects(mapping->to);
    default:
        return kind == DELTA_ADD;
    }
}

bool writer_pipeline(Writer *writer, TableWrite *table_write, DeltaKind kind, Error *error)
{
    const DeltaScan scan = {.writer = writer, .table_write = table_write, .kinds = KIND_BIT(kind)};
    const WriteKind write = kind == DELTA_UPDATE   ? WRITE_UPDATE
                            : kind == DELTA_DELETE ? WRITE_DELETE
                                                   : WRITE_INSERT;
    int64_t changed = 0;
    if (!delta_scan_write_all(&scan, write, &changed, error))
        return false;
    int64_t missing = table_write->delta.counts[kind] - changed;
    if (write == WRITE_INSERT || missing <= 0)
        return true;
    if (write == WRITE_UPDATE && !delta_scan_write_all(&scan, WRITE_INSERT_MISSING, &missing, error))
        return false;
    table_write->row_counts.reworked += missing;
    table_write->missing_deletes += write == WRITE_DELETE ? missing : 0;
    return true;
}
