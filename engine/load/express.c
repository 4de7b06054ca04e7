#include "engine/load/express.h"

#include "dialects/statements.h"
#include "engine/load/pass.h"

static bool deletes_have_casualties(const Table *table)
{
    for (size_t i = 0; i < table->referenced_by.count; i++)
        if (action_changes_rows(table->referenced_by.items[i].on_delete))
            return true;
    return false;
}

bool express_suits(const Writer *writer, const Transfer *transfer, DeltaKind kind)
{
    const Session *target = writer->job->target;
    const RowOps *ops = target->dialect->rows;
    const Mapping *mapping = &transfer->mapping;
    if (transfer->delta.counts[kind] == 0 || writer->rework || writer->name_rows || mapping->rejects ||
        !ops->write_all || !ops->can_write_all(target, &mapping->layout))
        return false;
    switch (kind) {
    case DELTA_INSERT:
        return !mapping->loose_key && !transfer->upserts;
    case DELTA_UPDATE:
        return !transfer->delta.moves_references && layout_is_updatable(&mapping->layout);
    case DELTA_DELETE:
        return !mapping->loose_key && !deletes_have_casualties(mapping->to);
    default:
        return kind == DELTA_ADD;
    }
}

bool express_write(Writer *writer, Transfer *transfer, DeltaKind kind, Error *error)
{
    const DeltaPass pass = {.writer = writer, .transfer = transfer, .kinds = KIND_BIT(kind)};
    const WriteKind write = kind == DELTA_UPDATE   ? WRITE_UPDATE
                            : kind == DELTA_DELETE ? WRITE_DELETE
                                                   : WRITE_INSERT;
    int64_t changed = 0;
    if (!pass_write_all(&pass, write, &changed, error))
        return false;
    int64_t missing = transfer->delta.counts[kind] - changed;
    if (write == WRITE_INSERT || missing <= 0)
        return true;
    if (write == WRITE_UPDATE && !pass_write_all(&pass, WRITE_INSERT_MISSING, &missing, error))
        return false;
    transfer->tally.reworked += missing;
    return true;
}
