/* How long dpr waits for a server: its defaults, under the settings of the URL, connection string or DSN. */
#ifndef DPR_DRIVERS_ADDRESS_TIMEOUTS_H
#define DPR_DRIVERS_ADDRESS_TIMEOUTS_H

#include "drivers/address/attributes.h"
#include "drivers/address/odbc_ini.h"

/* dpr's own setting, which no driver knows. */
#define ANSWER_TIMEOUT "answer_timeout"

/* 0 leaves a matter to the driver or the system. */
typedef struct Timeouts {
    int64_t answer; /* for any one call of a transport */
    int connect_seconds;
    int idle_seconds; /* before the first keep-alive */
    int interval_seconds;
    int probes;
    int unacknowledged_milliseconds;
} Timeouts;

bool timeouts_has_setting(const char *key);
MUST_CHECK bool timeouts_read(DriverFamily family, const Attributes *attributes, Arena *arena,
                              Timeouts *timeouts, Error *error);

#endif
