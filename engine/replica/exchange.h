/* Where a replica and its master stand with each other, for one attempt at a cycle. */
#ifndef DPR_ENGINE_REPLICA_EXCHANGE_H
#define DPR_ENGINE_REPLICA_EXCHANGE_H

#include "engine/replica/pair.h"

typedef struct Exchange {
    const Subscription *subscription;
    Session *master;
    Session *replica;
    const char *origin;
    Arena arena;
    Pairs pairs; /* of the members whose replica table exists */

    KeyMap taints; /* the rows of rejected units that the replica has not had undone yet */
    KeyMap others; /* what others have changed at the master, where that counts as a conflict */

    /* Only within a cycle. */
    Cycle *cycle;
    ProgressRow up;          /* as it stands at the master */
    const Pass *head;        /* the replica's; NULL where it has never captured anything */
    const char *gap;         /* why the replica's changes may be incomplete; or NULL */
    bool numbers_hold;       /* despite a gap, the changes that are there can be sent */
    int64_t tainted_through; /* the rejected units up to here are in `taints` */
    int64_t rejected;        /* how many those are */
} Exchange;

/* With no pairs yet. */
Exchange exchange_make(const Subscription *subscription);
MUST_CHECK bool exchange_open(Exchange *exchange, Cycle *cycle, Error *error);
void exchange_free(Exchange *exchange);

KeyMap exchange_new_map(const Exchange *exchange);
Spool exchange_new_spool(const Exchange *exchange);

/* Reads the progress of the way up, and how far the replica has been sequenced. Finds a gap. Writes no rows.
 */
MUST_CHECK bool exchange_look(Exchange *exchange, Error *error);

/* The synchpoints after `position` that may hold changes of this pair; empty where there are none. */
Range exchange_range(const Pair *pair, int64_t position, int64_t through);
/* Whether the replica's application has made a change after `position`. */
MUST_CHECK bool exchange_has_changes(Exchange *exchange, int64_t position, bool *any, Error *error);

/* In a transaction at the master. `moved` is to replace `up` once that has committed. */
MUST_CHECK bool exchange_write_progress(Exchange *exchange, int64_t through, ProgressRow *moved,
                                        Error *error);

#endif
