/* Makes one table's triggers and rows say what its options say. All of it needs the sequencing lock. */
#ifndef DPR_ENGINE_CAPTURE_INSTALL_H
#define DPR_ENGINE_CAPTURE_INSTALL_H

#include "engine/capture/lineage.h"
#include "engine/capture/registration_options.h"

/* A table and what is stored of it. It is out of date once any function below has run. */
typedef struct RegisteredTable {
    Session *source;
    Arena *arena;
    Name table;
    Registrations all;
    RegistrationExts extensions;
    const Registration *registration; /* NULL where there is none */
    const RegistrationExt *extension;
} RegisteredTable;

MUST_CHECK bool registered_table_read(Session *source, const Name *table, Arena *arena, RegisteredTable *site,
                                      Error *error);

/* The lineage of the table as it is now. Writes nothing. */
MUST_CHECK bool install_read_lineage(const RegisteredTable *site, const Table *table, Lineage *lineage,
                                     Error *error);

/* Starts capture anew, at a mark that is a gap for every reader. `base_tables` are those of a view. */
MUST_CHECK bool install_start(const RegisteredTable *site, const RegistrationOptions *options,
                              const NameList *base_tables, Error *error);
/* Changes the options, and keeps the changes so far wherever they can be trusted. `restarted` says where not.
 */
MUST_CHECK bool install_alter(const RegisteredTable *site, const RegistrationOptions *options,
                              const NameList *base_tables, bool *restarted, Error *error);
/* Replaces an earlier release's triggers, and keeps the changes. Leaves a table that has a gap to its
 * renewal. */
MUST_CHECK bool install_upgrade(const RegisteredTable *site, Error *error);
/* Files the rows, and those of the members that read it, under the table's new name. */
MUST_CHECK bool install_move(const RegisteredTable *site, const Name *name, Error *error);
/* Drops the triggers and the change table, and leaves the rows. */
MUST_CHECK bool install_drop_triggers(const RegisteredTable *site, Error *error);
MUST_CHECK bool install_remove(const RegisteredTable *site, Error *error);

#endif
