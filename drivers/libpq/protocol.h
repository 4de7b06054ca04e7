/* Sends statements through libpq and waits for results. The socket never blocks, so a wait can be broken off.
 */
#ifndef DPR_DRIVERS_LIBPQ_PROTOCOL_H
#define DPR_DRIVERS_LIBPQ_PROTOCOL_H

#include "drivers/transport.h"

#include <libpq-fe.h>

typedef struct Wire {
    PGconn *connection;
    const Log *log;
    bool streaming;  /* rows of a COPY are still to be read */
    int64_t started; /* the statement that is running */
    bool may_cancel;
    bool cancelled;
    int64_t answer_limit; /* 0 for none */
    int64_t waited;       /* for the current statement, row or piece of COPY data */
    bool timed_out;
} Wire;

typedef struct Answer {
    Wire *wire;
    PGresult *rows; /* NULL for a stream */
    int next_row;
    bool streaming;
    char *piece; /* the stream's last row */
} Answer;

/* From the server's result, else from the connection. Clears the result, and returns false. */
bool wire_fail(const Wire *wire, PGresult *result, Error *error);
/* Until more has arrived. False where the connection is lost. */
MUST_CHECK bool wire_read(Wire *wire);
/* Until all that is queued has gone. Likewise. */
MUST_CHECK bool wire_flush(Wire *wire);
void wire_cancel(Wire *wire);
MUST_CHECK bool wire_send(Wire *wire, const Statement *statement, Error *error);
/*
 * Reads results until there are no more or a COPY has begun, and fails if any is an error. `kept` becomes
 * that of the COPY, else the first.
 */
MUST_CHECK bool wire_collect(Wire *wire, PGresult **kept, Error *error);
/* Sets an option of level IPPROTO_TCP, and returns its former value. It does nothing on a Unix socket. */
int wire_set_tcp_option(const Wire *wire, int option, int value);
int64_t wire_count(PGresult *result);

#endif
