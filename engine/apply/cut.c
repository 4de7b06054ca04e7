#include "engine/apply/cut.h"

#include "catalog/schedule.h"

static int64_t smaller(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

static bool end_before_time(Session *source, Range range, int64_t time, int64_t *end, Error *error)
{
    int64_t first_later = 0;
    const bool ok = units_find_first_after(source, range, time, &first_later, error);
    *end = first_later > 0 ? first_later - 1 : range.through;
    return ok;
}

/* A CCD has no units to cut between, so a set that reads one holds everything back until the end covers it.
 */
bool cut_at_event(Cycle *cycle, Error *error)
{
    const Event *event = cycle->runner->event;
    int64_t position = cycle->progress.synchpoint;
    if (!event || (event->end_synchpoint == NO_NUMBER && event->end_of_period == NO_NUMBER))
        return true;
    for (size_t i = 0; i < cycle->lanes.count; i++)
        position = cycle->lanes.items[i].from > position ? cycle->lanes.items[i].from : position;

    int64_t end = event->end_synchpoint;
    if (end == NO_NUMBER && cycle->external)
        end = cycle->head->synchtime <= event->end_of_period ? cycle->goal : position;
    else if (end == NO_NUMBER &&
             !end_before_time(cycle->subscription->source, (Range){position > 0 ? position : 0, cycle->goal},
                              event->end_of_period, &end, error))
        return false;
    cycle->held_back = end < cycle->goal;
    if (cycle->held_back)
        cycle->goal = end < position || cycle->runner->plan.staged ? smaller(position, cycle->goal) : end;
    return true;
}

/* An aggregate gets its rows once for each cycle. */
static bool may_be_cut(const Cycle *cycle)
{
    for (size_t i = 0; i < cycle->lanes.count; i++)
        if (cycle->lanes.items[i].plan->member.type->aggregate)
            return false;
    return !cycle->uneven && cycle->progress.synchpoint < cycle->goal;
}

static bool cut_by_time(Session *source, Range range, int64_t span, int64_t *through, Error *error)
{
    int64_t first = 0;
    int64_t time = NO_NUMBER;
    if (!units_find_nth(source, range, 1, &first, error) ||
        (first > 0 && !units_read_time(source, first, &time, error)))
        return false;
    return time == NO_NUMBER ||
           end_before_time(source, (Range){first, range.through}, time + span, through, error);
}

bool cut_block(Cycle *cycle, int64_t changes, int64_t *through, Error *error)
{
    const Subscription *subscription = cycle->subscription;
    const Timing *timing = &subscription->set.timing;
    const int64_t span = span_length(timing->block_span);
    Session *source = subscription->source;
    const int64_t after = cycle->progress.synchpoint;
    int64_t counted = 0;
    *through = cycle->goal;
    if (!may_be_cut(cycle))
        return true;
    if (timing->commit_count < 0 &&
        !units_find_block_end(source, (Range){after, *through}, changes, through, error))
        return false;
    if (timing->commit_count > 0 &&
        !units_find_nth(source, (Range){after, *through}, timing->commit_count, &counted, error))
        return false;
    *through = counted > 0 ? counted : *through;
    if (span > 0 && !cut_by_time(source, (Range){after, *through}, span, through, error))
        return false;

    const Pass *pass = NULL;
    bool row_units = false;
    if (*through < cycle->goal && (!units_are_rows(source, &row_units, error) ||
                                   ((cycle->runner->plan.whole_passes || row_units) &&
                                    !pass_read_containing(source, *through, &cycle->arena, &pass, error))))
        return false;
    *through = pass ? smaller(pass->synchpoint, cycle->goal) : *through;
    return true;
}
