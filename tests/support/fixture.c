#include "tests/support/fixture.h"

#include <ftw.h>
#include <glob.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

enum {
    NEVER_SECONDS = 60
};

typedef struct Undo {
    void (*run)(void *);
    void *argument;
    struct Undo *next;
} Undo;

typedef struct {
    const char *name;
    const char *value;
} Variable;

static _Thread_local Undo *undos;
static const char *folder;

void at_end(void (*undo)(void *), void *argument)
{
    Undo *entry = malloc(sizeof *entry);
    if (!entry)
        abort();
    *entry = (Undo){undo, argument, undos};
    undos = entry;
}

const void *fixture_mark(void)
{
    return undos;
}

void fixture_release(const void *mark)
{
    while (undos != mark) {
        Undo *entry = undos;
        undos = entry->next;
        entry->run(entry->argument);
        free(entry);
    }
}

void fixture_end(void)
{
    fixture_release(NULL);
}

void give_up(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vfprintf(stderr, format, arguments);
    va_end(arguments);
    fputc('\n', stderr);
    fail();
    abort();
}

void *allocate(size_t size)
{
    void *memory = calloc(1, size ? size : 1);
    if (!memory)
        abort();
    at_end(free, memory);
    return memory;
}

Builder *builder_open(void)
{
    Builder *builder = allocate(sizeof *builder);
    builder->out = open_memstream(&builder->data, &builder->size);
    if (!builder->out)
        abort();
    return builder;
}

char *builder_close(Builder *builder)
{
    fclose(builder->out);
    at_end(free, builder->data);
    return builder->data;
}

char *text(const char *format, ...)
{
    Builder *builder = builder_open();
    va_list arguments;
    va_start(arguments, format);
    vfprintf(builder->out, format, arguments);
    va_end(arguments);
    return builder_close(builder);
}

const char *scratch(const char *name)
{
    return text("%s/%s", folder, name);
}

static FILE *open_file(const char *path, const char *mode)
{
    FILE *file = fopen(path, mode);
    if (!file)
        give_up("cannot open %s", path);
    return file;
}

void append_file(const char *path, const char *content)
{
    FILE *file = open_file(path, "a");
    fputs(content, file);
    fclose(file);
}

const char *read_file(const char *path)
{
    FILE *file = open_file(path, "r");
    Builder *content = builder_open();
    for (int c; (c = getc(file)) != EOF;)
        putc(c, content->out);
    fclose(file);
    return builder_close(content);
}

const char *read_file_end(const char *path, size_t most)
{
    const char *content = read_file(path);
    const size_t size = strlen(content);
    if (size <= most)
        return content;
    const char *line_end = strchr(content + size - most, '\n');
    return line_end && line_end[1] ? line_end + 1 : content + size - most;
}

bool file_exists(const char *path)
{
    return access(path, F_OK) == 0;
}

const char *list_files(void)
{
    glob_t found = {0};
    Builder *names = builder_open();
    glob(scratch("*"), 0, NULL, &found);
    glob(scratch("../tmp/*"), GLOB_APPEND, NULL, &found);
    for (size_t i = 0; i < found.gl_pathc; i++) {
        const char *name = found.gl_pathv[i] + strlen(folder) + 1;
        if (!strstr(name, "-wal") && !strstr(name, "-shm"))
            fprintf(names->out, "%s;", name);
    }
    globfree(&found);
    return builder_close(names);
}

static void assign(void *argument)
{
    const Variable *variable = argument;
    if (variable->value)
        setenv(variable->name, variable->value, 1);
    else
        unsetenv(variable->name);
}

void set_env(const char *name, const char *value)
{
    const char *old_value = getenv(name);
    Variable *old = allocate(sizeof *old);
    *old = (Variable){text("%s", name), old_value ? text("%s", old_value) : NULL};
    at_end(assign, old);
    assign(&(Variable){name, value});
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *walk)
{
    (void)status, (void)kind, (void)walk;
    return remove(path);
}

static void remove_tree(void *root)
{
    if (getenv("DPR_TEST_KEEP"))
        fprintf(stderr, "kept %s\n", (const char *)root);
    else if (chdir("/") != 0 || nftw(root, remove_entry, 16, FTW_DEPTH | FTW_PHYS) != 0)
        perror(root);
}

static void isolate_environment(const char *root)
{
    const char *home = text("%s/home", root);
    const char *const *inherited = WORDS(
        "PGHOST", "PGHOSTADDR", "PGPORT", "PGUSER", "PGDATABASE", "PGPASSWORD", "PGPASSFILE", "PGSERVICE",
        "PGOPTIONS", "PGSSLMODE", "MYSQL_PWD", "MYSQL_HOST", "MYSQL_TCP_PORT", "MYSQL_UNIX_PORT",
        "MYSQL_HOME", "MARIADB_HOME", "ODBCINSTINI", "XDG_CONFIG_HOME", "DPR_LOCAL", "NO_COLOR");
    for (; *inherited; inherited++)
        set_env(*inherited, NULL);

    set_env("HOME", home);
    set_env("TMPDIR", text("%s/tmp", root));
    set_env("TERM", "xterm");
    set_env("ODBCSYSINI", home);
    set_env("ODBCINI", text("%s/odbc.ini", home));
    set_env("DPR_CONF", text("%s/dpr.conf", home));
    append_file(text("%s/odbc.ini", home), "");
    append_file(text("%s/dpr.conf", home), "");
    chmod(text("%s/dpr.conf", home), 0600);

    /* Small enough that a handful of rows crosses every boundary. */
    set_env("DPR_BATCH_ROWS", "3");
    set_env("DPR_BLOCK_CHANGES", "20");
    set_env("DPR_SORT_BYTES", "4096");
}

void fixture_begin(void)
{
    const char *parent = getenv("TMPDIR");
    char *root = text("%s/dpr-test.XXXXXX", parent ? parent : "/tmp");
    if (!mkdtemp(root))
        give_up("cannot create %s", root);
    at_end(remove_tree, root);
    for (const char *const *name = WORDS("data", "home", "tmp", "output"); *name; name++)
        assert_int_equal(mkdir(text("%s/%s", root, *name), 0700), 0);
    folder = text("%s/data", root);
    assert_int_equal(chdir(folder), 0);
    isolate_environment(root);
}

double seconds_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

void keep_waiting(double since, const char *condition)
{
    double waited = seconds_now() - since;
    if (waited > NEVER_SECONDS)
        give_up("never came true: %s", condition);
    nanosleep(&(struct timespec){.tv_nsec = waited < 1 ? 2000000 : 20000000}, NULL);
}

Random random_seeded(unsigned stream)
{
    const char *seed = getenv("DPR_TEST_SEED");
    return (Random){(seed ? strtoull(seed, NULL, 10) : 1) * 1000003 + stream};
}

int random_below(Random *rng, int sides)
{
    rng->state = rng->state * 6364136223846793005U + 1442695040888963407U;
    return (int)((rng->state >> 33) % (unsigned)sides);
}
