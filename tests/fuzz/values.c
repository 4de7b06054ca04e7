/* The first three bytes choose two types and the value's class, and the rest is the value. */
#include "tests/fuzz/fuzz.h"

#include "base/cast.h"
#include "base/convert.h"
#include "base/datetime.h"
#include "base/json.h"
#include "base/number.h"
#include "base/token.h"

enum {
    HEADER = 3,
    LONGEST_DECIMAL = 4096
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
    {.kind = TYPE_TIMESTAMP, .dropped_digits = 6},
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

/* A date or time that is written is read back unchanged. */
static void try_datetime(const char *text, size_t size)
{
    Buffer written = {0};
    DateTime first;
    DateTime second;
    if (!datetime_parse(text, size, &first))
        return;
    datetime_format(&written, &first);
    assert(datetime_parse(written.data, written.size, &second));
    assert(first.infinite == second.infinite && first.microseconds == second.microseconds &&
           (!first.has_date || first.days == second.days));
    buffer_free(&written);
}

/* Likewise, of a decimal that is not too long to write out. */
static void try_decimal(const char *text, size_t size)
{
    Buffer written = {0};
    Decimal first;
    Decimal second;
    if (!decimal_parse(text, size, &first) || first.point > LONGEST_DECIMAL || first.point < -LONGEST_DECIMAL)
        return;
    decimal_format(&written, &first);
    assert(decimal_parse(written.data, written.size, &second));
    assert(first.count == second.count && (first.count == 0 || first.point == second.point));
    buffer_free(&written);
}

static void try_json(const char *text, size_t size)
{
    Buffer canonical = {0};
    const bool is_document = !json_check(text, size, true);
    assert(!is_document || !json_check(text, size, false));
    assert(json_canonical(&canonical, text, size) || !is_document);
    buffer_free(&canonical);
}

/* Tokens follow each other, and stay within the text. */
static void try_tokens(const char *text, TokenRules rules, Arena *arena)
{
    const char *at = text;
    const char *end = text + strlen(text);
    const Token first = token_first(text, rules);
    for (Token token = first; token.kind != TOKEN_END; token = token_next(token)) {
        assert(token.start >= at && token.end > token.start && token.end <= end);
        assert(strlen(token_value(token, arena)) <= (size_t)(token.end - token.start));
        at = token.end;
    }
    assert(strlen(token_span(first, token_closing(first), arena)) <= (size_t)(end - text));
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

    if (original.class == VALUE_TEXT) {
        try_datetime(original.data, original.size);
        try_decimal(original.data, original.size);
        try_json(original.data, original.size);
        try_tokens(original.data, (TokenRules)(data[0] % (TOKENS_BACKTICKS + 1)), &arena);
    }
    arena_free(&arena);
    return 0;
}
