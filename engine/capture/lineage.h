/*
 * Which of a table's columns are the same ones as before, whatever they are called now.
 *
 * A registration gives each column an id that outlasts renames and renewals. Each member keeps a copy of the
 * lineage that it was last made to fit, so it can tell what has happened since, whoever has renewed the
 * triggers and however often.
 */
#ifndef DPR_ENGINE_CAPTURE_LINEAGE_H
#define DPR_ENGINE_CAPTURE_LINEAGE_H

#include "catalog/source.h"

typedef struct LineageColumn {
    const char *id;
    const char *name;
    const char *declared;
    const char *mark; /* as in TriggerLocation, or empty */
    bool doubtful;    /* it came when the engine could not tell a new column from a renamed one */
} LineageColumn;

typedef struct Lineage {
    LineageColumn *items;
    size_t count;
    TextList rules; /* hashes */
} Lineage;

/* What the table forbade or computed. The subject is a list of columns, unless it says otherwise. */
typedef enum Rule {
    RULE_NOT_NULL = 'N',
    RULE_GENERATED = 'G',
    RULE_EXPRESSION = 'E', /* the plain SQL of a generated column, with the functions that it calls */
    RULE_UNIQUE = 'U',
    RULE_UNIQUE_INDEX = 'I', /* its name in lower case, where it is partial or on expressions */
    RULE_FOREIGN_KEY = 'F',
    RULE_CHECK = 'C',    /* its plain SQL */
    RULE_PROPERTY = 'P', /* the plain SQL of one that can be undone */
    RULE_TYPE = 'T'      /* the definition of one of the user's */
} Rule;

/* NULL, or a damaged text, is the empty lineage. */
Lineage lineage_unpack(const char *packed, Arena *arena);
const char *lineage_pack(const Lineage *lineage, Arena *arena);
const LineageColumn *lineage_find(const Lineage *lineage, const char *name);
/* What has become of an earlier lineage's column; NULL where it is gone. */
const LineageColumn *lineage_follow(const Lineage *earlier, const Lineage *now, const char *name);
/* Without its layout and the quotes around names, which a rename may change. */
const char *lineage_plain_sql(const Session *session, const char *sql, Arena *arena);
bool lineage_has_rule(const Lineage *lineage, Rule rule, const TextList *subject);

/* The lineage of the table as it is now, after `packed`. Call it while the old triggers still stand. */
MUST_CHECK bool lineage_trace(Session *source, const Name *changes, const Table *table, const char *packed,
                              Arena *arena, Lineage *lineage, Error *error);
/* Takes the marks from the triggers that the table has now. */
MUST_CHECK bool lineage_mark(Session *source, const Name *changes, const Table *table, Arena *arena,
                             Lineage *lineage, Error *error);
/* The table that has this capture's triggers. Its name is NULL where none has, or the engine cannot tell. */
MUST_CHECK bool lineage_locate(Session *source, const Name *changes, Arena *arena, TriggerLocation *location,
                               Error *error);

#endif
