/*
 * A session is a connection and the dialect that it speaks. It is what the layers above mean by "a server".
 *
 * The `format` arguments are those of base/sql.h, which quote names and literals.
 */
#ifndef DPR_DIALECTS_SESSION_H
#define DPR_DIALECTS_SESSION_H

#include "base/log.h"
#include "dialects/products.h"
#include "drivers/connection.h"

enum {
    PREPARED_SLOTS = 24
};

/* When dpr writes, on an engine where any write can make another connection's open transaction fail. */
typedef enum WriteTiming {
    WRITES_AT_ONCE,
    WRITES_WHEN_IDLE, /* once no transaction is open; it fails with MSG_WRITE_POSTPONED after a long wait */
    WRITES_IF_IDLE,   /* the same, after a brief wait */
    WRITES_SOON       /* after that brief wait at the latest */
} WriteTiming;

/* What CaptureOps.compare_rows remembers of its last look at some tables. */
typedef struct RowCheck {
    uint64_t tables; /* a hash of their names */
    uint64_t file_stamp;
    int64_t next_at; /* by clock_ticks(); 0 before the first */
} RowCheck;

struct Session {
    Arena arena;
    Address address;
    Connection connection;
    const Dialect *dialect;
    const Log *log;
    bool dry_run;              /* statements that write are shown */
    bool only_showing;         /* in a dry run: such statements are not even tried */
    int64_t mark;              /* its own, for lost_sessions.h; or 0 */
    int64_t control_format;    /* of the server's control tables, as last read; 0 before that */
    bool marks_writes;         /* for a dialect whose mark on replicated writes outlasts the transaction */
    uint64_t settled_shapes;   /* a hash of the tables as they were when the last wait for a restore ended */
    atomic_bool must_give_way; /* set by another thread; see session_may_read_on() */
    struct LockWatch *watch;   /* of its open transaction, for engine/lock_watch.h; or NULL */
    size_t serial;             /* a counter for the names of cursors and staging tables */

    uint64_t
        prepared[PREPARED_SLOTS]; /* for the dialect: hashes of the queries that the server keeps plans of */
    size_t next_prepared;
    struct {
        RowCheck *items;
        size_t count;
    } row_checks;

    /* For a database that is a file. */
    WriteTiming write_timing;
    bool is_target;   /* dpr writes users' rows there, and so always writes at once */
    bool is_deferred; /* its transaction may begin again at its first write: see session_begin_deferred() */
    bool is_suspended;
    int64_t used_at;        /* by clock_ticks() */
    Arena connection_arena; /* of the connection that followed a suspension */

    /* Filled in by the dialect. */
    SessionState *state;
    const Codec *codec;
    const char *default_schema;
    const char *database;    /* equal for two sessions only if they reach the same database */
    const char *login;       /* equal for two sessions with the same rights and defaults */
    const char *incarnation; /* a query in the place of CaptureOps' own, for a login that may not run that */
    bool lacks_blocks;       /* the login may not run a block of procedural code */
    bool pooled;             /* each transaction may get another of the connections that a pooler shares */
    bool readers_block;      /* an open read keeps writers from committing */
    bool lowers_table_names; /* it keeps the names of tables and schemas in lower case, even quoted ones */
};

/* The address must outlive the session. */
MUST_CHECK bool session_open(const Address *address, OpenMode mode, const Log *log, Session **session,
                             Error *error);
void session_close(Session *session);
/* Replaces the session's connection by a new one. After a failure, every statement fails as on a lost one. */
MUST_CHECK bool session_reopen(Session *session, Error *error);
/* Between the batches of a long read: fails once the user has asked to stop, or the read has to give way. */
MUST_CHECK bool session_may_read_on(const Session *session, Error *error);
/*
 * Closes the connection until it is next used, if the database is a file. That may then be copied or replaced
 * as if dpr were not running. A source is closed at once, and another file once it has not been used for a
 * while.
 */
void session_suspend(Session *session);
/* False only for a suspended source whose file has not been written to since the last call. */
bool session_may_have_changed(Session *session);
/* Whether its writes wait for the application's transactions to end. */
bool session_yields(const Session *session);
/* For work that cannot wait for the application's transactions to end. */
void session_hasten_writes(Session *session);

Sql session_sql(const Session *session);
NEVER_NULL const char *session_format(const Session *session, Arena *arena, const char *format, ...);
/* The name for a message, without its schema where that is the default. */
NEVER_NULL const char *session_show(const Session *session, const Name *name, Arena *arena);
/* As the server would spell the name if it were typed without quotes. */
const char *session_fold(const Session *session, const char *name, Arena *arena);
Name session_control_name(const Session *session, const char *table, Arena *arena);

/* `changed` may be NULL. */
MUST_CHECK bool session_run(Session *session, const Statement *statement, int64_t *changed, Error *error);
MUST_CHECK bool session_execute(Session *session, Error *error, const char *format, ...);
/* Runs the builder's statement, and frees the builder. */
MUST_CHECK bool session_execute_sql(Session *session, Sql *sql, int64_t *changed, Error *error);
/* For a statement that makes the application wait. A dry run only shows it. */
MUST_CHECK bool session_execute_intrusive(Session *session, Error *error, const char *format, ...);

/* For small results of names and numbers. Users' values are read through a Cursor. */
MUST_CHECK bool session_query(Session *session, Arena *arena, Rows *rows, Error *error, const char *format,
                              ...);
/* The first value of the first row, or NULL. */
MUST_CHECK bool session_query_text(Session *session, Arena *arena, const char **text, Error *error,
                                   const char *format, ...);
/* The first value of the first row, or 0. */
MUST_CHECK bool session_query_integer(Session *session, int64_t *integer, Error *error, const char *format,
                                      ...);

/* As session_query_integer(), for a query that could give many rows. The server is asked for only one. */
MUST_CHECK bool session_query_first(Session *session, int64_t *integer, Error *error, const char *format,
                                    ...);
/* Gives one row of the query: the one after the first `skipped`. */
MUST_CHECK bool session_query_row(Session *session, const char *sql, int64_t skipped, Arena *arena,
                                  Rows *rows, Error *error);

/* The steps of session_query(), for codecs. */
MUST_CHECK bool session_open_result(Session *session, const Statement *statement, Result **result,
                                    Error *error);
MUST_CHECK bool session_fetch(Session *session, Result *result, Batch *batch, bool *done, Error *error);
void session_finish(const Session *session, Result *result);

/* For a transport that takes a Binding. */
MUST_CHECK bool session_open_bound(Session *session, const Statement *statement, const Binding *binding,
                                   Result **result, Error *error);
MUST_CHECK bool session_run_bound(Session *session, const Statement *statement, const Binding *binding,
                                  int64_t *changed, Error *error);
/* Classifies an error that the connection has given, and returns false. */
bool session_classify_error(const Session *session, Error *error);

/* As session_open_result(), but bypasses the dialect's SessionOps. */
MUST_CHECK bool session_send(Session *session, const Statement *statement, Result **result, Error *error);

/* Transactions nest. Every successful begin is followed by one end or one rollback. */
MUST_CHECK bool session_begin(Session *session, Access access, Error *error);
/* Begins a transaction that writes, whatever the session's WriteTiming. */
MUST_CHECK bool session_begin_at_once(Session *session, Error *error);
/*
 * Begins a transaction that writes, and may first wait for other servers. Where the session yields, it keeps
 * nobody waiting before its first write or lock, and sees what was committed until then.
 */
MUST_CHECK bool session_begin_deferred(Session *session, Error *error);
/* Commits if `ok`, else rolls back. Returns whether it committed. */
MUST_CHECK bool session_end(Session *session, bool ok, Error *error);
void session_rollback(Session *session);
bool session_in_transaction(const Session *session);

/* Fails with MSG_NO_TABLE where there is none. */
MUST_CHECK bool session_describe(Session *session, const Name *name, Arena *arena, Table **table,
                                 Error *error);
MUST_CHECK bool session_lock(Session *session, const Table *table, LockPurpose purpose, Error *error);
/* Runs a step unless it is not needed. Whether it may fail is for the caller to say. */
MUST_CHECK bool session_take_step(Session *session, const Step *step, Error *error);

#endif
