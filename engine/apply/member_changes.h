/* One member's changes in one block: where they are read, and where they go. */
#ifndef DPR_ENGINE_APPLY_MEMBER_CHANGES_H
#define DPR_ENGINE_APPLY_MEMBER_CHANGES_H

#include "engine/capture/source.h"
#include "engine/write/write_set.h"

typedef struct MemberChanges {
    const SourceOps *source;
    ChangeRequest request;
    const Member *member;
    bool loaded_by_hand; /* the target was loaded by hand, and may have some of these changes already */
    WriteSet *write_set;
    TableWrite *table_write;
} MemberChanges;

static inline bool member_changes_read(const MemberChanges *changes, ChangeOrder order, ImageVisitor *visit,
                                       void *context, Error *error)
{
    ChangeRequest request = changes->request;
    request.order = order;
    return changes->source->read(&request, visit, context, error);
}

/* For a target that needs every change: fails with MSG_GAP where one was not recorded. */
static inline bool member_changes_check(const MemberChanges *changes, bool *truncated, Error *error)
{
    bool incomplete = false;
    return changes->source->find_markers(&changes->request, truncated, &incomplete, error) &&
           (!incomplete || table_write_fail_gap(changes->table_write, NOT_RECORDED, error));
}

#endif
