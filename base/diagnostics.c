#include "base/diagnostics.h"

#include "base/text.h"

void diagnostics_add(Diagnostics *diagnostics, const Diagnostic *diagnostic)
{
    Arena *arena = diagnostics->arena;
    diagnostics->raised++;
    for (size_t i = 0; diagnostic->level == DIAGNOSTIC_PROBLEM && i < diagnostics->count; i++)
        if (diagnostics->items[i].level == DIAGNOSTIC_PROBLEM &&
            text_equal(diagnostics->items[i].message, diagnostic->message))
            return;
    *LIST_PUSH(arena, *diagnostics) =
        (Diagnostic){diagnostic->level, diagnostic->id, arena_text(arena, diagnostic->subject),
                     arena_text(arena, diagnostic->message), arena_text(arena, diagnostic->remedy)};
}

PRINTF_LIKE(3, 0)
static void add_formatted(Diagnostics *diagnostics, Diagnostic diagnostic, const char *format,
                          va_list arguments)
{
    diagnostic.subject = diagnostics->subject;
    diagnostic.message = arena_vformat(diagnostics->arena, format, arguments);
    diagnostics_add(diagnostics, &diagnostic);
}

void diagnostics_pass(Diagnostics *diagnostics, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    add_formatted(diagnostics, (Diagnostic){.level = DIAGNOSTIC_PASSED}, format, arguments);
    va_end(arguments);
}

void diagnostics_note(Diagnostics *diagnostics, MessageId id, const char *remedy, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    add_formatted(diagnostics, (Diagnostic){.level = DIAGNOSTIC_NOTE, .id = id, .remedy = remedy}, format,
                  arguments);
    va_end(arguments);
}

void diagnostics_problem(Diagnostics *diagnostics, MessageId id, const char *remedy, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    add_formatted(diagnostics, (Diagnostic){.level = DIAGNOSTIC_PROBLEM, .id = id, .remedy = remedy}, format,
                  arguments);
    va_end(arguments);
}

void diagnostics_take_error(Diagnostics *diagnostics, DiagnosticLevel level, Error *error)
{
    error_advise(error, "'dpr explain %s' says what to do.", message_code(error->id));
    diagnostics_add(diagnostics, &(Diagnostic){level, error->id, diagnostics->subject,
                                               buffer_text(&error->text), buffer_text(&error->advice)});
    error_clear(error);
}

size_t diagnostics_count(const Diagnostics *diagnostics, DiagnosticLevel level)
{
    size_t count = 0;
    for (size_t i = 0; i < diagnostics->count; i++)
        count += diagnostics->items[i].level == level;
    return count;
}
