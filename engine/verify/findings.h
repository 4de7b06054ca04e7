/* What a verification has found: a result for each table, and its differing rows in a spool. */
#ifndef DPR_ENGINE_VERIFY_FINDINGS_H
#define DPR_ENGINE_VERIFY_FINDINGS_H

#include "engine/mapping/mapping.h"

typedef enum DifferenceKind {
    DIFFERENCE_MISSING, /* only the source has the row */
    DIFFERENCE_EXTRA,
    DIFFERENCE_CHANGED,
    DIFFERENCE_KINDS
} DifferenceKind;

typedef enum Outcome {
    OUTCOME_EQUAL,
    OUTCOME_DIFFERS,
    OUTCOME_REPAIRED,
    OUTCOME_NO_TARGET,
    OUTCOME_NOT_IN_STEP, /* the member needs a load, so its expected rows are unknown */
    OUTCOME_PENDING,     /* a waiting source change will rewrite all its rows */
    OUTCOME_INCOMPARABLE /* the target is not meant to be a copy of the source */
} Outcome;

/* The result for one table. */
typedef struct Comparison {
    const char *set; /* QUALIFIER/SET; NULL outside one */
    const char *table;
    const Mapping *mapping; /* set where the rows were compared */
    Outcome outcome;
    const char *reason; /* why they were not compared; or NULL */
    const char *remedy; /* a command that fixes that; or NULL */
    int64_t synchpoint; /* the position that was compared; or NO_NUMBER */
    int64_t backlog;    /* the number of source changes after that position */
    int64_t source_rows;
    int64_t counts[DIFFERENCE_KINDS];
    int64_t skipped;   /* rows that differ because they were skipped on purpose */
    int64_t unsettled; /* rows that differ, and that the next cycle writes anyway */
    int64_t found;     /* differences, each of which may stand for several equal rows */
    int64_t listed;    /* how many of those are in the spool, at `range` */
    SpoolRange range;
} Comparison;

typedef struct Difference {
    DifferenceKind kind;
    int64_t rows;
    const Value *source; /* NULL for an extra row */
    const Value *target; /* NULL for a missing one */
    const bool *differs; /* for each column of a changed row; filled in by findings_each() */
} Difference;

typedef struct Findings {
    Arena arena;
    int64_t most_listed; /* for each table */
    struct {
        Comparison *items;
        size_t count;
    } tables;
    Spool spool;
} Findings;

Findings findings_make(int64_t most_listed);
void findings_free(Findings *findings);

/* Counts the difference, and lists it if there is room. Only the newest comparison can be added to. */
MUST_CHECK bool findings_add(Findings *findings, Comparison *comparison, const Difference *difference,
                             Error *error);
/* NULL where that table has no result yet. */
Comparison *findings_find(const Findings *findings, const char *set, const char *table);
/* Stores the result, replacing an earlier one for the same table. */
void findings_put(Findings *findings, const Comparison *comparison);

/* The difference is valid until the visitor returns. */
typedef bool DifferenceVisitor(void *context, const Comparison *comparison, const Difference *difference,
                               Error *error);
MUST_CHECK bool findings_each(const Findings *findings, const Comparison *comparison,
                              DifferenceVisitor *visit, void *context, Error *error);

/* Whether the target differs from what it should hold, or may do so. */
bool comparison_is_finding(const Comparison *comparison);
/* How two rows of this mapping are compared. Metadata columns, such as a CCD's, are left out. */
NetRules comparison_rules(const Mapping *mapping, Arena *arena);
/*
 * Whether the target may store this column's values in another storage class than they are read in, while
 * neither side's type says how to compare them. For example, a computed 8.0 becomes 8 where types are only
 * hints.
 */
bool comparison_coerces(const Mapping *mapping, size_t column);
/* For such a column, turns a source value into what the target stores for it. */
void comparison_coerce(const Mapping *mapping, size_t column, Value *value, Arena *arena);

#endif
