/* The interface that each way of reaching a database implements. It is called through connection.h. */
#ifndef DPR_DRIVERS_TRANSPORT_H
#define DPR_DRIVERS_TRANSPORT_H

#include "base/batch.h"
#include "base/clock.h"
#include "base/log.h"
#include "base/table.h"
#include "drivers/address/address.h"

/* An open result set. Each transport defines it for itself, as it does ConnectionHandle. */
typedef struct Result Result;

/* SQL with a ? for each parameter. */
typedef struct Statement {
    const char *sql;
    const Value *parameters;
    size_t parameter_count;
} Statement;

/* How to bind a statement's parameters and read its result, where the SQL cannot say it. */
typedef struct Binding {
    const Column *const *columns; /* the column that each parameter is written to or compared with */
    size_t runs;         /* how often the statement runs, each time with the next parameter_count values */
    bool one_row_each;   /* every run changes one row, so all may be sent as one array */
    size_t most_rows;    /* a limit on the result; 0 for none */
    const Type *results; /* the types of the result's columns */
    bool keeps_storage_class; /* numbers and bytes come as such, not as text */
} Binding;

/* For a transport that does not send transactions as SQL. Level 1 is the transaction; deeper ones are
 * savepoints. */
typedef struct TransactionOps {
    bool (*begin)(ConnectionHandle *handle, size_t level, const char *begin, Error *error);
    bool (*commit)(ConnectionHandle *handle, size_t level, Error *error);
    /* Returns false where the enclosing levels are lost too. */
    bool (*rollback)(ConnectionHandle *handle, size_t level);
} TransactionOps;

/* Adds the next bytes of a bulk load to the empty `piece`, or none at the end. */
typedef bool CopyDataSource(void *context, Buffer *piece, Error *error);

/* Gives the next statement, which is valid until the next call, or one without SQL at the end. */
typedef bool StatementSource(void *context, Statement *next, Error *error);

/* For a product that has a bulk protocol, such as COPY. The bytes are in the format that the statement names.
 */
typedef struct BulkOps {
    /* Needs a transaction. Until the result has ended or is finished, the connection can run nothing else. */
    bool (*copy_out)(ConnectionHandle *handle, const char *sql, Result **result, Error *error);
    /* Gives one row's bytes, which are valid until the next call, or NULL at the end. */
    bool (*copy_out_row)(Result *result, Value *row, Error *error);
    bool (*copy_in)(ConnectionHandle *handle, const char *sql, CopyDataSource *source, void *context,
                    int64_t *changed, Error *error);
    /* Needs a transaction. Sends each statement without waiting for the one before, and sums their row
     * counts. */
    bool (*run_pipeline)(ConnectionHandle *handle, StatementSource *supply, void *context, int64_t *changed,
                         Error *error);
} BulkOps;

/*
 * Once dpr has been asked to stop, a native transport cancels any statement that has run this long. The short
 * ones that clean up still get through.
 */
#define CANCEL_GRACE_PERIOD SECOND

struct Transport {
    /* `product` becomes the name that the server reports for itself. The log must outlive the handle. */
    bool (*open)(const Address *address, OpenMode mode, const Log *log, Arena *arena,
                 ConnectionHandle **handle, const char **product, Error *error);
    void (*close)(ConnectionHandle *handle);
    /* On success the caller must finish the result. */
    bool (*execute)(ConnectionHandle *handle, const Statement *statement, Result **result, Error *error);
    size_t (*width)(const Result *result); /* the number of columns; 0 where the statement returns no rows */
    int64_t (*changed)(const Result *result); /* the number of rows that the statement wrote */
    const char *(*column_name)(const Result *result, size_t column, Arena *arena);
    /* Adds rows until the batch is full or the result is `done`. */
    bool (*fetch)(Result *result, Batch *batch, bool *done, Error *error);
    void (*finish)(Result *result);

    /* The rest is optional. */

    bool (*execute_bound)(ConnectionHandle *handle, const Statement *statement, const Binding *binding,
                          Result **result, Error *error);
    /* Whether a call has exceeded the address's answer time-out. The handle is then good only for closing. An
     * `open` that exceeds it fails with MSG_SILENT. */
    bool (*timed_out)(const ConnectionHandle *handle);
    const TransactionOps *transactions;
    const BulkOps *bulk;
};

#endif
