#include "engine/load/overlay.h"

#include "engine/load/pass.h"
#include "engine/load/rejects.h"

typedef struct Overlay {
    const Transfer *transfer;
    Net *net;
    const Rows *rows;
} Overlay;

static void refuse(const Mapping *mapping, const Value *row, const Value *found, bool same_key, Error *error)
{
    Arena arena = {0};
    const char *key = mapping_show_key(mapping, row, &arena);
    if (same_key)
        error_set(error, MSG_DUPLICATE_KEY, "table %s, row %s: the target has a row with this key already",
                  mapping->label, key);
    else
        error_set(error, MSG_DUPLICATE_KEY,
                  "table %s, row %s: the target has the row %s, and takes the two keys for one",
                  mapping->label, key, mapping_show_key(mapping, found, &arena));
    error_advise(error, "%s, or add --skip-bad-rows to leave such rows out.",
                 same_key ? "Use --upsert to update it" : "Spell them alike");
    arena_free(&arena);
}

/* A rejected row is taken out of the sum again. */
static bool meet(void *context, size_t index, const Value *found, bool same_key, Error *error)
{
    const Overlay *overlay = context;
    const Mapping *mapping = &overlay->transfer->mapping;
    const Value *row = rows_at(overlay->rows, index);
    if (same_key && overlay->transfer->loading == LOADING_UPSERT)
        return net_add(overlay->net, found, mapping->to_types, MINUS, error);
    refuse(mapping, row, found, same_key, error);
    return rejects_take(mapping, REJECT_MISFIT, row, 1, error) &&
           net_add(overlay->net, row, mapping->to_types, MINUS, error);
}

static bool take_rows(const DeltaPass *pass, const Rows *rows, Error *error)
{
    Overlay *overlay = pass->context;
    overlay->rows = rows;
    for (size_t r = 0; r < rows->count; r++)
        if (!net_add(overlay->net, rows_at(rows, r), pass->transfer->mapping.to_types, PLUS, error))
            return false;
    return writer_look_up(pass->writer, pass->transfer, rows, false, meet, overlay, error);
}

bool overlay_match(Job *job, Transfer *transfer, Error *error)
{
    const Mapping *mapping = &transfer->mapping;
    if (!mapping->keyed)
        return true;
    Writer writer = {.job = job};
    Overlay overlay = {
        .transfer = transfer,
        .net = net_new(mapping_rules(mapping, NET_MERGE, job->arena), job->workspace->limits.sort_bytes)};
    bool ok = pass_run(&(DeltaPass){.writer = &writer,
                                    .transfer = transfer,
                                    .kinds = ALL_KINDS,
                                    .take = take_rows,
                                    .context = &overlay},
                       error);
    transfer->delta = (Delta){0};
    ok = ok && delta_fill(&transfer->delta, &job->spool, mapping, overlay.net, IN_TARGET_SPACE, error);
    net_free(overlay.net);
    return ok;
}
