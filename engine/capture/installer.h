/* Makes one table's triggers and rows say what its options say. All of it needs the sequencing lock. */
#ifndef DPR_ENGINE_CAPTURE_INSTALLER_H
#define DPR_ENGINE_CAPTURE_INSTALLER_H

#include "engine/capture/lineage.h"
#include "engine/capture/options.h"

/* A table and what is stored of it. It is out of date once any function below has run. */
typedef struct Site {
    Session *source;
    Arena *arena;
    Name table;
    Registrations all;
    Extensions extensions;
    const Registration *registration; /* NULL where there is none */
    const Extension *extension;
} Site;

MUST_CHECK bool site_read(Session *source, const Name *table, Arena *arena, Site *site, Error *error);

/* The lineage of the table as it is now. Writes nothing. */
MUST_CHECK bool installer_trace(const Site *site, const Table *table, Lineage *lineage, Error *error);

/* Starts capture anew, at a mark that is a gap for every reader. `base_tables` are those of a view. */
MUST_CHECK bool installer_start(const Site *site, const RegistrationOptions *options,
                                const NameList *base_tables, Error *error);
/* Changes the options, and keeps the changes so far wherever they can be trusted. `restarted` says where not.
 */
MUST_CHECK bool installer_alter(const Site *site, const RegistrationOptions *options,
                                const NameList *base_tables, bool *restarted, Error *error);
/* Replaces an earlier release's triggers, and keeps the changes. Leaves a table that has a gap to its
 * renewal. */
MUST_CHECK bool installer_upgrade(const Site *site, Error *error);
/* Files the rows, and those of the members that read it, under the table's new name. */
MUST_CHECK bool installer_move(const Site *site, const Name *name, Error *error);
/* Drops the triggers and the change table, and leaves the rows. */
MUST_CHECK bool installer_take_off(const Site *site, Error *error);
MUST_CHECK bool installer_remove(const Site *site, Error *error);

#endif
