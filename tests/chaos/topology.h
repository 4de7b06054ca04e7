/* Which engines hold the three roles, and the options that a run is made with. */
#ifndef TESTS_CHAOS_TOPOLOGY_H
#define TESTS_CHAOS_TOPOLOGY_H

#include "tests/chaos/shared_state.h"
#include "tests/support/engine.h"

typedef struct {
    const Engine *engines[ROLES];
    Role control_at;     /* CONTROL where the control tables have a database of their own */
    bool shares_hosts;   /* databases of one engine are in one server */
    bool odbc;           /* in the place of the native transports */
    bool journal;        /* SQLite files are not in WAL mode */
    bool base_aggregate; /* which makes its set read a snapshot in each cycle */
    bool enhanced;       /* the level of conflict detection */
    bool parallel;       /* even small loads between two PostgreSQL servers take several connections */
    int commit_count;    /* 0 for the default */
} Topology;

/* Any 27 seeds in a row have every choice of three engines. */
Topology topology_of_seed(unsigned seed);
/* Lasts until the next call. */
const char *topology_describe(const Topology *topology);
const char *role_name(Role role);

#endif
