/* One set with its three servers, and the rows by which each of them knows it. */
#ifndef DPR_ENGINE_ADMIN_SUBSCRIPTION_H
#define DPR_ENGINE_ADMIN_SUBSCRIPTION_H

#include "catalog/control.h"
#include "engine/workspace.h"

/* As the user typed it. */
typedef struct SetName {
    const char *control; /* NULL for *LOCAL */
    const char *qualifier;
    const char *name;
} SetName;

typedef struct Removal {
    bool members;            /* a set goes together with its members */
    bool drop_targets;       /* DLTTGTTBL */
    bool unregister_targets; /* RMVREG */
} Removal;

#endif
