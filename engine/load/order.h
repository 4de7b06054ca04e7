/* The order of tables by the target's foreign keys. */
#ifndef DPR_ENGINE_LOAD_ORDER_H
#define DPR_ENGINE_LOAD_ORDER_H

#include "engine/load/job.h"

/* One table, or the tables of a cycle of foreign keys. */
typedef struct Group {
    TransferList transfers;
    bool cyclic; /* also one table that refers to itself */
} Group;

typedef struct GroupList {
    Group *items;
    size_t count;
} GroupList;

typedef struct FamilyList {
    TransferList *items;
    size_t count;
} FamilyList;

/* Parents come before their children. Every transfer must be bound. */
GroupList order_groups(const TransferList *transfers, Arena *arena);
/* The sets of tables that foreign keys tie together. What is written to one cannot trouble another. */
FamilyList order_families(const TransferList *transfers, Arena *arena);

#endif
