#include "engine/capture/trigger_source.h"

#include "catalog/schedule.h"
#include "catalog/units.h"
#include "engine/capture/change_order.h"
#include "engine/capture/change_table.h"
#include "engine/capture/sequencer.h"
#include "engine/capture/source_state.h"
#include "engine/mapping/target_types.h"

static int64_t smaller(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

/* The pass that the target has reached must still be there, unless the set itself has let it be pruned. */
static bool has_history(ChangeSource *source, const ProgressRow *progress, SourceHistory *history,
                        Error *error)
{
    const Pass *pass = NULL;
    if (!pass_read_containing(source->session, progress->mark.pass, source->arena, &pass, error))
        return false;
    const bool same_server = text_equal(progress->source_id, source->subscription->set.source_id) &&
                             text_equal(progress->mark.incarnation, source->state->head->incarnation);
    if (same_server && pass && text_equal(pass->token, progress->mark.token))
        return true;
    *history =
        same_server && source->acknowledged > progress->synchpoint ? HISTORY_TARGET_BEHIND : HISTORY_REPLACED;
    return true;
}

static bool describe(const ChangeSource *source, const SourceMember *member, Arena *arena, SourceTable *table,
                     SourceTable *changes, Error *error)
{
    if (!source_describe(source->session, member->registered, arena, table, error))
        return false;
    *changes = *table;
    return !member->reads_ccd || source_describe_ccd(table, member->registered, arena, changes, error);
}

static void set_end(ChangeSource *source)
{
    const Registration *slowest = source_slowest_ccd(source);
    source->newest = source->state->head->synchpoint;
    source->end = slowest ? slowest->synchpoint : source->newest;
}

static bool find_end(ChangeSource *source, int64_t position, Error *error)
{
    bool whole = true;
    set_end(source);
    const bool ok = source_hold_changes(source, error) &&
                    (position == NO_NUMBER || position >= source->end ||
                     units_are_intact(source->session, (Range){position, source->end}, &whole, error));
    source->state->lacks_units = !whole;
    return ok;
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
    if (member->reads_ccd)
        return source_find_ccd_gap(member, from);
    if (member->kind == SOURCE_VIEW)
        return NULL;
    const char *cause = source_find_renewal(source, &member->member->source);
    if (from < member->registered.registration->old_synchpoint)
        return cause ? cause : CHANGES_DISCARDED;
    if (from < member->registered.extension->rewrite_synchpoint && !member_has_history(member->member))
        return cause ? cause : "DDL may have changed its values";
    return source->state->lacks_units ? "rows of " UNITS_TABLE " are missing or damaged" : NULL;
}

static bool has_changes(const ChangeSource *source, const SourceMember *member, int64_t from)
{
    return member->kind == SOURCE_VIEW ? registered_view_changed_since(
                                             member->registered, &source->state->registry.registrations, from)
                                       : registration_changed_since(member->registered.registration, from);
}

static bool end_by_time(Session *session, Range range, int64_t time, int64_t *end, Error *error)
{
    int64_t first_later = 0;
    const bool ok = units_find_first_after(session, range, time, &first_later, error);
    *end = first_later > 0 ? first_later - 1 : range.through;
    return ok;
}

static bool position_at(const ChangeSource *source, Range range, int64_t time, int64_t *position,
                        Error *error)
{
    return end_by_time(source->session, (Range){range.after > 0 ? range.after : 0, range.through}, time,
                       position, error);
}

/* MAXSYNCH counts from the block's first commit. */
static bool cut_by_span(Session *session, int64_t after, int64_t span, int64_t *end, Error *error)
{
    int64_t first = 0;
    int64_t time = NO_NUMBER;
    if (!units_find_nth(session, (Range){after, *end}, 1, &first, error) ||
        (first > 0 && !units_read_time(session, first, &time, error)))
        return false;
    return time == NO_NUMBER || end_by_time(session, (Range){first, *end}, time + span, end, error);
}

/*
 * Within a pass, the order of two transactions is known only where one waited for the other. Only the end of
 * a pass is certain to be a state that the source had.
 */
static bool extend_to_pass(Session *session, const BlockLimits *limits, int64_t *end, Error *error)
{
    Arena arena = {0};
    const Pass *pass = NULL;
    bool row_units = false;
    const bool ok = units_are_rows(session, &row_units, error) &&
                    (!(limits->deferred_constraints || row_units) ||
                     pass_read_containing(session, *end, &arena, &pass, error));
    *end = ok && pass ? smaller(pass->synchpoint, limits->backlog.through) : *end;
    arena_free(&arena);
    return ok;
}

static bool cut_block(const ChangeSource *source, Session *session, const BlockLimits *limits, int64_t *end,
                      Error *error)
{
    const Range backlog = limits->backlog;
    const int64_t commits = limits->timing->commit_count;
    const int64_t span = span_length(limits->timing->block_span);
    int64_t counted = 0;
    *end = backlog.through;
    if (source->reads_ccd)
        return true;
    if ((commits < 0 && !units_find_block_end(session, backlog, limits->changes, end, error)) ||
        (commits > 0 && !units_find_nth(session, backlog, commits, &counted, error)))
        return false;
    *end = counted > 0 ? counted : *end;
    return (span <= 0 || cut_by_span(session, backlog.after, span, end, error)) &&
           (*end >= backlog.through || extend_to_pass(session, limits, end, error));
}

static bool locate(const ChangeSource *source, int64_t position, ProgressRow *progress, Error *error)
{
    const Pass *pass = source->state->head;
    if (position != pass->synchpoint &&
        !pass_read_containing(source->session, position, source->arena, &pass, error))
        return false;
    if (!pass)
        return source_fail_ccd_reset(error);
    progress->mark = (SourceMark){pass->incarnation, pass->synchpoint, pass->token};
    if (position == progress->synchpoint)
        return true;
    progress->synchpoint = position;
    progress->synchtime = pass->synchtime;
    return position == pass->synchpoint ||
           units_read_time(source->session, position, &progress->synchtime, error);
}

/* An internal CCD lags behind the snapshot, so the end is the newest pass for its readers too. */
static bool take_snapshot(ChangeSource *source, Session *reader, bool loads, Error *error)
{
    const Pass **head = &source->state->head;
    if (!sequencer_pass_for(source->session, reader, source->arena, head, error) ||
        (loads && !sequencer_mark(source->session, source->arena, head, error)))
        return false;
    source->newest = source->end = (*head)->synchpoint;
    return source_read_registrations(source, source->session, error) &&
           source_check_unaltered(source, reader, error);
}

static bool start_now(ChangeSource *source, const SourceMember *member, int64_t *start, Error *error)
{
    Session *session = source->session;
    const Pass *pass = NULL;
    if (!sequencer_begin(session, error))
        return false;
    const bool ok = sequencer_pass_for(session, session, source->arena, &pass, error) &&
                    sequencer_mark(session, source->arena, &pass, error) &&
                    source_set_start(source, member, pass->synchpoint, false, error);
    *start = ok ? pass->synchpoint : NO_NUMBER;
    return session_end(session, ok, error);
}

static bool catch_up(ChangeSource *source, Error *error)
{
    return sequencer_pass(source->session, source->arena, &source->state->head, error) &&
           update_end(source, source->session, error);
}

const SourceOps trigger_source = {
    .has_history = has_history,
    .describe = describe,
    .find_end = find_end,
    .update_end = update_end,
    .find_gap = find_gap,
    .has_changes = has_changes,
    .cut_block = cut_block,
    .read = change_order_read,
    .find_markers = change_table_find_markers,
    .aggregate = change_table_aggregate,
    .position_at = position_at,
    .locate = locate,
    .confirm = source_confirm,
    .acknowledge = source_acknowledge,
    .hold_position = source_hold_position,
    .take_snapshot = take_snapshot,
    .set_start = source_set_start,
    .start_now = start_now,
    .catch_up = catch_up,
    .note_own_ddl = source_note_own_ddl,
};
