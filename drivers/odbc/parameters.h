/*
 * Binds the typed transport's parameters. Numbers, dates and times go as characters, labelled with their
 * column's type: ODBC has every driver convert those, whatever the server's own date format or widest C
 * integer is.
 */
#ifndef DPR_DRIVERS_ODBC_PARAMETERS_H
#define DPR_DRIVERS_ODBC_PARAMETERS_H

#include "drivers/odbc/handles.h"

/* Converts UTF-8 to UTF-16 with a final zero. `bytes` may be NULL. */
SQLWCHAR *odbc_widen(const char *text, size_t size, Arena *arena, size_t *bytes);
/* Binds an array of parameters with an element for each of the rows. */
MUST_CHECK bool odbc_bind_rows(Result *result, const Column *const *columns, const Rows *rows);

#endif
