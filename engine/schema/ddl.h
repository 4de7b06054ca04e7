/* Runs the DDL that alters a target's tables, outside any transaction of the caller's. A dry run only shows
 * it. */
#ifndef DPR_ENGINE_SCHEMA_DDL_H
#define DPR_ENGINE_SCHEMA_DDL_H

#include "dialects/revision.h"

typedef struct Ddl {
    Session *target;
    Arena *arena;
    bool only_asks;      /* nothing is run, or shown */
    TextList statements; /* so far */
} Ddl;

/* A failure advises the command that does the same by hand. */
MUST_CHECK bool ddl_revise(Ddl *ddl, const Table *table, const Table *revised, Error *error);
MUST_CHECK bool ddl_run(Ddl *ddl, const Name *table, const char *sql, Error *error);
/* Drops the foreign keys by which `child` refers to `parent`; with `columns`, only those that refer to these.
 */
MUST_CHECK bool ddl_drop_foreign_keys(Ddl *ddl, const Name *child, const Name *parent,
                                      const TextList *columns, Error *error);
/* The statements so far, as one 'dpr sql'. */
const char *ddl_command(const Ddl *ddl);

#endif
