/* The order of tables by the target's foreign keys. */
#ifndef DPR_ENGINE_WRITE_FOREIGN_KEYS_H
#define DPR_ENGINE_WRITE_FOREIGN_KEYS_H

#include "engine/write/write_set.h"

/* One table, or the tables of a cycle of foreign keys. */
typedef struct TableGroup {
    TableWrites writes;
    bool cyclic; /* also one table that refers to itself */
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
/* The sets of tables that foreign keys tie together. What is written to one cannot trouble another. */
ConnectedTables foreign_keys_connected_tables(const TableWrites *writes, Arena *arena);

/*
 * Watches for rows that the target changes unasked: those that a foreign key's action reaches, and those that
 * are overwritten because the target takes two keys for one. Each must be accounted for by the write set's
 * own changes. Otherwise the target would come to differ from the source without a word, as when the source
 * does not enforce the foreign key.
 */

/* Call these before the rows are deleted, or are updated in `columns`. */
MUST_CHECK bool side_effects_watch_delete(Writer *writer, const TableWrite *table_write, const Rows *rows,
                                          Error *error);
MUST_CHECK bool side_effects_watch_update(Writer *writer, const TableWrite *table_write, const Rows *rows,
                                          const TextList *columns, Error *error);
MUST_CHECK bool side_effects_add_overwritten(Writer *writer, const TableWrite *table_write,
                                             const Value *old_row, const Value *new_row, Error *error);

/* Fails for the first that is not accounted for, and forgets them all. */
MUST_CHECK bool side_effects_check(Writer *writer, Error *error);
void side_effects_forget(Writer *writer);

/*
 * Under --skip-bad-rows: finds the rows that refer to one which the target lacks, such as one that was
 * skipped. The server would say so only at the commit where it defers the foreign key, and then name no row.
 */

/* Gives each table write that skips rows its `parents`. All must be bound. */
void orphans_prepare(const WriteSet *write_set);
/* Takes them out of the rows, each of which starts with an after image, and rejects them. */
MUST_CHECK bool orphans_drop(const Writer *writer, const TableWrite *table_write, Rows *rows, Error *error);

#endif
