/* One fault after another against a running Apply and Capture, with the checks after each. */
#ifndef TESTS_CHAOS_STORM_H
#define TESTS_CHAOS_STORM_H

#include "tests/chaos/rig.h"

typedef struct {
    int faults;        /* that must strike; 0 for each once at each role, or at one role if it is slow */
    const char *only;  /* the faults whose name holds this; NULL for all */
    bool quick;        /* none that waits for a time-out */
    const char *group; /* for the tally */
} Storm;

/* Ends early at a broken promise. Returns how many faults it has dealt. */
int storm_run(Rig *rig, const Storm *storm);

#endif
