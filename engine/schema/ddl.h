/*
 * Runs the DDL that alters target tables. The caller must have no transaction open at the target. A dry run
 * only shows the statements. After a failure, the error's advice is a command that runs them by hand.
 */
#ifndef DPR_ENGINE_SCHEMA_DDL_H
#define DPR_ENGINE_SCHEMA_DDL_H

#include "dialects/session.h"

typedef struct DdlRunner {
    Session *target;
    Arena *arena;
    bool collect_only;   /* the statements are neither run nor shown */
    TextList statements; /* all that were run or collected so far */
    /* The steps that create a missing type or the like, so that each is listed once. With NULL, none is. */
    TextList *prepared;
} DdlRunner;

/* Alters `table` so that it matches `revised`. */
MUST_CHECK bool ddl_revise(DdlRunner *ddl, const Table *table, const Table *revised, Error *error);
MUST_CHECK bool ddl_run(DdlRunner *ddl, const Name *table, const char *sql, Error *error);
/* Drops the foreign keys from `child` to `parent`; with `columns`, only those that refer to these columns. */
MUST_CHECK bool ddl_drop_foreign_keys(DdlRunner *ddl, const Name *child, const Name *parent,
                                      const TextList *columns, Error *error);
/* Adds the step's statement, unless the target does not need it. `prepared` is as in DdlRunner. */
MUST_CHECK bool ddl_list_step(Session *target, const Step *step, Arena *arena, TextList *prepared,
                              TextList *statements, Error *error);
/* Returns the statements so far as one 'dpr sql' command. */
const char *ddl_command(const DdlRunner *ddl);

#endif
