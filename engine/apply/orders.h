/*
 * Reads a set's control rows for a cycle, with any orders. An order is an operator's request, made by editing
 * those rows: a refresh, a new position, or a new or loaded member.
 *
 * The control server and the target commit separately, so an order first gets an id at the control server: an
 * edited position gets a number, and a member gets a ticket. The progress row commits that id with the rows.
 * So after a crash at any point, the order has been carried out once, or is still pending.
 */
#ifndef DPR_ENGINE_APPLY_ORDERS_H
#define DPR_ENGINE_APPLY_ORDERS_H

#include "engine/apply/state.h"

/* Fills in the cycle's set row, progress row and tickets, and reads the members. */
MUST_CHECK bool orders_read(Cycle *cycle, Members *members, MemberColumns *columns, Error *error);
/* The order that the target has yet to carry out, if any. */
OrderKind orders_pending(const SetRow *set, const ProgressRow *progress);
/* Whether the member is new or loaded, and no block at the target has included it yet. */
bool orders_member_waits(const ProgressRow *progress, const Member *member);

#endif
