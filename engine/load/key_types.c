#include "engine/load/key_types.h"

static const Mapped *find_mapped(const Mapping *mapping, const char *column)
{
    const size_t index = mapping_find(mapping, column);
    return index == NOT_FOUND ? NULL : &mapping->columns.items[index];
}

/* Numbers that are spelled differently are equal on every engine. Texts are so only by their collation. */
static bool has_own_equality(const Column *column)
{
    const TypeKind kind = column->type.kind;
    return column->loose && (kind == TYPE_TEXT || kind == TYPE_JSON || kind == TYPE_OTHER);
}

/* Whether two values that are equal at the source arrive as the same value. A hint says nothing of that. */
static bool arrive_alike(const Mapping *mapping, const Type *a, const Type *b)
{
    if (a->is_hint || b->is_hint)
        return true;
    if (a->kind != b->kind || a->padded != b->padded || (a->padded && a->length != b->length))
        return false;
    if (a->kind != TYPE_DECIMAL)
        return true;
    Arena arena = {0};
    Column first = {0};
    Column second = {0};
    mapping->target->dialect->schema->declare(mapping->target, &first, a, &arena);
    mapping->target->dialect->schema->declare(mapping->target, &second, b, &arena);
    /* A column that keeps a decimal as text tells 1.5 from 1.50. */
    Value sample = value_string("1");
    const bool as_number =
        !mapping->target->dialect->rows->fit(&first, a, &sample, &arena) && sample.class != VALUE_TEXT;
    const bool alike = !first.type.is_hint ||
                       ((as_number || a->scale == b->scale) && text_equal(first.base_type, second.base_type));
    arena_free(&arena);
    return alike;
}

const char *key_types_objection(const Mapping *child, const Mapping *parent, const ForeignKey *key,
                                Arena *arena)
{
    for (size_t i = 0; i < key->columns.count && i < key->parent_columns.count; i++) {
        const Mapped *near = find_mapped(child, key->columns.items[i]);
        const Mapped *far = find_mapped(parent, key->parent_columns.items[i]);
        if (!near || !far ||
            (child->source->dialect == child->target->dialect && !mapped_is_cast(near) &&
             !mapped_is_cast(far)))
            continue;
        const Type near_type = mapped_type(near);
        const Type far_type = mapped_type(far);
        if (has_own_equality(far->from))
            return arena_format(arena, "the source compares %s as %s, and the target byte by byte",
                                far->from->name,
                                far->from->collation ? far->from->collation : far->from->declared);
        if (!arrive_alike(child, &near_type, &far_type))
            return arena_format(arena, "the target would not compare %s (%s) with %s (%s) as the source does",
                                near->from->name, near->from->declared, far->from->name, far->from->declared);
    }
    return NULL;
}

typedef struct Group {
    const Mapped **items;
    size_t count;
} Group;

static bool is_member(const Group *group, const Mapped *mapped)
{
    for (size_t i = 0; i < group->count; i++)
        if (group->items[i] == mapped)
            return true;
    return false;
}

static void add_partners(const Job *job, const Mapping *child, const ForeignKey *key, Group *group,
                         Arena *arena)
{
    const Transfer *parent = job_find_source(job, &key->parent);
    for (size_t i = 0; parent && i < key->columns.count && i < key->parent_columns.count; i++) {
        const Mapped *near = find_mapped(child, key->columns.items[i]);
        const Mapped *far = find_mapped(&parent->mapping, key->parent_columns.items[i]);
        if (near && far && is_member(group, near) != is_member(group, far)) {
            const Mapped *joining = is_member(group, near) ? far : near;
            *LIST_PUSH(arena, *group) = joining;
        }
    }
}

static int larger(int a, int b)
{
    return a > b ? a : b;
}

static void widen(Type *type, const Type *other)
{
    if (type->kind != other->kind)
        return;
    type->bytes = type->bytes && other->bytes ? larger(type->bytes, other->bytes) : 0;
    type->coarseness = type->coarseness < other->coarseness ? type->coarseness : other->coarseness;
    if (type->kind != TYPE_DECIMAL)
        return;
    const bool sized = type->precision > 0 && other->precision > 0;
    const int whole = larger(type->precision - type->scale, other->precision - other->scale);
    type->scale = sized ? larger(type->scale, other->scale) : 0;
    type->precision = sized ? whole + type->scale : 0;
}

static bool is_in_foreign_key(const Table *table, const char *column)
{
    bool found = false;
    for (size_t i = 0; i < table->foreign_keys.count; i++)
        found = found || texts_find(&table->foreign_keys.items[i].columns, column) != NOT_FOUND;
    for (size_t i = 0; i < table->referenced_by.count; i++)
        found = found || texts_find(&table->referenced_by.items[i].parent_columns, column) != NOT_FOUND;
    return found;
}

Type key_types_common(const Job *job, const Mapping *mapping, const char *column, Type type)
{
    Arena arena = {0};
    Group group = {0};
    if (!is_in_foreign_key(mapping->from, column) || !find_mapped(mapping, column))
        return type;
    *LIST_PUSH(&arena, group) = find_mapped(mapping, column);
    for (size_t known = 0; known < group.count;) {
        known = group.count;
        for (size_t t = 0; t < job->transfers.count; t++) {
            const Mapping *child = &job->transfers.items[t]->mapping;
            for (size_t k = 0; k < child->from->foreign_keys.count; k++)
                add_partners(job, child, &child->from->foreign_keys.items[k], &group, &arena);
        }
    }
    for (size_t i = 1; i < group.count; i++) {
        const Type other = mapped_type(group.items[i]);
        widen(&type, &other);
    }
    arena_free(&arena);
    return type;
}
