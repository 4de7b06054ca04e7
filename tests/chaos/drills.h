/* Every command that writes, in an order that leads from plain tables through a whole deployment and back. */
#ifndef TESTS_CHAOS_DRILLS_H
#define TESTS_CHAOS_DRILLS_H

#include "tests/chaos/rig.h"

#define CYCLE_LINE "apply Q --control $C --once"
#define REFRESH_COPIES_LINE                                                                                  \
    "set refresh Q MAIN --control $C --table account --table entry --table token --table parcel --table "    \
    "beacon"

enum {
    PLAIN = 1,     /* it only prepares for others, and is not interrupted */
    AT_REST = 2,   /* the writers write before it, but not beside it */
    SILENT = 4,    /* they do neither */
    MAY_CYCLE = 8, /* Apply may run between the interruption and the second try */
    SETTLES = 16,  /* afterwards, one cycle must bring the targets exactly up to date */
    EXACT = 32,    /* afterwards, they are that already */
    READS = 64,    /* it must write nothing */
    UNCUT = 128    /* it is only killed: it would go on without a server that it has lost, and say so */
};

typedef struct {
    const char *line;
    unsigned flags;
    const char *done; /* the ids with which a second try may fail, to say that the work is done */
    bool (*applies)(const Rig *rig);
    void (*before)(Rig *rig);
    void (*after)(Rig *rig);
} Drill;

typedef struct {
    const Drill *drills;
    size_t count;
} Course;

/* The first makes the deployment, and the last leaves none. */
extern const Course courses[];
extern const size_t course_count;

/* Runs the first course without faults: three sets under the qualifier Q, loaded. */
void drills_deploy(Rig *rig);

#endif
