#include "engine/setup/schedule.h"

#include "engine/sql/naming.h"
#include "engine/sql/set_statements.h"

#include <inttypes.h>

/* IBM's default, for a timing that needs an interval and is given none. */
#define DEFAULT_INTERVAL DAY

enum {
    MAX_STATEMENTS = 3
};

/* Giving only an interval or only an event replaces the other, unless the set has both. */
static TimingKind implied_kind(const Schedule *schedule, const Timing *timing)
{
    const bool had_both = timing->type == TIMING_BOTH;
    const bool has_interval = had_both || schedule->given & SCHEDULE_INTERVAL;
    if (schedule->given & SCHEDULE_EVENT ? schedule->event != NULL : had_both)
        return has_interval ? TIMING_KIND_BOTH : TIMING_KIND_EVENT;
    return has_interval || span_length(timing->interval) != NO_NUMBER ? TIMING_KIND_INTERVAL
                                                                      : TIMING_KIND_DEFAULT;
}

static bool fail_usage(const char *why, const char *advice, Error *error)
{
    error_set(error, MSG_USAGE, "%s", why);
    return FAIL_ADVISING(error, "%s", advice);
}

static bool set_timing_kind(const Schedule *schedule, Arena *arena, Timing *timing, Error *error)
{
    const TimingKind timing_kind =
        schedule->timing_kind == TIMING_KIND_IMPLIED ? implied_kind(schedule, timing) : schedule->timing_kind;
    const bool by_event = timing_kind == TIMING_KIND_EVENT || timing_kind == TIMING_KIND_BOTH;
    const bool by_interval = timing_kind == TIMING_KIND_INTERVAL || timing_kind == TIMING_KIND_BOTH;
    const bool has_interval = schedule->given & SCHEDULE_INTERVAL;
    if (schedule->event && !by_event)
        return fail_usage("this timing waits for no event",
                          "Leave the event out, or choose the timing *EVENT or *BOTH.", error);
    if (has_interval && !by_interval && !(timing_kind == TIMING_KIND_CONTINUOUS && schedule->interval == 0))
        return fail_usage("this timing has no interval",
                          "Leave the interval out, or choose the timing *INTERVAL or *BOTH.", error);

    if (!by_event || schedule->given & SCHEDULE_EVENT)
        timing->event = NULL;
    if (schedule->event && !naming_qualifier("event", schedule->event, arena, &timing->event, error))
        return false;
    if (by_event && !timing->event)
        return fail_usage("this timing needs an event", "Name one with --event, or EVENT(name).", error);

    const int64_t before = span_length(timing->interval);
    const bool keeps = before > 0 || (before == 0 && schedule->timing_kind == TIMING_KIND_IMPLIED);
    timing->type = timing_kind == TIMING_KIND_EVENT  ? TIMING_EVENT
                   : timing_kind == TIMING_KIND_BOTH ? TIMING_BOTH
                                                     : TIMING_INTERVAL;
    timing->interval = span_make(timing_kind == TIMING_KIND_CONTINUOUS ? 0
                                 : !by_interval                        ? NO_NUMBER
                                 : has_interval                        ? schedule->interval
                                 : keeps                               ? before
                                                                       : DEFAULT_INTERVAL);
    return true;
}

bool schedule_to_timing(const Schedule *schedule, Arena *arena, Timing *timing, Error *error)
{
    if (schedule->given & SCHEDULE_COMMIT_COUNT) {
        if (schedule->commit_count < 0 && schedule->commit_count != NO_NUMBER) {
            error_set(error, MSG_COMMIT_COUNT, "the commit count is %" PRId64 ", which is below zero",
                      schedule->commit_count);
            return FAIL_ADVISING(error, "Give a number of source transactions, or 0 for one commit a cycle.");
        }
        timing->commit_count = schedule->commit_count;
    }
    if (schedule->given & SCHEDULE_BLOCK_SPAN)
        timing->block_span = span_make(schedule->block_span > 0 ? schedule->block_span : NO_NUMBER);
    return (schedule->timing_kind == TIMING_KIND_IMPLIED &&
            !(schedule->given & (SCHEDULE_INTERVAL | SCHEDULE_EVENT))) ||
           set_timing_kind(schedule, arena, timing, error);
}

static SchedulePart place_of(const SetStatement *statement)
{
    return statement->when == AT_SOURCE        ? SCHEDULE_AT_SOURCE
           : statement->when == BEFORE_CHANGES ? SCHEDULE_BEFORE
                                               : SCHEDULE_AFTER;
}

bool schedule_has_statements(const Schedule *schedule)
{
    return schedule->given & (SCHEDULE_AT_SOURCE | SCHEDULE_BEFORE | SCHEDULE_AFTER);
}

static bool check_statement(Subscription *subscription, SetStatement *statement, Error *error)
{
    const bool at_source = place_of(statement) == SCHEDULE_AT_SOURCE;
    Session *const *server = at_source ? &subscription->source : &subscription->target;
    return (*server || (at_source ? subscription_open_source(subscription, error)
                                  : subscription_open_target(subscription, error))) &&
           set_statement_define(*server, statement->sql, &subscription->ctx->arena, statement, error);
}

bool schedule_to_statements(const Schedule *schedule, Subscription *subscription, SetStatements *statements,
                            Error *error)
{
    Arena *arena = &subscription->ctx->arena;
    SetStatements all = {0};
    for (size_t i = 0; i < statements->count; i++)
        if (!(schedule->given & place_of(&statements->items[i])))
            *LIST_PUSH(arena, all) = statements->items[i];
    for (size_t i = 0; i < schedule->statements.count; i++) {
        SetStatement *statement = LIST_PUSH(arena, all);
        *statement = schedule->statements.items[i];
        statement->qualifier = subscription->key.qualifier;
        statement->set_name = subscription->key.name;
        statement->whos_on_first = SOURCE_FIRST;
        if (!check_statement(subscription, statement, error))
            return false;
    }

    size_t before = 0;
    for (size_t i = 0; i < all.count; i++) {
        all.items[i].number = (int64_t)i + 1;
        before += place_of(&all.items[i]) != SCHEDULE_AFTER;
    }
    *statements = all;
    return before <= MAX_STATEMENTS || !(schedule->given & (SCHEDULE_AT_SOURCE | SCHEDULE_BEFORE)) ||
           FAIL(error, MSG_USAGE,
                "a set has at most %d statements before the changes, at source and target together",
                MAX_STATEMENTS);
}
