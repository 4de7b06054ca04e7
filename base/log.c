#include "base/log.h"

#include "base/clock.h"

PRINTF_LIKE(4, 0)
static void say(const Log *log, Severity severity, MessageId id, const char *format, va_list arguments)
{
    if (!log->message)
        return;
    Buffer text = {0};
    Buffer line = {0};
    buffer_format(&line, "%s ", message_code(id));
    buffer_vformat(&text, format, arguments);
    error_add_masked(&line, buffer_text(&text));
    log->message(log->context, severity, buffer_text(&line));
    buffer_free(&text);
    buffer_free(&line);
}

void log_notice(const Log *log, MessageId id, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    say(log, SEVERITY_NOTICE, id, format, arguments);
    va_end(arguments);
}

void log_warning(const Log *log, MessageId id, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    say(log, SEVERITY_WARNING, id, format, arguments);
    va_end(arguments);
}

void log_error(const Log *log, Severity severity, const Error *error)
{
    if (!log->message)
        return;
    Arena arena = {0};
    log->message(log->context, severity, error_describe(error, &arena));
    arena_free(&arena);
}

void log_progress(const Log *log, Progress progress)
{
    if (log->progress)
        log->progress(log->context, &progress);
}

bool log_stop_requested(const Log *log)
{
    return (log->stop && atomic_load(log->stop)) || (log->halt && atomic_load(log->halt));
}

bool log_may_continue(const Log *log, Error *error)
{
    return !log_stop_requested(log) ||
           FAIL(error, MSG_INTERRUPTED, "interrupted; unfinished work was rolled back");
}

void log_pause(const Log *log, int64_t microseconds)
{
    const int64_t slice = 100 * MILLISECOND;
    for (int64_t left = microseconds; left > 0 && !log_stop_requested(log); left -= slice)
        clock_sleep(left < slice ? left : slice);
}
