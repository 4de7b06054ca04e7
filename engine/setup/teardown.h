/*
 * The steps that end a replication made by 'dpr replicate', which 'dpr unreplicate' and 'dpr cutover' share.
 * Each step can be repeated after the command was killed.
 */
#ifndef DPR_ENGINE_SETUP_TEARDOWN_H
#define DPR_ENGINE_SETUP_TEARDOWN_H

#include "dialects/session.h"
#include "engine/subscription.h"
#include "engine/summary.h"

typedef struct UnreplicateRequest {
    const char *source;
    const char *target;
    const char *control;   /* NULL for the target */
    const char *qualifier; /* needed only if several replications join these two databases */
    bool discard;
} UnreplicateRequest;

/* Opens the servers and finds the set. If `found` is NULL, a missing set is an error. */
MUST_CHECK bool teardown_find(Subscription *subscription, const UnreplicateRequest *request, bool *found,
                              Error *error);
/* Tells whether the source still keeps changes for the set, as it does until teardown_detach_source(). */
MUST_CHECK bool teardown_is_attached(Subscription *subscription, bool *attached, Error *error);
/* Returns the members' target tables. */
NameList teardown_targets(const Members *members, Arena *arena);

/* Tells whether an Apply is running whose only set is this one. */
MUST_CHECK bool teardown_has_apply(const Subscription *subscription, bool *has, Error *error);
/* Stops that Apply and waits for it, so that it does not report the removal as a failure. */
MUST_CHECK bool teardown_stop_apply(const Subscription *subscription, Error *error);

/*
 * Moves the target's identities and sequences past every value that either side has used. The source may be
 * gone. In a cutover it also creates missing sequences, and fails if it cannot set one.
 */
MUST_CHECK bool teardown_advance_sequences(const Subscription *subscription, const Members *members,
                                           bool is_cutover, Summary *summary, Error *error);
/* Removes the set from the source. This comes first, while the control server still lists the tables. */
MUST_CHECK bool teardown_detach_source(const Subscription *subscription, const Members *members,
                                       Error *error);
/* Removes the set from the other servers, and drops the control tables that nothing else uses. */
MUST_CHECK bool teardown_finish(Subscription *subscription, const Members *members, Error *error);

/*
 * The fence that a cutover leaves on the old database: its tables refuse writes, so that an application that
 * still connects to it gets an error instead of writing rows that the new database never sees.
 */

/* Fences the tables in the caller's transaction, and skips views. `successor` is the new database. */
MUST_CHECK bool fence_install(Session *session, const NameList *tables, const Session *successor,
                              Error *error);
/* Returns those of the tables that are fenced. */
MUST_CHECK bool fence_find(Session *session, const NameList *tables, Arena *arena, NameList *fenced,
                           Error *error);
/* Uses one transaction for each table, so that no reader waits for long. */
MUST_CHECK bool fence_remove(Session *session, const NameList *fenced, Error *error);

#endif
