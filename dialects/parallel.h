/*
 * What an engine provides so that several connections can load the tables of one write set: a snapshot that
 * they all read, and hidden schemas in which each commits its table until the main transaction moves it into
 * place.
 */
#ifndef DPR_DIALECTS_PARALLEL_H
#define DPR_DIALECTS_PARALLEL_H

#include "dialects/session.h"

struct ParallelOps {
    /* At the source. The size of each table, roughly and without reading it. */
    bool (*estimate_sizes)(Session *session, const NameList *tables, int64_t *bytes, Error *error);
    /* Exports the snapshot, which lasts as long as the session's transaction. */
    bool (*share_snapshot)(Session *session, Arena *arena, const char **snapshot, Error *error);

    /*
     * The first statement of a worker's transaction, at the source or the target. `snapshot` may be NULL.
     * From then on the worker fails rather than wait for a lock, because the main transaction may hold that
     * lock, or block whoever does.
     */
    bool (*join)(Session *session, const char *snapshot, Error *error);

    /* At the target. Reserves the schemas whose names start with `prefix` for this transaction. `prefix`
     * becomes NULL where a table created in such a schema would differ from one created in its real schema.
     */
    bool (*reserve)(Session *session, Arena *arena, const char **prefix, Error *error);
    /* Replaces the empty table of this name by the one in `schema`, and drops that schema. */
    bool (*move_in)(Session *session, const char *schema, const Name *table, Error *error);
    /* Drops the schemas of transactions that have ended. */
    bool (*sweep)(Session *session, Error *error);
};

#endif
