/*
 * Lists how target tables differ from those that a first load would create today, each time with the SQL that
 * closes the difference. It writes nothing.
 */
#ifndef DPR_ENGINE_SCHEMA_DIFFERENCES_H
#define DPR_ENGINE_SCHEMA_DIFFERENCES_H

#include "engine/mapping/member_plan.h"

typedef enum SchemaState {
    SCHEMA_MISSING, /* only the source has it */
    SCHEMA_EXTRA,
    SCHEMA_DIFFERENT
} SchemaState;

typedef struct SchemaDifference {
    const Session *target;
    const char *table;
    const char
        *object; /* "table", "column", "type", "default", "not null", "index", "check" or "foreign key" */
    SchemaState state;
    const char *text; /* a sentence without its subject, the table, as in "lacks the index by_date" */
    TextList sql;     /* empty where dpr cannot alter the target */
    bool needs_rows;  /* the SQL would fail until the rows have values, and later SQL does not rely on it */
} SchemaDifference;

/* The differences are in the order in which their SQL must run. It all lives in the context's arena. */
typedef struct SchemaDifferences {
    /* Without this, no row is read to learn which type a column gets, or whether a check holds. */
    bool reads_rows;
    SchemaDifference *items;
    size_t count;
    size_t tables;  /* how many were compared */
    TextList notes; /* whole messages about what dpr does not carry. These are no differences. */
} SchemaDifferences;

/*
 * Compares tables that would be loaded together. Each mapping's `to` is its target, which may lack columns,
 * or NULL. Unless its `creation` is CREATION_FULL, only the mapped columns and their types are compared.
 */
MUST_CHECK bool schema_differences_find(Context *ctx, Mappings mappings, bool is_replicated,
                                        SchemaDifferences *differences, Error *error);
/* Compares the members of a set whose servers are open: those with these targets, or all for NULL. */
MUST_CHECK bool schema_differences_of_set(const Subscription *subscription, const NameList *chosen,
                                          SchemaDifferences *differences, Error *error);
/* The command that prints the differences of the set with their SQL. */
const char *schema_differences_command(const Subscription *subscription, Arena *arena);

#endif
