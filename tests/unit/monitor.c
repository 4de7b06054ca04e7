#include "tests/unit/unit.h"

#include "catalog/schedule.h"
#include "cli/monitor/listener.h"
#include "cli/monitor/metrics.h"
#include "cli/monitor/view.h"

static const char *endpoint_of(const char *text)
{
    Endpoint endpoint;
    if (!endpoint_parse(text, unit_arena, &endpoint, unit_error))
        return "refused";
    return arena_format(unit_arena, "%s %s", endpoint.host, endpoint.port);
}

UNIT_TEST(an_endpoint_without_a_host_is_on_loopback)
{
    static const char *const malformed[] = {"",       "host",  "host:", ":-1",        ":65536",
                                            "::1:80", "[]:80", "[::1]", "http://h:80"};
    assert_string_equal(endpoint_of("80"), "127.0.0.1 80");
    assert_string_equal(endpoint_of(":0"), "127.0.0.1 0");
    assert_string_equal(endpoint_of("[::1]:65535"), "::1 65535");
    assert_string_equal(endpoint_of("db1:80"), "db1 80");
    assert_string_equal(endpoint_of(DEFAULT_ENDPOINT), "127.0.0.1 8470");
    for (size_t i = 0; i < COUNT_OF(malformed); i++)
        assert_string_equal(endpoint_of(malformed[i]), "refused");
}

UNIT_TEST(only_localhost_and_addresses_are_literal_hosts)
{
    assert_true(host_is_literal("LocalHost") && host_is_literal("127.0.0.1:80") &&
                host_is_literal("[::1]:80"));
    assert_false(host_is_literal("localhost.example") || host_is_literal("127.0.0.1.example:80") ||
                 host_is_literal("") || host_is_literal("["));
}

UNIT_TEST(a_trend_keeps_the_last_polls_of_each_set)
{
    const SetRow old = {.qualifier = "Q", .name = "B"};
    const SetRow added = {.qualifier = "Q", .name = "A"};
    SetReport reports[] = {{.set = &old}, {.set = &added, .lag = 7}};
    StatusReport status = {.sets = {reports, 1}};
    Trends trends = {0};
    for (reports[0].lag = 0; reports[0].lag < TREND_POLLS; reports[0].lag++)
        trends_add(&trends, &status, reports[0].lag != 5, reports[0].lag);
    assert_null(trends_lags(&trends, &added));
    status.sets.count = 2;
    trends_add(&trends, &status, true, TREND_POLLS);
    assert_true(trends.polls == TREND_POLLS && trends.times[0] == 1);
    assert_memory_equal(trends_lags(&trends, &old) + 3, ((int64_t[]){4, NO_NUMBER, 6}), 3 * sizeof(int64_t));
    assert_memory_equal(trends_lags(&trends, &added) + TREND_POLLS - 2, ((int64_t[]){NO_NUMBER, 7}),
                        2 * sizeof(int64_t));
    trends_free(&trends);
}

UNIT_TEST(without_a_limit_health_allows_for_the_timing)
{
    SetRow set = {.timing = {.type = TIMING_INTERVAL, .interval = span_make(0)}};
    const SetReport report = {
        .set = &set, .state = SET_BEHIND, .lag = 30 * MINUTE, .last_seen = DAY, .read_at = DAY};
    assert_int_equal(status_health(&report, NO_NUMBER), HEALTH_LATE);
    set.timing.interval = span_make(HOUR);
    assert_int_equal(status_health(&report, NO_NUMBER), HEALTH_GOOD);
    assert_int_equal(status_health(&report, 10 * MINUTE), HEALTH_LATE);
    set.timing = (Timing){.type = TIMING_EVENT, .interval = {NO_NUMBER, NO_NUMBER}};
    assert_int_equal(status_health(&report, NO_NUMBER), HEALTH_GOOD);
}
