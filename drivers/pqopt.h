/* psqlODBC's attribute pqopt, which holds libpq's own settings: key=value key='a value'. */
#ifndef DPR_DRIVERS_PQOPT_H
#define DPR_DRIVERS_PQOPT_H

#include "drivers/address/attributes.h"

#define PQOPT "pqopt"

/* The error never quotes the text, as libpq's own would. */
MUST_CHECK bool pqopt_parse(const char *text, Arena *arena, Attributes *options, Error *error);
/* Sets the attribute. Options without a value are left out. */
void pqopt_put(Attributes *attributes, const Attributes *options, Arena *arena);

#endif
