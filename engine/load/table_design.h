/*
 * Designs a target table from its source: columns, defaults, indexes, foreign keys and checks. Whatever is
 * not carried over, or will behave differently, becomes a note. Nothing is created here.
 */
#ifndef DPR_ENGINE_LOAD_TABLE_DESIGN_H
#define DPR_ENGINE_LOAD_TABLE_DESIGN_H

#include "engine/write/write_set.h"

/* Fails where the target could not tell two columns apart, or a name is too long for it. Asks no server. */
MUST_CHECK bool table_design_check_names(const Mapping *mapping, Error *error);

/*
 * Sets the table write's table design and notes. `types` has one for each mapped column. A `plain` table has
 * no checks and no generated columns, for a target that could not read their expressions.
 */
MUST_CHECK bool table_design_make(const WriteSet *write_set, TableWrite *table_write, const Type *types,
                                  bool plain, Error *error);

/* A free name for an index of the table: `wanted`, or else one that starts with the table's name. */
MUST_CHECK bool table_design_name_index(Session *target, const Name *table, const char *wanted,
                                        const NameList *reserved, Arena *arena, const char **name,
                                        Error *error);

#endif
