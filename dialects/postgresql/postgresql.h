/* What the files of the PostgreSQL dialect share. */
#ifndef DPR_DIALECTS_POSTGRESQL_POSTGRESQL_H
#define DPR_DIALECTS_POSTGRESQL_POSTGRESQL_H

#include "dialects/session.h"

/* types.c */
/* `name` is pg_type's name of the base type, and `modifier` the length or scale that applies to it. */
Type postgresql_type(const char *name, int64_t modifier);
void postgresql_declare(const Session *session, Column *column, const Type *wanted, Arena *arena);
const char *postgresql_fit(const Column *column, const Type *from, Value *value, Arena *arena);
/* From a type's output text, which is overwritten, to a value. False where the text is not of that type. */
MUST_CHECK bool postgresql_decode(const Type *type, char *text, size_t size, Value *value, Arena *arena);
/* To a type's input text. Not for NULL. */
void postgresql_encode(Buffer *out, const Value *value);

/* A pattern for a stored expression. Each call names its function by OID, and the server's own have fewer
 * than five digits. */
#define POSTGRESQL_USER_FUNCTION "':(?:op)?funcid (\\d{5,})'"

/* columns.c */
/* The base type of the pg_attribute a. Each step takes off one domain. A domain's modifier counts where the
 * column has none. */
#define POSTGRESQL_BASE_TYPE                                                                                 \
    "LATERAL (WITH RECURSIVE chain (id, modifier) AS (SELECT a.atttypid, a.atttypmod"                        \
    "  UNION ALL SELECT d.typbasetype, greatest(chain.modifier, d.typtypmod)"                                \
    "  FROM chain JOIN pg_type AS d ON d.oid = chain.id WHERE d.typtype = 'd')"                              \
    " SELECT t.*, chain.modifier FROM chain JOIN pg_type AS t ON t.oid = chain.id WHERE t.typtype <> 'd')"

/* As postgresql_type(), for a column whose `user_defined` is set. */
void postgresql_set_type(Column *column, const char *base_name, int64_t modifier);
bool postgresql_read_columns(Session *session, Table *table, Arena *arena, Error *error);

/* binary.c */
/* With the most significant byte first. */
void postgresql_add_integer(Buffer *out, int64_t integer, size_t bytes);
bool postgresql_has_binary(const Column *column);
/* A field of COPY's binary format. False for a value that must go as text, such as an infinite date. */
MUST_CHECK bool postgresql_add_binary(Buffer *out, const Type *type, const Value *value);
/* One column of the rows as an array. Returns the type of its elements, or NULL where it must go as text. The
 * array names that type, so the server cannot take its bytes for those of another. */
const char *postgresql_add_binary_array(Buffer *out, const Column *column, const Rows *rows, size_t index);

/* codec.c */
/* Between a value and its text, by the type's own functions, whatever casts have been created. */
void postgresql_add_input(Sql *sql, const char *text, const char *type);
void postgresql_add_output(Sql *sql, const char *value);
bool postgresql_fail_to_decode(const Session *session, Error *error);

/* copy_in.c */
/* Whether COPY can reach the table, and does there just what an INSERT would. */
bool postgresql_can_copy(const Session *session, const RowDesc *row_desc);
MUST_CHECK bool postgresql_copy_rows(Session *session, const RowDesc *row_desc, const Rows *rows,
                                     int64_t *changed, Error *error);
MUST_CHECK bool postgresql_copy_all(Session *session, const RowDesc *row_desc, RowSupply *supply,
                                    void *context, int64_t *changed, Error *error);
bool postgresql_can_relay(const Session *target, const Relay *relay);
MUST_CHECK bool postgresql_relay(Session *target, const Relay *relay, int64_t *changed, Error *error);

/* copy_out.c */
MUST_CHECK bool postgresql_copy_out(Session *session, const Selection *selection, bool binary,
                                    Result **result, Error *error);

/* capture.c */
/* For a login that may not call pg_control_system(). */
extern const char postgresql_unprivileged_incarnation[];

/* encodings.c */
/* Has the connection convert from now on. `number` is the server's for the encoding. */
MUST_CHECK bool postgresql_use_encoding(Session *session, const char *name, int number, int64_t version,
                                        Error *error);

/* describe.c */
bool postgresql_list(Session *session, Arena *arena, Listing *listing, Error *error);
bool postgresql_describe(Session *session, const Name *name, Arena *arena, Table **table, Error *error);

/* schema.c */
void postgresql_add_column(Sql *sql, const Column *column);
/* The steps are passed over where the type exists. */
void postgresql_create_type(const Session *session, const Definition *type, Arena *arena, StepList *steps);

/* sequences.c */
bool postgresql_advance_counter(Session *session, const Table *table, const Column *column, int64_t used,
                                Error *error);

/* revise.c */
bool postgresql_revise(Session *session, const Table *table, const Table *revised, Arena *arena,
                       Revision *revision, Error *error);

/* prepared.c */
MUST_CHECK bool postgresql_query_often(Session *session, const char *sql, Arena *arena, Rows *rows,
                                       Error *error);

/* rows.c */
/* A hash of those of the columns that can be hashed; NULL where none can. `values` names them, or is NULL. */
const char *postgresql_row_hash(const Session *session, const Table *table, const TextList *columns,
                                const TextList *values, Arena *arena);

/* triggers.c */
bool postgresql_install(Session *session, const Table *table, const Recording *recording, Error *error);
bool postgresql_remove(Session *session, const Name *changes, Error *error);
/* A function, trigger or index of a capture. Its name starts with ibmsnap_, and a function is in dpr's
 * schema. */
Name postgresql_capture_object(const Name *changes, const char *suffix, Arena *arena);
#define POSTGRESQL_ROWS_SUFFIX "$rows"
#define POSTGRESQL_FUNCTION_SUFFIX "$capture"
#define POSTGRESQL_INDEX_SUFFIX "$units"

/* rights.c */
/* Opens a new change table to those who were granted an authority. */
bool postgresql_share_changes(Session *session, const Name *changes, Error *error);

/* type_changes.c */
/* Adds what gives the target's type the labels, attributes or looser constraints of one of `revised`'s types.
 */
MUST_CHECK bool postgresql_follow_type(Session *session, const Table *revised, const Definition *type,
                                       Arena *arena, Revision *revision, Error *error);
bool postgresql_domain_is_not_null(const Definition *type);
const char *postgresql_drop_domain_not_null(const Session *session, const char *domain, Arena *arena);

/* views.c */
bool postgresql_view_sources(Session *session, const Table *view, Arena *arena, ViewSources *sources,
                             Error *error);
/* A query for the SHAPE_QUERY of the relation c. */
extern const char postgresql_view_shape[];

/* probe.c */
bool postgresql_type_expressions(Session *session, const Probe *probe, Arena *arena, Column *columns,
                                 Error *error);

/* The schemas of parallel.c, which hold no table of the user's. */
#define POSTGRESQL_LOAD_PREFIX "ibmsnap_load_"
#define POSTGRESQL_LOAD_SCHEMAS "^" POSTGRESQL_LOAD_PREFIX "([0-9a-f]{15})_[0-9]+$"

/* Waiting DDL queues every writer behind it, so it gives up soon and is tried again. */
#define POSTGRESQL_BRIEF_WAIT "150ms"
#define POSTGRESQL_WAIT_BRIEFLY "SET LOCAL lock_timeout = '" POSTGRESQL_BRIEF_WAIT "'"

extern const SchemaOps postgresql_schema;
extern const RowOps postgresql_rows;
extern const CaptureOps postgresql_capture;
extern const FenceOps postgresql_fence;
extern const SequenceOps postgresql_sequences;
extern const ParallelOps postgresql_parallel;
extern const RightOps postgresql_rights;
extern const Codec postgresql_text_codec;
extern const Codec postgresql_copy_codec;

/* refusals.c */
bool postgresql_find_stricter_constraint(Session *session, const Table *table, const Table *source,
                                         const Error *refusal, Arena *arena, Definition *drop, Error *error);

#endif
