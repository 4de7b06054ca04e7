#include "engine/member/leniency.h"

static const char *cast_of(const MemberRows *rows, const char *source_column)
{
    for (size_t i = 0; i < rows->columns.count; i++) {
        const MemberColumn *column = &rows->columns.items[i];
        if (text_equal(column->type, COLUMN_AFTER) && text_equal(column->expression, source_column))
            return column->cast;
    }
    return NULL;
}

void leniency_inherit(const MemberRows *rows, const Choice *choice, Arena *arena, Route *route)
{
    if (choice->zero_dates == SETTING_UNSAID)
        route->zero_dates = text_equal(rows->member.zero_dates, YES);
    if (choice->skips == SETTING_UNSAID)
        route->skips = text_equal(rows->member.skips, YES);
    if (route->casts)
        return;
    Type *casts = ARENA_ARRAY(arena, Type, route->from->columns.count);
    for (size_t i = 0; i < route->from->columns.count; i++) {
        const char *cast = cast_of(rows, route->from->columns.items[i].name);
        if (cast && !cast_parse_type(cast, &casts[i]))
            casts[i] = (Type){.kind = TYPE_ANY};
    }
    route->casts = casts;
}

bool leniency_keeps_values(const MemberRows *rows, const Route *route)
{
    Arena arena = {0};
    bool same = route->zero_dates == text_equal(rows->member.zero_dates, YES);
    for (size_t i = 0; same && i < rows->columns.count; i++) {
        const MemberColumn *column = &rows->columns.items[i];
        const size_t index = text_equal(column->type, COLUMN_AFTER)
                                 ? table_column_index(route->from, column->expression)
                                 : NOT_FOUND;
        same = index == NOT_FOUND || text_equal(column->cast, cast_show_type(&route->casts[index], &arena));
    }
    arena_free(&arena);
    return same;
}

void leniency_carry_over(const MemberRows *old, MemberRows *rows)
{
    rows->member.zero_dates = old->member.zero_dates;
    rows->member.skips = old->member.skips;
    for (size_t i = 0; i < rows->columns.count; i++)
        if (text_equal(rows->columns.items[i].type, COLUMN_AFTER))
            rows->columns.items[i].cast = cast_of(old, rows->columns.items[i].expression);
}

const char *leniency_show(const Choice *choice, Arena *arena)
{
    Buffer options = {0};
    for (size_t i = 0; i < choice->casts.count; i++)
        buffer_format(&options, " --cast %s", text_shell_word(arena, choice->casts.items[i]));
    buffer_add(&options, choice->zero_dates == SETTING_ON ? " --zero-dates null" : "");
    buffer_add(&options, choice->skips == SETTING_ON ? " --skip-bad-rows" : "");
    return buffer_finish(&options, arena);
}
