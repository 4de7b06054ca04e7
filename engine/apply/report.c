#include "engine/apply/report.h"

#include "base/clock.h"

#define TRAIL_AGE (7 * DAY)
#define TRAIL_PRUNING_INTERVAL MINUTE

enum {
    TRAIL_ROWS = 10000
};

static TrailRow trail_row(const Cycle *cycle, SetStatus status)
{
    const SetRow *set = &cycle->subscription->set;
    return (TrailRow){.qualifier = set->qualifier,
                      .set_name = set->name,
                      .whos_on_first = set->whos_on_first,
                      .effective_members = NO_NUMBER,
                      .status = status,
                      .last_run = cycle->started,
                      .position = set->position,
                      .source_server = set->source_server,
                      .target_server = set->target_server,
                      .end_time = clock_now(),
                      .event = cycle->runner->event ? cycle->runner->event->name : NULL};
}

static void count_work(Cycle *cycle, const WriteSet *write_set, TrailRow *row)
{
    static const char *const methods[] = {
        [METHOD_NET] = "NET", [METHOD_REWORK] = "REWORK", [METHOD_REPLAY] = "REPLAY", [METHOD_PARK] = "PARK"};
    RowCounts sum = {0};
    Buffer reasons = {0};
    for (size_t i = 0; i < cycle->members.count; i++) {
        const MemberState *state = &cycle->members.items[i];
        row_counts_add(&sum, &state->table_write->row_counts);
        const char *reason = state->refresh ? state->refresh : state->loaded_by_exit;
        row->load_exit = state->loaded_by_exit ? ANSWER_YES : row->load_exit;
        row->effective_members +=
            reason || state->recompute || row_counts_total(&state->table_write->row_counts) > 0;
        if (!reason)
            continue;
        buffer_separate(&reasons, "; ");
        buffer_format(&reasons, "%s: %s", state->table_write->mapping->label, reason);
    }
    row_counts_add(&cycle->result.row_counts, &sum);
    cycle->result.refreshed = cycle->result.refreshed || reasons.size > 0;
    row->inserted = sum.inserted;
    row->updated = sum.updated;
    row->deleted = sum.deleted;
    row->reworked = sum.reworked;
    row->write_method = methods[write_set->method];
    if (reasons.size > 0) {
        row->full_refresh = ANSWER_YES;
        row->refresh_reason = buffer_finish(&reasons, &cycle->arena);
    }
}

/* A cycle with rejected transactions counts as failed in the trail, though the set continues. */
static TrailRow with_rejections(Cycle *cycle, TrailRow row)
{
    if (cycle->result.rejected > 0) {
        row.status = STATUS_FAILED;
        row.message = error_describe(&cycle->result.rejection, &cycle->arena);
    }
    return row;
}

static bool write_success(Cycle *cycle, const TrailRow *row, Error *error)
{
    Session *control = cycle->subscription->control;
    const SetRow *set = &cycle->subscription->set;
    const Event *event = cycle->runner->event;
    const bool ends = row->status == STATUS_DONE;
    if (!set_write_success(control, set, row->position, (SetStatus)row->status, error) ||
        (ends && event && !set_write_last_event(control, set, event->time, error)) ||
        (ends && cycle->runner->due && set->activate == ACTIVATE_ONCE &&
         !set_end_single_run(control, set, error)))
        return false;
    for (size_t i = 0; i < cycle->tickets.count; i++)
        if (!members_mark_in_step(control, set, cycle->tickets.items[i], error))
            return false;
    const TrailRow entry = with_rejections(cycle, *row);
    return !cycle->is_recorded || store_insert(control, &trail_table, &entry, 1, error);
}

bool report_success(Cycle *cycle, const WriteSet *write_set, Error *error)
{
    Session *control = cycle->subscription->control;
    SetRow *set = &cycle->subscription->set;
    const ProgressRow *progress = &cycle->progress;
    TrailRow row = trail_row(cycle, progress->synchpoint < cycle->goal ? STATUS_MORE_BLOCKS : STATUS_DONE);
    row.position = (Position){progress->synchpoint, progress->synchtime, cycle->started};
    row.full_refresh = ANSWER_NO;
    row.effective_members = 0;
    if (write_set)
        count_work(cycle, write_set, &row);
    if (!session_begin(control, ACCESS_WRITE, error) ||
        !session_end(control, write_success(cycle, &row, error), error))
        return false;

    set->position = set->reported = row.position;
    set->status = row.status;
    set->order_kind = ORDER_NONE;
    cycle->tickets.count = 0;
    return true;
}

bool report_upload(Cycle *cycle, const RowCounts *row_counts, Position position, Error *error)
{
    Session *control = cycle->subscription->control;
    const SetRow *set = &cycle->subscription->set;
    TrailRow row = with_rejections(cycle, trail_row(cycle, STATUS_DONE));
    row.whos_on_first = REPLICA_FIRST;
    row.source_server = set->target_server;
    row.target_server = set->source_server;
    row.position = position;
    row.full_refresh = ANSWER_NO;
    row.inserted = row_counts->inserted;
    row.updated = row_counts->updated;
    row.deleted = row_counts->deleted;
    row.rejected = cycle->result.rejected;
    return session_begin(control, ACCESS_WRITE, error) &&
           session_end(control, set_write_upload(control, &row, error), error);
}

bool report_is_current(const Cycle *cycle)
{
    const SetRow *set = &cycle->subscription->set;
    return set->status == STATUS_DONE && set->position.synchpoint == cycle->progress.synchpoint &&
           !set->order_kind && cycle->tickets.count == 0;
}

/*
 * Whether the failed member was applying changes. A row that stops a load is no change, and cannot be
 * skipped.
 */
static bool is_read_by_changes(const Cycle *cycle)
{
    for (size_t i = 0; i < cycle->members.count; i++)
        if (cycle->members.items[i].member == cycle->result.failed_member)
            return !cycle->two_way && !member_needs_snapshot(&cycle->members.items[i]);
    return false;
}

/* A worker that meets the same failure again and again records it once. */
void report_failure(Cycle *cycle, const Error *failure)
{
    Session *control = cycle->subscription->control;
    const SetRow *set = &cycle->subscription->set;
    TrailRow row = trail_row(cycle, STATUS_FAILED);
    row.message = error_describe(failure, &cycle->arena);
    row.sqlstate = *failure->sqlstate ? failure->sqlstate : NULL;
    const char *blocked_row =
        cycle->result.failed_member && failure->row.size > 0 && is_read_by_changes(cycle) ? failure->row.data
                                                                                          : NULL;
    if (cycle->result.failed_member) {
        row.source = cycle->result.failed_member->source;
        row.target = cycle->result.failed_member->target;
    }
    const bool is_new = cycle->runner->request->once || set->status != STATUS_FAILED ||
                        !text_equal(set->last_error, row.message);

    Error error = {0};
    if (session_begin(control, ACCESS_WRITE, &error) &&
        session_end(control,
                    set_write_failure(control, set, cycle->started, row.message, &error) &&
                        set_write_blocked_row(control, set, blocked_row ? &row.target : &(Name){0},
                                              blocked_row, &error) &&
                        (!is_new || store_insert(control, &trail_table, &row, 1, &error)),
                    &error))
        return;
    if (error.kind != ERROR_CONNECTION) {
        error_prefix(&error, "the failure could not be recorded");
        log_error(control->log, SEVERITY_WARNING, &error);
    }
    error_clear(&error);
}

bool report_prune_trail(Cycle *cycle, Error *error)
{
    SetRunner *runner = cycle->runner;
    if (runner->trail_pruned_at != 0 && clock_ticks() - runner->trail_pruned_at < TRAIL_PRUNING_INTERVAL)
        return true;
    runner->trail_pruned_at = clock_ticks();
    return trail_prune(cycle->subscription->control, &cycle->subscription->set, clock_now() - TRAIL_AGE,
                       TRAIL_ROWS, error);
}
