/*
 * Puts the changes of one key in one transaction into the order in which they happened.
 *
 * The user's own trigger can change a row again before ours has logged the first change, and a row can take a
 * key that another has yet to leave. The images still tell the order: each change starts from the row that
 * the one before it left. Changes trade their sequence numbers to match.
 */
#ifndef DPR_ENGINE_CAPTURE_CHANGE_ORDER_H
#define DPR_ENGINE_CAPTURE_CHANGE_ORDER_H

#include "engine/capture/change_table.h"

/* As change_table_read(), with positions in the order that the request asks for. */
MUST_CHECK bool change_order_read(const ChangeRequest *request, ImageVisitor *visit, void *context,
                                  Error *error);

#endif
