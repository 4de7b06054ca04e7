#include "engine/load/rejects.h"

#include <stdlib.h>

enum {
    SPOOL_BYTES = 256 * 1024
};

/* A record is these values, and then the row. */
enum {
    HEAD_COPIES,
    HEAD_REASON,
    HEAD_SIZE
};

Rejects *rejects_new(Arena *arena)
{
    Rejects *rejects = ARENA_NEW(arena, Rejects);
    for (size_t kind = 0; kind < REJECT_KINDS; kind++)
        rejects->spools[kind] = spool_make(SPOOL_BYTES);
    return rejects;
}

void rejects_forget(Rejects *rejects, RejectKind kind)
{
    if (!rejects)
        return;
    spool_free(&rejects->spools[kind]);
    rejects->spools[kind] = spool_make(SPOOL_BYTES);
    rejects->counts[kind] = 0;
    if (kind == REJECT_REFUSED)
        rejects->refused_updates = 0;
}

int64_t rejects_count(const Rejects *rejects)
{
    return rejects ? rejects->counts[REJECT_MISFIT] + rejects->counts[REJECT_REFUSED] : 0;
}

bool rejects_take(const Mapping *mapping, RejectKind kind, const Value *row, int64_t copies, Error *error)
{
    Rejects *rejects = mapping->rejects;
    if (!rejects)
        return false;
    Arena arena = {0};
    Buffer record = {0};
    buffer_truncate(&error->advice, 0);
    const Value head[HEAD_SIZE] = {value_integer(copies), value_string(error_describe(error, &arena))};
    values_pack(&record, head, HEAD_SIZE);
    values_pack(&record, row, mapping->layout.width);
    error_clear(error);
    rejects->counts[kind] += copies;
    const bool ok = spool_add(&rejects->spools[kind], (Record){record.data, record.size}, error);
    buffer_free(&record);
    arena_free(&arena);
    return ok;
}

bool rejects_each(const Mapping *mapping, RejectVisitor *visit, void *context, Error *error)
{
    if (rejects_count(mapping->rejects) == 0)
        return true;
    Value *row = memory_zeroed(mapping->layout.width, sizeof(Value));
    bool ok = true;
    for (size_t kind = 0; ok && kind < REJECT_KINDS; kind++) {
        const Spool *spool = &mapping->rejects->spools[kind];
        SpoolReader reader = spool_read(spool, (SpoolRange){0, spool_size(spool)});
        for (Record record; ok && (ok = spool_next(&reader, &record, error)) && record.data;) {
            Value head[HEAD_SIZE];
            values_unpack(values_unpack(record.data, head, HEAD_SIZE), row, mapping->layout.width);
            ok = visit(context, mapping, &(Reject){row, head[HEAD_COPIES].integer, head[HEAD_REASON].data},
                       error);
        }
        spool_reader_free(&reader);
    }
    free(row);
    return ok;
}
