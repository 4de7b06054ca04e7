#include "engine/apply/aggregate.h"

#include "engine/apply/markers.h"

/* The last column is a marker, which is NULL only in the aggregate of no changes at all. */
static bool add_row(void *context, Value *row, Error *error)
{
    const Fetch *fetch = context;
    Transfer *transfer = fetch->lane->transfer;
    return row[transfer->mapping.layout.width - 1].class == VALUE_NULL ||
           delta_append(&transfer->delta, &fetch->job->spool, &transfer->mapping, row, error);
}

bool aggregate_changes(const Fetch *fetch, Error *error)
{
    Arena *arena = fetch->job->arena;
    Mapping changes = fetch->lane->transfer->mapping;
    bool truncated = false;
    if (!markers_check(fetch, &truncated, error))
        return false;
    if (truncated)
        log_warning(fetch->session->log, MSG_NOT_COUNTED, "%s was truncated, which %s does not count.",
                    changes.from->name.name, changes.label);

    changes.frame = session_format(
        fetch->session, arena, "(SELECT * FROM %s AS changes WHERE " FRAME_OPERATION " IN ('I', 'U', 'D'))",
        frame_of_changes(fetch->lane->feed, fetch->range, false, arena));
    const Selection selection = mapping_select_source(&changes, arena);
    Fetch context = *fetch;
    return cursor_each(fetch->session, &selection, fetch->job->workspace->limits.batch, add_row, &context,
                       error);
}
