#include "tests/unit/script_trace.h"

static const char *show(const ClList *list)
{
    TextList shown = {0};
    for (size_t i = 0; i < list->count; i++)
        texts_add(unit_arena, &shown,
                  list->items[i].text ? list->items[i].text
                                      : arena_format(unit_arena, "(%s)", show(&list->items[i].list)));
    return texts_join(unit_arena, &shown, ",");
}

static bool record_command(ScriptExecutor *executor, const ScriptCommand *command, Error *error)
{
    const Arguments *arguments = command->arguments;
    TextList words = {0};
    texts_add(unit_arena, &words, arguments->command->words);
    for (const Parameter *each = parameter_next(arguments->command, NULL); each;
         each = parameter_next(arguments->command, each))
        if (arguments->given[each->id])
            texts_add(unit_arena, &words,
                      arena_format(unit_arena, "%s%s%s", each->option ? each->option : "",
                                   each->option ? "=" : "", show(&arguments->values[each->id])));
    if (command->dry_run)
        texts_add(unit_arena, &words, "later");
    texts_add(unit_arena, executor->context, texts_join(unit_arena, &words, " "));
    return texts_find(&words, "fails") == NOT_FOUND || FAIL(error, MSG_ALREADY_REGISTERED, "as asked");
}

static void record_id(void *context, Severity severity, const char *line)
{
    (void)severity;
    texts_add(unit_arena, context, arena_copy(unit_arena, line, strcspn(line, " ")));
}

static bool check(const char *bytes, size_t size, const char *const *arguments, ScriptText *script)
{
    size_t count = 0;
    error_clear(unit_error);
    if (!script_text_decode("f", bytes, size, unit_arena, script, unit_error))
        return false;
    for (; arguments && *arguments; arguments++)
        texts_add(unit_arena, &script->arguments, *arguments);
    return script_text_check(script, command_check, &(Log){0}, &count, unit_error);
}

const char *trace_script(const char *bytes, size_t size, const char *const *arguments)
{
    ScriptText script;
    TextList done = {0};
    ScriptExecutor executor = {.check = command_check,
                               .execute = record_command,
                               .context = &done,
                               .log = &(Log){.context = &done, .message = record_id}};
    if (!check(bytes, size, arguments, &script))
        return error_describe(unit_error, unit_arena);
    if (!script_text_execute(&script, &executor, unit_error))
        texts_add(unit_arena, &done, error_describe(unit_error, unit_arena));
    return texts_join(unit_arena, &done, "; ");
}

void assert_trace(const char *text, const char *expected)
{
    assert_string_equal(trace_script(text, strlen(text), NULL), expected);
}

void assert_script_refused(const char *text, const char *part)
{
    ScriptText script;
    if (check(text, strlen(text), NULL, &script))
        fail_msg("this passes: %.200s", text);
    assert_int_equal(unit_error->id, MSG_SCRIPT);
    if (!strstr(error_describe(unit_error, unit_arena), part))
        fail_msg("'%s' is not in: %s", part, error_describe(unit_error, unit_arena));
}

const char *repeated(const char *text, size_t count)
{
    Buffer all = {0};
    for (size_t i = 0; i < count; i++)
        buffer_add(&all, text);
    return buffer_finish(&all, unit_arena);
}
