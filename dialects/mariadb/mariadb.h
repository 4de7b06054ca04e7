/* What the files of the MariaDB dialect share. */
#ifndef DPR_DIALECTS_MARIADB_MARIADB_H
#define DPR_DIALECTS_MARIADB_MARIADB_H

#include "dialects/session.h"

#define MARIADB_OWN_PREFIX "IBMSNAP_"
#define MARIADB_EXACT_COLLATION "utf8mb4_nopad_bin"
/* The session's, but for STRICT_ALL_TABLES and NO_ENGINE_SUBSTITUTION. */
#define MARIADB_SQL_MODE                                                                                     \
    "ANSI_QUOTES,PIPES_AS_CONCAT,NO_BACKSLASH_ESCAPES,ALLOW_INVALID_DATES,"                                  \
    "NO_AUTO_VALUE_ON_ZERO,SIMULTANEOUS_ASSIGNMENT,NO_AUTO_CREATE_USER"
/* Before CREATE TEMPORARY TABLE: lets enforce_storage_engine choose its engine. */
#define MARIADB_ANY_ENGINE                                                                                   \
    "SET STATEMENT sql_mode = '" MARIADB_SQL_MODE ",STRICT_ALL_TABLES', innodb_strict_mode = 0 FOR "
/* A waiting LOCK TABLES queues every writer behind it, so it gives up soon and is tried again. */
#define MARIADB_BRIEFLY "SET STATEMENT max_statement_time = 0.15 FOR "
/* The value of innodb_lock_wait_timeout that means no limit. */
#define MARIADB_FOR_EVER "100000000"
/* The comment of a datetime column that holds instants. */
#define MARIADB_UTC "UTC"
/* The comment of a change table. That of one in another database than its control tables goes on. */
#define MARIADB_CHANGES "changes that dpr has captured"
/* The comment of a table that still lacks some of its indexes or foreign keys. */
#define MARIADB_UNFINISHED "dpr is creating this table"
/* The invisible primary key of a table that has none, on a server that demands one. No description has it. */
#define MARIADB_ROW_COLUMN MARIADB_OWN_PREFIX "ROW"
#define MARIADB_REFERENCE_SYSTEM "REF_SYSTEM_ID="

/* How many warnings of a statement the session keeps. */
enum {
    MARIADB_MOST_WARNINGS = 65535
};

/* The server's code that the dialect reacts to. */
enum {
    MARIADB_NO_PARENT_ROW = 1452
};

/* ---- dialect.c ---- */

typedef enum ChoreKind {
    CHORE_DONE,
    CHORE_UNMAKE,    /* the table is this transaction's: a rollback drops it */
    CHORE_UNCAPTURE, /* the change table is this transaction's: a rollback removes it, with its triggers */
    CHORE_UNDO,      /* DDL for after a rollback */
    CHORE_LATER,     /* DDL for after the commit */
    CHORE_UNLOCK,    /* a statement for when the level is rolled back, or the transaction ends */
    CHORE_CHECK      /* the table was written with foreign keys off */
} ChoreKind;

/* What the end of a transaction has to do that the server will not. */
typedef struct Chore {
    ChoreKind kind;
    size_t depth;
    Name table;
    const char *sql;
} Chore;

/* A bit for each code point below U+10000: whether the character set has it. */
typedef struct Repertoire {
    const char *charset;
    const unsigned char *bits;
} Repertoire;

struct SessionState {
    size_t packet; /* the most bytes in one statement */
    bool logs_binary;
    bool needs_keys;       /* innodb_force_primary_key is on */
    bool rows_are_dynamic; /* by default */
    bool timestamps_pass_2038;
    Session *aside; /* opened when it is first needed */
    Arena arena;    /* of the transaction */
    struct {
        Chore *items;
        size_t count;
    } chores;
    struct {
        Repertoire *items;
        size_t count;
    } repertoires;
};

/* As session_query(), but a failure that leaves the server's transaction as it was leaves the session's too.
 */
MUST_CHECK bool mariadb_try(Session *session, const char *sql, Arena *arena, Rows *rows, Error *error);

/* ---- chores.c ---- */

/* A second connection, whose DDL commits nothing of the session's. */
MUST_CHECK bool mariadb_aside(Session *session, Session **aside, Error *error);
void mariadb_add_chore(Session *session, ChoreKind kind, const Name *table, const char *sql);
Chore *mariadb_find_chore(const Session *session, ChoreKind kind, const Name *table);
bool mariadb_before_commit(Session *session, Error *error);
bool mariadb_after_end(Session *session, bool committed, Error *error);

/* ---- locks.c ---- */

/* Waits for a lock of this name, and holds it as a transaction holds its locks. */
MUST_CHECK bool mariadb_hold(Session *session, const char *purpose, const Name *name, Error *error);
bool mariadb_claim(Session *session, int64_t number, bool shared, bool *granted, Error *error);
bool mariadb_mark_session(Session *session, int64_t mark, Error *error);
bool mariadb_end_sessions(Session *session, int64_t mark, Error *error);

/* ---- ddl.c ---- */

bool mariadb_execute(Session *session, const Statement *statement, Result **result, Error *error);
/* Whether a table that the server has is only what a creation that never ended has left. */
MUST_CHECK bool mariadb_is_leftover(Session *session, const Name *name, const char *comment, bool *leftover,
                                    Error *error);

/* ---- respell.c ---- */

/* The standard SQL of the layers above, in MariaDB's words. */
const char *mariadb_respell(const char *sql, Arena *arena);
/* The catalog writes strings with backslashes, whatever the session reads. */
const char *mariadb_unescape(const char *sql, Arena *arena);

/* ---- types.c ---- */

/* Fills in all that follows from the type as the catalog spells it. `collation` and `comment` may be NULL. */
void mariadb_read_type(Column *column, const char *type, const char *collation, const char *comment,
                       Arena *arena);
void mariadb_declare(const Session *session, Column *column, const Type *wanted, Arena *arena);
bool mariadb_is_type(const Column *column, const char *name);
/* Whether it is a text or blob type, which an index can hold only the start of. */
bool mariadb_is_long(const Column *column);
/* Whether it is the start or the end of the rows of a system-versioned table. */
bool mariadb_is_system_period(const Column *column);

/* ---- charsets.c ---- */

/* What Type.encoding is for a column of this collation. */
const char *mariadb_encoding(const char *collation, Arena *arena);
/* As mariadb_select(), for text that has an encoding; and as mariadb_decode(), for any text. */
const char *mariadb_select_encoded(const Field *field, Arena *arena);
MUST_CHECK bool mariadb_decode_text(const Type *type, const Value *given, Value *value, Arena *arena);
/* Gives each column of a set that is not Unicode its repertoire. */
MUST_CHECK bool mariadb_read_repertoires(Session *session, Table *table, Arena *arena, Error *error);
/* How the value would not be stored as it is, or NULL: for text, and for what value_is_unconverted() finds.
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
/* From what that gave. False where it is not of that type. */
MUST_CHECK bool mariadb_decode(const Type *type, const Value *given, Value *value, Arena *arena);

/* ---- describe.c ---- */

bool mariadb_list(Session *session, Arena *arena, Listing *listing, Error *error);
bool mariadb_exists(Session *session, const Name *name, bool *exists, Error *error);
bool mariadb_describe(Session *session, const Name *name, Arena *arena, Table **table, Error *error);
/* On either side of one. */
bool mariadb_is_in_foreign_key(const Table *table, const char *column);
/* An unsigned 64-bit integer becomes a decimal elsewhere, which could neither count nor refer to a bigint.
 * This makes the identities and the columns of foreign keys signed. */
void mariadb_keep_integers(Table *table);
/* Of all tables in a database, or of one if the name says which. */
MUST_CHECK bool mariadb_read_foreign_keys(Session *session, const Name *children, Arena *arena,
                                          ForeignKeyList *keys, Error *error);

/* ---- columns.c ---- */

/* Only their names and types, and the checks. */
MUST_CHECK bool mariadb_read_columns(Session *session, Table *table, Arena *arena, Error *error);

/* Tells a clock from other expressions, for a default that is no constant. */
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

/* ---- limits.c ---- */

/* For another engine, gives the columns their limits. Within MariaDB, leaves out the checks that rows break.
 */
bool mariadb_describe_for_copy(Session *session, Session *target, Table *table, Arena *arena, Error *error);
const char *mariadb_limit_condition(const Session *session, const Column *column, Arena *arena);

/* ---- create.c ---- */

void mariadb_create(const Session *session, const Table *table, Arena *arena, StepList *steps);
void mariadb_add_properties(StepList *steps, const Session *session, const Table *table, Arena *arena);
const char *mariadb_create_index(const Session *session, const Table *table, const Index *index,
                                 Arena *arena);

/* As they stand in a definition. The column gets the type that it would have in a new table. */
const char *mariadb_index_terms(const Session *session, const Table *table, const Index *index, Arena *arena);
const char *mariadb_define_column(const Session *session, const Table *table, size_t index, Arena *arena);
/* Whether the index is unique and too long for a tree, so that the server makes it a hash. */
bool mariadb_needs_hash(const Table *table, const Index *index, Arena *arena);
/* The server takes a hash for the index of a foreign key, and InnoDB then cannot use it. The index called
 * `except`, which may be NULL, does not count. */
bool mariadb_has_only_a_hash(const Table *table, const ForeignKey *key, const char *except, Arena *arena);
/* NULL where the table needs no MARIADB_ROW_COLUMN. */
const char *mariadb_define_row_column(const Session *session, const Table *table);

/* ---- revise.c ---- */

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
extern const FenceOps mariadb_fence;
extern const SequenceOps mariadb_sequences;
extern const RightOps mariadb_rights;
extern const Codec mariadb_codec;

#endif
