/*
 * Sorts any number of records by the bytes of their keys, in bounded memory. Sorting here rather than on a
 * server is what keeps every collation out of netting and comparing.
 */
#ifndef DPR_BASE_SORTER_H
#define DPR_BASE_SORTER_H

#include "base/spool.h"

typedef struct Sorter Sorter;

NEVER_NULL Sorter *sorter_new(size_t memory_limit);
/* Keys should be short: they always stay in memory while runs are merged. Payloads may be of any size. */
MUST_CHECK bool sorter_add(Sorter *sorter, Record key, Record payload, Error *error);
/*
 * No record may be added after the first call. Both records are valid until the next call. The key's data is
 * NULL at the end.
 */
MUST_CHECK bool sorter_next(Sorter *sorter, Record *key, Record *payload, Error *error);
void sorter_free(Sorter *sorter);

/* The order of keys: as memcmp(), and a prefix comes first. */
int record_compare(Record a, Record b);

#endif
