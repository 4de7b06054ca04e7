/* Reads the captured changes of either side of a pair, as images. */
#ifndef DPR_ENGINE_REPLICA_FEED_H
#define DPR_ENGINE_REPLICA_FEED_H

#include "engine/apply/images.h"
#include "engine/replica/pair.h"

typedef enum Whose {
    WHOSE_ANY,
    WHOSE_OTHERS /* all but those that this set has written */
} Whose;

typedef struct Feed {
    const Subscription *subscription;
    const Pair *pair;
    Side side;
    Whose whose;
    bool keys_only; /* the other values read as NULL */
    bool in_slice;  /* of the master's, only those that the member's predicate selects */
    ImageVisitor *visit;
    void *context;
} Feed;

MUST_CHECK bool feed_read(const Feed *feed, Range range, Error *error);

/*
 * All that have committed since `horizon`, sequenced or not, and then moves it on. Where it is NULL, all
 * since the synchpoint. The session must not be in a snapshot.
 */
MUST_CHECK bool feed_read_since(const Feed *feed, int64_t synchpoint, const char **horizon, Arena *arena,
                                Error *error);

/* Those that the open transaction has made under its origin. */
MUST_CHECK bool feed_read_own(const Feed *feed, Error *error);

#endif
