#include "drivers/address/timeouts.h"

#include "base/clock.h"
#include "base/number.h"

#include <stdlib.h>
#include <string.h>

#define SHORTEST_ANSWER (10 * MILLISECOND)
#define LONGEST_ANSWER (365 * DAY)

/* Linux takes no more for a keep-alive. */
enum {
    MOST_SECONDS = 32767,
    MOST_PROBES = 127
};

/* A host that has gone is given up after a minute, whether or not something is on its way there. */
static const Timeouts DEFAULTS = {.connect_seconds = 30,
                                  .idle_seconds = 30,
                                  .interval_seconds = 10,
                                  .probes = 3,
                                  .unacknowledged_milliseconds = 60000};

static const struct {
    const char *key;
    size_t offset;
    int most;
} settings[] = {
    {"connect_timeout", offsetof(Timeouts, connect_seconds), MOST_SECONDS},
    {"keepalives_idle", offsetof(Timeouts, idle_seconds), MOST_SECONDS},
    {"keepalives_interval", offsetof(Timeouts, interval_seconds), MOST_SECONDS},
    {"keepalives_count", offsetof(Timeouts, probes), MOST_PROBES},
    {"tcp_user_timeout", offsetof(Timeouts, unacknowledged_milliseconds), INT32_MAX},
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

/* Whether the driver has a time-out for connecting from elsewhere, which one of dpr's would override. */
static bool driver_limits_connecting(DriverFamily family, const Attributes *attributes, Arena *arena)
{
    if (family == DRIVER_MARIADB)
        return odbc_ini_effective(attributes, "CONN_TIMEOUT", arena);
    const char *options = odbc_ini_effective(attributes, "pqopt", arena);
    return variable("PGCONNECT_TIMEOUT") || variable("PGSERVICE") || attributes_get(attributes, "service") ||
           (options && (strstr(options, "connect_timeout") || strstr(options, "service")));
}

bool timeouts_read(DriverFamily family, const Attributes *attributes, Arena *arena, Timeouts *timeouts,
                   Error *error)
{
    *timeouts = (Timeouts){0};
    if (family == DRIVER_SQLITE)
        return true;
    if (family != DRIVER_OTHER)
        *timeouts = DEFAULTS;
    if (driver_limits_connecting(family, attributes, arena))
        timeouts->connect_seconds = 0;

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
