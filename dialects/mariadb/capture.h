/* The internal interface of trigger capture on MariaDB, by file. */
#ifndef DPR_DIALECTS_MARIADB_CAPTURE_H
#define DPR_DIALECTS_MARIADB_CAPTURE_H

#include "dialects/alteration.h"
#include "dialects/changes.h"
#include "dialects/mariadb/mariadb.h"

/*
 * The change number of a gap marker, which needs no order and must be written even if the sequence is gone.
 * The mask removes the top byte of uuid_short(), which is the server's id.
 */
#define MARIADB_CLOCK_NUMBER "(uuid_short() & 0xFFFFFFFFFFFFFF)"
#define MARIADB_UNITS_INDEX "units"
/*
 * A format for the change table. With unique_checks and foreign_key_checks off, InnoDB takes an insert into
 * an empty table for a bulk load: it locks the table, and any later error rolls back the writer's whole
 * transaction. So every change table keeps one row, which belongs to no unit.
 */
#define MARIADB_ADD_PLACEHOLDER "INSERT IGNORE INTO %T (IBMSNAP_INTENTSEQ, IBMSNAP_UOWID) VALUES (0, 0)"

/* ---- cascades.c: finding the foreign key actions ---- */

/* The foreign keys of the databases that have been read so far. */
typedef struct ForeignKeyCache {
    TextList schemas;
    ForeignKeyList keys;
} ForeignKeyCache;

/* A foreign key's ON DELETE action, or its ON UPDATE action. */
typedef struct KeyAction {
    ForeignKey key;
    bool on_delete;
    const char *index; /* of the child table, by which its rows are found; empty if none is fit for that */
} KeyAction;

typedef struct KeyActionList {
    KeyAction *items;
    size_t count;
} KeyActionList;

/* Every action that changes rows of the table, or leads to one that does. */
MUST_CHECK bool mariadb_find_key_actions(Session *session, const Name *table, ForeignKeyCache *cache,
                                         Arena *arena, KeyActionList *actions, Error *error);
Action mariadb_key_action_rule(const KeyAction *action);
/* Actions of the same parent and kind of statement share their triggers. */
bool mariadb_is_first_action_of_trigger(const KeyActionList *actions, size_t index);

/* ---- change_numbers.c ---- */

Name mariadb_sequence(const Session *session);
MUST_CHECK bool mariadb_find_routine(Session *session, const Name *routine, bool *exists, Error *error);
/* The function that opens the sequence for all triggers. Nothing runs it. */
Name mariadb_number_function(const Session *session);
MUST_CHECK bool mariadb_create_number_function(Session *session, Session *ddl_session, Error *error);
MUST_CHECK bool mariadb_create_sequence(Session *session, Session *ddl_session, Error *error);
/* Drops the sequence and its function, unless the triggers of another change table use them. */
MUST_CHECK bool mariadb_release_sequence(Session *session, const Name *changes, Arena *arena, Error *error);
/*
 * Repairs the order of changes that the triggers of release 1 numbered by the clock. The change table must be
 * locked.
 */
MUST_CHECK bool mariadb_reorder_clock_numbers(Session *session, const Name *changes, Error *error);

/* ---- row_events.c ---- */

/* `time` is the server's, in microseconds, from before the counters were read. */
MUST_CHECK bool mariadb_read_activity(Session *session, Arena *arena, ServerActivity *activity, int64_t *time,
                                      Error *error);
MUST_CHECK bool mariadb_check_not_replica(Session *session, const Name *table, Arena *arena, Error *error);

/* ---- restores.c ---- */

bool mariadb_find_restore(Session *session, const Capture *captures, size_t count, Arena *arena,
                          RestoreSigns *signs, Error *error);

/* ---- definer.c ---- */

/* How this login would make the triggers of a table. */
typedef struct Definer {
    const char *role;  /* NULL where the login itself is the definer */
    TextList schemas;  /* that the triggers read or write */
    bool has_routines; /* they leave it to routines to open their tables */
} Definer;

/* The caveats depend on the login's privileges, and are NULL until those have been read. */
MUST_CHECK bool mariadb_read_capture_login(Session *session, Error *error);
const char *mariadb_capture_caveats(const Session *session);
/* Changes nothing. */
MUST_CHECK bool mariadb_plan_definer(Session *session, const Capture *capture, const KeyActionList *actions,
                                     Arena *arena, Definer *definer, Error *error);
/* Creates the planned role and gives it its privileges. Where the server refuses that, the login stays the
 * definer. */
MUST_CHECK bool mariadb_prepare_definer(Session *session, Session *ddl_session, Definer *definer,
                                        Arena *arena, Error *error);
/* `definition` starts with the trigger's name. */
MUST_CHECK bool mariadb_create_trigger(const Session *session, Session *ddl_session, const Definer *definer,
                                       const char *definition, Error *error);

/* ---- trigger_bodies.c ---- */

#define MARIADB_LABEL_PREFIX "capture_"
/* With a change's number, the origin of a gap marker which says only that this change lacks some columns. */
#define MARIADB_INCOMPLETE "incomplete "

/* The body of a trigger that is being generated. */
typedef struct TriggerBody {
    const Session *session;
    Arena *arena;
    const Table *table;
    const Recording *recording;
    const Name *trigger_table; /* the table that the trigger is on */
    Name procedure;            /* without a name where the trigger opens its tables itself */
    bool is_own_parent; /* a cascade passes through the table, so the triggers open it more than once */
    bool incomplete;    /* the changes that are logged now may lack columns */
    Sql sql;
} TriggerBody;

/* What the names of a capture's triggers and procedure start with. */
const char *mariadb_trigger_prefix(const Name *changes, Arena *arena);
/* A condition on information_schema.TRIGGERS that leaves out the triggers in copies of the database. */
const char *mariadb_is_original_trigger(const Session *session, const Name *changes, Arena *arena);
/* The label that each body starts with. It changes with the names of the table and indexes that the triggers
 * use. */
const char *mariadb_trigger_label(const Name *table, const KeyActionList *actions, Arena *arena);
/* A type with room for larger numbers, so that rows are still recorded after the column has been widened. */
const char *mariadb_wide_type(const Column *column, Arena *arena);
/* The type of a column's images in the change table. */
const char *mariadb_image_type(const Table *table, const Column *column, Arena *arena);

/*
 * A table's name for use in the trigger. It is unqualified within the trigger's own database, so that a copy
 * of the database never writes to the original.
 */
const char *mariadb_body_table(const TriggerBody *body, const Name *name);
const char *mariadb_body_next_number(const TriggerBody *body);
/*
 * Adds the INSERT that logs a change. `before` is NULL except for an update. `rows` is a FROM clause and what
 * follows it, or NULL for the trigger's own row.
 */
void mariadb_body_log(TriggerBody *body, Operation operation, const TextList *after, const TextList *before,
                      const char *rows);
void mariadb_body_gap(TriggerBody *body, const char *number);
/* A condition for "these two values of the column differ in their bytes". */
const char *mariadb_body_differs(const TriggerBody *body, const char *a, const char *b, bool as_bytes);

void mariadb_body_begin(TriggerBody *body, const char *label);
/* Adds the statements that log a row of the captured table. */
void mariadb_body_row(TriggerBody *body, Operation operation, bool versioned);
const char *mariadb_body_finish(TriggerBody *body);

/* ---- capture_triggers.c ---- */

/* The procedure that opens the table and its change table for the triggers. Nothing runs it. */
Name mariadb_procedure(const Session *session, const Capture *capture, Arena *arena);
/*
 * Drops the object now if no transaction is open, and else after the commit: a transaction that has read it
 * holds its metadata lock.
 */
MUST_CHECK bool mariadb_drop_at_commit(Session *session, const Name *name, const char *drop, Error *error);

typedef struct TriggerInstaller TriggerInstaller;

/*
 * The steps of replacing a capture's triggers. The first locks its tables, and those in `more`, which
 * continues the list of LOCK TABLES. The caller ends that lock on the holder's session.
 */
MUST_CHECK bool mariadb_lock_capture(Session *session, const Table *table, const Recording *recording,
                                     const char *more, Arena *arena, TriggerInstaller **installer,
                                     Error *error);
Session *mariadb_lock_holder(const TriggerInstaller *installer);
MUST_CHECK bool mariadb_drop_locked_triggers(const TriggerInstaller *in, Error *error);
MUST_CHECK bool mariadb_create_locked_triggers(const TriggerInstaller *in, Error *error);

bool mariadb_check_capture(Session *session, const Table *table, Error *error);
bool mariadb_install_triggers(Session *session, const Table *table, const Recording *recording, Error *error);
bool mariadb_alter_triggers(Session *session, const Table *table, const Recording *old, const Recording *now,
                            Error *error);
bool mariadb_remove_triggers(Session *session, const Name *changes, Error *error);

/* ---- cascades.c: logging them ---- */

/*
 * Adds the statements that log what a delete or update of the trigger's table will cascade to the captured
 * table. They write a gap marker first, and leave its number in `variable`.
 */
void mariadb_body_cascades(TriggerBody *body, const KeyActionList *actions, bool on_delete,
                           const char *variable);

/* Adds the statement by which the AFTER trigger deletes that marker. */
void mariadb_body_confirm(TriggerBody *body, const KeyActionList *actions, bool on_delete,
                          const char *variable);

/* ---- shapes.c ---- */

bool mariadb_read_shapes(Session *session, const Capture *captures, size_t count, Arena *arena, Shape *shapes,
                         Error *error);
bool mariadb_peek_shapes(Session *session, const Capture *captures, size_t count, Arena *arena, Shape *shapes,
                         Error *error);
/* InnoDB's ids of the table and its partitions, which a TRUNCATE changes. */
MUST_CHECK bool mariadb_read_innodb_ids(Session *session, const Name *table, Arena *arena,
                                        const char **storage, Error *error);

/* What a shape's details say of the table and the server. Definitions are digests. */
typedef struct TableState {
    int64_t server_start;
    int64_t instant_alters;
    int64_t alters; /* ALTER TABLE statements that have begun on the server */
    int64_t truncates;
    int64_t running; /* how many of those two kinds may not have ended */
    int64_t unique_indexes;
    int64_t options;
    int64_t triggers;          /* with all that they need, and the foreign key actions that delete rows */
    TextList ids;              /* InnoDB's */
    TextList partitions;       /* their marks */
    TextList updating_actions; /* marks of the other foreign key actions */
} TableState;

/* False for a shape of release 1, which has no details. */
bool mariadb_parse_table_state(const char *details, Arena *arena, TableState *state);
MUST_CHECK bool mariadb_read_partitions(Session *session, const Name *table, Arena *arena, TextList *names,
                                        Error *error);

/* ---- column_notes.c ---- */

/* What some rows hold in a column is one of these, or the digest of their only value. */
enum {
    VALUES_NONE = -3, /* there are no rows */
    VALUES_VARY = -2
};

typedef struct ColumnNote {
    const char *name;
    const char *image;  /* its column in the change table; empty if it is not captured */
    int64_t type;       /* a digest */
    int64_t expression; /* likewise, of a generated column */
    TypeKind kind;
    bool not_null;
    int64_t values;
} ColumnNote;

/* The columns of a table as they were when its triggers were made, in order. */
typedef struct ColumnNotes {
    ColumnNote *items;
    size_t count;
    const char *layout; /* stays the same for as long as no column can have been added, dropped or moved */
} ColumnNotes;

int64_t mariadb_text_digest(const char *text);
/* That digest as text. */
const char *mariadb_text_mark(const char *text, Arena *arena);
int64_t mariadb_merge_values(int64_t a, int64_t b);
const ColumnNote *mariadb_find_note(const ColumnNotes *notes, const char *name);
/* There are none where the change table is missing, or is one of release 1. */
MUST_CHECK bool mariadb_read_notes(Session *session, const Name *changes, Arena *arena, ColumnNotes *notes,
                                   Error *error);
/* `values` has an entry for each column of the table. */
MUST_CHECK bool mariadb_write_notes(Session *session, const Table *table, const Recording *recording,
                                    const int64_t *values, Arena *arena, Error *error);
/* `pruned` is a FROM clause and a WHERE clause for the changes that are about to be deleted. */
MUST_CHECK bool mariadb_note_pruned_values(Session *session, const Name *changes, const char *pruned,
                                           Error *error);
/*
 * A condition for the table's rows that no kept change has written. Without `key_images`, the change table's
 * columns for the key, it holds for no row once there is such a change.
 */
const char *mariadb_untouched(const Session *session, const Table *table, const Name *changes,
                              const TextList *key_images, Arena *arena);
/* Reads a few rows that meet the condition from both ends of the table. */
MUST_CHECK bool mariadb_sample_values(Session *session, const Table *table, const char *condition,
                                      Arena *arena, int64_t **values, Error *error);
/* Looks further for a value with another digest, but not through all of a large table. */
MUST_CHECK bool mariadb_find_other_value(Session *session, const Table *table, const char *condition,
                                         const Column *column, int64_t digest, Arena *arena, bool *found,
                                         Error *error);
/* Marks each column with its name in the notes. It marks none where it cannot tell a rename from a drop and
 * an add. */
MUST_CHECK bool mariadb_mark_columns(Session *session, const Name *changes, Arena *arena,
                                     TriggerLocation *location, Error *error);

/* ---- alterations.c ---- */

bool mariadb_examine(Session *session, Alteration *alteration, Arena *arena, Error *error);

/* ---- reshape.c ---- */

/* What `examine` has found out for `reshape`. */
struct ReshapePlan {
    Arena *arena;
    Table *changes;      /* the change table as it is */
    TextList key_images; /* its columns for the table's key; none unless it has them all */
    int64_t *values;     /* for the notes */
    bool needs_triggers;
    TriggerInstaller *installer; /* it holds the lock, if new triggers are needed */
    int64_t first_marker;        /* of an incomplete change; 0 if there is none */
};

/* By the column's present name. */
const AlteredColumn *mariadb_find_altered(const Alteration *alteration, const char *name);
/*
 * The end of `examine`, which judges the changes since the ALTER. Unless that finds a gap, the writers stay
 * locked out until `reshape` has replaced the triggers.
 */
MUST_CHECK bool mariadb_prepare_reshape(Session *session, Alteration *alteration, ReshapePlan *plan,
                                        Arena *arena, Error *error);
bool mariadb_reshape(Session *session, const Alteration *alteration, Error *error);

#endif
