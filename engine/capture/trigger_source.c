#include "engine/capture/trigger_source.h"

#include "catalog/schedule.h"
#include "catalog/units.h"
#include "engine/capture/change_order.h"
#include "engine/capture/change_table.h"
#include "engine/capture/registration_options.h"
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
    bool has = false;
    if (!sequencer_has_history(source->session, progress, source->arena, &has, error))
        return false;
    const bool same_server = text_equal(progress->source_id, source->subscription->set.source_id) &&
                             text_equal(progress->mark.incarnation, source->state->head->incarnation);
    if (same_server && has)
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

static const Registration *changed_later(const Registration *a, const Registration *b)
{
    return b && b->changes.name && (!a || b->new_synchpoint > a->new_synchpoint) ? b : a;
}

/* Of the tables that the members read, the one with the last change; NULL where none has triggers. */
static const Registration *find_last_changed(const ChangeSource *source)
{
    const Registration *last = NULL;
    for (size_t i = 0; i < source->members.count; i++) {
        const Registered registered = source->members.items[i].registered;
        const NameList tables = registration_base_tables(registered.extension, source->arena);
        last = changed_later(last, registered.registration);
        for (size_t t = 0; t < tables.count; t++)
            last = changed_later(
                last, registrations_find(&source->state->registry.registrations, &tables.items[t]));
    }
    return last;
}

/* A previewed position is always that of a change of the set's own, which is kept until the set acknowledges
 * it. */
static void set_end_to_newest(ChangeSource *source)
{
    const SourceState *state = source->state;
    const Registration *last = state->previews ? find_last_changed(source) : NULL;
    const int64_t head = state->head->synchpoint;
    source->newest = state->previews ? state->previewed : head;
    source->end = last && last->new_synchpoint > head ? last->new_synchpoint : head;
}

static void set_end(ChangeSource *source)
{
    const Registration *slowest = source_slowest_ccd(source);
    set_end_to_newest(source);
    source->end = slowest ? slowest->synchpoint : source->end;
}

static bool find_end(ChangeSource *source, int64_t position, Error *error)
{
    bool whole = true;
    set_end(source);
    const int64_t stored = smaller(source->end, source->state->head->synchpoint);
    const bool ok = source_hold_changes(source, error) &&
                    (position == NO_NUMBER || position >= stored ||
                     units_are_intact(source->session, (Range){position, stored}, &whole, error));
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

static bool position_at(const ChangeSource *source, Range range, int64_t time, int64_t *position,
                        Error *error)
{
    return units_find_end_before(source->session, (Range){range.after > 0 ? range.after : 0, range.through},
                                 time, position, error);
}

/* MAXSYNCH counts from the block's first commit. */
static bool cut_by_span(Session *session, int64_t after, int64_t span, int64_t *end, Error *error)
{
    int64_t first = 0;
    int64_t time = NO_NUMBER;
    if (!units_find_nth(session, (Range){after, *end}, 1, &first, error) ||
        (first > 0 && !units_read_time(session, first, &time, error)))
        return false;
    return time == NO_NUMBER || units_find_end_before(session, (Range){first, *end}, time + span, end, error);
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

static bool locate_previewed(const ChangeSource *source, int64_t position, ProgressRow *progress, bool *found,
                             Error *error)
{
    const Pass *head = source->state->head;
    const Registration *last = position > head->synchpoint ? find_last_changed(source) : NULL;
    ProgressRow moved = {.synchpoint = NO_NUMBER};
    if (last && !sequencer_locate_change(source->session, head, &last->changes, position, source->arena,
                                         &moved, error))
        return false;
    *found = moved.synchpoint == position;
    if (*found) {
        progress->synchpoint = position;
        progress->synchtime = moved.synchtime;
        progress->mark = moved.mark;
    }
    return true;
}

static bool locate(const ChangeSource *source, int64_t position, ProgressRow *progress, Error *error)
{
    const Pass *pass = source->state->head;
    bool is_previewed = false;
    if (source->state->previews && !locate_previewed(source, position, progress, &is_previewed, error))
        return false;
    if (is_previewed)
        return true;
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

static bool store_starts(ChangeSource *source, const SourceMember *const *members, size_t count, Error *error)
{
    const Pass **head = &source->state->head;
    bool ok = sequencer_pass_for(source->session, source->session, source->arena, head, error) &&
              sequencer_mark(source->session, source->arena, head, error);
    for (size_t i = 0; ok && i < count; i++)
        ok = source_set_start(source, members[i], (*head)->synchpoint, false, error);
    source->state->load_start = ok ? (*head)->synchpoint : 0;
    return ok;
}

/* All that a previewed load writes at the source comes first, so that its snapshot needs no lock. */
static bool prepare_load(ChangeSource *source, const SourceMember *const *members, size_t count, Error *error)
{
    if (!source_can_preview(source) || (count == 0 && !source->state->needs_passes))
        return true;
    return sequencer_begin(source->session, error) &&
           session_end(source->session, store_starts(source, members, count, error), error);
}

static bool hold_position(ChangeSource *source, Error *error)
{
    return source_can_preview(source) ? session_begin(source->session, ACCESS_READ, error)
                                      : source_hold_position(source, error);
}

/* An internal CCD lags behind the snapshot, so the end is the newest pass for its readers too. */
static bool take_snapshot(ChangeSource *source, Session *reader, bool loads, Error *error)
{
    SourceState *state = source->state;
    state->previews = source_can_preview(source);
    if (!state->previews &&
        (!sequencer_pass_for(source->session, reader, source->arena, &state->head, error) ||
         (loads && !sequencer_mark(source->session, source->arena, &state->head, error))))
        return false;
    if (!source_read_registrations(source, state->previews ? reader : source->session, error))
        return false;
    set_end_to_newest(source);
    return source_check_plans(source, reader, error);
}

static bool set_start(const ChangeSource *source, const SourceMember *member, int64_t position, bool if_unset,
                      Error *error)
{
    return source->state->load_start > 0 || source_set_start(source, member, position, if_unset, error);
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
    .prepare_load = prepare_load,
    .hold_position = hold_position,
    .take_snapshot = take_snapshot,
    .check_unaltered = source_check_unaltered,
    .set_start = set_start,
    .start_now = start_now,
    .catch_up = catch_up,
    .note_own_ddl = source_note_own_ddl,
};
