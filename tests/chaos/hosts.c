#include "tests/chaos/hosts.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* A process that is killed loses nothing that it has written, so no server needs to sync. But each must write
 * its commits at once, and be able to repair a page that was half written. */
static const char *const postgresql_command[] = {
    "postgres.sh",
    "fsync=off",
    "wal_level=minimal",
    "max_wal_senders=0",
    "wal_init_zero=off",
    "autovacuum=off",
    "shared_buffers=16MB",
    "shared_preload_libraries=plpgsql",
    "jit=off",
    "dynamic_shared_memory_type=mmap",
    NULL,
};

/* On a file system in memory InnoDB maps its log, so only the binary log is sure to meet a full disk. */
static const char *const mariadb_command[] = {
    "mariadb.sh",
    "--innodb-flush-log-at-trx-commit=2",
    "--innodb-doublewrite=1",
    "--log-bin",
    "--binlog-format=ROW",
    "--log-bin-trust-function-creators",
    "--skip-stack-trace",
    "--userstat",
    NULL,
};

enum {
    MOST_WORDS = 24,
    FOLDER_SIZE = PATH_MAX / 2
};

typedef struct {
    Host *host;
    const char *name;
} Database;

static char root[FOLDER_SIZE];
static char flag[PATH_MAX];
static off_t flag_size;
static Host hosts[2][ROLES];

const char *tool_path(const char *name)
{
    static const char program[] = DPR_PROGRAM;
    return text("%.*stests/chaos/%s", (int)(sizeof program - sizeof "dpr"), program, name);
}

/* The servers of a suite that is run by root belong to nobody, who must get to the flag file. */
void hosts_begin(void)
{
    const char *parent = getenv("TMPDIR");
    char *real = realpath(parent ? parent : "/tmp", NULL);
    snprintf(root, sizeof root, "%s/dpr-chaos.XXXXXX", real ? real : "/tmp");
    free(real);
    if (!mkdtemp(root) || chmod(root, 0711) != 0) {
        perror(root);
        exit(EXIT_FAILURE);
    }
    snprintf(flag, sizeof flag, "%s/full", root);
    setenv(DISK_VARIABLE, flag, 1);
    server_script_remember_environment();
}

void hosts_end(void)
{
    disk_free();
    for (size_t i = 0; i < LENGTH(hosts) * ROLES; i++) {
        Host *host = &hosts[i / ROLES][i % ROLES];
        server_script_stop(&host->server_script);
        if (host->engine)
            rmdir(host->folder);
    }
    rmdir(root);
}

static const char *administer(const Host *host, const char *statement)
{
    const bool is_postgresql = host->engine->id == POSTGRESQL;
    Db db = {.engine = host->engine,
             .location = is_postgresql ? "postgres" : NULL,
             .port = host->server_script.port};
    const char *error = db.engine->connect(&db, is_postgresql ? "postgres" : "root");
    if (!error)
        error = try_sql(&db, statement);
    db.engine->disconnect(&db);
    return error;
}

/* The library is handed over as an open file, since the server's user may not get to the build's folder. */
static void start(Host *host)
{
    const bool is_postgresql = host->engine->id == POSTGRESQL;
    const char *const *command = is_postgresql ? postgresql_command : mariadb_command;
    const int opened = open(tool_path("full-disk.so"), O_RDONLY | O_CLOEXEC);
    const int library = opened < 0 ? -1 : fcntl(opened, F_DUPFD, 30);
    if (library < 0 || close(opened) != 0 || mkdir(host->folder, 0700) != 0 || chmod(host->folder, 0711) != 0)
        give_up("cannot prepare %s", host->folder);
    const char *words[MOST_WORDS] = {"/usr/bin/env", text("LD_PRELOAD=/proc/self/fd/%d", library),
                                     text("TMPDIR=%s", host->folder), text("%s/%s", SUPPORT_DIR, *command)};
    for (size_t i = 4; *++command; i++)
        words[i] = *command;
    const bool started = server_script_start(&host->server_script, words);
    close(library);
    host->started_at = time(NULL);
    const char *error =
        !started ? "it did not start"
        : is_postgresql
            ? administer(host, "CREATE ROLE app LOGIN; CREATE ROLE visitor")
            : administer(host, "CREATE USER app; GRANT ALL ON `%`.* TO app; GRANT PROCESS ON *.* TO app");
    if (error)
        give_up("the %s server: %s", host->engine->name, error);
}

/* MariaDB's UUID_SHORT() restarts from the second of its start, so two starts must not share one. */
int host_command(Host *host, const char *command)
{
    if (host->engine->id == MARIADB && strcmp(command, "KILL") == 0)
        eventually(time(NULL) != host->started_at);
    if (!server_script_command(&host->server_script, command))
        give_up("the %s server has not carried out %s", host->engine->name, command);
    if (strcmp(command, "start") == 0)
        host->started_at = time(NULL);
    return (int)strtol(host->server_script.port, NULL, 10);
}

Host *host_get(const Engine *engine, Role role)
{
    Host *host = &hosts[engine->id == MARIADB][role];
    if (!host->engine) {
        host->engine = engine;
        snprintf(host->folder, sizeof host->folder, "%s/%s-%d", root, engine->name, (int)role);
        start(host);
    }
    return host;
}

/* A scenario that has failed may leave its server in any state. */
static void drop(void *argument)
{
    const Database *database = argument;
    Host *host = database->host;
    disk_free();
    if (server_script_command(&host->server_script, "CONT") &&
        server_script_command(&host->server_script, "start"))
        administer(host,
                   text(host->engine->id == POSTGRESQL ? "DROP DATABASE %s WITH (FORCE)" : "DROP DATABASE %s",
                        database->name));
}

const char *host_add_database(Host *host, const char *label)
{
    static int serial;
    Database *database = allocate(sizeof *database);
    *database = (Database){host, text("%s_%d", label, ++serial)};
    const char *error = administer(
        host, text(host->engine->id == POSTGRESQL ? "CREATE DATABASE %s OWNER app" : "CREATE DATABASE %s",
                   database->name));
    if (error)
        give_up("cannot create %s: %s", database->name, error);
    at_end(drop, database);
    return database->name;
}

void disk_fill(const char *folder, DiskFullMode mode)
{
    char real[PATH_MAX];
    assert_non_null(realpath(folder, real));
    const char *rule = text("%c%s\n", mode, real);
    const char *draft = text("%s.new", flag);
    append_file(draft, rule);
    flag_size = (off_t)strlen(rule);
    assert_true(chmod(draft, 0666) == 0 && rename(draft, flag) == 0);
}

bool disk_has_refused(void)
{
    struct stat status;
    return stat(flag, &status) == 0 && status.st_size > flag_size;
}

void disk_free(void)
{
    unlink(flag);
}
