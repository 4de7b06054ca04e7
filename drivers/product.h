/*
 * The descriptor of a database product: how users name its databases, how dpr connects to them, and which
 * dialect they speak. Each product defines one in dialects/NAME/product.c. The functions of drivers/ are
 * given the list of them.
 */
#ifndef DPR_DRIVERS_PRODUCT_H
#define DPR_DRIVERS_PRODUCT_H

#include "base/text.h"
#include "drivers/address/timeouts.h"
#include "drivers/address/url.h"

typedef struct Address Address;
typedef struct Dialect Dialect;
typedef struct ConnectionHandle ConnectionHandle;
typedef struct Transport Transport;

/* What to do about a database file that does not exist. */
typedef enum OpenMode {
    OPEN_EXISTING, /* fail */
    OPEN_OR_CREATE,
    OPEN_OR_PRETEND /* open an empty database in memory, for a dry run */
} OpenMode;

/* For a product whose databases are local files. */
typedef struct FileOps {
    const char *const *extensions; /* that mark a server name as such a file; the list ends with NULL */
    /* Creates an empty database with no permission that one of the `sources` lacks. Keeps one that exists. */
    bool (*create)(const char *file, const TextList *sources, Error *error);
    /* Adds the likely cause and advice to the error of a file that did not open. */
    void (*explain_open_failure)(const char *file, Error *error);
} FileOps;

/* A product's ODBC driver. The functions are optional. */
typedef struct OdbcDriver {
    const char *const *libraries; /* parts of the file names of its builds, best first; ends with NULL */
    const char *package;          /* Debian's, for advice */
    /* Changes the user's connection string so that the driver keeps values and transactions exact, and obeys
     * the address's time-outs. */
    bool (*set_options)(const Address *address, OpenMode mode, Arena *arena, Attributes *attributes,
                        Error *error);
    /* For a driver with an attribute that holds further settings: removes the passwords among those. */
    bool (*remove_nested_secrets)(Attributes *attributes, Arena *arena, bool *removed, Error *error);
    /* Completes a new connection, or refuses one that is not what `attributes` asked for. */
    bool (*check_connection)(const Transport *transport, ConnectionHandle *handle,
                             const Attributes *attributes, Error *error);
    /* Whether the driver runs this statement only with SQL_CURSOR_STATIC. */
    bool (*needs_static_cursor)(const char *sql);
    /* After each execution and fetch: reports a failure that the driver does not. */
    bool (*check_call)(Error *error);
} OdbcDriver;

typedef struct Product {
    const char *name; /* as its ODBC driver reports it in SQL_DBMS_NAME */
    const Dialect *dialect;
    const char *const *schemes; /* of its URLs, the usual one first; the list ends with NULL */
    OdbcDriver odbc;
    const Transport *native; /* over its own client library; NULL where this build has none */
    const FileOps *file;     /* NULL for a server */

    /* The rest is for servers. */

    /* Adds a URL's settings, but for its password, in the terms of the native library or of the ODBC driver.
     */
    bool (*read_url)(const Url *url, bool native, Arena *arena, Attributes *attributes, Error *error);
    /* Optional: the time-outs that apply where the server's name sets none. */
    Timeouts (*default_timeouts)(const Attributes *attributes, Arena *arena);
    /* Optional: rewords a failure to connect whose cause it knows, and returns whether it did. */
    bool (*explain_open_failure)(Error *error);
    /* Optional, both: where its client library looks for a password, for advice. */
    const char *password_file;
    const char *password_variable;
} Product;

typedef struct ProductList {
    const Product *const *items;
    size_t count;
} ProductList;

/* `driver` is a section of odbcinst.ini, or a library. An unknown one gets a descriptor without a dialect. */
NEVER_NULL const Product *product_of_odbc_driver(const ProductList *products, const char *driver,
                                                 Arena *arena);
/* The section of odbcinst.ini that has the product's best driver, or NULL. */
const char *product_installed_odbc_driver(const Product *product, Arena *arena);

/* The product that has the URL's scheme, or NULL. `rest` becomes what follows the colon. */
const Product *product_of_url(const ProductList *products, const char *url, const char **rest);
/* The product whose files have the path's extension, or NULL. */
const Product *product_of_extension(const ProductList *products, const char *path);
/* The first product that is a file, and the first that is a server. The list must have one of each. */
NEVER_NULL const Product *product_default_file(const ProductList *products);
NEVER_NULL const Product *product_default_server(const ProductList *products);

/* For advice: phrases of the form "a, b and c", and "a, b or c". */
const char *product_describe_schemes(const ProductList *products, Arena *arena);
const char *product_describe_password_sources(const ProductList *products, Arena *arena);

#endif
