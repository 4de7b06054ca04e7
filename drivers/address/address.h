/* From a server name, in any of its forms, to what a transport needs in order to connect. */
#ifndef DPR_DRIVERS_ADDRESS_ADDRESS_H
#define DPR_DRIVERS_ADDRESS_ADDRESS_H

#include "drivers/address/timeouts.h"

#define LOCAL_SERVER "*LOCAL"

typedef struct Address {
    const char *name;  /* what is stored: holds no password, and finds the server again from any folder */
    const char *label; /* what is shown: the same, but a file is just its path */
    DriverFamily family;
    bool native;           /* it is reached through the engine's own library, not through ODBC */
    Attributes attributes; /* ODBC's, or the library's own settings; UID and PWD serve both */
    Timeouts timeouts;
    const char *file;       /* of a SQLite database; absolute */
    bool generic;           /* the engine's own dialect is not to be used */
    bool password_dropped;  /* the typed name held a password, which `name` does not */
    bool password_in_conf;  /* its section of dpr.conf holds one */
    bool is_fallback_local; /* *LOCAL, and nothing said where that is */
} Address;

/* NULL means *LOCAL. Nothing is opened or created. */
MUST_CHECK bool address_resolve(const char *typed, Arena *arena, Address *address, Error *error);

/* Makes the address's file, empty, with no permission that one of the `sources` lacks. One that exists stays.
 */
MUST_CHECK bool address_create_file(const Address *address, const TextList *sources, Error *error);

#endif
