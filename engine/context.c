#include "engine/context.h"

#include "base/number.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define POOL_WAIT (3 * SECOND)

enum {
    BATCH_ROWS = 10000,
    BATCH_BYTES = 4 * 1024 * 1024,
    SORT_BYTES = 16 * 1024 * 1024,
    BLOCK_CHANGES = 250000,
    LOAD_CONNECTIONS = 4,
    PARALLEL_BYTES = 4 * 1024 * 1024,
};

static bool read_limit(const char *variable, size_t otherwise, size_t *limit, Error *error)
{
    const char *text = getenv(variable);
    int64_t number = (int64_t)otherwise;
    if (text && *text && (!integer_parse(text, strlen(text), &number) || number < 1 || number > INT32_MAX))
        return FAIL(error, MSG_USAGE, "%s is '%s'; it must be a whole number from 1 to %d", variable, text,
                    INT32_MAX);
    *limit = (size_t)number;
    return true;
}

bool context_start(Context *ctx, const Log *log, bool dry_run, Error *error)
{
    *ctx = (Context){.log = log, .dry_run = dry_run, .limits.batch.bytes = BATCH_BYTES};
    size_t block_changes = 0;
    size_t parallel_bytes = 0;
    const bool ok =
        read_limit("DPR_BATCH_ROWS", BATCH_ROWS, &ctx->limits.batch.rows, error) &&
        read_limit("DPR_SORT_BYTES", SORT_BYTES, &ctx->limits.sort_bytes, error) &&
        read_limit("DPR_BLOCK_CHANGES", BLOCK_CHANGES, &block_changes, error) &&
        read_limit("DPR_LOAD_CONNECTIONS", LOAD_CONNECTIONS, &ctx->limits.load_connections, error) &&
        read_limit("DPR_RANGE_ROWS", 0, &ctx->limits.range_rows, error) &&
        read_limit("DPR_PARALLEL_BYTES", PARALLEL_BYTES, &parallel_bytes, error);
    ctx->limits.parallel_bytes = (int64_t)parallel_bytes;
    ctx->limits.block_changes = (int64_t)block_changes;
    return ok;
}

void context_fork(const Context *original, const Log *log, Context *ctx)
{
    *ctx = (Context){.log = log,
                     .limits = original->limits,
                     .mark = original->mark,
                     .previous_holder = original->previous_holder};
    for (size_t i = 0; i < original->addresses.count; i++)
        *LIST_PUSH(&ctx->arena, ctx->addresses) = original->addresses.items[i];
}

/* The products are compared, and not the dialects, because each generic session has a dialect of its own. */
bool same_database(const Session *a, const Session *b)
{
    return text_equal(a->connection.product, b->connection.product) && text_equal(a->database, b->database);
}

bool context_unprepare(Session *session, Error *error)
{
    bool used = false;
    if (!session_begin(session, ACCESS_WRITE, error))
        return false;
    return session_end(
        session, catalog_is_used(session, &used, error) && (used || catalog_drop(session, error)), error);
}

static bool is_empty_database(Session *session, Error *error)
{
    Arena arena = {0};
    Listing tables = {0};
    const ServerRow *server = NULL;
    const bool empty = session->dialect->schema->list(session, &arena, &tables, error) && tables.count == 0 &&
                       catalog_find(session, &arena, &server, error) && !server;
    arena_free(&arena);
    return empty;
}

static void remove_created(const OpenServer *server)
{
    Error ignored = {0};
    Session *session = server->session;
    const char *file = session->address.file;
    while (session_in_transaction(session))
        session_rollback(session);
    const bool dropped = !server->created_control_tables || context_unprepare(session, &ignored);
    const bool file_is_unused = dropped && server->created_file && is_empty_database(session, &ignored);
    session_close(session);
    if (file_is_unused)
        unlink(file);
    error_clear(&ignored);
}

void context_finish(Context *ctx, bool succeeded)
{
    if (!succeeded && !ctx->dry_run) {
        for (size_t i = 0; i < ctx->servers.count; i++)
            remove_created(&ctx->servers.items[i]);
        ctx->servers.count = 0;
    }
    context_disconnect(ctx);
    arena_free(&ctx->arena);
}

void context_keep(Context *ctx)
{
    for (size_t i = 0; i < ctx->servers.count; i++)
        ctx->servers.items[i] = (OpenServer){.session = ctx->servers.items[i].session};
}

void context_disconnect(Context *ctx)
{
    for (size_t i = 0; i < ctx->servers.count; i++)
        session_close(ctx->servers.items[i].session);
    ctx->servers.count = 0;
}

void context_suspend(const Context *ctx)
{
    for (size_t i = 0; i < ctx->servers.count; i++)
        session_suspend(ctx->servers.items[i].session);
}

bool context_resolve(Context *ctx, const char *server, Address *address, Error *error)
{
    for (size_t i = 0; server && i < ctx->addresses.count; i++) {
        *address = ctx->addresses.items[i];
        if (text_equal(address->name, server))
            return true;
    }
    /* The readers of odbc.ini and dpr.conf keep state of their own. */
    static pthread_mutex_t resolving = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&resolving);
    const bool resolved = products_resolve_address(server, &ctx->arena, address, error);
    pthread_mutex_unlock(&resolving);
    if (!resolved)
        return false;

    bool announced = false;
    for (size_t i = 0; i < ctx->addresses.count; i++)
        announced = announced || ctx->addresses.items[i].is_fallback_local;
    if (address->is_fallback_local && !announced)
        log_notice(ctx->log, MSG_DEFAULT_LOCAL, "No server was named, so dpr uses %s.", address->label);
    *LIST_PUSH(&ctx->arena, ctx->addresses) = *address;
    return true;
}

bool context_log_in(Context *ctx, const char *server, const char *user, const char *password, Error *error)
{
    Arena *arena = &ctx->arena;
    Address address;
    if (!context_resolve(ctx, server, &address, error))
        return false;
    for (size_t i = 0; !address.file && i < ctx->addresses.count; i++) {
        Address *known = &ctx->addresses.items[i];
        if (!text_equal(known->name, address.name))
            continue;
        if (user)
            attributes_set(&known->attributes, arena,
                           attributes_get(&known->attributes, "Username") ? "Username" : "UID",
                           arena_text(arena, user));
        if (password)
            attributes_set_password(&known->attributes, arena, arena_text(arena, password));
        known->password_dropped = known->password_dropped || password;
    }
    return true;
}

static Session *find_equivalent_session(const Context *ctx, const Session *session)
{
    for (size_t i = 0; i < ctx->servers.count; i++) {
        Session *other = ctx->servers.items[i].session;
        if (same_database(other, session) && text_equal(other->login, session->login))
            return other;
    }
    return NULL;
}

/* The previous holder of the lease may be frozen and hold locks. If this login may not end its sessions, they
 * are waited for. */
static bool mark_session(const Context *ctx, Session *session, Error *error)
{
    const Dialect *dialect = session->dialect;
    Error refused = {0};
    if (!dialect->mark_session || ctx->mark == 0)
        return true;
    if (ctx->previous_holder != 0 && !dialect->end_sessions(session, ctx->previous_holder, &refused))
        error_clear(&refused);
    return dialect->mark_session(session, ctx->mark, error);
}

static bool start_session(const Context *ctx, const OpenServer *server, Error *error)
{
    Session *session = server->session;
    session->dry_run = ctx->dry_run;
    /* Where there is one writer, a transaction that begins by reading holds nobody up until it writes. */
    session->is_deferred = ctx->dry_run;
    if (ctx->dry_run)
        return session_begin(session, session->dialect->single_writer ? ACCESS_READ : ACCESS_WRITE, error);
    return !server->created_file || !session->dialect->unblock_readers ||
           session->dialect->unblock_readers(session, error);
}

/* The new file may get rows from any file that the command has opened, so it gets no wider permissions than
 * those have. */
static bool create_file(Context *ctx, const Address *address, Error *error)
{
    TextList others = {0};
    for (size_t i = 0; i < ctx->servers.count; i++)
        if (ctx->servers.items[i].session->address.file)
            texts_add(&ctx->arena, &others, ctx->servers.items[i].session->address.file);
    return address_create_file(address, &others, error);
}

static void remove_if_empty(const char *file)
{
    struct stat status;
    if (file && stat(file, &status) == 0 && status.st_size == 0)
        unlink(file);
}

bool context_open(Context *ctx, const char *server, OpenMode mode, Session **session, Error *error)
{
    Address address;
    if (!context_resolve(ctx, server, &address, error))
        return false;
    for (size_t i = 0; i < ctx->servers.count; i++) {
        *session = ctx->servers.items[i].session;
        if (text_equal((*session)->address.name, address.name))
            return true;
    }

    const bool creates = mode == OPEN_OR_CREATE && address.file && access(address.file, F_OK) != 0;
    Session *opened = NULL;
    if (creates && !ctx->dry_run && !create_file(ctx, &address, error))
        return false;
    if (!session_open(&address, creates && ctx->dry_run ? OPEN_OR_PRETEND : mode, ctx->log, &opened, error)) {
        remove_if_empty(creates ? address.file : NULL);
        return false;
    }
    *session = find_equivalent_session(ctx, opened);
    if (*session) {
        session_close(opened);
        return true;
    }
    OpenServer *kept = LIST_PUSH(&ctx->arena, ctx->servers);
    *kept = (OpenServer){.session = opened, .created_file = creates};
    *session = opened;
    return start_session(ctx, kept, error) && mark_session(ctx, opened, error);
}

bool context_open_source(Context *ctx, const char *server, Session **session, Error *error)
{
    if (!context_open(ctx, server, OPEN_EXISTING, session, error))
        return false;
    if ((*session)->write_timing == WRITES_AT_ONCE && (*session)->dialect->single_writer)
        (*session)->write_timing = WRITES_WHEN_IDLE;
    return true;
}

bool context_open_target(Context *ctx, const char *server, OpenMode mode, Session **session, Error *error)
{
    if (!context_open(ctx, server, mode, session, error))
        return false;
    (*session)->is_target = true;
    return true;
}

/* After a failover, or behind a balancer, the name may lead to a server with other rows. */
static bool check_same(const Session *first, const Session *second, Error *error)
{
    if (same_database(first, second))
        return true;
    error_set(error, MSG_CONNECT, "%s: a second connection reached another server than the first",
              first->address.label);
    error->kind = ERROR_CONNECTION;
    return FAIL_ADVISING(error, "Run the command again. If that name stands for several servers, name one.");
}

bool context_open_second(const Context *ctx, const Session *session, Session **second, Error *error)
{
    Session *opened = NULL;
    if (!session_open(&session->address, OPEN_EXISTING, ctx->log, &opened, error))
        return false;
    if (!check_same(session, opened, error) || !mark_session(ctx, opened, error)) {
        session_close(opened);
        return false;
    }
    opened->write_timing = session->write_timing;
    opened->is_target = session->is_target;
    *second = opened;
    return true;
}

bool context_reopen(const Context *ctx, Session *session, Error *error)
{
    const Session former = {
        .address = session->address, .connection = session->connection, .database = session->database};
    if (!session_reopen(session, error))
        return false;
    if (check_same(&former, session, error) && mark_session(ctx, session, error))
        return true;
    connection_close(&session->connection);
    return false;
}

/*
 * Without this check, a second transaction would wait for the pool's only connection while the first holds
 * it, and all other clients of the pool would wait too.
 */
bool context_check_pool(Session *session, Error *error)
{
    if (!session->pooled)
        return true;
    Address address = session->address;
    Session *second = NULL;
    address.timeouts.answer = POOL_WAIT;
    Result *result = NULL;
    bool ok = session_open(&address, OPEN_EXISTING, session->log, &second, error) &&
              session_begin(session, ACCESS_READ, error);
    if (ok) {
        ok = session_send(second, &(Statement){.sql = "SELECT 1"}, &result, error);
        session_finish(second, result);
        session_rollback(session);
    }
    session_close(second);
    if (ok || error->id != MSG_SILENT)
        return ok;
    error_clear(error);
    error_set(error, MSG_POOLER,
              "%s is a pooler that has no second connection free, and this needs two at once", address.label);
    return FAIL_ADVISING(error, "Make its pool larger, or connect to the server itself.");
}

bool context_open_reader(const Context *ctx, Session *session, Session **reader, Error *error)
{
    *reader = session;
    return session->readers_block || ctx->dry_run ||
           (context_check_pool(session, error) && context_open_second(ctx, session, reader, error));
}

void context_close_reader(const Session *session, Session *reader)
{
    if (reader != session)
        session_close(reader);
}

static bool create_control_tables(Context *ctx, Session *session, AddedBy added_by, Error *error)
{
    if (!session_begin(session, ACCESS_WRITE, error) ||
        !session_end(session, catalog_create(session, added_by, error), error))
        return false;
    for (size_t i = 0; i < ctx->servers.count; i++)
        if (ctx->servers.items[i].session == session)
            ctx->servers.items[i].created_control_tables = true;
    return true;
}

/* A login that does not own the control tables goes on with them as they are. */
static bool upgrade_if_allowed(Session *session, Error *error)
{
    if (!catalog_upgrade(session, error) && error->kind != ERROR_PERMISSION)
        return false;
    error_clear(error);
    return true;
}

bool context_prepare(Context *ctx, Session *session, AddedBy added_by, const ServerRow **server, Error *error)
{
    if (!catalog_find(session, &ctx->arena, server, error))
        return false;
    if (*server)
        return upgrade_if_allowed(session, error);

    /* Another command may be creating them at this very moment. Then its tables will do. */
    Error failure = {0};
    const bool created = create_control_tables(ctx, session, added_by, &failure);
    const bool ok = catalog_find(session, &ctx->arena, server, error) && *server;
    if (!ok && !created)
        error_move(error, &failure);
    error_clear(&failure);
    return ok;
}
