/* dpr run: reads a script's file, has it checked, and runs each of its commands as if it had been typed. */
#include "base/text_file.h"
#include "cli/commands/handlers.h"
#include "cli/commands/process.h"
#include "cli/script/script.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

typedef struct ScriptRun {
    Invocation *call;
    pid_t process;
    /* The commands of a dry run share their transactions, so that each finds what those before it have made.
     */
    Context dry_run;
    bool in_dry_run;
    bool had_dry_run;
} ScriptRun;

static bool read_script(const char *path, Arena *arena, ScriptText *script, Error *error)
{
    const bool is_input = text_equal(path, "-");
    const char *name = is_input ? "standard input" : path;
    Buffer bytes = {0};
    const bool ok = text_file_read(is_input ? NULL : path, LARGEST_SCRIPT, &bytes)
                        ? script_text_decode(name, buffer_text(&bytes), bytes.size, arena, script, error)
                        : FAIL(error, MSG_SCRIPT_FILE, "cannot read %s: %s", argument_excerpt(name, arena),
                               strerror(errno));
    buffer_free(&bytes);
    return ok;
}

static void end_dry_run(ScriptRun *runner)
{
    if (runner->in_dry_run)
        context_finish(&runner->dry_run, true);
    runner->in_dry_run = false;
}

static bool invoke(const ScriptRun *runner, const ScriptCommand *command, Context *ctx, Error *error)
{
    Invocation call = {.arguments = command->arguments, .terminal = runner->call->terminal, .ctx = ctx};
    for (size_t i = 0; i < command->login_count; i++) {
        const Login *login = &command->logins[i];
        if (!context_log_in(ctx, login->server, login->user, login->password, error))
            return false;
    }
    const bool ok = command_run(&call, error);
    if (ok && !call.terminal->following)
        note_ignored(&call);
    runner->call->found = runner->call->found || call.found;
    return ok;
}

static bool run_dry(ScriptRun *runner, const ScriptCommand *command, Error *error)
{
    const Log *log = &runner->call->terminal->log;
    const Arguments *arguments = command->arguments;
    if (!parameter_of(arguments->command, P_DRY_RUN) || argument_flag(arguments, P_CHECK)) {
        log_notice(log, MSG_SCRIPT_LEFT_OUT, "%s: %s has no dry run, and is left out.",
                   location_show(command->location, arguments->arena), arguments_command_name(arguments));
        return true;
    }
    const bool is_ready = runner->in_dry_run || context_start(&runner->dry_run, log, true, error);
    runner->in_dry_run = runner->had_dry_run = true;
    return is_ready && invoke(runner, command, &runner->dry_run, error);
}

static bool run_for_real(ScriptRun *runner, const ScriptCommand *command, Error *error)
{
    Context ctx;
    end_dry_run(runner);
    const bool ok = context_start(&ctx, &runner->call->terminal->log, false, error) &&
                    invoke(runner, command, &ctx, error);
    context_finish(&ctx, ok);
    return ok;
}

/* A command's log settings do not carry over to the next command. */
static void restore_terminal(Terminal *terminal)
{
    if (terminal->log_file.descriptor != STDERR_FILENO)
        close(terminal->log_file.descriptor);
    terminal->log_file = (LogFile){.descriptor = STDERR_FILENO};
    terminal->following = terminal->started = false;
    terminal->log.started = NULL;
    signals_reset();
}

static bool execute(ScriptExecutor *executor, const ScriptCommand *command, Error *error)
{
    ScriptRun *runner = executor->context;
    Terminal *terminal = runner->call->terminal;
    const bool was_quiet = terminal->quiet;
    const bool is_dry =
        runner->call->ctx->dry_run || command->dry_run || argument_flag(command->arguments, P_DRY_RUN);
    terminal->quiet = was_quiet || argument_flag(command->arguments, P_QUIET);
    const bool ok = log_may_continue(&terminal->log, error) &&
                    (is_dry ? run_dry(runner, command, error) : run_for_real(runner, command, error));
    /* A background child runs only the command that started it. */
    executor->ended = getpid() != runner->process || (!ok && error->id == MSG_INTERRUPTED);
    if (!executor->ended)
        restore_terminal(terminal);
    terminal->quiet = was_quiet;
    terminal_flush(terminal);
    return ok;
}

static bool run_checked(Invocation *call, const ScriptText *script, Error *error)
{
    ScriptRun runner = {.call = call, .process = getpid()};
    ScriptExecutor executor = {
        .execute = execute, .check = command_check, .context = &runner, .log = &call->terminal->log};
    const bool ok = script_text_execute(script, &executor, error);
    end_dry_run(&runner);
    call->found = call->found || executor.tolerated > 0;
    if (ok && runner.had_dry_run && !call->ctx->dry_run)
        log_warning(executor.log, MSG_DRY_RUN,
                    "The SQL that is printed was not run, as SET RUN SCRIPT LATER or --dry-run asked.");
    /* Exit status 2 promises that nothing has run, so a usage error at this point gets another id. */
    if (!ok && error->id == MSG_USAGE)
        error->id = MSG_SCRIPT_STOPPED;
    return ok;
}

bool run_script(Invocation *call, Error *error)
{
    const Arguments *arguments = call->arguments;
    const Log *log = &call->terminal->log;
    const bool only_checks = argument_flag(arguments, P_CHECK);
    ScriptText script;
    size_t count = 0;
    if (!read_script(argument_text(arguments, P_SCRIPT), arguments->arena, &script, error))
        return false;
    script.arguments = argument_list(arguments, P_SCRIPT_ARGUMENTS);
    if (!script_text_check(&script, command_check, only_checks ? log : &(Log){0}, &count, error))
        return false;
    if (only_checks || count == 0)
        log_notice(log, MSG_SCRIPT_SOUND, "%s has %zu command%s for dpr, and no mistake.", script.name, count,
                   text_plural((int64_t)count));
    return only_checks || run_checked(call, &script, error);
}
