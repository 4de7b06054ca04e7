/*
 * A lineage tells which of a table's columns are the same as before, whatever they are called now.
 *
 * A registration gives each column an id that survives renames and renewals. Each member keeps a copy of the
 * lineage that its target was last adapted to. So it can tell what has happened since, whoever has renewed
 * the triggers and however often.
 */
#ifndef DPR_ENGINE_CAPTURE_LINEAGE_H
#define DPR_ENGINE_CAPTURE_LINEAGE_H

#include "catalog/source.h"

typedef struct LineageColumn {
    const char *id;
    const char *name;
    const char *declared;
    const char *mark; /* the engine's own id for the column, or empty */
    bool doubtful;    /* it appeared when the engine could not tell a new column from a renamed one */
} LineageColumn;

typedef struct Lineage {
    LineageColumn *items;
    size_t count;
    TextList rules; /* hashes of the table's constraints and generated columns */
} Lineage;

/*
 * The kinds of constraint and computed column. Each is identified by a list of columns, unless it says
 * otherwise.
 */
typedef enum Rule {
    RULE_NOT_NULL = 'N',
    RULE_GENERATED = 'G',
    RULE_EXPRESSION = 'E', /* the plain SQL of a generated column, with the functions that it calls */
    RULE_UNIQUE = 'U',
    RULE_UNIQUE_INDEX = 'I', /* its name in lower case, where it is partial or on expressions */
    RULE_FOREIGN_KEY = 'F',
    RULE_CHECK = 'C',    /* its plain SQL */
    RULE_PROPERTY = 'P', /* the plain SQL of a table property that can be undone */
    RULE_TYPE = 'T'      /* the definition of a user-defined type */
} Rule;

/* NULL, or a damaged text, is the empty lineage. */
Lineage lineage_unpack(const char *packed, Arena *arena);
const char *lineage_pack(const Lineage *lineage, Arena *arena);
const LineageColumn *lineage_find(const Lineage *lineage, const char *name);
/* The column of `now` that was called `name` in `earlier`; NULL where it is gone. */
const LineageColumn *lineage_follow(const Lineage *earlier, const Lineage *now, const char *name);
/* The SQL without its layout and the quotes around names, which a rename may change. */
const char *lineage_plain_sql(const Session *session, const char *sql, Arena *arena);
bool lineage_has_rule(const Lineage *lineage, Rule rule, const TextList *identity);

/* The table's current lineage, continuing the one in `packed`. Call it while the old triggers still exist. */
MUST_CHECK bool lineage_trace(Session *source, const Name *changes, const Table *table, const char *packed,
                              Arena *arena, Lineage *lineage, Error *error);
/* Sets the columns' marks from the table's current triggers. */
MUST_CHECK bool lineage_mark(Session *source, const Name *changes, const Table *table, Arena *arena,
                             Lineage *lineage, Error *error);
/* The table that has this capture's triggers. Its name is NULL where none has, or the engine cannot tell. */
MUST_CHECK bool lineage_locate(Session *source, const Name *changes, Arena *arena, TriggerLocation *location,
                               Error *error);

#endif
