/* The control tables of a control server: sets, their members and their columns. */
#ifndef DPR_CATALOG_CONTROL_H
#define DPR_CATALOG_CONTROL_H

#include "catalog/store.h"

typedef struct Sets {
    SetRow *items;
    size_t count;
} Sets;

typedef struct Members {
    Member *items;
    size_t count;
} Members;

typedef struct MemberColumns {
    MemberColumn *items;
    size_t count;
} MemberColumns;

/* ---- Sets ---- */

/*
 * A NULL qualifier or name matches all. Here and below, the mirror rows of a replica's upload are left out.
 */
MUST_CHECK bool sets_read(Session *control, const char *qualifier, const char *name, Arena *arena, Sets *sets,
                          Error *error);
/* Deletes the set with its members, columns, statements, choices and trail. */
MUST_CHECK bool set_delete(Session *control, const SetRow *set, Error *error);
MUST_CHECK bool set_write_activation(Session *control, const SetRow *set, Activation activation,
                                     Error *error);
/* Writes the names and ids of the set's source and target. */
MUST_CHECK bool set_write_servers(Session *control, const SetRow *set, Error *error);
/* Writes SET_TYPE. Also adds the mirror row of the upload for a two-way set, and deletes it for any other. */
MUST_CHECK bool set_write_type(Session *control, const SetRow *set, Error *error);
MUST_CHECK bool set_write_target_triggers(Session *control, const SetRow *set, Error *error);
MUST_CHECK bool set_write_resolution(Session *control, const SetRow *set, Error *error);
/* Adds an upload's row to the trail, and copies its outcome to the set's mirror row. */
MUST_CHECK bool set_write_upload(Session *control, const TrailRow *row, Error *error);

/* Whether someone other than Apply has changed the set's position. */
bool set_was_edited(const SetRow *set);
/*
 * Requests a refresh by editing the position as an operator would. It counts as an edit even before the first
 * cycle.
 */
MUST_CHECK bool set_order_refresh(Session *control, const SetRow *set, Error *error);
/*
 * Likewise requests that the set continue without a refresh: from `synchpoint`, or with NO_NUMBER from its
 * members' own starts.
 */
MUST_CHECK bool set_order_start(Session *control, const SetRow *set, int64_t synchpoint, Error *error);
/* Locks the set's row until the transaction ends. */
MUST_CHECK bool set_lock(Session *control, const SetRow *set, Error *error);
/*
 * Stores the request in `set`, and marks the edited position as seen. Call it in a transaction, with a row
 * that was read after set_lock(), so that a further edit is not lost.
 */
MUST_CHECK bool set_write_order(Session *control, const SetRow *set, Error *error);
/*
 * Records a successful cycle. Does nothing where the position was edited meanwhile, or another Apply has
 * advanced it.
 */
MUST_CHECK bool set_write_success(Session *control, const SetRow *set, Position position, SetStatus status,
                                  Error *error);
MUST_CHECK bool set_write_failure(Session *control, const SetRow *set, int64_t started, const char *message,
                                  Error *error);

/* Records the row at which the set has stopped; NULLs for none. */
MUST_CHECK bool set_write_blocked_row(Session *control, const SetRow *set, const Name *table, const char *row,
                                      Error *error);

/* ---- The Apply trail ---- */

MUST_CHECK bool trail_clear(Session *control, const char *qualifier, Error *error);
/*
 * Deletes the set's trail rows from before `oldest`, and of those without a refresh all but the newest
 * `most`.
 */
MUST_CHECK bool trail_prune(Session *control, const SetRow *set, int64_t oldest, int64_t most, Error *error);

/* ---- Members ---- */

typedef struct MemberCounts {
    int64_t all;
    int64_t disabled;
    int64_t unseen; /* new or loaded, and without a ticket */
} MemberCounts;

MUST_CHECK bool members_count(Session *control, const SetRow *set, MemberCounts *counts, Error *error);
MUST_CHECK bool members_read(Session *control, const SetRow *set, Arena *arena, Members *members,
                             Error *error);
const Member *members_find(const Members *members, const Name *target);
/* The member's mirror row, for a replica's upload. */
Member member_reverse(const Member *member);
/* Deletes the member with its columns and mirror rows. */
MUST_CHECK bool member_delete(Session *control, const Member *member, Error *error);
/* Also clears the member's ticket, so that Apply treats the state as a new request. */
MUST_CHECK bool member_write_state(Session *control, const Member *member, MemberStatus state, Error *error);
MUST_CHECK bool member_write_skipping(Session *control, const Member *member, Error *error);
MUST_CHECK bool member_write_constraints(Session *control, const Member *member, const char *constraints,
                                         Error *error);
MUST_CHECK bool member_write_column_choice(Session *control, const Member *member, ColumnChoice choice,
                                           Error *error);
MUST_CHECK bool member_write_lineage(Session *control, const Member *member, const char *lineage,
                                     Error *error);
/* Gives the ticket to the set's new and loaded members that have none. */
MUST_CHECK bool members_issue_ticket(Session *control, const SetRow *set, const char *ticket, Error *error);
/* Marks the members with this ticket as in step. */
MUST_CHECK bool members_mark_in_step(Session *control, const SetRow *set, const char *ticket, Error *error);

/* ---- Columns ---- */

/* Each member's columns are adjacent, and in order. */
MUST_CHECK bool member_columns_read(Session *control, const SetRow *set, Arena *arena, MemberColumns *all,
                                    Error *error);
MemberColumns member_columns_of(const MemberColumns *all, const Member *member);
/* Fails where a row is missing, which would silently leave a target column or table out of date. */
MUST_CHECK bool member_columns_check(Session *control, const Members *members, const MemberColumns *all,
                                     Error *error);

/* The columns with this COL_TYPE, of all sets that write to the database with this identity. */
MUST_CHECK bool member_columns_read_by_type(Session *control, ColumnKind type, const char *target_id,
                                            Arena *arena, MemberColumns *columns, Error *error);

/* ---- Choices ---- */

typedef struct ChoiceRows {
    ChoiceRow *items;
    size_t count;
} ChoiceRows;

/* The set's rows of IBMSNAP_SUBS_CHOICE, in order. */
MUST_CHECK bool choices_read(Session *control, const SetKey *set, Arena *arena, ChoiceRows *rows,
                             Error *error);
/* Replaces all of the set's choices. */
MUST_CHECK bool choices_write(Session *control, const SetKey *set, const ChoiceRows *rows, Error *error);

#endif
