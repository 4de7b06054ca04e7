#include "cli/advice.h"

#include "base/memory.h"

static const struct {
    Advice advice;
    const MessageId *ids;
    size_t count;
} rows[] = {
#define ADVICE(page, text, ...)                                                                              \
    {{page, text}, (const MessageId[]){__VA_ARGS__}, COUNT_OF(((const MessageId[]){__VA_ARGS__}))},
#include "cli/advice.def"
#undef ADVICE
};

const Advice *advice_for(MessageId id)
{
    for (size_t row = 0; row < COUNT_OF(rows); row++)
        for (size_t i = 0; i < rows[row].count; i++)
            if (rows[row].ids[i] == id)
                return &rows[row].advice;
    return NULL;
}
