/* What a transport implements. Only connection.c calls it. */
#ifndef DPR_DRIVERS_TRANSPORT_H
#define DPR_DRIVERS_TRANSPORT_H

#include "base/batch.h"
#include "base/table.h"
#include "drivers/address.h"

typedef struct Link Link;     /* a transport's own connection */
typedef struct Result Result; /* a transport's own open result */

typedef enum OpenMode {
    OPEN_EXISTING,
    OPEN_OR_CREATE, /* a missing SQLite file is created */
    OPEN_OR_PRETEND /* a missing SQLite file is stood in for by memory */
} OpenMode;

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
} Binding;

/* For a transport that keeps transactions itself. Levels count from 1. */
typedef struct Levels {
    bool (*begin)(Link *link, size_t level, const char *begin, Error *error);
    bool (*commit)(Link *link, size_t level, Error *error);
    /* False where the levels around it are lost too. */
    bool (*rollback)(Link *link, size_t level);
} Levels;

typedef struct Transport {
    /* `product` is the engine's name for itself. */
    bool (*open)(const Address *address, OpenMode mode, Arena *arena, Link **link, const char **product,
                 Error *error);
    void (*close)(Link *link);
    /* On success the caller must finish the result. */
    bool (*execute)(Link *link, const Statement *statement, Result **result, Error *error);
    size_t (*width)(const Result *result); /* 0 where the statement returns no rows */
    int64_t (*changed)(const Result *result);
    const char *(*column_name)(const Result *result, size_t column, Arena *arena);
    /* Adds rows until the batch is full or the result is `done`. */
    bool (*fetch)(Result *result, Batch *batch, bool *done, Error *error);
    void (*finish)(Result *result);

    /* Both optional. */
    bool (*execute_bound)(Link *link, const Statement *statement, const Binding *binding, Result **result,
                          Error *error);
    const Levels *levels;
} Transport;

/* Gives every value as text, cut at its first NUL. The dialects' codecs select accordingly. */
extern const Transport odbc_transport;

#endif
