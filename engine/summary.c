#include "engine/summary.h"

void row_counts_add(RowCounts *sum, const RowCounts *more)
{
    sum->inserted += more->inserted;
    sum->updated += more->updated;
    sum->deleted += more->deleted;
    sum->reworked += more->reworked;
}

int64_t row_counts_total(const RowCounts *row_counts)
{
    return row_counts->inserted + row_counts->updated + row_counts->deleted;
}

void summary_add(Summary *summary, const char *source, const char *target, bool loaded,
                 const RowCounts *row_counts)
{
    TableSummary *line = NULL;
    for (size_t i = 0; i < summary->tables.count && !line; i++)
        if (text_equal(summary->tables.items[i].target, target) &&
            text_equal(summary->tables.items[i].source, source))
            line = &summary->tables.items[i];
    if (!line) {
        line = LIST_PUSH(&summary->arena, summary->tables);
        line->source = arena_text(&summary->arena, source);
        line->target = arena_text(&summary->arena, target);
    }
    line->loaded = line->loaded || loaded;
    row_counts_add(&line->row_counts, row_counts);
}

void summary_note(Summary *summary, const char *note)
{
    if (texts_find(&summary->notes, note) == NOT_FOUND)
        texts_add(&summary->arena, &summary->notes, arena_text(&summary->arena, note));
}

void summary_note_all(Summary *summary, const TextList *notes)
{
    for (size_t i = 0; i < notes->count; i++)
        summary_note(summary, notes->items[i]);
}

void summary_merge(Summary *summary, const Summary *more)
{
    summary->rejected += more->rejected;
    for (size_t i = 0; i < more->tables.count; i++) {
        const TableSummary *line = &more->tables.items[i];
        summary_add(summary, line->source, line->target, line->loaded, &line->row_counts);
    }
    for (size_t i = 0; i < more->notes.count; i++)
        summary_note(summary, more->notes.items[i]);
}

void summary_free(Summary *summary)
{
    arena_free(&summary->arena);
    *summary = (Summary){0};
}
