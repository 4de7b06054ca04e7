/* dpr copy: one consistent copy, in one transaction at the target. Nothing is written to the source. */
#ifndef DPR_ENGINE_COMMANDS_COPY_H
#define DPR_ENGINE_COMMANDS_COPY_H

#include "engine/load/table_selection.h"

typedef struct CopyRequest {
    Choice choice;
    bool may_have_rows; /* the target tables */
    Loading loading;
    bool data_only;
} CopyRequest;

MUST_CHECK bool copy_run(Context *ctx, const CopyRequest *request, Summary *summary, Error *error);

/* The two steps of planning one table. Neither writes or locks. `table_write` is set even where the first
 * fails.
 */
MUST_CHECK bool copy_plan(WriteSet *write_set, Session *source, const CopyRequest *request,
                          const Route *route, TableWrite **table_write, Error *error);
MUST_CHECK bool copy_check_target(const CopyRequest *request, const TableWrite *table_write, Error *error);

/* Makes copies that write the same rows take turns, also where the table is yet to be created. */

/*
 * Begins the write transaction, once no other copy works on one of the tables, or with a tag on that slice of
 * it. Waits for as long as that takes, or until the user stops it.
 */
MUST_CHECK bool copy_lock_tables(Session *target, const RouteList *routes, Arena *arena, Error *error);

#endif
