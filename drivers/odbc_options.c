#include "drivers/odbc_options.h"

#include "drivers/address/odbc_ini.h"
#include "drivers/libsqlite/extension.h"
#include "drivers/libsqlite/file.h"
#include "drivers/tls.h"

#include <string.h>

/* The SQLite driver copies the path into a buffer of 512 bytes, and opens whatever fits. */
enum {
    LONGEST_PATH = 500
};

static const Attribute sqlite_options[] = {
    {.key = "SyncPragma", .value = "FULL"}, /* the driver lowers SQLite's own default */
    {.key = "FKSupport", .value = "1"},     /* a target's constraints stay on */
    {.key = "BigInt", .value = "1"},
    {.key = "StepAPI", .value = "1"},     /* or a SELECT is read whole into memory */
    {.key = "Timeout", .value = "15000"}, /* waits twice this long for a lock */
};

static const Attribute postgresql_options[] = {
    {.key = "Protocol", .value = "7.4-0"}, /* or a failed statement is undone alone, and the rest commits */
    {.key = "CommLog", .value = "0"},      /* both logs hold the password */
    {.key = "Debug", .value = "0"},
    {.key = "LFConversion", .value = "0"},
    {.key = "UseDeclareFetch", .value = "0"}, /* dpr declares its own cursors */
    {.key = "UseServerSidePrepare", .value = "1"},
    {.key = "ReadOnly", .value = "0"},
    {.key = "RowVersioning", .value = "0"},
    {.key = "Parse", .value = "0"},
};

static const Attribute mariadb_options[] = {
    /* Counts the rows that an UPDATE finds, and reads my.cnf. It clears the DSN's other flags. */
    {.key = "OPTION", .value = "65538"},
    {.key = "AUTO_RECONNECT", .value = "0"}, /* or the rest of a transaction commits one by one */
    {.key = "CHARSET", .value = "utf8mb4"},
};

static void set_all(Attributes *attributes, Arena *arena, const Attribute *options, size_t count)
{
    for (size_t i = 0; i < count; i++)
        attributes_set(attributes, arena, options[i].key, options[i].value);
}

/*
 * The DSN itself is not passed on, because no option can unsay its JournalMode, which would take the file out
 * of WAL.
 */
static bool sqlite_attributes(const Address *address, OpenMode mode, Arena *arena, Attributes *attributes,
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

    for (size_t i = 0; i < COUNT_OF(kept); i++) {
        const char *value = odbc_ini_effective(&address->attributes, kept[i], arena);
        if (value)
            attributes_set(attributes, arena, kept[i], value);
    }
    sqlite_extension_install(!attributes_get(attributes, "LoadExt"));
    attributes_set(attributes, arena, "Database", path);
    attributes_set(attributes, arena, "NoCreat", exists ? "1" : "0");
    set_all(attributes, arena, sqlite_options, COUNT_OF(sqlite_options));
    return true;
}

bool odbc_options(const Address *address, OpenMode mode, Arena *arena, Attributes *attributes, Error *error)
{
    *attributes = (Attributes){0};
    if (address->family == DRIVER_SQLITE)
        return sqlite_attributes(address, mode, arena, attributes, error);
    for (size_t i = 0; i < address->attributes.count; i++)
        *LIST_PUSH(arena, *attributes) = address->attributes.items[i];
    if (address->family == DRIVER_POSTGRESQL) {
        set_all(attributes, arena, postgresql_options, COUNT_OF(postgresql_options));
        /* The driver runs queries of its own as it connects, which a standby refuses to run as serializable.
         */
        const char *own = odbc_ini_effective(attributes, "ConnSettings", arena);
        if (!own || !*own)
            attributes_set(attributes, arena, "ConnSettings",
                           "SET default_transaction_isolation TO 'read committed'");
        return tls_settle_psqlodbc(attributes, arena, error);
    }
    if (address->family != DRIVER_MARIADB)
        return true;
    set_all(attributes, arena, mariadb_options, COUNT_OF(mariadb_options));
    if (address->timeouts.connect_seconds > 0)
        attributes_set(attributes, arena, "CONN_TIMEOUT",
                       arena_format(arena, "%d", address->timeouts.connect_seconds));
    return tls_settle_mariadb(attributes, arena, error);
}
