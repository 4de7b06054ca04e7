/* libpq's connection settings. psqlODBC passes them on to libpq, so these work in any build of dpr. */
#ifndef DPR_DRIVERS_LIBPQ_SETTINGS_H
#define DPR_DRIVERS_LIBPQ_SETTINGS_H

#include "drivers/address/url.h"

/* Reads a URL as libpq would. The result lacks the URL's password, and has its answer_timeout. */
MUST_CHECK bool libpq_settings_from_url(const Url *url, Arena *arena, Attributes *settings, Error *error);
/* Fails where a TLS file cannot be read. libpq would go on as if it had not been named. */
MUST_CHECK bool libpq_settings_check_tls(const Attributes *settings, Error *error);

#endif
