/*
 * Helpers for checking TLS settings. Each setting must take effect, or the connection be refused: left to
 * themselves, drivers ignore a key or a value that they do not know, and connect without TLS.
 */
#ifndef DPR_DRIVERS_ADDRESS_TLS_H
#define DPR_DRIVERS_ADDRESS_TLS_H

#include "base/error.h"

/* Whether the key looks like a TLS setting, even one that no driver knows. */
bool tls_is_setting(const char *key);
/* Fails where the file that the setting `key` names cannot be read. `path` may be NULL. */
MUST_CHECK bool tls_check_file(const char *key, const char *path, Error *error);

#endif
