/*
 * The rows of one member in a load in ranges, and how they are kept right while the source changes: through
 * changes of rows, and through DDL. range_load.h says when they are read.
 */
#ifndef DPR_ENGINE_APPLY_STAGED_MEMBER_H
#define DPR_ENGINE_APPLY_STAGED_MEMBER_H

#include "engine/apply/state.h"
#include "engine/load/key_ranges.h"
#include "engine/staged_rows.h"

typedef enum ReadMethod {
    READ_IN_RANGES, /* of its key; each key that has changed since then gets its last change */
    READ_AT_ONCE,   /* in a snapshot at an exact position; the changes since then are added up */
    READ_AT_END     /* in the load's last snapshot, as it has no changes that could bring it up to date */
} ReadMethod;

typedef struct StagedMember {
    Name target;
    int failures; /* how often its changes did not fit its rows */
    bool whole;   /* its key has turned out not to be one that can be split */

    /* For the present attempt. `state` is NULL where the member is not to be loaded. */
    const MemberState *state;
    ReadMethod method;
    TextList key;           /* of the source table */
    const Mapping *mapping; /* the member's columns, and then those of the key that it lacks */

    /* What has been read. */
    Arena arena;
    const char *query;   /* all that decides which rows these are */
    TextList columns;    /* for each, all that decides its values */
    TextList column_ids; /* of the table's lineage */
    StagedRows rows;
    int64_t from;   /* the rows have all changes up to here; NO_NUMBER before the first is read */
    TextList bound; /* where the last range has ended */
    RangePace pace;
    bool complete;
} StagedMember;

/* Starts an attempt. It keeps the rows of earlier ones if they are still right, with the table's new columns.
 */
MUST_CHECK bool staged_member_plan(StagedMember *member, const MemberState *state, Stage *stage, Arena *arena,
                                   Error *error);
/* The table is to be read from its start. */
void staged_member_discard(StagedMember *member);
/*
 * Where the rows cannot be brought up to date: discards them, and fails as ERROR_BUSY. After the second time,
 * the member is read at the end.
 */
bool staged_member_fail(StagedMember *member, const char *cause, Error *error);
/* The same for a key with a NULL, which identifies no row. The member is then read at the end. */
bool staged_member_fail_null_key(StagedMember *member, Error *error);
void staged_member_free(StagedMember *member);

/* Adds the rows of `mapping`, which is the member's or differs only in its condition or its metadata. */
MUST_CHECK bool staged_member_read(StagedMember *member, Session *reader, const Mapping *mapping,
                                   const Limits *limits, Error *error);
/* After a range has been read. An empty bound completes the table. */
void staged_member_set_bound(StagedMember *member, const TextList *bound);
/* Brings the rows to the source's `end`. `session` is in a transaction. */
MUST_CHECK bool staged_member_catch_up(StagedMember *member, const ChangeSource *source, Session *session,
                                       Arena *arena, Error *error);
/* Makes the load's mapping read these rows, with its own metadata. */
MUST_CHECK bool staged_member_hand_over(StagedMember *member, Mapping *load, Arena *arena, Error *error);

#endif
