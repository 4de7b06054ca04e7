/*
 * What the target's foreign keys mean for a write: the order of the tables, the rows that their actions
 * change, and the rows whose parent is missing.
 */
#ifndef DPR_ENGINE_WRITE_FOREIGN_KEYS_H
#define DPR_ENGINE_WRITE_FOREIGN_KEYS_H

#include "engine/write/write_set.h"

/* ---- The order of tables ---- */

/* One table, or the tables of a cycle of foreign keys. */
typedef struct TableGroup {
    TableWrites writes;
    bool cyclic; /* also true for one table that refers to itself */
} TableGroup;

typedef struct TableGroups {
    TableGroup *items;
    size_t count;
} TableGroups;

typedef struct ConnectedTables {
    TableWrites *items;
    size_t count;
} ConnectedTables;

/* Parents come before their children. Every table write must be bound. */
TableGroups foreign_keys_order(const TableWrites *writes, Arena *arena);
/* Splits the tables into sets with no foreign key between them, so that each set can be written by itself. */
ConnectedTables foreign_keys_connected_tables(const TableWrites *writes, Arena *arena);

/*
 * Side effects are rows that the target changes by itself: those that a foreign key's action reaches, and
 * those that are overwritten because the target treats two keys as one. The write set must have a change of
 * its own for each. Otherwise the target would silently come to differ from the source, as when the source
 * does not enforce the foreign key.
 */

/* Call these before the rows are deleted, or are updated in `columns`. */
MUST_CHECK bool side_effects_watch_delete(Writer *writer, const TableWrite *table_write, const Rows *rows,
                                          Error *error);
MUST_CHECK bool side_effects_watch_update(Writer *writer, const TableWrite *table_write, const Rows *rows,
                                          const TextList *columns, Error *error);
MUST_CHECK bool side_effects_add_overwritten(Writer *writer, const TableWrite *table_write,
                                             const Value *old_row, const Value *new_row, Error *error);

/* Fails for the first side effect that the write set has no change for. Then it forgets them all. */
MUST_CHECK bool side_effects_check(Writer *writer, Error *error);
void side_effects_forget(Writer *writer);

/*
 * Orphans are rows that refer to a row which the target lacks, such as one that was skipped. With
 * --skip-bad-rows they are looked for before the write, because the server would report a deferred foreign
 * key only at the commit, and name no row.
 */

/* Gives each table write that skips rows its `parents`. All must be bound. */
void orphans_prepare(const WriteSet *write_set);
/* Moves the orphans from `rows` to the table write's rejects. Each row starts with an after image. */
MUST_CHECK bool orphans_drop(const Writer *writer, const TableWrite *table_write, Rows *rows, Error *error);

#endif
