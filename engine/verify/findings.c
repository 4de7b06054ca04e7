#include "engine/verify/findings.h"

#include "base/convert.h"

enum {
    SPOOL_BYTES = 1024 * 1024
};

/* A record is these two values, then the source's row and the target's, as far as the kind has them. */
enum {
    HEAD_KIND,
    HEAD_ROWS,
    HEAD_SIZE
};

Findings findings_make(int64_t most_listed)
{
    return (Findings){.most_listed = most_listed, .spool = spool_make(SPOOL_BYTES)};
}

void findings_free(Findings *findings)
{
    spool_free(&findings->spool);
    arena_free(&findings->arena);
}

bool findings_add(Findings *findings, Comparison *comparison, const Difference *difference, Error *error)
{
    comparison->outcome = OUTCOME_DIFFERS;
    comparison->counts[difference->kind] += difference->rows;
    if (comparison->found++ >= findings->most_listed)
        return true;

    const size_t width = comparison->mapping->row_desc.width;
    const Value head[HEAD_SIZE] = {value_integer(difference->kind), value_integer(difference->rows)};
    Buffer record = {0};
    values_pack(&record, head, HEAD_SIZE);
    values_pack(&record, difference->source, difference->source ? width : 0);
    values_pack(&record, difference->target, difference->target ? width : 0);
    if (comparison->listed++ == 0)
        comparison->range.start = spool_size(&findings->spool);
    const bool ok = spool_add(&findings->spool, (Record){record.data, record.size}, error);
    comparison->range.end = spool_size(&findings->spool);
    buffer_free(&record);
    return ok;
}

Comparison *findings_find(const Findings *findings, const char *set, const char *table)
{
    for (size_t i = 0; set && i < findings->tables.count; i++) {
        Comparison *comparison = &findings->tables.items[i];
        if (text_equal(comparison->set, set) && text_equal(comparison->table, table))
            return comparison;
    }
    return NULL;
}

void findings_put(Findings *findings, const Comparison *comparison)
{
    Comparison *earlier = findings_find(findings, comparison->set, comparison->table);
    *(earlier ? earlier : LIST_PUSH(&findings->arena, findings->tables)) = *comparison;
}

static Difference unpack(const Mapping *mapping, Record record, Arena *arena)
{
    const size_t width = mapping->row_desc.width;
    Value *source = ARENA_ARRAY(arena, Value, width);
    Value *target = ARENA_ARRAY(arena, Value, width);
    bool *differs = ARENA_ARRAY(arena, bool, width);
    Value head[HEAD_SIZE];
    const char *at = values_unpack(record.data, head, HEAD_SIZE);
    const DifferenceKind kind = (DifferenceKind)head[HEAD_KIND].integer;
    at = values_unpack(at, source, kind == DIFFERENCE_EXTRA ? 0 : width);
    values_unpack(at, target, kind == DIFFERENCE_MISSING ? 0 : width);

    const NetRules rules = comparison_rules(mapping, arena);
    for (size_t i = 0; kind == DIFFERENCE_CHANGED && i < width; i++) {
        Value wanted = source[i];
        Value found = target[i];
        convert_to_canonical(&mapping->from_types[i], &rules.columns[i].image_as, &wanted, arena);
        convert_to_canonical(&mapping->to_types[i], &rules.columns[i].image_as, &found, arena);
        differs[i] = !rules.columns[i].passive && !value_identical(&wanted, &found);
    }
    for (size_t i = 0; i < width; i++) {
        source[i] = encoding_show(mapping->source->connection.encoding, source[i], arena);
        target[i] = encoding_show(mapping->target->connection.encoding, target[i], arena);
    }
    return (Difference){kind, head[HEAD_ROWS].integer, kind == DIFFERENCE_EXTRA ? NULL : source,
                        kind == DIFFERENCE_MISSING ? NULL : target, differs};
}

bool findings_each(const Findings *findings, const Comparison *comparison, DifferenceVisitor *visit,
                   void *context, Error *error)
{
    Arena arena = {0};
    SpoolReader reader = spool_read(&findings->spool, comparison->range);
    bool ok = true;
    for (Record record; ok && (ok = spool_next(&reader, &record, error)) && record.data;) {
        const Difference difference = unpack(comparison->mapping, record, &arena);
        ok = visit(context, comparison, &difference, error);
        arena_reset(&arena);
    }
    spool_reader_free(&reader);
    arena_free(&arena);
    return ok;
}

bool comparison_is_finding(const Comparison *comparison)
{
    return comparison->outcome == OUTCOME_DIFFERS || comparison->outcome == OUTCOME_NO_TARGET ||
           comparison->outcome == OUTCOME_NOT_IN_STEP;
}

NetRules comparison_rules(const Mapping *mapping, Arena *arena)
{
    const NetRules plain = mapping_rules(mapping, NET_VERIFY, arena);
    NetColumn *columns = ARENA_ARRAY(arena, NetColumn, plain.width);
    for (size_t i = 0; i < plain.width; i++) {
        columns[i] = plain.columns[i];
        columns[i].watched = true;
        columns[i].passive = mapping->columns.items[i].fill != FILL_VALUE;
    }
    return (NetRules){columns, plain.width};
}

bool comparison_coerces(const Mapping *mapping, size_t column)
{
    return mapping->from_types[column].is_hint && mapping->to_types[column].is_hint &&
           (mapping->row_desc.columns[column].converted || mapping->columns.items[column].sql ||
            mapping->from->kind == TABLE_VIEW);
}

void comparison_coerce(const Mapping *mapping, size_t column, Value *value, Arena *arena)
{
    Value stored = *value;
    if (value->class != VALUE_NULL && comparison_coerces(mapping, column) &&
        !mapping->target->dialect->rows->fit(mapping->row_desc.columns[column].column,
                                             &mapping->from_types[column], &stored, arena))
        *value = stored;
}
