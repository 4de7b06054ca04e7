/*
 * What several commands do with registered source tables: find one by its typed name, announce new triggers,
 * and remove the registrations that dpr added by itself.
 */
#ifndef DPR_ENGINE_SETUP_SOURCES_H
#define DPR_ENGINE_SETUP_SOURCES_H

#include "catalog/rows.h"
#include "dialects/session.h"
#include "engine/subscription.h"

/* Fails with MSG_NOT_REGISTERED if no registration has the typed name. */
MUST_CHECK bool sources_find_registration(Session *source, const char *table, Arena *arena,
                                          const Registration **registration, Error *error);
/* Tells the user that this many tables got triggers, and what that means for applications. */
void sources_announce_triggers(Session *source, size_t tables);
/*
 * Says why the set must write to a source that others follow without writing, if it must. `member` is a new
 * one, or NULL after a change of the set's timing.
 */
void sources_announce_writes(const Subscription *subscription, const Member *member);
/*
 * Removes the registrations of these tables that 'dpr replicate' or a view added, and that no member reads.
 */
MUST_CHECK bool sources_release(Session *source, const NameList *tables, Error *error);

#endif
