/*
 * Translates the expressions of a table for its copy on another engine: defaults, generated columns, checks
 * and indexes. What cannot be translated comes back with a reason, which table_design.h reports.
 */
#ifndef DPR_ENGINE_LOAD_TABLE_TRANSLATION_H
#define DPR_ENGINE_LOAD_TABLE_TRANSLATION_H

#include "dialects/translation.h"
#include "engine/write/write_set.h"

typedef struct TableTranslator {
    const WriteSet *write_set;
    const Mapping *mapping;
    const Table *from;   /* as it is described for the copy */
    const Table *design; /* has a column for each mapped one, except while defaults are translated */
    bool plain;          /* the target has refused the table with its expressions */
} TableTranslator;

/* Why the target gets no checks, case-blind keys or NOT NULL of a type; NULL if it may have them. */
const char *table_translation_why_unrestricted(const Mapping *mapping);

Translation table_translate_default(const TableTranslator *table, const Column *from, const Column *to);

/*
 * These two give a translation for each column of the design, and for each check of the source. That of a
 * column which is not generated is empty. They read the source's rows where those may break the expressions.
 */
MUST_CHECK bool table_translate_generated(const TableTranslator *table, Translation **columns, Error *error);
MUST_CHECK bool table_translate_checks(const TableTranslator *table, Translation **checks, Error *error);
/* A name for the source's check that no other check of the new table has. */
const char *table_translate_check_name(const TableTranslator *table, size_t position);

/* Replaces the expressions of `index`, which is a copy of `from` with its own terms. `sql` is not set. */
Translation table_translate_index(const TableTranslator *table, const Index *from, Index *index);
/*
 * Makes such a copy of a unique index ignore letter case where the source's does. `sql` is NULL if it has no
 * such column.
 */
Translation table_translate_case_blind(const TableTranslator *table, const Index *from, Index *index);

#endif
