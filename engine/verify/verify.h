/* dpr verify: compares tables row by row, in bounded memory. Equal data on two engines is equal; no collation
 * decides. */
#ifndef DPR_ENGINE_VERIFY_VERIFY_H
#define DPR_ENGINE_VERIFY_VERIFY_H

#include "engine/load/routes.h"

typedef enum DifferenceKind {
    DIFFERENCE_MISSING, /* only the source has the row */
    DIFFERENCE_EXTRA,
    DIFFERENCE_CHANGED,
    DIFFERENCE_KINDS
} DifferenceKind;

typedef struct Comparison {
    const char *table;
    bool table_missing;
    int64_t source_rows;
    int64_t skipped; /* of these, how many differ because --skip-bad-rows has left them out */
    int64_t counts[DIFFERENCE_KINDS];
} Comparison;

/* What they are given lasts until they return. */
typedef struct Verifier {
    void *context;
    void (*difference)(void *context, const char *table, DifferenceKind kind, const char *key, int64_t rows);
    void (*compared)(void *context, const Comparison *comparison);
} Verifier;

MUST_CHECK bool verify_run(Workspace *workspace, const Choice *choice, const Verifier *verifier,
                           Error *error);

#endif
