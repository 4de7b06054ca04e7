/* The checks of dpr replicate, and what they find is to be set up. Nothing is written. */
#ifndef DPR_ENGINE_ADMIN_REPLICATE_PLAN_H
#define DPR_ENGINE_ADMIN_REPLICATE_PLAN_H

#include "engine/admin/replicate.h"
#include "engine/schema/remit.h"

typedef struct Entry {
    MemberRows rows;
    Transfer *transfer;
    bool spares_index;
} Entry;

typedef struct Entries {
    Entry *items;
    size_t count;
} Entries;

typedef struct Setup {
    const ReplicateRequest *request;
    Subscription subscription;
    Arena *arena;
    Tag tag;
    MemberColumns taken; /* the tags of all sets that write to the target */
    bool set_existed;
    bool two_way;
    Remit remit; /* as found */
    RouteList routes;
    Members members; /* as found */
    MemberColumns columns;
    Entries added;       /* the members to add */
    Entries altered;     /* those that are to have other columns or rows now */
    Members switched;    /* those that only start or cease to skip bad rows */
    NameList registered; /* by this run */
    bool stored;
    bool amended;    /* the remit, by this run */
    int64_t version; /* of the progress row, before the cycle */
} Setup;

/* Opens the servers that the subscription lacks, and finds its set. */
MUST_CHECK bool replicate_read(Setup *setup, Error *error);
/* `summary` may be NULL. */
MUST_CHECK bool replicate_plan(Setup *setup, Summary *summary, Error *error);

#endif
