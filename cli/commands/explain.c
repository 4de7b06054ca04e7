#include "cli/commands/explain.h"

#include "base/memory.h"
#include "cli/args/suggest.h"
#include "cli/commands/handlers.h"
#include "cli/output/result_table.h"

#include <stdlib.h>
#include <string.h>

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

enum {
    PREFIX_SIZE = 3 /* ASN or DPR */
};

/* Accepts an id as it may be pasted: with IBM's severity letter, or with punctuation after it. */
static bool is_id(const char *typed, const char *code)
{
    if (!text_starts_fold(typed, code))
        return false;
    const char *rest = typed + strlen(code);
    rest += *rest && strchr("EWIewi", *rest);
    return !rest[strspn(rest, ":.,")];
}

static void print_message(Terminal *terminal, MessageId id)
{
    const Advice *advice = advice_for(id);
    terminal_line(terminal, "%s %s", message_code(id), message_meaning(id));
    if (advice && advice->text)
        terminal_line(terminal, "What to do: %s", advice->text);
    if (advice)
        terminal_line(terminal, "Manual: docs/%s", advice->page);
}

static int by_code(const void *left, const void *right)
{
    return strcmp(message_code(*(const MessageId *)left), message_code(*(const MessageId *)right));
}

static void print_list(Terminal *terminal, MessageId *ids, size_t count)
{
    static const char *const titles[] = {"ID", "MEANING"};
    ResultTable out = result_table_make(terminal, titles, COUNT_OF(titles), TITLES_ON_TERMINAL);
    qsort(ids, count, sizeof *ids, by_code);
    for (size_t i = 0; i < count; i++) {
        result_table_text(&out, message_code(ids[i]));
        result_table_text(&out, message_meaning(ids[i]));
    }
    result_table_finish(&out);
}

static const char *number_of(const char *code)
{
    code += strcspn(code, "0123456789");
    return code + strspn(code, "0");
}

/* Suggests an id with the same number first: dropped zeros or the wrong prefix are likelier than a typo. */
static bool refuse(const char *typed, Arena *arena, Error *error)
{
    TextList codes = {0};
    const char *near = NULL;
    for (MessageId id = 0; id < MESSAGE_COUNT; id++) {
        const char *code = message_code(id);
        texts_add(arena, &codes, code);
        if (*number_of(typed) && text_equal(number_of(typed), number_of(code)) &&
            (!near || text_starts_fold(typed, arena_copy(arena, code, PREFIX_SIZE))))
            near = code;
    }
    near = near ? near : suggest_closest(typed, &codes);
    error_set(error, MSG_UNKNOWN_MESSAGE, "dpr has no message %s", argument_excerpt(typed, arena));
    return FAIL_ADVISING(error, "%s'dpr explain' alone lists all.",
                         near ? arena_format(arena, "Did you mean %s? ", near) : "");
}

bool run_explain(Invocation *call, Error *error)
{
    const char *typed = argument_text(call->arguments, P_MESSAGE_ID);
    MessageId found[MESSAGE_COUNT];
    size_t count = 0;
    for (MessageId id = 0; id < MESSAGE_COUNT; id++) {
        if (typed && is_id(typed, message_code(id))) {
            print_message(call->terminal, id);
            return true;
        }
        if (!typed || text_contains_fold(message_code(id), typed) ||
            text_contains_fold(message_meaning(id), typed))
            found[count++] = id;
    }
    if (typed && count == 0)
        return refuse(typed, call->arguments->arena, error);
    if (count == 1)
        print_message(call->terminal, found[0]);
    else
        print_list(call->terminal, found, count);
    return true;
}
