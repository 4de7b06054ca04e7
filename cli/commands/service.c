/* Starting and stopping Apply and Capture. */
#include "cli/args/duration.h"
#include "cli/commands/handlers.h"
#include "cli/commands/process.h"
#include "engine/commands/capture.h"
#include "engine/commands/stop.h"
#include "engine/service/launcher.h"
#include "engine/sql/naming.h"

#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <pwd.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

typedef struct StartRequest {
    const char *title; /* in messages */
    const char *name;  /* in the log file's name */
    bool once;
    bool is_parent; /* set where another process does the work */
} StartRequest;

static bool start_in_background(const Invocation *call, StartRequest *launch, Error *error)
{
    Terminal *terminal = call->terminal;
    const char *path = argument_text(call->arguments, P_LOG);
    bool created = false;
    int descriptor = -1;
    int64_t child = 0;
    if ((!path && !log_file_default_path(launch->name, call->arguments->arena, &path, error)) ||
        !log_file_open(path, &descriptor, &created, error))
        return false;
    terminal->log_file.descriptor = descriptor;
    const bool ok = background_start(terminal, &child, error);
    if (child == 0) {
        begin_logging(call, true);
        return ok;
    }

    launch->is_parent = true;
    close(descriptor);
    terminal->log_file.descriptor = STDERR_FILENO;
    if (!ok && created)
        unlink(path);
    if (ok)
        terminal_line(terminal, "%s %s runs in the background as process %" PRId64 ". Its log is %s",
                      message_code(MSG_BACKGROUND), launch->title, child, path);
    return ok;
}

static bool start(const Invocation *call, StartRequest *launch, Error *error)
{
    const Arguments *arguments = call->arguments;
    const bool requested = argument_flag(arguments, P_BACKGROUND);
    if (requested && launch->once) {
        error_set(error, MSG_USAGE,
                  "a single cycle runs in the foreground, so that its exit status tells how it went");
        return FAIL_ADVISING(error, "Leave out --background or %s.", argument_name(arguments, P_ONCE));
    }
    return requested || (arguments->in_cl && !launch->once && !arguments->given[P_BACKGROUND])
               ? start_in_background(call, launch, error)
               : start_logging(call, !launch->once, error);
}

bool requested_qualifier(const Arguments *arguments, const char **qualifier, Error *error)
{
    const char *typed = argument_plain(arguments, P_APYQUAL);
    if (!argument_text(arguments, P_APYQUAL) || argument_is(arguments, P_APYQUAL, "*USER")) {
        const struct passwd *account = getpwuid(geteuid());
        if (!account) {
            error_set(error, MSG_USAGE, "*USER stands for the login name, and this user has none");
            return FAIL_ADVISING(error, "Name the Apply qualifier.");
        }
        typed = account->pw_name;
    }
    *qualifier = NULL;
    return !typed || naming_qualifier("Apply qualifier", typed, arguments->arena, qualifier, error);
}

/* Absolute, so that no search of PATH can find another program than the one that was checked. */
static bool find_exit(const Arguments *arguments, ParameterId id, const char **program, Error *error)
{
    const char *typed = argument_text(arguments, id);
    char folder[PATH_MAX];
    struct stat facts;
    *program = typed;
    if (!typed)
        return true;
    const bool found = stat(typed, &facts) == 0 && access(typed, X_OK) == 0 &&
                       (*typed == '/' || getcwd(folder, sizeof folder));
    if (!found || !S_ISREG(facts.st_mode)) {
        error_set(error, MSG_EXIT_FAILED, "%s names %s, which cannot be run: %s",
                  argument_name(arguments, id), typed, found ? "it is no file" : strerror(errno));
        return FAIL_ADVISING(error, "Give the path of an executable file, without arguments.");
    }
    if (*typed != '/')
        *program = arena_format(arguments->arena, "%s/%s", folder, typed);
    return true;
}

bool run_apply(Invocation *call, Error *error)
{
    const Arguments *arguments = call->arguments;
    ApplyRequest request = {.control = argument_text(arguments, P_CTLSVR),
                            .once = argument_flag(arguments, P_ONCE),
                            .until_idle = !argument_flag(arguments, P_ALWINACT),
                            .clear_trail = argument_flag(arguments, P_TRLREUSE),
                            .retry_wait = argument_number(arguments, P_RTYWAIT, 0),
                            .exit_limit = argument_number(arguments, P_EXIT_LIMIT, 0)};
    if (!requested_qualifier(arguments, &request.qualifier, error) ||
        !find_exit(arguments, P_SUBNFYPGM, &request.done_exit, error) ||
        !find_exit(arguments, P_FULLREFPGM, &request.load_exit, error))
        return false;
    StartRequest launch = {.title = arena_format(arguments->arena, "Apply %s", request.qualifier),
                           .name = arena_format(arguments->arena, "apply-%s", request.qualifier),
                           .once = request.once};
    if (!start(call, &launch, error))
        return false;
    request.log_cycles = logs_cycles(call);
    Summary summary = {0};
    return launch.is_parent ||
           finish_with_summary(call, &summary, apply_run(call->ctx, &request, &summary, error));
}

/* Uses the server's label, which unlike the typed name holds no password. */
static const char *capture_log_name(const Address *address, Arena *arena)
{
    const int most = 100;
    const char *slash = strrchr(address->label, '/');
    char *name = arena_format(arena, "capture-%.*s", most, slash ? slash + 1 : address->label);
    for (char *c = name; *c; c++)
        if (!char_is_word(*c) && *c != '-' && *c != '.')
            *c = '_';
    return name;
}

bool run_capture(Invocation *call, Error *error)
{
    const Arguments *arguments = call->arguments;
    const int64_t retention = argument_number(arguments, P_RETAIN, 0);
    const CaptureRequest request = {.source = argument_text(arguments, P_SERVER),
                                    .once = argument_flag(arguments, P_ONCE),
                                    .pause = argument_number(arguments, P_WAIT, 0),
                                    .retention_minutes = retention / MINUTE};
    Address address;
    if (retention % MINUTE != 0) {
        error_set(error, MSG_USAGE, "%s takes whole minutes", argument_name(arguments, P_RETAIN));
        return arguments_refuse(arguments, error);
    }
    if (!products_resolve_address(request.source, arguments->arena, &address, error))
        return false;
    StartRequest launch = {
        .title = "Capture", .name = capture_log_name(&address, arguments->arena), .once = request.once};
    return start(call, &launch, error) &&
           (launch.is_parent || capture_command_run(call->ctx, &request, error));
}

bool run_stop_capture(Invocation *call, Error *error)
{
    return stop_command_capture(call->ctx, argument_text(call->arguments, P_STOPPED_SOURCE),
                                !argument_is(call->arguments, P_OPTION, "*IMMED"), error);
}

bool run_stop(Invocation *call, Error *error)
{
    const Arguments *arguments = call->arguments;
    const bool *given = arguments->given;
    const char *qualifier = NULL;
    if (given[P_STOPPED_SOURCE] ? given[P_APYQUAL] || given[P_CTLSVR]
                                : !arguments->in_cl && !given[P_APYQUAL]) {
        error_set(error, MSG_USAGE,
                  "%s needs either a qualifier with its control server, or --capture SERVER",
                  arguments_command_name(arguments));
        return arguments_refuse(arguments, error);
    }
    if (given[P_STOPPED_SOURCE])
        return run_stop_capture(call, error);
    return requested_qualifier(arguments, &qualifier, error) &&
           stop_command_apply(call->ctx, argument_text(arguments, P_CTLSVR), qualifier,
                              !argument_is(arguments, P_OPTION, "*IMMED"), error);
}
