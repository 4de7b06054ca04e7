/* Every command that writes, in an order that leads from plain tables through a whole deployment and back. */
#ifndef TESTS_CHAOS_COMMANDS_H
#define TESTS_CHAOS_COMMANDS_H

#include "tests/chaos/cluster.h"

#define CYCLE_LINE "apply Q --control $C --once"
#define REFRESH_COPIES_LINE                                                                                  \
    "set refresh Q MAIN --control $C --table account --table entry --table token --table parcel --table "    \
    "beacon"

enum {
    SETUP_ONLY = 1,    /* it only prepares for others, and is not interrupted */
    WRITES_BEFORE = 2, /* the writers write before the command, but not while it runs */
    NO_WRITERS = 4,    /* the writers write neither before it nor while it runs */
    MAY_CYCLE = 8,     /* Apply may run between the interruption and the second try */
    CATCHES_UP = 16,   /* afterwards, one cycle must bring the targets exactly up to date */
    EXACT = 32,        /* afterwards, the targets are up to date without a cycle */
    READS = 64,        /* it must write nothing */
    KILL_ONLY = 128    /* it is only killed: it would go on without a server that it has lost, and say so */
};

typedef struct {
    const char *line;
    unsigned flags;
    const char *done; /* the ids with which a second try may fail, to say that the work is done */
    bool (*applies)(const Cluster *cluster);
    void (*before)(Cluster *cluster);
    void (*after)(Cluster *cluster);
} TestCommand;

typedef struct {
    const TestCommand *commands;
    size_t count;
} CommandGroup;

/* The first group creates the deployment, and the last removes all of it. */
extern const CommandGroup command_groups[];
extern const size_t command_group_count;

/* Runs the first group without faults: three sets under the qualifier Q, loaded. */
void commands_deploy(Cluster *cluster);

#endif
