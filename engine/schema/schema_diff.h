/* How a member's source table has moved away from what the member was made to fit. Nothing is written. */
#ifndef DPR_ENGINE_SCHEMA_SCHEMA_DIFF_H
#define DPR_ENGINE_SCHEMA_SCHEMA_DIFF_H

#include "base/table.h"
#include "engine/capture/lineage.h"
#include "engine/capture/registry.h"
#include "engine/mapping/member_plan.h"

/* One source column that the member carries, or is to. */
typedef struct ColumnChange {
    const char *was;      /* its name at the source; NULL where it is new */
    const Column *from;   /* as it is there now; NULL where it is gone */
    const char *old_name; /* the target's column that holds its values; NULL where it is new */
    const char *name;     /* the one that is to hold them */
    const char *cast;
    bool is_key;
} ColumnChange;

typedef struct SchemaDiff {
    const Subscription *subscription;
    Arena *arena;
    MemberRows rows;
    SourceTable source;
    Lineage earlier; /* empty where the member has none */
    Lineage now;
    const char *label; /* of the target table */
    Table *to;         /* NULL where that is missing */
    struct {
        ColumnChange *items;
        size_t count;
    } changes;
    TextList renames; /* the rules of --rename that its table is under */
    TextList notices; /* for the user */
} SchemaDiff;

/* With no source, and no changes yet. */
MUST_CHECK bool schema_diff_start(const Subscription *subscription, const MemberRows *rows, Arena *arena,
                                  SchemaDiff *diff, Error *error);
/* Gives a column change to each of the member's plain columns. Fails as ERROR_BUSY where the table was
 * altered again.
 */
MUST_CHECK bool schema_diff_find(SchemaDiff *diff, Registered origin, Error *error);
MUST_CHECK bool schema_diff_describe_target(SchemaDiff *diff, Error *error);

/* By its name as a mapping would match it; or NULL. */
Column *schema_diff_target_column(const SchemaDiff *diff, const Table *table, const char *name);
/* The target's name for a source column, where dpr chooses it. */
const char *schema_diff_target_name(const SchemaDiff *diff, const char *name);
/* What a source column of the earlier lineage is called now; NULL where it is gone. */
const char *schema_diff_new_name(const SchemaDiff *diff, const char *was);
bool schema_diff_carries(const SchemaDiff *diff, const Column *from);
bool column_change_is_renamed(const ColumnChange *change);
/* Whether the target's table is dpr's to alter. */
bool schema_diff_may_alter(const SchemaDiff *diff);
void schema_diff_add_notice(SchemaDiff *diff, const char *format, ...) PRINTF_LIKE(2, 3);

/*
 * Tells a renamed column from one that was dropped while another was added, where the source's engine cannot.
 * Taking a drop for a rename would overwrite what the target has kept, so it takes evidence: the values.
 */

/* Whether the source's new column is the one that is gone. Reads that column of both tables. */
MUST_CHECK bool rename_detect(const SchemaDiff *diff, const ColumnChange *gone, const Column *candidate,
                              bool *alike, Error *error);
/* A condition for the rows whose value is neither NULL nor the default, as that of a new column would be. */
const char *rename_evidence_condition(const Session *session, const Column *column, Arena *arena);

/* Whether a target's column must get another type to hold what its source now can. It is never narrowed. */

typedef enum Widening {
    WIDENING_NONE,
    WIDENING_EQUAL, /* as far as the neutral types can tell */
    WIDENING_WANTED,
    WIDENING_BOTH /* neither holds the other, and `both` does */
} Widening;

Widening widening_needed(const Column *present, const Column *wanted, Type *both);

#endif
