/*
 * Watches for rows that the target changes unasked: those that a foreign key's action reaches, and those that
 * are overwritten because the target takes two keys for one. Each must be accounted for by the job's own
 * changes. Otherwise the target would come to differ from the source without a word, as when the source does
 * not enforce the foreign key.
 */
#ifndef DPR_ENGINE_LOAD_CASUALTIES_H
#define DPR_ENGINE_LOAD_CASUALTIES_H

#include "engine/load/writer.h"

/* Call these before the rows are deleted, or are updated in `columns`. */
MUST_CHECK bool casualties_watch_delete(Writer *writer, const Transfer *transfer, const Rows *rows,
                                        Error *error);
MUST_CHECK bool casualties_watch_update(Writer *writer, const Transfer *transfer, const Rows *rows,
                                        const TextList *columns, Error *error);
MUST_CHECK bool casualties_add_overwritten(Writer *writer, const Transfer *transfer, const Value *old_row,
                                           const Value *new_row, Error *error);

/* Fails for the first that is not accounted for, and forgets them all. */
MUST_CHECK bool casualties_check(Writer *writer, Error *error);

#endif
