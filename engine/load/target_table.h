/* Creates target tables, and gives them their indexes, constraints and counters. All in the write set's
 * transaction. */
#ifndef DPR_ENGINE_LOAD_TARGET_TABLE_H
#define DPR_ENGINE_LOAD_TARGET_TABLE_H

#include "dialects/session.h"
#include "engine/summary.h"
#include "engine/write/write_set.h"

/* Creates the table without what can wait for its rows, and binds the mapping to it. */
MUST_CHECK bool target_table_create(const WriteSet *write_set, TableWrite *table_write, const Type *types,
                                    Error *error);
/* The same from the table design that the table write has. */
MUST_CHECK bool target_table_create_designed(const WriteSet *write_set, TableWrite *table_write,
                                             Error *error);
/* To the table as it is now. */
MUST_CHECK bool target_table_rebind(const WriteSet *write_set, TableWrite *table_write, Error *error);
/* Takes the steps of a later phase. One that the table can do without becomes a note when it fails. */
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
/* Drops the one that was made for a tag. It serves every source of the table. */
MUST_CHECK bool target_table_drop_shared_index(Session *target, const Table *table, Error *error);

/* So that the application's next insert gets a key above the rows and above `used`. Where the server refuses,
 * that is a message in `notes`, or with NULL an error. */
MUST_CHECK bool target_table_advance_counter(Session *target, const Table *table, const Column *column,
                                             int64_t used, Arena *arena, TextList *notes, Error *error);
/* The same for each identity of the target, past what the source has used. */
MUST_CHECK bool target_table_advance_counters(const Mapping *mapping, Arena *arena, TextList *notes,
                                              Error *error);
/* After a load: the identities and the table's sequences. */
MUST_CHECK bool target_table_finish_counters(const WriteSet *write_set, TableWrite *table_write,
                                             Error *error);

/* Gives a target the settings that the source's database has as a whole, and lists those that it cannot. */

/* Those that only an empty database can take. Before anything is written to it, and outside a transaction. */
MUST_CHECK bool database_settings_prepare(Session *source, Session *target, Summary *summary, Error *error);
/* The application's marks, such as the version of its schema. `summary` may be NULL. */
MUST_CHECK bool database_settings_copy_version(Session *source, Session *target, Summary *summary,
                                               Error *error);

#endif
