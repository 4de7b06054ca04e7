/*
 * All that dpr knows about one engine: which SQL says it, never what to do or when to commit.
 *
 * A dialect is three tables of functions (schema, rows and, optionally, capture) and a few facts. To add an
 * engine, add a folder beside this file and a line to products.def.
 */
#ifndef DPR_DIALECTS_DIALECT_H
#define DPR_DIALECTS_DIALECT_H

#include "base/batch.h"
#include "base/cast.h"
#include "base/error.h"
#include "base/sql.h"
#include "base/token.h"
#include "drivers/transport.h"

typedef struct Alteration Alteration;
typedef struct Session Session;
typedef struct Cursor Cursor;
typedef struct ExpressionRules ExpressionRules;
typedef struct FenceOps FenceOps;
typedef struct RowDesc RowDesc;
typedef struct RightOps RightOps;
typedef struct SequenceOps SequenceOps;
typedef struct CheckupOps CheckupOps;
typedef struct ParallelOps ParallelOps;
typedef struct TriggerOps TriggerOps;
typedef struct SessionState SessionState;
typedef struct WaiterOps WaiterOps;

/* ---- Schema ---- */

typedef struct Listed {
    Name name;
    TableKind kind;
} Listed;

typedef struct Listing {
    Listed *items;
    size_t count;
    /* Each other schema is a database, whose tables are selected only by naming it. */
    bool spans_databases;
} Listing;

/* When a statement of a new table runs, relative to its load. */
typedef enum Phase {
    PHASE_TABLE,     /* before the rows */
    PHASE_INDEXES,   /* after this table's rows */
    PHASE_REFERENCES /* after the rows of all tables */
} Phase;

/* One statement that creates or alters a table. */
typedef struct Step {
    Phase phase;
    const char *sql;      /* NULL for an optional step that this engine cannot do */
    const char *unless;   /* a query that returns a row where the step is not needed; or NULL */
    const char *optional; /* what the table lacks if the step fails; NULL where it must not fail */
} Step;

typedef struct StepList {
    Step *items;
    size_t count;
} StepList;

/* The statements that alter a table. */
typedef struct Revision {
    TextList before; /* outside any transaction */
    TextList limits; /* first in each transaction: they keep its waits for locks short */
    StepList steps;  /* all or none of them */
    /* In a second transaction, which reads the rows and lets readers in. If that fails, `undo` runs. */
    StepList validation;
    StepList undo;
    TextList
        script; /* where a step is a compound statement: the same as plain ones, for any client; or empty */
    TextList after; /* outside any transaction, even after a failure */
} Revision;

typedef enum LockPurpose {
    LOCK_TO_READ,     /* keeps the table from being truncated or altered; takes no snapshot */
    LOCK_TO_LOAD,     /* keeps other writers out, and lets readers in */
    LOCK_TO_SEQUENCE, /* one holder at a time; writes nothing */
    LOCK_TO_CAPTURE   /* waits for the table's writers, but only briefly: it fails as ERROR_BUSY */
} LockPurpose;

/* The tables that a view reads. */
typedef struct ViewSources {
    NameList tables;    /* through other views too */
    const char *hidden; /* why the view may read more than these; NULL where it cannot */
} ViewSources;

/* A query whose result types are wanted: SELECT expressions FROM subquery AS alias tail */
typedef struct Probe {
    TextList expressions;
    const char *subquery; /* a query in parentheses */
    const char *alias;
    const Column *subquery_columns;
    size_t subquery_width;
    const char *tail; /* WHERE and GROUP BY clauses, or an empty text */
} Probe;

/* Copies settings of the source's database to `target`, which may be of any engine. Those that it cannot copy
 * are added to `lost`. */
typedef bool SettingsCopier(Session *source, Session *target, Arena *arena, TextList *lost, Error *error);

typedef struct SchemaOps {
    /* The user's tables and views, in order of name. Never the engine's or dpr's own. */
    bool (*list)(Session *session, Arena *arena, Listing *listing, Error *error);
    /*
     * Optional: what else the database holds for the user, each as a phrase such as "the function f". That is
     * all but what `list` and `describe` give, the sequences, and what dpr has made. Unless the `whole`
     * database is chosen, only what these tables use or what is attached to them.
     */
    bool (*list_other_objects)(Session *session, const NameList *tables, bool whole, Arena *arena,
                               TextList *objects, Error *error);
    /* Both are optional. The first copies what only an empty database can take, and runs outside a
     * transaction. The second copies the application's own settings, such as the version of its schema. */
    SettingsCopier *prepare_target;
    SettingsCopier *copy_version;
    /* `table` becomes NULL where there is none of that name. */
    bool (*describe)(Session *session, const Name *name, Arena *arena, Table **table, Error *error);
    /*
     * Optional: makes a description into that of a copy at `target`, which may be of any engine. It adds what
     * is too slow for `describe` to read: the properties, and all that the table needs. It replaces what the
     * target's version lacks, and lists that. The lists that `table` had are not written to.
     */
    bool (*describe_for_copy)(Session *session, Session *target, Table *table, Arena *arena, Error *error);
    bool (*view_sources)(Session *session, const Table *view, Arena *arena, ViewSources *sources,
                         Error *error);
    /* Whether anything in the namespace of tables and indexes has this name. */
    bool (*exists)(Session *session, const Name *name, bool *exists, Error *error);
    /* A cheap text that changes whenever the description of one of these tables would. */
    bool (*schema_version)(Session *session, const NameList *names, Arena *arena, const char **stamp,
                           Error *error);
    /*
     * Finds the type of each expression of a query, and fails where the server will not have the query. Reads
     * no rows. Fills in type, declared, base_type and user_defined of as many `columns` as there are
     * expressions.
     */
    bool (*type_expressions)(Session *session, const Probe *probe, Arena *arena, Column *columns,
                             Error *error);
    /*
     * Optional, for an engine on which probe_describe_query() needs it: gives the table the columns of a
     * query, which stands in parentheses. It may put another in its place that is better to read from.
     */
    bool (*describe_query)(Session *session, const char **subquery, Arena *arena, Table *table, Error *error);
    /* Gives the column this engine's nearest type that holds every value of `wanted`. */
    void (*declare)(const Session *session, Column *column, const Type *wanted, Arena *arena);
    /*
     * Optional: the condition of a check that keeps the column, as `declare` made it, within its `limits`.
     * NULL where its type does that already.
     */
    const char *(*limit_condition)(const Session *session, const Column *column, Arena *arena);
    /* The statements that create the table as described. */
    void (*create)(const Session *session, const Table *table, Arena *arena, StepList *steps);
    /*
     * Optional: changes a revision_start() of a new table into what `describe` would give once `create` has
     * run. Everything keeps its place, and the indexes that come with the others are added at the end.
     */
    void (*predict)(const Session *session, Table *table, Arena *arena);
    /* Optional: in the place of steps_add_properties(). */
    void (*add_properties)(StepList *steps, const Session *session, const Table *table, Arena *arena);
    /* Optional, both: gives a table the definition `revised` (see revision.h) or a new name, and keeps its
     * rows. */
    bool (*revise)(Session *session, const Table *table, const Table *revised, Arena *arena,
                   Revision *revision, Error *error);
    const char *(*rename_table)(const Session *session, const Name *table, const char *name, Arena *arena);
    const char *(*create_index)(const Session *session, const Table *table, const Index *index, Arena *arena);
    /* Optional, for an engine that lacks DROP INDEX IF EXISTS. Call it through statement_drop_index(). */
    const char *(*drop_index)(const Session *session, const Table *table, const Index *index, Arena *arena);
    /* An index by which WRITE_REMOVE finds rows that have no key; false where these columns allow none. */
    bool (*row_index)(const Session *session, const Table *table, const TextList *columns, Arena *arena,
                      Index *index);
    /*
     * Optional, for an engine whose indexes limit the length of a value. Where that is why the row was
     * refused, replaces those indexes by others, and tells of each in `changes`.
     */
    bool (*replace_short_indexes)(Session *session, const RowDesc *row_desc, const Value *row,
                                  const Error *refusal, Arena *arena, TextList *changes, Error *error);
    /*
     * Optional. Finds the constraint of `table` that has refused a row although `source`, on the same engine,
     * holds that row under the same constraint or a weaker one. `drop` gets its description and the statement
     * that drops it, or stays as it is.
     */
    bool (*find_stricter_constraint)(Session *session, const Table *table, const Table *source,
                                     const Error *refusal, Arena *arena, Definition *drop, Error *error);
    /* Makes the identity go on above `used` and above every value in the column. Never sets it back. */
    bool (*advance_counter)(Session *session, const Table *table, const Column *column, int64_t used,
                            Error *error);
    /* Optional, for an engine that may hold rows which break a foreign key. `why` becomes NULL where none do.
     */
    bool (*check_foreign_key)(Session *session, const ForeignKey *key, const char **why, Error *error);
    /* Optional, for an engine whose write transactions do not lock everything anyway. Lasts for the
     * transaction. */
    bool (*lock)(Session *session, const Table *table, LockPurpose purpose, Error *error);
    /* Optional: an advisory lock on a number, which stands for something that need not exist. Many may hold
     * it `shared`, or one alone. It does not wait, and lasts at least for the transaction. */
    bool (*try_advisory_lock)(Session *session, int64_t number, bool shared, bool *granted, Error *error);
    /* No DDL can follow the first row in a transaction. So a new table gets its final types, and the steps of
     * every phase, while it is empty. */
    bool finishes_first;
    /* A column that a foreign key's action sets may have no check. */
    bool checks_exclude_key_actions;
    bool sets_only_nullable;      /* no foreign key may SET NULL on a column that is NOT NULL */
    bool names_indexes_per_table; /* an index's name need only be unique within its table */
    /* The numbers or times at the two ends of a foreign key must have the same size. */
    bool joins_equal_types_only;
    /* Optional: the names that a user's column cannot have. The list ends with NULL. */
    const char *const *system_columns;
} SchemaOps;

/* ---- Rows ---- */

typedef struct Field {
    const char *sql;
    Type type;
    Cast cast; /* applied by the cursor, once the codec has decoded the value */
} Field;

typedef struct ValueList {
    Value *items;
    size_t count;
    const Column *const *columns; /* what each is compared with, for a dialect that must tell the driver */
} ValueList;

/* A SELECT whose values must arrive exactly. */
typedef struct Selection {
    struct {
        Field *items;
        size_t count;
    } fields;
    const char *from; /* all that follows FROM */
    ValueList parameters;
    const ServerEncoding *target_encoding; /* that a cast to text must fit */
} Selection;

/* How values are selected and decoded, which depends on the transport as well as on the engine. */
typedef struct Codec {
    bool (*open)(Cursor *cursor, Error *error);
    /* Adds at least one row, unless it sets cursor->done. */
    bool (*fetch)(Cursor *cursor, Batch *batch, Error *error);
    void (*close)(Cursor *cursor);
} Codec;

/* The target column of one value of a row. */
typedef struct RowColumn {
    const Column *column;
    bool is_key;
    bool converted; /* its values come from a column of another type */
} RowColumn;

/* Which column of a target table each value of a row belongs to. Generated columns are never written. */
struct RowDesc {
    const Table *table;
    RowColumn *columns;
    size_t width;
    bool is_new; /* this transaction created the table, so its description cannot be out of date */
};

typedef enum WriteKind {
    WRITE_INSERT,
    WRITE_INSERT_MISSING, /* those whose key is not there */
    WRITE_UPDATE,         /* all but the key, by the key */
    WRITE_REKEY,          /* the key too; each row is followed by a second one that holds the old key */
    WRITE_DELETE,         /* by the key */
    WRITE_REMOVE          /* rows equal in every column; each row is followed by how many of them */
} WriteKind;

/* The values of some rows as a derived table. Its column for value i of a row is called c<i>. */
typedef struct RowSource {
    const Rows *rows;
    const Column *const *columns; /* for each value of a row; NULL to leave it out */
    bool numbered;                /* adds a column n: the row's position, from 0 */
    const Table *table;           /* that the columns belong to */
    bool native;                  /* the statement goes through the engine's own library */
} RowSource;

/* A target table, and the staging table that holds its rows. */
typedef struct Staged {
    const RowDesc *row_desc;
    const RowDesc *stage;
} Staged;

/* Rows that are to be inserted just as the source has them. */
typedef struct Relay {
    Session *source; /* in a transaction */
    const Selection *selection;
    const RowDesc *row_desc;
    /* Called now and then with the number of rows so far. It may fail in order to stop the relay. */
    bool (*report)(void *context, int64_t rows, Error *error);
    void *context;
} Relay;

/* Gives the next rows, which last until the next call, or none at the end. It may not use the session. */
typedef bool RowSupply(void *context, Rows *rows, Error *error);

typedef struct RowOps {
    /* Makes the value what this column would give back for it, or refuses it as convert_value() does. */
    const char *(*fit)(const Column *column, const Type *from, Value *value, Arena *arena);
    /* Optional, for types that only the server can read: fails as a write of these fitted rows would for a
     * value of such a type, and writes nothing. */
    bool (*validate)(Session *session, const RowDesc *row_desc, const Rows *rows, Arena *arena, Error *error);
    /* The table as a statement names it to reach its own rows. */
    const char *(*own_rows)(const Session *session, const Table *table, Arena *arena);
    /*
     * Wherever there is `capture`: an expression for the text of a literal that compares with the column as
     * `value`, which is one of its values, does. NULL for a column that has no such literals.
     */
    const char *(*literal_of)(const Session *session, const Column *column, const char *value, Arena *arena);
    bool indexes_row_comparisons; /* an index serves (a, b) > (1, 2); else it needs that spelled out */
    void (*add_source)(Sql *sql, const RowSource *source, Arena *arena, ValueList *parameters);
    size_t most_values; /* in one RowSource */
    bool (*write)(Session *session, const RowDesc *row_desc, WriteKind kind, const Rows *rows,
                  int64_t *changed, Error *error);
    /* Optional: as `write` for each batch in turn, but pipelined, so more batches cost no more round trips.
     */
    bool (*can_write_all)(const Session *session, const RowDesc *row_desc);
    bool (*write_all)(Session *session, const RowDesc *row_desc, WriteKind kind, RowSupply *supply,
                      void *context, int64_t *changed, Error *error);
    /* Optional: a shortcut between two servers of this engine, which passes the rows on undecoded. */
    bool (*can_relay)(const Session *target, const Relay *relay);
    bool (*relay)(Session *target, const Relay *relay, int64_t *changed, Error *error);
    /* Optional: puts off until the commit whatever constraints can be put off. */
    const char *defer_constraints;
    /* Optional: ends a query, and keeps others from changing the rows that it finds in the table called t. */
    const char *lock_rows;
    /*
     * Optional, for an engine that cannot defer every foreign key. Rows are inserted into stages, and then
     * written to all their tables at once, so that keys in a cycle are checked only afterwards. The kind is
     * WRITE_UPDATE, which also inserts what is missing, or WRITE_DELETE.
     */
    bool (*stage)(Session *session, const RowDesc *row_desc, Arena *arena, RowDesc *stage, Error *error);
    bool (*write_staged)(Session *session, const Staged *staged, size_t count, WriteKind kind, Error *error);
} RowOps;

/* ---- Capture ---- */

/* The control tables that dialects use. catalog/ creates them. */
#define SOURCES_TABLE "IBMSNAP_REGISTER"
#define IDENTITY_TABLE "IBMSNAP_SERVER"
#define PASSES_TABLE "IBMSNAP_PASS"
#define UNITS_TABLE "IBMSNAP_UOW"
#define COUNTER_TABLE "IBMSNAP_COUNTER"
#define CHECKSUM_TABLE "IBMSNAP_CHECKSUM"

/* The synchpoints after `after`, up to and with `through`. */
typedef struct Range {
    int64_t after;
    int64_t through;
} Range;

/* A source table and its change table. Every other object of the capture is named after the change table. */
typedef struct Capture {
    Name source;
    Name changes; /* without a name where the source has no triggers */
} Capture;

typedef struct CapturedColumn {
    const Column *column;
    const char *after; /* the change table's columns for it */
    const char *before;
    const char *origin; /* the source row's name for it: the column's own, but for a record number; NULL
 if it was dropped */
} CapturedColumn;

typedef struct CapturedColumns {
    CapturedColumn *items;
    size_t count;
} CapturedColumns;

/* What the triggers of a table write, and where. */
typedef struct Recording {
    Name changes;
    CapturedColumns columns;
    bool update_as_pair; /* a delete, and then an insert */
    bool changes_only;   /* nothing for an update that leaves the bytes of these columns as they were */
    /*
     * Only plain copies read the changes, so the triggers may do without what only a history needs: a
     * column's values after it is renamed, and the row that an insert replaces under its key.
     */
    bool plain;
} Recording;

/* In IBMSNAP_REG_EXT.PLAIN_THROUGH, for as long as the triggers are plain. */
#define STILL_PLAIN INT64_C(9000000000000000000)

/* The table that a capture's triggers are on, under its present name. */
typedef struct TriggerLocation {
    Name table;
    TextList columns; /* those that the engine can follow through a rename */
    TextList marks;   /* for each column, an id that stays the same while these triggers exist */
} TriggerLocation;

typedef enum ShapePart {
    SHAPE_COLUMNS,  /* NULL where the table is gone */
    SHAPE_TRIGGERS, /* with the change table */
    SHAPE_PARTITIONS,
    SHAPE_DEFINITION, /* changing together with the storage means that the rows were rewritten */
    SHAPE_STORAGE,
    SHAPE_KEYS,      /* no danger to capture, but descriptions must be read again */
    SHAPE_QUERY,     /* of a view: the views and tables that it is made of */
    SHAPE_NUMBERING, /* changes where captured record numbers may have */
    SHAPE_ALTERED,   /* changes with every ALTER, where one could empty a column and show in no other part */
    SHAPE_TYPES,     /* all inside the user's types that the columns have; NULL where they have none */
    SHAPE_PARTS
} ShapePart;

/* What changes rows without a trigger, where an engine counts it only for the whole server. Each text changes
 * when it happens again, and is NULL where the server knows of none. */
typedef struct ServerActivity {
    bool is_replica;
    const char *replicated;     /* transactions that it applied as a replica */
    const char *replayed;       /* a log that a client replayed since the server started */
    const char *foreign;        /* other servers' transactions in its own log */
    const char *instant_alters; /* columns added, dropped or moved in place; changes with a restart too */
    int64_t alters;             /* ALTER TABLE statements since the server started */
    int64_t truncates;
} ServerActivity;

/* A fingerprint of a captured table's definition. Its parts stay the same for as long as the capture can be
 * trusted. */
typedef struct Shape {
    const char *parts[SHAPE_PARTS];
    const ServerActivity *activity; /* optional */
    const char *details;            /* optional: stored as it is, for `examine` */
    bool exchangeable;  /* ALTER TABLE can take its storage away and bring it back, and leave no trace */
    bool needs_upgrade; /* an earlier release made the triggers, and `alter` replaces them */
} Shape;

/* A session that may be restoring a dump into this database. */
typedef struct RestoreSession {
    const char *name;           /* for a message; no other session has the same */
    bool is_restore_program;    /* it does nothing else, and ends when it is done */
    bool loading;               /* it is filling a table or building its keys right now */
    const char *last_statement; /* changes with each statement that looks like a dump's; or NULL */
} RestoreSession;

typedef struct RestoreSigns {
    bool triggers_missing; /* one of the tables exists, and lacks some of its triggers or has them disabled */
    struct {
        RestoreSession *items;
        size_t count;
    } sessions;
} RestoreSigns;

/* How capture tells which changes belong to one transaction. */
typedef enum TransactionTracking {
    TRANSACTIONS_KNOWN,  /* each change has its transaction's id */
    TRANSACTIONS_MARKED, /* the application marks their ends: see `close_units` and `unit_part` */
    TRANSACTIONS_UNKNOWN /* all that a sequencing pass finds is one unit: see `gather_unit` */
} TransactionTracking;

/*
 * For an engine whose horizon is a number that counts the changes in commit order. A synchpoint then grows by
 * one with each change, so a reader can work it out before a pass has stored it, and need not write.
 */
typedef struct CounterOps {
    /* Stores the units of the changes that have these numbers. Their synchpoints follow `head`. */
    bool (*number_units)(Session *session, const NameList *changed, Range numbers, int64_t head,
                         Error *error);
    /* As in CaptureOps, for any two synchpoints, stored or not. */
    void (*add_range)(Sql *sql, const Name *changes, Range range, const char *condition);
    /* The synchpoint of the nth oldest change in a change table; 0 where no pass has stored one. */
    bool (*find_nth_change)(Session *session, const Name *changes, int64_t n, int64_t *synchpoint,
                            Error *error);
} CounterOps;

/*
 * A horizon is the engine's own text for "the changes that are committed now". A sequencing pass takes the
 * changes between the last pass's horizon and its own. In conditions, c is a change table and u is the table
 * of units.
 */
typedef struct CaptureOps {
    TransactionTracking transactions;

    /* What applications should know once their database has triggers; NULL for nothing. */
    const char *(*caveats)(const Session *session);
    /* Optional: the name by which a trigger reads a row's record number; NULL where the table has none. */
    const char *(*record_number)(const Table *table, Arena *arena);
    /* Optional: fails with MSG_CANNOT_CAPTURE where triggers would miss changes for a reason that the table's
     * description does not show. */
    bool (*check)(Session *session, const Table *table, Error *error);
    bool (*install)(Session *session, const Table *table, const Recording *recording, Error *error);
    /* Optional, where the table cannot stay locked while its changes are carried over to a new installation:
     * records in another way from now on, and keeps the changes that there are. */
    bool (*alter)(Session *session, const Table *table, const Recording *old, const Recording *now,
                  Error *error);
    /*
     * Optional, both, to keep the changes through DDL (alteration.h). They run in one transaction, under
     * LOCK_TO_CAPTURE. The first judges what happened. Unless it finds a gap, the second reshapes the change
     * table and the triggers. A new column gets its `fill` in both images of the rows that are there.
     */
    bool (*examine)(Session *session, Alteration *alteration, Arena *arena, Error *error);
    bool (*reshape)(Session *session, const Alteration *alteration, Error *error);
    /* Optional: the part of `examine` that reads rows. It runs first, before the table is locked. */
    bool (*survey)(Session *session, Alteration *alteration, Arena *arena, Error *error);
    /* Optional: whether changes wait for `settle`, as they do after DDL that has been undone since. */
    bool (*has_unsettled)(Session *session, const Name *changes, bool *any, Error *error);
    /*
     * Optional: the slow part of reshaping, for which the table's writers need not wait. It runs after a
     * sequencing pass and under its lock, before anyone reads the changes, and again after a crash. It gets
     * only the change table's names, and may set `gap`.
     */
    bool (*settle)(Session *session, Alteration *alteration, Error *error);
    /*
     * Optional, where dropping a trigger needs a stronger lock than LOCK_TO_CAPTURE: takes that one. It comes
     * first, because an application that has read the table and then writes it would deadlock with an upgrade
     * of the lock.
     */
    bool (*lock_out_readers)(Session *session, const Table *table, Error *error);
    /*
     * Optional, all four, for an engine whose triggers differ with Recording.plain. The first replaces the
     * triggers, and keeps the change table. The second tells for which tables plain triggers may leave
     * replaced rows out. The third is `image` for an after image, with what was written to the value without
     * a trigger. The fourth gives a sentence for each kind of DDL that some table's triggers do not survive.
     */
    bool (*replace_triggers)(Session *session, const Table *table, const Recording *recording, Error *error);
    bool (*replaces_by_key_only)(const Table *table);
    const char *(*after_image)(const Session *session, const Table *table, const Name *changes,
                               const CapturedColumns *columns, const CapturedColumn *captured, Arena *arena);
    bool (*list_limits)(Session *session, Arena *arena, TextList *limits, Error *error);
    /* Removes whatever is left of a capture. Waits for the table's users only briefly, as LOCK_TO_CAPTURE
     * does. */
    bool (*remove)(Session *session, const Name *changes, Error *error);
    /* Optional, where DDL can change rows and leave the catalog as it was: looks for that, so that the next
     * shapes show it. It may write. */
    bool (*compare_rows)(Session *session, const Capture *captures, size_t count, Arena *arena, Error *error);
    bool (*read_shapes)(Session *session, const Capture *captures, size_t count, Arena *arena, Shape *shapes,
                        Error *error);
    /* Optional, where read_shapes() may wait. These shapes are good for a comparison with one that was read
     * earlier, but might not show a later ALTER, and so only their triggers may be stored. */
    bool (*peek_shapes)(Session *session, const Capture *captures, size_t count, Arena *arena, Shape *shapes,
                        Error *error);
    /* Leaves `location` as it is where no table has the triggers. */
    bool (*locate)(Session *session, const Name *changes, Arena *arena, TriggerLocation *location,
                   Error *error);
    /* Optional. It takes no lock on the tables, of which there may be none. */
    bool (*find_restore)(Session *session, const Capture *captures, size_t count, Arena *arena,
                         RestoreSigns *signs, Error *error);
    /* Optional: the table whose triggers, if they are outdated, would make this statement fail; or NULL. */
    const char *(*hinders)(const char *statement, Arena *arena);

    /* A query for the horizon, and one for the incarnation: a text that changes when old horizons lose their
     * meaning. */
    const char *horizon;
    const char *incarnation;
    void (*add_between)(Sql *sql, const char *from_horizon, const char *to_horizon);
    const CounterOps *counter; /* optional; see changes_are_counted() */
    /*
     * Optional, where no horizon can tell which changes are new: makes the one unit `synchpoint` of all those
     * that `reader` sees. It makes none where it finds no table `changed`.
     */
    bool (*gather_unit)(Session *source, Session *reader, const NameList *tables, int64_t synchpoint,
                        Arena *arena, NameList *changed, Error *error);
    /* Optional: makes later changes belong to a new unit. */
    bool (*close_units)(Session *session, const NameList *changed, Error *error);
    /* Optional, where applications say what a unit is: an expression by which the changes of one are split
     * further. */
    const char *unit_part;
    /*
     * Has the triggers mark this transaction's changes with the origin, until it is called with NULL, which
     * must be before the commit. From then on the transaction waits for locks only briefly, as
     * LOCK_TO_CAPTURE does.
     */
    bool (*set_origin)(Session *session, const char *origin, Error *error);
    /* A condition for the changes that this transaction has made since set_origin(). */
    const char *own_changes;
    /* Writes what changes_where() returns. Its cost must follow the range, whatever the planner believes. */
    void (*add_range)(Sql *sql, const Name *changes, Range range, const char *condition);
    /* Under the sequencing lock. `horizon` is that of the last pass. */
    bool (*prune)(Session *session, const Name *changes, int64_t synchpoint, const char *horizon,
                  Error *error);
    /* The stored image `c.<name>` as a value of the source column's type. */
    const char *(*image)(const Session *session, const Column *column, const char *name, Arena *arena);
} CaptureOps;

/* ---- The engine ---- */

typedef enum Access {
    ACCESS_READ, /* of one snapshot, which the first query takes */
    ACCESS_WRITE /* each statement sees what has been committed before it */
} Access;

/* For an engine whose transactions need the dialect's help. All but `execute` and `after_end` are optional.
 */
typedef struct SessionOps {
    /* Gets every statement that has no binding, and passes it on through session_send(). */
    bool (*execute)(Session *session, const Statement *statement, Result **result, Error *error);
    /* After a query for names and numbers: whether DDL has kept it from seeing all, so that it must run
     * again. */
    bool (*must_repeat)(Session *session, const char *sql, bool *repeat, Error *error);
    /* Begins the outermost transaction. */
    bool (*begin)(Session *session, Access access, Error *error);
    /* Runs before the outermost commit. A failure rolls the transaction back. */
    bool (*before_commit)(Session *session, Error *error);
    /* Runs after the end of a transaction or savepoint. It may fail only after the outermost commit. */
    bool (*after_end)(Session *session, bool committed, Error *error);
    /* Frees the session's state. `start` may have failed. */
    void (*stop)(Session *session);
    /* Both or neither, for session_suspend(). The first runs on the new connection, and the second needs
     * none. */
    bool (*resume)(Session *session, Error *error);
    bool (*may_have_changed)(Session *session);
    /* Where the driver sees waiting writers itself: whether a long read may fail in order to let them in. */
    bool (*set_giving_way)(Session *session, bool allowed, Error *error);
} SessionOps;

/*
 * The SQL that engine/ and catalog/ need and that products spell differently. Each is a format of base/sql.h,
 * and its comment lists the arguments. Most dialects use `common_formats`.
 */
typedef struct SqlFormats {
    const char *limit;           /* ends a query; the number of rows as int64_t */
    const char *as_text;         /* an expression */
    const char *as_bigint;       /* an int64_t */
    const char *add_column;      /* the table, the column's name, its type */
    const char *rename_column;   /* the table, the old name, the new name */
    const char *drop_column;     /* the table, the column's name */
    const char *alter_table;     /* the words before the table's name, for set_default */
    const char *set_default;     /* the words after it; the column's name, an expression */
    const char *create_table_as; /* the name of a control table, a query */
} SqlFormats;

typedef struct Dialect {
    SqlSyntax syntax;
    const SqlFormats *formats;
    TokenRules token_rules;
    size_t longest_name;    /* in bytes */
    bool folds_to_lower;    /* unquoted names become lower case */
    bool folds_to_upper;    /* unquoted names become upper case */
    bool names_ignore_case; /* even when quoted */
    bool single_writer;     /* two connections to one database cannot both write */
    bool has_procedures;
    bool ddl_commits; /* DDL commits the open transaction, and itself */
    /* `formats->limit` may not work, so session_query_row() has the driver limit the rows. */
    bool lacks_limit;
    bool lacks_multirow_insert; /* an INSERT takes one row of VALUES */
    bool alters_tables; /* dpr may alter a target's tables: SchemaOps has `revise` and `rename_table` */
    bool drops_tables_together; /* one DROP TABLE takes several, even where their foreign keys form a cycle */
    /* Not every foreign key can be deferred, so tables in a cycle are written through RowOps' `stage`. */
    bool stages_key_cycles;
    bool lacks_aliases; /* a query can only name one table and its columns */
    const char *begin[ACCESS_WRITE + 1];
    const char *script_start; /* optional: makes the engine's own client read SQL as dpr's sessions do */

    /* Sets the connection up, and fills in the session's facts. */
    bool (*start)(Session *session, Error *error);
    /* Sets the kind, and the standard SQLSTATE, of an error that the server raised. */
    void (*classify)(Error *error);
    /* Optional: adds which rows broke a deferred constraint. The transaction is still open. */
    void (*explain_commit)(Session *session, Error *error);
    /* Optional: makes readers and writers of this database stop waiting for each other. */
    bool (*unblock_readers)(Session *session, Error *error);

    /*
     * Optional, for an engine on which one client can end another's sessions. The first marks this session,
     * and the second ends those with that mark, as far as the login may.
     */
    bool (*mark_session)(Session *session, int64_t mark, Error *error);
    bool (*end_sessions)(Session *session, int64_t mark, Error *error);
    bool (*is_marked)(Session *session, int64_t mark, bool *marked, Error *error); /* any session is */

    const SessionOps *session; /* optional */
    const SchemaOps *schema;
    const RowOps *rows;
    const CaptureOps *capture;
    const RightOps *rights;             /* optional; see rights.h */
    const CheckupOps *checkup;          /* optional; see checkup.h */
    const ParallelOps *parallel;        /* optional; see parallel.h */
    const TriggerOps *triggers;         /* optional; see user_triggers.h */
    const SequenceOps *sequences;       /* optional; see sequences.h */
    const WaiterOps *waiters;           /* optional; see waiters.h */
    const ExpressionRules *expressions; /* optional; see translation.h */
    const FenceOps *fence;              /* wherever there is `capture`; see fence.h */
} Dialect;

#endif
