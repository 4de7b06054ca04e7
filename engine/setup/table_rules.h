/* What 'dpr replicate' was asked for, kept with its set so that any Apply can go on in the same way. */
#ifndef DPR_ENGINE_SETUP_TABLE_RULES_H
#define DPR_ENGINE_SETUP_TABLE_RULES_H

#include "engine/load/table_selection.h"
#include "engine/subscription.h"

/* One command's choice of tables. A set has one for each list of tables that it was given. */
typedef struct TableRule {
    Choice choice;
    Structure structure;
    bool history;
    bool data_only;
} TableRule;

typedef enum Note {
    NOTE_FORMER,   /* a source table that was dropped or renamed, and that a command may still name */
    NOTE_MOVED,    /* the new name of one, whose target may have kept the old */
    NOTE_LEFT,     /* a target whose source was dropped. Its rows may be replaced when that is back */
    NOTE_WITHHELD, /* a source table whose member was removed by hand */
    NOTES
} Note;

typedef struct TableRules {
    TableRule *items;
    size_t count;
    NameList notes[NOTES];
} TableRules;

MUST_CHECK bool table_rules_read(const Subscription *subscription, Arena *arena, TableRules *table_rules,
                                 Error *error);
/* These two lock the set's row, in a transaction that may be the caller's. The first replaces all table
 * rules, and keeps the notes. */
MUST_CHECK bool table_rules_store(const Subscription *subscription, const TableRule *items, size_t count,
                                  Error *error);
MUST_CHECK bool table_rules_note(const Subscription *subscription, Note note, const Name *table, bool holds,
                                 Error *error);
/* For a member that is removed by hand, so that Apply does not take its table for a new one. */
MUST_CHECK bool table_rules_withhold(const Subscription *subscription, const Member *member, Error *error);

/* Puts the table rule in the place of the one with the same tables. Returns whether that has changed
 * anything.
 */
bool table_rules_amend(TableRules *table_rules, const TableRule *table_rule, Arena *arena);
bool table_rules_has_note(const TableRules *table_rules, Note note, const Name *table);

/* The entry of the list of tables, as in TABLE=NEWNAME, that names this one and is no glob; or NULL. */
const char *table_rules_find_entry(const Session *source, const TextList *tables, const Name *table,
                                   Arena *arena);
/* The newest table rule that takes the table; or NULL. `elsewhere` says that it is in another database. */
const TableRule *table_rules_find(const TableRules *table_rules, const Subscription *subscription,
                                  const Name *table, bool elsewhere, Arena *arena);
/* As routes_choose(), for one table that the table rule takes. */
MUST_CHECK bool table_rules_route(const TableRule *table_rule, const Subscription *subscription,
                                  const Name *table, Arena *arena, RouteList *routes, Error *error);
/* The table rule's casts, of which none need be for these tables. */
void table_rules_cast(const TableRule *table_rule, const Session *source, const RouteList *routes,
                      Arena *arena);

#endif
