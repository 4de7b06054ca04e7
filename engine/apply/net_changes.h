/*
 * Nets one member's changes in a block: one change for each key, or for a table without a key the rows that
 * come and go. A target with metadata columns also gets the operation, position and time of each key's last
 * change.
 */
#ifndef DPR_ENGINE_APPLY_NET_CHANGES_H
#define DPR_ENGINE_APPLY_NET_CHANGES_H

#include "engine/apply/member_changes.h"

/* Fills the table write's delta. Fails with MSG_GAP where only a load can tell what is right. */
MUST_CHECK bool net_changes(const MemberChanges *changes, Error *error);

#endif
