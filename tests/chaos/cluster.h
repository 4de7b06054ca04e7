/* What one run works on: its three sites, the processes of dpr, and the application's writers. */
#ifndef TESTS_CHAOS_CLUSTER_H
#define TESTS_CHAOS_CLUSTER_H

#include "tests/chaos/site.h"
#include "tests/support/process.h"
#include "tests/support/random_table.h"

/* What the target has at present, and so what is checked. */
enum {
    HAS_COPIES = 1,
    HAS_HISTORY = 2,
    HAS_SUMS = 4,
    HAS_TOTALS = 8,
    HAS_REPLICAS = 16
};

typedef struct {
    Topology topology;
    unsigned seed;
    Random rng;
    const char *program; /* the test build of dpr */
    SharedState *shared_state;
    Site *sites[ROLES]; /* two may be the same */
    Process *actors[ACTORS];
    Process *writers[WRITERS];
    const char *id; /* what $ID stands for */

    /* The tables that get DDL, in a random test. */
    RandomTable *copied;
    RandomTable *archived;
    bool may_refresh; /* for DDL that dpr has not yet caught up with */

    unsigned has;
    bool is_loading;       /* a first load is under way, so its tables may be missing */
    long long versions;    /* the most that the target has shown */
    long long uncounted;   /* at most so many entries are older than the change aggregate */
    const char *violation; /* the first guarantee that was found violated, or NULL */
} Cluster;

/* `build` is the name of a test build. All lasts until the scenario ends. */
Cluster *cluster_open(const Topology *topology, unsigned seed, const char *build);
/* Adds a line to the events that are printed after a failure. */
void log_event(const char *format, ...) PRINTF_LIKE;
void print_events(void);

/* A line is dpr's words, with ~ for a blank within one. $S, $C and $T are the sites, and $P is one on
 * PostgreSQL. */
const char *cluster_expand(const Cluster *cluster, const char *line);
Process *cluster_start(Cluster *cluster, Actor actor, const char *line);
Process *cluster_run(Cluster *cluster, const char *line);
/* Runs a command that must succeed, though it may reject a replica's transactions. */
Process *cluster_do(Cluster *cluster, const char *line);
bool has_succeeded(const Process *process);
/* Whether the process has printed these words on standard error so far. */
bool has_said(const Process *process, const char *words);
/* False where the process has ended already. */
bool send_signal(Process *process, int signal_number);
/* Kills and reaps the process, and sets the pointer to NULL. False where it had ended already. */
bool kill_process(Process **process);

/* The actor will stop at the step with this number, counted from now or from its start. */
void breakpoint_set(Cluster *cluster, Actor actor, StepKind kind, int step);
bool breakpoint_is_hit(const Cluster *cluster, Actor actor);
/* Removes the breakpoint, and returns whether the actor has stopped at it. */
bool breakpoint_clear(Cluster *cluster, Actor actor);

/* Starts the writers that are missing, and lets each begin this many more transactions. */
void writers_allow(Cluster *cluster, int transactions);
/* Returns when each writer has made this many more transactions, and none is writing. A failed write violates
 * a guarantee. */
void writers_finish(Cluster *cluster, int transactions);
void writers_kill(Cluster *cluster, const Site *site);
/* From now until cluster_end_faults(), writes to this site's server may fail. */
void cluster_begin_fault(Cluster *cluster, const Site *site);
void cluster_end_faults(Cluster *cluster);

#endif
