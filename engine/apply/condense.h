/* Brings a block of changes down to one for each key, or for a table without a key to the rows that come and
 * go. */
#ifndef DPR_ENGINE_APPLY_CONDENSE_H
#define DPR_ENGINE_APPLY_CONDENSE_H

#include "engine/apply/images.h"

/* Fills the lane's delta. */
MUST_CHECK bool condense_changes(const Fetch *fetch, Error *error);

#endif
