/* Turns a request into a member's control rows, with every check that needs only the source. Nothing is
 * written. */
#ifndef DPR_ENGINE_ADMIN_DEFINITION_H
#define DPR_ENGINE_ADMIN_DEFINITION_H

#include "engine/admin/member_request.h"
#include "engine/member/plan.h"

/* A member while it is being defined. It lives in the workspace's arena. */
typedef struct Draft {
    const Subscription *subscription;
    const MemberRequest *request;
    Arena *arena;
    Origin origin;
    Source source;
    MemberRows rows;
    MemberPlan plan;
    TextList warnings; /* of subqueries */
    bool registered;   /* by ADDREG */
} Draft;

/* The draft has all up to `source`. Its plan is not bound. */
MUST_CHECK bool definition_draw(Draft *draft, const Name *target, Error *error);

/* definition_key.c: marks the key among the draft's columns, and adds what TGTKEYCHG needs. */
MUST_CHECK bool definition_choose_key(Draft *draft, Error *error);
/* The source's column of record numbers. Fails where it offers none. */
MUST_CHECK bool definition_find_record_number(const Draft *draft, const CapturedColumn **column,
                                              Error *error);

#endif
