/* A script that runs a throwaway server for as long as this program lives. */
#ifndef TESTS_SUPPORT_SERVER_SCRIPT_H
#define TESTS_SUPPORT_SERVER_SCRIPT_H

#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <sys/types.h>

typedef struct {
    pid_t process; /* 0 until it is started */
    int input;     /* the script stops the server when this closes */
    FILE *answers;
    char port[8];
    char programs[PATH_MAX];
} ServerScript;

/* Call this before any scenario has changed the environment, because a server outlives the scenario that
 * starts it. */
void server_script_remember_environment(void);
/* Returns when the server answers. */
bool server_script_start(ServerScript *server_script, const char *const *command);
/* KILL, STOP or CONT signals all of the server's processes. `start` starts it again, on another port, unless
 * it runs. */
bool server_script_command(ServerScript *server_script, const char *command);
void server_script_stop(ServerScript *server_script);

#endif
