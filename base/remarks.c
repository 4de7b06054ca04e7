#include "base/remarks.h"

#include "base/text.h"

void remarks_add(Remarks *remarks, const Remark *remark)
{
    Arena *arena = remarks->arena;
    remarks->raised++;
    for (size_t i = 0; remark->grade == GRADE_PROBLEM && i < remarks->count; i++)
        if (remarks->items[i].grade == GRADE_PROBLEM &&
            text_equal(remarks->items[i].message, remark->message))
            return;
    *LIST_PUSH(arena, *remarks) =
        (Remark){remark->grade, remark->id, arena_text(arena, remark->subject),
                 arena_text(arena, remark->message), arena_text(arena, remark->remedy)};
}

PRINTF_LIKE(3, 0)
static void add_formatted(Remarks *remarks, Remark remark, const char *format, va_list arguments)
{
    remark.subject = remarks->subject;
    remark.message = arena_vformat(remarks->arena, format, arguments);
    remarks_add(remarks, &remark);
}

void remarks_pass(Remarks *remarks, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    add_formatted(remarks, (Remark){.grade = GRADE_PASSED}, format, arguments);
    va_end(arguments);
}

void remarks_note(Remarks *remarks, MessageId id, const char *remedy, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    add_formatted(remarks, (Remark){.grade = GRADE_NOTE, .id = id, .remedy = remedy}, format, arguments);
    va_end(arguments);
}

void remarks_problem(Remarks *remarks, MessageId id, const char *remedy, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    add_formatted(remarks, (Remark){.grade = GRADE_PROBLEM, .id = id, .remedy = remedy}, format, arguments);
    va_end(arguments);
}

void remarks_take_error(Remarks *remarks, Grade grade, Error *error)
{
    error_advise(error, "'dpr explain %s' says what to do.", message_code(error->id));
    remarks_add(remarks, &(Remark){grade, error->id, remarks->subject, buffer_text(&error->text),
                                   buffer_text(&error->advice)});
    error_clear(error);
}

size_t remarks_count(const Remarks *remarks, Grade grade)
{
    size_t count = 0;
    for (size_t i = 0; i < remarks->count; i++)
        count += remarks->items[i].grade == grade;
    return count;
}
