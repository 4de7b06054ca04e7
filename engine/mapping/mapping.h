/*
 * How the rows of one source table become rows of one target table: columns, key, casts and row filter.
 *
 * To fit a value is to convert it into exactly what the target's column would give back for it. A value that
 * does not fit is refused, never rounded or cut.
 */
#ifndef DPR_ENGINE_MAPPING_MAPPING_H
#define DPR_ENGINE_MAPPING_MAPPING_H

#include "catalog/codes.h"
#include "dialects/cursor.h"
#include "engine/mapping/tag.h"
#include "engine/net.h"

typedef struct StagedRows StagedRows;

/* Where a target column's value comes from. All but the first are metadata: they describe a change, not a
 * row. */
typedef enum Fill {
    FILL_VALUE,
    FILL_BEFORE_IMAGE, /* a before image, or calculated from one */
    FILL_OPERATION,
    FILL_UNIT,
    FILL_SEQUENCE,
    FILL_TIME
} Fill;

/* Which rows the target table holds. */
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
    const char *sql; /* an expression in the source's SQL; NULL to read the column `from` as it is */
    Fill fill;
    Type cast; /* applied to the source's values as they are read; TYPE_ANY for none */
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
    const StagedRows *staged; /* the rows, where they have been read ahead of their load; or NULL */
    Tag tag;                  /* if there is one, it is the first of the columns */
    struct {
        MappedColumn *items;
        size_t count;
    } columns;
    bool source_key_is_unique; /* the key is known to be unique, although no index says so */
    bool is_query;             /* `from` describes the result of a user's query, not a table */
    bool key_is_asked;         /* the user has named the key, so it may not be unique */

    /* How it is written. */
    Retention keeps;
    Creation creation;
    bool is_replica;     /* the target is written to as well, and does not follow the source's constraints */
    bool lower_names;    /* of what is created at the target */
    bool creates;        /* the target table is new, so advice may propose other column types */
    bool keeps_metadata; /* a merge leaves a row alone that differs only in its metadata columns */
    bool zero_dates;     /* zero dates become NULL */
    bool skips;          /* bad rows are to be left out */
    const char *command; /* the command that has options for these two, for advice; or NULL */

    /* From mapping_bind() on. */
    const Table *to;
    RowDesc row_desc;
    Type *from_types;
    Type *to_types;
    const char *slice; /* a condition for the rows of the target, called t, that have the tag; or NULL */
    bool keyed;
    bool loose_key;    /* the target treats some different keys as equal, such as 'bob' and 'Bob' */
    bool distinct_key; /* two rows of the source are sure to have different keys at the target */
} Mapping;

typedef struct Mappings {
    const Mapping **items;
    size_t count;
} Mappings;

/* What rows are netted for. It decides how exactly two values must agree to count as equal. */
typedef enum NetPurpose {
    NET_CHANGES,
    NET_MERGE,
    NET_VERIFY
} NetPurpose;

/* ---- Building a mapping ---- */

/* Starts a mapping that has no columns yet. */
Mapping mapping_make(Session *source, const Table *from, Session *target, Name target_name, Arena *arena);
/* The copy has its own list of columns, which may be changed. */
NEVER_NULL Mapping *mapping_copy(const Mapping *mapping, Arena *arena);
/* Call it before adding any other column. It does nothing for a zeroed Tag. */
void mapping_add_tag(Mapping *mapping, Tag tag, Arena *arena);
/* `names` are those at the source. An empty list adds all columns. */
void mapping_add_columns(Mapping *mapping, const TextList *names, bool lower_names, Arena *arena);
/* `key` has the names of source columns. A tag is part of every key, and never a key by itself. */
void mapping_set_key(Mapping *mapping, const TextList *key);
/* The names of the key's columns at the target. */
TextList mapping_key(const Mapping *mapping, Arena *arena);
/* The position of that source column, or NOT_FOUND if it is not written. */
size_t mapping_find(const Mapping *mapping, const char *source_column);

bool mapped_is_cast(const MappedColumn *mapped);
/* The type of the column's values once they are read and cast. */
Type mapped_type(const MappedColumn *mapped);
bool mapping_has_casts(const Mapping *mapping);
/* Whether every row is to arrive, and unchanged. */
bool mapping_is_exact(const Mapping *mapping);

bool mapping_has_metadata(const Mapping *mapping);
/* Sets the row's column of this kind, if there is one. */
void mapping_set_metadata(const Mapping *mapping, Value *row, Fill fill, Value value);

/* ---- Binding it to the target table ---- */

/* Matches columns by name, and fails where the target lacks one. Bind again after changing the key. */
MUST_CHECK bool mapping_bind(Mapping *mapping, const Table *to, Arena *arena, Error *error);
/* Binds the mapping to the target's table of its name. Does nothing if there is no such table. */
MUST_CHECK bool mapping_bind_existing(Mapping *mapping, Arena *arena, Error *error);
/* Fails if the target table has a NOT NULL column that gets no value, so that every insert would fail. */
MUST_CHECK bool mapping_check_own_columns(const Mapping *mapping, Error *error);
/* ---- Rows ---- */

NetRules mapping_rules(const Mapping *mapping, NetPurpose purpose, Arena *arena);

/* Turns a source row into what the target will hold. A refusal names column, key and cause, and is
 * ERROR_VALUE. */
MUST_CHECK bool mapping_fit(const Mapping *mapping, const Value *row, Value *fitted, Arena *arena,
                            Error *error);
/* Fits one value. Returns NULL, or the end of a sentence that starts with "the value ..." and says why it
 * does not fit. */
const char *mapping_fit_value(const Mapping *mapping, size_t index, Value *value, Arena *arena);
/* For a message: "and the target's column is bigint", or the cast's type if the cast has refused the value.
 */
const char *mapping_show_target_type(const Mapping *mapping, size_t index, const Value *value, Arena *arena);
/* Fits a row that is only looked up. Returns false if the target cannot hold its key. Other values that do
 * not fit become NULL. */
bool mapping_fit_key(const Mapping *mapping, const Value *row, Value *fitted, Arena *arena);
/* "id=5", or the first columns of a row that has no key. */
const char *mapping_show_key(const Mapping *mapping, const Value *row, Arena *arena);

/* A hash of the row's key, or of the whole row if it has no key. `types` are those of the row's values. */
const char *mapping_identify(const Mapping *mapping, const Value *row, const Type *types, Arena *arena);
/* Notes in the error that this row is at fault. */
void mapping_note_failed_row(const Mapping *mapping, const Value *row, const Type *types, Error *error);

Selection mapping_select_source(const Mapping *mapping, Arena *arena);
/* Selects the target's rows that have the mapping's tag, without those that only record a delete. */
Selection mapping_select_target(const Mapping *mapping, Arena *arena);
/* Adds the target's columns as fields of the table called `alias`; with `key_only`, the others read as NULL.
 */
void mapping_add_target_fields(const Mapping *mapping, const char *alias, bool key_only, Arena *arena,
                               Selection *selection);

/* As value_show(), with text that is not Unicode as the source stores it. */
void mapping_show_value(const Mapping *mapping, Buffer *out, Value value, Arena *arena);

/* ---- Advice for a value that was refused ---- */

/* The option, as it is typed, that would let this source value through. NULL if only skipping the row would
 * help. */
const char *mapping_find_remedy(const Mapping *mapping, size_t index, const Value *value, Arena *arena);
/* Sets the error's advice to `fix`, followed by the options that the mapping's command has. `remedy` may be
 * NULL. */
void mapping_advise(const Mapping *mapping, const char *fix, const char *remedy, Error *error);

#endif
