/*
 * Puts capture on a table, and takes it off.
 *
 * Each table gets a transaction of its own, which waits for the application only briefly and is tried again:
 * DDL that waits makes every writer queue behind it. A view shares one with the tables that it brings along.
 * Within a transaction of the caller's, a savepoint takes its place.
 */
#ifndef DPR_ENGINE_CAPTURE_REGISTRATION_H
#define DPR_ENGINE_CAPTURE_REGISTRATION_H

#include "catalog/source.h"
#include "engine/capture/install.h"
#include "engine/capture/registration_options.h"

/* Fails with MSG_CANNOT_CAPTURE where triggers would miss some of the table's changes. */
MUST_CHECK bool registration_check(Session *source, const Table *table, Error *error);
/* What registration_add() checks without the control tables. Changes nothing. */
MUST_CHECK bool registration_check_options(Session *source, const Table *table,
                                           const RegistrationOptions *options, Error *error);

/* `start` becomes the synchpoint after which every change of the table is captured. A registration that only
 * views needed is taken over. */
MUST_CHECK bool registration_add(Session *source, const Name *table, const RegistrationOptions *options,
                                 int64_t *start, Error *error);
/* Keeps the pending changes, unless they cannot be trusted: `restarted` then says that readers will find a
 * gap. */
MUST_CHECK bool registration_alter(Session *source, const Name *table, const RegistrationOptions *options,
                                   bool *restarted, Error *error);
/* Installs capture anew, unless someone else has since `stale` was read. Every reader then finds a gap. */
MUST_CHECK bool registration_renew(Session *source, const RegistrationExt *stale, Error *error);
/* Replaces an earlier release's triggers. The pending changes stay, and no reader finds a gap. */
MUST_CHECK bool registration_upgrade(Session *source, const Name *table, Error *error);
/* Runs a statement that the table's triggers would be in the way of, and renews them in the same transaction.
 */
MUST_CHECK bool registration_run_without(Session *source, const Name *table, const char *statement,
                                         Error *error);
/* After the table was renamed. Does nothing where someone else was first. */
MUST_CHECK bool registration_move(Session *source, const Name *table, const Name *new_name, Error *error);
/* A table that a registered view reads stays registered, as ADDED_BY_VIEW. */
MUST_CHECK bool registration_remove(Session *source, const Name *table, Error *error);

/* A registered view has no triggers. It rests on the registrations of the tables that it reads. */

/* Fails with MSG_CANNOT_CAPTURE where the view could change without a trigger seeing it. */
MUST_CHECK bool views_find_tables(Session *source, const Table *view, Arena *arena, NameList *tables,
                                  Error *error);
/* A registered view that reads the table; NULL where none does. */
const Name *views_find_reader(const RegistrationExts *all, const Name *table, Arena *arena);

/* These need the sequencing lock. The first registers those that are not. */
MUST_CHECK bool views_hold_tables(Session *source, const Name *view, const NameList *tables, Arena *arena,
                                  Error *error);
/* Removes those that were registered for views, and that no view or member reads any more. */
MUST_CHECK bool views_release_tables(Session *source, const NameList *tables, Arena *arena, Error *error);

#endif
