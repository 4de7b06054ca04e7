/*
 * An append-only sequence of records that stays in memory while it is small and moves to a temporary file
 * when it is not. The file has no name, so a killed process leaves nothing behind.
 */
#ifndef DPR_BASE_SPOOL_H
#define DPR_BASE_SPOOL_H

#include "base/error.h"

typedef struct Spool {
    size_t memory_limit;
    int file;         /* -1 until one is needed */
    uint64_t on_disk; /* bytes; `tail` follows them */
    Buffer tail;
} Spool;

typedef struct Record {
    const char *data;
    size_t size;
} Record;

/* The records between two values of spool_size(). */
typedef struct SpoolRange {
    uint64_t start;
    uint64_t end;
} SpoolRange;

typedef struct SpoolReader {
    const Spool *spool;
    SpoolRange unread; /* what is not in the window yet */
    Buffer window;
    size_t offset;
} SpoolReader;

Spool spool_make(size_t memory_limit);
uint64_t spool_size(const Spool *spool);
MUST_CHECK bool spool_add(Spool *spool, Record record, Error *error);
/* Forgets the records after an earlier value of spool_size(). */
void spool_truncate(Spool *spool, uint64_t size);
void spool_free(Spool *spool);

/* The spool may grow while it is read. */
SpoolReader spool_read(const Spool *spool, SpoolRange range);
/* The record lasts until the next call. Its data is NULL at the end. */
MUST_CHECK bool spool_next(SpoolReader *reader, Record *record, Error *error);
void spool_reader_free(SpoolReader *reader);

#endif
