/*
 * Gives each member its plan. Plans are cached between cycles, and built again only where the control rows or
 * tables that they depend on have changed.
 */
#ifndef DPR_ENGINE_APPLY_PLAN_H
#define DPR_ENGINE_APPLY_PLAN_H

#include "engine/apply/state.h"

MUST_CHECK bool plan_update(Cycle *cycle, Error *error);
void plan_forget(SetPlan *plan);

#endif
