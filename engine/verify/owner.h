/*
 * Keeps a plain repair away from the tables that a set writes. It would bring them changes that Apply is yet
 * to bring, which doubles the rows that have no key, and a replica would send them back as its own.
 */
#ifndef DPR_ENGINE_VERIFY_OWNER_H
#define DPR_ENGINE_VERIFY_OWNER_H

#include "engine/load/job.h"

/* Fails with MSG_REPLICATED where the control tables of either server show such a set. */
MUST_CHECK bool owner_check_none(Session *source, Session *target, const TransferList *transfers,
                                 Arena *arena, Error *error);

#endif
