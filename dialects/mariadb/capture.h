/* What the files that capture MariaDB tables share. */
#ifndef DPR_DIALECTS_MARIADB_CAPTURE_H
#define DPR_DIALECTS_MARIADB_CAPTURE_H

#include "dialects/changes.h"
#include "dialects/mariadb/mariadb.h"

/* For a gap marker, which needs no order and must be written even if the sequence is gone. The top byte of
 * uuid_short() is the server's id. */
#define MARIADB_CLOCK_NUMBER "(uuid_short() & 0xFFFFFFFFFFFFFF)"
#define MARIADB_UNITS_INDEX "units"
/*
 * A format for the change table. With unique_checks and foreign_key_checks off, InnoDB takes an insert into
 * an empty table for a bulk load: it locks the table, and any later error rolls back the writer's whole
 * transaction. So every change table keeps one row, which belongs to no unit.
 */
#define MARIADB_ADD_PLACEHOLDER "INSERT IGNORE INTO %T (IBMSNAP_INTENTSEQ, IBMSNAP_UOWID) VALUES (0, 0)"

/* ---- ancestry.c ---- */

/* The foreign keys of the databases that have been asked for. */
typedef struct KeyCache {
    TextList schemas;
    ForeignKeyList keys;
} KeyCache;

/* A foreign key's action for a delete of its parent, or else for an update. */
typedef struct Hop {
    ForeignKey key;
    bool on_delete;
} Hop;

typedef struct HopList {
    Hop *items;
    size_t count;
} HopList;

/* Every action that changes rows of the table, or leads to one that does. */
MUST_CHECK bool mariadb_find_hops(Session *session, const Name *table, KeyCache *cache, Arena *arena,
                                  HopList *hops, Error *error);
/* Whether what `first` does to its child sets off `second`. */
bool mariadb_hop_leads_to(const Hop *first, const Hop *second);
Action mariadb_hop_action(const Hop *hop);

/* ---- change_numbers.c ---- */

Name mariadb_sequence(const Session *session);
/* An expression for the next change's number, as a trigger in this database writes it; NULL for any other. */
const char *mariadb_next_number(const Session *session, const char *schema, Arena *arena);
MUST_CHECK bool mariadb_create_sequence(Session *session, Session *aside, Error *error);
/* Drops it unless the triggers of another change table use it. */
MUST_CHECK bool mariadb_release_sequence(Session *session, const Name *changes, Arena *arena, Error *error);
/* For changes that the triggers of release 1 have numbered. The change table must be locked. */
MUST_CHECK bool mariadb_reorder_clock_numbers(Session *session, const Name *changes, Error *error);

/* ---- replication.c ---- */

/* `time` is the server's, in microseconds, from before the counters were read. */
MUST_CHECK bool mariadb_read_activity(Session *session, Arena *arena, ServerActivity *activity, int64_t *time,
                                      Error *error);
MUST_CHECK bool mariadb_check_not_replica(Session *session, const Name *table, Arena *arena, Error *error);

/* ---- triggers.c ---- */

/* One trigger's body in the making. */
typedef struct Body {
    const Session *session;
    Arena *arena;
    const Table *table;
    const Recording *recording;
    const Name *host; /* the table that the trigger is on */
    Sql sql;
} Body;

/* Without its database where that is the trigger's own, so that a copy of the database never writes to this
 * one. */
const char *mariadb_body_table(const Body *body, const Name *name);
/* "INSERT ... SELECT ...", up to where FROM would stand. `before` is NULL but for an update. */
void mariadb_body_log(Body *body, Operation operation, const TextList *after, const TextList *before);
void mariadb_body_gap(Body *body, const char *number);
/* A condition for "these two values of the column differ in their bytes". */
const char *mariadb_body_differs(const Body *body, const char *a, const char *b, bool is_text);

/* What the names of a capture's triggers start with. */
const char *mariadb_trigger_prefix(const Name *changes, Arena *arena);
/* At once outside a transaction. One inside may have read the object, and then holds it until it ends. */
MUST_CHECK bool mariadb_drop_at_commit(Session *session, const Name *name, const char *drop, Error *error);
bool mariadb_check_capture(Session *session, const Table *table, Error *error);
bool mariadb_install(Session *session, const Table *table, const Recording *recording, Error *error);
bool mariadb_alter(Session *session, const Table *table, const Recording *old, const Recording *now,
                   Error *error);
bool mariadb_remove(Session *session, const Name *changes, Error *error);

/* ---- cascades.c ---- */

/* Logs what the host's delete or update is about to do to the table, under a gap marker whose number it
 * leaves in the variable. */
void mariadb_body_cascades(Body *body, const HopList *hops, bool on_delete, const char *variable);

/* ---- shapes.c ---- */

bool mariadb_read_shapes(Session *session, const Capture *captures, size_t count, Arena *arena, Shape *shapes,
                         Error *error);
/* A text that a TRUNCATE changes. */
MUST_CHECK bool mariadb_read_storage(Session *session, const Name *table, Arena *arena, const char **storage,
                                     Error *error);

#endif
