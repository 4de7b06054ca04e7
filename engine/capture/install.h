/*
 * Creates, alters and drops one table's triggers, change table and control rows. All of it needs the
 * sequencing lock; registration.h provides that and the transactions.
 */
#ifndef DPR_ENGINE_CAPTURE_INSTALL_H
#define DPR_ENGINE_CAPTURE_INSTALL_H

#include "engine/capture/lineage.h"
#include "engine/capture/registration_options.h"

/* A table and its control rows. It is out of date once any function below has written. */
typedef struct RegisteredTable {
    Session *source;
    Arena *arena;
    Name table;
    Registrations all;
    RegistrationExts extensions;
    const Registration *registration; /* NULL where there is none */
    const RegistrationExt *extension;
} RegisteredTable;

MUST_CHECK bool registered_table_read(Session *source, const Name *table, Arena *arena,
                                      RegisteredTable *registered, Error *error);

/* The lineage of the table as it is now. Writes nothing. */
MUST_CHECK bool install_read_lineage(const RegisteredTable *registered, const Table *table, Lineage *lineage,
                                     Error *error);

/*
 * Starts or restarts capture at a new position, which is a gap for every reader. `base_tables` are those of a
 * view.
 */
MUST_CHECK bool install_start(const RegisteredTable *registered, const RegistrationOptions *options,
                              const NameList *base_tables, Error *error);
/*
 * Changes the options. It keeps the captured changes if they are still valid, and otherwise sets `restarted`.
 */
MUST_CHECK bool install_alter(const RegisteredTable *registered, const RegistrationOptions *options,
                              const NameList *base_tables, bool *restarted, Error *error);
/*
 * Replaces an earlier release's triggers, and keeps the changes. Does nothing for a table with a gap, which
 * will be renewed.
 */
MUST_CHECK bool install_upgrade(const RegisteredTable *registered, Error *error);
/* Stores the control rows, and those of the members that read the table, under its new name. */
MUST_CHECK bool install_move(const RegisteredTable *registered, const Name *name, Error *error);
/* Drops the triggers and the change table, and leaves the control rows. */
MUST_CHECK bool install_drop_triggers(const RegisteredTable *registered, Error *error);
MUST_CHECK bool install_remove(const RegisteredTable *registered, Error *error);

/* Replaces the triggers by plain ones, or the reverse. It does nothing until an ALTER has been followed. */
MUST_CHECK bool install_set_plain(const RegisteredTable *registered, bool plain, bool *changed, Error *error);

/* ---- The steps of the functions above, for reshape.h ---- */

/* Keeps the table's writers out, and describes it. */
MUST_CHECK bool install_lock(const RegisteredTable *registered, const RegistrationOptions *options,
                             Table **table, Error *error);
Recording install_recording(const RegisteredTable *registered, const Table *table,
                            const Registration *registration, const RegistrationExt *extension);
MUST_CHECK bool install_read_shape(const RegisteredTable *registered, const Registration *registration,
                                   const char **shape, Error *error);
/* Gives the lineage the marks of the present triggers, and puts it into `rows`. */
MUST_CHECK bool install_note_lineage(const RegisteredTable *registered, const Table *table, Lineage *lineage,
                                     RegistrationRows *rows, Error *error);
MUST_CHECK bool install_save(const RegisteredTable *registered, const RegistrationRows *rows, Error *error);

#endif
