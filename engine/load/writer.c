#include "engine/load/writer.h"

#include "dialects/statements.h"
#include "engine/load/casualties.h"
#include "engine/load/rejects.h"
#include "engine/load/remedy.h"

#include <stdlib.h>
#include <string.h>

size_t writer_slice(const Writer *writer, const Rows *rows, size_t first)
{
    const size_t most = writer->job->target->dialect->rows->most_values / (rows->width > 0 ? rows->width : 1);
    const size_t left = rows->count - first;
    return most == 0 ? 1 : most < left ? most : left;
}

static bool write_once(const Writer *writer, const Layout *layout, WriteKind kind, const Rows *rows,
                       int64_t *changed, Error *error)
{
    Session *target = writer->job->target;
    int64_t count = 0;
    if (writer->name_rows && !session_begin(target, ACCESS_WRITE, error))
        return false;
    bool ok = target->dialect->rows->write(target, layout, kind, rows, &count, error);
    if (writer->name_rows)
        ok = session_end(target, ok, error);
    *changed += ok ? count : 0;
    return ok;
}

static bool may_skip(const Writer *writer, const Transfer *transfer, WriteKind kind, const Error *error)
{
    const Tolerance needed = error->kind == ERROR_VALUE ? TOLERATE_VALUES : TOLERATE_REPEATS;
    return transfer->mapping.rejects && writer->tolerance >= needed && error->kind != ERROR_FOREIGN_KEY &&
           (kind == WRITE_INSERT || kind == WRITE_INSERT_MISSING || kind == WRITE_UPDATE) &&
           !writer->job->target->connection.failed;
}

/* A replication may alter its tables, and one from another engine must take what that does. */
static bool replace_short_indexes(const Writer *writer, const Transfer *transfer, const Value *row,
                                  const Error *refusal)
{
    const Mapping *mapping = &transfer->mapping;
    Session *target = writer->job->target;
    const SchemaOps *schema = target->dialect->schema;
    if (!schema->replace_short_indexes || !writer->job->kept_in_step || transfer->creation == CREATION_NONE ||
        mapping->source->dialect == target->dialect || !writer->name_rows || target->connection.failed)
        return false;
    Arena arena = {0};
    TextList changes = {0};
    Error error = {0};
    const bool ok = session_begin(target, ACCESS_WRITE, &error) &&
                    session_end(target,
                                schema->replace_short_indexes(target, &mapping->layout, row, refusal, &arena,
                                                              &changes, &error),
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
static bool write_halving(const Writer *writer, const Transfer *transfer, const Layout *layout,
                          WriteKind kind, const Rows *rows, int64_t *changed, Error *error)
{
    if (write_once(writer, layout, kind, rows, changed, error))
        return true;
    if (!error_blames_rows(error))
        return false;
    if (rows->count == 1 && layout == &transfer->mapping.layout) {
        if (replace_short_indexes(writer, transfer, rows->values, error)) {
            error_clear(error);
            return write_halving(writer, transfer, layout, kind, rows, changed, error);
        }
        Arena arena = {0};
        error_prefix(error, "row %s", mapping_show_key(&transfer->mapping, rows->values, &arena));
        mapping_blame(&transfer->mapping, rows->values, transfer->mapping.to_types, error);
        arena_free(&arena);
        if (may_skip(writer, transfer, kind, error)) {
            error_prefix(error, "table %s", transfer->mapping.label);
            return rejects_take(&transfer->mapping, REJECT_REFUSED, rows->values, 1, error);
        }
    }
    if (rows->count == 1 || !writer->name_rows || writer->job->target->connection.failed)
        return false;

    const Rows first = rows_slice(rows, 0, rows->count / 2);
    const Rows second = rows_slice(rows, first.count, rows->count - first.count);
    return write_halving(writer, transfer, layout, kind, &first, changed, error) &&
           write_halving(writer, transfer, layout, kind, &second, changed, error);
}

bool writer_fail(const Writer *writer, const Transfer *transfer, Error *error)
{
    if (error->id == MSG_INTERRUPTED)
        return false;
    writer->job->culprit = transfer;
    if (error_blames_rows(error))
        remedy_advise(&transfer->mapping,
                      error->kind == ERROR_UNIQUE && transfer->loading == LOADING_APPEND
                          ? "Use --upsert to update the rows whose keys the target has."
                          : "Mend the row at the source, or what the target has against it.",
                      NULL, error);
    return FAIL_IN(error, "table %s", transfer->mapping.label);
}

bool writer_write(Writer *writer, const Transfer *transfer, const Layout *layout, WriteKind kind,
                  const Rows *rows, int64_t *changed, Error *error)
{
    int64_t count = 0;
    for (size_t first = 0; first < rows->count;) {
        const Rows slice = rows_slice(rows, first, writer_slice(writer, rows, first));
        if (!log_may_continue(writer->job->target->log, error))
            return false;
        if (!write_halving(writer, transfer, layout, kind, &slice, &count, error))
            return writer_fail(writer, transfer, error);
        first += slice.count;
    }
    if (changed)
        *changed = count;
    return true;
}

static bool write_own(Writer *writer, const Transfer *transfer, WriteKind kind, const Rows *rows,
                      int64_t *changed, Error *error)
{
    return writer_write(writer, transfer, &transfer->mapping.layout, kind, rows, changed, error);
}

typedef struct LookUp {
    const Mapping *mapping;
    NetRules rules;
    const Rows *rows;
    size_t first;
    MatchVisitor *visit;
    void *context;
} LookUp;

static bool visit_match(void *context, Value *row, Error *error)
{
    const LookUp *look = context;
    const size_t index = look->first + (size_t)row[0].integer;
    Buffer wanted = {0};
    Buffer found = {0};
    net_key(look->rules, rows_at(look->rows, index), look->mapping->to_types, &wanted);
    net_key(look->rules, row + 1, look->mapping->to_types, &found);
    const bool same_key =
        record_compare((Record){wanted.data, wanted.size}, (Record){found.data, found.size}) == 0;
    buffer_free(&wanted);
    buffer_free(&found);
    return look->visit(look->context, index, row + 1, same_key, error);
}

bool writer_look_up(Writer *writer, const Transfer *transfer, const Rows *rows, bool key_only,
                    MatchVisitor *visit, void *context, Error *error)
{
    const Job *job = writer->job;
    const Mapping *mapping = &transfer->mapping;
    bool ok = true;
    for (size_t first = 0; ok && first < rows->count;) {
        Arena arena = {0};
        const Rows slice = rows_slice(rows, first, writer_slice(writer, rows, first));
        LookUp look = {mapping, mapping_rules(mapping, NET_CHANGES, &arena), rows, first, visit, context};
        Selection selection = {0};
        selection_add(&selection, &arena, "v.n", (Type){.kind = TYPE_INTEGER});
        mapping_add_target_fields(mapping, "t", key_only, &arena, &selection);
        statement_match(job->target, &mapping->layout, &slice, NULL, NULL, &arena, &selection);
        if (writer->filter)
            selection.from = arena_format(&arena, "%s %s", selection.from, writer->filter);
        ok = cursor_each(job->target, &selection, job->workspace->limits.batch, visit_match, &look, error);
        arena_free(&arena);
        first += slice.count;
    }
    return ok;
}

typedef struct Overwriting {
    Writer *writer;
    const Transfer *transfer;
    const Rows *rows;
    bool must_be_new;
} Overwriting;

static bool note_overwritten(void *context, size_t index, const Value *found, bool same_key, Error *error)
{
    const Overwriting *o = context;
    if (same_key && o->must_be_new) {
        error_set(error, MSG_DUPLICATE_KEY, "table %s: the key of a new row is taken",
                  o->transfer->mapping.label);
        error->kind = ERROR_UNIQUE;
        return false;
    }
    return same_key ||
           casualties_add_overwritten(o->writer, o->transfer, found, rows_at(o->rows, index), error);
}

/* A row whose key is only equal ('bob' for 'Bob') is given the new spelling, and keeps all else that is its
 * own. */
static bool respell_present(Writer *writer, const Transfer *transfer, const Rows *rows, int64_t *present,
                            Error *error)
{
    Overwriting overwriting = {writer, transfer, rows, transfer->strict};
    const Rows pairs = {memory_zeroed(2 * rows->count * rows->width, sizeof(Value)), 2 * rows->width,
                        rows->count};
    for (size_t r = 0; r < 2 * rows->count; r++)
        memcpy(pairs.values + r * rows->width, rows_at(rows, r / 2), rows->width * sizeof(Value));
    const bool ok = writer_look_up(writer, transfer, rows, true, note_overwritten, &overwriting, error) &&
                    write_own(writer, transfer, WRITE_REKEY, &pairs, present, error);
    free(pairs.values);
    return ok;
}

static bool upsert(Writer *writer, const Transfer *transfer, const Rows *rows, bool respell,
                   int64_t *inserted, Error *error)
{
    int64_t present = 0;
    *inserted = 0;
    if (respell ? !respell_present(writer, transfer, rows, &present, error)
                : layout_is_updatable(&transfer->mapping.layout) &&
                      !write_own(writer, transfer, WRITE_UPDATE, rows, &present, error))
        return false;
    if (present < (int64_t)rows->count &&
        !write_own(writer, transfer, WRITE_INSERT_MISSING, rows, inserted, error))
        return false;
    /* Fewer rows than were given: two of them have met under one key. */
    return !respell || present + *inserted >= (int64_t)rows->count ||
           writer_look_up(writer, transfer, rows, true, note_overwritten,
                          &(Overwriting){writer, transfer, rows, false}, error);
}

bool writer_insert(Writer *writer, Transfer *transfer, const Rows *rows, Error *error)
{
    const bool loose = transfer->mapping.loose_key;
    int64_t inserted = 0;
    if ((!writer->rework || transfer->strict) && !loose && !transfer->upserts)
        return write_own(writer, transfer, WRITE_INSERT, rows, NULL, error);
    if (!upsert(writer, transfer, rows, loose, &inserted, error))
        return false;
    transfer->tally.reworked += (int64_t)rows->count - inserted;
    return true;
}

bool writer_update(Writer *writer, Transfer *transfer, const Rows *rows, Error *error)
{
    int64_t inserted = 0;
    const bool ok = upsert(writer, transfer, rows, false, &inserted, error);
    transfer->tally.reworked += inserted;
    return ok;
}

bool writer_change(Writer *writer, Transfer *transfer, const Rows *pairs, Error *error)
{
    const Mapping *mapping = &transfer->mapping;
    const size_t width = mapping->layout.width;
    bool ok = true;
    for (size_t r = 0; ok && r < pairs->count; r++) {
        Arena arena = {0};
        const Rows pair = rows_slice(pairs, r, 1);
        const Rows after = {pair.values, width, 1};
        const Rows before = {pair.values + width, width, 1};
        TextList changed = {0};
        for (size_t i = 0; i < width; i++)
            if (!value_identical(&before.values[i], &after.values[i]))
                texts_add(&arena, &changed, mapping->layout.slots[i].column->name);
        const TextList key = mapping_key(mapping, &arena);

        int64_t moved = 0;
        ok = casualties_watch_update(writer, transfer, &before, &changed, error) &&
             (!delta_changes_any(mapping, before.values, after.values, &key) ||
              write_own(writer, transfer, WRITE_REKEY, &pair, &moved, error)) &&
             (moved > 0 || writer_update(writer, transfer, &after, error));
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

bool writer_delete(Writer *writer, Transfer *transfer, const Rows *rows, Error *error)
{
    /* Under a loose key, deleting 'bob' must not take the 'Bob' that has just been written. */
    const bool loose = transfer->mapping.loose_key;
    Batch exact = batch_make(rows->width, writer->job->workspace->limits.batch);
    const Rows *doomed = loose ? &exact.rows : rows;
    int64_t deleted = 0;
    const bool ok = (!loose || writer_look_up(writer, transfer, rows, true, keep_exact, &exact, error)) &&
                    casualties_watch_delete(writer, transfer, doomed, error) &&
                    write_own(writer, transfer, WRITE_DELETE, doomed, &deleted, error);
    batch_free(&exact);
    if (deleted < (int64_t)rows->count)
        transfer->tally.reworked += (int64_t)rows->count - deleted;
    return ok;
}

bool writer_remove(Writer *writer, Transfer *transfer, const Rows *rows, Error *error)
{
    int64_t removed = 0;
    const bool ok = write_own(writer, transfer, WRITE_REMOVE, rows, &removed, error);
    for (size_t r = 0; r < rows->count; r++)
        transfer->tally.reworked += rows_at(rows, r)[rows->width - 1].integer;
    transfer->tally.reworked -= removed;
    return ok;
}

void writer_free(Writer *writer)
{
    sorter_free(writer->casualties);
    writer->casualties = NULL;
}
