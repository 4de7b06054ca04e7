/* dpr replicate --choose-only. */
#ifndef DPR_ENGINE_ADMIN_REPLICATE_CHOICE_H
#define DPR_ENGINE_ADMIN_REPLICATE_CHOICE_H

#include "engine/admin/replicate.h"

/* Keeps the request's choice with a replication that exists, for Apply to go by. No member is touched. */
MUST_CHECK bool admin_choose(Workspace *workspace, const ReplicateRequest *request, Error *error);

#endif
