/* One fault after another against a running Apply and Capture, with the checks after each. */
#ifndef TESTS_CHAOS_RANDOM_FAULTS_H
#define TESTS_CHAOS_RANDOM_FAULTS_H

#include "tests/chaos/cluster.h"

typedef struct {
    int faults; /* how many to inject; 0 for each fault once at each role, or at one role if it is slow */
    const char *only;  /* the faults whose name holds this; NULL for all */
    bool quick;        /* leaves out the faults that wait for a time-out */
    const char *group; /* the group of counters that the faults are added to */
} RandomFaults;

/* Ends early when a guarantee is violated. Returns how many faults it has injected. */
int random_faults_run(Cluster *cluster, const RandomFaults *options);

#endif
