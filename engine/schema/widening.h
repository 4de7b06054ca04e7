/* Decides whether a target column needs a wider type to hold the values of its source. It needs no server. */
#ifndef DPR_ENGINE_SCHEMA_WIDENING_H
#define DPR_ENGINE_SCHEMA_WIDENING_H

#include "base/table.h"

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
