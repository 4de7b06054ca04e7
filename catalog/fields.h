/* From the text of control rows to their structs. Nothing that makes no sense for its column gets through. */
#ifndef DPR_CATALOG_FIELDS_H
#define DPR_CATALOG_FIELDS_H

#include "catalog/tables.h"
#include "dialects/session.h"

/* `rows` has all the table's columns. Fails with MSG_DAMAGED_CONTROL, also where two rows have one key. */
MUST_CHECK bool fields_read(const Session *session, const ControlTable *table, const Rows *rows, void *items,
                            Error *error);

/* What is stored for one field of a row's struct: a text, or else a number or a time. */
typedef struct StoredField {
    const char *text;
    int64_t number;
} StoredField;

StoredField field_get(const ControlColumn *column, const void *row);

#endif
