/*
 * Keeps a table's captured changes through DDL, where its dialect can vouch for them (dialects/alteration.h).
 *
 * That takes two transactions under the sequencing lock. The first keeps the table's writers out, and so does
 * only what is quick. It leaves the registration unsettled, and nobody reads the changes until the second has
 * committed.
 */
#ifndef DPR_ENGINE_CAPTURE_RESHAPE_H
#define DPR_ENGINE_CAPTURE_RESHAPE_H

#include "engine/capture/install.h"

typedef enum OutcomeKind {
    OUTCOME_KEPT,      /* readers go on */
    OUTCOME_REWRITTEN, /* no change is missing, but readers must compare the table's rows */
    OUTCOME_GAP        /* capture must start anew */
} OutcomeKind;

typedef struct Outcome {
    OutcomeKind kind;
    const char *cause; /* NULL where the shapes say all that is known */
    bool unsettled;    /* reshape_settle() is to follow */
} Outcome;

/* Writes nothing where it finds a gap. */
MUST_CHECK bool reshape_start(const RegisteredTable *registered, Outcome *outcome, Error *error);
MUST_CHECK bool reshape_settle(const RegisteredTable *registered, const char **gap, Error *error);
/*
 * For a replica, which is never reshaped, and has only gained columns: makes its changes since then readable
 * in the columns that it had.
 */
MUST_CHECK bool reshape_settle_old_columns(const RegisteredTable *registered, Error *error);

#endif
