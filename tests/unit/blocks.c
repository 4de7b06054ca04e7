/*
 * Cutting a backlog into blocks. The source finds a block's end with SQL on its control tables, and the model
 * finds it by walking through the units of work one by one.
 */
#include "tests/unit/memory_database.h"

#include "base/clock.h"
#include "catalog/source.h"
#include "catalog/units.h"
#include "engine/apply/block.h"
#include "engine/capture/trigger_source.h"

enum {
    BACKLOGS = 10,
    CUTS = 30, /* of each backlog, with other limits each time */
    UNITS = 24
};

#define START_TIME (INT64_C(1700000000) * SECOND)

typedef struct {
    int64_t changes;
    int64_t time;
    bool ends_pass;
} ModelUnit;

/* A unit's index is its synchpoint. The first entry is unused. */
typedef struct {
    Session *session;
    ModelUnit units[UNITS + 1];
    bool row_units;
} ModelBacklog;

static int64_t random_in(int64_t low, int64_t high)
{
    return low + (int64_t)unit_random_below((size_t)(high - low + 1));
}

/* Times repeat and sometimes go back, as those of concurrent transactions do. */
static ModelBacklog make_backlog(void)
{
    ModelBacklog backlog = {.session = memory_database_with_catalog(), .row_units = random_in(0, 3) == 0};
    Session *session = backlog.session;
    int64_t time = START_TIME;
    for (int64_t number = 1; number <= UNITS; number++) {
        time += random_in(-1, 4) * SECOND;
        const ModelUnit unit = {random_in(1, 6), time, number == UNITS || random_in(0, 3) == 0};
        const char *at = store_time(unit_arena, time);
        backlog.units[number] = unit;
        assert_ok(session_execute(session, unit_error,
                                  "INSERT INTO %C (IBMSNAP_COMMITSEQ, IBMSNAP_UOWID, IBMSNAP_LOGMARKER,"
                                  " IBMSNAP_FIRST_INTENTSEQ, IBMSNAP_LAST_INTENTSEQ, IBMSNAP_CHANGES,"
                                  " IBMSNAP_REJ_CODE) VALUES (%q, %q, %s, 0, 0, %q, '0')",
                                  UNITS_TABLE, number, number, at, unit.changes));
        if (unit.ends_pass)
            assert_ok(pass_add(session, &(Pass){number, time, "token", "0", "incarnation"}, &(NameList){0},
                               unit_error));
    }
    assert_ok(session_execute(session, unit_error,
                              "INSERT INTO %C (INTENTSEQ, UOWID, ROW_UNITS) VALUES (0, 0, %L)", COUNTER_TABLE,
                              backlog.row_units ? "Y" : "N"));
    return backlog;
}

/* `seconds` is MAXSYNCH, or 0 for none. */
static int64_t expected_end(const ModelBacklog *backlog, const BlockLimits *limits, int64_t seconds)
{
    const ModelUnit *units = backlog->units;
    const int64_t commit_count = limits->timing->commit_count;
    const int64_t first = limits->backlog.after + 1;
    int64_t end = first;
    for (int64_t changes = units[first].changes; end < limits->backlog.through;
         changes += units[++end].changes) {
        const bool is_full =
            commit_count == NO_NUMBER ? changes >= limits->changes : end - first + 1 == commit_count;
        if (is_full || (seconds > 0 && units[end + 1].time > units[first].time + seconds * SECOND))
            break;
    }
    while ((limits->deferred_constraints || backlog->row_units) && !units[end].ends_pass &&
           end < limits->backlog.through)
        end++;
    return end;
}

static int64_t cut(const ChangeSource *source, const BlockLimits *limits)
{
    int64_t end = NO_NUMBER;
    assert_ok(trigger_source.cut_block(source, source->session, limits, &end, unit_error));
    return end;
}

UNIT_TEST(each_block_ends_at_the_first_limit_that_it_reaches)
{
    for (size_t round = 0; round < BACKLOGS; round++) {
        const ModelBacklog backlog = make_backlog();
        const ChangeSource source = {.session = backlog.session};
        for (size_t i = 0; i < CUTS; i++) {
            const int64_t seconds = random_in(0, 1) * random_in(1, 12);
            const Timing timing = {.commit_count = random_in(0, 1) ? NO_NUMBER : random_in(0, 6),
                                   .block_span =
                                       seconds ? (Span){0, seconds * 1000} : (Span){NO_NUMBER, NO_NUMBER}};
            BlockLimits limits = {.backlog = {random_in(0, 4), random_in(UNITS - 6, UNITS)},
                                  .changes = random_in(1, 30),
                                  .timing = &timing,
                                  .deferred_constraints = random_in(0, 3) == 0};
            while (limits.backlog.after < limits.backlog.through) {
                const int64_t end = cut(&source, &limits);
                assert_int_equal(end, expected_end(&backlog, &limits, seconds));
                limits.backlog.after = end;
            }
        }
        session_close(backlog.session);
    }
}

UNIT_TEST(a_backlog_that_is_read_from_a_ccd_is_one_block)
{
    const ModelBacklog backlog = make_backlog();
    const ChangeSource source = {.session = backlog.session, .reads_ccd = true};
    const Timing timing = {.commit_count = 1, .block_span = {0, 1}};
    assert_int_equal(cut(&source, &(BlockLimits){.backlog = {0, UNITS}, .changes = 1, .timing = &timing}),
                     UNITS);
    session_close(backlog.session);
}

UNIT_TEST(a_set_with_an_aggregate_is_not_cut)
{
    const Structure structures[] = {STRUCTURE_USER_COPY, STRUCTURE_CCD, STRUCTURE_CHANGE_AGGREGATE,
                                    STRUCTURE_BASE_AGGREGATE};
    for (size_t i = 0; i < COUNT_OF(structures); i++) {
        const CachedMember copy = {.member.type = target_type(STRUCTURE_USER_COPY)};
        const CachedMember other = {.member.type = target_type(structures[i])};
        MemberState members[] = {{.plan = &copy}, {.plan = &other}};
        SetRunner runner = {0};
        const Cycle cycle = {
            .runner = &runner, .subscription = &runner.subscription, .members = {members, 2}, .goal = 9};
        BlockLimits limits;
        assert_int_equal(block_limits(&cycle, 3, 100, &limits), i < 2);
        assert_int_equal(limits.backlog.after, 3);
        assert_int_equal(limits.backlog.through, 9);
    }
}

/* An event's end holds back the first unit that is after it, and all that follow. */
UNIT_TEST(a_cycle_ends_where_its_event_does)
{
    const ModelBacklog backlog = make_backlog();
    for (size_t round = 0; round < (size_t)BACKLOGS * CUTS; round++) {
        const bool by_time = random_in(0, 1);
        const Event event = {.end_synchpoint = by_time ? NO_NUMBER : random_in(0, UNITS + 2),
                             .end_of_period = START_TIME + random_in(-2, INT64_C(2) * UNITS) * SECOND};
        const int64_t position = random_in(0, UNITS - 1);
        const int64_t goal = random_in(position + 1, UNITS);
        const bool reads_ccd = random_in(0, 3) == 0;
        int64_t end = position;
        while (end < goal && (by_time ? backlog.units[end + 1].time <= event.end_of_period
                                      : end + 1 <= event.end_synchpoint))
            end++;

        SetRunner runner = {.event = &event};
        Cycle cycle = {.runner = &runner,
                       .source = {.ops = &trigger_source, .session = backlog.session, .reads_ccd = reads_ccd},
                       .progress.synchpoint = position,
                       .goal = goal};
        assert_ok(block_limit_to_event(&cycle, unit_error));
        assert_int_equal(cycle.limited_by_event, end < goal);
        assert_int_equal(cycle.goal, reads_ccd && end < goal ? position : end);
    }
    session_close(backlog.session);
}
