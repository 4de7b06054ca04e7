/* The faults that a random test injects into a running replication. */
#ifndef TESTS_CHAOS_FAULTS_H
#define TESTS_CHAOS_FAULTS_H

#include "tests/chaos/cluster.h"

typedef enum {
    AT_DPR,
    AT_SITE,  /* at the database of each role */
    AT_SERVER /* at the database of each role, unless it is a SQLite file */
} FaultScope;

/* All but the first come only when dpr has recovered from the fault before. */
typedef enum {
    ANY_TIME,
    SLOW,         /* it waits for a time-out */
    IN_A_REFRESH, /* it needs a refresh to be under way */
    WITH_DDL      /* it makes schema changes */
} FaultTiming;

typedef struct {
    const char *name;
    FaultScope scope;
    int weight; /* how often it comes, beside the others */
    FaultTiming timing;
    /* Injects the fault, and undoes what dpr cannot recover from by itself. False where it hit nothing. */
    bool (*inject)(Cluster *cluster, Site *site);
} Fault;

extern const Fault faults[];
extern const size_t fault_count;

/* Starts Apply and Capture, where they have been killed or have failed to start. */
void start_services(Cluster *cluster);

#endif
