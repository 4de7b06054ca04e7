/* Follows source tables that are renamed, dropped or created. Each step can be taken again after a kill. */
#ifndef DPR_ENGINE_SCHEMA_FOLLOW_TABLES_H
#define DPR_ENGINE_SCHEMA_FOLLOW_TABLES_H

#include "engine/setup/table_rules.h"

/* A member whose source is not where it was. */
typedef struct MissingTable {
    const Member *member;
    Name registered; /* under which its registration stands */
    Name now;        /* without a name where the table is gone */
} MissingTable;

/* How a set's members differ from the source's tables. */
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
    NameList new_tables; /* that the table rules takes; not looked for while there are missing tables */
} TableChanges;

/* Writes nothing. */
MUST_CHECK bool table_changes_find(Subscription *subscription, Arena *arena, TableChanges *found,
                                   Error *error);
const TableRule *table_changes_find_table_rule(const TableChanges *found, const Name *table);
/* A text that stays the same for as long as the findings do. */
const char *table_changes_signature(const TableChanges *found);

/* missing tables.c: fails with MSG_MEMBER_OUTDATED for a member that dpr does not change by itself. */
MUST_CHECK bool missing_tables_follow(const TableChanges *found, Error *error);
/* For 'dpr member alter': has the member read its source under its new name, if it has one. */
MUST_CHECK bool missing_table_follow_rename(Subscription *subscription, const Name *target, Error *error);

/* new tables.c: a table that cannot be taken is a warning, and holds no other up. `taken` counts the others.
 */
MUST_CHECK bool new_tables_add(const TableChanges *found, size_t *taken, Error *error);

#endif
