/* dpr verify: compares tables row by row, and mends the rows that differ. */
#ifndef DPR_ENGINE_VERIFY_VERIFY_H
#define DPR_ENGINE_VERIFY_VERIFY_H

#include "engine/load/table_selection.h"
#include "engine/verify/findings.h"
#include "engine/verify/rewind.h"

typedef struct SetChoice {
    const char *control; /* NULL for *LOCAL */
    const char *qualifier;
    const char *set;             /* NULL for all */
    TextList tables;             /* the members' targets; empty for all */
    bool skips;                  /* a row that does not fit is no difference, whatever its member says */
    TriggerMode target_triggers; /* for a repair; unset for each set's own */
} SetChoice;

/* The findings hold what was found before a failure too. They point into the context. */

/* The tables as they are now. A repair is one transaction, and is refused for a table that a set writes. */
MUST_CHECK bool verify_tables(Context *ctx, const Choice *choice, bool repair, Findings *findings,
                              Error *error);
/* The members of sets, each as of its set's synchpoint. A set that fails does not hold up the others. */
MUST_CHECK bool verify_sets(Context *ctx, const SetChoice *choice, bool repair, Findings *findings,
                            Error *error);

/* Plans the members of a set for a comparison, and sets aside those that are no copy of their source. */

/* Reads the control rows of the set and of its source. `version` changes with all that plans rest on. */
MUST_CHECK bool attempt_read(SetComparison *attempt, Digest *version, Error *error);
/* Adds a candidate for the member. Not in a snapshot, for typing an expression may have to write. */
MUST_CHECK bool attempt_add_member(SetComparison *attempt, const Member *member, Error *error);

#endif
