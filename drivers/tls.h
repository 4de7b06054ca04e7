/*
 * Each TLS setting takes effect, or the connection is refused. Left to themselves, the drivers pass over a
 * key or a value that they do not know, and connect without TLS.
 */
#ifndef DPR_DRIVERS_TLS_H
#define DPR_DRIVERS_TLS_H

#include "drivers/address/attributes.h"

/* libpq takes a file that is missing for one that was not asked for. */
MUST_CHECK bool tls_check_libpq(const Attributes *settings, Error *error);
/* These rewrite a connection string, in the light of the DSN that it names. */
MUST_CHECK bool tls_settle_psqlodbc(Attributes *attributes, Arena *arena, Error *error);
MUST_CHECK bool tls_settle_mariadb(Attributes *attributes, Arena *arena, Error *error);
/* Of a string that was settled for MariaDB: whether the connection must turn out to be encrypted. */
bool tls_is_demanded(const Attributes *attributes);

#endif
