/*
 * The MariaDB dialect's internal interface, by file. Functions without a comment implement the operation of
 * the same name in dialects/dialect.h. capture.h has the part for trigger capture.
 */
#ifndef DPR_DIALECTS_MARIADB_MARIADB_H
#define DPR_DIALECTS_MARIADB_MARIADB_H

#include "dialects/session.h"

#define MARIADB_OWN_PREFIX "IBMSNAP_"
#define MARIADB_EXACT_COLLATION "utf8mb4_nopad_bin"
/* The session's sql_mode, without STRICT_ALL_TABLES and NO_ENGINE_SUBSTITUTION. */
#define MARIADB_SQL_MODE                                                                                     \
    "ANSI_QUOTES,PIPES_AS_CONCAT,NO_BACKSLASH_ESCAPES,ALLOW_INVALID_DATES,"                                  \
    "NO_AUTO_VALUE_ON_ZERO,SIMULTANEOUS_ASSIGNMENT,NO_AUTO_CREATE_USER"
/* Before CREATE TEMPORARY TABLE: lets enforce_storage_engine choose its engine. */
#define MARIADB_ANY_ENGINE                                                                                   \
    "SET STATEMENT sql_mode = '" MARIADB_SQL_MODE ",STRICT_ALL_TABLES', innodb_strict_mode = 0 FOR "
/* Before a LOCK TABLES that waits in the server's queue: it gives up soon, and is tried again. */
#define MARIADB_SHORT_WAIT "SET STATEMENT max_statement_time = 0.15 FOR "
/* The value of innodb_lock_wait_timeout that means no limit. */
#define MARIADB_NO_LOCK_TIMEOUT "100000000"
/* The comment of a datetime column that holds instants. */
#define MARIADB_UTC_COMMENT "UTC"
/* The comment of a change table. One outside the control tables' database has more words after these. */
#define MARIADB_CHANGE_TABLE_COMMENT "changes that dpr has captured"
/* The comment of a table that still lacks some of its indexes or foreign keys. */
#define MARIADB_UNFINISHED_COMMENT "dpr is creating this table"
/*
 * The invisible primary key that a table without a key gets under innodb_force_primary_key. Descriptions
 * leave it out.
 */
#define MARIADB_ROW_COLUMN MARIADB_OWN_PREFIX "ROW"
/* The invisible columns through which a unique index is on an expression, or is partial. */
#define MARIADB_TERM_PREFIX MARIADB_OWN_PREFIX "TERM_"
#define MARIADB_REFERENCE_SYSTEM "REF_SYSTEM_ID="

/* How many warnings of a statement the session keeps. */
enum {
    MARIADB_MOST_WARNINGS = 65535
};

/* ER_NO_REFERENCED_ROW_2 */
enum {
    MARIADB_NO_PARENT_ROW = 1452
};

/* ---- grants.c ---- */

#define MARIADB_GRANT_OPTION "GRANT OPTION"

typedef struct Grant {
    const char *privileges; /* each between ", " and "," */
    Name on; /* a part is NULL for *. The database of a grant on all its tables is a pattern. */
    bool grantable;
} Grant;

typedef struct Grants {
    Grant *items;
    size_t count;
} Grants;

/* Those of the login with its current role, or of that role alone. */
MUST_CHECK bool mariadb_read_grants(Session *session, bool of_role, Arena *arena, Grants *grants,
                                    Error *error);
/* A NULL part of `object` stands for *. Column privileges do not count. */
bool mariadb_has_privilege(const Grants *grants, const char *privilege, const Name *object);

/* ---- dialect.c ---- */

typedef struct CaptureLogin CaptureLogin;
typedef struct ReshapePlan ReshapePlan;

typedef enum DeferredKind {
    DEFERRED_DONE,
    DEFERRED_DROP_NEW_TABLE, /* this transaction created the table: a rollback drops it */
    DEFERRED_REMOVE_CAPTURE, /* likewise a change table: a rollback removes it and its triggers */
    DEFERRED_UNDO,           /* DDL for after a rollback */
    DEFERRED_AFTER_COMMIT,   /* DDL for after the commit */
    DEFERRED_RELEASE,        /* a statement for when the savepoint is rolled back, or the transaction ends */
    DEFERRED_CHECK_KEYS      /* the table was written with foreign keys off: check them at the commit */
} DeferredKind;

/* Work for the end of a transaction, which the server would not do by itself. */
typedef struct DeferredAction {
    DeferredKind kind;
    size_t depth;
    Name table;
    const char *sql;
} DeferredAction;

/* A bit for each code point below U+10000: whether the character set has it. */
typedef struct Repertoire {
    const char *charset;
    const unsigned char *bits;
} Repertoire;

struct SessionState {
    size_t max_packet; /* the most bytes in one statement */
    bool logs_binary;
    bool needs_keys;       /* innodb_force_primary_key is on */
    bool rows_are_dynamic; /* by default */
    bool timestamps_pass_2038;
    CaptureLogin *capture_login; /* read when it is first needed */
    ReshapePlan *reshape_plan;   /* from `examine` until `reshape` */
    int64_t ddl_ended;     /* a count of ALTER TABLE and TRUNCATE statements at which none was running */
    bool locks_changes;    /* the transaction has written a change table */
    int64_t first_refusal; /* of the present series of attempts to lock tables; 0 for none */
    int64_t last_refusal;
    Session *ddl_session; /* for DDL; opened when it is first needed */
    Arena arena;          /* of the transaction */
    struct {
        DeferredAction *items;
        size_t count;
    } deferred;
    struct {
        Repertoire *items;
        size_t count;
    } repertoires;
};

/*
 * As session_query(), but a failure does not mark the transaction as failed, unless it is a lock error or a
 * lost connection.
 */
MUST_CHECK bool mariadb_try_query(Session *session, const char *sql, Arena *arena, Rows *rows, Error *error);

/* ---- deferred.c ---- */

/* A second connection, on which DDL does not commit the session's transaction. */
MUST_CHECK bool mariadb_ddl_session(Session *session, Session **ddl_session, Error *error);
/*
 * A session whose statements leave no lock behind: that connection while a transaction is open, and else the
 * session itself. A dry run only prints DDL, and needs no second connection.
 */
MUST_CHECK bool mariadb_side_session(Session *session, Session **side, Error *error);
void mariadb_defer(Session *session, DeferredKind kind, const Name *table, const char *sql);
DeferredAction *mariadb_find_deferred(const Session *session, DeferredKind kind, const Name *table);
bool mariadb_before_commit(Session *session, Error *error);
bool mariadb_after_end(Session *session, bool committed, Error *error);

/* ---- locks.c ---- */

/*
 * Runs LOCK TABLES on `ddl_session`, with a list such as `a WRITE, b WRITE`. Where the tables stay in use, it
 * fails soon as ERROR_BUSY, and the caller tries again.
 */
MUST_CHECK bool mariadb_lock_tables(Session *ddl_session, const char *list, Error *error);
/* Ends that lock. Returns `ok`, unless it fails itself. */
MUST_CHECK bool mariadb_unlock_tables(Session *ddl_session, bool ok, Error *error);
/* Waits for an advisory lock on this purpose and name, and holds it until the transaction ends. */
MUST_CHECK bool mariadb_lock_name(Session *session, const char *purpose, const Name *name, Error *error);
bool mariadb_claim(Session *session, int64_t number, bool shared, bool *granted, Error *error);
bool mariadb_mark_session(Session *session, int64_t mark, Error *error);
bool mariadb_is_marked(Session *session, int64_t mark, bool *marked, Error *error);
bool mariadb_end_sessions(Session *session, int64_t mark, Error *error);
extern const WaiterOps mariadb_waiters;

/* ---- ddl.c ---- */

bool mariadb_execute(Session *session, const Statement *statement, Result **result, Error *error);
/* Whether an existing table is only the leftover of a creation that was killed before its commit. */
MUST_CHECK bool mariadb_is_leftover(Session *session, const Name *name, const char *comment, bool *leftover,
                                    Error *error);

/* ---- syntax.c ---- */

/* For SQL that other sessions run, which do not have ANSI_QUOTES. */
extern const SqlSyntax mariadb_usual_syntax;

/* Rewrites the standard SQL of engine/ and catalog/ where MariaDB would reject it. */
const char *mariadb_rewrite_sql(const char *sql, Arena *arena);
/*
 * Rewrites the catalog's strings, which always have backslash escapes, for a session that has
 * NO_BACKSLASH_ESCAPES.
 */
const char *mariadb_unescape(const char *sql, Arena *arena);

/* ---- expressions.c ---- */

/* The statement for a unique index that is partial or on expressions. */
const char *mariadb_create_computed_index(const Session *session, const Table *table, const Index *index,
                                          Arena *arena);
/* The invisible columns that such an index has. */
TextList mariadb_term_columns(const Index *index, Arena *arena);
/* Gives the index the term or the condition that one of those columns is generated from. */
void mariadb_read_term_column(const char *generated, Index *index, Arena *arena);

/* ---- types.c ---- */

/* Fills in all that follows from the type as the catalog spells it. `collation` and `comment` may be NULL. */
void mariadb_read_type(Column *column, const char *type, const char *collation, const char *comment,
                       Arena *arena);
void mariadb_declare(const Session *session, Column *column, const Type *wanted, Arena *arena);
bool mariadb_is_type(const Column *column, const char *name);
/* Whether it is a text or blob type, of which an index can hold only a prefix. */
bool mariadb_is_long(const Column *column);
/* Whether it is the ROW START or ROW END column of a system-versioned table. */
bool mariadb_is_system_period(const Column *column);

/* ---- encodings.c ---- */

/* What Type.encoding is for a column of this collation. */
const char *mariadb_encoding(const char *collation, Arena *arena);
/* As mariadb_select(), for text that has an encoding; and as mariadb_decode(), for any text. */
const char *mariadb_select_encoded(const Field *field, Arena *arena);
MUST_CHECK bool mariadb_decode_text(const Type *type, const Value *given, Value *value, Arena *arena);
/* Gives each column of a set that is not Unicode its repertoire. */
MUST_CHECK bool mariadb_read_repertoires(Session *session, Table *table, Arena *arena, Error *error);
/*
 * These return why the column would not store the value unchanged, or NULL. The first is for text, and the
 * second for what value_is_unconverted() finds.
 */
const char *mariadb_check_characters(const Column *column, const Value *value, size_t most_bytes);
const char *mariadb_check_stored_bytes(const Column *column, const Type *from, const Value *value,
                                       size_t most_bytes);

/* ---- values.c ---- */

/* Whether it is the empty text that an enum holds in the place of a value that was not among its members. */
bool mariadb_is_error_value(const Column *column, const Value *value);
const char *mariadb_fit(const Column *column, const Type *from, Value *value, Arena *arena);
void mariadb_add_literal(Sql *sql, const Type *type, const Value *value);
/* The expression in a form that the driver does not round or cut. */
const char *mariadb_select(const Field *field, Arena *arena);
/* Decodes the result of mariadb_select(). False if it is not of that type. */
MUST_CHECK bool mariadb_decode(const Type *type, const Value *given, Value *value, Arena *arena);

/* ---- describe.c ---- */

bool mariadb_list(Session *session, Arena *arena, Listing *listing, Error *error);
bool mariadb_exists(Session *session, const Name *name, bool *exists, Error *error);
bool mariadb_describe(Session *session, const Name *name, Arena *arena, Table **table, Error *error);
/* Whether the column is on either side of a foreign key. */
bool mariadb_is_in_foreign_key(const Table *table, const char *column);
/*
 * Describes identities and foreign key columns as signed integers. An unsigned 64-bit integer would become a
 * decimal on other engines, which can neither be an identity nor refer to a bigint.
 */
void mariadb_keep_integers(Table *table);
/* Reads the foreign keys of one table, or of a whole database if the name has only a schema. */
MUST_CHECK bool mariadb_read_foreign_keys(Session *session, const Name *children, Arena *arena,
                                          ForeignKeyList *keys, Error *error);

/* ---- columns.c ---- */

/* Reads only the columns' names and types, and the checks. */
MUST_CHECK bool mariadb_read_columns(Session *session, Table *table, Arena *arena, Error *error);

/* For a default that is no constant: tells the current date or time from other expressions. */
void mariadb_read_computed_default(const char *sql, Column *column);

/* ---- objects.c ---- */

bool mariadb_list_other_objects(Session *session, const NameList *tables, bool whole, Arena *arena,
                                TextList *objects, Error *error);

/* ---- literals.c ---- */

/* Whether it is an enum or a set whose labels, as the catalog has printed them, may not be the stored ones.
 */
bool mariadb_may_misprint_labels(const Column *column);
/* Puts the true labels into the declared type of an enum or a set. */
MUST_CHECK bool mariadb_read_labels(Session *session, const Table *table, Column *column, Arena *arena,
                                    Error *error);
/* Whether its collation may take two of its labels for equal, so that the text of one would select the other.
 */
bool mariadb_may_confuse_labels(const Column *column);
/* What to assign to such a column for the value of `sql`: the number of its label, or the bits of a set. For
 * any other column it is `sql`. */
const char *mariadb_label_number(const Session *session, const Column *column, const char *sql, Arena *arena);
/* Replaces the default that the catalog has printed, where that may not be exact. */
MUST_CHECK bool mariadb_read_exact_default(Session *session, const Table *table, const Column *column,
                                           const char **sql, Arena *arena, Error *error);

/* ---- range_checks.c ---- */

/* For another engine, gives the columns their limits. Within MariaDB, leaves out the checks that rows break.
 */
bool mariadb_describe_for_copy(Session *session, Session *target, Table *table, Arena *arena, Error *error);
const char *mariadb_limit_condition(const Session *session, const Column *column, Arena *arena);

/* ---- create.c ---- */

/* Whether AUTO_INCREMENT or a foreign key of the table would lack an index without this further one. */
bool mariadb_needs_index(const Table *table, const Index *index);
void mariadb_predict(const Session *session, Table *table, Arena *arena);
void mariadb_create(const Session *session, const Table *table, Arena *arena, StepList *steps);
void mariadb_add_properties(StepList *steps, const Session *session, const Table *table, Arena *arena);
const char *mariadb_create_index(const Session *session, const Table *table, const Index *index,
                                 Arena *arena);

/*
 * An index's column list and a column's definition, as SQL. The column gets the type that it would have in a
 * new table.
 */
const char *mariadb_index_terms(const Session *session, const Table *table, const Index *index, Arena *arena);
/* Whether the check stands in the definition of a column. */
bool mariadb_is_column_check(const Table *table, const Definition *check);
const char *mariadb_define_column(const Session *session, const Table *table, size_t index, Arena *arena);
/* Whether the index is unique and too long for a tree, so that the server makes it a hash. */
bool mariadb_needs_hash(const Table *table, const Index *index, Arena *arena);
/*
 * Whether every index that could serve the foreign key is a hash. The server accepts such an index for the
 * key, and InnoDB then cannot use it. The index called `except`, which may be NULL, is ignored.
 */
bool mariadb_has_only_a_hash(const Table *table, const ForeignKey *key, const char *except, Arena *arena);
/* The definition of MARIADB_ROW_COLUMN; NULL if the table does not need it. */
const char *mariadb_define_row_column(const Session *session, const Table *table);

/* ---- alter_table.c ---- */

bool mariadb_revise(Session *session, const Table *table, const Table *revised, Arena *arena,
                    Revision *revision, Error *error);
const char *mariadb_rename_table(const Session *session, const Name *table, const char *name, Arena *arena);

/* ---- schema.c ---- */

/* Refuses a table that has no transactions. */
MUST_CHECK bool mariadb_check_target(const Table *table, Error *error);

/* ---- probe.c ---- */

bool mariadb_type_expressions(Session *session, const Probe *probe, Arena *arena, Column *columns,
                              Error *error);

/* ---- views.c ---- */

bool mariadb_view_sources(Session *session, const Table *view, Arena *arena, ViewSources *sources,
                          Error *error);
/* The text of the view, and of the views that it reads. */
MUST_CHECK bool mariadb_view_shape(Session *session, const Name *view, Arena *arena, const char **shape,
                                   Error *error);

extern const SchemaOps mariadb_schema;
extern const RowOps mariadb_rows;
extern const CaptureOps mariadb_capture;
extern const ExpressionRules mariadb_expressions;
extern const FenceOps mariadb_fence;
extern const SequenceOps mariadb_sequences;
extern const RightOps mariadb_rights;
extern const Codec mariadb_codec;

#endif
