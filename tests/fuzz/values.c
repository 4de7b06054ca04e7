/* The first three bytes choose two types and the value's class, and the rest is the value. */
#include "tests/fuzz/fuzz.h"

#include "base/cast.h"
#include "base/convert.h"

enum {
    HEADER = 3
};

static const Type types[] = {
    {.kind = TYPE_ANY},
    {.kind = TYPE_BOOLEAN},
    {.kind = TYPE_INTEGER},
    {.kind = TYPE_INTEGER, .bytes = 2},
    {.kind = TYPE_INTEGER, .precision = 20},
    {.kind = TYPE_DECIMAL},
    {.kind = TYPE_DECIMAL, .precision = 6, .scale = 2},
    {.kind = TYPE_FLOAT},
    {.kind = TYPE_FLOAT, .bytes = 4},
    {.kind = TYPE_TEXT},
    {.kind = TYPE_TEXT, .is_hint = true},
    {.kind = TYPE_TEXT, .length = 5, .padded = true},
    {.kind = TYPE_BYTES},
    {.kind = TYPE_DATE},
    {.kind = TYPE_TIME},
    {.kind = TYPE_TIMESTAMP},
    {.kind = TYPE_TIMESTAMP, .coarseness = 6},
    {.kind = TYPE_INSTANT},
    {.kind = TYPE_UUID},
    {.kind = TYPE_JSON},
    {.kind = TYPE_JSON, .normalised = true},
    {.kind = TYPE_OTHER},
};

static Value make_value(uint8_t choice, const uint8_t *data, size_t size, Arena *arena)
{
    Value value = {.class = (ValueClass)(choice % (VALUE_BYTES + 1))};
    if (!value_has_data(&value)) {
        memcpy(&value.integer, data, size < sizeof value.integer ? size : sizeof value.integer);
        return value;
    }
    value.size = size;
    value.data = arena_copy(arena, data, size);
    return value;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (size < HEADER)
        return 0;
    Arena arena = {0};
    const Type *from = &types[data[0] % COUNT_OF(types)];
    const Type *to = &types[data[1] % COUNT_OF(types)];
    const Value original = make_value(data[2], data + HEADER, size - HEADER, &arena);

    Value converted = original;
    if (convert_value(from, to, &converted, &arena))
        assert(value_identical(&converted, &original));
    else
        assert((converted.class == VALUE_NULL) == (original.class == VALUE_NULL));

    const Type common = convert_common_type(from, to);
    Value canonical = original;
    convert_to_canonical(from, &common, &canonical, &arena);
    Value cast = original;
    cast_value(&(Cast){.type = *to, .zero_dates = true}, from, &cast, &arena);

    Buffer packed = {0};
    Value unpacked;
    value_pack(&packed, &original);
    assert(values_unpack(packed.data, &unpacked, 1) == packed.data + packed.size);
    assert(value_identical(&unpacked, &original));
    value_show(&packed, &original);
    buffer_free(&packed);
    arena_free(&arena);
    return 0;
}
