/* Compares the tables that a set reads with the shapes that their registrations have on record. */
#ifndef DPR_ENGINE_APPLY_WATCH_H
#define DPR_ENGINE_APPLY_WATCH_H

#include "engine/apply/state.h"

typedef struct Renewal {
    Name table;
    const char *cause;
} Renewal;

typedef struct Renewals {
    Renewal *items;
    size_t count;
    bool retraced; /* a lineage or a shape has changed without a renewal, so the source must be read again too
                    */
} Renewals;

/*
 * Gives each lane its shape. A registration that can no longer be trusted is renewed and added to the list;
 * the caller then reads the source again. Call it after the pass, so that it sees whatever has disturbed the
 * changes up to the head.
 */
MUST_CHECK bool watch_sources(Cycle *cycle, const Registrations *registrations, const Extensions *extensions,
                              Renewals *renewals, Error *error);
/* The cause, or NULL. */
const char *renewals_find(const Renewals *renewals, const Name *table);

#endif
