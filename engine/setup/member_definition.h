/*
 * Turns a MemberRequest into a member's control rows: its columns, row selection and key. It makes every
 * check that needs only the source, and writes nothing.
 */
#ifndef DPR_ENGINE_SETUP_MEMBER_DEFINITION_H
#define DPR_ENGINE_SETUP_MEMBER_DEFINITION_H

#include "engine/capture/registry.h"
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
    TextList warnings; /* the parts that hold a subquery */
    bool registered;   /* ADDREG has registered the target */
    bool new_triggers; /* its source has got other triggers for it */
} MemberDraft;

/* Fills in `rows` and `plan` from the fields before them. The plan is not bound to a target table yet. */
MUST_CHECK bool member_define(MemberDraft *draft, const Name *target, Error *error);

#endif
