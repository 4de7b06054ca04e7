#include "tests/support/engine.h"

#include <sqlite3.h>
#include <string.h>

static void create(Db *db, const char *label)
{
    db->location = scratch(text("%s.db", label));
    db->name = db->location;
    db->attributes = text("Driver=SQLite3;Database=%s", db->location);
}

static const char *connect(Db *db, const char *role)
{
    sqlite3 *handle = NULL;
    (void)role;
    const bool ok = sqlite3_open(db->location, &handle) == SQLITE_OK &&
                    sqlite3_busy_timeout(handle, 30000) == SQLITE_OK &&
                    sqlite3_exec(handle, "PRAGMA foreign_keys = ON; PRAGMA synchronous = OFF", NULL, NULL,
                                 NULL) == SQLITE_OK;
    db->handle = handle;
    return ok ? NULL : text("%s", sqlite3_errmsg(handle));
}

static void disconnect(Db *db)
{
    sqlite3_close(db->handle);
    db->handle = NULL;
}

static void overwrite(Db *to, Db *from)
{
    sqlite3_backup *backup = sqlite3_backup_init(to->handle, "main", from->handle, "main");
    assert_non_null(backup);
    int result = sqlite3_backup_step(backup, -1);
    sqlite3_backup_finish(backup);
    assert_int_equal(result, SQLITE_DONE);
}

static void write_cell(FILE *rows, sqlite3_stmt *statement, int column, bool exact)
{
    int storage = sqlite3_column_type(statement, column);
    if (exact && (storage == SQLITE_FLOAT || storage == SQLITE_TEXT))
        fputs(storage == SQLITE_FLOAT ? "<real>" : "<text>", rows);

    if (storage == SQLITE_NULL) {
        write_null(rows);
    } else if (storage == SQLITE_FLOAT) {
        write_double(rows, sqlite3_column_double(statement, column));
    } else if (storage == SQLITE_BLOB) {
        const unsigned char *value = sqlite3_column_blob(statement, column);
        write_bytes(rows, value, (size_t)sqlite3_column_bytes(statement, column));
    } else {
        const char *value = (const char *)sqlite3_column_text(statement, column);
        write_text(rows, value, (size_t)sqlite3_column_bytes(statement, column));
    }
}

static const char *execute(Db *db, const char *sql, bool exact, FILE *rows)
{
    while (*sql) {
        sqlite3_stmt *statement = NULL;
        int result = sqlite3_prepare_v2(db->handle, sql, -1, &statement, &sql);
        while (statement && (result = sqlite3_step(statement)) == SQLITE_ROW) {
            for (int i = 0, count = sqlite3_column_count(statement); i < count; i++) {
                write_cell(rows, statement, i, exact);
                putc(i + 1 < count ? '|' : ';', rows);
            }
        }
        sqlite3_finalize(statement);
        if (result != SQLITE_OK && result != SQLITE_DONE)
            return text("%s", sqlite3_errmsg(db->handle));
    }
    return NULL;
}

/* The last rowid means nothing after an error or VACUUM. It then depends on whether the table has any
 * trigger, and on the size of the schema. */
static const char *observe(Db *db, const char *sql, FILE *outcome)
{
    const sqlite3_int64 last_rowid = sqlite3_last_insert_rowid(db->handle);
    const char *error = execute(db, sql, true, outcome);
    if (error || strcmp(sql, "VACUUM") == 0)
        sqlite3_set_last_insert_rowid(db->handle, last_rowid);
    fprintf(outcome, " code %d, %d changed, last rowid %lld, autocommit %d",
            error ? sqlite3_extended_errcode(db->handle) : 0, sqlite3_changes(db->handle),
            sqlite3_last_insert_rowid(db->handle), sqlite3_get_autocommit(db->handle));
    return error;
}

const Engine sqlite_engine = {
    .id = SQLITE,
    .name = "sqlite",
    .odbcinst_entry = "[SQLite3]\nDriver=libsqlite3odbc.so\n",
    .spellings =
        (const Spelling[]){
            {"{asn}", ""},
            {"{begin}", "BEGIN IMMEDIATE"},
            {"{bytes}", "BLOB"},
            {"{x}'", "x'"},
            {"{serial key}", "INTEGER PRIMARY KEY AUTOINCREMENT"},
            {"{row id}", "rowid"},
            {"{row version}", "(SELECT data_version FROM pragma_data_version)"},
            {"{readers beside writers}", "PRAGMA journal_mode = WAL"},
            {"{index names}", "SELECT name FROM sqlite_schema WHERE type = 'index'"},
            {"{triggers}", "SELECT name, tbl_name AS owner FROM sqlite_schema WHERE type = 'trigger'"},
            {"{utc now}", "datetime('now')"},
            {NULL, NULL},
        },
    .tables_query = "SELECT printf('\"%w\"', name), name LIKE 'IBMSNAP%' FROM sqlite_schema"
                    " WHERE type = 'table' AND name NOT GLOB 'sqlite_*' ORDER BY name",
    .objects_query = "SELECT type, name, sql FROM sqlite_schema WHERE name NOT GLOB 'sqlite_*' ORDER BY name",
    .columns_query = "SELECT t.name, c.name, c.type FROM sqlite_schema AS t, pragma_table_xinfo(t.name) AS c"
                     " WHERE t.type = 'table' AND t.name NOT GLOB 'sqlite_*' ORDER BY t.name, c.cid",
    .create = create,
    .connect = connect,
    .disconnect = disconnect,
    .overwrite = overwrite,
    .execute = execute,
    .observe = observe,
};
