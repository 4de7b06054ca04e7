/*
 * Notices source tables that were created, renamed or dropped, and changes the set to match.
 *
 * follow_tables_find() compares the source's list of tables with the set's members and table rules. The
 * other functions act on what it has found, and each can be repeated after a kill.
 */
#ifndef DPR_ENGINE_SCHEMA_FOLLOW_TABLES_H
#define DPR_ENGINE_SCHEMA_FOLLOW_TABLES_H

#include "engine/setup/table_rules.h"

/* A member whose source table was renamed or dropped. */
typedef struct MissingTable {
    const Member *member;
    Name registered; /* the name in its registration */
    Name now;        /* its new name; empty if the table was dropped */
} MissingTable;

/* How the source's tables differ from a set's members. */
typedef struct TableChanges {
    Subscription *subscription;
    Arena *arena;
    TableRules table_rules;
    Members members;
    Registrations registrations;
    Listing listing;
    struct {
        MissingTable *items;
        size_t count;
    } missing_tables;
    NameList new_tables; /* those that match a table rule; empty while there are missing tables */
} TableChanges;

/* Finds the new and the missing tables. It writes nothing. */
MUST_CHECK bool follow_tables_find(Subscription *subscription, Arena *arena, TableChanges *found,
                                   Error *error);
/* Returns a text that changes only when the findings do. */
const char *follow_tables_signature(const TableChanges *found);

/*
 * Adds a member for each new table, and adds their number to `added`. A table that cannot be replicated is a
 * warning, and does not hold up the others.
 */
MUST_CHECK bool follow_tables_add_new(const TableChanges *found, size_t *added, Error *error);
/*
 * Renames or removes the members of the missing tables. Fails with MSG_MEMBER_OUTDATED for a member that dpr
 * does not change by itself.
 */
MUST_CHECK bool follow_tables_missing(const TableChanges *found, Error *error);
/* If the source of the member with this target was renamed, points the member at the new name. */
MUST_CHECK bool follow_tables_rename_source(Subscription *subscription, const Name *target, Error *error);

#endif
