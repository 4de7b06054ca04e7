/* What a PostgreSQL URL means, in libpq's own settings. */
#ifndef DPR_DRIVERS_PQURL_H
#define DPR_DRIVERS_PQURL_H

#include "drivers/address/url.h"

/* Without the URL's password, and with its answer_timeout, which is dpr's own. */
MUST_CHECK bool pqurl_read(const Url *url, Arena *arena, Attributes *settings, Error *error);

#endif
