#include "engine/apply/fetch.h"

#include "engine/apply/images.h"
#include "engine/apply/standing.h"

typedef struct Sum {
    const Mapping *mapping;
    Net *net;
    int64_t last_truncation; /* sequence numbers, or 0 */
    int64_t last_gap;
} Sum;

static bool add_image(void *context, const Image *image, Error *error)
{
    Sum *sum = context;
    if (image->operation == OPERATION_INSERT || image->operation == OPERATION_UPDATE ||
        image->operation == OPERATION_DELETE)
        return net_add(sum->net, image->row, sum->mapping->from_types, image->sign, error);
    int64_t *last = image->operation == OPERATION_TRUNCATE ? &sum->last_truncation : &sum->last_gap;
    if (image->sequence > *last)
        *last = image->sequence;
    return true;
}

static bool add_up(Job *job, const Lane *lane, ImageRange range, Sum *sum, Error *error)
{
    net_free(sum->net);
    sum->net =
        net_new(mapping_rules(sum->mapping, NET_CHANGES, job->arena), job->workspace->limits.sort_bytes);
    return images_read(job, lane, range, add_image, sum, error);
}

static bool fail_with_gap(Transfer *transfer, const char *why, Error *error)
{
    transfer->gap = why;
    return FAIL(error, MSG_GAP, "table %s: %s", transfer->mapping.label, why);
}

/* A truncation waits for every writer of its table, so the sequence numbers tell what came before it. */
static bool fill_delta(Job *job, const Lane *lane, Range units, Sum *sum, Error *error)
{
    Transfer *transfer = lane->transfer;
    if (!add_up(job, lane, (ImageRange){units, 0}, sum, error))
        return false;
    if (sum->last_gap > sum->last_truncation)
        return fail_with_gap(transfer, "its trigger met a change that it could not record", error);
    transfer->truncated = sum->last_truncation > 0;
    if (transfer->truncated && !add_up(job, lane, (ImageRange){units, sum->last_truncation}, sum, error))
        return false;
    if (delta_fill(&transfer->delta, &job->spool, sum->mapping, sum->net, IN_SOURCE_SPACE, error))
        return true;
    return error->id == MSG_DUPLICATE_KEY &&
           fail_with_gap(transfer, "its changes leave two rows under one key", error);
}

static bool fetch_lanes(Cycle *cycle, Job *job, int64_t through, Error *error)
{
    for (size_t i = 0; i < cycle->lanes.count; i++) {
        const Lane *lane = &cycle->lanes.items[i];
        if (lane->refresh || !images_exist(lane, through))
            continue;
        Sum sum = {.mapping = &lane->transfer->mapping};
        job->culprit = lane->transfer;
        const bool ok = fill_delta(job, lane, (Range){lane->from, through}, &sum, error);
        net_free(sum.net);
        if (!ok)
            return false;
    }
    job->culprit = NULL;
    return true;
}

bool fetch_block(Cycle *cycle, Job *job, int64_t through, Error *error)
{
    Session *source = cycle->subscription->source;
    return session_begin(source, ACCESS_READ, error) &&
           session_end(source, fetch_lanes(cycle, job, through, error), error) &&
           standing_confirm(cycle, error);
}
