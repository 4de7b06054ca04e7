/*
 * Puts capture on a table, and takes it off.
 *
 * Each table gets a transaction of its own, which waits for the application only briefly and is tried again:
 * DDL that waits makes every writer queue behind it.
 */
#ifndef DPR_ENGINE_CAPTURE_REGISTRATION_H
#define DPR_ENGINE_CAPTURE_REGISTRATION_H

#include "catalog/source.h"

typedef struct RegistrationOptions {
    bool disable_refresh;
    const char *description;
    const char *added_by;
} RegistrationOptions;

/* Fails with MSG_CANNOT_CAPTURE where triggers would miss some of the table's changes. */
MUST_CHECK bool registration_check(const Session *source, const Table *table, Error *error);

/* `start` becomes the synchpoint after which every change of the table is captured. */
MUST_CHECK bool registration_add(Session *source, const Name *table, const RegistrationOptions *options,
                                 int64_t *start, Error *error);
/* Installs capture anew, unless someone else has since `stale` was read. Every reader then finds a gap. */
MUST_CHECK bool registration_renew(Session *source, const Extension *stale, Error *error);
/* Runs a statement that the table's triggers would be in the way of, and renews them in the same transaction.
 */
MUST_CHECK bool registration_run_without(Session *source, const Name *table, const char *statement,
                                         Error *error);
MUST_CHECK bool registration_remove(Session *source, const Name *table, Error *error);

#endif
