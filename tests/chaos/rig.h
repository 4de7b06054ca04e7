/* What one run works on: its three sites, the processes of dpr, and the application's writers. */
#ifndef TESTS_CHAOS_RIG_H
#define TESTS_CHAOS_RIG_H

#include "tests/chaos/site.h"
#include "tests/support/process.h"

/* What the target has at present, and so what is checked. */
enum {
    HAS_COPIES = 1,
    HAS_HISTORY = 2,
    HAS_SUMS = 4,
    HAS_TOTALS = 8,
    HAS_REPLICAS = 16
};

typedef struct {
    Layout layout;
    unsigned seed;
    Dice dice;
    const char *program; /* the test build of dpr */
    Board *board;
    Site *sites[ROLES]; /* two may be the same */
    Process *actors[ACTORS];
    Process *writers[WRITERS];
    const char *id; /* what $ID stands for */

    unsigned has;
    bool is_loading;     /* a first load is under way, so its tables may be missing */
    long long versions;  /* the most that the target has shown */
    long long uncounted; /* at most so many entries are older than the change aggregate */
    const char *broken;  /* the first promise that was found broken */
} Rig;

/* `build` is the name of a test build. All lasts until the scenario ends. */
Rig *rig_open(const Layout *layout, unsigned seed, const char *build);
/* Adds a line to the story that a failure is told with. */
void tell(const char *format, ...) PRINTF_LIKE;
void print_story(void);

/* A line is dpr's words, with ~ for a blank within one. $S, $C and $T are the sites, and $P is one on
 * PostgreSQL. */
const char *rig_expand(const Rig *rig, const char *line);
Process *rig_start(Rig *rig, Actor actor, const char *line);
Process *rig_run(Rig *rig, const char *line);
/* It must succeed, though it may reject a replica's transactions. */
Process *rig_do(Rig *rig, const char *line);
bool has_succeeded(const Process *process);
/* On standard error, so far. */
bool has_said(const Process *process, const char *words);
/* False where it has ended already. */
bool send_signal(Process *process, int signal_number);
/* Likewise; it is reaped, and forgotten. */
bool kill_process(Process **process);

/* The actor will stop at the step with this number, counted from now or from its start. */
void trap_set(Rig *rig, Actor actor, StepKind kind, int step);
bool trap_has_sprung(const Rig *rig, Actor actor);
/* Calls the trap off, and returns whether the actor has stopped in it. */
bool trap_clear(Rig *rig, Actor actor);

/* Starts the writers that are missing, and lets each begin this many more transactions. */
void writers_allow(Rig *rig, int transactions);
/* Returns when each has made this many more, and none is writing. A write that has failed is a broken
 * promise. */
void writers_finish(Rig *rig, int transactions);
void writers_kill(Rig *rig, const Site *site);
/* From now until rig_calm(), writes to this site's server may fail. */
void rig_upset(Rig *rig, const Site *site);
void rig_calm(Rig *rig);

#endif
