/* The internal interface of trigger capture on MariaDB, by file. */
#ifndef DPR_DIALECTS_MARIADB_CAPTURE_H
#define DPR_DIALECTS_MARIADB_CAPTURE_H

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
    bool incomplete;           /* the changes that are logged now may lack columns */
    Sql sql;
} TriggerBody;

/* What the names of a capture's triggers and procedure start with. */
const char *mariadb_trigger_prefix(const Name *changes, Arena *arena);
/* A condition on information_schema.TRIGGERS that leaves out the triggers in copies of the database. */
const char *mariadb_is_original_trigger(const Session *session, const Name *changes, Arena *arena);
/* The label that each body starts with. It changes with the names of the indexes that the triggers use. */
const char *mariadb_trigger_label(const KeyActionList *actions, Arena *arena);
/* The type of a column's images in the change table. */
const char *mariadb_image_type(const Column *column);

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
const char *mariadb_body_differs(const TriggerBody *body, const char *a, const char *b, bool is_text);

void mariadb_body_begin(TriggerBody *body, const char *label);
/* Adds the statements that log a row of the captured table. */
void mariadb_body_row(TriggerBody *body, Operation operation, bool versioned);
const char *mariadb_body_finish(TriggerBody *body);

/* ---- capture_triggers.c ---- */

/* The procedure that opens the change table for its triggers. Nothing runs it. */
Name mariadb_procedure(const Session *session, const Name *changes, Arena *arena);
/*
 * Drops the object now if no transaction is open, and else after the commit: a transaction that has read it
 * holds its metadata lock.
 */
MUST_CHECK bool mariadb_drop_at_commit(Session *session, const Name *name, const char *drop, Error *error);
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

/* ---- shapes.c ---- */

bool mariadb_read_shapes(Session *session, const Capture *captures, size_t count, Arena *arena, Shape *shapes,
                         Error *error);
/* InnoDB's ids of the table and its partitions, which a TRUNCATE changes. */
MUST_CHECK bool mariadb_read_innodb_ids(Session *session, const Name *table, Arena *arena,
                                        const char **storage, Error *error);

#endif
