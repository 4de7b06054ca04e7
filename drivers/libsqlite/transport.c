#include "drivers/libsqlite/transport.h"

#ifdef HAVE_LIBSQLITE3

#include "base/token.h"
#include "drivers/libsqlite/extension.h"
#include "drivers/libsqlite/file.h"
#include "drivers/server_error.h"

#include <sqlite3.h>
#include <stdlib.h>
#include <string.h>

#define BUSY_TIMEOUT (30 * SECOND)

enum {
    CACHED_STATEMENTS = 32,
    LONGEST_SLEEP_MILLISECONDS = 10,
    STEPS_BETWEEN_STOP_CHECKS = 100000
};

typedef struct SqliteConnection {
    sqlite3 *database;
    const Log *log;
    int64_t started;       /* when the current call began */
    int64_t waiting_since; /* 0 until that call meets a lock */
    bool interrupted;      /* because dpr was asked to stop */
    /* Prepared statements that have parameters. One is taken out while it is in use. */
    sqlite3_stmt *cached[CACHED_STATEMENTS];
    size_t next_evicted;
} SqliteConnection;

typedef struct SqliteResult {
    SqliteConnection *file;
    sqlite3_stmt *statement; /* NULL where the SQL was empty */
    bool has_row;            /* which has not been fetched */
    bool keeps_storage_class;
    int64_t changed;
} SqliteResult;

static void start_clock(SqliteConnection *file)
{
    file->started = clock_ticks();
    file->waiting_since = 0;
    file->interrupted = false;
}

static int should_interrupt(void *context)
{
    SqliteConnection *file = context;
    file->interrupted = log_stop_requested(file->log) && clock_ticks() - file->started > CANCEL_GRACE_PERIOD;
    return file->interrupted;
}

static int wait_for_lock(void *context, int tries)
{
    SqliteConnection *file = context;
    if (file->waiting_since == 0)
        file->waiting_since = clock_ticks();
    if (clock_ticks() - file->waiting_since > BUSY_TIMEOUT || should_interrupt(file))
        return false;
    clock_sleep((tries < LONGEST_SLEEP_MILLISECONDS ? tries + 1 : LONGEST_SLEEP_MILLISECONDS) * MILLISECOND);
    return true;
}

/* The text ends with the code, as the ODBC driver's does. */
static bool fail(const SqliteConnection *file, MessageId id, Error *error)
{
    if ((file->interrupted && !log_may_continue(file->log, error)) || !sqlite_extension_check(error))
        return false;
    const int code = sqlite3_errcode(file->database);
    Buffer text = {0};
    buffer_format(&text, "%s (%d)", sqlite3_errmsg(file->database), code);
    server_error_set(error, id, buffer_text(&text), "HY000", code);
    buffer_free(&text);
    return false;
}

static void close_file(ConnectionHandle *handle)
{
    SqliteConnection *file = (SqliteConnection *)handle;
    for (size_t i = 0; i < CACHED_STATEMENTS; i++)
        sqlite3_finalize(file->cached[i]);
    sqlite3_close(file->database);
    free(file);
}

static bool set_up(SqliteConnection *file)
{
    start_clock(file);
    sqlite3_busy_handler(file->database, wait_for_lock, file);
    sqlite3_progress_handler(file->database, STEPS_BETWEEN_STOP_CHECKS, should_interrupt, file);
    return sqlite3_exec(file->database, "PRAGMA synchronous = FULL; PRAGMA foreign_keys = ON", NULL, NULL,
                        NULL) == SQLITE_OK;
}

static bool open_file(const Address *address, OpenMode mode, const Log *log, Arena *arena,
                      ConnectionHandle **handle, const char **product, Error *error)
{
    (void)arena;
    const char *path = NULL;
    bool exists = false;
    if (!sqlite_file_prepare(address->file, mode, &path, &exists, error))
        return false;

    sqlite_extension_install(true);
    SqliteConnection *file = memory_zeroed(1, sizeof *file);
    file->log = log;
    /* A session passes from thread to thread, and is never used by two at once. */
    const int flags = SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX | (exists ? 0 : SQLITE_OPEN_CREATE);
    if (sqlite3_open_v2(path, &file->database, flags, NULL) != SQLITE_OK || !set_up(file)) {
        fail(file, MSG_CONNECT, error);
        close_file((ConnectionHandle *)file);
        return false;
    }
    *handle = (ConnectionHandle *)file;
    *product = "SQLite";
    return true;
}

static bool prepare(SqliteConnection *file, const Statement *statement, sqlite3_stmt **prepared, Error *error)
{
    for (size_t i = 0; statement->parameter_count > 0 && i < CACHED_STATEMENTS; i++) {
        if (file->cached[i] && text_equal(sqlite3_sql(file->cached[i]), statement->sql)) {
            *prepared = file->cached[i];
            file->cached[i] = NULL;
            return true;
        }
    }
    const char *rest = NULL;
    if (sqlite3_prepare_v2(file->database, statement->sql, -1, prepared, &rest) != SQLITE_OK)
        return fail(file, MSG_SQL, error);
    Token next = token_first(rest, TOKENS_BRACKETS);
    while (token_is(next, ";"))
        next = token_next(next);
    return next.kind == TOKEN_END ||
           server_error_set(error, MSG_SQL, "only one SQL statement allowed", "HY000", -1);
}

static void cache_statement(SqliteConnection *file, sqlite3_stmt *statement)
{
    sqlite3_reset(statement);
    sqlite3_clear_bindings(statement);
    size_t slot = 0;
    while (slot < CACHED_STATEMENTS && file->cached[slot])
        slot++;
    if (slot == CACHED_STATEMENTS)
        slot = file->next_evicted++ % CACHED_STATEMENTS;
    sqlite3_finalize(file->cached[slot]);
    file->cached[slot] = statement;
}

static void finish(Result *result)
{
    SqliteResult *query = (SqliteResult *)result;
    if (sqlite3_bind_parameter_count(query->statement) > 0)
        cache_statement(query->file, query->statement);
    else
        sqlite3_finalize(query->statement);
    free(query);
}

static int bind_value(sqlite3_stmt *statement, int number, const Value *value)
{
    switch (value->class) {
    case VALUE_INTEGER:
        return sqlite3_bind_int64(statement, number, value->integer);
    case VALUE_REAL:
        return sqlite3_bind_double(statement, number, value->real);
    case VALUE_TEXT:
        return sqlite3_bind_text64(statement, number, value->data, value->size, SQLITE_STATIC, SQLITE_UTF8);
    case VALUE_BYTES:
        return sqlite3_bind_blob64(statement, number, value->data, value->size, SQLITE_STATIC);
    case VALUE_NULL:
        break;
    }
    return sqlite3_bind_null(statement, number);
}

static bool step(SqliteResult *query, Error *error)
{
    const int outcome = sqlite3_step(query->statement);
    query->has_row = outcome == SQLITE_ROW;
    return sqlite_extension_check(error) &&
           (query->has_row || outcome == SQLITE_DONE || fail(query->file, MSG_SQL, error));
}

/*
 * Where waiting could deadlock, SQLite fails at once. Outside a transaction the statement has then given up
 * its locks and done nothing, so it can wait and start again.
 */
static bool first_step(SqliteResult *query, Error *error)
{
    SqliteConnection *file = query->file;
    const bool in_autocommit = sqlite3_get_autocommit(file->database);
    for (int tries = 0; !step(query, error); tries++) {
        sqlite3_reset(query->statement);
        if (!in_autocommit || error->native != SQLITE_BUSY || !wait_for_lock(file, tries))
            return false;
        error_clear(error);
    }
    return true;
}

static bool run(SqliteResult *query, const Statement *statement, size_t runs, Error *error)
{
    sqlite3 *database = query->file->database;
    const int count = sqlite3_bind_parameter_count(query->statement);
    if ((size_t)count > statement->parameter_count)
        return server_error_set(error, MSG_SQL, "parameter marker count incorrect", "HY000", -1);

    for (size_t r = 0; r < runs; r++) {
        const Value *values = count > 0 ? statement->parameters + r * statement->parameter_count : NULL;
        const int64_t before = sqlite3_total_changes64(database);
        sqlite3_reset(query->statement);
        for (int i = 0; i < count; i++)
            if (bind_value(query->statement, i + 1, &values[i]) != SQLITE_OK)
                return fail(query->file, MSG_SQL, error);
        if (!first_step(query, error))
            return false;
        /* A statement that writes no rows leaves the count of the last one that did. */
        if (sqlite3_total_changes64(database) != before)
            query->changed += sqlite3_changes64(database);
    }
    return true;
}

/* The parameters are not copied, and must last until the result is finished. */
static bool execute_bound(ConnectionHandle *handle, const Statement *statement, const Binding *binding,
                          Result **result, Error *error)
{
    SqliteResult *query = memory_zeroed(1, sizeof *query);
    *query = (SqliteResult){.file = (SqliteConnection *)handle,
                            .keeps_storage_class = binding->keeps_storage_class};
    start_clock(query->file);
    if (!prepare(query->file, statement, &query->statement, error) ||
        (query->statement && !run(query, statement, binding->runs > 0 ? binding->runs : 1, error))) {
        finish((Result *)query);
        return false;
    }
    *result = (Result *)query;
    return true;
}

static bool execute(ConnectionHandle *handle, const Statement *statement, Result **result, Error *error)
{
    return execute_bound(handle, statement, &(Binding){0}, result, error);
}

static size_t width(const Result *result)
{
    return (size_t)sqlite3_column_count(((const SqliteResult *)result)->statement);
}

static int64_t changed(const Result *result)
{
    return ((const SqliteResult *)result)->changed;
}

static const char *column_name(const Result *result, size_t column, Arena *arena)
{
    const char *name = sqlite3_column_name(((const SqliteResult *)result)->statement, (int)column);
    return arena_text(arena, name ? name : "");
}

static Value blob_as_text(const void *data, size_t size, Arena *arena)
{
    Buffer hex = {0};
    hex_encode(&hex, data, size);
    const char *text = arena_format(arena, "X'%s'", text_upper(arena, buffer_text(&hex)));
    buffer_free(&hex);
    return value_string(text);
}

/* False where SQLite has run out of memory. */
static bool read_value(sqlite3_value *stored, bool keeps_storage_class, Arena *arena, Value *value)
{
    const int class = sqlite3_value_type(stored);
    if (class == SQLITE_NULL) {
        *value = (Value){0};
    } else if (keeps_storage_class && class == SQLITE_INTEGER) {
        *value = value_integer(sqlite3_value_int64(stored));
    } else if (keeps_storage_class && class == SQLITE_FLOAT) {
        *value = value_real(sqlite3_value_double(stored));
    } else if (class == SQLITE_BLOB) {
        const void *data = sqlite3_value_blob(stored);
        const size_t size = (size_t)sqlite3_value_bytes(stored);
        if (!data && size > 0)
            return false;
        *value = keeps_storage_class ? value_bytes(arena_copy(arena, data ? data : "", size), size)
                                     : blob_as_text(data, size, arena);
    } else {
        const unsigned char *text = sqlite3_value_text(stored);
        const size_t size = (size_t)sqlite3_value_bytes(stored);
        if (!text)
            return false;
        *value = value_text(arena_copy(arena, text, size), size);
    }
    return true;
}

static bool fetch(Result *result, Batch *batch, bool *done, Error *error)
{
    SqliteResult *query = (SqliteResult *)result;
    const int count = sqlite3_column_count(query->statement);
    start_clock(query->file);
    while (query->has_row && !batch_is_full(batch)) {
        Value *row = batch_add(batch);
        for (int i = 0; i < count; i++)
            if (!read_value(sqlite3_column_value(query->statement, i), query->keeps_storage_class,
                            &batch->arena, &row[i]))
                return server_error_set(error, MSG_SQL, "out of memory", "HY000", SQLITE_NOMEM);
        if (!step(query, error))
            return false;
    }
    *done = !query->has_row;
    return true;
}

const Transport libsqlite_transport = {
    .open = open_file,
    .close = close_file,
    .execute = execute,
    .width = width,
    .changed = changed,
    .column_name = column_name,
    .fetch = fetch,
    .finish = finish,
    .execute_bound = execute_bound,
};

#endif
