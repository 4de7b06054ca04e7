/* Puts capture back in order where no cycle of Apply does, so that a load by hand starts after the gap. */
#ifndef DPR_ENGINE_CAPTURE_UPKEEP_H
#define DPR_ENGINE_CAPTURE_UPKEEP_H

#include "catalog/source.h"

/* Renews the registrations whose triggers may have missed changes. With NULL for `tables`, all of them. */
MUST_CHECK bool upkeep_renew(Session *source, const NameList *tables, Arena *arena, Error *error);

#endif
