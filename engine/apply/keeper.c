#include "engine/apply/keeper.h"

#include "base/clock.h"
#include "engine/load/order.h"
#include "engine/load/rejects.h"
#include "engine/row_image.h"

#include <inttypes.h>

/* Longer than an operator's, for there may be millions. */
enum {
    ID_DIGITS = 16
};

typedef struct Keeper {
    const Block *block;
    Arena arena;
    SkipList waiting;
    int64_t time;
} Keeper;

static bool flush(Keeper *keeper, Error *error)
{
    const bool ok = store_insert(keeper->block->job.target, &skipped_table, keeper->waiting.items,
                                 keeper->waiting.count, error);
    keeper->waiting = (SkipList){0};
    arena_reset(&keeper->arena);
    return ok;
}

/* No order of an operator's has to find the row, so its id can stand for its hash. Times tell the order of a
 * retry. */
static bool keep(void *context, const Mapping *mapping, const Reject *reject, Error *error)
{
    Keeper *keeper = context;
    const Block *block = keeper->block;
    Arena *arena = &keeper->arena;
    const char *id = text_random(arena, ID_DIGITS);
    *LIST_PUSH(arena, keeper->waiting) = (Skipped){.set = block->cycle->subscription->key,
                                                   .target = mapping->target_name,
                                                   .row = id,
                                                   .id = id,
                                                   .time = keeper->time++,
                                                   .message = arena_text(arena, reject->reason),
                                                   .synchpoint = block->progress.synchpoint,
                                                   .copies = reject->copies,
                                                   .key = mapping_show_key(mapping, reject->row, arena),
                                                   .image = row_image_write(mapping, reject->row, arena)};
    return arena->used < block->job.workspace->limits.batch.bytes || flush(keeper, error);
}

bool keeper_write(Block *block, Error *error)
{
    TransferList skipping = {0};
    for (size_t i = 0; i < block->job.transfers.count; i++)
        if (rejects_count(block->job.transfers.items[i]->mapping.rejects) > 0)
            *LIST_PUSH(&block->arena, skipping) = block->job.transfers.items[i];

    const GroupList groups = order_groups(&skipping, &block->arena);
    Keeper keeper = {.block = block, .time = clock_now()};
    bool ok = true;
    for (size_t g = 0; g < groups.count; g++)
        for (size_t i = 0; ok && i < groups.items[g].transfers.count; i++)
            ok = rejects_each(&groups.items[g].transfers.items[i]->mapping, keep, &keeper, error);
    ok = ok && flush(&keeper, error);
    arena_free(&keeper.arena);
    return ok;
}

void keeper_report(const Block *block)
{
    Arena arena = {0};
    for (size_t i = 0; i < block->job.transfers.count; i++) {
        const Mapping *mapping = &block->job.transfers.items[i]->mapping;
        const int64_t count = rejects_count(mapping->rejects);
        if (count > 0)
            log_warning(mapping->target->log, MSG_ROWS_SKIPPED,
                        "%s: %" PRId64 " row%s skipped. For each with its reason, run: dpr conflicts %s",
                        mapping->label, count, count == 1 ? " was" : "s were",
                        text_shell_word(&arena, block->cycle->subscription->control->address.label));
    }
    arena_free(&arena);
}
