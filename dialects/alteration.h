/*
 * What DDL has done to a captured table since its triggers were made.
 *
 * Where the dialect can vouch for the changes, the change table is kept and reshaped: all its rows then look
 * as if the table had always had today's columns. So a reader at any position alters its target and reads on.
 */
#ifndef DPR_DIALECTS_ALTERATION_H
#define DPR_DIALECTS_ALTERATION_H

#include "dialects/dialect.h"

/* A captured column, whether it has changed or not, or one that was dropped now or earlier. */
typedef struct AlteredColumn {
    const char *was;          /* its name when the triggers were made; NULL if it is new */
    const char *was_declared; /* its type then */
    const char *old_after;    /* its columns in the change table as that is; NULL if it is new */
    const char *old_before;
    const char *mark;     /* as `locate` gave it, or empty */
    const Column *column; /* at the source now; NULL if it was dropped */
    /*
     * Its columns in the reshaped change table. Those of a dropped column keep their values under private
     * names, or are removed where these are NULL.
     */
    const char *after;
    const char *before;
    bool doubtful; /* it is new, and the engine cannot tell it from a renamed one */

    /* From `examine`, for a new column: SQL for its value in all older rows; NULL where that is unknown. */
    const char *fill;
} AlteredColumn;

struct Alteration {
    const Table *table; /* as it is now; NULL in `settle` */
    const Recording *recording;
    struct {
        AlteredColumn *items;
        size_t count;
    } columns;
    bool differs[SHAPE_PARTS]; /* between the stored shape and the present one */
    bool hidden;               /* there was an ALTER that the definition does not show */
    bool feeds_sums;           /* a change aggregate reads the table, and no comparison could repair it */
    const char *old_details;   /* of those two shapes; NULL where they have none */
    const char *details;

    /* From `survey` or `examine`. Each is a cause for a message, or NULL. */
    const char *gap;       /* changes may be missing, so capture must start anew */
    const char *rewritten; /* no change is missing, but the DDL may have changed values itself */

    /* From `examine`, for `settle`: an IBMSNAP_INTENTSEQ that parts the old triggers' rows from the new. */
    int64_t boundary;
};

#endif
