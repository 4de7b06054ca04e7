/* Gives each member its plan, and describes tables again only where something that the plans rest on has
 * changed. */
#ifndef DPR_ENGINE_APPLY_PLAN_H
#define DPR_ENGINE_APPLY_PLAN_H

#include "engine/apply/state.h"

MUST_CHECK bool plan_update(Cycle *cycle, Error *error);
void plan_forget(Plan *plan);

#endif
