/*
 * Writes all of a delta's rows of one kind without waiting for the server between batches. That works where
 * no batch needs an answer about the one before, and no refusal has to name its row.
 */
#ifndef DPR_ENGINE_LOAD_EXPRESS_H
#define DPR_ENGINE_LOAD_EXPRESS_H

#include "engine/load/writer.h"

bool express_suits(const Writer *writer, const Transfer *transfer, DeltaKind kind);
/* Does what writer_insert(), writer_update() or writer_delete() would for each batch. */
MUST_CHECK bool express_write(Writer *writer, Transfer *transfer, DeltaKind kind, Error *error);

#endif
