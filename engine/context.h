/*
 * What one command, or one thread of the service, works with: its open servers, its limits and its log.
 *
 * A context opens each server once and owns the session. It remembers the files and control tables that it
 * has created, so that a command which fails leaves none of them behind.
 */
#ifndef DPR_ENGINE_CONTEXT_H
#define DPR_ENGINE_CONTEXT_H

#include "catalog/server.h"

/* Variables in the environment override the defaults. */
typedef struct Limits {
    BatchLimits batch;
    size_t sort_bytes; /* for each sorter; no more than three are open at once */
    int64_t block_changes;
    size_t load_connections;
    size_t range_rows;      /* 0, or every load is read in ranges of at most so many rows */
    int64_t parallel_bytes; /* a load is parallel only with this much beside its largest table */
} Limits;

typedef struct OpenServer {
    Session *session;
    bool created_file;
    bool created_control_tables;
} OpenServer;

typedef struct Context {
    Arena arena;
    const Log *log;
    Limits limits;
    int64_t mark;            /* set on each session, so that a successor can end it; or 0 */
    int64_t previous_holder; /* sessions with this mark are ended on each server that is opened; or 0 */
    bool dry_run;            /* every server works in one transaction, which is rolled back */
    struct {
        OpenServer *items;
        size_t count;
    } servers;
    /* Stored names have no password, so the addresses that the user typed are remembered by name. */
    struct {
        Address *items;
        size_t count;
    } addresses;
} Context;

MUST_CHECK bool context_start(Context *ctx, const Log *log, bool dry_run, Error *error);
/* Starts a context for another thread, with no sessions yet. The original must outlive it. */
void context_fork(const Context *original, const Log *log, Context *ctx);
/* Closes the sessions. After a failure it also removes the files and control tables that the context has
 * created, unless they have come into use. */
void context_finish(Context *ctx, bool succeeded);
/* Keeps the files and control tables that have been created so far, even if the command fails later. */
void context_keep(Context *ctx);

/* Turns a server's name into its address, without opening it. NULL means *LOCAL. */
MUST_CHECK bool context_resolve(Context *ctx, const char *server, Address *address, Error *error);
/* NULL means *LOCAL. Two names of one database share a session if they have the same login. */
MUST_CHECK bool context_open(Context *ctx, const char *server, OpenMode mode, Session **session,
                             Error *error);
/* The same for a server in one of these roles, which decides when dpr writes there (WriteTiming). */
MUST_CHECK bool context_open_source(Context *ctx, const char *server, Session **session, Error *error);
MUST_CHECK bool context_open_target(Context *ctx, const char *server, OpenMode mode, Session **session,
                                    Error *error);
/* Overrides the user or the password in the server's name, for this command. Either may be NULL. */
MUST_CHECK bool context_log_in(Context *ctx, const char *server, const char *user, const char *password,
                               Error *error);
/* Closes every session, so that the next context_open() connects again. */
void context_disconnect(Context *ctx);
/* Call it before a pause: it suspends the sessions that can be suspended. */
void context_suspend(const Context *ctx);

/* Opens another session to the same database, which the caller closes. Any thread may call it. */
MUST_CHECK bool context_open_second(const Context *ctx, const Session *session, Session **second,
                                    Error *error);
/* Gives the session a new connection to the same database, for one that the server has ended. */
MUST_CHECK bool context_reopen(const Context *ctx, Session *session, Error *error);
/* Fails if the session goes through a pooler that cannot give it a second connection. */
MUST_CHECK bool context_check_pool(Session *session, Error *error);
/* Gives a session for a long read beside other work. That is a second one, unless the read would then block
 * that work, or this is a dry run. */
MUST_CHECK bool context_open_reader(const Context *ctx, Session *session, Session **reader, Error *error);
void context_close_reader(const Session *session, Session *reader);

/* Creates the server's control tables where it has none, and upgrades those of an older format. */
MUST_CHECK bool context_prepare(Context *ctx, Session *session, AddedBy added_by, const ServerRow **server,
                                Error *error);
/* Drops the server's control tables if nothing uses them. */
MUST_CHECK bool context_unprepare(Session *session, Error *error);

bool same_database(const Session *a, const Session *b);

#endif
