/*
 * Follows ALTER TABLE at the source: when columns are added, dropped, renamed or retyped, it alters the
 * target table and the member to match.
 *
 * The target is altered first, and the member's rows last. Until those commit, the member keeps its old
 * lineage, so a run that was killed finds the same differences again. New columns get their values from the
 * refresh that follows.
 */
#ifndef DPR_ENGINE_SCHEMA_FOLLOW_COLUMNS_H
#define DPR_ENGINE_SCHEMA_FOLLOW_COLUMNS_H

#include "engine/capture/registry.h"

typedef struct FollowColumns {
    const Subscription *subscription;
    bool refresh_ordered; /* which is what lets a replica's table be altered */
    bool thorough;        /* looks again at the columns that the target has lacked */

    bool changed;    /* a member has other rows now */
    bool shown;      /* a dry run has shown what it would alter, and cannot go on */
    bool unfinished; /* a replica gets its new columns' values in the cycle after this */
} FollowColumns;

/*
 * Follows one member, whose source must have up-to-date triggers. It sends no query while the source's
 * lineage equals the member's.
 */
MUST_CHECK bool follow_columns(FollowColumns *fitting, const MemberRows *rows, Registered origin,
                               Error *error);

#endif
