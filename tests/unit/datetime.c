#include "tests/unit/unit.h"

#include "base/clock.h"
#include "base/datetime.h"

#include <time.h>

UNIT_TEST(datetimes_get_one_spelling)
{
    const char *const pairs[][2] = {
        {"2031-01-02T03:04", "2031-01-02 03:04:00"},
        {"2031-01-02 03:04:05.250000000", "2031-01-02 03:04:05.25"},
        {"2031-01-01 00:30:00+02", "2030-12-31 22:30:00+00:00"},
        {"2032-02-28T23:00:00-0545", "2032-02-29 04:45:00+00:00"},
        {"2031-01-02T03:04:05Z", "2031-01-02 03:04:05+00:00"},
        {"0001-01-01 00:00:00+00:00:01", "0001-12-31 23:59:59+00:00 BC"},
        {"12345-06-07", "12345-06-07"},
        {"24:00", "24:00:00"},
        {"-infinity", "-infinity"},
    };
    for (size_t i = 0; i < COUNT_OF(pairs); i++) {
        DateTime datetime;
        Buffer text = {0};
        assert_true(datetime_parse(pairs[i][0], strlen(pairs[i][0]), &datetime));
        datetime_format(&text, &datetime);
        assert_string_equal(buffer_finish(&text, unit_arena), pairs[i][1]);
    }
}

UNIT_TEST(invalid_dates_and_times_are_refused)
{
    const char *const bad[] = {"",
                               "2100-02-29",
                               "2031-04-31",
                               "2031-13-01",
                               "2031-00-10",
                               "0000-01-01",
                               "31-01-02",
                               "2031-1-2",
                               "2031-01-02 ",
                               "2031-01-02 24:00:00",
                               "12:60",
                               "12:00:60",
                               "24:00:01",
                               "12:00:00.",
                               "12:00:00.0000001",
                               "12:00+01",
                               "2031-01-02 03:04+24",
                               "2031-01-02 03:04 CET"};
    DateTime datetime;
    for (size_t i = 0; i < COUNT_OF(bad); i++)
        if (datetime_parse(bad[i], strlen(bad[i]), &datetime))
            fail_msg("'%s' was accepted", bad[i]);
}

UNIT_TEST(instants_agree_with_the_c_library)
{
    const int64_t year_1 = INT64_C(-62135596800);
    const int64_t year_10000 = INT64_C(253402300800);
    for (size_t i = 0; i < 3000; i++) {
        const time_t seconds = year_1 + (int64_t)(unit_random() % (uint64_t)(year_10000 - year_1));
        struct tm parts;
        assert_non_null(gmtime_r(&seconds, &parts));
        assert_string_equal(instant_text(unit_arena, seconds * SECOND),
                            arena_format(unit_arena, "%04d-%02d-%02d %02d:%02d:%02d+00:00",
                                         parts.tm_year + 1900, parts.tm_mon + 1, parts.tm_mday, parts.tm_hour,
                                         parts.tm_min, parts.tm_sec));
    }
}

UNIT_TEST(instants_read_back_as_they_were_written)
{
    for (size_t i = 0; i < 3000; i++) {
        const int64_t instant = (int64_t)unit_random() >> (1 + i % 40);
        int64_t read = 0;
        assert_true(instant_parse(instant_text(unit_arena, instant), &read));
        assert_int_equal(read, instant);
    }
}
