/* How the rows of one source table become rows of one target table. */
#ifndef DPR_ENGINE_MAPPING_MAPPING_H
#define DPR_ENGINE_MAPPING_MAPPING_H

#include "catalog/codes.h"
#include "dialects/cursor.h"
#include "engine/mapping/tag.h"
#include "engine/net.h"

/* Where a target column's value comes from. All but the first are stamps: they describe a change, not a row.
 */
typedef enum Fill {
    FILL_VALUE,
    FILL_BEFORE_IMAGE, /* a before image, or calculated from one */
    FILL_OPERATION,
    FILL_UNIT,
    FILL_SEQUENCE,
    FILL_TIME
} Fill;

typedef enum Retention {
    KEEP_CURRENT, /* the rows that the source has */
    KEEP_LAST,    /* the last change of each key, also where that is a delete */
    KEEP_ALL      /* rows are only ever added */
} Retention;

typedef struct MappedColumn {
    const Column *from;
    const char *target_name;
    bool is_key;
    bool identifies; /* part of the key, or of what would be the key if the target had one */
    const char *sql; /* the source's; NULL for the column `from` as it is */
    Fill fill;
    Type cast; /* which the source's values take as they are read; TYPE_ANY for none */
} MappedColumn;

/*
 * A mapping is built, bound to its target table, and const from then on. A run that needs a variation, or a
 * table that has been created since, works on a mapping_copy().
 */
typedef struct Mapping {
    /* The two tables. */
    Session *source;
    Session *target;
    const Table *from;
    Name target_name;
    const char *label; /* the target, for messages */

    /* What is read. */
    const char *subquery; /* a query that is read in the place of the table; or NULL */
    const char *where;    /* the source's SQL; NULL for all rows */
    const char *group_by;
    Tag tag; /* where there is one, it is the first of the columns */
    struct {
        MappedColumn *items;
        size_t count;
    } columns;
    bool source_key_is_unique; /* although no index says so */
    bool is_query;             /* the source table is made up for the user's query */
    bool key_is_asked;         /* the user has named the key, so it may not be unique */

    /* How it is written. */
    Retention keeps;
    Creation creation;
    bool lower_names;    /* of what is created at the target */
    bool creates;        /* the target table is new, so advice may propose other column types */
    bool keeps_metadata; /* a merge leaves a row alone that differs only in its metadata columns */
    bool zero_dates;     /* become NULL */
    bool skips;          /* bad rows are to be left out */
    const char *command; /* that has the options for these two, for advice; or NULL */

    /* From mapping_bind() on. */
    const Table *to;
    RowDesc row_desc;
    Type *from_types;
    Type *to_types;
    const char *slice; /* a condition for the rows of the target, called t, that have the tag; or NULL */
    bool keyed;
    bool loose_key;    /* the target takes some keys for equal that are spelled differently */
    bool distinct_key; /* two rows of the source surely have two keys at the target */
} Mapping;

typedef struct Mappings {
    const Mapping **items;
    size_t count;
} Mappings;

/* What rows are added up for. It decides how exact two values must be to count as equal. */
typedef enum NetPurpose {
    NET_CHANGES,
    NET_MERGE,
    NET_VERIFY
} NetPurpose;

/* With no columns yet. */
Mapping mapping_make(Session *source, const Table *from, Session *target, Name target_name, Arena *arena);
/* With columns of its own, which may be changed. */
NEVER_NULL Mapping *mapping_copy(const Mapping *mapping, Arena *arena);
/* Before any other column. Does nothing for no tag. */
void mapping_add_tag(Mapping *mapping, Tag tag, Arena *arena);
/* By their names at the source; all of them where the list is empty. */
void mapping_add_columns(Mapping *mapping, const TextList *names, bool lower_names, Arena *arena);
/* By the names of source columns. A tag is part of every key, and never a key by itself. */
void mapping_set_key(Mapping *mapping, const TextList *key);
/* By the names of target columns. */
TextList mapping_key(const Mapping *mapping, Arena *arena);
/* NOT_FOUND where that source column is not written. */
size_t mapping_find(const Mapping *mapping, const char *source_column);

bool mapped_is_cast(const MappedColumn *mapped);
/* The type of its values once they are read. */
Type mapped_type(const MappedColumn *mapped);
bool mapping_has_casts(const Mapping *mapping);
/* Whether every row is to arrive, and unchanged. */
bool mapping_is_exact(const Mapping *mapping);

bool mapping_has_metadata(const Mapping *mapping);
/* Sets the row's column of this kind, if there is one. */
void mapping_set_metadata(const Mapping *mapping, Value *row, Fill fill, Value value);

/* Matches columns by name, and fails where the target lacks one. Bind again after changing the key. */
MUST_CHECK bool mapping_bind(Mapping *mapping, const Table *to, Arena *arena, Error *error);
/* The same to the table that the target has under its name. Does nothing where there is none. */
MUST_CHECK bool mapping_bind_existing(Mapping *mapping, Arena *arena, Error *error);
/* Fails where the target would refuse every row, for want of a value for a column of its own. */
MUST_CHECK bool mapping_check_own_columns(const Mapping *mapping, Error *error);
NetRules mapping_rules(const Mapping *mapping, NetPurpose purpose, Arena *arena);

/* Turns a source row into what the target will hold. A refusal names column, key and cause, and is
 * ERROR_VALUE. */
MUST_CHECK bool mapping_fit(const Mapping *mapping, const Value *row, Value *fitted, Arena *arena,
                            Error *error);
/* One value of that. Returns NULL, or how "the value ..." does not fit. */
const char *mapping_fit_value(const Mapping *mapping, size_t index, Value *value, Arena *arena);
/* "and the target's column is bigint", or the same of the cast that a refused value did not get past. */
const char *mapping_show_target_type(const Mapping *mapping, size_t index, const Value *value, Arena *arena);
/* For a row that is only looked for. False where the target can hold no such key; other misfits become NULL.
 */
bool mapping_fit_key(const Mapping *mapping, const Value *row, Value *fitted, Arena *arena);
/* "id=5", or the first columns of a row that has no key. */
const char *mapping_show_key(const Mapping *mapping, const Value *row, Arena *arena);

/* A short text that a row shares with those of its key, or without a key with its equals. `types` are the
 * row's. */
const char *mapping_identify(const Mapping *mapping, const Value *row, const Type *types, Arena *arena);
/* Notes in the error that this row is at fault. */
void mapping_note_failed_row(const Mapping *mapping, const Value *row, const Type *types, Error *error);

Selection mapping_select_source(const Mapping *mapping, Arena *arena);
/* Of the slice, and without the rows that only record a delete. */
Selection mapping_select_target(const Mapping *mapping, Arena *arena);
/* Adds the target's columns as fields of the table called `alias`; with `key_only`, the others read as NULL.
 */
void mapping_add_target_fields(const Mapping *mapping, const char *alias, bool key_only, Arena *arena,
                               Selection *selection);

/* As value_show(), with text that is not Unicode as the source stores it. */
void mapping_show_value(const Mapping *mapping, Buffer *out, Value value, Arena *arena);

/* Finds the option that would let a refused value through. */

/* As it is typed, for the source's value of this column; NULL where only skipping the row would do. */
const char *mapping_find_remedy(const Mapping *mapping, size_t index, const Value *value, Arena *arena);
/* Gives the error its advice: `mending`, and the options where the mapping's command has them. */
void mapping_advise(const Mapping *mapping, const char *mending, const char *remedy, Error *error);

#endif
