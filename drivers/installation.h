/*
 * The checks of dpr doctor that connect to nothing. No other thread may read the ODBC configuration while
 * they run.
 */
#ifndef DPR_DRIVERS_INSTALLATION_H
#define DPR_DRIVERS_INSTALLATION_H

#include "base/diagnostics.h"
#include "drivers/product.h"

/* Whether each product has a native library, or an ODBC driver that loads. */
void installation_check_drivers(const ProductList *products, Diagnostics *diagnostics);
/* Whether the servers of dpr.conf and odbc.ini resolve, and their passwords are private. */
void installation_check_configuration(const ProductList *products, Diagnostics *diagnostics);

#endif
