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
 * sum, backwards. No row is passed over for being busy, so damage to a busy row is found like any other.
 * gaps.h sees that none of these changes was pruned or went unrecorded.
 *
 * A CCD has no before images, and a replica has changes of its own. There the keys that have changed since
 * are held: the next cycle writes each of them whole, whatever the target has, and all others are as at p.
 *
 * A repair holds the progress row, so p cannot move, and makes the target the source as of p. That is the
 * state which Apply's next block expects, also one that it has fetched already. So nothing is doubled or
 * lost.
 */
#ifndef DPR_ENGINE_VERIFY_REWIND_H
#define DPR_ENGINE_VERIFY_REWIND_H

#include "catalog/control.h"
#include "engine/capture/inspect.h"
#include "engine/verify/compare.h"
#include "engine/write/write_set.h"

/* One attempt to compare the members of a set: what its parts share. */

typedef struct SetComparison SetComparison;

/* A member, whose subject's context it is. */
typedef struct ComparedMember {
    SetComparison *attempt;
    ComparedTable subject;
    const Member *member;
    MemberPlan plan;
    int64_t from; /* its captured changes are read from here on */
    SourceTable
        ccd; /* its internal CCD, where that has changes which were pruned elsewhere; else it has no table */
    SourceTable own; /* of a replica: its table as a source; else it has no table */
    int64_t own_from;
} ComparedMember;

struct SetComparison {
    Subscription subscription; /* its source becomes the session that has the snapshot */
    Arena *arena;
    ProgressRow progress; /* as the target's rows stand */
    Members members;
    MemberColumns columns;
    Inspection source;
    struct {
        ComparedMember **items;
        size_t count;
    } candidates;
    bool outrun; /* something is gone that an Apply may have pruned between the two snapshots */
};

static inline bool candidate_is_open(const ComparedMember *candidate)
{
    return candidate->subject.result.outcome == OUTCOME_EQUAL;
}

static inline void candidate_set_aside(ComparedMember *candidate, Outcome outcome, const char *reason)
{
    candidate->subject.result.outcome = outcome;
    candidate->subject.result.reason = reason;
}

/* The `adjust` of a setup whose subjects are candidates. */
MUST_CHECK bool rewind_diff(Diff *diff, Error *error);

/* After a repair has written a replica's rows: fails as ERROR_BUSY where its application has changed one of
 * them since it was compared. */
MUST_CHECK bool rewind_check_unraced(ComparedMember *candidate, const WriteSet *write_set, Error *error);

/*
 * Decides for each member whether the source's snapshot has every change since the target's synchpoint. These
 * are the gaps that a cycle looks for, but nothing is sequenced, renewed or written.
 */

/* In both snapshots, after attempt_read(). Sets aside the candidates that cannot be compared. */
MUST_CHECK bool gaps_find(SetComparison *attempt, Error *error);

#endif
