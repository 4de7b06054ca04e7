/*
 * Asks an ODBC driver about its database, for the generic dialect: SQLGetInfo, SQLGetTypeInfo and the catalog
 * functions.
 */
#ifndef DPR_DRIVERS_ODBC_METADATA_H
#define DPR_DRIVERS_ODBC_METADATA_H

#include "drivers/connection.h"
#include "drivers/odbc/driver.h"

/* SQLTables, SQLColumns and the rest. Each gives the columns that ODBC specifies for it. */
typedef enum CatalogFunction {
    CATALOG_TABLES,
    CATALOG_COLUMNS,
    CATALOG_PRIMARY_KEY,
    CATALOG_INDEXES,
    CATALOG_IMPORTED_KEYS, /* the table's own foreign keys */
    CATALOG_EXPORTED_KEYS  /* those that refer to it */
} CatalogFunction;

/* Moves an open ODBC connection to the typed transport, and reads the info and the types into the arena. */
MUST_CHECK bool driver_start_typed(Connection *connection, Arena *arena, DriverInfo *info, DriverTypes *types,
                                   Error *error);
/* Whether the open transaction has uncommitted writes. */
bool driver_has_written(const Connection *connection);
void driver_set_options(Connection *connection, const DriverOptions *options);

/*
 * A part of the name that is NULL stands for any. Drivers take names for patterns, so rows of other tables
 * may be among the answer. A driver that lacks the function gives no rows.
 */
MUST_CHECK bool driver_query_catalog(Connection *connection, CatalogFunction function, const char *catalog,
                                     const Name *name, Arena *arena, Rows *rows, Error *error);
DriverType driver_result_type(const Result *result, size_t column, Arena *arena);

#endif
