/* Puts capture back in order where no cycle of Apply does, so that a load by hand starts after the gap. */
#ifndef DPR_ENGINE_CAPTURE_RENEWAL_H
#define DPR_ENGINE_CAPTURE_RENEWAL_H

#include "catalog/source.h"
#include "engine/apply/state.h"

/* Renews the registrations whose triggers may have missed changes. With NULL for `tables`, all of them. */
MUST_CHECK bool renewal_renew_stale(Session *source, const NameList *tables, Arena *arena, Error *error);
/* Brings the server's counters in the stored shapes up to date, for each of these tables that has not changed
 * itself. The ALTERs so far then cast no doubt on the table's next one. */
MUST_CHECK bool renewal_note_activity(Session *source, const Capture *captures, size_t count, Arena *arena,
                                      Error *error);

/* Compares the tables that a set reads with the shapes that their registrations have on record. */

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
 * Gives each member its shape. A registration that can no longer be trusted is renewed and added to the list;
 * the caller then reads the source again. Call it after the pass, so that it sees whatever has disturbed the
 * changes up to the head.
 */
MUST_CHECK bool watch_sources(Cycle *cycle, const Registrations *registrations,
                              const RegistrationExts *extensions, Renewals *renewals, Error *error);
/* The cause, or NULL. */
const char *renewals_find(const Renewals *renewals, const Name *table);

#endif
