/* The types in which an ODBC driver's capabilities and data types are given to the generic dialect. */
#ifndef DPR_DRIVERS_ODBC_DRIVER_H
#define DPR_DRIVERS_ODBC_DRIVER_H

#include "base/memory.h"

#include <stdbool.h>
#include <stdint.h>

/* The `begin` argument of connection_begin(), on the typed transport. */
#define DRIVER_BEGIN_READ "read"
#define DRIVER_BEGIN_WRITE "write"

typedef enum NameCase {
    CASE_KEPT,
    CASE_UPPER,
    CASE_LOWER
} NameCase;

typedef struct DriverInfo {
    const char *catalog; /* the current one; NULL where there are none */
    const char *user;
    char quote;        /* for identifiers */
    NameCase unquoted; /* how the server folds an unquoted name */
    bool names_ignore_case;
    size_t longest_name; /* 0 where unknown */
    bool has_schemas;
    bool has_aliases; /* for tables */
    bool has_procedures;
    bool has_transactions;
    bool ddl_commits;
    bool wide; /* it gives UTF-16 when asked for wide characters */
} DriverInfo;

typedef enum Isolation {
    ISOLATION_DEFAULT,
    ISOLATION_REPEATABLE_READ,
    ISOLATION_SERIALIZABLE,
    ISOLATION_SNAPSHOT
} Isolation;

/* Each is SQL in two parts, between which the savepoint's name goes. */
typedef struct Savepoints {
    const char *set[2];
    const char *undo[2];
    const char *release[2]; /* optional */
} Savepoints;

/* How the generic dialect has chosen to use the driver. */
typedef struct DriverOptions {
    bool wide_values;
    bool wide_statements;
    bool arrays; /* of parameters */
    bool ddl_commits;
    Isolation reading;
    const Savepoints *savepoints; /* NULL for none */
} DriverOptions;

/* A type that the server offers, or that a column has. */
typedef struct DriverType {
    const char *name;
    int code;       /* ODBC's number for it */
    int64_t size;   /* characters, bytes or digits; 0 where unknown */
    int digits;     /* after the point; negative where unknown */
    int parameters; /* how many numbers follow the name in a declaration */
    bool is_unsigned;
    bool is_special; /* an auto-increment or money type */
    bool comparable;
} DriverType;

typedef struct DriverTypes {
    DriverType *items;
    size_t count;
} DriverTypes;

/* Groups of ODBC types that dpr treats alike. */
typedef enum DriverKind {
    KIND_UNKNOWN,
    KIND_BIT,
    KIND_TINYINT,
    KIND_SMALLINT,
    KIND_INTEGER,
    KIND_BIGINT,
    KIND_DECIMAL,
    KIND_REAL,
    KIND_DOUBLE,
    KIND_CHAR,
    KIND_VARCHAR,
    KIND_LONG_TEXT,
    KIND_BINARY,
    KIND_VARBINARY,
    KIND_LONG_BINARY,
    KIND_DATE,
    KIND_TIME,
    KIND_TIMESTAMP,
    KIND_INSTANT,
    KIND_GUID
} DriverKind;

DriverKind driver_kind(int code);
bool driver_is_national(int code);

#endif
