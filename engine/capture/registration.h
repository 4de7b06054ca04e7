/*
 * Adds, alters and removes registrations.
 *
 * Each table gets its own transaction, which waits for the application only briefly and is retried, because
 * every writer queues behind DDL that waits. A view shares one transaction with its tables. Inside a caller's
 * transaction, a savepoint is used instead.
 */
#ifndef DPR_ENGINE_CAPTURE_REGISTRATION_H
#define DPR_ENGINE_CAPTURE_REGISTRATION_H

#include "catalog/source.h"
#include "engine/capture/registration_options.h"
#include "engine/capture/reshape.h"

/* Fails with MSG_CANNOT_CAPTURE where triggers would miss some of the table's changes. */
MUST_CHECK bool registration_check(Session *source, const Table *table, Error *error);
/* The checks of registration_add() that need no control tables. Changes nothing. */
MUST_CHECK bool registration_check_options(Session *source, const Table *table,
                                           const RegistrationOptions *options, Error *error);

/*
 * `start` gets the synchpoint after which every change of the table is captured. An existing registration
 * that only views needed is taken over.
 */
MUST_CHECK bool registration_add(Session *source, const Name *table, const RegistrationOptions *options,
                                 int64_t *start, Error *error);
/* The same for each table that nobody has registered meanwhile. None may be a view. `added` gets those, also
 * after a failure. */
MUST_CHECK bool registration_add_all(Session *source, const NameList *tables,
                                     const RegistrationOptions *options, Arena *arena, NameList *added,
                                     Error *error);
/*
 * Keeps the pending changes if they are still valid. Otherwise it sets `restarted`, and readers will find a
 * gap.
 */
MUST_CHECK bool registration_alter(Session *source, const Name *table, const RegistrationOptions *options,
                                   bool *restarted, Error *error);
/*
 * Recreates capture, unless another process has done so since `stale` was read. Every reader then finds a
 * gap.
 */
MUST_CHECK bool registration_renew(Session *source, const RegistrationExt *stale, Error *error);
/*
 * Follows DDL on the table, unless another process has done so since `stale` was read. It keeps the changes
 * where it can, and otherwise recreates capture.
 */
MUST_CHECK bool registration_follow(Session *source, const RegistrationExt *stale, Arena *arena,
                                    Outcome *outcome, Error *error);
/* Finishes that after a crash. It changes `outcome` only where it finds a gap. */
MUST_CHECK bool registration_settle(Session *source, const Name *table, Arena *arena, Outcome *outcome,
                                    Error *error);
/* Replaces an earlier release's triggers. The pending changes stay, and no reader finds a gap. */
MUST_CHECK bool registration_upgrade(Session *source, const Name *table, Error *error);
/* As install_set_plain(). */
MUST_CHECK bool registration_set_plain(Session *source, const Name *table, bool plain, bool *changed,
                                       Error *error);
/* Lets members name before images, under the default prefix unless the registration has one. */
MUST_CHECK bool registration_offer_before_images(Session *source, const Name *table, Error *error);
/* Follows a rename of the table. Does nothing where another process was first. */
MUST_CHECK bool registration_move(Session *source, const Name *table, const Name *new_name, Error *error);
/* A table that a registered view reads stays registered, as ADDED_BY_VIEW. */
MUST_CHECK bool registration_remove(Session *source, const Name *table, Error *error);

/* A registered view that reads the table; NULL where none does. */
const Name *views_find_reader(const RegistrationExts *all, const Name *table, Arena *arena);

/*
 * Removes the registrations that were made for views, and that no view or member reads any more. Needs
 * the sequencing lock.
 */
MUST_CHECK bool views_release_tables(Session *source, const NameList *tables, Arena *arena, Error *error);

#endif
