/*
 * Turns one member's changes in a block into the rows that its type of target needs. For a copy that is
 * netting: one change for each key, or for a table without a key the rows that come and go. A target with
 * metadata columns also gets the operation, position and time of each key's last change. A history gets every
 * change, and an aggregate gets the rows that the source computes.
 */
#ifndef DPR_ENGINE_APPLY_NET_CHANGES_H
#define DPR_ENGINE_APPLY_NET_CHANGES_H

#include "engine/capture/source.h"
#include "engine/write/write_set.h"

/* One member's changes in one block: where they are read, and where they go. */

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

/* Fills the table write's delta. Fails with MSG_GAP where only a load can tell what is right. */
MUST_CHECK bool net_changes(const MemberChanges *changes, Error *error);

/*
 * The rows that a block adds to a history table: each change once, in the source's order.
 *
 * An update that moves a row into or out of the member's predicate becomes an insert or a delete. An update
 * of the key becomes both, unless the table shows the old key in before images and no set reads it by key.
 */

/* Fills the table write's delta. `is_source` tells that other sets read the history table. */
MUST_CHECK bool history_changes(const MemberChanges *changes, bool is_source, Error *error);
/* The same for a change aggregate, whose rows the source computes. */
MUST_CHECK bool aggregate_changes(const MemberChanges *changes, Error *error);

#endif
