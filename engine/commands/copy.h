/*
 * dpr copy: one consistent copy of some tables, in one transaction at the target. Nothing is written to the
 * source.
 */
#ifndef DPR_ENGINE_COMMANDS_COPY_H
#define DPR_ENGINE_COMMANDS_COPY_H

#include "engine/load/table_selection.h"

typedef struct CopyRequest {
    TableSelection table_selection;
    bool may_have_rows; /* the target tables need not be empty */
    LoadMode loading;
    bool data_only;
} CopyRequest;

MUST_CHECK bool copy_run(Context *ctx, const CopyRequest *request, Summary *summary, Error *error);

/* The two steps that plan one table, which copy_check.c uses too. Neither writes or locks. */

/* Adds the table to the write set. `table_write` is set even after a failure. */
MUST_CHECK bool copy_plan(WriteSet *write_set, Session *source, const CopyRequest *request,
                          const SelectedTable *selected, TableWrite **table_write, Error *error);
MUST_CHECK bool copy_check_target(const CopyRequest *request, const TableWrite *table_write, Error *error);

#endif
