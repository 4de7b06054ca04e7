/*
 * Reads a set's control rows for a cycle, and what an operator has ordered by editing them.
 *
 * The control server and the target commit apart, so an order first gets an id at the control server: an
 * edited position gets a number, and a new or loaded member gets a ticket. The progress row commits that id
 * with the rows. So after a crash at any point the order has been carried out once, or is still to be carried
 * out.
 */
#ifndef DPR_ENGINE_APPLY_ORDERS_H
#define DPR_ENGINE_APPLY_ORDERS_H

#include "engine/apply/state.h"

/* Fills in the set's row, the progress row and the tickets. */
MUST_CHECK bool orders_read(Cycle *cycle, Members *members, MemberColumns *columns, Error *error);
/* The order that the target has yet to carry out, if any. */
OrderKind orders_pending(const SetRow *set, const ProgressRow *progress);
/* Whether the member is new or loaded, and the target has not taken it in yet. */
bool orders_member_waits(const ProgressRow *progress, const Member *member);

#endif
