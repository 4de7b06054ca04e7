/*
 * Finds where a set stands: sequences its source, and decides for each member where its changes start, or why
 * it must be loaded.
 */
#ifndef DPR_ENGINE_APPLY_START_POSITION_H
#define DPR_ENGINE_APPLY_START_POSITION_H

#include "engine/apply/state.h"

/* Fills in the cycle. It has no members where the set has no member to run. */
MUST_CHECK bool start_position_find(Cycle *cycle, Error *error);

/*
 * Reads a set's control rows for a cycle, and what an operator has ordered by editing them.
 *
 * The control server and the target commit apart, so an order is first given a name at the control server: an
 * edited position gets a number, and a new or loaded member gets a ticket. The progress row commits that name
 * with the rows. So after a crash at any point the order has been obeyed once, or is still to be obeyed.
 */

/* Fills in the set's row, the progress row and the tickets. */
MUST_CHECK bool orders_read(Cycle *cycle, Members *members, MemberColumns *columns, Error *error);

/* ORDER_REFRESH or ORDER_START where the set has an order to obey; else NULL. */
OrderKind orders_pending(const Cycle *cycle);
/* Whether the member is new or loaded, and the target has not taken it in yet. */
bool orders_member_waits(const Cycle *cycle, const Member *member);

#endif
