/*
 * Takes a source table back to the synchpoint of its target, so that the two can be compared while the source
 * is written and however far Apply is behind.
 *
 * The target's rows commit with its progress row, so one snapshot there shows rows that must be the source's
 * as of that row's synchpoint p. The source's snapshot is taken afterwards, and so holds every change up to
 * p. A change commits with its row in the change table, so the same snapshot also shows exactly the later
 * changes that it holds: those of the units after p, and those that have no unit yet. As a sum of rows,
 *
 *     the table at p = the table now - their after images + their before images
 *
 * in any order, with or without a key, and through any filter or expression of the row. That is Apply's own
 * sum, backwards. No row is skipped for being busy, so damage to a busy row is found like any other.
 * rewind_find_gaps() checks that none of these changes was pruned or went unrecorded.
 *
 * A CCD has no before images, and a replica has changes of its own. There the keys that have changed since
 * are ignored: the next cycle writes each of them whole, whatever the target has, and all others are as at p.
 *
 * A repair locks the progress row, so p cannot move, and makes the target the source as of p. That is the
 * state which Apply's next block expects, also one that it has fetched already. So nothing is doubled or
 * lost.
 */
#ifndef DPR_ENGINE_VERIFY_REWIND_H
#define DPR_ENGINE_VERIFY_REWIND_H

#include "catalog/control.h"
#include "engine/capture/inspect.h"
#include "engine/verify/compare.h"
#include "engine/write/write_set.h"

/* One attempt to compare the members of a set. */

typedef struct SetComparison SetComparison;

/* A member to compare. It is the `context` of its ComparedTable. */
typedef struct ComparedMember {
    SetComparison *attempt;
    ComparedTable compared;
    const Member *member;
    MemberPlan plan;
    int64_t from;    /* its captured changes are read from here on */
    SourceTable ccd; /* its internal CCD, if that has changes that capture has pruned; else `table` is NULL */
    SourceTable own; /* a replica's table as a source of changes; else `table` is NULL */
    int64_t own_from;
    const char *lineage; /* of its source's columns, as `plan` has them */
    bool is_compared;
    bool is_altered;   /* its source was, and no cycle has seen that yet */
    bool awaits_apply; /* it was set aside because of DDL that the next cycles will follow */
} ComparedMember;

struct SetComparison {
    Subscription subscription; /* its source becomes the session that has the snapshot */
    Arena *arena;
    Arena range_arena; /* what `source` holds after rewind_check_range() */
    bool in_ranges;
    bool may_wait;        /* for a running Apply to follow DDL */
    bool locks_progress;  /* so that Apply may be unable to */
    ProgressRow progress; /* read in the target's snapshot */
    Members members;
    MemberColumns columns;
    Inspection source;
    struct {
        ComparedMember **items;
        size_t count;
    } compared;
    bool maybe_pruned; /* changes are gone, perhaps pruned by an Apply between the two snapshots */
};

/* Whether the member has no outcome yet. */
static inline bool compared_member_is_pending(const ComparedMember *item)
{
    return item->compared.result.outcome == OUTCOME_EQUAL;
}

/* Gives the member an outcome without comparing its rows. */
static inline void compared_member_set_aside(ComparedMember *item, Outcome outcome, const char *reason)
{
    item->compared.result.outcome = outcome;
    item->compared.result.reason = reason;
}

/* The DiffSetup.adjust for members: takes the source's side back to the target's synchpoint. */
MUST_CHECK bool rewind_diff(Diff *diff, Error *error);
/* Their DiffSetup.adjust_target: ignores a replica's own changes, and checks that the synchpoint has stayed.
 */
MUST_CHECK bool rewind_check_target(Diff *diff, Error *error);
/* Their DiffSetup.check_range: as rewind_find_gaps(), for one member in a later snapshot of the source. */
MUST_CHECK bool rewind_check_range(Diff *diff, Error *error);

/* After a repair has written a replica's rows: fails as ERROR_BUSY where its application has changed one of
 * them since it was compared. */
MUST_CHECK bool rewind_check_concurrent_writes(ComparedMember *item, const WriteSet *write_set, Error *error);

/*
 * Sets aside each member for which the source's snapshot lacks changes since the target's synchpoint. These
 * are the gaps that a cycle looks for, but this writes nothing. Call it in both snapshots, with the control
 * rows read.
 */
MUST_CHECK bool rewind_find_gaps(SetComparison *attempt, Error *error);

#endif
