/*
 * The sockets that a driver opens for one connection.
 *
 * ODBC has no call that gives them, psqlODBC has no limit for a read, and MariaDB's driver has no setting for
 * keep-alives. So this program has a socket() of its own, which the drivers get in the place of the C
 * library's. It passes each call on, and notes the result for whoever listens in the calling thread.
 */
#ifndef DPR_DRIVERS_SOCKETS_H
#define DPR_DRIVERS_SOCKETS_H

#include "drivers/address/timeouts.h"

typedef struct Sockets Sockets;

/* Each socket starts with these time-outs, so that whatever the driver then sets wins. */
NEVER_NULL Sockets *sockets_make(const Timeouts *timeouts);
void sockets_free(Sockets *sockets);

/* The sockets that this thread opens from now on are added. NULL ends that. */
void sockets_listen(Sockets *sockets);
/* Ends whatever waits for them. Any thread may call it. */
void sockets_cut(Sockets *sockets);
/*
 * Lifts the limit for unacknowledged data, or puts it back. The system counts a peer that is alive and does
 * not read as gone, and a server that waits for a lock in the middle of a stream does not read.
 */
void sockets_allow_stall(Sockets *sockets, bool allowed);

#endif
