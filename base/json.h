/* Validates and compares the values of JSON columns. Numbers of any length stay exact. */
#ifndef DPR_BASE_JSON_H
#define DPR_BASE_JSON_H

#include "base/buffer.h"

/* NULL for a valid document, else a refusal as in convert.h. `as_document` also refuses a repeated key, of
 * which a server that parses the text would keep only one. */
MUST_CHECK const char *json_check(const char *text, size_t size, bool as_document);

/* A form that equal documents share, whatever their spacing, key order and spelling of numbers. Not JSON. */
MUST_CHECK bool json_canonical(Buffer *out, const char *text, size_t size);

#endif
