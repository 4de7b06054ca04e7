/*
 * Finds the set that 'dpr replicate' made for two databases: by their ids, and failing that by their names.
 * If there is none, it chooses an Apply qualifier for a new one.
 */
#ifndef DPR_ENGINE_SETUP_REPLICATION_LOOKUP_H
#define DPR_ENGINE_SETUP_REPLICATION_LOOKUP_H

#include "engine/mapping/tag.h"
#include "engine/subscription.h"

/* The name of every set that 'dpr replicate' makes. */
#define REPLICATE_SET "MAIN"

/*
 * The subscription must have its context, control server and target. Its source may be NULL, and is then
 * known only by `source_name`. If a set is found, the subscription gets its key and its row. If not, the key
 * gets the names for a new set.
 */
MUST_CHECK bool replication_lookup_set(Subscription *subscription, const char *source_name,
                                       const char *qualifier, Tag tag, bool *found, Error *error);
/* Reads the tags of all sets that write to the target. Neither server needs to have control tables yet. */
MUST_CHECK bool replication_lookup_tags(const Subscription *subscription, MemberColumns *tags, Error *error);

#endif
