/*
 * Keeps a member and its target table fit for the source's columns.
 *
 * The target is altered first, and the member's rows last. Until they commit the member has its old lineage,
 * so the next run finds the same schema diff. The values come with the refresh that follows.
 */
#ifndef DPR_ENGINE_SCHEMA_FOLLOW_COLUMNS_H
#define DPR_ENGINE_SCHEMA_FOLLOW_COLUMNS_H

#include "engine/capture/registry.h"
#include "engine/mapping/member_plan.h"
#include "engine/schema/schema_diff.h"

typedef struct FollowColumns {
    const Subscription *subscription;
    bool refresh_ordered; /* which is what lets a replica's table be altered */
    bool thorough;        /* looks again at the columns that the target has lacked */

    bool changed;    /* a member has other rows now */
    bool shown;      /* a dry run has shown what it would alter, and cannot go on */
    bool unfinished; /* a replica gets its new columns' values in the cycle after this */
} FollowColumns;

/* The origin's triggers must be up to date. Costs next to nothing while its lineage stays the same. */
MUST_CHECK bool columns_follow(FollowColumns *fitting, const MemberRows *rows, Registered origin,
                               Error *error);

/*
 * A replica's table has changes of its own, which the old triggers have recorded with the old columns. So it
 * is altered only for an ordered refresh, which sends those and renews the triggers. New columns join the
 * member in the cycle after that.
 */

/* Fails with MSG_REPLICA_OUTDATED where the schema diff needs DDL. */
MUST_CHECK bool replica_table_check(const SchemaDiff *diff, Error *error);
/* Takes the new columns that `captured`, the replica's own registration, does not record yet out of the
 * schema diff. */
MUST_CHECK bool replica_table_hold_back(SchemaDiff *diff, const RegistrationExt *captured, bool *held,
                                        Error *error);

#endif
