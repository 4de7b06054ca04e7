/* Reads and adds the rows of sqlite_master that concern a few names, without reading the others. */
#ifndef DPR_DIALECTS_SQLITE_SCHEMA_INDEX_H
#define DPR_DIALECTS_SQLITE_SCHEMA_INDEX_H

#include "base/keymap.h"
#include "dialects/session.h"

typedef struct SchemaEntry SchemaEntry;

/* A zeroed one is empty, and is built by the next query. */
typedef struct SchemaIndex {
    bool is_built;
    bool lacks_new_rows;
    bool has_dropped;
    int64_t version;
    int64_t last_rowid;
    KeyMap names;
    Arena arena;
    struct {
        SchemaEntry *items;
        size_t count;
    } entries;
    /* These outlast schema_index_clear(). */
    struct {
        bool has_uncommitted_ddl;
        bool has_new_version; /* the open transaction has surely changed it */
        bool has_unread_triggers;
    } connection;
} SchemaIndex;

/*
 * As session_query(), for a SELECT from sqlite_master that needs only these rows: the objects that have one
 * of the names, or that name plus a suffix that starts with $; the indexes and triggers of those tables; and
 * the tables that refer to them.
 */
MUST_CHECK bool schema_index_query(Session *session, const TextList *names, Arena *arena, Rows *rows,
                                   Error *error, const char *format, ...);
#define SCHEMA_NAMES(...)                                                                                    \
    (&(TextList){(const char *[]){__VA_ARGS__}, sizeof((const char *[]){__VA_ARGS__}) / sizeof(const char *)})

/* The session sends every statement through the first, and reports each end of a transaction or savepoint. */
MUST_CHECK bool schema_index_send(Session *session, const Statement *statement, bool has_idle_lock,
                                  Result **result, Error *error);
void schema_index_note_end(SchemaIndex *index, bool committed, bool is_outermost);
/* Has the connection read the triggers whose rows it has inserted. It must, before it writes to a user's
 * table. */
MUST_CHECK bool schema_index_read_triggers(Session *session, Error *error);
void schema_index_clear(SchemaIndex *index);

/* The session's own, from sharing.c. */
SchemaIndex *sqlite_schema_index(const Session *session);

#endif
