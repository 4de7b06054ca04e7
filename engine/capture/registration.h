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

/* All zeros but `added_by` captures every column of a user table. Names are as the server spells them. */
typedef struct RegistrationOptions {
    Structure structure; /* 0 for a user table. A CCD gets no triggers. */
    bool uncondensed;
    bool incomplete;
    bool refresh_only; /* CAPCOL(*NONE) */
    TextList columns;  /* empty for all */
    bool record_numbers;
    const char *before_prefix; /* NULL for IMAGE(*AFTER) */
    bool update_as_pair;
    bool changes_only;
    Name changes;         /* either part may be NULL, and is then chosen */
    TextList key_columns; /* of a CCD */
    const char *fed_by;
    bool disable_refresh;
    ConflictLevel conflict;
    const char *description;
    const char *added_by;
} RegistrationOptions;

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
MUST_CHECK bool registration_renew(Session *source, const Extension *stale, Error *error);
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

#endif
