#define _GNU_SOURCE
#include "base/child.h"

#include "base/clock.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define LONGEST_NAP (50 * MILLISECOND)

static char **make_vector(const TextList *texts, char *const *inherited, Arena *arena)
{
    size_t count = texts->count;
    for (char *const *each = inherited; each && *each; each++)
        count++;
    char **vector = ARENA_ARRAY(arena, char *, count + 1);
    for (count = 0; count < texts->count; count++)
        vector[count] = arena_text(arena, texts->items[count]);
    for (char *const *each = inherited; each && *each; each++) {
        bool replaced = false;
        for (size_t i = 0; i < texts->count; i++)
            replaced = replaced || strncmp(*each, texts->items[i], strcspn(texts->items[i], "=") + 1) == 0;
        if (!replaced)
            vector[count++] = *each;
    }
    return vector;
}

/* Returns an errno. The child gets its own process group, and default signal handling. */
static int spawn(const Child *child, pid_t *pid)
{
    Arena arena = {0};
    posix_spawn_file_actions_t files;
    posix_spawnattr_t attributes;
    sigset_t none;
    sigset_t all;
    sigemptyset(&none);
    sigfillset(&all);
    posix_spawn_file_actions_init(&files);
    posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    posix_spawn_file_actions_adddup2(&files, STDERR_FILENO, STDOUT_FILENO);
    /* Not every driver marks its socket close-on-exec, and a child that had it would keep the session alive.
     */
    posix_spawn_file_actions_addclosefrom_np(&files, STDERR_FILENO + 1);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setsigdefault(&attributes, &all);
    posix_spawnattr_setflags(&attributes,
                             POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);

    const int problem = posix_spawnp(pid, child->arguments.items[0], &files, &attributes,
                                     make_vector(&child->arguments, NULL, &arena),
                                     make_vector(&child->variables, environ, &arena));
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&files);
    arena_free(&arena);
    return problem;
}

bool child_run(const Child *child, const Log *log, int *status, Error *error)
{
    const char *program = child->arguments.items[0];
    const int64_t deadline = clock_ticks() + child->limit;
    pid_t pid = 0;
    const int problem = spawn(child, &pid);
    if (problem)
        return FAIL(error, MSG_EXIT_FAILED, "cannot start %s: %s", program, strerror(problem));

    int ending = 0;
    bool killed = false;
    for (int64_t nap = MILLISECOND;; nap = 2 * nap < LONGEST_NAP ? 2 * nap : LONGEST_NAP) {
        const pid_t ended = waitpid(pid, &ending, WNOHANG);
        if (ended == pid)
            break;
        if (ended < 0 && errno != EINTR)
            return FAIL(error, MSG_EXIT_FAILED, "cannot wait for %s: %s", program, strerror(errno));
        if (!killed && (clock_ticks() > deadline || log_stop_requested(log)))
            killed = kill(-pid, SIGKILL) == 0;
        clock_sleep(nap);
    }

    if (WIFEXITED(ending)) {
        *status = WEXITSTATUS(ending);
        return true;
    }
    if (!killed)
        return FAIL(error, MSG_EXIT_FAILED, "%s was ended by signal %d", program, WTERMSIG(ending));
    return log_may_continue(log, error) &&
           FAIL(error, MSG_EXIT_FAILED, "%s was killed at its time limit of %g seconds", program,
                (double)child->limit / SECOND);
}
