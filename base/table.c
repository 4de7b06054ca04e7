#include "base/table.h"

bool name_equal(const Name *a, const Name *b)
{
    return text_equal(a->name, b->name) && text_equal(a->schema, b->schema);
}

size_t names_find(const NameList *list, const Name *name)
{
    for (size_t i = 0; i < list->count; i++)
        if (name_equal(&list->items[i], name))
            return i;
    return NOT_FOUND;
}

size_t table_column_index(const Table *table, const char *name)
{
    for (size_t i = 0; i < table->columns.count; i++)
        if (text_equal(table->columns.items[i].name, name))
            return i;
    return NOT_FOUND;
}

const Column *table_column(const Table *table, const char *name)
{
    const size_t index = table_column_index(table, name);
    return index == NOT_FOUND ? NULL : &table->columns.items[index];
}

const Property *table_property(const Table *table, const char *label)
{
    for (size_t i = 0; i < table->properties.count; i++)
        if (text_equal(table->properties.items[i].label, label))
            return &table->properties.items[i];
    return NULL;
}

bool index_is_plain(const Index *index)
{
    return !index->where && !index->special && !index_has_column(index, NULL);
}

bool index_has_column(const Index *index, const char *column)
{
    for (size_t i = 0; i < index->terms.count; i++)
        if (text_equal(index->terms.items[i].column, column))
            return true;
    return false;
}

bool index_involves(const Index *index, const char *column)
{
    for (size_t i = 0; i < index->terms.count; i++)
        if (!index->terms.items[i].column && text_contains_fold(index->terms.items[i].expression, column))
            return true;
    return index_has_column(index, column) || (index->where && text_contains_fold(index->where, column));
}

bool index_is_referred_to(const Table *table, const Index *index)
{
    for (size_t i = 0; index->unique && i < table->referenced_by.count; i++) {
        const TextList *columns = &table->referenced_by.items[i].parent_columns;
        bool same = columns->count == index->terms.count;
        for (size_t c = 0; same && c < columns->count; c++)
            same = index_has_column(index, columns->items[c]);
        if (same)
            return true;
    }
    return false;
}

TextList index_columns(const Index *index, Arena *arena)
{
    TextList columns = {0};
    for (size_t i = 0; i < index->terms.count; i++)
        if (index->terms.items[i].column && texts_find(&columns, index->terms.items[i].column) == NOT_FOUND)
            texts_add(arena, &columns, index->terms.items[i].column);
    return columns;
}

Index index_on(const TextList *columns, Arena *arena)
{
    Index index = {0};
    for (size_t i = 0; i < columns->count; i++)
        LIST_PUSH(arena, index.terms)->column = columns->items[i];
    return index;
}

static bool can_be_key(const Table *table, const Index *index)
{
    if (!index->unique || !index_is_plain(index))
        return false;
    for (size_t i = 0; i < index->terms.count; i++) {
        const Column *column = table_column(table, index->terms.items[i].column);
        if (!column || !column->not_null)
            return false;
    }
    return true;
}

const Index *table_key(const Table *table)
{
    const Index *best = NULL;
    for (size_t i = 0; i < table->indexes.count; i++) {
        const Index *index = &table->indexes.items[i];
        if (index->primary)
            return index;
        if (can_be_key(table, index) && (!best || index->terms.count < best->terms.count))
            best = index;
    }
    return best;
}

bool table_is_unique_on(const Table *table, const TextList *columns)
{
    for (size_t i = 0; i < table->indexes.count; i++) {
        const Index *index = &table->indexes.items[i];
        bool covered = index->unique && index_is_plain(index);
        for (size_t t = 0; covered && t < index->terms.count; t++)
            covered = texts_find(columns, index->terms.items[t].column) != NOT_FOUND;
        if (covered)
            return true;
    }
    return false;
}

bool action_changes_rows(Action action)
{
    return action != ACTION_NONE && action != ACTION_RESTRICT;
}
