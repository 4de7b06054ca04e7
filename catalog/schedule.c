#include "catalog/schedule.h"

#include "base/clock.h"

#define FOR_SET "APPLY_QUAL = %L AND SET_NAME = %L"

Span span_make(int64_t length)
{
    return length == NO_NUMBER ? (Span){NO_NUMBER, NO_NUMBER}
                               : (Span){length / MINUTE, length % MINUTE / MILLISECOND};
}

/* Limits what an operator has stored, so that the sum cannot overflow. */
static int64_t within_range(int64_t number)
{
    return number < 0 ? 0 : number > INT32_MAX ? INT32_MAX : number;
}

int64_t span_length(Span span)
{
    if (span.minutes == NO_NUMBER && span.milliseconds <= 0)
        return NO_NUMBER;
    return within_range(span.minutes) * MINUTE + within_range(span.milliseconds) * MILLISECOND;
}

Timing timing_default(void)
{
    return (Timing){.type = TIMING_INTERVAL,
                    .interval = span_make(NO_NUMBER),
                    .commit_count = NO_NUMBER,
                    .block_span = span_make(NO_NUMBER)};
}

bool set_write_timing(Session *control, const SetRow *set, Error *error)
{
    Arena arena = {0};
    const Timing *timing = &set->timing;
    const bool ok = session_execute(
        control, error,
        "UPDATE %C SET REFRESH_TYPE = %L, SLEEP_MINUTES = %s, SLEEP_MILLISECONDS = %s, EVENT_NAME = %L,"
        " COMMIT_COUNT = %s, MAX_SYNCH_MINUTES = %s, MAX_SYNCH_MILLISECONDS = %s WHERE " FOR_SET,
        SET_TABLE, refresh_type_codes.text[timing->type], store_number(&arena, timing->interval.minutes),
        store_number(&arena, timing->interval.milliseconds), timing->event,
        store_number(&arena, timing->commit_count), store_number(&arena, timing->block_span.minutes),
        store_number(&arena, timing->block_span.milliseconds), set->qualifier, set->name);
    arena_free(&arena);
    return ok || store_fail(&set_table, error);
}

bool statements_read(Session *control, const SetRow *set, Arena *arena, SetStatements *statements,
                     Error *error)
{
    Found found;
    const bool ok = store_select(control, &statement_table, arena, &found, error,
                                 "WHERE " FOR_SET " ORDER BY STMT_NUMBER", set->qualifier, set->name);
    *statements = (SetStatements){found.items, found.count};
    return ok;
}

bool statements_write(Session *control, const SetRow *set, const SetStatements *statements, Error *error)
{
    return session_execute(control, error, "DELETE FROM %C WHERE " FOR_SET, STATEMENT_TABLE, set->qualifier,
                           set->name) &&
           store_insert(control, &statement_table, statements->items, statements->count, error) &&
           session_execute(control, error,
                           "UPDATE %C SET AUX_STMTS = %z WHERE " FOR_SET " AND WHOS_ON_FIRST = %L", SET_TABLE,
                           statements->count, set->qualifier, set->name, direction_codes.text[SOURCE_FIRST]);
}

/*
 * Where times are stored as text, users write them in several formats. So the server only narrows the search,
 * to within a day.
 */
bool event_read_next(Session *control, const SetRow *set, Arena *arena, const Event **event, Error *error)
{
    Found found;
    *event = NULL;
    if (!store_select(control, &event_table, arena, &found, error,
                      "WHERE upper(EVENT_NAME) = upper(%L) AND EVENT_TIME >= %s", set->timing.event,
                      store_time(arena, set->last_event < DAY ? 0 : set->last_event - DAY)))
        return false;
    const Event *events = found.items;
    for (size_t i = 0; i < found.count; i++)
        if (events[i].time > set->last_event && (!*event || events[i].time < (*event)->time))
            *event = &events[i];
    return true;
}

bool set_write_last_event(Session *control, const SetRow *set, int64_t time, Error *error)
{
    Arena arena = {0};
    const bool ok = session_execute(control, error, "UPDATE %C SET LAST_EVENT_TIME = %s WHERE " FOR_SET,
                                    SET_TABLE, store_time(&arena, time), set->qualifier, set->name);
    arena_free(&arena);
    return ok;
}

bool set_end_single_run(Session *control, const SetRow *set, Error *error)
{
    return session_execute(control, error, "UPDATE %C SET ACTIVATE = %d WHERE " FOR_SET " AND ACTIVATE = %d",
                           SET_TABLE, (int)ACTIVATE_OFF, set->qualifier, set->name, (int)ACTIVATE_ONCE);
}
