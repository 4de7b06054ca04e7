/* A script that runs a throwaway server for as long as this program lives. */
#ifndef TESTS_SUPPORT_KEEPER_H
#define TESTS_SUPPORT_KEEPER_H

#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <sys/types.h>

typedef struct {
    pid_t process; /* 0 until it is started */
    int lifeline;  /* the script stops the server when this closes */
    FILE *answers;
    char port[8];
    char programs[PATH_MAX];
} Keeper;

/* Before any scenario has changed the environment, which a server outlives. */
void keeper_remember_environment(void);
/* Returns when the server answers. */
bool keeper_start(Keeper *keeper, const char *const *command);
/* KILL, STOP or CONT signals all of the server's processes. `start` starts it again, on another port, unless
 * it runs. */
bool keeper_order(Keeper *keeper, const char *order);
void keeper_stop(Keeper *keeper);

#endif
