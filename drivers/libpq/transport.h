/* The transport over libpq, PostgreSQL's own client library. Values come as text, as they do over ODBC. */
#ifndef DPR_DRIVERS_LIBPQ_TRANSPORT_H
#define DPR_DRIVERS_LIBPQ_TRANSPORT_H

#include "drivers/transport.h"

#ifdef HAVE_LIBPQ
extern const Transport libpq_transport;
#define LIBPQ_TRANSPORT (&libpq_transport)
#else
#define LIBPQ_TRANSPORT NULL
#endif

#endif
