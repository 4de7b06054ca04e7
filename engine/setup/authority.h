/*
 * The four authorities that GRTDPRAUT grants, and the rights that each needs on each control table. 'dpr
 * grant' gives these rights, and 'dpr doctor' checks them.
 */
#ifndef DPR_ENGINE_SETUP_AUTHORITY_H
#define DPR_ENGINE_SETUP_AUTHORITY_H

#include "base/error.h"

typedef enum Authority {
    AUTHORITY_REGISTRAR,
    AUTHORITY_SUBSCRIBER,
    AUTHORITY_CAPTURE,
    AUTHORITY_APPLY,
    AUTHORITY_COUNT
} Authority;

/* Returns the name of the control table with this index, or NULL after the last one. */
const char *authority_control_table(size_t index);
/* Returns the RIGHT_* bits that the authority needs on the control table. */
unsigned authority_needs(Authority authority, const char *table);

#endif
