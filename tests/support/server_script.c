#include "tests/support/server_script.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

static char temporary[PATH_MAX];

void server_script_remember_environment(void)
{
    const char *folder = getenv("TMPDIR");
    snprintf(temporary, sizeof temporary, "%s", folder ? folder : "/tmp");
}

static bool read_answer(ServerScript *server_script)
{
    return server_script->answers && fscanf(server_script->answers, "%7s %1023[^\n]", server_script->port,
                                            server_script->programs) == 2;
}

bool server_script_start(ServerScript *server_script, const char *const *command)
{
    int input[2];
    int answer[2];
    if (pipe(input) != 0 || pipe(answer) != 0)
        abort();
    fcntl(input[1], F_SETFD, FD_CLOEXEC);
    fcntl(answer[0], F_SETFD, FD_CLOEXEC);
    server_script->process = fork();
    if (server_script->process == 0) {
        /* It must outlive a signal to our process group, to stop the server. */
        setsid();
        setenv("TMPDIR", temporary, 1);
        dup2(input[0], STDIN_FILENO);
        dup2(answer[1], STDOUT_FILENO);
        execv(command[0], (char *const *)command);
        _exit(127);
    }
    close(input[0]);
    close(answer[1]);
    server_script->input = input[1];
    server_script->answers = fdopen(answer[0], "r");
    return read_answer(server_script);
}

bool server_script_command(ServerScript *server_script, const char *command)
{
    return dprintf(server_script->input, "%s\n", command) > 0 && read_answer(server_script);
}

void server_script_stop(ServerScript *server_script)
{
    if (server_script->process == 0)
        return;
    close(server_script->input);
    waitpid(server_script->process, NULL, 0);
    if (server_script->answers)
        fclose(server_script->answers);
    server_script->process = 0;
}
