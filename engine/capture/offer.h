/* What a registration offers to members: which columns, under which names, and the tables behind a view. */
#ifndef DPR_ENGINE_CAPTURE_OFFER_H
#define DPR_ENGINE_CAPTURE_OFFER_H

#include "catalog/source.h"

/*
 * The captured columns that the table still has, in the table's order, and then the record number where the
 * engine's own is captured. A source without triggers offers its columns under their own names, and `before`
 * is NULL.
 */
CapturedColumns offer_columns(const Session *source, const Table *table, const Registration *registration,
                              const Extension *extension, Arena *arena);
/* Every table that a registered view reads, through other views too. Each is registered with triggers. */
NameList offer_base_tables(const Extension *extension, Arena *arena);
/* One of IBM's own columns, in any letter case; NULL where the table lacks it. */
const Column *offer_find_overhead(const Table *table, const char *name);

/* The lists of IBMSNAP_REG_EXT. NULL is the empty list. */
const char *offer_pack_names(const Session *source, const TextList *names, Arena *arena);
TextList offer_unpack_names(const char *packed, Arena *arena);
const char *offer_pack_tables(const Session *source, const NameList *tables, Arena *arena);

#endif
