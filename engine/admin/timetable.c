#include "engine/admin/timetable.h"

#include "base/clock.h"
#include "engine/naming.h"
#include "engine/statement.h"

#include <inttypes.h>

/* IBM's, for a timing that needs an interval and is given none. */
#define USUAL_INTERVAL DAY

enum {
    MOST_STATEMENTS = 3
};

/* Half of a timing leaves the other half alone only where the set has both. */
static Pace implied_pace(const Timetable *timetable, const Timing *timing)
{
    const bool had_both = text_equal(timing->type, TIMING_BOTH);
    const bool has_interval = had_both || timetable->given & TIMETABLE_INTERVAL;
    if (timetable->given & TIMETABLE_EVENT ? timetable->event != NULL : had_both)
        return has_interval ? PACE_BOTH : PACE_EVENT;
    return has_interval || span_length(timing->interval) != NO_NUMBER ? PACE_INTERVAL : PACE_DEFAULT;
}

static bool contradict(const char *why, const char *advice, Error *error)
{
    error_set(error, MSG_USAGE, "%s", why);
    return FAIL_ADVISING(error, "%s", advice);
}

static bool settle_pace(const Timetable *timetable, Arena *arena, Timing *timing, Error *error)
{
    const Pace pace = timetable->pace == PACE_IMPLIED ? implied_pace(timetable, timing) : timetable->pace;
    const bool by_event = pace == PACE_EVENT || pace == PACE_BOTH;
    const bool by_interval = pace == PACE_INTERVAL || pace == PACE_BOTH;
    const bool has_interval = timetable->given & TIMETABLE_INTERVAL;
    if (timetable->event && !by_event)
        return contradict("this timing waits for no event",
                          "Leave the event out, or choose the timing *EVENT or *BOTH.", error);
    if (has_interval && !by_interval && !(pace == PACE_CONTINUOUS && timetable->interval == 0))
        return contradict("this timing has no interval",
                          "Leave the interval out, or choose the timing *INTERVAL or *BOTH.", error);

    if (!by_event || timetable->given & TIMETABLE_EVENT)
        timing->event = NULL;
    if (timetable->event && !naming_qualifier("event", timetable->event, arena, &timing->event, error))
        return false;
    if (by_event && !timing->event)
        return contradict("this timing needs an event", "Name one with --event, or EVENT(name).", error);

    const int64_t before = span_length(timing->interval);
    const bool keeps = before > 0 || (before == 0 && timetable->pace == PACE_IMPLIED);
    timing->type = pace == PACE_EVENT ? TIMING_EVENT : pace == PACE_BOTH ? TIMING_BOTH : TIMING_INTERVAL;
    timing->interval = span_make(pace == PACE_CONTINUOUS ? 0
                                 : !by_interval          ? NO_NUMBER
                                 : has_interval          ? timetable->interval
                                 : keeps                 ? before
                                                         : USUAL_INTERVAL);
    return true;
}

bool timetable_settle(const Timetable *timetable, Arena *arena, Timing *timing, Error *error)
{
    if (timetable->given & TIMETABLE_COMMIT_COUNT) {
        if (timetable->commit_count < 0 && timetable->commit_count != NO_NUMBER) {
            error_set(error, MSG_COMMIT_COUNT, "the commit count is %" PRId64 ", which is below zero",
                      timetable->commit_count);
            return FAIL_ADVISING(error, "Give a number of source transactions, or 0 for one commit a cycle.");
        }
        timing->commit_count = timetable->commit_count;
    }
    if (timetable->given & TIMETABLE_BLOCK_SPAN)
        timing->block_span = span_make(timetable->block_span > 0 ? timetable->block_span : NO_NUMBER);
    return (timetable->pace == PACE_IMPLIED &&
            !(timetable->given & (TIMETABLE_INTERVAL | TIMETABLE_EVENT))) ||
           settle_pace(timetable, arena, timing, error);
}

static TimetablePart place_of(const SetStatement *statement)
{
    return text_equal(statement->when, AT_SOURCE)        ? TIMETABLE_AT_SOURCE
           : text_equal(statement->when, BEFORE_CHANGES) ? TIMETABLE_BEFORE
                                                         : TIMETABLE_AFTER;
}

bool timetable_has_statements(const Timetable *timetable)
{
    return timetable->given & (TIMETABLE_AT_SOURCE | TIMETABLE_BEFORE | TIMETABLE_AFTER);
}

static bool define(Subscription *subscription, SetStatement *statement, Error *error)
{
    const bool at_source = place_of(statement) == TIMETABLE_AT_SOURCE;
    Session *const *server = at_source ? &subscription->source : &subscription->target;
    return (*server || (at_source ? subscription_reach_source(subscription, error)
                                  : subscription_reach_target(subscription, error))) &&
           statement_define(*server, statement->sql, &subscription->workspace->arena, statement, error);
}

bool timetable_define(const Timetable *timetable, Subscription *subscription, SetStatements *statements,
                      Error *error)
{
    Arena *arena = &subscription->workspace->arena;
    SetStatements all = {0};
    for (size_t i = 0; i < statements->count; i++)
        if (!(timetable->given & place_of(&statements->items[i])))
            *LIST_PUSH(arena, all) = statements->items[i];
    for (size_t i = 0; i < timetable->statements.count; i++) {
        SetStatement *statement = LIST_PUSH(arena, all);
        *statement = timetable->statements.items[i];
        statement->qualifier = subscription->key.qualifier;
        statement->set_name = subscription->key.name;
        statement->whos_on_first = SOURCE_FIRST;
        if (!define(subscription, statement, error))
            return false;
    }

    size_t before = 0;
    for (size_t i = 0; i < all.count; i++) {
        all.items[i].number = (int64_t)i + 1;
        before += place_of(&all.items[i]) != TIMETABLE_AFTER;
    }
    *statements = all;
    return before <= MOST_STATEMENTS || !(timetable->given & (TIMETABLE_AT_SOURCE | TIMETABLE_BEFORE)) ||
           FAIL(error, MSG_USAGE,
                "a set has at most %d statements before the changes, at source and target together",
                MOST_STATEMENTS);
}
