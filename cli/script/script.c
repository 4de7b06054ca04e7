#include "cli/script/script.h"

#include "base/text_file.h"
#include "engine/sql/naming.h"

#include <string.h>

size_t script_blank_size(const char *text)
{
    return text_starts(text, "\xC2\xA0") ? 2 : char_is_space(*text);
}

void script_error(Error *error, Location location, const char *format, ...)
{
    Arena arena = {0};
    va_list arguments;
    va_start(arguments, format);
    error_set(error, MSG_USAGE, "%s", arena_vformat(&arena, format, arguments));
    va_end(arguments);
    cl_fail_at(location, error);
    arena_free(&arena);
}

/* The id of the cause stays in the text, for 'dpr explain'. */
static bool refuse_script(Error *error)
{
    if (error->id != MSG_USAGE)
        buffer_format(&error->text, " (%s)", message_code(error->id));
    error->id = MSG_SCRIPT;
    return false;
}

static bool check_characters(const char *name, const Buffer *text, Error *error)
{
    const char *start = buffer_text(text);
    for (size_t at = 0, size = 0; at < text->size; at += size) {
        uint32_t code = 0;
        size = utf8_decode(start + at, text->size - at, &code);
        if (code != 0)
            continue;
        Location location = {1, 1, name};
        location_advance(&location, start, at);
        script_error(error, location, "the byte 0x%02X is not text in UTF-8", (unsigned char)start[at]);
        return FAIL_ADVISING(error, "Save the file as UTF-8, or as UTF-16 with a byte-order mark.");
    }
    return true;
}

bool script_text_decode(const char *name, const char *bytes, size_t size, Arena *arena, ScriptText *script,
                        Error *error)
{
    if (size > LARGEST_SCRIPT) {
        error_set(error, MSG_SCRIPT, "%s is larger than %d MiB", name, LARGEST_SCRIPT / 1024 / 1024);
        return FAIL_ADVISING(error, "Split it into several scripts.");
    }
    Buffer text = {0};
    if (!text_file_decode(name, bytes, size, &text, MSG_SCRIPT, error))
        return false;
    const bool ok = check_characters(name, &text, error);
    *script = (ScriptText){.name = name, .text = buffer_finish(&text, arena)};
    /* A first line such as #!/usr/bin/env -S dpr run is for the shell. */
    if (text_starts(script->text, "#!"))
        script->text += strcspn(script->text, "\n");
    return ok || refuse_script(error);
}

/* If the first word is mistyped, a final semicolon still identifies ASNCLP. */
static bool is_asnclp(const char *text)
{
    const char *first = text;
    while (script_blank_size(first) > 0)
        first += script_blank_size(first);
    const char *end = first + strlen(first);
    while (end > first && char_is_space(end[-1]))
        end--;
    Arena arena = {0};
    const bool known = asnclp_starts_statement(arena_copy(&arena, first, strcspn(first, " \t\n;")));
    arena_free(&arena);
    return known || *first == '#' || (end > first && end[-1] == ';' && !text_starts(first, "/*"));
}

bool script_text_execute(const ScriptText *script, ScriptExecutor *executor, Error *error)
{
    return (is_asnclp(script->text) ? asnclp_execute : cl_execute)(script, executor, error);
}

bool script_text_check(const ScriptText *script, Check *check, const Log *log, size_t *count, Error *error)
{
    ScriptExecutor checker = {.check = check, .log = log};
    const bool ok = script_text_execute(script, &checker, error);
    *count = checker.commands;
    return ok || refuse_script(error);
}

static bool check_qualifier(const Arguments *arguments, ParameterId id, const char *what, Error *error)
{
    const char *typed = argument_plain(arguments, id);
    const char *name = NULL;
    return !typed || naming_qualifier(what, typed, arguments->arena, &name, error) ||
           cl_fail_at(arguments->values[id].items[0].location, error);
}

static bool check_command(Check *check, const Arguments *arguments, Error *error)
{
    if (arguments->command == &commands[COMMAND_RUN])
        return FAIL(error, MSG_USAGE, "a script cannot run another");
    return check_qualifier(arguments, P_APYQUAL, "Apply qualifier", error) &&
           check_qualifier(arguments, P_SETNAME, "set name", error) && (!check || check(arguments, error));
}

/* A variable may have another value now than it had for the check. */
bool executor_submit(ScriptExecutor *executor, const ScriptCommand *command, Error *error)
{
    executor->commands++;
    return (check_command(executor->check, command->arguments, error) &&
            (!executor->execute || executor->execute(executor, command, error))) ||
           cl_fail_at(command->location, error);
}

void executor_note_ignored(const ScriptExecutor *executor, Location location, const char *what,
                           const char *why)
{
    Arena arena = {0};
    log_notice(executor->log, MSG_NO_EFFECT, "%s: %s has no effect: %s.", location_show(location, &arena),
               what, why);
    arena_free(&arena);
}
