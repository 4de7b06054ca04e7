/*
 * Puts the changes of one key in one transaction into the order in which they happened.
 *
 * The user's own trigger can change a row again before ours has logged the first change, and a row can take a
 * key that another has yet to leave. The images still tell the order: each change starts from the row that
 * the one before it left. Changes trade their sequence numbers to match.
 */
#ifndef DPR_ENGINE_APPLY_CHAIN_H
#define DPR_ENGINE_APPLY_CHAIN_H

#include "engine/apply/images.h"

/* As images_read(), but the images' spots are in that order. With `last_wins` a key stands for one row, even
 * where the source does not see to that. */
MUST_CHECK bool chain_read(const Fetch *fetch, bool last_wins, ImageVisitor *visit, void *context,
                           Error *error);

#endif
