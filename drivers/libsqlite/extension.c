/* dpr may be built without SQLite's header, and reach the library only through ODBC. So it is loaded here. */
#include "drivers/libsqlite/extension.h"

#include "base/memory.h"
#include "base/text.h"
#include "drivers/libsqlite/vfs.h"
#include "drivers/server_error.h"

#include <dlfcn.h>
#include <math.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

/* The values of constants in sqlite3.h. */
enum {
    CONFIG_MEMSTATUS = 9,
    ENCODING_UTF8 = 1,
    DIRECT_ONLY = 0x80000,
    CLASS_INTEGER = 1,
    CLASS_REAL = 2,
    CLASS_NULL = 5,
    CODE_ERROR = 1
};

enum {
    HASH_BITS = 30,
    LONGEST_SHOWN_NAME = 100
};

typedef struct Database Database;
typedef struct Call Call;
typedef struct Argument Argument;
typedef struct Compiled Compiled;
typedef void Function(Call *call, int count, Argument **arguments);
typedef int Comparison(void *context, int left_size, const void *left, int right_size, const void *right);
typedef void CollationRequest(void *context, Database *database, int encoding, const char *name);

/* The library's functions. It is written once, by load(). */
static struct {
    int (*config)(int option, ...);
    const char *(*libversion)(void);
    int (*open)(const char *file, Database **database);
    int (*exec)(Database *database, const char *sql, void *callback, void *context, char **message);
    int (*close)(Database *database);
    int (*auto_extension)(int (*start)(Database *database, char **message, const void *routines));
    int (*collation_needed)(Database *database, void *context, CollationRequest *request);
    int (*create_collation_v2)(Database *database, const char *name, int encoding, void *context,
                               Comparison *compare, void (*destroy)(void *context));
    void *(*commit_hook)(Database *database, int (*refuses)(void *context), void *context);
    void (*interrupt)(Database *database);
    int (*create_function)(Database *database, const char *name, int count, int encoding, void *context,
                           Function *function, Function *step, void (*finish)(Call *call));
    int (*prepare_v2)(Database *database, const char *sql, int size, Compiled **compiled, const char **rest);
    int (*finalize)(Compiled *compiled);
    Database *(*context_db_handle)(Call *call);
    const char *(*value_text)(Argument *argument);
    int (*value_type)(Argument *argument);
    long long (*value_int64)(Argument *argument);
    double (*value_double)(Argument *argument);
    const void *(*value_blob)(Argument *argument);
    int (*value_bytes)(Argument *argument);
    void (*result_int64)(Call *call, long long result);
    bool can_open;
} library;

typedef struct Stub {
    Database *database;
    char name[LONGEST_SHOWN_NAME];
} Stub;

/* The stub that this thread's statement has used. A collation has no way to return an error. */
static _Thread_local const Stub *misused;

/* For the next connection that this thread opens: an auto-extension takes no context. */
static _Thread_local bool wants_stubs;

static bool is_text(const void *data, int size, const char *text)
{
    return (size_t)size == strlen(text) && memcmp(data, text, (size_t)size) == 0;
}

/* The interrupt is for VACUUM, which asks no commit hook. */
static int refuse_to_compare(void *context, int left_size, const void *left, int right_size,
                             const void *right)
{
    if (is_text(left, left_size, SQLITE_STUB_PROBE_LEFT) &&
        is_text(right, right_size, SQLITE_STUB_PROBE_RIGHT))
        return 0;
    misused = context;
    library.interrupt(misused->database);
    return 1;
}

static int refuses_commit(void *context)
{
    (void)context;
    return misused != NULL;
}

/* SQLite also asks for a collation that it has in another encoding than the file's. */
static void add_stub(void *context, Database *database, int encoding, const char *name)
{
    (void)context;
    (void)encoding;
    if (text_equal_fold(name, "NOCASE") || text_equal_fold(name, "RTRIM"))
        return;
    Stub *stub = memory_zeroed(1, sizeof *stub);
    stub->database = database;
    snprintf(stub->name, sizeof stub->name, "%s", name);
    if (library.create_collation_v2(database, name, ENCODING_UTF8, stub, refuse_to_compare, free) != 0)
        free(stub);
}

/* A whole real counts as its integer, since SQLite stores one as the other where it likes. */
static uint64_t hash_argument(Argument *argument, uint64_t seed)
{
    const int class = library.value_type(argument);
    if (class == CLASS_NULL)
        return XXH3_64bits_withSeed("", 0, seed + CLASS_NULL);
    if (class != CLASS_INTEGER && class != CLASS_REAL) {
        const void *data = library.value_blob(argument);
        return XXH3_64bits_withSeed(data, (size_t)library.value_bytes(argument), seed + (unsigned)class);
    }
    const double real = class == CLASS_REAL ? library.value_double(argument) : 0;
    if (real != floor(real) || fabs(real) >= 0x1p62)
        return XXH3_64bits_withSeed(&real, sizeof real, seed + CLASS_REAL);
    const long long integer = library.value_int64(argument);
    return XXH3_64bits_withSeed(&integer, sizeof integer, seed + CLASS_INTEGER);
}

static void hash_arguments(Call *call, int count, Argument **arguments)
{
    uint64_t hash = 0;
    for (int i = 0; i < count; i++)
        hash = hash_argument(arguments[i], hash);
    library.result_int64(call, (long long)(hash >> (64 - HASH_BITS)));
}

static void compile_argument(Call *call, int count, Argument **arguments)
{
    (void)count;
    Compiled *compiled = NULL;
    const char *sql = library.value_text(arguments[0]);
    const char *rest = NULL;
    const bool ok =
        sql && library.prepare_v2(library.context_db_handle(call), sql, -1, &compiled, &rest) == 0;
    library.finalize(compiled);
    library.result_int64(call, ok && *rest == '\0');
}

static int start_connection(Database *database, char **message, const void *routines)
{
    (void)message;
    (void)routines;
    library.commit_hook(database, refuses_commit, NULL);
    if (wants_stubs)
        library.collation_needed(database, NULL, add_stub);
    library.create_function(database, SQLITE_COMPILES_FUNCTION, 1, ENCODING_UTF8 | DIRECT_ONLY, NULL,
                            compile_argument, NULL, NULL);
    return library.create_function(database, SQLITE_HASH_FUNCTION, -1, ENCODING_UTF8, NULL, hash_arguments,
                                   NULL, NULL);
}

static bool find(void *handle, const char *name, void *function)
{
    void *symbol = dlsym(handle, name);
    memcpy(function, &symbol, sizeof symbol);
    return symbol != NULL;
}

#define FIND(name) find(handle, "sqlite3_" #name, &library.name)

/*
 * SQLite counts its allocations under one lock for the whole process, and a reading and a writing thread then
 * spend more time waiting for it than working. The ODBC driver has no option for this, so the library is told
 * before anything starts it, and stays loaded.
 */
static void load(void)
{
    void *handle = dlopen("libsqlite3.so.0", RTLD_LAZY);
    handle = handle ? handle : dlopen(NULL, RTLD_LAZY);
    if (!handle || !FIND(libversion) || !FIND(config))
        return;
    library.config(CONFIG_MEMSTATUS, 0);
    sqlite_vfs_install();
    library.can_open = FIND(open) && FIND(exec) && FIND(close);
    if (FIND(auto_extension) && FIND(collation_needed) && FIND(create_collation_v2) && FIND(commit_hook) &&
        FIND(interrupt) && FIND(create_function) && FIND(value_type) && FIND(value_int64) &&
        FIND(value_double) && FIND(value_blob) && FIND(value_bytes) && FIND(result_int64) &&
        FIND(prepare_v2) && FIND(finalize) && FIND(context_db_handle) && FIND(value_text))
        library.auto_extension(start_connection);
}

void sqlite_extension_install(bool with_stubs)
{
    static pthread_once_t loaded = PTHREAD_ONCE_INIT;
    pthread_once(&loaded, load);
    wants_stubs = with_stubs;
}

bool sqlite_extension_check(Error *error)
{
    if (!misused)
        return sqlite_vfs_check(error);
    Buffer text = {0};
    buffer_format(&text, "this needs the collation %s, which only the file's application has", misused->name);
    misused = NULL;
    server_error_set(error, MSG_UNSUPPORTED_SQL, buffer_text(&text), "HY000", CODE_ERROR);
    buffer_free(&text);
    return FAIL_ADVISING(error, "Compare with COLLATE BINARY. To write, name the file by a DSN whose LoadExt "
                                "defines the collation.");
}

const char *sqlite_extension_library_version(void)
{
    return library.libversion ? library.libversion() : NULL;
}

bool sqlite_extension_run(const char *file, const char *statements)
{
    Database *database = NULL;
    if (!library.can_open)
        return false;
    const bool ok =
        library.open(file, &database) == 0 && library.exec(database, statements, NULL, NULL, NULL) == 0;
    library.close(database);
    return ok;
}
