/* From a member's control rows to the mapping that they stand for, and back. */
#ifndef DPR_ENGINE_MEMBER_PLAN_H
#define DPR_ENGINE_MEMBER_PLAN_H

#include "engine/load/job.h"
#include "engine/member/frame.h"
#include "engine/member/tags.h"
#include "engine/member/types.h"
#include "engine/subscription.h"

/* A member's rows in the control tables. */
typedef struct MemberRows {
    Member member;
    MemberColumns columns;
} MemberRows;

typedef struct MemberPlan {
    const TargetType *type;
    Source source;
    Transfer transfer;
    bool framed;  /* a load reads a frame, and not the table itself */
    bool grouped; /* its columns are those of groups of rows */
} MemberPlan;

/* A user copy without columns, which waits for its first load. */
MemberRows member_rows_make(const SetRow *set, const Name *source, const Name *target, Creation creation);
MemberColumn *member_rows_add(MemberRows *rows, const char *type, const char *expression,
                              const char *target_name, Arena *arena);
MemberRows member_rows_of_transfer(const SetRow *set, const Transfer *transfer, Arena *arena);
/* In the place of any earlier rows for that target table. */
MUST_CHECK bool member_rows_store(Session *control, const MemberRows *rows, Error *error);

/* The mapping is not bound yet, and takes nothing from `rows` but copies. */
MUST_CHECK bool member_plan(const Subscription *subscription, const MemberRows *rows, const Source *source,
                            Arena *arena, MemberPlan *plan, Error *error);
/* Binds it where the target table exists. */
MUST_CHECK bool member_plan_bind(MemberPlan *plan, Arena *arena, Error *error);
/* Both, from the source's registration as it is now. */
MUST_CHECK bool member_plan_stored(const Subscription *subscription, const MemberRows *rows, Arena *arena,
                                   MemberPlan *plan, Error *error);
/* Has a copy of the plan's mapping load its rows with this stamp. */
void member_plan_stamp(const MemberPlan *plan, Stamp stamp, Arena *arena, Mapping *mapping);

#endif
