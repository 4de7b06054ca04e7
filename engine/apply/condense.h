/* Brings a block of changes down to one for each key, or for a table without a key to the rows that come and
 * go. */
#ifndef DPR_ENGINE_APPLY_CONDENSE_H
#define DPR_ENGINE_APPLY_CONDENSE_H

#include "engine/capture/change_reader.h"

/* Fills the member's delta. */
MUST_CHECK bool condense_changes(const Fetch *fetch, Error *error);

/*
 * The last change of each key, for targets that record when and how a row changed, and for feeds that cannot
 * be added up: a CCD, or changes on top of a load by hand.
 *
 * Where there is a sum, it says what the row is. The last change gives the stamps, and decides alone where
 * the sum is zero.
 */

typedef struct Latest Latest;

/* `net` gets the same images from the caller, or is NULL for a CCD. A key whose images all came before
 * `truncation` is deleted. */
NEVER_NULL Latest *latest_new(const Fetch *fetch, Net *net, ChangePos truncation);
MUST_CHECK bool latest_add(Latest *latest, const Image *image, Error *error);
/* Fills the member's delta. */
MUST_CHECK bool latest_fill(Latest *latest, Error *error);
void latest_free(Latest *latest);

#endif
