#include "engine/load/order.h"

typedef struct Node {
    size_t visit; /* from 1; 0 until visited */
    size_t lowest;
    bool on_stack;
} Node;

/* Tarjan's algorithm, which finishes a group only after every group that it refers to. */
typedef struct Search {
    const TransferList *transfers;
    Arena *arena;
    Node *nodes;
    size_t *stack;
    size_t depth;
    size_t visits;
    GroupList groups;
} Search;

/* The tables that its rows refer to. */
static NameList parents_of(const Transfer *transfer, Arena *arena)
{
    const Table *table = transfer->blueprint ? transfer->blueprint : transfer->mapping.to;
    NameList parents = {0};
    for (size_t i = 0; i < table->foreign_keys.count; i++)
        *LIST_PUSH(arena, parents) = table->foreign_keys.items[i].parent;
    for (size_t i = 0; i < table->partition_references.count; i++)
        *LIST_PUSH(arena, parents) = table->partition_references.items[i];
    return parents;
}

static size_t find_parent(const TransferList *transfers, const Name *parent)
{
    for (size_t i = 0; i < transfers->count; i++)
        if (name_equal(&transfers->items[i]->mapping.target_name, parent))
            return i;
    return NOT_FOUND;
}

static void visit(Search *search, size_t index)
{
    Node *node = &search->nodes[index];
    const NameList parents = parents_of(search->transfers->items[index], search->arena);
    bool refers_to_itself = false;
    *node = (Node){search->visits + 1, search->visits + 1, true};
    search->visits++;
    search->stack[search->depth++] = index;

    for (size_t k = 0; k < parents.count; k++) {
        const size_t parent = find_parent(search->transfers, &parents.items[k]);
        if (parent == NOT_FOUND)
            continue;
        refers_to_itself = refers_to_itself || parent == index;
        if (search->nodes[parent].visit == 0)
            visit(search, parent);
        if (search->nodes[parent].on_stack && search->nodes[parent].lowest < node->lowest)
            node->lowest = search->nodes[parent].lowest;
    }
    if (node->lowest != node->visit)
        return;

    Group *group = LIST_PUSH(search->arena, search->groups);
    for (size_t member = NOT_FOUND; member != index;) {
        member = search->stack[--search->depth];
        search->nodes[member].on_stack = false;
        *LIST_PUSH(search->arena, group->transfers) = search->transfers->items[member];
    }
    group->cyclic = refers_to_itself || group->transfers.count > 1;
}

GroupList order_groups(const TransferList *transfers, Arena *arena)
{
    Search search = {.transfers = transfers,
                     .arena = arena,
                     .nodes = ARENA_ARRAY(arena, Node, transfers->count),
                     .stack = ARENA_ARRAY(arena, size_t, transfers->count)};
    for (size_t i = 0; i < transfers->count; i++)
        if (search.nodes[i].visit == 0)
            visit(&search, i);
    return search.groups;
}

static size_t eldest(const size_t *elder, size_t index)
{
    while (elder[index] != index)
        index = elder[index];
    return index;
}

FamilyList order_families(const TransferList *transfers, Arena *arena)
{
    size_t *elder = ARENA_ARRAY(arena, size_t, transfers->count);
    for (size_t i = 0; i < transfers->count; i++)
        elder[i] = i;
    for (size_t i = 0; i < transfers->count; i++) {
        const NameList parents = parents_of(transfers->items[i], arena);
        for (size_t k = 0; k < parents.count; k++) {
            const size_t parent = find_parent(transfers, &parents.items[k]);
            if (parent != NOT_FOUND)
                elder[eldest(elder, i)] = eldest(elder, parent);
        }
    }

    FamilyList families = {0};
    for (size_t head = 0; head < transfers->count; head++) {
        if (elder[head] != head)
            continue;
        TransferList *family = LIST_PUSH(arena, families);
        for (size_t i = 0; i < transfers->count; i++)
            if (eldest(elder, i) == head)
                *LIST_PUSH(arena, *family) = transfers->items[i];
    }
    return families;
}
