#include "tests/support/keeper.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

static char temporary[PATH_MAX];

void keeper_remember_environment(void)
{
    const char *folder = getenv("TMPDIR");
    snprintf(temporary, sizeof temporary, "%s", folder ? folder : "/tmp");
}

static bool read_answer(Keeper *keeper)
{
    return keeper->answers && fscanf(keeper->answers, "%7s %1023[^\n]", keeper->port, keeper->programs) == 2;
}

bool keeper_start(Keeper *keeper, const char *const *command)
{
    int lifeline[2];
    int answer[2];
    if (pipe(lifeline) != 0 || pipe(answer) != 0)
        abort();
    fcntl(lifeline[1], F_SETFD, FD_CLOEXEC);
    fcntl(answer[0], F_SETFD, FD_CLOEXEC);
    keeper->process = fork();
    if (keeper->process == 0) {
        /* It must outlive a signal to our process group, to stop the server. */
        setsid();
        setenv("TMPDIR", temporary, 1);
        dup2(lifeline[0], STDIN_FILENO);
        dup2(answer[1], STDOUT_FILENO);
        execv(command[0], (char *const *)command);
        _exit(127);
    }
    close(lifeline[0]);
    close(answer[1]);
    keeper->lifeline = lifeline[1];
    keeper->answers = fdopen(answer[0], "r");
    return read_answer(keeper);
}

bool keeper_order(Keeper *keeper, const char *order)
{
    return dprintf(keeper->lifeline, "%s\n", order) > 0 && read_answer(keeper);
}

void keeper_stop(Keeper *keeper)
{
    if (keeper->process == 0)
        return;
    close(keeper->lifeline);
    waitpid(keeper->process, NULL, 0);
    if (keeper->answers)
        fclose(keeper->answers);
    keeper->process = 0;
}
