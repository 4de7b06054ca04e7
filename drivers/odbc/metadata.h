/*
 * Asks an ODBC driver about its database, for the generic dialect: SQLGetInfo, SQLGetTypeInfo and the catalog
 * functions.
 */
#ifndef DPR_DRIVERS_ODBC_METADATA_H
#define DPR_DRIVERS_ODBC_METADATA_H

#include "drivers/connection.h"
#include "drivers/odbc/driver.h"

/* Each gives the columns that ODBC specifies for its function. */
typedef enum Inquiry {
    INQUIRE_TABLES,
    INQUIRE_COLUMNS,
    INQUIRE_PRIMARY_KEY,
    INQUIRE_INDEXES,
    INQUIRE_PARENTS, /* the table's own foreign keys */
    INQUIRE_CHILDREN /* those that refer to it */
} Inquiry;

/* Moves an open ODBC connection to the typed transport, and reads the facts and types into the arena. */
MUST_CHECK bool driver_adopt(Connection *connection, Arena *arena, DriverFacts *facts, DriverTypes *types,
                             Error *error);
/* Whether a commit would keep anything. */
bool driver_has_written(const Connection *connection);
void driver_use(Connection *connection, const DriverUse *use);

/*
 * A part of the name that is NULL stands for any. Drivers take names for patterns, so rows of other tables
 * may be among the answer. A driver that lacks the function gives no rows.
 */
MUST_CHECK bool driver_inquire(Connection *connection, Inquiry inquiry, const char *catalog, const Name *name,
                               Arena *arena, Rows *rows, Error *error);
DriverType driver_result_type(const Result *result, size_t column, Arena *arena);

#endif
