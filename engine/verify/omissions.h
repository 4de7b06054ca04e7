/*
 * The differences that are there on purpose: changes that Apply or a copy has skipped and kept, and rows that
 * --skip-bad-rows leaves out. A repair must leave them alone, or retrying a kept change would double it.
 */
#ifndef DPR_ENGINE_VERIFY_OMISSIONS_H
#define DPR_ENGINE_VERIFY_OMISSIONS_H

#include "base/keymap.h"
#include "catalog/rows.h"
#include "engine/load/job.h"

typedef struct Omissions {
    KeyMap copies;
    bool by_key; /* a set keeps the newest change of a key, so no value needs to be compared */
} Omissions;

Omissions omissions_make(const Workspace *workspace);
/* Those that are kept at the target: by one set, or with NULL by any. */
MUST_CHECK bool omissions_read(Omissions *omissions, Session *target, const SetKey *set,
                               const TransferList *transfers, Error *error);
MUST_CHECK bool omissions_read_file(Omissions *omissions, const char *file, const TransferList *transfers,
                                    Error *error);
/* How many of the change's rows were left out on purpose. */
MUST_CHECK bool omissions_cover(const Omissions *omissions, const Mapping *mapping, const NetChange *change,
                                int64_t *rows, Error *error);
void omissions_free(Omissions *omissions);

#endif
