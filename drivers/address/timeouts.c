#include "drivers/address/timeouts.h"

#include "base/clock.h"
#include "base/number.h"
#include "drivers/address/odbc_ini.h"

#include <stdlib.h>
#include <string.h>

#define SHORTEST_ANSWER (10 * MILLISECOND)
#define LONGEST_ANSWER (365 * DAY)

/* The largest values that Linux accepts for TCP keep-alives. */
enum {
    MOST_SECONDS = 32767,
    MOST_PROBES = 127
};

const Timeouts timeouts_for_network = {.connect_seconds = 30,
                                       .keepalive_idle_seconds = 30,
                                       .keepalive_interval_seconds = 10,
                                       .keepalive_count = 3,
                                       .tcp_user_milliseconds = 60000};

static const struct {
    const char *key;
    size_t offset;
    int most;
} settings[] = {
    {"connect_timeout", offsetof(Timeouts, connect_seconds), MOST_SECONDS},
    {"keepalives_idle", offsetof(Timeouts, keepalive_idle_seconds), MOST_SECONDS},
    {"keepalives_interval", offsetof(Timeouts, keepalive_interval_seconds), MOST_SECONDS},
    {"keepalives_count", offsetof(Timeouts, keepalive_count), MOST_PROBES},
    {"tcp_user_timeout", offsetof(Timeouts, tcp_user_milliseconds), INT32_MAX},
};

bool timeouts_has_setting(const char *key)
{
    for (size_t i = 0; i < COUNT_OF(settings); i++)
        if (text_equal_fold(key, settings[i].key))
            return true;
    return text_equal_fold(key, ANSWER_TIMEOUT);
}

static const char *variable(const char *name)
{
    const char *value = getenv(name);
    return value && *value ? value : NULL;
}

static bool read_answer(const Attributes *attributes, Arena *arena, int64_t *answer, Error *error)
{
    const char *own = odbc_ini_effective(attributes, ANSWER_TIMEOUT, arena);
    const char *name = own ? ANSWER_TIMEOUT : "DPR_ANSWER_TIMEOUT";
    const char *text = own ? own : variable(name);
    if (!text)
        return true;
    const bool is_number = !text[strspn(text, "0123456789.")];
    char *end = NULL;
    const double length = strtod(text, &end) * SECOND;
    if (!is_number || *end || length > LONGEST_ANSWER || (length > 0 && length < SHORTEST_ANSWER))
        return FAIL(error, MSG_BAD_TIMEOUT,
                    "%s must be a number of seconds from 0.01 to a year, or 0 for none", name);
    *answer = (int64_t)length;
    return true;
}

bool timeouts_read(const Attributes *attributes, Arena *arena, Timeouts *timeouts, Error *error)
{
    for (size_t i = 0; i < COUNT_OF(settings); i++) {
        const char *text = odbc_ini_effective(attributes, settings[i].key, arena);
        int *value = (int *)((char *)timeouts + settings[i].offset);
        int64_t number = *value;
        if (text && (!integer_parse(text, strlen(text), &number) || number < 0 || number > settings[i].most))
            return FAIL(error, MSG_BAD_TIMEOUT, "%s must be a whole number from 0 to %d", settings[i].key,
                        settings[i].most);
        *value = (int)number;
    }
    return read_answer(attributes, arena, &timeouts->answer, error);
}

int timeouts_answer_seconds(const Timeouts *timeouts)
{
    return (int)((timeouts->answer + SECOND - 1) / SECOND);
}
