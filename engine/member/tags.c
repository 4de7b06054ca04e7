#include "engine/member/tags.h"

static Tag tag_of(const MemberColumn *row)
{
    return (Tag){row->target_name, row->expression};
}

Tag tags_find(const MemberColumns *columns)
{
    for (size_t i = 0; i < columns->count; i++)
        if (text_equal(columns->items[i].type, COLUMN_TAG))
            return tag_of(&columns->items[i]);
    return (Tag){0};
}

MemberColumns tags_leave_out(const MemberColumns *columns, Arena *arena)
{
    MemberColumns others = {0};
    for (size_t i = 0; i < columns->count; i++)
        if (!text_equal(columns->items[i].type, COLUMN_TAG))
            *LIST_PUSH(arena, others) = columns->items[i];
    return others;
}

bool tags_read(Session *control, const char *target_id, Arena *arena, MemberColumns *tags, Error *error)
{
    return member_columns_read_by_type(control, COLUMN_TAG, target_id, arena, tags, error);
}

Tag tags_of_set(const MemberColumns *tags, const SetRow *set)
{
    for (size_t i = 0; i < tags->count; i++)
        if (text_equal(tags->items[i].qualifier, set->qualifier) &&
            text_equal(tags->items[i].set_name, set->name))
            return tag_of(&tags->items[i]);
    return (Tag){0};
}

/* The target's column may make one value of two, as of 7 and 007. */
static bool overlaps(const Mapping *mapping, Tag other, Arena *arena)
{
    const Tag own = mapping->tag;
    if (!own.column || !text_equal_fold(own.column, other.column) || text_equal(own.value, other.value))
        return true;
    if (!mapping->to)
        return false;
    const Column *column = mapping->layout.slots[0].column;
    Value a;
    Value b;
    if (tag_fit(mapping->target, column, own, arena, &a) ||
        tag_fit(mapping->target, column, other, arena, &b))
        return false;
    return value_identical(&a, &b) ||
           (column->loose && column->type.kind == TYPE_TEXT && text_equal_fold(own.value, other.value));
}

bool tags_check_free(const MemberColumns *tags, const Mapping *mapping, Arena *arena, Error *error)
{
    for (size_t i = 0; i < tags->count; i++) {
        const MemberColumn *row = &tags->items[i];
        if (!name_equal(&row->target, &mapping->target_name) || !overlaps(mapping, tag_of(row), arena))
            continue;
        error_set(error, MSG_TAG_TAKEN, "the rows of %s with %s belong to the set %s/%s already",
                  mapping->label, tag_show(tag_of(row), arena), row->qualifier, row->set_name);
        return FAIL_ADVISING(
            error, "Give --tag %s= a value of this source's own, or remove that set with 'dpr unreplicate'.",
            row->target_name);
    }
    return true;
}
