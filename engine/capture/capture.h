/* Capture at one server as a whole, for the commands and for other work outside a set's cycle. */
#ifndef DPR_ENGINE_CAPTURE_CAPTURE_H
#define DPR_ENGINE_CAPTURE_CAPTURE_H

#include "engine/capture/registry.h"
#include "engine/context.h"

/* ---- What the engine can do ---- */

bool capture_is_supported(const Session *session);
/*
 * Whether capture can tell which changes belong to one transaction. Otherwise all changes that commit between
 * two calls of capture_catch_up() count as one transaction.
 */
bool capture_knows_transactions(const Session *session);
/*
 * Whether the application marks where its transactions end. Such a server can also count each row as a
 * transaction.
 */
bool capture_has_marked_transactions(const Session *session);
/* What applications should know once their database is captured; NULL for nothing. */
const char *capture_caveats(const Session *session);

/* Whether a set with this timing depends on where the source's transactions end. */
bool capture_timing_needs_transactions(const Timing *timing);
/* The same for a member's target. */
bool capture_member_needs_transactions(const Member *member);
/* Whether a set that depends on neither can follow this source without writing to it. */
bool capture_can_follow_without_writing(const Session *session);

/* A sentence for each kind of DDL that the triggers of some tables do not survive. */
MUST_CHECK bool capture_list_limits(Session *session, Arena *arena, TextList *limits, Error *error);
MUST_CHECK bool capture_read_row_transactions(Session *session, bool *by_row, Error *error);
MUST_CHECK bool capture_set_row_transactions(Session *session, bool by_row, Error *error);

/* ---- Positions ---- */

/*
 * Gives every committed change its position. `newest`, which may be NULL, gets the last one, or 0 where
 * nothing was ever registered.
 */
MUST_CHECK bool capture_catch_up(Session *source, int64_t *newest, Error *error);
/* The same, only if a member waits for its start. */
MUST_CHECK bool capture_start_waiting_members(Session *source, Error *error);
/* Begins a transaction in which no other process moves positions, prunes or changes a registration. The
 * caller ends it. */
MUST_CHECK bool capture_lock(Session *source, Error *error);
/* capture_catch_up() in that transaction. */
MUST_CHECK bool capture_catch_up_locked(Session *source, int64_t *newest, Error *error);
/* The time of the transaction at this position. */
MUST_CHECK bool capture_read_time(Session *source, int64_t position, int64_t *time, Error *error);

/* ---- Maintenance ---- */

/*
 * Recreates the capture of those of these tables, or with NULL of all, whose triggers may have missed
 * changes. Their readers then find a gap.
 */
MUST_CHECK bool capture_renew(Session *source, const NameList *tables, Error *error);
/* Discards the changes that no set needs any more. Writes nothing where there are none. */
MUST_CHECK bool capture_prune(Session *source, Error *error);
/* Stores a checksum of the table's rows, where the engine needs one to notice DDL that changes rows. */
MUST_CHECK bool capture_take_checksum(Session *source, const Name *table, Error *error);

/* ---- Writes that are not to be sent back ---- */

/* Marks the changes of the open transaction as this set's, until it is called with NULL, which must be before
 * the commit. From then on the transaction waits for locks only briefly. */
MUST_CHECK bool capture_set_origin(Session *session, const SetKey *set, Error *error);
/*
 * Records at a replica that its master has rejected the transaction at this position, which is then not
 * pruned. REJECTION_NONE clears the mark.
 */
MUST_CHECK bool capture_mark_rejected(Session *replica, int64_t position, Rejection code, Error *error);

/* ---- Tables ---- */

/*
 * The current name of a registered table, where the engine can follow a rename; else `table->name` is NULL.
 */
MUST_CHECK bool capture_locate_table(Session *source, const Registration *registration, Arena *arena,
                                     Name *table, Error *error);
/* The table whose triggers would make this user's statement fail, as the statement names it; or NULL. */
const char *capture_find_blocking_table(const Session *session, const char *statement, Arena *arena);

/* A cheap text that changes with each captured commit. With `reads_ccd` it also changes whenever a CCD is
 * filled. */
MUST_CHECK bool capture_read_change_marker(Session *source, bool reads_ccd, Arena *arena, const char **marker,
                                           Error *error);

/* Whether a dump seems to be being restored into the source right now. */
MUST_CHECK bool capture_sees_restore(Session *source, bool *restoring, Error *error);

/*
 * Suspends pruning, without writing anything, until the caller closes the session that it returns. That is
 * NULL where the engine has no means for it, or no further connection is to be had.
 */
Session *capture_hold_changes(const Context *ctx, Session *source);
MUST_CHECK bool capture_changes_are_held(Session *source, bool *held, Error *error);

#endif
