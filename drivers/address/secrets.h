/* Recognises passwords and other secrets in a server's name, which are never stored or shown. */
#ifndef DPR_DRIVERS_ADDRESS_SECRETS_H
#define DPR_DRIVERS_ADDRESS_SECRETS_H

#include "drivers/address/attributes.h"

/* Whether a setting of this name holds a secret. Drivers have many words for a password. */
bool secrets_include_key(const char *key);
/* Whether the text contains password= or the like, as where a wrong separator has joined two settings. */
bool secrets_appear_in(const char *text);
/*
 * Whether the text is a URL or a connection string with a password, even a malformed one. It is false for SQL
 * that has one in a string, and for a pair such as users.password=hash.
 */
bool secrets_in_server_name(const char *text);
/* Whether a text that should be SQL is a login such as app:secret@host, which a syntax error would quote. */
bool secrets_given_as_sql(const char *text);
/* For quoting a word that was not understood: the start of it that can hold no password, and then "...". */
const char *secrets_excerpt(const char *typed, size_t longest, Arena *arena);
/* Returns a copy without the secret settings. Sets `removed` if there were any, and never clears it. */
Attributes secrets_remove(const Attributes *attributes, Arena *arena, bool *removed);

#endif
