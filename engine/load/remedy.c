#include "engine/load/remedy.h"

#include "base/convert.h"

static bool would_fit(const Mapping *mapping, size_t index, const Type *type, Value value, Arena *arena)
{
    const Type *from = &mapping->columns.items[index].from->type;
    Column column = *mapping->layout.slots[index].column;
    if (mapping->creates)
        mapping->target->dialect->schema->declare(mapping->target, &column, type, arena);
    const ServerEncoding *source = mapping->source->connection.encoding;
    const ServerEncoding *target = mapping->target->connection.encoding;
    cast_between(&(Cast){.type = *type}, from, source, target, &value, arena);
    if (value.class == VALUE_NULL)
        return !column.not_null;
    if (value.class == VALUE_TEXT && encoding_check(source, target, &column.type, &value, arena))
        return false;
    return !convert_value(type, type, &value, arena) &&
           !mapping->target->dialect->rows->fit(&column, type, &value, arena);
}

const char *remedy_find(const Mapping *mapping, size_t index, const Value *value, Arena *arena)
{
    const Mapped *mapped = &mapping->columns.items[index];
    const Column *column = mapping->layout.slots[index].column;
    if (value->class == VALUE_NULL || mapped->sql || mapped->fill != FILL_VALUE)
        return NULL;
    if (value_is_zero_date(value) && type_has_date(&column->type) && !mapped->is_key &&
        (mapping->creates || !column->not_null))
        return "--zero-dates null";

    /* A new table can get another type, which keeps the value. One that exists needs a value of its own type.
     */
    const Type own = column->type;
    const Type text = {.kind = TYPE_TEXT};
    const Type *const candidates[] = {&own, mapping->creates ? &text : &own};
    for (size_t i = 0; i < COUNT_OF(candidates); i++) {
        Type type;
        const char *name = cast_show_type(candidates[i], arena);
        if (name && cast_parse_type(name, &type) && would_fit(mapping, index, &type, *value, arena))
            return arena_format(
                arena, "--cast %s",
                text_shell_word(arena, arena_format(arena, "%s.%s=%s", mapping->from->name.name,
                                                    mapped->from->name, name)));
    }
    return NULL;
}

void remedy_advise(const Mapping *mapping, const char *mending, const char *remedy, Error *error)
{
    if (!mapping->command || mapping->skips)
        error_advise(error, "%s", mending);
    else if (remedy)
        error_advise(error,
                     "%s Or run '%s' with %s to let such values through changed, or with --skip-bad-rows to "
                     "leave their rows out.",
                     mending, mapping->command, remedy);
    else
        error_advise(error, "%s Or run '%s' with --skip-bad-rows to leave such rows out.", mending,
                     mapping->command);
}
