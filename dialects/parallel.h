/*
 * What an engine needs so that several connections can load the tables of one job: a snapshot that they all
 * read, and a place out of sight where each commits its table until the job's own transaction moves it in.
 */
#ifndef DPR_DIALECTS_PARALLEL_H
#define DPR_DIALECTS_PARALLEL_H

#include "dialects/session.h"

struct ParallelOps {
    /* At the source. The size of each table, roughly and without reading it. */
    bool (*estimate_sizes)(Session *session, const NameList *tables, int64_t *bytes, Error *error);
    /* Lasts as long as the session's transaction. */
    bool (*share_snapshot)(Session *session, Arena *arena, const char **snapshot, Error *error);

    /*
     * The first thing in a helper's transaction, at either end. `snapshot` may be NULL. From then on it fails
     * rather than wait for a lock, as the job may hold that, or hold up whoever does.
     */
    bool (*join)(Session *session, const char *snapshot, Error *error);

    /*
     * At the target. Schemas whose names start with `prefix` are this transaction's for as long as it lasts.
     * It becomes NULL where a table that is made in one would differ from one that is made in its place.
     */
    bool (*reserve)(Session *session, Arena *arena, const char **prefix, Error *error);
    /* Puts a table in the place of its empty namesake, and drops the schema that it came from. */
    bool (*move_in)(Session *session, const char *schema, const Name *table, Error *error);
    /* Drops the schemas of transactions that have ended. */
    bool (*sweep)(Session *session, Error *error);
};

#endif
