/*
 * Works out which tables 'dpr copy', 'dpr replicate' and 'dpr verify' work on, and the target name, key,
 * casts and column names of each. Nothing is written to a server.
 */
#ifndef DPR_ENGINE_LOAD_TABLE_SELECTION_H
#define DPR_ENGINE_LOAD_TABLE_SELECTION_H

#include "engine/write/write_set.h"

/* An option that a replication keeps as it is, unless it is given. */
typedef enum OptionState {
    OPTION_NOT_GIVEN,
    OPTION_OFF,
    OPTION_ON
} OptionState;

/* The command's options that select tables and columns, as the user gave them. */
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
    const char *skipped_file;    /* see skip_file.h; or NULL */
} TableSelection;

/* One source table or query, and where its rows go. */
typedef struct SelectedTable {
    const Table *from;
    Name target;
    const char *where;
    TextList columns; /* as the source spells them; empty for all */
    Tag tag;
    bool named;           /* the user named it; it was not matched by a glob */
    const char *subquery; /* the user's query, whose result `from` describes; or NULL */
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

/* Whether the glob matches the table, with or without its schema, and in any letter case. */
bool table_selection_glob_matches(const Session *source, const char *glob, const Name *name, Arena *arena);

/* Lists the selected tables, and fails if two would get one name. `summary`, which may be NULL, gets notes of
 * the objects that are left out. */
MUST_CHECK bool table_selection_resolve(Session *source, Session *target,
                                        const TableSelection *table_selection, Arena *arena,
                                        SelectedTables *selected_tables, Summary *summary, Error *error);

/* Where all tables are chosen, carries the sequences that belong to none. `notes` gets whole messages. */
MUST_CHECK bool table_selection_carry_sequences(Session *source, Session *target,
                                                const TableSelection *table_selection,
                                                const SelectedTables *selected_tables, bool data_only,
                                                Arena *arena, TextList *notes, Error *error);

/* Makes the table's mapping, bound to the target table if that exists. Its key is the source's, or else the
 * target's. With `by_target_key` the source's key is used only if the target enforces it too. */
MUST_CHECK bool table_selection_make_mapping(Session *source, Session *target, const SelectedTable *selected,
                                             bool lower_names, bool by_target_key, Arena *arena,
                                             Mapping **mapping, Error *error);

/* What to do about a target table that exists, or does not. */
typedef struct TargetRules {
    bool may_have_rows;
    bool data_only;
    const char *options; /* the advice that names the options which allow rows */
} TargetRules;

MUST_CHECK bool table_selection_check_target(const Mapping *mapping, TargetRules rules, Error *error);
/* The part of table_selection_check_target() that checks the rows of an existing table, and its unique
 * indexes if there is a tag. */
MUST_CHECK bool table_selection_check_rows(const Mapping *mapping, TargetRules rules, Error *error);

/* ---- The rules of --cast ---- */

/* Gives each table its `casts`. A rule for a column wins over one for a type, and otherwise the later rule
 * wins. Fails for a rule that is malformed or matches no column. */
MUST_CHECK bool table_selection_assign_casts(const Session *source, const TextList *rules,
                                             const SelectedTables *selected_tables, Arena *arena,
                                             Error *error);

/* ---- The rules of --rename, TABLE.COLUMN=NAME ---- */

/* Fails for a rule that is malformed or matches no column of these tables. With NULL for the tables, only the
 * syntax is checked. */
MUST_CHECK bool table_selection_check_renames(const Session *source, const TextList *rules,
                                              const SelectedTables *selected_tables, Arena *arena,
                                              Error *error);
/* The column's name at the target, by the last rule that matches it; NULL if none does. */
const char *table_selection_find_rename(const Session *source, const Session *target, const TextList *rules,
                                        const Name *table, const char *column, Arena *arena);
void table_selection_assign_renames(const Session *source, const Session *target, const TextList *rules,
                                    const SelectedTables *selected_tables, Arena *arena);

#endif
