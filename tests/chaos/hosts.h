/* The suite's own servers, which may be killed, frozen and given a full disk. They last until the program
 * ends. */
#ifndef TESTS_CHAOS_HOSTS_H
#define TESTS_CHAOS_HOSTS_H

#include "tests/chaos/disk.h"
#include "tests/chaos/shared_state.h"
#include "tests/support/database.h"
#include "tests/support/server_script.h"

#include <time.h>

typedef struct {
    const Engine *engine;
    ServerScript server_script;
    time_t started_at;     /* or later */
    char folder[PATH_MAX]; /* all its files are beneath it */
} Host;

/* The path of a program or library that is built with the suite. */
const char *tool_path(const char *name);

/* Before the first scenario, and after the last. */
void hosts_begin(void);
void hosts_end(void);

/* Each engine has a server for each role, which is started when it is first asked for. */
Host *host_get(const Engine *engine, Role role);
/* Sends a command as server_script_command() does. Returns the port. */
int host_command(Host *host, const char *command);
/* Makes an empty database, and returns its name. It is dropped when the scenario ends. */
const char *host_add_database(Host *host, const char *label);

void disk_fill(const char *folder, DiskFullMode mode);
/* Whether a write has been refused since the disk was filled. */
bool disk_has_refused(void);
void disk_free(void);

#endif
