#include "engine/apply/chain.h"

#include "base/sorter.h"

#include <stdlib.h>
#include <string.h>

/* Changes are out of order only as far as triggers nest. */
enum {
    WINDOW = 256
};

typedef struct Head {
    Spot spot;
    Ends ends;
    size_t key_size;
} Head;

typedef struct Link {
    Ends ends;
    Buffer payload;
} Link;

struct Chain {
    Sorter *sorter;
    size_t most_bytes;
    Buffer key;
    Buffer record;

    /* The changes that wait, and the spots that they will take. */
    Link links[WINDOW];
    Spot spots[WINDOW];
    size_t count;
    size_t bytes;
    bool has_state;
    uint64_t state;
};

Chain *chain_new(size_t sort_bytes)
{
    Chain *chain = memory_zeroed(1, sizeof *chain);
    chain->sorter = sorter_new(sort_bytes);
    chain->most_bytes = sort_bytes;
    return chain;
}

bool chain_add(Chain *chain, Record key, Spot spot, Ends ends, Record payload, Error *error)
{
    const Head head = {spot, ends, key.size};
    buffer_truncate(&chain->key, 0);
    buffer_append(&chain->key, key.data, key.size);
    image_pack_order(&chain->key, &(Image){.spot = spot, .sign = PLUS});
    buffer_truncate(&chain->record, 0);
    buffer_append(&chain->record, &head, sizeof head);
    buffer_append(&chain->record, payload.data, payload.size);
    return sorter_add(chain->sorter, (Record){chain->key.data, chain->key.size},
                      (Record){chain->record.data, chain->record.size}, error);
}

/* The row that the chain starts from is left once more often than it is reached. */
static bool is_start(const Chain *chain, uint64_t row)
{
    int balance = 0;
    for (size_t i = 0; i < chain->count; i++)
        balance += (chain->links[i].ends.before == row) - (chain->links[i].ends.after == row);
    return balance > 0;
}

static size_t find_next(const Chain *chain)
{
    for (size_t i = 0; chain->has_state && i < chain->count; i++)
        if (chain->links[i].ends.before == chain->state)
            return i;
    for (size_t i = 0; i < chain->count; i++)
        if (is_start(chain, chain->links[i].ends.before))
            return i;
    return 0;
}

static bool emit(Chain *chain, ChainVisitor *visit, void *context, Error *error)
{
    const size_t next = find_next(chain);
    Link link = chain->links[next];
    const Spot spot = chain->spots[0];
    chain->count--;
    memmove(chain->links + next, chain->links + next + 1, (chain->count - next) * sizeof link);
    memmove(chain->spots, chain->spots + 1, chain->count * sizeof spot);
    chain->bytes -= link.payload.size;
    chain->has_state = true;
    chain->state = link.ends.after;
    const bool ok = visit(context, spot, (Record){link.payload.data, link.payload.size}, error);
    buffer_free(&link.payload);
    return ok;
}

bool chain_drain(Chain *chain, ChainVisitor *visit, void *context, Error *error)
{
    buffer_truncate(&chain->key, 0);
    for (Record key, record;;) {
        Head head = {0};
        if (!sorter_next(chain->sorter, &key, &record, error))
            return false;
        if (key.data)
            memcpy(&head, record.data, sizeof head);
        const bool same_key = key.data && head.key_size == chain->key.size &&
                              memcmp(key.data, buffer_text(&chain->key), head.key_size) == 0;
        while (chain->count > 0 && (!same_key || head.spot.unit != chain->spots[0].unit ||
                                    chain->count == WINDOW || chain->bytes > chain->most_bytes))
            if (!emit(chain, visit, context, error))
                return false;
        if (!key.data)
            return true;

        chain->has_state = chain->has_state && same_key;
        buffer_truncate(&chain->key, 0);
        buffer_append(&chain->key, key.data, head.key_size);
        Link *link = &chain->links[chain->count];
        *link = (Link){.ends = head.ends};
        buffer_append(&link->payload, record.data + sizeof head, record.size - sizeof head);
        chain->spots[chain->count++] = head.spot;
        chain->bytes += link->payload.size;
    }
}

void chain_free(Chain *chain)
{
    if (!chain)
        return;
    for (size_t i = 0; i < chain->count; i++)
        buffer_free(&chain->links[i].payload);
    sorter_free(chain->sorter);
    buffer_free(&chain->key);
    buffer_free(&chain->record);
    free(chain);
}
