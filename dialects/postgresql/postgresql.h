/*
 * The functions and constants that the files of the PostgreSQL dialect share, by the file that defines them.
 */
#ifndef DPR_DIALECTS_POSTGRESQL_POSTGRESQL_H
#define DPR_DIALECTS_POSTGRESQL_POSTGRESQL_H

#include "dialects/alteration.h"
#include "dialects/session.h"

/* types.c */
/* `name` is pg_type's name of the base type, and `modifier` the length or scale that applies to it. */
Type postgresql_type(const char *name, int64_t modifier);
void postgresql_declare(const Session *session, Column *column, const Type *wanted, Arena *arena);
const char *postgresql_fit(const Column *column, const Type *from, Value *value, Arena *arena);
/* Parses a type's output text, which it overwrites. Returns false if the text is not of that type. */
MUST_CHECK bool postgresql_decode(const Type *type, char *text, size_t size, Value *value, Arena *arena);
/* Appends the value as input text. The value must not be NULL. */
void postgresql_encode(Buffer *out, const Value *value);

/*
 * Matches the calls of user-defined functions in a stored expression tree. Each call names its function by
 * OID, and the OIDs of built-in functions have fewer than five digits.
 */
#define POSTGRESQL_USER_FUNCTION "':(?:op)?funcid (\\d{5,})'"

/* columns.c */
/*
 * The base type of the pg_attribute a, with every domain resolved. A domain's type modifier applies if the
 * column has none.
 */
#define POSTGRESQL_BASE_TYPE                                                                                 \
    "LATERAL (WITH RECURSIVE chain (id, modifier) AS (SELECT a.atttypid, a.atttypmod"                        \
    "  UNION ALL SELECT d.typbasetype, greatest(chain.modifier, d.typtypmod)"                                \
    "  FROM chain JOIN pg_type AS d ON d.oid = chain.id WHERE d.typtype = 'd')"                              \
    " SELECT t.*, chain.modifier FROM chain JOIN pg_type AS t ON t.oid = chain.id WHERE t.typtype <> 'd')"

bool postgresql_read_columns(Session *session, Table *table, Arena *arena, Error *error);

bool postgresql_type_expressions(Session *session, const Probe *probe, Arena *arena, Column *columns,
                                 Error *error);

/* binary.c */
/* Appends an integer with its most significant byte first. */
void postgresql_add_integer(Buffer *out, int64_t integer, size_t bytes);
bool postgresql_has_binary(const Column *column);
/*
 * Appends a field of COPY's binary format. Returns false for a value that must go as text, such as an
 * infinite date.
 */
MUST_CHECK bool postgresql_add_binary(Buffer *out, const Type *type, const Value *value);
/*
 * Appends one column of the rows as an array. Returns the type of its elements, or NULL if it must go as
 * text. The array names that type, so the server cannot mistake its bytes for those of another.
 */
const char *postgresql_add_binary_array(Buffer *out, const Column *column, const Rows *rows, size_t index);

/* codec.c */
/* These add SQL that converts from and to text with the type's own functions, ignoring user-defined casts. */
void postgresql_add_input(Sql *sql, const char *text, const char *type);
void postgresql_add_output(Sql *sql, const char *value);

MUST_CHECK bool postgresql_copy_out(Session *session, const Selection *selection, bool binary,
                                    Result **result, Error *error);

/* copy_in.c */
/* Whether COPY can write to the table, and has the same effect there as an INSERT. */
bool postgresql_can_copy(const Session *session, const RowDesc *row_desc);
MUST_CHECK bool postgresql_copy_rows(Session *session, const RowDesc *row_desc, const Rows *rows,
                                     int64_t *changed, Error *error);
MUST_CHECK bool postgresql_copy_all(Session *session, const RowDesc *row_desc, RowSupply *supply,
                                    void *context, int64_t *changed, Error *error);
bool postgresql_can_relay(const Session *target, const Relay *relay);
MUST_CHECK bool postgresql_relay(Session *target, const Relay *relay, int64_t *changed, Error *error);

/* capture.c */
/* The query for the incarnation, for a login that may not call pg_control_system(). */
extern const char postgresql_unprivileged_incarnation[];

/* encodings.c */
/*
 * Makes the connection convert between UTF-8 and the database's encoding. `number` is the server's id for it.
 */
MUST_CHECK bool postgresql_use_encoding(Session *session, const char *name, int number, int64_t version,
                                        Error *error);

/* describe.c */
bool postgresql_list(Session *session, Arena *arena, Listing *listing, Error *error);
bool postgresql_describe(Session *session, const Name *name, Arena *arena, Table **table, Error *error);

/* schema.c */
void postgresql_add_column(Sql *sql, const Column *column);
/* Adds the steps that create the type. They are skipped if it exists. */
void postgresql_create_type(const Session *session, const Definition *type, Arena *arena, StepList *steps);

/* sequences.c */
bool postgresql_advance_counter(Session *session, const Table *table, const Column *column, int64_t used,
                                Error *error);

/* alter_table.c */
bool postgresql_revise(Session *session, const Table *table, const Table *revised, Arena *arena,
                       Revision *revision, Error *error);

/* dialect.c */
/*
 * Runs a query as a prepared statement. The catalog queries that every cycle repeats take far longer to plan
 * than to run. Through a pooler it runs the query as it is.
 */
MUST_CHECK bool postgresql_query_prepared(Session *session, const char *sql, Arena *arena, Rows *rows,
                                          Error *error);

/* pooler.c */
#define POSTGRESQL_BEGIN_READ_COMMITTED "BEGIN ISOLATION LEVEL READ COMMITTED"
extern const SessionOps postgresql_session;
/* Sets session->pooled. */
MUST_CHECK bool postgresql_find_pooler(Session *session, Error *error);
/* Rewords the error if a pooler has refused to begin a transaction, and returns whether it did. */
bool postgresql_explain_statement_pooling(Error *error);
/* From now on each transaction starts with `settings`, which are SET LOCAL statements. */
MUST_CHECK bool postgresql_use_pooler(Session *session, const char *settings, Error *error);
/* Has a pooled session's later transactions set dpr.described to this OID. */
void postgresql_keep_described(const Session *session, int64_t table);
/* A pooled session shows its marks in the application name of each transaction. */
#define POSTGRESQL_NAME_HAS_MARK "application_name ~ '^dpr.* #%q( |$)'"
void postgresql_mark_transactions(Session *session, int64_t mark);
MUST_CHECK bool postgresql_end_marked_transactions(Session *session, int64_t mark, Error *error);

/* rows.c */
/*
 * Returns an expression that hashes the columns which can be hashed, or NULL if none can. `values` has an
 * expression for each column, or is NULL to use their names.
 */
const char *postgresql_row_hash(const Session *session, const Table *table, const TextList *columns,
                                const TextList *values, Arena *arena);

/* capture_triggers.c */
bool postgresql_install_capture(Session *session, const Table *table, const Recording *recording,
                                Error *error);
bool postgresql_remove_capture(Session *session, const Name *changes, Error *error);
/* Gives a change table that exists new functions, and new triggers too unless it `keeps_triggers`. */
MUST_CHECK bool postgresql_define_triggers(Session *session, const Table *table, const Recording *recording,
                                           bool keeps_triggers, Error *error);
MUST_CHECK bool postgresql_drop_triggers(Session *session, const Name *changes, Error *error);
MUST_CHECK bool postgresql_check_change_schema(const Name *changes, Error *error);
bool postgresql_is_stored_as_text(const Column *column);
/* The type of the column's images in a change table. */
const char *postgresql_stored_type(const Column *column);
/*
 * In a gap marker, a change that did not fit the change table's columns. The array has the operation, the
 * numbers of the source's columns, the OID of the table or partition, the row and the before image as text,
 * and for a partition the xmin of its row in pg_inherits.
 */
#define POSTGRESQL_RAW_COLUMN "ibmsnap_raw"
/* Dropped columns count too. */
enum {
    POSTGRESQL_MOST_COLUMNS = 1600
};
/*
 * Names a function, trigger or index that belongs to a change table. The name starts with ibmsnap_, and a
 * function is in the control schema.
 */
Name postgresql_capture_object(const Name *changes, const char *suffix, Arena *arena);
#define POSTGRESQL_ROWS_SUFFIX "$rows"
#define POSTGRESQL_FUNCTION_SUFFIX "$capture"
#define POSTGRESQL_INDEX_SUFFIX "$units"

/* restores.c */
bool postgresql_find_restore(Session *session, const Capture *captures, size_t count, Arena *arena,
                             RestoreSigns *signs, Error *error);

/* capture_examine.c */
bool postgresql_survey(Session *session, Alteration *alteration, Arena *arena, Error *error);
bool postgresql_examine(Session *session, Alteration *alteration, Arena *arena, Error *error);

/* capture_reshape.c */
bool postgresql_reshape(Session *session, const Alteration *alteration, Error *error);
bool postgresql_settle(Session *session, Alteration *alteration, Error *error);
bool postgresql_has_unsettled(Session *session, const Name *changes, bool *any, Error *error);
bool postgresql_alter_capture(Session *session, const Table *table, const Recording *old,
                              const Recording *now, Error *error);
/* The source's number for the column, from its mark; 0 where it has none. */
int postgresql_column_number(const AlteredColumn *column);

/* rights.c */
/* Grants a new change table to the users who were granted access to captured changes. */
bool postgresql_grant_change_table(Session *session, const Name *changes, Error *error);

/* alter_type.c */
/* Adds the statements that give the target's type the labels, attributes or looser constraints of `type`. */
MUST_CHECK bool postgresql_alter_type(Session *session, const Table *revised, const Definition *type,
                                      Arena *arena, Revision *revision, Error *error);
bool postgresql_domain_is_not_null(const Definition *type);
const char *postgresql_drop_domain_not_null(const Session *session, const char *domain, Arena *arena);

/* stricter_constraints.c */
bool postgresql_find_stricter_constraint(Session *session, const Table *table, const Table *source,
                                         const Error *refusal, Arena *arena, Definition *drop, Error *error);

/* capture.c */
bool postgresql_view_sources(Session *session, const Table *view, Arena *arena, ViewSources *sources,
                             Error *error);

/* The private schemas of a parallel load. They are never listed as the user's. */
#define POSTGRESQL_LOAD_PREFIX "ibmsnap_load_"
#define POSTGRESQL_LOAD_SCHEMAS "^" POSTGRESQL_LOAD_PREFIX "([0-9a-f]{15})_[0-9]+$"

/* DDL that waits for a lock blocks every writer behind it, so it times out soon and is retried. */
#define POSTGRESQL_SHORT_LOCK_TIMEOUT "150ms"
#define POSTGRESQL_SET_SHORT_LOCK_TIMEOUT "SET LOCAL lock_timeout = '" POSTGRESQL_SHORT_LOCK_TIMEOUT "'"
/* Restores the lock timeout, because the caller's transaction may have more to do. */
#define POSTGRESQL_RESET_LOCK_TIMEOUT "SET LOCAL lock_timeout = 0"

extern const SchemaOps postgresql_schema;
extern const RowOps postgresql_rows;
extern const CaptureOps postgresql_capture;
extern const ExpressionRules postgresql_expressions;
extern const FenceOps postgresql_fence;
extern const SequenceOps postgresql_sequences;
extern const ParallelOps postgresql_parallel;
extern const WaiterOps postgresql_waiters;
bool postgresql_is_marked(Session *session, int64_t mark, bool *marked, Error *error);
extern const RightOps postgresql_rights;
extern const Codec postgresql_cursor_codec;
extern const Codec postgresql_copy_codec;

#endif
