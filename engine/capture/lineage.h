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
    const char *collation; /* NULL if it has none of its own, or if release 1 stored the lineage */
    const char *mark;      /* the engine's own id for the column, or empty */
    bool doubtful;         /* it appeared when the engine could not tell a new column from a renamed one */
    const char *fill; /* the source's SQL for its value in the rows that are older than it; NULL if unknown */
    int64_t dropped;  /* of a dropped column: no later change has its value; 0 while that is not known */
} LineageColumn;

typedef struct Lineage {
    LineageColumn *items;
    size_t count;
    TextList rules; /* hashes of the table's constraints and generated columns */
    struct {
        LineageColumn *items;
        size_t count;
    } dropped; /* those whose values the change table still has */
} Lineage;

/*
 * The kinds of constraint and computed column. Each is identified by a list of columns, unless it says
 * otherwise.
 */
typedef enum Rule {
    RULE_NOT_NULL = 'N',
    RULE_GENERATED = 'G',
    RULE_EXPRESSION = 'E', /* see lineage_spell_generation() */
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
/* A history's packed lineage may carry a note that it has yet to be compared with its source. */
const char *lineage_add_note(const char *packed, Arena *arena);
bool lineage_has_note(const char *packed);
/* Whether the member's is the source's, apart from that note. */
bool lineage_is_current(const char *member, const char *source);
const LineageColumn *lineage_find(const Lineage *lineage, const char *name);
/* Among the dropped columns too. */
const LineageColumn *lineage_find_id(const Lineage *lineage, const char *id);
/* The change table's name for an image of a dropped column. */
const char *lineage_dropped_name(const Session *source, const LineageColumn *column, bool before,
                                 Arena *arena);
bool lineage_is_dropped_name(const char *name);
/* The table with the lineage's columns in the place of its own. They have only names and declared types. */
NEVER_NULL const Table *lineage_as_table(const Lineage *lineage, const Table *table, Arena *arena);
/* The column of `now` that was called `name` in `earlier`; NULL where it is gone. */
const LineageColumn *lineage_follow(const Lineage *earlier, const Lineage *now, const char *name);
/* Whether both lineages have these names, and for two different columns. */
bool lineage_differ(const Lineage *earlier, const char *was, const Lineage *now, const char *name);
/* The SQL without its layout and the quotes around names, which a rename may change. */
const char *lineage_plain_sql(const Session *session, const char *sql, Arena *arena);
/* All that decides a generated column's values. `names` has another name for each column, or is NULL. */
const char *lineage_spell_generation(const Session *source, const Table *table, const Column *column,
                                     const TextList *names, Arena *arena);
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
