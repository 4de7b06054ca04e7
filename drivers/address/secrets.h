/* Which parts of a server's name are never stored or shown. */
#ifndef DPR_DRIVERS_ADDRESS_SECRETS_H
#define DPR_DRIVERS_ADDRESS_SECRETS_H

#include "drivers/address/attributes.h"

/* Of a URL's parameter, of a connection string, or of libpq. Drivers have many words for a password. */
bool secrets_include_key(const char *key);
/* Whether it has something like password= in it, as where a wrong separator has joined two settings. */
bool secrets_appear_in(const char *text);
/* For a word that was not understood: as much of its start as can hold no password, and "..." for the rest.
 */
const char *secrets_excerpt(const char *typed, size_t longest, Arena *arena);
/* A copy without them, also within psqlODBC's pqopt. `dropped` tells whether there were any. */
MUST_CHECK bool secrets_remove(const Attributes *attributes, Arena *arena, Attributes *shown, bool *dropped,
                               Error *error);

/* A server's name as it may be shown, where that was not stored by dpr. No file is read. */
const char *secrets_hide(const char *name, Arena *arena);

#endif
