/*
 * Keeps a member and its target table fit for the source's columns.
 *
 * The target is altered first, and the member's rows last. Until they commit the member has its old lineage,
 * so the next run finds the same drift. The values come with the refresh that follows.
 */
#ifndef DPR_ENGINE_SCHEMA_COLUMNS_H
#define DPR_ENGINE_SCHEMA_COLUMNS_H

#include "engine/member/plan.h"

typedef struct Fitting {
    const Subscription *subscription;
    bool refresh_ordered; /* which is what lets a replica's table be altered */
    bool thorough;        /* looks again at the columns that the target has lacked */

    bool changed;    /* a member has other rows now */
    bool shown;      /* a dry run has shown what it would alter, and cannot go on */
    bool unfinished; /* a replica gets its new columns' values in the cycle after this */
} Fitting;

/* The origin's triggers must be up to date. Costs next to nothing while its lineage stays the same. */
MUST_CHECK bool columns_follow(Fitting *fitting, const MemberRows *rows, Origin origin, Error *error);

#endif
