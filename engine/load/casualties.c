#include "engine/load/casualties.h"

#include "dialects/statements.h"

#include <string.h>

/* Sorted after a row's key, so that what accounts for a casualty comes before it. */
typedef enum Mark {
    MARK_DELETED,
    MARK_WRITTEN,
    MARK_REACHED,    /* fine if the job writes or deletes the row, which it then does afterwards */
    MARK_CASCADED,   /* fine only if the job deletes the row */
    MARK_OVERWRITTEN /* likewise */
} Mark;

typedef struct Watch {
    Writer *writer;
    const Transfer *parent;
    const Transfer *child; /* NULL for a table outside the job */
    const ForeignKey *key;
    NetRules rules;
    Mark mark;
} Watch;

static size_t index_of(const Job *job, const Transfer *transfer)
{
    size_t index = 0;
    while (index < job->transfers.count && job->transfers.items[index] != transfer)
        index++;
    return index;
}

static bool add_mark(Writer *writer, const Transfer *transfer, Record key, Mark mark, const char *story,
                     Error *error)
{
    if (!writer->casualties)
        writer->casualties = sorter_new(writer->job->workspace->limits.sort_bytes);
    const size_t index = index_of(writer->job, transfer);
    Buffer entry = {0};
    buffer_append(&entry, &index, sizeof index);
    buffer_append(&entry, key.data, key.size);
    buffer_add_char(&entry, (char)mark);
    const bool ok = sorter_add(writer->casualties, (Record){entry.data, entry.size},
                               (Record){story, strlen(story) + 1}, error);
    buffer_free(&entry);
    return ok;
}

static bool add_casualty(Writer *writer, const Transfer *transfer, NetRules rules, const Value *row,
                         Mark mark, const char *story, Error *error)
{
    Buffer key = {0};
    net_key(rules, row, transfer->mapping.to_types, &key);
    const bool ok = add_mark(writer, transfer, (Record){key.data, key.size},
                             writer->replaying ? MARK_REACHED : mark, story, error);
    buffer_free(&key);
    return ok;
}

bool casualties_add_overwritten(Writer *writer, const Transfer *transfer, const Value *old_row,
                                const Value *new_row, Error *error)
{
    Arena arena = {0};
    const Mapping *mapping = &transfer->mapping;
    const char *story = arena_format(
        &arena, "table %s: the source has rows with the keys %s and %s, which are one key at the target",
        mapping->label, mapping_show_key(mapping, old_row, &arena),
        mapping_show_key(mapping, new_row, &arena));
    const bool ok = add_casualty(writer, transfer, mapping_rules(mapping, NET_CHANGES, &arena), old_row,
                                 MARK_OVERWRITTEN, story, error);
    arena_free(&arena);
    return ok;
}

static bool note_child(void *context, Value *row, Error *error)
{
    const Watch *watch = context;
    Arena arena = {0};
    const char *parent = watch->parent->mapping.label;
    bool ok = false;
    if (watch->child) {
        const Mapping *child = &watch->child->mapping;
        const char *story =
            arena_format(&arena,
                         "table %s, row %s: its foreign key to %s would delete or change this row at the "
                         "target, and the source keeps it as it is",
                         child->label, mapping_show_key(child, row, &arena), parent);
        ok = add_casualty(watch->writer, watch->child, watch->rules, row, watch->mark, story, error);
    } else {
        const char *child = session_show(watch->writer->job->target, &watch->key->child, &arena);
        error_set(error, MSG_CASCADE,
                  "replacing the rows of %s would delete or change rows of %s, which is not part of this job",
                  parent, child);
        error_advise(
            error, "Copy %s too, or first remove its rows that refer to rows which the source lacks.", child);
    }
    arena_free(&arena);
    return ok;
}

static bool watch_key(Watch *watch, const Rows *rows, Error *error)
{
    const Job *job = watch->writer->job;
    bool ok = true;
    for (size_t first = 0; ok && first < rows->count;) {
        Arena arena = {0};
        const Rows slice = rows_slice(rows, first, writer_slice(watch->writer, rows, first));
        /* Of an unknown kind, so that it is named without any restriction to its own rows. */
        const Table outside = {.name = watch->key->child, .kind = TABLE_EXTERNAL};
        Selection selection = {0};
        if (watch->child) {
            watch->rules = mapping_rules(&watch->child->mapping, NET_CHANGES, &arena);
            mapping_add_target_fields(&watch->child->mapping, "r", true, &arena, &selection);
        } else {
            selection_add(&selection, &arena, "1", (Type){.kind = TYPE_INTEGER});
        }
        statement_match(job->target, &watch->parent->mapping.layout, &slice, watch->key,
                        watch->child ? watch->child->mapping.to : &outside, &arena, &selection);
        ok = cursor_each(job->target, &selection, job->workspace->limits.batch, note_child, watch, error);
        arena_free(&arena);
        first += slice.count;
    }
    return ok;
}

static bool follows_any(const ForeignKey *key, const TextList *columns)
{
    for (size_t i = 0; i < key->parent_columns.count; i++)
        if (texts_find(columns, key->parent_columns.items[i]) != NOT_FOUND)
            return true;
    return false;
}

/* With no columns, for a delete. */
static bool watch_keys(Writer *writer, const Transfer *transfer, const Rows *rows, const TextList *columns,
                       Error *error)
{
    const ForeignKeyList *keys = &transfer->mapping.to->referenced_by;
    for (size_t i = 0; i < keys->count; i++) {
        const ForeignKey *key = &keys->items[i];
        if (columns ? !action_changes_rows(key->on_update) || !follows_any(key, columns)
                    : !action_changes_rows(key->on_delete))
            continue;
        Watch watch = {.writer = writer,
                       .parent = transfer,
                       .child = job_find_target(writer->job, &key->child),
                       .key = key,
                       .mark = columns ? MARK_REACHED : MARK_CASCADED};
        if ((watch.child || writer->job->protect_outside) && !watch_key(&watch, rows, error))
            return false;
    }
    return true;
}

bool casualties_watch_delete(Writer *writer, const Transfer *transfer, const Rows *rows, Error *error)
{
    return watch_keys(writer, transfer, rows, NULL, error);
}

bool casualties_watch_update(Writer *writer, const Transfer *transfer, const Rows *rows,
                             const TextList *columns, Error *error)
{
    return watch_keys(writer, transfer, rows, columns, error);
}

typedef struct Marking {
    Writer *writer;
    const Transfer *transfer;
} Marking;

static bool mark_change(void *context, const DeltaRow *row, Error *error)
{
    const Marking *marking = context;
    return add_mark(marking->writer, marking->transfer, row->key,
                    row->kind == DELTA_DELETE ? MARK_DELETED : MARK_WRITTEN, "", error);
}

static bool mark_changes(Writer *writer, Error *error)
{
    const Job *job = writer->job;
    const unsigned keyed = ALL_KINDS & ~(KIND_BIT(DELTA_ADD) | KIND_BIT(DELTA_REMOVE));
    for (size_t i = 0; i < job->transfers.count; i++) {
        const Transfer *transfer = job->transfers.items[i];
        const size_t width = transfer->mapping.layout.width;
        Marking marking = {writer, transfer};
        if (!delta_each(&transfer->delta, &job->spool, width, keyed, mark_change, &marking, error) ||
            !delta_each(&transfer->settled, &job->spool, width, keyed, mark_change, &marking, error))
            return false;
    }
    return true;
}

static bool accuse(Writer *writer, Record entry, Mark mark, const char *story, Error *error)
{
    size_t index = 0;
    memcpy(&index, entry.data, sizeof index);
    writer->job->culprit = writer->job->transfers.items[index];
    error_set(error, mark == MARK_OVERWRITTEN ? MSG_DUPLICATE_KEY : MSG_CASCADE, "%s", story);
    error->kind = mark == MARK_OVERWRITTEN ? ERROR_VALUE : ERROR_FOREIGN_KEY;
    return FAIL_ADVISING(
        error, mark == MARK_OVERWRITTEN
                   ? "Change one of them, or give the target's key a collation that tells them apart."
                   : "Mend the row at the source, or drop that foreign key at the target.");
}

bool casualties_check(Writer *writer, Error *error)
{
    if (!writer->casualties)
        return true;
    Buffer changed = {0};
    Mark change = MARK_WRITTEN;
    bool ok = mark_changes(writer, error);
    for (Record entry, story;
         ok && (ok = sorter_next(writer->casualties, &entry, &story, error)) && entry.data;) {
        const Mark mark = (Mark)entry.data[--entry.size];
        if (mark <= MARK_WRITTEN) {
            buffer_truncate(&changed, 0);
            buffer_append(&changed, entry.data, entry.size);
            change = mark;
        } else if (record_compare(entry, (Record){buffer_text(&changed), changed.size}) != 0 ||
                   (mark != MARK_REACHED && change != MARK_DELETED)) {
            ok = accuse(writer, entry, mark, story.data, error);
        }
    }
    buffer_free(&changed);
    writer_free(writer);
    return ok;
}
