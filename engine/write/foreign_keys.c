#include "engine/write/foreign_keys.h"

#include "dialects/definitions.h"
#include "dialects/statements.h"
#include "engine/write/rejects.h"

#include <stdlib.h>
#include <string.h>

/* ---- The order of tables ---- */

typedef struct TableNode {
    size_t visit; /* from 1; 0 until visited */
    size_t lowest;
    bool on_stack;
} TableNode;

/* Tarjan's algorithm, which finishes a group only after every group that it refers to. */
typedef struct GroupSearch {
    const TableWrites *writes;
    Arena *arena;
    TableNode *nodes;
    size_t *stack;
    size_t depth;
    size_t visits;
    TableGroups groups;
} GroupSearch;

/* The tables that its rows refer to. */
static NameList parents_of(const TableWrite *table_write, Arena *arena)
{
    const Table *table = table_write->table_design ? table_write->table_design : table_write->mapping->to;
    NameList parents = {0};
    for (size_t i = 0; i < table->foreign_keys.count; i++)
        *LIST_PUSH(arena, parents) = table->foreign_keys.items[i].parent;
    for (size_t i = 0; i < table->partition_references.count; i++)
        *LIST_PUSH(arena, parents) = table->partition_references.items[i];
    return parents;
}

static size_t find_parent(const TableWrites *writes, const Name *parent)
{
    for (size_t i = 0; i < writes->count; i++)
        if (name_equal(&writes->items[i]->mapping->target_name, parent))
            return i;
    return NOT_FOUND;
}

static void visit(GroupSearch *search, size_t index)
{
    TableNode *node = &search->nodes[index];
    const NameList parents = parents_of(search->writes->items[index], search->arena);
    bool refers_to_itself = false;
    *node = (TableNode){search->visits + 1, search->visits + 1, true};
    search->visits++;
    search->stack[search->depth++] = index;

    for (size_t k = 0; k < parents.count; k++) {
        const size_t parent = find_parent(search->writes, &parents.items[k]);
        if (parent == NOT_FOUND)
            continue;
        refers_to_itself = refers_to_itself || parent == index;
        if (search->nodes[parent].visit == 0)
            visit(search, parent);
        if (search->nodes[parent].on_stack && search->nodes[parent].lowest < node->lowest)
            node->lowest = search->nodes[parent].lowest;
    }
    if (node->lowest != node->visit)
        return;

    TableGroup *group = LIST_PUSH(search->arena, search->groups);
    for (size_t member = NOT_FOUND; member != index;) {
        member = search->stack[--search->depth];
        search->nodes[member].on_stack = false;
        *LIST_PUSH(search->arena, group->writes) = search->writes->items[member];
    }
    group->cyclic = refers_to_itself || group->writes.count > 1;
}

TableGroups foreign_keys_order(const TableWrites *writes, Arena *arena)
{
    GroupSearch search = {.writes = writes,
                          .arena = arena,
                          .nodes = ARENA_ARRAY(arena, TableNode, writes->count),
                          .stack = ARENA_ARRAY(arena, size_t, writes->count)};
    for (size_t i = 0; i < writes->count; i++)
        if (search.nodes[i].visit == 0)
            visit(&search, i);
    return search.groups;
}

static size_t find_root(const size_t *links, size_t index)
{
    while (links[index] != index)
        index = links[index];
    return index;
}

ConnectedTables foreign_keys_connected_tables(const TableWrites *writes, Arena *arena)
{
    size_t *links = ARENA_ARRAY(arena, size_t, writes->count);
    for (size_t i = 0; i < writes->count; i++)
        links[i] = i;
    for (size_t i = 0; i < writes->count; i++) {
        const NameList parents = parents_of(writes->items[i], arena);
        for (size_t k = 0; k < parents.count; k++) {
            const size_t parent = find_parent(writes, &parents.items[k]);
            if (parent != NOT_FOUND)
                links[find_root(links, i)] = find_root(links, parent);
        }
    }

    ConnectedTables connected_sets = {0};
    for (size_t head = 0; head < writes->count; head++) {
        if (links[head] != head)
            continue;
        TableWrites *connected = LIST_PUSH(arena, connected_sets);
        for (size_t i = 0; i < writes->count; i++)
            if (find_root(links, i) == head)
                *LIST_PUSH(arena, *connected) = writes->items[i];
    }
    return connected_sets;
}

/* ---- Side effects ---- */

/* What has happened to a row. Events are sorted by table, key and this number, so the write set's own change
 * to a row comes before any side effect on it. */
typedef enum RowEvent {
    EVENT_DELETED,
    EVENT_WRITTEN,
    EVENT_REACHED,    /* fine if the write set writes or deletes the row, which it then does afterwards */
    EVENT_CASCADED,   /* fine only if the write set deletes the row */
    EVENT_OVERWRITTEN /* also fine only if the write set deletes the row */
} RowEvent;

typedef struct CascadeWatch {
    Writer *writer;
    const TableWrite *parent;
    const TableWrite *child; /* NULL for a table outside the write set */
    const ForeignKey *key;
    NetRules rules;
    RowEvent event;
} CascadeWatch;

static size_t index_of(const WriteSet *write_set, const TableWrite *table_write)
{
    size_t index = 0;
    while (index < write_set->writes.count && write_set->writes.items[index] != table_write)
        index++;
    return index;
}

static bool add_event(Writer *writer, const TableWrite *table_write, Record key, RowEvent event,
                      const char *message, Error *error)
{
    if (!writer->side_effects)
        writer->side_effects = sorter_new(writer->write_set->ctx->limits.sort_bytes);
    const size_t index = index_of(writer->write_set, table_write);
    Buffer entry = {0};
    buffer_append(&entry, &index, sizeof index);
    buffer_append(&entry, key.data, key.size);
    buffer_add_char(&entry, (char)event);
    const bool ok = sorter_add(writer->side_effects, (Record){entry.data, entry.size},
                               (Record){message, strlen(message) + 1}, error);
    buffer_free(&entry);
    return ok;
}

static bool add_side_effect(Writer *writer, const TableWrite *table_write, NetRules rules, const Value *row,
                            RowEvent event, const char *message, Error *error)
{
    Buffer key = {0};
    net_key(rules, row, table_write->mapping->to_types, &key);
    const bool ok = add_event(writer, table_write, (Record){key.data, key.size},
                              writer->replaying ? EVENT_REACHED : event, message, error);
    buffer_free(&key);
    return ok;
}

bool side_effects_add_overwritten(Writer *writer, const TableWrite *table_write, const Value *old_row,
                                  const Value *new_row, Error *error)
{
    Arena arena = {0};
    const Mapping *mapping = table_write->mapping;
    const char *message = arena_format(
        &arena, "table %s: the source has rows with the keys %s and %s, which are one key at the target",
        mapping->label, mapping_show_key(mapping, old_row, &arena),
        mapping_show_key(mapping, new_row, &arena));
    const bool ok = add_side_effect(writer, table_write, mapping_rules(mapping, NET_CHANGES, &arena), old_row,
                                    EVENT_OVERWRITTEN, message, error);
    arena_free(&arena);
    return ok;
}

static bool note_child(void *context, Value *row, Error *error)
{
    const CascadeWatch *watch = context;
    Arena arena = {0};
    const char *parent = watch->parent->mapping->label;
    bool ok = false;
    if (watch->child) {
        const Mapping *child = watch->child->mapping;
        const char *message =
            arena_format(&arena,
                         "table %s, row %s: its foreign key to %s would delete or change this row at the "
                         "target, and the source keeps it as it is",
                         child->label, mapping_show_key(child, row, &arena), parent);
        ok = add_side_effect(watch->writer, watch->child, watch->rules, row, watch->event, message, error);
    } else {
        const char *child = session_show(watch->writer->write_set->target, &watch->key->child, &arena);
        error_set(error, MSG_CASCADE,
                  "replacing the rows of %s would delete or change rows of %s, which is not part of this job",
                  parent, child);
        error_advise(
            error, "Copy %s too, or first remove its rows that refer to rows which the source lacks.", child);
    }
    arena_free(&arena);
    return ok;
}

static bool watch_key(CascadeWatch *watch, const Rows *rows, Error *error)
{
    const WriteSet *write_set = watch->writer->write_set;
    bool ok = true;
    for (size_t first = 0; ok && first < rows->count;) {
        Arena arena = {0};
        const Rows slice = rows_for_statement(watch->writer->write_set->target, rows, first);
        /* TABLE_EXTERNAL makes the query read the table with its partitions and children. */
        const Table outside = {.name = watch->key->child, .kind = TABLE_EXTERNAL};
        Selection selection = {0};
        if (watch->child) {
            watch->rules = mapping_rules(watch->child->mapping, NET_CHANGES, &arena);
            mapping_add_target_fields(watch->child->mapping, "r", true, &arena, &selection);
        } else {
            selection_add(&selection, &arena, "1", (Type){.kind = TYPE_INTEGER});
        }
        statement_match(write_set->target, &watch->parent->mapping->row_desc, &slice, watch->key,
                        watch->child ? watch->child->mapping->to : &outside, &arena, &selection);
        ok = cursor_each(write_set->target, &selection, write_set->ctx->limits.batch, note_child, watch,
                         error);
        arena_free(&arena);
        first += slice.count;
    }
    return ok;
}

static bool follows_any(const ForeignKey *key, const TextList *columns)
{
    for (size_t i = 0; i < key->parent_columns.count; i++)
        if (texts_find(columns, key->parent_columns.items[i]) != NOT_FOUND)
            return true;
    return false;
}

/* `columns` are those that an update changes, or NULL for a delete. */
static bool watch_keys(Writer *writer, const TableWrite *table_write, const Rows *rows,
                       const TextList *columns, Error *error)
{
    const ForeignKeyList *keys = &table_write->mapping->to->referenced_by;
    for (size_t i = 0; i < keys->count; i++) {
        const ForeignKey *key = &keys->items[i];
        if (columns ? !action_changes_rows(key->on_update) || !follows_any(key, columns)
                    : !action_changes_rows(key->on_delete))
            continue;
        CascadeWatch watch = {.writer = writer,
                              .parent = table_write,
                              .child = write_set_find_target(writer->write_set, &key->child),
                              .key = key,
                              .event = columns ? EVENT_REACHED : EVENT_CASCADED};
        if ((watch.child || writer->write_set->protect_outside) && !watch_key(&watch, rows, error))
            return false;
    }
    return true;
}

bool side_effects_watch_delete(Writer *writer, const TableWrite *table_write, const Rows *rows, Error *error)
{
    return watch_keys(writer, table_write, rows, NULL, error);
}

bool side_effects_watch_update(Writer *writer, const TableWrite *table_write, const Rows *rows,
                               const TextList *columns, Error *error)
{
    return watch_keys(writer, table_write, rows, columns, error);
}

typedef struct ChangeEvents {
    Writer *writer;
    const TableWrite *table_write;
} ChangeEvents;

static bool add_change_event(void *context, const DeltaRow *row, Error *error)
{
    const ChangeEvents *events = context;
    return add_event(events->writer, events->table_write, row->key,
                     row->kind == DELTA_DELETE ? EVENT_DELETED : EVENT_WRITTEN, "", error);
}

static bool add_change_events(Writer *writer, Error *error)
{
    const WriteSet *write_set = writer->write_set;
    const unsigned keyed = ALL_KINDS & ~(KIND_BIT(DELTA_ADD) | KIND_BIT(DELTA_REMOVE));
    for (size_t i = 0; i < write_set->writes.count; i++) {
        const TableWrite *table_write = write_set->writes.items[i];
        const size_t width = table_write->mapping->row_desc.width;
        ChangeEvents events = {writer, table_write};
        if (!delta_each(&table_write->delta, &write_set->spool, width, keyed, add_change_event, &events,
                        error) ||
            !delta_each(&table_write->cancelled, &write_set->spool, width, keyed, add_change_event, &events,
                        error))
            return false;
    }
    return true;
}

static bool fail_side_effect(Writer *writer, Record entry, RowEvent event, const char *message, Error *error)
{
    size_t index = 0;
    memcpy(&index, entry.data, sizeof index);
    writer->write_set->failed_table = writer->write_set->writes.items[index];
    error_set(error, event == EVENT_OVERWRITTEN ? MSG_DUPLICATE_KEY : MSG_CASCADE, "%s", message);
    error->kind = event == EVENT_OVERWRITTEN ? ERROR_VALUE : ERROR_FOREIGN_KEY;
    return FAIL_ADVISING(
        error, event == EVENT_OVERWRITTEN
                   ? "Change one of them, or give the target's key a collation that tells them apart."
                   : "Mend the row at the source, or drop that foreign key at the target.");
}

bool side_effects_check(Writer *writer, Error *error)
{
    if (!writer->side_effects)
        return true;
    Buffer changed = {0};
    RowEvent change = EVENT_WRITTEN;
    bool ok = add_change_events(writer, error);
    for (Record entry, message;
         ok && (ok = sorter_next(writer->side_effects, &entry, &message, error)) && entry.data;) {
        const RowEvent event = (RowEvent)entry.data[--entry.size];
        if (event <= EVENT_WRITTEN) {
            buffer_truncate(&changed, 0);
            buffer_append(&changed, entry.data, entry.size);
            change = event;
        } else if (record_compare(entry, (Record){buffer_text(&changed), changed.size}) != 0 ||
                   (event != EVENT_REACHED && change != EVENT_DELETED)) {
            ok = fail_side_effect(writer, entry, event, message.data, error);
        }
    }
    buffer_free(&changed);
    side_effects_forget(writer);
    return ok;
}

void side_effects_forget(Writer *writer)
{
    sorter_free(writer->side_effects);
    writer->side_effects = NULL;
}

/* ---- Orphans ---- */

static size_t find_position(const RowDesc *row_desc, const char *column)
{
    for (size_t i = 0; i < row_desc->width; i++)
        if (text_equal(row_desc->columns[i].column->name, column))
            return i;
    return NOT_FOUND;
}

/* A parent can be checked only if all its rows are written before the child's. */
static bool can_check_parent(const WriteSet *write_set, const TableGroup *group, const TableWrite *child,
                             const ForeignKey *key)
{
    const TableWrite *parent = write_set_find_target(write_set, &key->parent);
    bool can = key->columns.count == key->parent_columns.count &&
               !(parent && parent->table_design && !child->table_design);
    for (size_t i = 0; i < group->writes.count; i++)
        can = can && group->writes.items[i] != parent;
    for (size_t i = 0; i < key->columns.count; i++)
        can = can && find_position(&child->mapping->row_desc, key->columns.items[i]) != NOT_FOUND;
    return can;
}

void orphans_prepare(const WriteSet *write_set)
{
    bool any = false;
    for (size_t i = 0; i < write_set->writes.count; i++)
        any = any || write_set->writes.items[i]->rejects;
    const TableGroups groups =
        any ? foreign_keys_order(&write_set->writes, write_set->arena) : (TableGroups){0};
    for (size_t g = 0; g < groups.count; g++) {
        for (size_t i = 0; i < groups.items[g].writes.count; i++) {
            TableWrite *child = groups.items[g].writes.items[i];
            const ForeignKeyList *keys =
                &(child->table_design ? child->table_design : child->mapping->to)->foreign_keys;
            for (size_t k = 0; child->rejects && k < keys->count; k++)
                if (can_check_parent(write_set, &groups.items[g], child, &keys->items[k]))
                    *LIST_PUSH(write_set->arena, child->parents) = keys->items[k];
        }
    }
}

static Selection select_orphans(const Mapping *mapping, const ForeignKey *key, const Rows *rows, Arena *arena)
{
    const Column **columns = ARENA_ARRAY(arena, const Column *, rows->width);
    Sql given = session_sql(mapping->target);
    Sql equal = session_sql(mapping->target);
    for (size_t i = 0; i < key->columns.count; i++) {
        const size_t position = find_position(&mapping->row_desc, key->columns.items[i]);
        columns[position] = mapping->row_desc.columns[position].column;
        sql_add(&given, "v.c%z IS NOT NULL AND ", position);
        sql_add_item(&equal, i, " AND ", "p.%I = v.c%z", key->parent_columns.items[i], position);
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

static bool reject(const TableWrite *table_write, const ForeignKey *key, const Value *row, Error *error)
{
    const Mapping *mapping = table_write->mapping;
    Arena arena = {0};
    error_set(error, MSG_REFUSED_VALUE, "table %s, row %s: %s refers to a row that the target lacks",
              mapping->label, mapping_show_key(mapping, row, &arena),
              definition_show_foreign_key(key, &arena));
    arena_free(&arena);
    return rejects_take(table_write->rejects, REJECT_REFUSED, row, 1, error);
}

static bool drop_by_key(const Writer *writer, const TableWrite *table_write, const ForeignKey *key,
                        Rows *rows, Error *error)
{
    const Mapping *mapping = table_write->mapping;
    bool *orphaned = memory_zeroed(rows->count + 1, sizeof(bool));
    bool ok = true;
    for (size_t first = 0; ok && first < rows->count;) {
        Arena arena = {0};
        const Rows slice = rows_for_statement(writer->write_set->target, rows, first);
        const Selection selection = select_orphans(mapping, key, &slice, &arena);
        ok = cursor_each(mapping->target, &selection, writer->write_set->ctx->limits.batch, mark_orphan,
                         orphaned + first, error);
        arena_free(&arena);
        first += slice.count;
    }
    size_t kept = 0;
    for (size_t r = 0; ok && r < rows->count; r++) {
        if (orphaned[r])
            ok = reject(table_write, key, rows_at(rows, r), error);
        else
            memmove(rows_at(rows, kept++), rows_at(rows, r), rows->width * sizeof(Value));
    }
    rows->count = kept;
    free(orphaned);
    return ok;
}

bool orphans_drop(const Writer *writer, const TableWrite *table_write, Rows *rows, Error *error)
{
    for (size_t i = 0; i < table_write->parents.count; i++)
        if (!drop_by_key(writer, table_write, &table_write->parents.items[i], rows, error))
            return false;
    return true;
}
