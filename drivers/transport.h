/* What a transport implements. It is called through connection.h. */
#ifndef DPR_DRIVERS_TRANSPORT_H
#define DPR_DRIVERS_TRANSPORT_H

#include "base/batch.h"
#include "base/clock.h"
#include "base/log.h"
#include "base/table.h"
#include "drivers/address/address.h"

/* Each transport defines these for itself: a Link is its connection, and a Result an open result set. */
typedef struct Result Result;

/* SQL with a ? for each parameter. */
typedef struct Statement {
    const char *sql;
    const Value *parameters;
    size_t parameter_count;
} Statement;

/* What a transport must be told where the SQL cannot say it. */
typedef struct Binding {
    const Column *const *columns; /* that each parameter is written to or compared with */
    size_t runs;         /* the statement runs so often, each time with the next parameter_count values */
    bool one_row_each;   /* every run changes one row, so all may be sent at once */
    size_t most_rows;    /* of the result; 0 for all */
    const Type *results; /* of the result's columns */
    bool classed;        /* values are to come in the class that they are stored in, not as text */
} Binding;

/* For a transport that keeps transactions itself. Levels count from 1. */
typedef struct Levels {
    bool (*begin)(Link *link, size_t level, const char *begin, Error *error);
    bool (*commit)(Link *link, size_t level, Error *error);
    /* False where the levels around it are lost too. */
    bool (*rollback)(Link *link, size_t level);
} Levels;

/* Adds some more bytes to the empty `piece`, or none at the end. */
typedef bool Feeder(void *context, Buffer *piece, Error *error);

/* Gives the next statement, which lasts until the next call, or one without SQL at the end. */
typedef bool StatementSupply(void *context, Statement *next, Error *error);

/* For an engine that has a protocol for rows in bulk. The bytes are in the format that the statement names.
 */
typedef struct Streams {
    /* Needs a transaction. Until the result has ended or is finished, the link runs nothing else. */
    bool (*open)(Link *link, const char *sql, Result **result, Error *error);
    /* One row's bytes, which last until the next call; NULL at the end. */
    bool (*next)(Result *result, Value *row, Error *error);
    bool (*feed)(Link *link, const char *sql, Feeder *feeder, void *context, int64_t *changed, Error *error);
    /* Needs a transaction. Sends each statement without waiting for the one before, and adds up their counts.
     */
    bool (*run_series)(Link *link, StatementSupply *supply, void *context, int64_t *changed, Error *error);
} Streams;

/*
 * Once the log says to stop, a native transport breaks off any statement that has run this long. The short
 * ones, with which dpr tidies up, still get through.
 */
#define TRANSPORT_PATIENCE SECOND

struct Transport {
    /* `product` is the engine's name for itself. The log must outlive the link. */
    bool (*open)(const Address *address, OpenMode mode, const Log *log, Arena *arena, Link **link,
                 const char **product, Error *error);
    void (*close)(Link *link);
    /* On success the caller must finish the result. */
    bool (*execute)(Link *link, const Statement *statement, Result **result, Error *error);
    size_t (*width)(const Result *result); /* 0 where the statement returns no rows */
    int64_t (*changed)(const Result *result);
    const char *(*column_name)(const Result *result, size_t column, Arena *arena);
    /* Adds rows until the batch is full or the result is `done`. */
    bool (*fetch)(Result *result, Batch *batch, bool *done, Error *error);
    void (*finish)(Result *result);

    /* All optional. */
    bool (*execute_bound)(Link *link, const Statement *statement, const Binding *binding, Result **result,
                          Error *error);
    /* Whether a call has run into the address's answer time-out. The link is then good only for closing. An
     * `open` that runs into it fails with MSG_SILENT. */
    bool (*timed_out)(const Link *link);
    const Levels *levels;
    const Streams *streams;
};

#endif
