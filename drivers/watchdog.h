/* Cuts a connection's sockets once one call of its transport has lasted too long. The call then fails. */
#ifndef DPR_DRIVERS_WATCHDOG_H
#define DPR_DRIVERS_WATCHDOG_H

#include "drivers/sockets.h"

typedef struct Watchdog Watchdog;

/* The sockets must outlive it. */
MUST_CHECK bool watchdog_start(Sockets *sockets, int64_t limit, Watchdog **watchdog, Error *error);

/* These accept NULL. */
void watchdog_stop(Watchdog *watchdog);
/* Before and after each call. It is cheap enough for a call that gives one row. */
void watchdog_set(Watchdog *watchdog, bool waiting);
bool watchdog_has_cut(const Watchdog *watchdog);

#endif
