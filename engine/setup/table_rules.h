/*
 * The table lists and options that 'dpr replicate' was given. They are stored with the set, so that Apply
 * can treat a new source table as the command would have. Notes about renamed, dropped and removed tables
 * are stored with them.
 */
#ifndef DPR_ENGINE_SETUP_TABLE_RULES_H
#define DPR_ENGINE_SETUP_TABLE_RULES_H

#include "engine/load/table_selection.h"
#include "engine/subscription.h"

/* The tables and options of one command. A set has one rule for each list of tables that it was given. */
typedef struct TableRule {
    TableSelection table_selection;
    Structure structure;
    bool history;
    bool data_only;
    bool before_images;
} TableRule;

typedef enum TableNote {
    NOTE_OLD_NAME,        /* a dropped or renamed source table, which a command may still name */
    NOTE_NEW_NAME,        /* a renamed source table, whose target may have kept the old name */
    NOTE_ORPHANED_TARGET, /* a target whose source was dropped; it is reloaded if that returns */
    NOTE_REMOVED_MEMBER,  /* a source table whose member the user has removed */
    NOTE_COUNT
} TableNote;

typedef struct TableRules {
    TableRule *items;
    size_t count;
    NameList notes[NOTE_COUNT];
} TableRules;

MUST_CHECK bool table_rules_read(const Subscription *subscription, Arena *arena, TableRules *table_rules,
                                 Error *error);

/* The next three functions lock the set's row, in the caller's transaction or in one of their own. */

/* Replaces all rules, and keeps the notes. */
MUST_CHECK bool table_rules_store(const Subscription *subscription, const TableRule *items, size_t count,
                                  Error *error);
/* Adds the note about the table, or removes it if `holds` is false. */
MUST_CHECK bool table_rules_set_note(const Subscription *subscription, TableNote note, const Name *table,
                                     bool holds, Error *error);
/* Notes that the user has removed the member, so that Apply does not add its source again as a new table. */
MUST_CHECK bool table_rules_note_removed(const Subscription *subscription, const Member *member,
                                         Error *error);

/*
 * Adds the rule in memory, replacing one with the same list of tables. Returns whether anything has changed.
 */
bool table_rules_put(TableRules *table_rules, const TableRule *rule, Arena *arena);
bool table_rules_has_note(const TableRules *table_rules, TableNote note, const Name *table);
/* Returns the entry of `tables`, such as TABLE=NEWNAME, that names the table without a wildcard; or NULL. */
const char *table_rules_find_entry(const Session *source, const TextList *tables, const Name *table,
                                   Arena *arena);
/*
 * Returns the newest rule that matches the table, or NULL. `elsewhere` says that the table is in another
 * database of the source's server.
 */
const TableRule *table_rules_find(const TableRules *table_rules, const Subscription *subscription,
                                  const Name *table, bool elsewhere, Arena *arena);
/* Does what table_selection_resolve() does, for one table that the rule matches. */
MUST_CHECK bool table_rules_route(const TableRule *rule, const Subscription *subscription, const Name *table,
                                  Arena *arena, SelectedTables *selected_tables, Error *error);
/* Gives the routes the rule's casts. A cast that matches none of these tables is no error. */
void table_rules_assign_casts(const TableRule *rule, const Session *source,
                              const SelectedTables *selected_tables, Arena *arena);

#endif
