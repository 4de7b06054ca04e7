/* The transport over the system's libsqlite3. Its settings, lock waits and errors match the ODBC driver's. */
#ifndef DPR_DRIVERS_LIBSQLITE_TRANSPORT_H
#define DPR_DRIVERS_LIBSQLITE_TRANSPORT_H

#include "drivers/transport.h"

#ifdef HAVE_LIBSQLITE3
extern const Transport libsqlite_transport;
#define LIBSQLITE_TRANSPORT (&libsqlite_transport)
#else
#define LIBSQLITE_TRANSPORT NULL
#endif

#endif
