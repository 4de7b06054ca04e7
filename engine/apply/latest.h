/*
 * The last change of each key, for targets that record when and how a row changed, and for feeds that cannot
 * be added up: a CCD, or changes on top of a load by hand.
 *
 * Where there is a sum, it still says what the row is, because triggers may have logged one transaction's
 * changes out of order. The last change gives only the stamps, and decides alone where the sum is zero.
 */
#ifndef DPR_ENGINE_APPLY_LATEST_H
#define DPR_ENGINE_APPLY_LATEST_H

#include "engine/apply/images.h"

typedef struct Latest Latest;

/* `net` gets the same images from the caller, or is NULL for a CCD. */
NEVER_NULL Latest *latest_new(const Fetch *fetch, Net *net);
MUST_CHECK bool latest_add(Latest *latest, const Image *image, Error *error);
/* Fills the lane's delta. `undecided` tells that after a load by hand only the source knows what some row is.
 */
MUST_CHECK bool latest_fill(Latest *latest, bool *undecided, Error *error);
void latest_free(Latest *latest);

#endif
