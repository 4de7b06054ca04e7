#include "engine/load/orphans.h"

#include "dialects/definitions.h"
#include "engine/load/order.h"
#include "engine/load/rejects.h"

#include <stdlib.h>
#include <string.h>

static size_t find_slot(const Layout *layout, const char *column)
{
    for (size_t i = 0; i < layout->width; i++)
        if (text_equal(layout->slots[i].column->name, column))
            return i;
    return NOT_FOUND;
}

/* Only a parent whose rows are all written before the child's can be asked. */
static bool can_ask(const Job *job, const Group *group, const Transfer *child, const ForeignKey *key)
{
    const Transfer *parent = job_find_target(job, &key->parent);
    bool can = key->columns.count == key->parent_columns.count &&
               !(parent && parent->blueprint && !child->blueprint);
    for (size_t i = 0; i < group->transfers.count; i++)
        can = can && group->transfers.items[i] != parent;
    for (size_t i = 0; i < key->columns.count; i++)
        can = can && find_slot(&child->mapping.layout, key->columns.items[i]) != NOT_FOUND;
    return can;
}

void orphans_prepare(const Job *job)
{
    bool any = false;
    for (size_t i = 0; i < job->transfers.count; i++)
        any = any || job->transfers.items[i]->mapping.rejects;
    const GroupList groups = any ? order_groups(&job->transfers, job->arena) : (GroupList){0};
    for (size_t g = 0; g < groups.count; g++) {
        for (size_t i = 0; i < groups.items[g].transfers.count; i++) {
            Transfer *child = groups.items[g].transfers.items[i];
            const ForeignKeyList *keys =
                &(child->blueprint ? child->blueprint : child->mapping.to)->foreign_keys;
            for (size_t k = 0; child->mapping.rejects && k < keys->count; k++)
                if (can_ask(job, &groups.items[g], child, &keys->items[k]))
                    *LIST_PUSH(job->arena, child->parents) = keys->items[k];
        }
    }
}

static Selection select_orphans(const Mapping *mapping, const ForeignKey *key, const Rows *rows, Arena *arena)
{
    const Column **columns = ARENA_ARRAY(arena, const Column *, rows->width);
    Sql given = session_sql(mapping->target);
    Sql equal = session_sql(mapping->target);
    for (size_t i = 0; i < key->columns.count; i++) {
        const size_t slot = find_slot(&mapping->layout, key->columns.items[i]);
        columns[slot] = mapping->layout.slots[slot].column;
        sql_add(&given, "v.c%z IS NOT NULL AND ", slot);
        sql_add_item(&equal, i, " AND ", "p.%I = v.c%z", key->parent_columns.items[i], slot);
    }
    Selection selection = {0};
    Sql sql = session_sql(mapping->target);
    selection_add(&selection, arena, "v.n", (Type){.kind = TYPE_INTEGER});
    mapping->target->dialect->rows->add_source(
        &sql, &(RowSource){.rows = rows, .columns = columns, .numbered = true, .table = mapping->to}, arena,
        &selection.parameters);
    sql_add(&sql, " v WHERE %sNOT EXISTS (SELECT 1 FROM %T p WHERE %s)", sql_finish(&given, arena),
            &key->parent, sql_finish(&equal, arena));
    selection.from = sql_finish(&sql, arena);
    return selection;
}

static bool mark_orphan(void *context, Value *row, Error *error)
{
    (void)error;
    bool *orphaned = context;
    orphaned[row[0].integer] = true;
    return true;
}

static bool reject(const Mapping *mapping, const ForeignKey *key, const Value *row, Error *error)
{
    Arena arena = {0};
    error_set(error, MSG_REFUSED_VALUE, "table %s, row %s: %s refers to a row that the target lacks",
              mapping->label, mapping_show_key(mapping, row, &arena),
              definition_show_foreign_key(key, &arena));
    arena_free(&arena);
    return rejects_take(mapping, REJECT_REFUSED, row, 1, error);
}

static bool drop_by_key(const Writer *writer, const Mapping *mapping, const ForeignKey *key, Rows *rows,
                        Error *error)
{
    bool *orphaned = memory_zeroed(rows->count + 1, sizeof(bool));
    bool ok = true;
    for (size_t first = 0; ok && first < rows->count;) {
        Arena arena = {0};
        const Rows slice = rows_slice(rows, first, writer_slice(writer, rows, first));
        const Selection selection = select_orphans(mapping, key, &slice, &arena);
        ok = cursor_each(mapping->target, &selection, writer->job->workspace->limits.batch, mark_orphan,
                         orphaned + first, error);
        arena_free(&arena);
        first += slice.count;
    }
    size_t kept = 0;
    for (size_t r = 0; ok && r < rows->count; r++) {
        if (orphaned[r])
            ok = reject(mapping, key, rows_at(rows, r), error);
        else
            memmove(rows_at(rows, kept++), rows_at(rows, r), rows->width * sizeof(Value));
    }
    rows->count = kept;
    free(orphaned);
    return ok;
}

bool orphans_drop(const Writer *writer, const Transfer *transfer, Rows *rows, Error *error)
{
    for (size_t i = 0; i < transfer->parents.count; i++)
        if (!drop_by_key(writer, &transfer->mapping, &transfer->parents.items[i], rows, error))
            return false;
    return true;
}
