#include "engine/write/write_set.h"

#include "engine/write/rejects.h"

WriteSet write_set_make(const Context *ctx, Session *target, Arena *arena)
{
    return (WriteSet){
        .ctx = ctx, .arena = arena, .target = target, .spool = spool_make(ctx->limits.sort_bytes / 2)};
}

TableWrite *write_set_add(WriteSet *write_set, const Mapping *mapping)
{
    TableWrite *table_write = ARENA_NEW(write_set->arena, TableWrite);
    table_write->mapping = mapping;
    *LIST_PUSH(write_set->arena, write_set->writes) = table_write;
    return table_write;
}

bool table_write_bind(const WriteSet *write_set, TableWrite *table_write, const Table *table, Error *error)
{
    Mapping *mapping = mapping_copy(table_write->mapping, write_set->arena);
    mapping->creates = table_write->table_design != NULL;
    table_write->mapping = mapping;
    return mapping_bind(mapping, table, write_set->arena, error);
}

DeltaOutput table_write_output(WriteSet *write_set, TableWrite *table_write)
{
    return (DeltaOutput){&table_write->delta, &write_set->spool, table_write->mapping, table_write->rejects,
                         table_write->filter};
}

Lookup table_write_lookup(const WriteSet *write_set, const TableWrite *table_write, bool key_only)
{
    return (Lookup){write_set->target, table_write->mapping, write_set->ctx->limits.batch, key_only, NULL};
}

bool table_write_fail_gap(TableWrite *table_write, const char *cause, Error *error)
{
    table_write->gap = cause;
    return FAIL(error, MSG_GAP, "table %s: %s", table_write->mapping->label, cause);
}

Mappings table_writes_mappings(const TableWrites *writes, Arena *arena)
{
    Mappings mappings = {0};
    for (size_t i = 0; i < writes->count; i++)
        *LIST_PUSH(arena, mappings) = writes->items[i]->mapping;
    return mappings;
}

void write_set_free(WriteSet *write_set)
{
    if (write_set->clean_up)
        write_set->clean_up(write_set->target);
    spool_free(&write_set->spool);
    for (size_t i = 0; i < write_set->writes.count; i++) {
        rejects_forget(write_set->writes.items[i]->rejects, REJECT_UNCONVERTIBLE);
        rejects_forget(write_set->writes.items[i]->rejects, REJECT_REFUSED);
    }
}

void write_set_allow_rejects(const WriteSet *write_set)
{
    for (size_t i = 0; i < write_set->writes.count; i++) {
        TableWrite *table_write = write_set->writes.items[i];
        table_write->rejects = table_write->mapping->skips
                                   ? rejects_new(table_write->mapping->columns.count, write_set->arena)
                                   : NULL;
    }
}

TableWrite *write_set_find_target(const WriteSet *write_set, const Name *target)
{
    for (size_t i = 0; i < write_set->writes.count; i++)
        if (name_equal(&write_set->writes.items[i]->mapping->target_name, target))
            return write_set->writes.items[i];
    return NULL;
}

const TableWrite *write_set_find_source(const WriteSet *write_set, const Name *source)
{
    for (size_t i = 0; i < write_set->writes.count; i++)
        if (name_equal(&write_set->writes.items[i]->mapping->from->name, source))
            return write_set->writes.items[i];
    return NULL;
}

void table_write_note(const WriteSet *write_set, TableWrite *table_write, MessageId id, const char *format,
                      ...)
{
    va_list arguments;
    va_start(arguments, format);
    const char *text = arena_vformat(write_set->arena, format, arguments);
    va_end(arguments);
    texts_add(write_set->arena, &table_write->notes,
              arena_format(write_set->arena, "%s %s: %s%s", message_code(id), table_write->mapping->label,
                           text, text_ends_fold(text, ".") ? "" : "."));
}

void write_set_summarize(const WriteSet *write_set, Summary *summary)
{
    for (size_t i = 0; i < write_set->writes.count; i++) {
        const TableWrite *table_write = write_set->writes.items[i];
        const Mapping *mapping = table_write->mapping;
        summary_add(summary,
                    mapping->is_query ? "(query)"
                                      : session_show(mapping->source, &mapping->from->name, write_set->arena),
                    mapping->label, table_write->load, &table_write->row_counts);
        summary_note_all(summary, &table_write->notes);
    }
}
