/* The connection string that dpr really uses: the user's, with the options without which drivers lose data.
 */
#ifndef DPR_DRIVERS_ODBC_OPTIONS_H
#define DPR_DRIVERS_ODBC_OPTIONS_H

#include "drivers/transport.h"

/* The result holds the password. */
MUST_CHECK bool odbc_options(const Address *address, OpenMode mode, Arena *arena, Attributes *attributes,
                             Error *error);

#endif
