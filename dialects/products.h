/* The list of database products (products.def), and the calls of drivers/ that need that list. */
#ifndef DPR_DIALECTS_PRODUCTS_H
#define DPR_DIALECTS_PRODUCTS_H

#include "dialects/dialect.h"
#include "drivers/installation.h"

#define PRODUCT(name)                                                                                        \
    extern const Product name##_product;                                                                     \
    extern const Dialect name##_dialect;
#include "dialects/products.def"
#undef PRODUCT

extern const ProductList known_products;

/* For every other product. Its `start` gives the session a copy that holds the server's facts. */
extern const Dialect generic_dialect;

/* The dialect for the name that a server reports as its product; the generic one where none is listed. */
NEVER_NULL const Dialect *products_dialect(const char *reported_name);

/* A `typed` name of NULL means *LOCAL. Nothing is opened or created. */
MUST_CHECK bool products_resolve_address(const char *typed, Arena *arena, Address *address, Error *error);
/* Makes a server's name safe to show, where something other than dpr may have stored it. */
const char *products_hide_secrets(const char *name, Arena *arena);
/* Checks the drivers, odbc.ini and dpr.conf. No other thread may read the ODBC configuration meanwhile. */
void products_check_installation(Diagnostics *diagnostics);

#endif
