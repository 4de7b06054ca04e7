/* Resolves a server's name (a URL, file, DSN, connection string or section of dpr.conf) to an address. */
#ifndef DPR_DRIVERS_ADDRESS_ADDRESS_H
#define DPR_DRIVERS_ADDRESS_ADDRESS_H

#include "drivers/product.h"

#define LOCAL_SERVER "*LOCAL"

/* All that a transport needs in order to connect. */
struct Address {
    const char *name;  /* what is stored: holds no password, and finds the server again from any folder */
    const char *label; /* what is shown: the same, but a file is just its path */
    const ProductList *products; /* all that dpr knows */
    const Product *product;      /* that the URL, the file or the ODBC driver belongs to */
    bool native;                 /* it is reached through the product's own library, not through ODBC */
    Attributes attributes;       /* ODBC's, or the library's own settings; UID and PWD serve both */
    Timeouts timeouts;
    const char *file;       /* the absolute path of a database that is a file; else NULL */
    bool generic;           /* the generic dialect is to be used in place of the product's own */
    bool password_dropped;  /* the typed name held a password, which `name` does not */
    bool password_in_conf;  /* its section of dpr.conf holds a password */
    bool is_fallback_local; /* the name was *LOCAL, and neither $DPR_LOCAL nor dpr.conf says where that is */
};

/* A `typed` name of NULL means *LOCAL. Nothing is opened or created. */
MUST_CHECK bool address_parse(const ProductList *products, const char *typed, Arena *arena, Address *address,
                              Error *error);

/* Creates the address's file, with no permission that one of the `sources` lacks. Keeps one that exists. */
MUST_CHECK bool address_create_file(const Address *address, const TextList *sources, Error *error);

/* `shown` becomes a connection string without its secrets, and `dropped` tells whether there were any. */
MUST_CHECK bool address_remove_secrets(const ProductList *products, const Attributes *attributes,
                                       Arena *arena, Attributes *shown, bool *dropped, Error *error);
/* Makes a server's name safe to show, where something other than dpr may have stored it. Reads no file. */
const char *address_hide_secrets(const ProductList *products, const char *name, Arena *arena);

#endif
