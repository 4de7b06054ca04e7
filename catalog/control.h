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

/* A NULL qualifier or name matches every one. Rows for the way up are left out, here and below. */
MUST_CHECK bool sets_read(Session *control, const char *qualifier, const char *name, Arena *arena, Sets *sets,
                          Error *error);
/* With its members, their columns and its trail. */
MUST_CHECK bool set_delete(Session *control, const SetRow *set, Error *error);
MUST_CHECK bool set_write_activation(Session *control, const SetRow *set, Activation activation,
                                     Error *error);
/* The names and identities of its source and target. */
MUST_CHECK bool set_write_servers(Session *control, const SetRow *set, Error *error);
/* A two-way set also gets the row for its way up, and any other loses it. */
MUST_CHECK bool set_write_type(Session *control, const SetRow *set, Error *error);
MUST_CHECK bool set_write_target_triggers(Session *control, const SetRow *set, Error *error);
MUST_CHECK bool set_write_resolution(Session *control, const SetRow *set, Error *error);
/* Adds the row to the trail, and has the set's row for the way up say the same. */
MUST_CHECK bool set_write_way_up(Session *control, const TrailRow *row, Error *error);

/* Whether someone other than Apply has changed the set's position. */
bool set_was_edited(const SetRow *set);
/* Edits the position as an operator would, in a way that counts as an edit even before the first cycle. */
MUST_CHECK bool set_order_refresh(Session *control, const SetRow *set, Error *error);
/* Likewise: the set is to go on without a refresh from `synchpoint`, or with NO_NUMBER from its members' own
 * starts. */
MUST_CHECK bool set_order_start(Session *control, const SetRow *set, int64_t synchpoint, Error *error);
/*
 * Writes `set`'s order, and takes the position as seen. Call it in a transaction, on a row that was read
 * after set_lock(), so that a further edit is not lost.
 */
MUST_CHECK bool set_lock(Session *control, const SetRow *set, Error *error);
MUST_CHECK bool set_write_order(Session *control, const SetRow *set, Error *error);
/* Does nothing where the position was edited meanwhile, or another Apply has got further. */
MUST_CHECK bool set_write_success(Session *control, const SetRow *set, Position position, SetStatus status,
                                  Error *error);
MUST_CHECK bool set_write_failure(Session *control, const SetRow *set, int64_t started, const char *message,
                                  Error *error);

/* The row that it has stopped at; NULLs for none. */
MUST_CHECK bool set_write_blocker(Session *control, const SetRow *set, const Name *table, const char *row,
                                  Error *error);

MUST_CHECK bool trail_clear(Session *control, const char *qualifier, Error *error);
/* Removes the set's rows from before `oldest`, and of those that record plain cycles all but the newest
 * `most`. */
MUST_CHECK bool trail_prune(Session *control, const SetRow *set, int64_t oldest, int64_t most, Error *error);

typedef struct MemberCounts {
    int64_t all;
    int64_t disabled;
    int64_t unseen; /* new or loaded, and without a ticket */
} MemberCounts;

MUST_CHECK bool members_count(Session *control, const SetRow *set, MemberCounts *counts, Error *error);
MUST_CHECK bool members_read(Session *control, const SetRow *set, Arena *arena, Members *members,
                             Error *error);
const Member *members_find(const Members *members, const Name *target);
/* The row for a replica's way up. */
Member member_reverse(const Member *member);
/* With its columns, and those of its way up. */
MUST_CHECK bool member_delete(Session *control, const Member *member, Error *error);
/* Takes its ticket away too, so that the state counts as a new order. */
MUST_CHECK bool member_write_state(Session *control, const Member *member, MemberStatus state, Error *error);
MUST_CHECK bool member_write_skipping(Session *control, const Member *member, Error *error);
MUST_CHECK bool member_write_lineage(Session *control, const Member *member, const char *lineage,
                                     Error *error);
/* Gives the ticket to the set's new and loaded members that have none. */
MUST_CHECK bool members_issue_ticket(Session *control, const SetRow *set, const char *ticket, Error *error);
/* Those that hold the ticket are in step. */
MUST_CHECK bool members_redeem_ticket(Session *control, const SetRow *set, const char *ticket, Error *error);

/* Those of one member stand together, in order. */
MUST_CHECK bool member_columns_read(Session *control, const SetRow *set, Arena *arena, MemberColumns *all,
                                    Error *error);
MemberColumns member_columns_of(const MemberColumns *all, const Member *member);
/* Fails where a lost row would leave a column or a whole table of the target behind, without a word. */
MUST_CHECK bool member_columns_check(Session *control, const Members *members, const MemberColumns *all,
                                     Error *error);

/* The columns with this COL_TYPE, of all sets that write to the database with this identity. */
MUST_CHECK bool member_columns_read_by_type(Session *control, ColumnKind type, const char *target_id,
                                            Arena *arena, MemberColumns *columns, Error *error);

typedef struct ChoiceRows {
    ChoiceRow *items;
    size_t count;
} ChoiceRows;

/* In order. */
MUST_CHECK bool choices_read(Session *control, const SetKey *set, Arena *arena, ChoiceRows *rows,
                             Error *error);
/* In the place of all that the set has. */
MUST_CHECK bool choices_write(Session *control, const SetKey *set, const ChoiceRows *rows, Error *error);

#endif
