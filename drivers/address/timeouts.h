/* How long dpr waits for a server, and the settings of a URL, connection string or DSN that say so. */
#ifndef DPR_DRIVERS_ADDRESS_TIMEOUTS_H
#define DPR_DRIVERS_ADDRESS_TIMEOUTS_H

#include "drivers/address/attributes.h"

/* dpr's own setting, which no driver knows. */
#define ANSWER_TIMEOUT "answer_timeout"

/* A field that is 0 is left to the driver or the system. */
typedef struct Timeouts {
    int64_t answer; /* microseconds for any one call of a transport */
    int connect_seconds;
    int keepalive_idle_seconds;
    int keepalive_interval_seconds;
    int keepalive_count;
    int tcp_user_milliseconds; /* for which sent data may go unacknowledged */
} Timeouts;

/* These give up after a minute on a host that has gone, whether or not data is on its way there. */
extern const Timeouts timeouts_for_network;

bool timeouts_has_setting(const char *key);
/* Replaces those of `timeouts` that the attributes, their DSN or the environment set. */
MUST_CHECK bool timeouts_read(const Attributes *attributes, Arena *arena, Timeouts *timeouts, Error *error);
/* The answer time-out rounded up, for a driver that takes whole seconds. */
int timeouts_answer_seconds(const Timeouts *timeouts);

#endif
