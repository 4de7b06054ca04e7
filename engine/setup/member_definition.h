/* Turns a request into a member's control rows, with every check that needs only the source. Nothing is
 * written. */
#ifndef DPR_ENGINE_SETUP_MEMBER_DEFINITION_H
#define DPR_ENGINE_SETUP_MEMBER_DEFINITION_H

#include "engine/capture/registry.h"
#include "engine/mapping/member_plan.h"
#include "engine/setup/member_request.h"

/* A member while it is being defined. It lives in the context's arena. */
typedef struct MemberDraft {
    const Subscription *subscription;
    const MemberRequest *request;
    Arena *arena;
    Registered origin;
    SourceTable source;
    MemberRows rows;
    MemberPlan plan;
    TextList warnings; /* of subqueries */
    bool registered;   /* by ADDREG */
} MemberDraft;

/* The draft has all up to `source`. Its plan is not bound. */
MUST_CHECK bool definition_draw(MemberDraft *draft, const Name *target, Error *error);

/* definition_key.c: marks the key among the draft's columns, and adds what TGTKEYCHG needs. */
MUST_CHECK bool definition_choose_key(MemberDraft *draft, Error *error);
/* The source's column of record numbers. Fails where it offers none. */
MUST_CHECK bool definition_find_record_number(const MemberDraft *draft, const CapturedColumn **column,
                                              Error *error);

#endif
