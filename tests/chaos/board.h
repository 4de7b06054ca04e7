/* Memory that the suite shares with its writers and with the test builds of dpr, through a mapped file. */
#ifndef TESTS_CHAOS_BOARD_H
#define TESTS_CHAOS_BOARD_H

#include <stdatomic.h>

/* In the environment: the file, and which of its traps is this process's. */
#define BOARD_VARIABLE "DPR_CHAOS_BOARD"
#define TRAP_VARIABLE "DPR_CHAOS_TRAP"

typedef enum {
    SOURCE,
    CONTROL,
    TARGET,
    ROLES
} Role;

/* The processes of dpr that run at one time. */
typedef enum {
    APPLY,
    RIVAL,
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
} Trap;

/* The last one writes to the replica, and the others to the source. */
enum {
    WRITERS = 3
};

typedef struct {
    atomic_int credit; /* how many more transactions it may begin */
    atomic_bool busy;
    atomic_int serial; /* for its keys; it outlasts the process */
    atomic_int commits;
    atomic_bool has_failed; /* where no fault of its server explains it */
    char failure[600];
} Desk;

typedef struct {
    atomic_int ports[ROLES];  /* 0 while the server is down */
    atomic_int upsets[ROLES]; /* goes up as a fault of that server begins, and as it ends */
    atomic_bool two_way;      /* the writers also use the replica's tables */
    Trap traps[ACTORS];
    Desk desks[WRITERS];
} Board;

/* A new file is all zeros. Aborts where it cannot. */
Board *board_open(const char *path);
void board_close(void *board);
/* Takes one off a counter that is above 0. Returns what it was. */
int count_down(atomic_int *counter);

#endif
