/* Turns a member's rows in the control tables into a mapping, and a mapping into such rows. */
#ifndef DPR_ENGINE_MAPPING_MEMBER_PLAN_H
#define DPR_ENGINE_MAPPING_MEMBER_PLAN_H

#include "engine/mapping/mapping.h"
#include "engine/mapping/source_table.h"
#include "engine/mapping/target_types.h"
#include "engine/subscription.h"

/* ---- Tags in the control tables (see tag.h) ---- */

/* The first tag among these rows, or a zeroed Tag. */
Tag member_tags_find(const MemberColumns *columns);
MemberColumns member_tags_leave_out(const MemberColumns *columns, Arena *arena);

/* The tags of all sets on the control server that write to the database with this identity. */
MUST_CHECK bool member_tags_read(Session *control, const char *target_id, Arena *arena, MemberColumns *tags,
                                 Error *error);
Tag member_tags_of_set(const MemberColumns *tags, const SetRow *set);
/* Fails if the mapping would write rows that belong to one of these tags. */
MUST_CHECK bool member_tags_check_free(const MemberColumns *tags, const Mapping *mapping, Arena *arena,
                                       Error *error);

/* ---- Members ---- */

/* A member's rows in the control tables. */
typedef struct MemberRows {
    Member member;
    MemberColumns columns;
} MemberRows;

typedef struct MemberPlan {
    const TargetType *type;
    SourceTable source;
    Mapping mapping;
    bool reads_subquery; /* a load reads a row query (see source_table.h), not the table itself */
    bool grouped;        /* it is an aggregate, with one row for each group of source rows */
} MemberPlan;

/* A user copy without columns, which waits for its first load. */
MemberRows member_rows_make(const SetRow *set, const Name *source, const Name *target, Creation creation);
MemberColumn *member_rows_add(MemberRows *rows, ColumnKind type, const char *expression,
                              const char *target_name, Arena *arena);
MemberRows member_rows_of_mapping(const SetRow *set, const Mapping *mapping, Arena *arena);
/* Replaces any earlier rows for that target table. A replica also gets the rows of its reverse member. */
MUST_CHECK bool member_rows_store(Session *control, const MemberRows *rows, Error *error);

/* Builds the member's mapping, which is not bound yet and keeps no pointer into `rows`. */
MUST_CHECK bool member_plan(const Subscription *subscription, const MemberRows *rows,
                            const SourceTable *source, Arena *arena, MemberPlan *plan, Error *error);
/* A copy of the plan's mapping, whose loaded rows get this metadata. */
NEVER_NULL Mapping *member_plan_load_mapping(const MemberPlan *plan, LoadMetadata metadata, Arena *arena);

/* Names the target's column for the before image of `column`: an X before that, or more where it is taken. */
const char *member_before_name(const Session *target, const char *column, const TextList *taken,
                               Arena *arena);
bool member_has_before_images(const MemberColumns *columns);

#endif
