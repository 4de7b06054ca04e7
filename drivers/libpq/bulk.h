/*
 * The libpq transport's ways of moving many rows: COPY out, COPY in, and statements in a pipeline.
 *
 * The only way to leave a COPY TO before its end is to cancel it, which fails the transaction. So it runs
 * under a savepoint, which travels in the same message and costs no round trip.
 */
#ifndef DPR_DRIVERS_LIBPQ_BULK_H
#define DPR_DRIVERS_LIBPQ_BULK_H

#include "drivers/libpq/protocol.h"

extern const BulkOps libpq_bulk;

/* Ends a COPY that has begun, without reading or sending its rows. */
void libpq_abort_copy(LibpqConnection *pq, ExecStatusType copy);
/* Discards the rest of a COPY TO, and leaves its transaction as it was before. */
void libpq_discard_copy_out(LibpqResult *open_result);

#endif
