/*
 * The differences that are there on purpose: changes that Apply or a copy has skipped and kept, and rows that
 * --skip-bad-rows leaves out. A repair must leave them alone, or retrying a kept change would double it.
 */
#ifndef DPR_ENGINE_VERIFY_EXCUSES_H
#define DPR_ENGINE_VERIFY_EXCUSES_H

#include "base/keymap.h"
#include "catalog/rows.h"
#include "engine/load/job.h"

typedef struct Excuses {
    KeyMap copies;
    bool by_key; /* a set keeps the newest change of a key, so no value needs to be compared */
} Excuses;

Excuses excuses_make(const Workspace *workspace);
/* Those that are kept at the target: by one set, or with NULL by any. */
MUST_CHECK bool excuses_read(Excuses *excuses, Session *target, const SetKey *set,
                             const TransferList *transfers, Error *error);
MUST_CHECK bool excuses_read_file(Excuses *excuses, const char *file, const TransferList *transfers,
                                  Error *error);
/* For how many of the change's rows there is an excuse. */
MUST_CHECK bool excuses_cover(const Excuses *excuses, const Mapping *mapping, const NetChange *change,
                              int64_t *rows, Error *error);
void excuses_free(Excuses *excuses);

#endif
