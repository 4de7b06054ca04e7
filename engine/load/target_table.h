/*
 * Creates target tables, and gives them their indexes, constraints and counters, in the write set's
 * transaction. It also copies the settings of the database as a whole.
 */
#ifndef DPR_ENGINE_LOAD_TARGET_TABLE_H
#define DPR_ENGINE_LOAD_TARGET_TABLE_H

#include "dialects/session.h"
#include "engine/summary.h"
#include "engine/write/write_set.h"

/* Creates the table without what can wait for its rows, and binds the mapping to it. */
MUST_CHECK bool target_table_create(const WriteSet *write_set, TableWrite *table_write, const Type *types,
                                    Error *error);
/* As target_table_create(), from the `table_design` that the table write already has. */
MUST_CHECK bool target_table_create_designed(const WriteSet *write_set, TableWrite *table_write,
                                             Error *error);
/* Describes the target table again, and binds the mapping to it. */
MUST_CHECK bool target_table_rebind(const WriteSet *write_set, TableWrite *table_write, Error *error);
/* Runs the table's statements of a later phase. An optional one that fails becomes a note. */
MUST_CHECK bool target_table_finish(const WriteSet *write_set, TableWrite *table_write, Phase phase,
                                    Error *error);

/* Creates the index by which changes find their rows, where the table has none. */
MUST_CHECK bool target_table_ensure_index(const WriteSet *write_set, TableWrite *table_write, Error *error);
/* The same for a table that other sources write too. Call it before writing a row, or two of them could
 * deadlock. */
MUST_CHECK bool target_table_ensure_shared_index(const WriteSet *write_set, TableWrite *table_write,
                                                 Error *error);
/* Drops the index that target_table_ensure_index() made for a table without a key, unless that was for a tag.
 */
MUST_CHECK bool target_table_drop_row_index(Session *target, const Table *table, Error *error);
/* Drops the index that was made for a tag. It serves every source of the table. */
MUST_CHECK bool target_table_drop_shared_index(Session *target, const Table *table, Error *error);

/* Advances an identity, so that the application's next insert gets a key above the rows and above `used`. If
 * the server refuses, that is a message in `notes`, or an error if `notes` is NULL. */
MUST_CHECK bool target_table_advance_counter(Session *target, const Table *table, const Column *column,
                                             int64_t used, Arena *arena, TextList *notes, Error *error);
/* The same for each identity of the target, past what the source has used. */
MUST_CHECK bool target_table_advance_counters(const Mapping *mapping, Arena *arena, TextList *notes,
                                              Error *error);
/* After a load, advances the table's identities and sequences. */
MUST_CHECK bool target_table_finish_counters(const WriteSet *write_set, TableWrite *table_write,
                                             Error *error);

/* ---- Settings of the whole database. Those that cannot be copied become a note. ---- */

/* Copies the settings that only an empty database can take. Call it before any write, and outside a
 * transaction. */
MUST_CHECK bool database_settings_prepare(Session *source, Session *target, Summary *summary, Error *error);
/* Copies the application's own settings, such as the version of its schema. `summary` may be NULL. */
MUST_CHECK bool database_settings_copy_version(Session *source, Session *target, Summary *summary,
                                               Error *error);

#endif
