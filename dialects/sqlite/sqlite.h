/*
 * The SQLite dialect's internal interface, by file. Functions without a comment implement the operation of
 * the same name in dialects/dialect.h.
 */
#ifndef DPR_DIALECTS_SQLITE_SQLITE_H
#define DPR_DIALECTS_SQLITE_SQLITE_H

#include "dialects/session.h"

/* SQLITE_ERROR, the code of any statement that SQLite rejects. */
enum {
    CODE_ERROR = 1
};

/* ---- dialect.c ---- */

/*
 * Checks SQLite's version, and sets the session's codec and locking behaviour from the file's encoding and
 * journal mode.
 */
bool sqlite_read_file_settings(Session *session, Error *error);

/* ---- sharing.c ---- */

/* Reads the file's settings. Sets the session's `database`, and its `write_timing` by whether the file has
 * capture triggers. */
bool sqlite_start_sharing(Session *session, Error *error);
bool sqlite_lock(Session *session, const Table *table, LockPurpose purpose, Error *error);
bool sqlite_switch_to_wal(Session *session, Error *error);

/* ---- values.c ---- */

/* Column.traits: the encoding of the column's file. */
enum {
    TRAIT_UTF16LE = 1,
    TRAIT_UTF16BE = 2
};
unsigned sqlite_encoding_traits(const Session *session);
/* Whether the value is text that SQLite would change on its way into the column. */
bool sqlite_utf16_needs_bytes(const Column *column, const Value *value);
bool sqlite_utf16_can_encode(const Value *text);
/* The text as a blob in the file's encoding. In SQL, blob || '' turns it into text unchanged. */
Value sqlite_utf16_bytes(const Column *column, const Value *text, Arena *arena);
const char *sqlite_fit(const Column *column, const Type *from, Value *value, Arena *arena);

/* ---- types.c ---- */

typedef enum Affinity {
    AFFINITY_NONE,
    AFFINITY_TEXT,
    AFFINITY_NUMERIC,
    AFFINITY_INTEGER,
    AFFINITY_REAL
} Affinity;
/* Sets the type and the base type, which is the affinity's name, from the declared type. */
void sqlite_read_type(Column *column, bool strict);
void sqlite_declare(const Session *session, Column *column, const Type *wanted, Arena *arena);
bool sqlite_has_affinity(const Column *column, Affinity affinity);

/* ---- range_checks.c ---- */

const char *sqlite_limit_condition(const Session *session, const Column *column, Arena *arena);

/* ---- ddl_text.c ---- */

void sqlite_read_table_text(const char *sql, Table *table, Arena *arena);
/* Reads the names and conflict clauses of the keys. The table must have its indexes already. */
void sqlite_read_key_text(const char *sql, Table *table, Arena *arena);
void sqlite_read_index_text(const char *sql, Index *index, Arena *arena);
void sqlite_read_default(const char *sql, Column *column, Arena *arena);
/* Whether a trigger can end its statement, keeping the row's change, before older triggers have fired. */
bool sqlite_trigger_may_end_statement(const char *sql);

/* ---- describe.c ---- */

bool sqlite_list(Session *session, Arena *arena, Listing *listing, Error *error);
bool sqlite_describe(Session *session, const Name *name, Arena *arena, Table **table, Error *error);
/* As sqlite_describe(), but with the columns that only the application can compute. The table must exist. */
bool sqlite_describe_all_columns(Session *session, const Name *name, Arena *arena, Table **table,
                                 Error *error);
bool sqlite_has_rowid(const Table *table);
/* The columns that tell any two rows apart: a name of the rowid, else the primary key. Empty if there are
 * none. */
TextList sqlite_row_identity(const Table *table, Arena *arena);

/* ---- app_functions.c ---- */

/* Removes the virtual columns that need the application's own functions, and whatever depends on them. */
bool sqlite_drop_unreadable_columns(Session *session, Table *table, Arena *arena, Error *error);
bool sqlite_has_application_collation(Session *session, const Table *table, const TextList *columns,
                                      bool *has, Error *error);
bool sqlite_describe_for_copy(Session *session, Session *target, Table *table, Arena *arena, Error *error);

/* ---- settings.c ---- */

bool sqlite_prepare_target(Session *source, Session *target, Arena *arena, TextList *lost, Error *error);
bool sqlite_copy_version(Session *source, Session *target, Arena *arena, TextList *lost, Error *error);
bool sqlite_list_other_objects(Session *session, const NameList *tables, bool whole, Arena *arena,
                               TextList *objects, Error *error);

/* ---- checksum.c; see checksum.h ---- */

/* Starts the checksum anew, for triggers that have just been made. */
bool sqlite_checksum_start(Session *session, const Table *table, const Recording *recording, Error *error);
/* Adds the changes up to the number `last` to the stored checksum. Call it before they are pruned. */
bool sqlite_checksum_add_changes(Session *session, const Name *changes, int64_t last, Error *error);
bool sqlite_checksum_forget(Session *session, const Name *changes, Error *error);
/* Call it before the triggers are removed. If their table was dropped, that DDL is no reason to compare
 * others. */
bool sqlite_checksum_note_rebuild(Session *session, const Name *changes, Error *error);
/* Whether REPLACE has evicted rows that the reader of the changes cannot make up for. */
bool sqlite_checksum_saw_replace(Session *session, const Name *changes, bool *replaces, Error *error);
/* DDL between these two, in one transaction, gives no reason to compare checksums. */
bool sqlite_own_ddl_begin(Session *session, Error *error);
bool sqlite_own_ddl_end(Session *session, Error *error);

/* ---- compare_rows.c ---- */

bool sqlite_compare_rows(Session *session, const Capture *captures, size_t count, Arena *arena, Error *error);

/* ---- capture_alteration.c ---- */

bool sqlite_examine(Session *session, Alteration *alteration, Arena *arena, Error *error);
bool sqlite_reshape(Session *session, const Alteration *alteration, Error *error);

/* ---- positions.c ---- */

#define SQLITE_NOW "strftime('%%Y-%%m-%%d %%H:%%M:%%f+00:00', 'now')" /* in a format */
/* The counter's value at a synchpoint that a pass has stored; 0 if the units up to it are gone. */
bool sqlite_find_change_number(Session *session, int64_t synchpoint, int64_t *number, Error *error);

/* ---- schema.c ---- */

/* Whether the index is part of the CREATE TABLE, and has no statement of its own. */
bool sqlite_is_in_definition(const Index *index);
void sqlite_add_column(Sql *sql, const Table *table, const Column *column);

/* ---- alter_table.c ---- */

/* Sets `edited` if the revision needs no rebuild, and then adds its steps. */
MUST_CHECK bool sqlite_edit_definition(Session *session, const Table *table, const Table *revised,
                                       Arena *arena, Revision *revision, bool *edited, Error *error);
bool sqlite_revise(Session *session, const Table *table, const Table *revised, Arena *arena,
                   Revision *revision, Error *error);

/* ---- capture_triggers.c ---- */

bool sqlite_install_triggers(Session *session, const Table *table, const Recording *recording, Error *error);
bool sqlite_replace_triggers(Session *session, const Table *table, const Recording *recording, Error *error);
/* The same, but it leaves the checksum as it is. */
bool sqlite_recreate_triggers(Session *session, const Table *table, const Recording *recording, Error *error);
bool sqlite_replaces_by_key_only(const Table *table);
const char *sqlite_after_image(const Session *session, const Table *table, const Name *changes,
                               const CapturedColumns *columns, const CapturedColumn *captured, Arena *arena);
/* Whether the triggers search for rows that REPLACE evicts. */
bool sqlite_has_candidates(Session *session, const Name *changes, bool *has, Error *error);

/* NULL where the table has none. */
const Index *sqlite_primary_key(const Table *table);
bool sqlite_is_key_column(const Table *table, const char *column);
/* For a term of a primary key: whether it has no other collation than BINARY. */
bool sqlite_is_binary_term(const Table *table, const IndexTerm *term);
/* Whether the column is meant for blobs, which sqlite3_blob_write() can change without a trigger. */
bool sqlite_is_blob_column(const Table *table, const Column *column);
bool sqlite_captures_blobs(const Table *table, const Recording *recording);

/* The table's columns when its triggers were made. */
typedef struct TriggerColumns {
    const char *original_table;
    TextList originals;
    TextList names;  /* as they have been renamed since; a dropped one keeps its last name */
    TextList stored; /* in the change table; empty where it is not captured */
} TriggerColumns;
TriggerColumns sqlite_parse_columns_trigger(const char *sql, Arena *arena);
/* Leaves both results as they are where no table has that trigger. */
bool sqlite_read_trigger_columns(Session *session, const Name *changes, Arena *arena, Name *table,
                                 TriggerColumns *columns, Error *error);

/* Adds a comma, and the definition of a column that holds this one's values. */
void sqlite_add_stored_column(Sql *sql, const char *name, const Column *column);
#define SQLITE_CHANGE_COLUMNS                                                                                \
    "IBMSNAP_INTENTSEQ INTEGER PRIMARY KEY, IBMSNAP_UOWID INTEGER, IBMSNAP_LOGMARKER TEXT, "                 \
    "IBMSNAP_OPERATION TEXT, IBMSNAP_ORIGIN TEXT"
enum {
    SQLITE_CHANGE_COLUMN_COUNT = 5
};
/* In a change table, it is there only with blob columns, and has a value only where one holds a blob. */
#define SQLITE_ROWID_COLUMN "IBMSNAP_ROWID"

bool sqlite_remove_triggers(Session *session, const Name *changes, Error *error);
/* An object of a capture is named after the change table, with a suffix. Its name always starts with
 * IBMSNAP_. */
const char *sqlite_capture_object(const Name *changes, const char *suffix, Arena *arena);
#define SQLITE_OBJECT_PREFIX "IBMSNAP_$"
#define SQLITE_CANDIDATES_SUFFIX "$evicted"
#define SQLITE_DELETE_SUFFIX "$delete"
#define SQLITE_COLUMNS_SUFFIX "$columns"
#define SQLITE_CONFIRM_SUFFIX "$confirm"
#define SQLITE_ROWID_MARKER_SUFFIX "$numbering"
#define SQLITE_GAP_SUFFIX "$gap" /* an empty table, created when the checksum finds a gap */

/* ---- views.c ---- */

/* The rows of SQLITE_CATALOG are in order of creation among triggers, and otherwise by type and name. */
#define SQLITE_CATALOG_WHERE(condition)                                                                      \
    "SELECT type, name, tbl_name, sql FROM sqlite_master WHERE " condition                                   \
    " ORDER BY type, CASE type WHEN 'trigger' THEN rowid ELSE name END"
#define SQLITE_CATALOG SQLITE_CATALOG_WHERE("1")
typedef enum CatalogColumn {
    CATALOG_TYPE,
    CATALOG_NAME,
    CATALOG_TABLE,
    CATALOG_SQL
} CatalogColumn;
bool sqlite_view_sources(Session *session, const Table *view, Arena *arena, ViewSources *sources,
                         Error *error);
/* The shape of a table or view that has no triggers. */
Shape sqlite_plain_shape(const Rows *catalog, const char *name, Arena *arena);

/* ---- probe.c ---- */

bool sqlite_type_expressions(Session *session, const Probe *probe, Arena *arena, Column *columns,
                             Error *error);
bool sqlite_describe_query(Session *session, const char **subquery, Arena *arena, Table *table, Error *error);

extern const SchemaOps sqlite_schema;
extern const SessionOps sqlite_session;
extern const RowOps sqlite_rows;
extern const CaptureOps sqlite_capture;
extern const CounterOps sqlite_counter;
extern const ExpressionRules sqlite_expressions;
extern const FenceOps sqlite_fence;
extern const Codec sqlite_native_codec;
/* By the database's text encoding: over ODBC, and for UTF-16 over either transport. */
extern const Codec sqlite_utf8_codec;
extern const Codec sqlite_utf16le_codec;
extern const Codec sqlite_utf16be_codec;

#endif
