/* What the files of the libpq transport share. The socket never blocks, so that a wait can be broken off. */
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
} Wire;

typedef struct Answer {
    Wire *wire;
    PGresult *rows; /* NULL for a stream */
    int next_row;
    bool streaming;
    char *piece; /* the stream's last row */
} Answer;

/* libpq_wire.c */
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
int64_t wire_count(PGresult *result);

/* libpq_series.c */
MUST_CHECK bool libpq_run_series(Link *link, StatementSupply *supply, void *context, int64_t *changed,
                                 Error *error);

/* libpq_copy.c */
extern const Streams libpq_streams;
/* Ends the COPY that a result has announced, without its rows. */
void libpq_abandon(Wire *wire, ExecStatusType copy);
/* Gives up the rest of a stream, and leaves its transaction as it was before. */
void libpq_end_stream(Answer *answer);

#endif
