/*
 * The ODBC transport for the products that have a dialect. It gives every value as text, cut at its first
 * NUL, and the dialects' codecs select accordingly.
 *
 * Autocommit stays on and transactions are sent as SQL: SQLEndTran reports success for work that it did not
 * commit, on every driver in its own way.
 */
#ifndef DPR_DRIVERS_ODBC_TEXT_TRANSPORT_H
#define DPR_DRIVERS_ODBC_TEXT_TRANSPORT_H

#include "drivers/transport.h"

extern const Transport odbc_text_transport;

/* The connection string that the driver gets: the user's, with the product's options. It holds the password.
 */
MUST_CHECK bool odbc_connection_string(const Address *address, OpenMode mode, Arena *arena,
                                       Attributes *attributes, Error *error);

#endif
