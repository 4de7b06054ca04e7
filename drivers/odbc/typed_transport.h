/*
 * The ODBC transport for the generic dialect. It binds each parameter as its column's type, and ends
 * transactions through the driver. Floats and bytes are read as such, and all else as characters: wide ones,
 * so that no code page comes between, and no decimal passes through a double.
 */
#ifndef DPR_DRIVERS_ODBC_TYPED_TRANSPORT_H
#define DPR_DRIVERS_ODBC_TYPED_TRANSPORT_H

#include "drivers/transport.h"

/* It has no `open`, and takes over a handle that the text transport has opened. */
extern const Transport odbc_typed_transport;

/* Whether the text must go through the driver's wide functions. */
bool odbc_needs_wide(const ConnectionHandle *handle, const char *text);

#endif
