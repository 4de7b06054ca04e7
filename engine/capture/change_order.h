/*
 * Puts the changes of one key in one transaction into the order in which they happened.
 *
 * They can be logged out of order: a user's trigger can change a row again before the capture trigger has
 * logged the first change, and a row can take a key that another row has yet to leave. The images still tell
 * the order, because each change starts from the row that the previous one left. The changes exchange their
 * sequence numbers to match.
 */
#ifndef DPR_ENGINE_CAPTURE_CHANGE_ORDER_H
#define DPR_ENGINE_CAPTURE_CHANGE_ORDER_H

#include "engine/capture/change_table.h"

/* As change_table_read(), with positions in the order that the request asks for. */
MUST_CHECK bool change_order_read(const ChangeRequest *request, ImageVisitor *visit, void *context,
                                  Error *error);

#endif
