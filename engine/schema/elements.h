/*
 * Compares a target table with the one that a first load would create today, element by element. An element
 * is a default, a NOT NULL, an index or key, a check, or a foreign key. Elements are matched by what they do,
 * and not by their names. The indexes and range checks that dpr makes for its own use are no elements.
 */
#ifndef DPR_ENGINE_SCHEMA_ELEMENTS_H
#define DPR_ENGINE_SCHEMA_ELEMENTS_H

#include "engine/capture/lineage.h"
#include "engine/write/write_set.h"

/* In the order in which they are added. */
typedef enum ElementKind {
    ELEMENT_DEFAULT,
    ELEMENT_NOT_NULL,
    ELEMENT_INDEX,
    ELEMENT_CHECK,
    ELEMENT_FOREIGN_KEY
} ElementKind;

typedef struct Element {
    ElementKind kind;
    size_t position;   /* among the table's columns, indexes, checks or foreign keys */
    const char *name;  /* may be NULL */
    const char *label; /* for messages, as in "the index by_date" */
    bool restricts;    /* it can refuse a row */
    bool not_valid;    /* older rows may break it */
    bool optional;     /* of a wanted one: it is never added, and may be there or not */

    /* These texts are only compared. */
    const char *outline;        /* what it does, without the parentheses and casts that a server adds */
    const char *stored_outline; /* that of the other form which the target may give it */
    const char *operands;       /* only its columns and constants, where it has an expression; else NULL */
    const char *detail;         /* further SQL that only its own engine has; or NULL */
    const char *native;         /* all its SQL in full; NULL where the outline says everything */
} Element;

typedef struct Elements {
    Element *items;
    size_t count;
} Elements;

typedef struct TableMatch {
    const WriteSet *job;
    const Mapping *mapping; /* not bound */
    Arena *arena;
    Lineage lineage; /* if there is one, the texts of an element stay the same when a column is renamed */

    Table *wanted;
    Table *stored;  /* `wanted`, as the target would describe it */
    TextList notes; /* whole messages about what a first load would not carry */
    const SequencePairs *sequences;
    Elements wanted_elements;

    Table *present; /* NULL if the table is missing */
    Elements present_elements;
} TableMatch;

/* The tables that would be created together, in the order of the mappings. It holds nothing to free. */
NEVER_NULL WriteSet *table_match_job(const Context *ctx, Mappings mappings, Arena *arena);
/*
 * Designs one table of the job. `types` has one for each mapped column, or is NULL for the declared ones.
 * `lineage` is the source's, or NULL. The match has no present table yet.
 */
MUST_CHECK bool table_match_design(const WriteSet *job, size_t index, const Type *types, const char *lineage,
                                   TableMatch *match, Error *error);
/* Earlier pointers to present elements stay valid, but no longer describe the table. */
void table_match_set_present(TableMatch *match, Table *present);
/* Describes the target table, and sets it as the present one. */
MUST_CHECK bool table_match_describe(TableMatch *match, Error *error);
/* What stands for a column of the target in the texts of elements. */
const char *table_match_column_key(const TableMatch *match, const char *name);
/* The elements of the source's own table. */
Elements table_match_source_elements(const Mapping *mapping, Arena *arena);

/* Whether `present` is a name that dpr, or the server, gives to something that was to be called `wanted`. */
bool element_names_agree(const TableMatch *match, const char *wanted, const char *present);
bool element_matches(const TableMatch *match, const Element *wanted, const Element *present);
/* The present element that matches, and a valid one if there are several; or NULL. */
const Element *element_find_present(const TableMatch *match, const Element *wanted);
/* Whether it is to be added: nothing matches it, or only something that is not valid yet. */
bool element_is_missing(const TableMatch *match, const Element *wanted);
bool element_is_wanted(const TableMatch *match, const Element *present);
/* The present default of the column that the wanted default is for; or NULL. */
const Element *element_find_other_default(const TableMatch *match, const Element *wanted);

/* `revised` is a revision of the present table. To drop several elements, start with the last. */
void element_drop(const Element *present, Table *revised);
/* An index gets a name that is neither in use nor `reserved`, or one that is `freed`. */
MUST_CHECK bool element_add(const TableMatch *match, const Element *wanted, const NameList *reserved,
                            const NameList *freed, Table *revised, Error *error);
/* Whether the column has its source's unlimited type, where the target needs a limit for a key on it. */
bool table_match_is_too_long(const TableMatch *match, const Column *present);
/* Gives the revised column the type of `wanted`. Its range check goes, since that is for the old type. */
void table_match_retype(const TableMatch *match, const Column *wanted, Table *revised);

#endif
