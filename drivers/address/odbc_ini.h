/* Reads odbc.ini and odbcinst.ini through unixODBC, so that its search order holds. */
#ifndef DPR_DRIVERS_ADDRESS_ODBC_INI_H
#define DPR_DRIVERS_ADDRESS_ODBC_INI_H

#include "base/text.h"
#include "drivers/address/attributes.h"

/* The sections of odbc.ini and of odbcinst.ini that name a driver. */
TextList odbc_ini_dsns(Arena *arena);
TextList odbc_ini_drivers(Arena *arena);

/* These return NULL where the section or the key is absent, or the value is empty. */
const char *odbc_ini_setting(const char *dsn, const char *key, Arena *arena);
const char *odbc_ini_driver_setting(const char *section, const char *key, Arena *arena);
/* The value that a driver will use: the connection string's, else that of the DSN that it names. */
const char *odbc_ini_effective(const Attributes *attributes, const char *key, Arena *arena);

/* The keys of a connection string and of the DSN that it names. A key that is in both comes twice. */
TextList odbc_ini_keys(const Attributes *attributes, Arena *arena);

#endif
