/* Finds the rows of sqlite_master that concern a few names, without reading the others. */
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
    bool has_uncommitted_ddl;
    int64_t version;
    int64_t last_rowid;
    KeyMap names;
    Arena arena;
    struct {
        SchemaEntry *items;
        size_t count;
    } entries;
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

/* The session reports each statement that has succeeded, and each end of a transaction or savepoint. */
void schema_index_note_statement(SchemaIndex *index, const char *sql);
void schema_index_note_end(SchemaIndex *index, bool committed, bool is_outermost);
void schema_index_clear(SchemaIndex *index);

/* The session's own, from sharing.c. */
SchemaIndex *sqlite_schema_index(const Session *session);

#endif
