/* JSON for programs to read. NULL and NO_NUMBER are null. */
#ifndef DPR_CLI_DOCUMENT_H
#define DPR_CLI_DOCUMENT_H

#include "cli/terminal.h"

#include <jansson.h>

typedef struct DocumentField {
    const char *key;
    json_t *value;
} DocumentField;

json_t *text_json(const char *text);
json_t *number_json(int64_t number);
json_t *time_json(int64_t time, Arena *arena);
/* These two take the values over. */
json_t *object_json(const DocumentField *fields, size_t count);
/* An object of one member, on standard output. */
MUST_CHECK bool document_print(Terminal *terminal, const char *key, json_t *value, Error *error);
/* Any document, which it takes over. In a `stream` of them, each is one line. */
MUST_CHECK bool document_write(Terminal *terminal, json_t *document, bool stream, Error *error);

#endif
