/* Which tables an everyday command works on, and where each goes. Nothing is written. */
#ifndef DPR_ENGINE_LOAD_TABLE_SELECTION_H
#define DPR_ENGINE_LOAD_TABLE_SELECTION_H

#include "engine/write/write_set.h"

/* An option that a replication keeps as it is, unless it is given. */
typedef enum OptionState {
    OPTION_NOT_GIVEN,
    OPTION_OFF,
    OPTION_ON
} OptionState;

typedef struct TableSelection {
    const char *source;
    const char *target;
    TextList tables; /* names, globs and TABLE=NEWNAME; empty for all */
    TextList excluded;
    const char *into; /* a schema, or NULL */
    bool lower_names;
    const char *where; /* the source's SQL, for each of the tables; or NULL */
    TextList columns;  /* of each of the tables; empty for all */
    const char *tag;   /* COLUMN=VALUE, or NULL */
    const char *query; /* the source's SQL, in the place of tables; or NULL */
    const char *query_target;
    TextList key;     /* by the source's names; empty for each table's own */
    TextList casts;   /* as typed */
    TextList renames; /* of columns, as typed */
    OptionState zero_dates;
    OptionState skips;
    TriggerMode target_triggers; /* or unset */
    const char *skipped_file;    /* see skip file.h; or NULL */
} TableSelection;

typedef struct SelectedTable {
    const Table *from;
    Name target;
    const char *where;
    TextList columns; /* as the source spells them; empty for all */
    Tag tag;
    bool named;           /* by the user, as opposed to matched */
    const char *subquery; /* of a query, for which `from` is made up; else NULL */
    TextList key;         /* as the source spells it; empty where it is dpr's choice */
    const Type *casts;    /* for each column of `from`; NULL without --cast */
    const char **names; /* at the target, for each column of `from` that gets another; NULL where none does */
    bool zero_dates;
    bool skips;
} SelectedTable;

typedef struct SelectedTables {
    SelectedTable *items;
    size_t count;
} SelectedTables;

/* Of a table, with or without its schema, and in any letter case. */
bool table_selection_glob_matches(const Session *source, const char *glob, const Name *name, Arena *arena);

/* Likewise for TABLE.COLUMN. */
bool routes_glob_matches_column(const Session *source, const char *glob, const Name *table,
                                const char *column, Arena *arena);

/* Refuses two tables that would get one name. `summary`, which may be NULL, gets a note of what "all" leaves
 * out. */
MUST_CHECK bool table_selection_resolve(Session *source, Session *target,
                                        const TableSelection *table_selection, Arena *arena,
                                        SelectedTables *selected_tables, Summary *summary, Error *error);

/* Where all tables are chosen, carries the sequences that belong to none. `notes` gets whole messages. */
MUST_CHECK bool table_selection_carry_sequences(Session *source, Session *target,
                                                const TableSelection *table_selection,
                                                const SelectedTables *selected_tables, bool data_only,
                                                Arena *arena, TextList *notes, Error *error);

/*
 * A mapping of all columns, bound to the target table where that exists. Its key is the source's, else
 * the target's; `by_target_key` turns that round, and takes the source's only where the target enforces it
 * too.
 */
MUST_CHECK bool table_selection_make_mapping(Session *source, Session *target, const SelectedTable *selected,
                                             bool lower_names, bool by_target_key, Arena *arena,
                                             Mapping **mapping, Error *error);

/* What to do about a target table that exists, or does not. */
typedef struct TargetRules {
    bool may_have_rows;
    bool data_only;
    const char *options; /* that would allow rows, for the message */
} TargetRules;

MUST_CHECK bool table_selection_check_target(const Mapping *mapping, TargetRules rules, Error *error);
/* Only whether a table that exists may have the rows that it has, and can keep slices apart. */
MUST_CHECK bool table_selection_check_rows(const Mapping *mapping, TargetRules rules, Error *error);

/* Which columns the rules of --cast are for. */

/*
 * Gives each route its `casts`. A rule for a column goes before one for a type, and else the later before the
 * earlier. Fails for a rule that is malformed, or is for no column of any route.
 */
MUST_CHECK bool table_selection_assign_casts(const Session *source, const TextList *rules,
                                             const SelectedTables *selected_tables, Arena *arena,
                                             Error *error);

/* The rules of --rename, TABLE.COLUMN=NAME, which give columns other names at the target. */

/* Fails for a rule that is malformed, or is for no column of these tables. With NULL, only for the first. */
MUST_CHECK bool table_selection_check_renames(const Session *source, const TextList *rules,
                                              const SelectedTables *selected_tables, Arena *arena,
                                              Error *error);
/* By the last rule that is for the column; NULL where none is. */
const char *table_selection_find_rename(const Session *source, const Session *target, const TextList *rules,
                                        const Name *table, const char *column, Arena *arena);
void table_selection_assign_renames(const Session *source, const Session *target, const TextList *rules,
                                    const SelectedTables *selected_tables, Arena *arena);

/* The result of a user's query, in the place of a source table. */

/* Gives the route, whose target is set, its source and its frame. Reads no rows. */
MUST_CHECK bool query_describe(Session *source, const char *sql, Arena *arena, SelectedTable *selected,
                               Error *error);

#endif
