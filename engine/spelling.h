/*
 * Turns the spellings of IBM's manuals into SQL that every engine reads. Quotes and comments are left alone.
 *
 *   ASN.IBMSNAP_X        loses its library on an engine that keeps control tables in no schema
 *   CURRENT TIMESTAMP    becomes CURRENT_TIMESTAMP
 *   x'00000000000000ff'  becomes 255 where it is a synchpoint; a value for a user's table stays as it is
 */
#ifndef DPR_ENGINE_SPELLING_H
#define DPR_ENGINE_SPELLING_H

#include "dialects/dialect.h"

/* Fails only for a synchpoint that is too large to be one. */
MUST_CHECK bool spelling_translate(const Dialect *dialect, const char *statement, Arena *arena,
                                   const char **sql, Error *error);

#endif
