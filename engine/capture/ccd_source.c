#include "engine/capture/ccd_source.h"

#include "engine/capture/change_table.h"
#include "engine/capture/source_state.h"

static bool has_history(ChangeSource *source, const ProgressRow *progress, SourceHistory *history,
                        Error *error)
{
    (void)error;
    if (!text_equal(progress->source_id, source->subscription->set.source_id) || progress->mark.incarnation)
        *history = HISTORY_REPLACED;
    return true;
}

static bool describe(const ChangeSource *source, const SourceMember *member, Arena *arena, SourceTable *table,
                     SourceTable *changes, Error *error)
{
    if (!source_describe(source->session, member->registered, arena, table, error))
        return false;
    *changes = *table;
    return true;
}

static void set_end(ChangeSource *source)
{
    const Registration *slowest = source_slowest_ccd(source);
    source->newest = source->end = slowest->synchpoint;
    source->state->end_time = slowest->synchtime;
}

static bool find_end(ChangeSource *source, int64_t position, Error *error)
{
    (void)position;
    (void)error;
    set_end(source);
    return true;
}

static bool update_end(ChangeSource *source, Session *session, Error *error)
{
    const int64_t before = source->end;
    if (!source_read_registrations(source, session, error))
        return false;
    set_end(source);
    return source->end >= before || source_fail_ccd_reset(error);
}

static const char *find_gap(const ChangeSource *source, const SourceMember *member, int64_t from)
{
    (void)source;
    return source_find_ccd_gap(member, from);
}

static bool has_changes(const ChangeSource *source, const SourceMember *member, int64_t from)
{
    (void)member;
    return from < source->end;
}

static bool cut_block(const ChangeSource *source, Session *session, const BlockLimits *limits, int64_t *end,
                      Error *error)
{
    (void)source;
    (void)session;
    (void)error;
    *end = limits->backlog.through;
    return true;
}

static bool read_changes(const ChangeRequest *request, ImageVisitor *visit, void *context, Error *error)
{
    return change_table_read(request, NULL, visit, context, error);
}

static bool position_at(const ChangeSource *source, Range range, int64_t time, int64_t *position,
                        Error *error)
{
    (void)error;
    *position = source->state->end_time <= time ? range.through : range.after;
    return true;
}

static bool locate(const ChangeSource *source, int64_t position, ProgressRow *progress, Error *error)
{
    (void)error;
    progress->mark = (SourceMark){.pass = source->end};
    if (position != progress->synchpoint)
        progress->synchtime = source->state->end_time;
    progress->synchpoint = position;
    return true;
}

/* The registration commits with the CCD's rows, so the reader's snapshot shows its own position. */
static bool take_snapshot(ChangeSource *source, Session *reader, bool loads, Error *error)
{
    (void)loads;
    return update_end(source, reader, error) && source_check_plans(source, reader, error);
}

const SourceOps ccd_source = {
    .has_history = has_history,
    .describe = describe,
    .find_end = find_end,
    .update_end = update_end,
    .find_gap = find_gap,
    .has_changes = has_changes,
    .cut_block = cut_block,
    .read = read_changes,
    .find_markers = change_table_find_markers,
    .aggregate = change_table_aggregate,
    .position_at = position_at,
    .locate = locate,
    .confirm = source_confirm,
    .acknowledge = source_acknowledge,
    .hold_position = source_hold_position,
    .take_snapshot = take_snapshot,
    .check_unaltered = source_check_unaltered,
    .set_start = source_set_start,
    .note_own_ddl = source_note_own_ddl,
    .changes_are_rows = true,
};
