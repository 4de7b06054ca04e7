/* Builds JSON output. NULL and NO_NUMBER become null. */
#ifndef DPR_CLI_OUTPUT_JSON_H
#define DPR_CLI_OUTPUT_JSON_H

#include "base/arena.h"

#include <jansson.h>

typedef struct JsonField {
    const char *key;
    json_t *value;
} JsonField;

json_t *text_json(const char *text);
json_t *number_json(int64_t number);
json_t *time_json(int64_t time, Arena *arena);
/* Takes ownership of the values. */
json_t *object_json(const JsonField *fields, size_t count);

#endif
