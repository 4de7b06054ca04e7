/*
 * Change tables and units of work, as far as they are alike on every engine.
 *
 * A change table has the five columns below, then each captured column, then each one's before image. As in
 * IBM's, the ordinary columns of a delete hold the deleted row, and only an update fills the before images.
 */
#ifndef DPR_DIALECTS_CHANGES_H
#define DPR_DIALECTS_CHANGES_H

#include "dialects/session.h"

#define CHANGE_COLUMNS                                                                                       \
    "IBMSNAP_INTENTSEQ, IBMSNAP_UOWID, IBMSNAP_LOGMARKER, IBMSNAP_OPERATION, IBMSNAP_ORIGIN"

/* A condition that leaves out the placeholder row, which keeps a change table from being empty where the
 * engine needs that. */
#define IS_CHANGE "IBMSNAP_OPERATION IS NOT NULL"

/* The first of the synchpoints that a unit covers, where changes_are_counted(). */
#define FIRST_SYNCHPOINT "coalesce(IBMSNAP_FIRST_COMMITSEQ, IBMSNAP_COMMITSEQ)"

#define DEFAULT_PREFIX "X"

typedef enum Operation {
    OPERATION_INSERT = 'I',
    OPERATION_UPDATE = 'U',
    OPERATION_DELETE = 'D',
    OPERATION_TRUNCATE = 'T', /* every row is gone */
    OPERATION_GAP = 'G'       /* something happened that the trigger could not record */
} Operation;

typedef struct Horizons {
    const char *from;
    const char *to;
} Horizons;

/* The prefix stands in lower case before a name that is. */
const char *changes_before_name(const char *prefix, const char *column, Arena *arena);
/* The change table's columns for a column of the source. An image whose natural name is not free gets a
 * private one. `prefix` is NULL for the default. */
CapturedColumn changes_name_column(const Session *session, const Table *table, const Column *column,
                                   const char *prefix, Arena *arena);
/* By the source's name for it. NULL if it is not captured. */
const CapturedColumn *changes_column(const CapturedColumns *columns, const char *name);

/* Which of the change tables have rows between two horizons. */
MUST_CHECK bool changes_find(Session *session, const NameList *tables, Horizons horizons, Arena *arena,
                             NameList *changed, Error *error);
/* Whether the engine has CounterOps, and the server's control tables have the format that those need. */
bool changes_are_counted(const Session *session);
/* The number that such a server's horizon stands for. */
int64_t changes_horizon_number(const char *horizon);
/* A query for the units between two horizons, with the columns unit, at, first_seq, last_seq and changes. */
const char *changes_group(const Session *session, const NameList *changed, Horizons horizons, Arena *arena);
/* Gives the units between two horizons the synchpoints after `head`, in the order of their last changes.
 * `steps` gets how many synchpoints they take. */
MUST_CHECK bool changes_number(Session *session, const NameList *changed, Horizons horizons, int64_t head,
                               int64_t *steps, Error *error);
/* What follows FROM in order to read a range, ending in a WHERE clause. The changes are c, their units u. */
const char *changes_from(const Session *session, const Name *changes, Range range, Arena *arena);
/* The same for those that meet a condition on c alone. */
const char *changes_where(const Session *session, const Name *changes, Range range, const char *condition,
                          Arena *arena);
/* An `add_range` for an engine that can be told how to join. `join` is a format for the change table. */
void changes_add_joined(Sql *sql, const char *join, const Name *changes, Range range, const char *condition);

/* The query for the source's incarnation that this login may run. */
const char *changes_incarnation(const Session *session);

#endif
