/*
 * Follows ALTER TABLE at the source: when columns are added, dropped, renamed or retyped, it alters the
 * target table and the member to match.
 *
 * The target is altered first, and the member's rows last. Until those commit, the member keeps its old
 * lineage, so a run that was killed finds the same differences again. A load follows only for a column whose
 * values the target's rows do not get from that DDL.
 */
#ifndef DPR_ENGINE_SCHEMA_FOLLOW_COLUMNS_H
#define DPR_ENGINE_SCHEMA_FOLLOW_COLUMNS_H

#include "engine/capture/registry.h"

typedef struct FollowColumns {
    const Subscription *subscription;
    int64_t position;       /* of the set */
    bool refresh_requested; /* only then may a replica's table be altered */
    bool thorough;          /* also retries the columns that the target could not take before */

    bool changed;       /* a member's control rows have changed */
    bool shown;         /* a dry run has shown what it would alter, and cannot go on */
    bool unfinished;    /* a replica gets its new columns' values in the cycle after this */
    bool retypes_later; /* a column gets its new type in the cycle after the one that loads it */
} FollowColumns;

/*
 * Follows one member, whose source must have up-to-date triggers. It sends no query while the source's
 * lineage equals the member's.
 */
MUST_CHECK bool follow_columns(FollowColumns *follow, const MemberRows *rows, Registered origin,
                               Error *error);

#endif
