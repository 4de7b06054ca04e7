/* What a transport implements. Only connection.c calls it. */
#ifndef DPR_DRIVERS_TRANSPORT_H
#define DPR_DRIVERS_TRANSPORT_H

#include "base/batch.h"
#include "base/text.h"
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
} Transport;

/* Gives every value as text, cut at its first NUL. The dialects' codecs select accordingly. */
extern const Transport odbc_transport;

#endif
