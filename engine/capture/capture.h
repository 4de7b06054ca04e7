/* Capture at one server as a whole, for the commands and for whatever else works outside a set's cycle. */
#ifndef DPR_ENGINE_CAPTURE_CAPTURE_H
#define DPR_ENGINE_CAPTURE_CAPTURE_H

#include "engine/capture/registry.h"

/* ---- What the engine can do ---- */

bool capture_is_supported(const Session *session);
/* Whether it tells which changes belong to one transaction. Otherwise all that commit between two calls of
 * capture_catch_up() count as one. */
bool capture_knows_transactions(const Session *session);
/* Whether the application marks where its transactions end. It may then also have each row count as one. */
bool capture_has_marked_transactions(const Session *session);
/* What applications should know once their database is captured; NULL for nothing. */
const char *capture_caveats(const Session *session);

MUST_CHECK bool capture_read_row_transactions(Session *session, bool *by_row, Error *error);
MUST_CHECK bool capture_set_row_transactions(Session *session, bool by_row, Error *error);

/* ---- Positions ---- */

/* Gives all that has been committed its position. `newest`, which may be NULL, becomes 0 where nothing was
 * ever registered. */
MUST_CHECK bool capture_catch_up(Session *source, int64_t *newest, Error *error);
/* The same, only if a member waits for its start. */
MUST_CHECK bool capture_start_waiting_members(Session *source, Error *error);
/* Begins a transaction in which no other process moves positions, prunes or changes a registration. The
 * caller ends it. */
MUST_CHECK bool capture_lock(Session *source, Error *error);
/* capture_catch_up() in that transaction. */
MUST_CHECK bool capture_catch_up_locked(Session *source, int64_t *newest, Error *error);
/* When the transaction at this position was made. */
MUST_CHECK bool capture_read_time(Session *source, int64_t position, int64_t *time, Error *error);

/* ---- Upkeep ---- */

/* Renews the capture of each of these tables, or with NULL of all, whose triggers may have missed changes.
 * Its readers then find a gap. */
MUST_CHECK bool capture_renew(Session *source, const NameList *tables, Error *error);
/* Discards the changes that no set needs any more. Writes nothing where there are none. */
MUST_CHECK bool capture_prune(Session *source, Error *error);
/* Records the table's rows as they are, where the engine needs that to notice DDL that changes rows. */
MUST_CHECK bool capture_take_checksum(Session *source, const Name *table, Error *error);

/* ---- Writes that are not to be sent back ---- */

/* Marks the changes of the open transaction as this set's, until it is called with NULL, which must be before
 * the commit. From then on the transaction waits for locks only briefly. */
MUST_CHECK bool capture_set_origin(Session *session, const SetKey *set, Error *error);
/* Records at a replica that its master has rejected the transaction at this position, which is then not
 * pruned. REJECTION_NONE takes that back. */
MUST_CHECK bool capture_mark_rejected(Session *replica, int64_t position, Rejection code, Error *error);

/* ---- Tables ---- */

/* What a registered table is called now, where the engine can follow it through a rename; else a name of
 * NULL. */
MUST_CHECK bool capture_locate_table(Session *source, const Registration *registration, Arena *arena,
                                     Name *table, Error *error);
/* The table, as it is typed there, whose triggers would make this statement of the user's fail; or NULL. */
const char *capture_find_blocking_table(const Session *session, const char *statement, Arena *arena);

#endif
