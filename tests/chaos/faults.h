/* What a storm does to a running replication. */
#ifndef TESTS_CHAOS_FAULTS_H
#define TESTS_CHAOS_FAULTS_H

#include "tests/chaos/rig.h"

typedef enum {
    AT_DPR,
    AT_SITE,  /* of each role */
    AT_SERVER /* likewise, but not a SQLite file */
} Aim;

typedef struct {
    const char *name;
    Aim aim;
    int weight;     /* how often it comes, beside the others */
    bool is_slow;   /* it waits for a time-out */
    bool refreshes; /* it needs a refresh to be under way */
    /* Does the harm, and undoes what dpr cannot get over by itself. False where it has hit nothing. */
    bool (*strike)(Rig *rig, Site *site);
} Fault;

extern const Fault faults[];
extern const size_t fault_count;

/* Starts Apply and Capture, where they have been killed or have failed to start. */
void start_services(Rig *rig);

#endif
