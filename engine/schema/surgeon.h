/* Runs the DDL that alters a target's tables, outside any transaction of the caller's. A dry run only shows
 * it. */
#ifndef DPR_ENGINE_SCHEMA_SURGEON_H
#define DPR_ENGINE_SCHEMA_SURGEON_H

#include "dialects/revision.h"

typedef struct Surgeon {
    Session *target;
    Arena *arena;
    bool only_asks;      /* nothing is run, or shown */
    TextList statements; /* so far */
} Surgeon;

/* A failure advises the command that does the same by hand. */
MUST_CHECK bool surgeon_revise(Surgeon *surgeon, const Table *table, const Table *revised, Error *error);
MUST_CHECK bool surgeon_run(Surgeon *surgeon, const Name *table, const char *sql, Error *error);
/* Drops the foreign keys by which `child` refers to `parent`; with `columns`, only those that refer to these.
 */
MUST_CHECK bool surgeon_untie(Surgeon *surgeon, const Name *child, const Name *parent,
                              const TextList *columns, Error *error);
/* The statements so far, as one 'dpr sql'. */
const char *surgeon_command(const Surgeon *surgeon);

#endif
