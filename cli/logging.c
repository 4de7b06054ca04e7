/* Where and how a command that follows keeps its log. */
#include "cli/background.h"
#include "cli/handlers.h"
#include "cli/signals.h"

#include <unistd.h>

void note_ignored(const Invocation *call)
{
    const Arguments *arguments = call->arguments;
    for (const Parameter *each = parameter_next(arguments->command, NULL); each;
         each = parameter_next(arguments->command, each))
        if (each->ignored && arguments->given[each->id])
            log_notice(&call->terminal->log, MSG_NO_EFFECT, "%s has no effect: %s.",
                       argument_name(arguments, each->id), each->help);
}

static void note_started(void *context)
{
    Terminal *terminal = context;
    terminal->started = true;
    background_answer(terminal, NULL);
}

static void choose_format(const Invocation *call, bool follows)
{
    const Arguments *arguments = call->arguments;
    Terminal *terminal = call->terminal;
    if (argument_flag(arguments, P_JSON) || argument_is(arguments, P_LOG_FORMAT, "*JSON"))
        terminal->journal.format = JOURNAL_JSON;
    else if (arguments->given[P_LOG_FORMAT] || arguments->given[P_LOG] ||
             (follows && !terminal->err.is_terminal))
        terminal->journal.format = JOURNAL_TEXT;
    signals_choose_last_words(terminal->journal.format == JOURNAL_JSON);
}

void begin_logging(const Invocation *call, bool follows)
{
    choose_format(call, follows);
    if (!follows)
        return;
    call->terminal->following = true;
    call->terminal->log.started = note_started;
    signals_expect_stop();
    note_ignored(call);
}

bool start_logging(const Invocation *call, bool follows, Error *error)
{
    const char *path = argument_text(call->arguments, P_LOG);
    bool created = false;
    int descriptor = STDERR_FILENO;
    if (path && !journal_open(path, &descriptor, &created, error))
        return false;
    call->terminal->journal.descriptor = descriptor;
    begin_logging(call, follows);
    return true;
}

bool logs_cycles(const Invocation *call)
{
    const Terminal *terminal = call->terminal;
    return argument_flag(call->arguments, P_VERBOSE) ||
           (terminal->following &&
            (!terminal->err.is_terminal || terminal->journal.descriptor != STDERR_FILENO));
}
