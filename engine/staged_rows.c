/*
 * For a key, the map has the generation of its last change, and its rows in earlier generations are out of
 * date. For a row without a key, it has the number of copies that were removed.
 */
#include "engine/staged_rows.h"

#include <math.h>
#include <stdlib.h>

enum {
    SPOOL_SHARE = 16,
    MAP_SHARE = 2
};

Stage stage_make(size_t memory_limit)
{
    return (Stage){.spool = spool_make(memory_limit / SPOOL_SHARE),
                   .changes = keymap_make(memory_limit / MAP_SHARE),
                   .map_bytes = memory_limit / MAP_SHARE};
}

void stage_shrink(Stage *stage, uint64_t end)
{
    spool_truncate(&stage->spool, end);
    stage->committed = end;
    stage->uncommitted_rows = 0;
}

void stage_rollback(Stage *stage)
{
    stage_shrink(stage, stage->committed);
}

void stage_free(Stage *stage)
{
    spool_free(&stage->spool);
    keymap_free(&stage->changes);
    buffer_free(&stage->packed);
}

static void set_columns(StagedRows *rows, size_t width, const bool *identifies)
{
    bool *copy = ARENA_ARRAY(&rows->arena, bool, width);
    for (size_t i = 0; i < width; i++)
        copy[i] = identifies[i];
    rows->width = width;
    rows->identifies = copy;
    rows->output = NULL;
}

StagedRows staged_rows_make(Stage *stage, size_t width, const bool *identifies, bool keyed)
{
    StagedRows rows = {.shared = stage, .seed = ++stage->tables, .keyed = keyed};
    set_columns(&rows, width, identifies);
    return rows;
}

int64_t staged_rows_estimate(const StagedRows *rows)
{
    return rows->added > rows->removed ? rows->added - rows->removed : 0;
}

uint64_t staged_rows_end(const StagedRows *rows)
{
    return rows->segments.count > 0 ? rows->segments.items[rows->segments.count - 1].range.end : 0;
}

void staged_rows_free(StagedRows *rows)
{
    arena_free(&rows->arena);
    *rows = (StagedRows){0};
}

bool staged_rows_add(const StagedRows *rows, const Value *row, Error *error)
{
    Stage *stage = rows->shared;
    buffer_truncate(&stage->packed, 0);
    values_pack(&stage->packed, row, rows->width);
    stage->uncommitted_rows++;
    return spool_add(&stage->spool, (Record){stage->packed.data, stage->packed.size}, error);
}

void staged_rows_commit(StagedRows *rows)
{
    Stage *stage = rows->shared;
    const SpoolRange range = {stage->committed, spool_size(&stage->spool)};
    StagedSegment *last = rows->segments.count > 0 ? &rows->segments.items[rows->segments.count - 1] : NULL;
    if (last && last->range.end == range.start && last->generation == rows->generation && !last->columns)
        last->range.end = range.end;
    else if (range.end > range.start)
        *LIST_PUSH(&rows->arena, rows->segments) =
            (StagedSegment){range, rows->generation, rows->width, NULL};
    rows->added += stage->uncommitted_rows;
    stage->uncommitted_rows = 0;
    stage->committed = range.end;
}

/* ---- Changes ---- */

/* A row with the key 1.0 may replace that with the key 1, and no change shows the latter. */
static Value as_key(Value value)
{
    const bool is_whole =
        value.class == VALUE_REAL && value.real == floor(value.real) && fabs(value.real) < 0x1p63;
    return is_whole ? value_integer((int64_t)value.real) : value;
}

Digest staged_rows_identify(const StagedRows *rows, const Value *row, Buffer *scratch)
{
    buffer_truncate(scratch, 0);
    for (size_t i = 0; i < rows->width; i++) {
        const Value value = rows->keyed ? as_key(row[i]) : row[i];
        if (rows->identifies[i])
            value_pack(scratch, &value);
    }
    return digest_of(buffer_text(scratch), scratch->size, rows->seed);
}

void staged_rows_begin_changes(StagedRows *rows)
{
    rows->generation++;
}

bool staged_rows_remove_key(StagedRows *rows, Digest key, Error *error)
{
    rows->removed++;
    return keymap_put(&rows->shared->changes, key, rows->generation, error);
}

bool staged_rows_remove_copies(StagedRows *rows, Digest row, int64_t copies, Error *error)
{
    uint64_t earlier = 0;
    rows->removed += copies;
    return keymap_get(&rows->shared->changes, row, &earlier, error) &&
           keymap_put(&rows->shared->changes, row, earlier + (uint64_t)copies, error);
}

void staged_rows_reshape(StagedRows *rows, const StagedColumn *columns, size_t width, const bool *identifies)
{
    for (size_t s = 0; s < rows->segments.count; s++) {
        StagedSegment *segment = &rows->segments.items[s];
        StagedColumn *moved = ARENA_ARRAY(&rows->arena, StagedColumn, width);
        for (size_t i = 0; i < width; i++)
            moved[i] = columns[i].place == NOT_FOUND
                           ? (StagedColumn){NOT_FOUND, value_copy(&rows->arena, &columns[i].value)}
                       : segment->columns ? segment->columns[columns[i].place]
                                          : columns[i];
        segment->columns = moved;
    }
    set_columns(rows, width, identifies);
}

/* ---- Reading ---- */

StagedReader staged_reader_make(const StagedRows *rows)
{
    size_t widest = rows->width;
    for (size_t i = 0; i < rows->segments.count; i++)
        widest = rows->segments.items[i].width > widest ? rows->segments.items[i].width : widest;
    return (StagedReader){.rows = rows,
                          .records = spool_read(&rows->shared->spool, rows->segments.count > 0
                                                                          ? rows->segments.items[0].range
                                                                          : (SpoolRange){0}),
                          .stored = memory_zeroed(widest, sizeof(Value)),
                          .row = memory_zeroed(rows->width, sizeof(Value)),
                          .dropped = keymap_make(rows->shared->map_bytes)};
}

static Value pick(const StagedColumn *column, const Value *row)
{
    return column->place == NOT_FOUND ? column->value : row[column->place];
}

/* The row is NULL at the end. */
static bool next_stored(StagedReader *reader, const Value **row, Error *error)
{
    const StagedRows *rows = reader->rows;
    Record record = {0};
    *row = NULL;
    while (reader->segment < rows->segments.count) {
        if (!spool_next(&reader->records, &record, error))
            return false;
        if (record.data)
            break;
        if (++reader->segment < rows->segments.count)
            reader->records.unread = rows->segments.items[reader->segment].range;
    }
    if (!record.data)
        return true;
    const StagedSegment *segment = &rows->segments.items[reader->segment];
    values_unpack(record.data, reader->stored, segment->width);
    for (size_t i = 0; segment->columns && i < rows->width; i++)
        reader->row[i] = pick(&segment->columns[i], reader->stored);
    *row = segment->columns ? reader->row : reader->stored;
    return true;
}

static bool is_removed(StagedReader *reader, const Value *row, bool *removed, Error *error)
{
    const StagedRows *rows = reader->rows;
    const Digest digest = staged_rows_identify(rows, row, &reader->scratch);
    uint64_t noted = 0;
    uint64_t dropped = 0;
    if (!keymap_get(&rows->shared->changes, digest, &noted, error))
        return false;
    *removed = rows->keyed && noted > rows->segments.items[reader->segment].generation;
    if (rows->keyed || noted == 0)
        return true;
    if (!keymap_get(&reader->dropped, digest, &dropped, error))
        return false;
    *removed = dropped < noted;
    reader->dropped_rows += *removed;
    return !*removed || keymap_put(&reader->dropped, digest, dropped + 1, error);
}

static bool next_row(StagedReader *reader, const Value **row, Error *error)
{
    for (bool removed = true; removed;) {
        removed = false;
        if (!next_stored(reader, row, error) ||
            (*row && reader->rows->removed > 0 && !is_removed(reader, *row, &removed, error)))
            return false;
    }
    return true;
}

bool staged_reader_fetch(StagedReader *reader, Batch *batch, bool *done, Error *error)
{
    const StagedColumn *output = reader->rows->output;
    batch_clear(batch);
    while (!*done && !batch_is_full(batch)) {
        const Value *row = NULL;
        if (!next_row(reader, &row, error))
            return false;
        *done = !row;
        Value *copy = row ? batch_add(batch) : NULL;
        for (size_t i = 0; copy && i < batch->rows.width; i++) {
            const Value value = output ? pick(&output[i], row) : row[i];
            copy[i] = value_copy(&batch->arena, &value);
        }
    }
    return true;
}

void staged_reader_free(StagedReader *reader)
{
    spool_reader_free(&reader->records);
    free(reader->stored);
    free(reader->row);
    buffer_free(&reader->scratch);
    keymap_free(&reader->dropped);
}

bool staged_rows_check_removed(const StagedRows *rows, bool *had_all, Error *error)
{
    StagedReader reader = staged_reader_make(rows);
    bool ok = true;
    for (const Value *row = reader.row; ok && row && reader.dropped_rows < rows->removed;)
        ok = next_row(&reader, &row, error);
    *had_all = reader.dropped_rows == rows->removed;
    staged_reader_free(&reader);
    return ok;
}
