/* The checks of dpr replicate, and what they find is to be set up. Nothing is written. */
#ifndef DPR_ENGINE_SETUP_REPLICATION_PLAN_H
#define DPR_ENGINE_SETUP_REPLICATION_PLAN_H

#include "engine/commands/replicate.h"
#include "engine/load/table_selection.h"
#include "engine/mapping/member_plan.h"
#include "engine/setup/set.h"
#include "engine/setup/table_rules.h"

typedef struct PlannedMember {
    MemberRows rows;
    Mapping *mapping;
    bool spares_index;
} PlannedMember;

typedef struct PlannedMembers {
    PlannedMember *items;
    size_t count;
} PlannedMembers;

typedef struct Setup {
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
} Setup;

/* Opens the servers that the subscription lacks, and finds its set. */
MUST_CHECK bool replicate_read(Setup *setup, Error *error);
/* `summary` may be NULL. */
MUST_CHECK bool replicate_plan(Setup *setup, Summary *summary, Error *error);

/* Finds the set that 'dpr replicate' made for two databases: by their identities, and failing that by their
 * names. */

#define REPLICATE_SET "MAIN"

/*
 * The subscription has its context, control server and target. Its source may be NULL, and then
 * `source_name` is the stored name of that. Where a set is found, key and row are filled in; else the key
 * gets the names for a new one.
 */
MUST_CHECK bool pairing_find(Subscription *subscription, const char *source_name, const char *qualifier,
                             Tag tag, bool *found, Error *error);

/* The tags that the control server knows for the target. Either may have no control tables yet. */
MUST_CHECK bool pairing_read_tags(const Subscription *subscription, MemberColumns *tags, Error *error);

/* A member's casts, and what it does about zero dates and bad rows, as the control tables keep them. */

/* Gives the route the member's own, for each option that the choice does not have. */
void conversion_options_inherit(const MemberRows *rows, const Choice *choice, Arena *arena, Route *route);
/* Whether the route would give each of the member's columns the values that it gets now. */
bool conversion_options_keeps_values(const MemberRows *rows, const Route *route);
/* For a member that has been defined anew. */
void conversion_options_carry_over(const MemberRows *old, MemberRows *rows);
/* The options as they are typed, each after a blank. */
const char *conversion_options_show(const Choice *choice, Arena *arena);

#endif
