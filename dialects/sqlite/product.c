/* How dpr opens a SQLite file: through libsqlite3, or through the ODBC driver with the options that it needs.
 */
#include "dialects/products.h"
#include "drivers/address/odbc_ini.h"
#include "drivers/libsqlite/extension.h"
#include "drivers/libsqlite/file.h"
#include "drivers/libsqlite/transport.h"

#include <string.h>

/* The SQLite driver copies the path into a buffer of 512 bytes, and opens whatever fits. */
enum {
    LONGEST_PATH = 500
};

static const Attribute required_options[] = {
    {.key = "SyncPragma", .value = "FULL"}, /* the driver lowers SQLite's own default */
    {.key = "FKSupport", .value = "1"},     /* a target's constraints stay on */
    {.key = "BigInt", .value = "1"},
    {.key = "StepAPI", .value = "1"},     /* or a SELECT is read whole into memory */
    {.key = "Timeout", .value = "15000"}, /* waits twice this long for a lock */
};

/*
 * The DSN itself is not passed on, because no option can override its JournalMode, which would take the file
 * out of WAL.
 */
static bool set_odbc_options(const Address *address, OpenMode mode, Arena *arena, Attributes *attributes,
                             Error *error)
{
    static const char *const kept[] = {"Driver", "LoadExt", "PWD"};
    const char *path = NULL;
    bool exists = false;
    if (!sqlite_file_prepare(address->file, mode, &path, &exists, error))
        return false;
    if (strchr(address->file, ';') || strlen(address->file) > LONGEST_PATH) {
        error_set(error, MSG_NO_FILE,
                  "the SQLite ODBC driver cannot open %s, and would open another file instead",
                  address->file);
        return FAIL_ADVISING(error, "Use a path without a semicolon, of at most %d bytes.", LONGEST_PATH);
    }

    *attributes = (Attributes){0};
    for (size_t i = 0; i < COUNT_OF(kept); i++) {
        const char *value = odbc_ini_effective(&address->attributes, kept[i], arena);
        if (value)
            attributes_set(attributes, arena, kept[i], value);
    }
    sqlite_extension_install(!attributes_get(attributes, "LoadExt"));
    attributes_set(attributes, arena, "Database", path);
    attributes_set(attributes, arena, "NoCreat", exists ? "1" : "0");
    attributes_set_all(attributes, arena, required_options, COUNT_OF(required_options));
    return true;
}

/* With its usual cursor, the driver never runs a PRAGMA that returns no columns. */
static bool is_pragma(const char *sql)
{
    return token_is(token_first(sql, TOKENS_BRACKETS), "PRAGMA");
}

static void explain_open_failure(const char *file, Error *error)
{
    if (strstr(buffer_text(&error->text), "not a database")) {
        error_set(error, MSG_NO_FILE, "%s is not a SQLite database", file);
        error_advise(error, "Check the path.");
        return;
    }
    sqlite_file_explain_schema(error);
    error_advise(error, "Check that %s is a SQLite database, and that you may use it and its folder.", file);
}

static const FileOps file_ops = {
    .extensions = (const char *const[]){".db", ".sqlite", ".sqlite3", NULL},
    .create = sqlite_file_create,
    .explain_open_failure = explain_open_failure,
};

const Product sqlite_product = {
    .name = "SQLite",
    .dialect = &sqlite_dialect,
    .schemes = (const char *const[]){"sqlite", NULL},
    .odbc = {.libraries = (const char *const[]){"sqlite3odbc", NULL},
             .package = "libsqliteodbc",
             .set_options = set_odbc_options,
             .needs_static_cursor = is_pragma,
             .check_call = sqlite_extension_check},
    .native = LIBSQLITE_TRANSPORT,
    .file = &file_ops,
};
