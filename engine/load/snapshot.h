/* A read of several source tables as they stood at one moment, beside whatever writes go on. */
#ifndef DPR_ENGINE_LOAD_SNAPSHOT_H
#define DPR_ENGINE_LOAD_SNAPSHOT_H

#include "engine/load/job.h"

/*
 * Begins a read on `reader` and locks the tables, without taking the snapshot yet: the reader's next query
 * does. The locks come first because a TRUNCATE that commits after the snapshot would still empty the table
 * for it. Afterwards the caller rolls the reader back, unless this failed.
 */
MUST_CHECK bool snapshot_begin(Session *reader, const TransferList *transfers, Error *error);

#endif
