/* Creates target tables, and gives them their indexes, constraints and counters. All in the job's
 * transaction. */
#ifndef DPR_ENGINE_LOAD_BUILDER_H
#define DPR_ENGINE_LOAD_BUILDER_H

#include "engine/load/job.h"

/* Creates the table without what can wait for its rows, and binds the mapping to it. */
MUST_CHECK bool builder_create(const Job *job, Transfer *transfer, const Type *types, Error *error);
/* The same from the blueprint that the transfer has. */
MUST_CHECK bool builder_create_as_drawn(const Job *job, Transfer *transfer, Error *error);
/* To the table as it is now. */
MUST_CHECK bool builder_bind_again(const Job *job, Transfer *transfer, Error *error);
/* Takes the steps of a later phase. One that the table can do without becomes a note when it fails. */
MUST_CHECK bool builder_finish(const Job *job, Transfer *transfer, Phase phase, Error *error);

/* Creates the index by which changes find their rows, where the table has none. */
MUST_CHECK bool builder_ensure_index(const Job *job, Transfer *transfer, Error *error);
/* The same for a table that other sources write too. Call it before writing a row, or two of them could
 * deadlock. */
MUST_CHECK bool builder_ensure_shared_index(const Job *job, Transfer *transfer, Error *error);
/* Drops the index that builder_ensure_index() made for a table without a key, unless that was for a tag. */
MUST_CHECK bool builder_drop_row_index(Session *target, const Table *table, Error *error);
/* Drops the one that was made for a tag. It serves every source of the table. */
MUST_CHECK bool builder_drop_shared_index(Session *target, const Table *table, Error *error);

/* So that the application's next insert gets a key above the rows and above `used`. Where the server refuses,
 * that is a message in `notes`, or with NULL an error. */
MUST_CHECK bool builder_advance_counter(Session *target, const Table *table, const Column *column,
                                        int64_t used, Arena *arena, TextList *notes, Error *error);
/* The same for each identity of the target, past what the source has used. */
MUST_CHECK bool builder_advance_counters(const Mapping *mapping, Arena *arena, TextList *notes, Error *error);
/* After a load: the identities and the table's sequences. */
MUST_CHECK bool builder_finish_counters(const Job *job, Transfer *transfer, Error *error);

#endif
