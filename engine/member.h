/* Between a member's control rows and the mapping that they stand for. */
#ifndef DPR_ENGINE_MEMBER_H
#define DPR_ENGINE_MEMBER_H

#include "engine/load/job.h"
#include "engine/subscription.h"

/* A user copy that waits for its first load. */
Member member_from_transfer(const SetRow *set, const Transfer *transfer);
MemberColumns member_columns_from_mapping(const Member *member, const Mapping *mapping, Arena *arena);
/* In the place of any earlier rows for that target table. */
MUST_CHECK bool member_store(Session *control, const Member *member, const MemberColumns *columns,
                             Error *error);

/* Describes both tables. The mapping is bound where the target table exists. */
MUST_CHECK bool member_to_transfer(const Subscription *subscription, const Member *member,
                                   const MemberColumns *columns, Arena *arena, Transfer *transfer,
                                   Error *error);

#endif
