/* Some units of a replica, fetched once, so that any run of them can be tried at the master again and again.
 */
#ifndef DPR_ENGINE_REPLICA_PARCEL_H
#define DPR_ENGINE_REPLICA_PARCEL_H

#include "engine/apply/images.h"
#include "engine/replica/exchange.h"

typedef struct Parcel {
    Range range;
    bool ends_at_gap; /* the next unit holds what a trigger could not record */
    size_t pairs;
    Arena arena;
    Spool spool;
    uint64_t **ends; /* for each pair, where in the spool each synchpoint of the range ends; NULL where it has
                        no images */
    bool *occupied;  /* for each synchpoint: the application has changed something */
    bool *alone;     /* likewise: it would be lost in any run with others */
} Parcel;

/* The application's next units after the progress of the way up. Free it also after a failure. */
MUST_CHECK bool parcel_fetch(Parcel *parcel, Exchange *exchange, Error *error);
/* The rows of a kept conflict, as a unit with the synchpoint 1. `shown` gets a hash of each row's master
 * image. */
MUST_CHECK bool parcel_recall(Parcel *parcel, Exchange *exchange, const char *id, KeyMap *shown,
                              Error *error);
void parcel_free(Parcel *parcel);

/* Which of the units that change a row must go alone. */
typedef enum Solitude {
    SOLITUDE_NONE,
    SOLITUDE_FIRST,
    SOLITUDE_ALL
} Solitude;

/* `rows` has a Solitude for the identities of some rows, and is used up. */
MUST_CHECK bool parcel_single_out(Parcel *parcel, const Pairs *pairs, Range run, KeyMap *rows, Error *error);
/* The run after `position`: one unit that goes alone, or up to `most` others. `count` is how many it has. */
Range parcel_run(const Parcel *parcel, int64_t position, size_t most, size_t *count);
bool parcel_has_images(const Parcel *parcel, size_t pair, Range run);
MUST_CHECK bool parcel_each(const Parcel *parcel, size_t pair, size_t width, Range run, ImageVisitor *visit,
                            void *context, Error *error);

/* What `shown` holds for an image, or for none. Never 0. */
uint64_t parcel_hash_image(const char *image);

#endif
