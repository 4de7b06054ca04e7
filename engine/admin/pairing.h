/* Finds the set that 'dpr replicate' made for two databases: by their identities, and failing that by their
 * names. */
#ifndef DPR_ENGINE_ADMIN_PAIRING_H
#define DPR_ENGINE_ADMIN_PAIRING_H

#include "engine/admin/subscription.h"
#include "engine/member/tags.h"

#define REPLICATE_SET "MAIN"

/*
 * The subscription has its workspace, control server and target. Its source may be NULL, and then
 * `source_name` is the stored name of that. Where a set is found, key and row are filled in; else the key
 * gets the names for a new one.
 */
MUST_CHECK bool pairing_find(Subscription *subscription, const char *source_name, const char *qualifier,
                             Tag tag, bool *found, Error *error);

/* The tags that the control server knows for the target. Either may have no control tables yet. */
MUST_CHECK bool pairing_read_tags(const Subscription *subscription, MemberColumns *tags, Error *error);

#endif
