/*
 * A replica as the source of changes for its master. Its capture is never renewed here, as that would discard
 * changes that are not uploaded yet.
 */
#ifndef DPR_ENGINE_CAPTURE_REPLICA_SOURCE_H
#define DPR_ENGINE_CAPTURE_REPLICA_SOURCE_H

#include "engine/capture/registry.h"
#include "engine/context.h"

typedef struct ReplicaSource {
    Session *session;
    Arena *arena;
    int64_t newest; /* the position of its last commit; NO_NUMBER where it has never captured anything */

    /* Only engine/capture reads these. */
    const Pass *head;
    Registry registry;
} ReplicaSource;

/* The captured changes of one of its tables. */
typedef struct ReplicaTable {
    SourceTable table;
    int64_t start;  /* the changes after this are the application's; NO_NUMBER where none are captured yet */
    int64_t oldest; /* a reader state a position of at least this */
    int64_t newest; /* no change has a later position */
} ReplicaTable;

/* Writes nothing. Call capture_catch_up() first. */
MUST_CHECK bool replica_source_read(Session *replica, const SetKey *set, Arena *arena, ReplicaSource *source,
                                    Error *error);
/* Whether the replica still has the history that the master's progress row was written from. */
MUST_CHECK bool replica_source_has_history(const ReplicaSource *source, const ProgressRow *progress,
                                           bool *has, Error *error);
/* Moves the synchpoint, the time and the mark of the master's progress row to this position. */
void replica_source_locate(const ReplicaSource *source, int64_t position, ProgressRow *progress);

/* Whether the member's table has been registered for the master. */
bool replica_source_has_member(const ReplicaSource *source, const Member *member);
/* False where the columns of the mapping from replica to master are not all captured. */
bool replica_source_describe(const ReplicaSource *source, const Member *member, const Mapping *upload,
                             ReplicaTable *table);

/* One table, and why its triggers may have missed changes. */
typedef struct ReplicaCheck {
    Name name; /* as it is registered */
    const ReplicaTable *table;
    const char *gap; /* or NULL */
    bool is_missing;
} ReplicaCheck;

MUST_CHECK bool replica_source_check(const ReplicaSource *source, ReplicaCheck *checks, size_t count,
                                     Error *error);

/*
 * Keeps the application from writing these tables, and gives all its committed changes a position. The
 * replica is then in a transaction, which the caller ends. It waits only briefly for locks.
 */
MUST_CHECK bool replica_source_lock(const Context *ctx, Session *replica, Mappings downloads, Error *error);

#endif
