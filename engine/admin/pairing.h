/* Finds the set that 'dpr replicate' made for two databases: by their identities, and failing that by their
 * names. */
#ifndef DPR_ENGINE_ADMIN_PAIRING_H
#define DPR_ENGINE_ADMIN_PAIRING_H

#include "engine/admin/subscription.h"

#define REPLICATE_SET "MAIN"

/*
 * The subscription has its workspace, control server and target. Its source may be NULL, and then
 * `source_name` is the stored name of that. Where a set is found, key and row are filled in; else the key
 * gets the names for a new one.
 */
MUST_CHECK bool pairing_find(Subscription *subscription, const char *source_name, const char *qualifier,
                             bool *found, Error *error);

#endif
