/*
 * The sink: where a set's changes go. A cycle knows its target only through this interface. sql_sink.h is the
 * implementation for SQL tables.
 *
 * The promise of every sink is that a block's rows and its progress row become durable together, or not at
 * all.
 */
#ifndef DPR_ENGINE_SINK_SINK_H
#define DPR_ENGINE_SINK_SINK_H

#include "catalog/progress.h"
#include "catalog/schedule.h"
#include "engine/subscription.h"
#include "engine/write/write_set.h"

typedef struct Block Block;
typedef struct SinkOps SinkOps;
typedef struct SkipFilter SkipFilter;

/* One member's part of a block. */
typedef struct BlockTable {
    const Member *member;
    TableWrite *write;
    int64_t from;        /* its changes come after this position */
    bool refreshed;      /* it is loaded because its changes are not enough */
    bool renumbered;     /* its positions may have gone back with that load */
    bool loaded_by_hand; /* since the last block */
    SkipFilter *skips;   /* see skipped_rows.h; or NULL */
} BlockTable;

/* Another way of getting a block's rows than netting its changes. A replica's download is one. */
typedef struct BlockMethod {
    bool (*fetch)(void *context, Block *block, Error *error);
    bool (*write)(void *context, Block *block, Error *error);
    void *context;
} BlockMethod;

/* Whole source transactions, and any loads, that commit together at the target. */
struct Block {
    Arena arena;
    WriteSet write_set;
    struct {
        BlockTable *items; /* in the order of the write set */
        size_t count;
    } tables;
    ProgressRow progress; /* as it is to be afterwards */
    bool ends_cycle;
    int64_t started; /* when its cycle did */
    const SetStatements *statements;
    const BlockMethod *method; /* or NULL */
};

typedef struct Sink {
    const SinkOps *ops;
    const Subscription *subscription;
    const char *label; /* for messages */
    Session *session;  /* of a target that is a database, which may be the source's very session */
} Sink;

struct SinkOps {
    /* ---- The start of a cycle ---- */

    /* Where the set has none yet, the row has version 0 and no synchpoint. */
    bool (*read_progress)(const Sink *sink, Arena *arena, ProgressRow *progress, Error *error);
    /* Fails with MSG_OVERTAKEN where another Apply has moved the stored row on. */
    bool (*check_progress)(const Sink *sink, const ProgressRow *progress, Error *error);
    bool (*read_skipped)(const Sink *sink, Arena *arena, SkipList *skipped, Error *error);
    /* A cheap text that changes whenever binding to one of these tables would give another result. */
    bool (*schema_version)(const Sink *sink, const NameList *tables, Arena *arena, const char **version,
                           Error *error);
    /* Binds the mapping to its target table, unless that is yet to be created. */
    bool (*bind)(const Sink *sink, Mapping *mapping, Arena *arena, Error *error);
    /* Once all are bound, and before any block. */
    bool (*prepare)(const Sink *sink, Mappings mappings, Error *error);
    /* Whether other sets read this target table as their source. */
    bool (*is_source)(const Sink *sink, const Name *table, Arena *arena, bool *is_source, Error *error);

    /* ---- A block. After `begin`, either `commit` or `rollback` follows. ---- */

    bool (*begin)(const Sink *sink, Error *error);
    /* Fails with MSG_OVERTAKEN unless the stored row still has the version of this one. */
    bool (*save_progress)(const Sink *sink, const ProgressRow *progress, Error *error);
    bool (*write)(const Sink *sink, Block *block, Error *error);
    /* A failure has rolled the block back, unless it is one of the connection. */
    bool (*commit)(const Sink *sink, Error *error);
    void (*rollback)(const Sink *sink);

    /* ---- A cycle without changes ---- */

    /* Between `begin` and `commit`, for a set that has statements and no members. */
    bool (*run_statements)(const Sink *sink, const SetStatements *statements, Error *error);
    /* Tells the target's own readers, where they do not know it yet, how far it is filled. The block is
     * empty. */
    bool (*publish)(const Sink *sink, Block *block, Error *error);

    bool nets_changes; /* it takes only the net change of each key, where the member's type allows that */
};

#endif
