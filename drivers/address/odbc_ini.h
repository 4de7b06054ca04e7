/* What odbc.ini and odbcinst.ini say, read through unixODBC so that its search order holds. */
#ifndef DPR_DRIVERS_ADDRESS_ODBC_INI_H
#define DPR_DRIVERS_ADDRESS_ODBC_INI_H

#include "base/text.h"
#include "drivers/address/attributes.h"

/* The drivers whose options dpr knows. */
typedef enum DriverFamily {
    DRIVER_OTHER,
    DRIVER_SQLITE,
    DRIVER_POSTGRESQL,
    DRIVER_MARIADB
} DriverFamily;

/* NULL where the DSN or the key is absent or empty. */
const char *odbc_ini_setting(const char *dsn, const char *key, Arena *arena);
/* Of a connection string, else of the DSN that it names. */
const char *odbc_ini_effective(const Attributes *attributes, const char *key, Arena *arena);
/* The keys of both. One may come twice. */
TextList odbc_ini_keys(const Attributes *attributes, Arena *arena);
TextList odbc_ini_dsns(Arena *arena);
/* Likewise, of odbcinst.ini. */
const char *odbc_ini_driver_setting(const char *section, const char *key, Arena *arena);

/* `driver` is an entry of odbcinst.ini, or a library. */
DriverFamily odbc_ini_family(const char *driver, Arena *arena);
/* The installed driver of a family, or NULL. */
const char *odbc_ini_driver(DriverFamily family, Arena *arena);
const char *odbc_ini_product(DriverFamily family);
const char *odbc_ini_package(DriverFamily family);

#endif
