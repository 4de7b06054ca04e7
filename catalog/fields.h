/* From the text of control rows to their structs. Nothing that makes no sense for its column gets through. */
#ifndef DPR_CATALOG_FIELDS_H
#define DPR_CATALOG_FIELDS_H

#include "catalog/tables.h"
#include "dialects/session.h"

/* `rows` has all the table's columns. Fails with MSG_DAMAGED_CONTROL, also where two rows have one key. */
MUST_CHECK bool fields_read(const Session *session, const ControlTable *table, const Rows *rows, void *items,
                            Error *error);

#endif
