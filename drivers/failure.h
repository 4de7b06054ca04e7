/* The words for a failure, which are the same over every transport. */
#ifndef DPR_DRIVERS_FAILURE_H
#define DPR_DRIVERS_FAILURE_H

#include "drivers/address/address.h"

/* Fills the error from what a driver or a server said, and returns false. */
bool failure_set(Error *error, MessageId id, const char *message, const char *sqlstate, int native);
/* Adds advice to the error of a connection that was not made, and returns false. */
bool failure_to_connect(const Address *address, Error *error);

#endif
