#include "tests/fuzz/script.h"

#include "cli/script/cl_writer.h"

static bool compare(ScriptExecutor *executor, const ScriptCommand *command, Error *error)
{
    (void)error;
    assert(text_equal(argument_plain(command->arguments, P_TEXT), executor->context));
    return true;
}

/* Whatever an export writes as a value is read back as that value. */
static void read_back(char *text, Arena *arena)
{
    Error error = {0};
    ScriptText script;
    ScriptExecutor executor = {.check = command_check, .execute = compare, .context = text, .log = &(Log){0}};
    const char *line = arena_format(arena, "ADDDPRREG t TEXT(%s)", cl_spell(text, arena));
    assert(script_text_decode("f", line, strlen(line), arena, &script, &error) &&
           script_text_execute(&script, &executor, &error) && executor.commands == 1);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    Arena arena = {0};
    fuzz_script(cl_execute, data, size);
    read_back(arena_copy(&arena, data, size), &arena);
    arena_free(&arena);
    return 0;
}
