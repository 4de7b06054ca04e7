/* What the targets for CL and ASNCLP share. */
#ifndef TESTS_FUZZ_SCRIPT_H
#define TESTS_FUZZ_SCRIPT_H

#include "tests/fuzz/fuzz.h"

#include "cli/commands/handlers.h"
#include "cli/script/script.h"

typedef bool Language(const ScriptText *script, ScriptExecutor *executor, Error *error);

static inline bool fail_every_third(ScriptExecutor *executor, const ScriptCommand *command, Error *error)
{
    assert(command->arguments->command && command->location.line > 0);
    return executor->commands % 3 != 0 || FAIL(error, MSG_ALREADY_REGISTERED, "as arranged");
}

/* Every refusal has its place, and a run does no more than a check has seen, but for its handlers. */
static inline void fuzz_script(Language *language, const uint8_t *data, size_t size)
{
    Arena arena = {0};
    Error error = {0};
    ScriptText script;
    const Log log = {0};
    ScriptExecutor checker = {.check = command_check, .log = &log};
    ScriptExecutor runner = {.check = command_check, .execute = fail_every_third, .log = &log};
    if (script_text_decode("f", (const char *)data, size, &arena, &script, &error)) {
        const bool ok = language(&script, &checker, &error) && language(&script, &runner, &error);
        assert(ok || text_starts(buffer_text(&error.text), "f, line "));
        assert(runner.commands <= 2 * checker.commands);

        /* Once more as 'dpr run' does it, which tells the language by itself, and with an argument. */
        size_t count = 0;
        texts_add(&arena, &script.arguments, "1");
        script.arguments.count = size % 2;
        assert(script_text_check(&script, command_check, &log, &count, &error) || error.id == MSG_SCRIPT);
    }
    error_clear(&error);
    arena_free(&arena);
}

#endif
