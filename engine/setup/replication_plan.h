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
    TableSelection table_selection;
    const SelectedTables
        *selected_tables;  /* replace the choice's tables, and skip optional indexes; or NULL */
    const char *control;   /* NULL for the target */
    const char *qualifier; /* NULL to find or generate one */
    Structure structure;   /* of the members; 0 means user copies, and keeps the type of existing members */
    bool history;          /* a CCD is not condensed */
    bool before_images;    /* a history gets a before image of each column */
    bool once;
    bool replace;
    bool no_load;
    bool data_only;
    bool wal; /* puts the source in WAL mode, so that readers and writers do not block each other */

    /* These are for replicas. A setting that is not given stays as it is. */
    bool gives_level;
    ConflictLevel level;
    ResolvePolicy resolve;
    UnitChoice units;
} ReplicateRequest;

typedef struct PlannedMember {
    MemberRows rows;
    Mapping *mapping;
    bool skip_index;
    bool before_images; /* its rows get those once its source is registered */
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
    MemberColumns tags_in_use; /* the tags of all sets that write to the target */
    bool set_existed;
    bool two_way;
    TableRules table_rules; /* as they were before this command */
    SelectedTables selected_tables;
    Members members; /* as they were before this command */
    MemberColumns columns;
    PlannedMembers added;   /* the members to add */
    PlannedMembers altered; /* the members that get other columns or rows */
    Members switched;       /* the members for which only --skip-bad-rows changes */
    NameList registered;    /* the source tables that this command has registered */
    bool stored;
    bool rules_changed; /* this command has stored a table rule */
    int64_t version;    /* of the progress row, before the first cycle */
} ReplicationPlan;

/* Opens the servers if the plan's subscription has none, and reads the set if it exists. */
MUST_CHECK bool replication_plan_read(ReplicationPlan *plan, Error *error);
/* Chooses the tables, checks them, and lists the members to add or alter. `summary` may be NULL. */
MUST_CHECK bool replication_plan_make(ReplicationPlan *plan, Summary *summary, Error *error);
/* Gives a redefined member the --cast, --zero-dates and --skip-bad-rows settings of its old definition. */
void replication_plan_copy_conversions(const MemberRows *old, MemberRows *rows);

#endif
