/*
 * The checks of 'dpr replicate', and the list of what it has to set up. Nothing is written here;
 * replication.h carries the plan out.
 */
#ifndef DPR_ENGINE_SETUP_REPLICATION_PLAN_H
#define DPR_ENGINE_SETUP_REPLICATION_PLAN_H

#include "engine/mapping/member_plan.h"
#include "engine/setup/replica.h"
#include "engine/setup/table_rules.h"

typedef struct ReplicateRequest {
    Choice choice;
    const RouteList *routes; /* in the place of the choice's tables, and then no index is built that could be
                                done without */
    const char *control;     /* NULL for the target */
    const char *qualifier;   /* NULL to take the one that these two databases have, or to make one up */
    Structure structure; /* of the members; 0 for user copies, and for those that exist to stay as they are */
    bool history;        /* a CCD is not condensed */
    bool once;
    bool replace;
    bool no_load;
    bool data_only;
    bool wal; /* converts the source, so that its readers and writers stop waiting for each other */

    /* For replicas. What is not given stays as it is. */
    bool gives_level;
    ConflictLevel level;
    ResolvePolicy resolve;
    UnitChoice units;
} ReplicateRequest;

typedef struct PlannedMember {
    MemberRows rows;
    Mapping *mapping;
    bool spares_index;
} PlannedMember;

typedef struct PlannedMembers {
    PlannedMember *items;
    size_t count;
} PlannedMembers;

typedef struct ReplicationPlan {
    const ReplicateRequest *request;
    Subscription subscription;
    Arena *arena;
    Tag tag;
    MemberColumns taken; /* the tags of all sets that write to the target */
    bool set_existed;
    bool two_way;
    TableRules table_rules; /* as found */
    RouteList routes;
    Members members; /* as found */
    MemberColumns columns;
    PlannedMembers added;   /* the members to add */
    PlannedMembers altered; /* those that are to have other columns or rows now */
    Members switched;       /* those that only start or cease to skip bad rows */
    NameList registered;    /* by this run */
    bool stored;
    bool amended;    /* the table rules, by this run */
    int64_t version; /* of the progress row, before the cycle */
} ReplicationPlan;

/* Opens the servers if the plan's subscription has none, and reads the set if it exists. */
MUST_CHECK bool replication_plan_read(ReplicationPlan *setup, Error *error);
/* Chooses the tables, checks them, and lists the members to add or alter. `summary` may be NULL. */
MUST_CHECK bool replication_plan_make(ReplicationPlan *setup, Summary *summary, Error *error);
/* Gives a redefined member the --cast, --zero-dates and --skip-bad-rows settings of its old definition. */
void replication_plan_copy_conversions(const MemberRows *old, MemberRows *rows);

#endif
