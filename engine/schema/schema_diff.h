/*
 * Finds how the columns of a source table have changed since a member was last made to match it. It compares
 * the lineage stored with the member with the one stored with the registration, and writes nothing.
 */
#ifndef DPR_ENGINE_SCHEMA_SCHEMA_DIFF_H
#define DPR_ENGINE_SCHEMA_SCHEMA_DIFF_H

#include "base/table.h"
#include "engine/capture/lineage.h"
#include "engine/capture/registry.h"

/* One source column that the member replicates, or is about to. It may also be unchanged. */
typedef struct ColumnChange {
    const char *was;      /* its old name at the source; NULL if it is new */
    const Column *from;   /* the source column now; NULL if it was dropped */
    const char *old_name; /* the target's column that holds its values; NULL where it is new */
    const char *name;     /* the target's column that is to hold them */
    const char *cast;
    bool is_key;
    bool before;      /* the target's column holds the before image */
    const char *fill; /* of a new column, as in the lineage; NULL where that does not hold for this target */
    bool added;       /* this run has added the target's column */
    bool retypes_later; /* its old values do not convert, so it gets its new type only after the load */
    bool stale;         /* the target's rows lack their values in it, until they are loaded */
    /* Of a dropped column whose values a history has yet to get: its name in the change table. Else NULL. */
    const char *kept;
} ColumnChange;

/* In a member's lineage, in the place of the declared type of a column that `retypes_later`. */
#define TYPE_PENDING "(pending)"

typedef struct ColumnChanges {
    ColumnChange *items;
    size_t count;
} ColumnChanges;

typedef struct SchemaDiff {
    const Subscription *subscription;
    Arena *arena;
    MemberRows rows;
    SourceTable source;
    Lineage earlier; /* the member's; empty if it has none */
    Lineage now;
    int64_t position;           /* of the set; NO_NUMBER before its first load */
    bool reloads;               /* the source has a gap or a rewrite after that position */
    const char *label;          /* of the target table */
    Table *to;                  /* the target table; NULL if it is missing */
    CapturedColumns old_images; /* the columns of `earlier`, with the names that their before images had */
    ColumnChanges changes;
    TextList renames; /* the --rename options that apply to the table */
    TextList notices; /* for the user */
} SchemaDiff;

/* Describes the target table. The diff has no source and no changes yet. */
MUST_CHECK bool schema_diff_start(const Subscription *subscription, const MemberRows *rows, Arena *arena,
                                  SchemaDiff *diff, Error *error);
/*
 * Describes the source table, and fills in `changes`. If the engine cannot tell a rename from a drop and an
 * add, it compares the values at source and target. Fails with ERROR_BUSY if the table was altered again
 * meanwhile.
 */
MUST_CHECK bool schema_diff_find(SchemaDiff *diff, Registered origin, int64_t position, Error *error);
/*
 * Returns a ColumnChange for each of the member's columns that copies a source column, which says what has
 * become of it in `source`. Columns that are new at the source are not listed. It needs no server.
 */
ColumnChanges schema_diff_match_columns(const MemberColumns *columns, const Lineage *earlier,
                                        const Lineage *now, const Table *source, Arena *arena);
/* Reads the definition of the target table again. */
MUST_CHECK bool schema_diff_describe_target(SchemaDiff *diff, Error *error);

/* Finds a column of `table` by name, as a mapping would. Returns NULL if there is none. */
Column *schema_diff_target_column(const SchemaDiff *diff, const Table *table, const char *name);
/* Returns the name that dpr would give a source column at the target. */
const char *schema_diff_target_name(const SchemaDiff *diff, const char *name);
/* Returns the current name of a source column of the earlier lineage, or NULL if it was dropped. */
const char *schema_diff_new_name(const SchemaDiff *diff, const char *was);
/* The same for the name of a before image. Sets `known` if the earlier lineage had a column with that one. */
const char *schema_diff_new_before_name(const SchemaDiff *diff, const char *was, bool *known);
/* What the member's row for this change names. NULL if it gets no row. */
const char *schema_diff_expression(const SchemaDiff *diff, const ColumnChange *change);
/* Tells whether one of the changes is for this source column. */
bool schema_diff_has_column(const SchemaDiff *diff, const Column *from);
bool schema_diff_is_rename(const ColumnChange *change);
/* Tells whether dpr may alter the target table. */
bool schema_diff_may_alter(const SchemaDiff *diff);
/*
 * Returns a condition for the rows in which the column is neither NULL nor its default. A column that was
 * only just added has no such rows.
 */
const char *schema_diff_non_default_condition(const Session *session, const Column *column, Arena *arena);
void schema_diff_add_notice(SchemaDiff *diff, const char *format, ...) PRINTF_LIKE(2, 3);

/* Decides whether a target column needs a wider type to hold the values of its source. It needs no server. */

typedef enum Widening {
    WIDENING_NONE,
    WIDENING_EQUAL, /* the types hold the same values, as far as dpr can tell */
    WIDENING_WANTED,
    WIDENING_BOTH,      /* neither type holds the other; `both` is one that holds both */
    WIDENING_IMPOSSIBLE /* no type does, so the column must stay as it is */
} Widening;

/* `present` is the target's column, and `wanted` is the column that dpr would create today. */
Widening widening_needed(const Column *present, const Column *wanted, Type *both);

/* The same for a column whose present values no load will write again, as in a history. It never asks for a
 * conversion that could change one of them. */
Widening widening_keeping_values(const Column *present, const Column *wanted, Type *both);

#endif
