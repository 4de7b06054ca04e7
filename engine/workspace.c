#include "engine/workspace.h"

#include "base/number.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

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

bool workspace_start(Workspace *workspace, const Log *log, bool rehearsal, Error *error)
{
    *workspace = (Workspace){.log = log, .rehearsal = rehearsal, .limits.batch.bytes = BATCH_BYTES};
    size_t block_changes = 0;
    size_t parallel_bytes = 0;
    const bool ok =
        read_limit("DPR_BATCH_ROWS", BATCH_ROWS, &workspace->limits.batch.rows, error) &&
        read_limit("DPR_SORT_BYTES", SORT_BYTES, &workspace->limits.sort_bytes, error) &&
        read_limit("DPR_BLOCK_CHANGES", BLOCK_CHANGES, &block_changes, error) &&
        read_limit("DPR_LOAD_CONNECTIONS", LOAD_CONNECTIONS, &workspace->limits.load_connections, error) &&
        read_limit("DPR_PARALLEL_BYTES", PARALLEL_BYTES, &parallel_bytes, error);
    workspace->limits.parallel_bytes = (int64_t)parallel_bytes;
    workspace->limits.block_changes = (int64_t)block_changes;
    return ok;
}

void workspace_fork(const Workspace *original, const Log *log, Workspace *workspace)
{
    *workspace = (Workspace){
        .log = log, .limits = original->limits, .mark = original->mark, .deposed = original->deposed};
    for (size_t i = 0; i < original->addresses.count; i++)
        *LIST_PUSH(&workspace->arena, workspace->addresses) = original->addresses.items[i];
}

/* By product, as each generic session has a dialect of its own. */
bool same_database(const Session *a, const Session *b)
{
    return text_equal(a->dialect->product, b->dialect->product) && text_equal(a->database, b->database);
}

bool workspace_unprepare(Session *session, Error *error)
{
    bool used = false;
    if (!session_begin(session, ACCESS_WRITE, error))
        return false;
    return session_end(
        session, catalog_is_used(session, &used, error) && (used || catalog_drop(session, error)), error);
}

static bool holds_nothing(Session *session, Error *error)
{
    Arena arena = {0};
    Listing tables = {0};
    const ServerRow *server = NULL;
    const bool empty = session->dialect->schema->list(session, &arena, &tables, error) && tables.count == 0 &&
                       catalog_find(session, &arena, &server, error) && !server;
    arena_free(&arena);
    return empty;
}

static void undo(const OpenServer *server)
{
    Error ignored = {0};
    Session *session = server->session;
    const char *file = session->address.file;
    while (session_in_transaction(session))
        session_rollback(session);
    const bool tidy = !server->created_control_tables || workspace_unprepare(session, &ignored);
    const bool needless = tidy && server->created_file && holds_nothing(session, &ignored);
    session_close(session);
    if (needless)
        unlink(file);
    error_clear(&ignored);
}

void workspace_finish(Workspace *workspace, bool succeeded)
{
    if (!succeeded && !workspace->rehearsal) {
        for (size_t i = 0; i < workspace->servers.count; i++)
            undo(&workspace->servers.items[i]);
        workspace->servers.count = 0;
    }
    workspace_disconnect(workspace);
    arena_free(&workspace->arena);
}

void workspace_keep(Workspace *workspace)
{
    for (size_t i = 0; i < workspace->servers.count; i++)
        workspace->servers.items[i] = (OpenServer){.session = workspace->servers.items[i].session};
}

void workspace_disconnect(Workspace *workspace)
{
    for (size_t i = 0; i < workspace->servers.count; i++)
        session_close(workspace->servers.items[i].session);
    workspace->servers.count = 0;
}

bool workspace_resolve(Workspace *workspace, const char *server, Address *address, Error *error)
{
    for (size_t i = 0; server && i < workspace->addresses.count; i++) {
        *address = workspace->addresses.items[i];
        if (text_equal(address->name, server))
            return true;
    }
    /* The readers of odbc.ini and dpr.conf keep state of their own. */
    static pthread_mutex_t resolving = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&resolving);
    const bool resolved = address_resolve(server, &workspace->arena, address, error);
    pthread_mutex_unlock(&resolving);
    if (!resolved)
        return false;

    bool said = false;
    for (size_t i = 0; i < workspace->addresses.count; i++)
        said = said || workspace->addresses.items[i].is_fallback_local;
    if (address->is_fallback_local && !said)
        log_notice(workspace->log, MSG_DEFAULT_LOCAL, "No server was named, so dpr uses %s.", address->label);
    *LIST_PUSH(&workspace->arena, workspace->addresses) = *address;
    return true;
}

bool workspace_log_in(Workspace *workspace, const char *server, const char *user, const char *password,
                      Error *error)
{
    Arena *arena = &workspace->arena;
    Address address;
    if (!workspace_resolve(workspace, server, &address, error))
        return false;
    for (size_t i = 0; !address.file && i < workspace->addresses.count; i++) {
        Address *known = &workspace->addresses.items[i];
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

static Session *find_twin(const Workspace *workspace, const Session *session)
{
    for (size_t i = 0; i < workspace->servers.count; i++) {
        Session *other = workspace->servers.items[i].session;
        if (same_database(other, session) && text_equal(other->login, session->login))
            return other;
    }
    return NULL;
}

/* A frozen predecessor may hold locks. Where this login may not end its sessions, they are waited for. */
static bool mark_session(const Workspace *workspace, Session *session, Error *error)
{
    const Dialect *dialect = session->dialect;
    Error refused = {0};
    if (!dialect->mark_session || workspace->mark == 0)
        return true;
    if (workspace->deposed != 0 && !dialect->end_sessions(session, workspace->deposed, &refused))
        error_clear(&refused);
    return dialect->mark_session(session, workspace->mark, error);
}

static bool start_session(const Workspace *workspace, const OpenServer *server, Error *error)
{
    Session *session = server->session;
    session->rehearsing = workspace->rehearsal;
    /* Where there is one writer, a transaction that begins by reading holds nobody up until it writes. */
    if (workspace->rehearsal)
        return session_begin(session, session->dialect->single_writer ? ACCESS_READ : ACCESS_WRITE, error);
    return !server->created_file || !session->dialect->unblock_readers ||
           session->dialect->unblock_readers(session, error);
}

/* It may get rows of any file that the command has opened, so it is no more open than they are. */
static bool create_file(Workspace *workspace, const Address *address, Error *error)
{
    TextList others = {0};
    for (size_t i = 0; i < workspace->servers.count; i++)
        if (workspace->servers.items[i].session->address.file)
            texts_add(&workspace->arena, &others, workspace->servers.items[i].session->address.file);
    return address_create_file(address, &others, error);
}

static void remove_if_empty(const char *file)
{
    struct stat status;
    if (file && stat(file, &status) == 0 && status.st_size == 0)
        unlink(file);
}

bool workspace_open(Workspace *workspace, const char *server, OpenMode mode, Session **session, Error *error)
{
    Address address;
    if (!workspace_resolve(workspace, server, &address, error))
        return false;
    for (size_t i = 0; i < workspace->servers.count; i++) {
        *session = workspace->servers.items[i].session;
        if (text_equal((*session)->address.name, address.name))
            return true;
    }

    const bool creates = mode == OPEN_OR_CREATE && address.file && access(address.file, F_OK) != 0;
    Session *opened = NULL;
    if (creates && !workspace->rehearsal && !create_file(workspace, &address, error))
        return false;
    if (!session_open(&address, creates && workspace->rehearsal ? OPEN_OR_PRETEND : mode, workspace->log,
                      &opened, error)) {
        remove_if_empty(creates ? address.file : NULL);
        return false;
    }
    *session = find_twin(workspace, opened);
    if (*session) {
        session_close(opened);
        return true;
    }
    OpenServer *kept = LIST_PUSH(&workspace->arena, workspace->servers);
    *kept = (OpenServer){.session = opened, .created_file = creates};
    *session = opened;
    return start_session(workspace, kept, error) && mark_session(workspace, opened, error);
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

bool workspace_open_second(const Workspace *workspace, const Session *session, Session **second, Error *error)
{
    Session *opened = NULL;
    if (!session_open(&session->address, OPEN_EXISTING, workspace->log, &opened, error))
        return false;
    if (!check_same(session, opened, error) || !mark_session(workspace, opened, error)) {
        session_close(opened);
        return false;
    }
    *second = opened;
    return true;
}

bool workspace_open_reader(const Workspace *workspace, Session *session, Session **reader, Error *error)
{
    *reader = session;
    return session->readers_block || workspace->rehearsal ||
           workspace_open_second(workspace, session, reader, error);
}

void workspace_close_reader(const Session *session, Session *reader)
{
    if (reader != session)
        session_close(reader);
}

static bool create_control_tables(Workspace *workspace, Session *session, const char *added_by, Error *error)
{
    if (!session_begin(session, ACCESS_WRITE, error) ||
        !session_end(session, catalog_create(session, added_by, error), error))
        return false;
    for (size_t i = 0; i < workspace->servers.count; i++)
        if (workspace->servers.items[i].session == session)
            workspace->servers.items[i].created_control_tables = true;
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

bool workspace_prepare(Workspace *workspace, Session *session, const char *added_by, const ServerRow **server,
                       Error *error)
{
    if (!catalog_find(session, &workspace->arena, server, error))
        return false;
    if (*server)
        return upgrade_if_allowed(session, error);

    /* Another command may be creating them at this very moment. Then its tables will do. */
    Error failure = {0};
    const bool created = create_control_tables(workspace, session, added_by, &failure);
    const bool ok = catalog_find(session, &workspace->arena, server, error) && *server;
    if (!ok && !created)
        error_move(error, &failure);
    error_clear(&failure);
    return ok;
}
