/*
 * dpr verify: compares tables row by row, and repairs the rows that differ. After a failure, the findings
 * hold what was found before it. They point into the context.
 */
#ifndef DPR_ENGINE_VERIFY_VERIFY_H
#define DPR_ENGINE_VERIFY_VERIFY_H

#include "engine/load/table_selection.h"
#include "engine/verify/findings.h"

typedef struct SetChoice {
    const char *control; /* NULL for *LOCAL */
    const char *qualifier;
    const char *set; /* NULL for all */
    TextList tables; /* the members' targets; empty for all */
    bool skips;      /* a row that the target cannot hold is no difference, whatever its member says */
    TriggerMode target_triggers; /* for a repair; unset for each set's own */
} SetChoice;

MUST_CHECK bool set_choice_list(Context *ctx, const SetChoice *table_selection, TextList *names,
                                Error *error);
/* Fails unless each of the choice's tables is `named`, as a member of one of its sets. */
MUST_CHECK bool set_choice_check_named(const SetChoice *table_selection, const bool *named, Error *error);

/*
 * Compares the tables as they are now. A repair is one transaction, and is refused for a table that a set
 * writes.
 */
MUST_CHECK bool verify_tables(Context *ctx, const TableSelection *table_selection, bool repair,
                              Findings *findings, Error *error);
/*
 * Compares the members of sets, each as of its set's synchpoint. A set that fails does not stop the others.
 */
MUST_CHECK bool verify_sets(Context *ctx, const SetChoice *table_selection, bool repair, Findings *findings,
                            Error *error);

#endif
