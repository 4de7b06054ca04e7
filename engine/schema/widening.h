/* Whether a target's column must get another type to hold what its source now can. It is never narrowed. */
#ifndef DPR_ENGINE_SCHEMA_WIDENING_H
#define DPR_ENGINE_SCHEMA_WIDENING_H

#include "base/table.h"

typedef enum Widening {
    WIDENING_NONE,
    WIDENING_EQUAL, /* as far as the neutral types can tell */
    WIDENING_WANTED,
    WIDENING_BOTH /* neither holds the other, and `both` does */
} Widening;

Widening widening_judge(const Column *present, const Column *wanted, Type *both);

#endif
