/* Sends statements through libpq and waits for results. The socket never blocks, so a wait can be broken off.
 */
#ifndef DPR_DRIVERS_LIBPQ_PROTOCOL_H
#define DPR_DRIVERS_LIBPQ_PROTOCOL_H

#include "drivers/transport.h"

#include <libpq-fe.h>

typedef struct LibpqConnection {
    PGconn *connection;
    const Log *log;
    bool in_copy_out; /* rows of a COPY are still to be read */
    int64_t started;  /* when the current statement was sent */
    bool may_cancel;
    bool cancelled;
    int64_t answer_limit; /* 0 for none */
    int64_t waited;       /* for the current statement, row or piece of COPY data */
    bool timed_out;
} LibpqConnection;

typedef struct LibpqResult {
    LibpqConnection *pq;
    PGresult *rows; /* NULL for a COPY TO */
    int next_row;
    bool in_copy_out;
    char *piece; /* the last row of a COPY TO */
} LibpqResult;

/* Fills the error from the result, or without one from the connection. Clears the result, and returns false.
 */
bool libpq_fail(const LibpqConnection *pq, PGresult *result, Error *error);
/* These wait until more input has arrived, and until all output has gone. They fail on a lost connection. */
MUST_CHECK bool libpq_read(LibpqConnection *pq);
MUST_CHECK bool libpq_flush(LibpqConnection *pq);
void libpq_cancel(LibpqConnection *pq);
MUST_CHECK bool libpq_send(LibpqConnection *pq, const Statement *statement, Error *error);
/*
 * Reads results until there are no more or a COPY has begun, and fails if any is an error. `kept` becomes
 * the COPY's result, else the first result.
 */
MUST_CHECK bool libpq_collect_results(LibpqConnection *pq, PGresult **kept, Error *error);
/* Sets an option of level IPPROTO_TCP, and returns its former value. It does nothing on a Unix socket. */
int libpq_set_tcp_option(const LibpqConnection *pq, int option, int value);
int64_t libpq_row_count(PGresult *result);

#endif
