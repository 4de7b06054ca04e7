/* A member's casts, and what it does about zero dates and bad rows, as the control tables keep them. */
#ifndef DPR_ENGINE_MEMBER_LENIENCY_H
#define DPR_ENGINE_MEMBER_LENIENCY_H

#include "engine/load/routes.h"
#include "engine/member/plan.h"

/* Gives the route the member's own, for each option that the choice does not have. */
void leniency_inherit(const MemberRows *rows, const Choice *choice, Arena *arena, Route *route);
/* Whether the route would give each of the member's columns the values that it gets now. */
bool leniency_keeps_values(const MemberRows *rows, const Route *route);
/* For a member that has been defined anew. */
void leniency_carry_over(const MemberRows *old, MemberRows *rows);
/* The options as they are typed, each after a blank. */
const char *leniency_show(const Choice *choice, Arena *arena);

#endif
