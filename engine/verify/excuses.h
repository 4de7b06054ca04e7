/* For verify --skip-bad-rows: the rows of the source that the target is known to lack. */
#ifndef DPR_ENGINE_VERIFY_EXCUSES_H
#define DPR_ENGINE_VERIFY_EXCUSES_H

#include "engine/load/routes.h"

typedef struct Excuses {
    TextList kept; /* a hash of each row that is kept as skipped, in order */
} Excuses;

/* Those that a replication keeps at the target, and those in the file of a copy. */
MUST_CHECK bool excuses_read(Session *target, const Choice *choice, const TransferList *transfers,
                             Arena *arena, Excuses *excuses, Error *error);
/* Whether this row of the source does not fit the target's columns, or is kept as skipped with just these
 * values. */
bool excuses_cover(const Excuses *excuses, const Mapping *mapping, const Value *row);

#endif
