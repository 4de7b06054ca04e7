#include "engine/apply/condense.h"

#include "engine/apply/chain.h"
#include "engine/apply/latest.h"
#include "engine/apply/markers.h"

#include <xxhash.h>

typedef struct Condenser {
    const Fetch *fetch;
    const Mapping *mapping;
    NetRules rules;
    Net *net;
    Latest *latest;
    Spot start; /* what is not after it is passed over */
    Spot last_truncation;
    Spot last_gap;
    Buffer key;
    uint64_t moved_keys; /* 0 while each update has left its key alone */
} Condenser;

/* The two images of an update cancel here unless their keys differ. */
static void watch_key(Condenser *condenser, const Image *image)
{
    buffer_truncate(&condenser->key, 0);
    net_key(condenser->rules, image->row, condenser->mapping->from_types, &condenser->key);
    condenser->moved_keys ^=
        XXH3_64bits_withSeed(condenser->key.data, condenser->key.size, (uint64_t)image->logged);
}

/* A target that keeps its deletes wants to know what the truncation took. It adds nothing to the sum. */
static bool add_vanished(Condenser *condenser, const Image *image, Error *error)
{
    const Type *types = condenser->mapping->from_types;
    return (!condenser->net || (net_add(condenser->net, image->row, types, PLUS, error) &&
                                net_add(condenser->net, image->row, types, MINUS, error))) &&
           latest_add(condenser->latest, image, error);
}

static bool add_image(void *context, const Image *image, Error *error)
{
    Condenser *condenser = context;
    if (image_is_marker(image)) {
        Spot *last =
            image->operation == OPERATION_TRUNCATE ? &condenser->last_truncation : &condenser->last_gap;
        if (spot_is_after(image->spot, *last))
            *last = image->spot;
        return true;
    }
    if (!spot_is_after(image->spot, condenser->start))
        return condenser->mapping->keeps != KEEP_LAST || add_vanished(condenser, image, error);
    if (image->operation == OPERATION_UPDATE && text_equal(condenser->fetch->lane->member->key_change, YES))
        watch_key(condenser, image);
    return (!condenser->net ||
            net_add(condenser->net, image->row, condenser->mapping->from_types, image->sign, error)) &&
           (!condenser->latest || latest_add(condenser->latest, image, error));
}

static bool add_up(Condenser *condenser, Error *error)
{
    const Lane *lane = condenser->fetch->lane;
    const bool staged = lane->feed->kind == SOURCE_STAGED;
    net_free(condenser->net);
    latest_free(condenser->latest);
    condenser->net =
        staged ? NULL : net_new(condenser->rules, condenser->fetch->job->workspace->limits.sort_bytes);
    condenser->latest = staged || lane->inexact || mapping_has_stamps(condenser->mapping)
                            ? latest_new(condenser->fetch, condenser->net, condenser->start)
                            : NULL;
    return condenser->latest ? chain_read(condenser->fetch, true, add_image, condenser, error)
                             : images_read(condenser->fetch, add_image, condenser, error);
}

/* A truncation waits for every writer of its table, so the order tells what came before it. */
static bool condense(Condenser *condenser, Error *error)
{
    const Fetch *fetch = condenser->fetch;
    Transfer *transfer = fetch->lane->transfer;
    bool truncated = false;
    if (fetch->lane->inexact && !condenser->mapping->keyed)
        return markers_fail(transfer, "it has no key, and its source was written while it was loaded by hand",
                            error);
    if (!add_up(condenser, error))
        return false;
    if (spot_is_after(condenser->last_gap, condenser->last_truncation))
        return markers_fail(transfer, NOT_RECORDED, error);
    if (condenser->last_gap.unit > 0 && member_has_history(fetch->lane->member) &&
        !markers_check(fetch, &truncated, error))
        return false;

    condenser->start = condenser->last_truncation;
    transfer->truncated = condenser->start.unit > 0;
    transfer->rekeys = condenser->moved_keys != 0 && condenser->mapping->keeps == KEEP_CURRENT;
    if (transfer->truncated && !add_up(condenser, error))
        return false;
    if (condenser->latest ? latest_fill(condenser->latest, error)
                          : delta_fill(&transfer->delta, &fetch->job->spool, condenser->mapping,
                                       condenser->net, IN_SOURCE_SPACE, error))
        return true;
    return error->id == MSG_DUPLICATE_KEY && !member_has_history(fetch->lane->member) &&
           markers_fail(transfer, "its changes leave two rows under one key", error);
}

bool condense_changes(const Fetch *fetch, Error *error)
{
    const Mapping *mapping = &fetch->lane->transfer->mapping;
    Condenser condenser = {
        .fetch = fetch, .mapping = mapping, .rules = mapping_rules(mapping, NET_CHANGES, fetch->job->arena)};
    const bool ok = condense(&condenser, error);
    latest_free(condenser.latest);
    net_free(condenser.net);
    buffer_free(&condenser.key);
    return ok;
}
