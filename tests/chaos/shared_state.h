/* Memory that the suite shares with its writers and with the test builds of dpr, through a mapped file. */
#ifndef TESTS_CHAOS_SHARED_STATE_H
#define TESTS_CHAOS_SHARED_STATE_H

#include <stdatomic.h>

/* Environment variables: the mapped file, and the index of this process's breakpoint in it. */
#define SHARED_STATE_VARIABLE "DPR_CHAOS_SHARED_STATE"
#define BREAKPOINT_VARIABLE "DPR_CHAOS_BREAKPOINT"

typedef enum {
    SOURCE,
    CONTROL,
    TARGET,
    ROLES
} Role;

/* The processes of dpr that run at one time. */
typedef enum {
    APPLY,
    SECOND_APPLY,
    CAPTURE,
    COMMAND,
    ACTORS
} Actor;

/* A step is a place where a test build can stop. One step may be of several kinds. */
typedef enum {
    STEP_ANY,        /* before a statement, a batch of rows, a BEGIN or a COMMIT; and those below */
    STEP_INSIDE,     /* within a transaction */
    STEP_COMMITTING, /* before a COMMIT, or a statement that commits by itself */
    STEP_COMMITTED,  /* after one */
    STEP_KINDS
} StepKind;

typedef struct {
    atomic_int kind;
    atomic_int countdown; /* the step that takes it to 0 stops the process with SIGSTOP */
    atomic_int passed[STEP_KINDS];
    char place[160]; /* of the last stop */
} Breakpoint;

/* The last one writes to the replica, and the others to the source. */
enum {
    WRITERS = 3
};

typedef struct {
    atomic_int allowance; /* how many more transactions it may begin */
    atomic_bool busy;
    atomic_int serial; /* numbers its keys, and survives a kill of the process */
    atomic_int commits;
    atomic_bool has_failed; /* a write failed while its server had no fault */
    char failure[600];
} WriterState;

typedef struct {
    atomic_int ports[ROLES];        /* 0 while the server is down */
    atomic_int fault_events[ROLES]; /* incremented when a fault of that server begins, and when it ends */
    atomic_bool two_way;            /* the writers also use the replica's tables */
    Breakpoint breakpoints[ACTORS];
    WriterState writer_states[WRITERS];
} SharedState;

/* A new file is all zeros. Aborts where it cannot. */
SharedState *shared_state_open(const char *path);
void shared_state_close(void *shared_state);
/* Takes one off a counter that is above 0. Returns what it was. */
int count_down(atomic_int *counter);

#endif
