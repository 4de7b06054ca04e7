/* The KEY=value pairs of an ODBC connection string. Keys match in any letter case. */
#ifndef DPR_DRIVERS_ADDRESS_ATTRIBUTES_H
#define DPR_DRIVERS_ADDRESS_ATTRIBUTES_H

#include "base/error.h"

typedef struct Attribute {
    const char *key;
    const char *value;
    bool braced; /* written as {value}, the only way to hold a semicolon */
} Attribute;

typedef struct Attributes {
    Attribute *items;
    size_t count;
} Attributes;

/* The error never quotes the text, which may hold a password. */
MUST_CHECK bool attributes_parse(const char *text, Arena *arena, Attributes *attributes, Error *error);
/* NULL where it is absent or empty. */
const char *attributes_get(const Attributes *attributes, const char *key);
/* Replaces an earlier value: drivers disagree on which of two wins. */
NEVER_NULL Attribute *attributes_set(Attributes *attributes, Arena *arena, const char *key,
                                     const char *value);
void attributes_set_all(Attributes *attributes, Arena *arena, const Attribute *items, size_t count);
void attributes_set_password(Attributes *attributes, Arena *arena, const char *password);
const char *attributes_text(const Attributes *attributes, Arena *arena);

#endif
