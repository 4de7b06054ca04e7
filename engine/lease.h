/*
 * A lease lets one process at a time run a qualifier. The processes agree through a row on the control
 * server.
 *
 * The holder reads its row often, and writes it about once a minute. A standby writes a challenge into the
 * row, and takes over if the holder has not cleared it within a few seconds by the standby's own clock. So
 * the clocks need not agree, and a holder without a standby hardly writes. A takeover by mistake is safe,
 * because the progress rows decide who commits.
 */
#ifndef DPR_ENGINE_LEASE_H
#define DPR_ENGINE_LEASE_H

#include "base/clock.h"
#include "catalog/lease.h"

#define HEARTBEAT_INTERVAL MINUTE
/* How often lease_maintain() should be called. */
#define LEASE_POLL (500 * MILLISECOND)

enum {
    LEASE_TOKEN_SIZE = 16
};

typedef enum LeaseState {
    LEASE_NEW,
    LEASE_HELD,
    LEASE_STANDBY,
    LEASE_STOPPED
} LeaseState;

typedef struct Lease {
    const char *qualifier;
    const char *title; /* "Apply Q", for messages */
    LeaseState state;
    char token[LEASE_TOKEN_SIZE];
    int64_t previous_holder; /* the session mark of a holder that this one has taken over from; or 0 */
    int64_t stops;        /* the row's count of stop requests at the start; a higher one stops this process */
    int64_t heartbeat_at; /* by clock_ticks() */
    int64_t challenged_at;
    char challenge[LEASE_TOKEN_SIZE];
} Lease;

Lease lease_make(const char *qualifier, const char *title);
/* Acquires the lease, renews it or waits as a standby. It updates `state`, and logs each change of role. */
MUST_CHECK bool lease_maintain(Lease *lease, Session *server, Error *error);
/* Gives the lease up. A NULL or unreachable server is ignored. */
void lease_release(Lease *lease, Session *server);
/* The number that the holder's sessions are marked with. */
int64_t lease_mark(const Lease *lease);
/* Fails with MSG_LEASE_LOST where the row names another holder. */
MUST_CHECK bool lease_confirm(Session *server, const char *qualifier, const char *token, Error *error);

/* False where the row has no holder, or the holder was a process of this machine that has ended. */
bool lease_may_be_held(const LeaseRow *row);
/* Tells the holder and its standbys to end, and with `wait` waits until the holder has. Fails with
 * MSG_NOT_RUNNING. */
MUST_CHECK bool lease_stop(Session *server, const char *qualifier, const char *title, bool wait,
                           Error *error);

#endif
