/* Turns a driver's or a server's message into an Error, in the same form for every transport. */
#ifndef DPR_DRIVERS_SERVER_ERROR_H
#define DPR_DRIVERS_SERVER_ERROR_H

#include "base/error.h"

/* Returns false. `native` is the product's own error code. */
bool server_error_set(Error *error, MessageId id, const char *message, const char *sqlstate, int native);

#endif
