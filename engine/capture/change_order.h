/*
 * Puts the changes of one key in one transaction into the order in which they happened.
 *
 * The user's own trigger can change a row again before ours has logged the first change, and a row can take a
 * key that another has yet to leave. The images still tell the order: each change starts from the row that
 * the one before it left. Changes trade their sequence numbers to match.
 */
#ifndef DPR_ENGINE_CAPTURE_CHANGE_ORDER_H
#define DPR_ENGINE_CAPTURE_CHANGE_ORDER_H

#include "engine/capture/change_reader.h"

/* As images_read(), but the images' positions are in that order. With `last_wins` a key stands for one row,
 * even where the source does not see to that. */
MUST_CHECK bool change_order_read(const Fetch *fetch, bool last_wins, ImageVisitor *visit, void *context,
                                  Error *error);

#endif
