/* Descriptions of tables, as a dialect reads them or is asked to create them. They live in an arena. */
#ifndef DPR_BASE_TABLE_H
#define DPR_BASE_TABLE_H

#include "base/text.h"
#include "base/type.h"
#include "base/value.h"

/* As the server spells it. */
typedef struct Name {
    const char *schema;
    const char *name;
} Name;

typedef struct NameList {
    Name *items;
    size_t count;
} NameList;

typedef enum DefaultKind {
    DEFAULT_NONE,
    DEFAULT_LITERAL,
    DEFAULT_CURRENT_DATE,
    DEFAULT_CURRENT_TIME,
    DEFAULT_CURRENT_TIMESTAMP,
    DEFAULT_EXPRESSION /* which only its own engine is trusted to read */
} DefaultKind;

typedef enum Identity {
    IDENTITY_NONE,
    IDENTITY_DEFAULT,
    IDENTITY_NEVER_REUSED, /* the counter is kept apart from the rows */
    IDENTITY_ALWAYS        /* likewise, and an UPDATE may not name the column */
} Identity;

/*
 * Which values a column's type takes, where that is fewer than its neutral type does. All zeros is no limit.
 * A new column on another engine gets them as a check, so that what it takes can be written to the source.
 */
typedef struct ValueLimits {
    const char *least;          /* numbers, dates and times: inclusive, as text; or NULL */
    const char *most;           /* likewise */
    bool or_zero;               /* 0 is taken too, though it is below `least` */
    bool finite;                /* no NaN and no infinity */
    int whole_digits;           /* float, or decimal without a precision: the most digits before the point */
    int fraction_digits;        /* and after it; counts only with `whole_digits` */
    int64_t most_bytes;         /* bytes, or text in UTF-8 */
    int64_t most_characters;    /* text */
    bool fixed_size;            /* every value has `most_bytes` */
    uint32_t highest_character; /* text: a code point */
    const char *other_characters; /* text: those above `highest_character` that it takes too; or NULL */
    bool no_trailing_blank;       /* text */
    bool no_nul;                  /* text: no NUL character */
    TextList labels;              /* of an enum, in order */
    bool many_labels; /* a value is any number of the labels, in their order, with commas between */
    Type source_type; /* of a new column: its source's, for an engine whose own type takes more */
} ValueLimits;

/* Fields marked "own" hold SQL in the words of the table's own engine. */
typedef struct Column {
    const char *name;
    Type type;
    ValueLimits limits;
    const char *declared;     /* own: the type in full */
    const char *base_type;    /* own: with no length, scale or domain */
    bool user_defined;        /* the base type is one that the user could drop */
    const char *collation;    /* own; NULL for the default */
    const char *equals;       /* own: the operator that its indexes go by, where a plain = may mean another */
    bool equals_is_ambiguous; /* a user's cast makes it so, and only arrays of the type can be compared */
    bool loose;               /* values with different bytes may be equal, as under a case-blind collation */
    const unsigned char *repertoire; /* own: which characters it holds; NULL where its type says that */
    bool not_null;
    const char *not_null_sql; /* own: the constraint, where it says more than NOT NULL */
    DefaultKind default_kind;
    const char *default_sql; /* own */
    Value default_value;     /* of DEFAULT_LITERAL */
    bool default_is_local;   /* of a clock: it gives wall-clock time in the session's zone, and not UTC */
    int default_coarseness;  /* of a clock: how many of the microsecond's six digits it does not give */
    Identity identity;
    const char *sequence;  /* own: what numbers the identity, where that is an object of its own */
    bool odd_sequence;     /* it serves other columns too, or does not count up by one */
    int64_t counter;       /* the last number that the identity gave out, where that is known; else 0 */
    const char *generated; /* own: the expression */
    const char *functions; /* a digest of the user's functions that the expression calls; or NULL */
    bool stored;
    bool follows_updates;   /* an update that does not name it sets it to the current time */
    const char *attributes; /* own: further clauses of its definition, such as a comment */
    const char *check;      /* own: that of the table's checks which stands in its definition */
    int driver_type;        /* own: the driver's number for the type, where the dialect goes by that */
    unsigned traits;        /* own */
} Column;

typedef struct IndexTerm {
    const char *column;     /* NULL for an expression */
    const char *expression; /* own */
    const char *collation;  /* own */
    bool descending;
} IndexTerm;

typedef struct Index {
    const char *name; /* NULL where the engine is to choose */
    bool primary;
    bool unique;
    bool is_constraint;
    const char
        *constraint_tail; /* own: what follows the constraint's columns; NULL where that is not known */
    bool deferrable;
    bool nulls_equal;
    bool special; /* of a kind that other engines lack */
    /* Of a new table: it comes from another engine, and must take values of any length, as it did there. */
    bool any_length;
    /* Likewise: it is unique on whole columns. ON CONFLICT and REFERENCES need an ordinary index, so it gets
     * one for as long as the values fit. */
    bool is_key;
    struct {
        IndexTerm *items;
        size_t count;
    } terms;
    const char *where;      /* own */
    const char *attributes; /* own: clauses that follow the terms, such as a comment */
    const char
        *definition; /* own: all that follows the table's name, where the parts above do not say it all */
} Index;

typedef enum Action {
    ACTION_NONE,
    ACTION_RESTRICT,
    ACTION_CASCADE,
    ACTION_SET_NULL,
    ACTION_SET_DEFAULT
} Action;

typedef struct ForeignKey {
    const char *name; /* may be NULL */
    Name child;
    Name parent;
    TextList columns;
    TextList parent_columns;
    Action on_delete;
    Action on_update;
    bool deferrable;
    bool deferred;
    /* Clauses that few engines have. */
    bool match_full;
    bool temporal;        /* the last column is a period, which those of the parent's rows must cover */
    bool not_valid;       /* rows that are older than the key may break it */
    bool not_enforced;    /* any row may; only SchemaOps.describe_for_copy reports such a key */
    bool suspect;         /* check_foreign_key is to read the rows, whatever the catalog says of them */
    TextList set_columns; /* those that a delete sets to NULL or their default; empty for all */
} ForeignKey;

typedef struct ForeignKeyList {
    ForeignKey *items;
    size_t count;
} ForeignKeyList;

/* A check constraint, or a type that the columns need. */
typedef struct Definition {
    const char *name;
    const char *sql; /* own */
} Definition;

typedef struct DefinitionList {
    Definition *items;
    size_t count;
} DefinitionList;

/*
 * Something that the catalog holds for a table and that no other field of Table describes: a comment, a
 * policy, a storage option. A new table on the same engine gets it from the statement `head`, the table's
 * name, `tail`. Where that cannot be done it is listed as not carried.
 */
typedef struct Property {
    const char *label; /* for messages, as in "the policy own_rows" */
    const char *head;  /* own; NULL where it is only ever listed */
    const char *tail;  /* own; it may name columns, by the source's names */
    const char *reads; /* own: SQL that names just the columns that it needs; NULL where it needs all */
    /* The index that it belongs to, or NULL. Its name replaces the table's, or with `ends_in_index` ends the
     * statement. */
    const char *index;
    bool ends_in_index;
    bool before_rows; /* it decides how rows are stored */
    bool all_or_none; /* of the properties that have this: some of them alone would allow more than all do */
    const char *type_of; /* a column whose type includes it, so that it is listed only if that is replaced */
    bool implied;        /* its own engine has it from other fields of Table, so only other engines list it */
    bool restricts;      /* it may make the table refuse rows */
    const char *undo;    /* own: in the place of `tail`, removes it; NULL where a target does not follow it */
} Property;

typedef struct PropertyList {
    Property *items;
    size_t count;
} PropertyList;

/* A statement that makes something which a new table uses: a type, a function, an extension. */
typedef struct Prerequisite {
    const char *sql;      /* own */
    const char *unless;   /* own: a query that returns a row where the target has it */
    const char *optional; /* what the table lacks if it fails; NULL where it must not fail */
} Prerequisite;

typedef struct PrerequisiteList {
    Prerequisite *items;
    size_t count;
} PrerequisiteList;

typedef enum TableKind {
    TABLE_PLAIN,
    TABLE_PARTITIONED,
    TABLE_PARTITION,
    TABLE_VIEW,
    TABLE_EXTERNAL /* its rows live elsewhere: a foreign or virtual table */
} TableKind;

typedef struct Table {
    Name name;
    TableKind kind;
    int64_t id;               /* the engine's own number for it, if it has one */
    int64_t estimated_rows;   /* 0 where unknown */
    const char *uncapturable; /* why triggers would miss changes; NULL if they would not */
    const char *options;      /* own: what follows the column list */
    bool resolves_conflicts;  /* a constraint of its own may skip or evict rows instead of failing */
    struct {
        Column *items;
        size_t count;
    } columns;
    struct {
        Index *items;
        size_t count;
    } indexes;
    ForeignKeyList foreign_keys;
    ForeignKeyList referenced_by;
    DefinitionList checks;
    DefinitionList types;      /* each after those that it needs */
    DefinitionList type_marks; /* for each, a text that renaming its attributes or labels leaves as it is */
    TextList changed_types;    /* in a revision: those that the source has altered */
    TextList renamed_types;    /* those among them that have kept their marks */
    PrerequisiteList prerequisites; /* in order, and with the types; from SchemaOps.describe_for_copy */
    PropertyList properties;
    TextList triggers;             /* the user's triggers and rules */
    NameList partition_references; /* other tables that foreign keys refer to from or through partitions */
    NameList parents;              /* by inheritance */
    NameList children;             /* by inheritance */
    NameList partitions;           /* at every level */
} Table;

bool name_equal(const Name *a, const Name *b);
size_t names_find(const NameList *list, const Name *name);

size_t table_column_index(const Table *table, const char *name);
const Column *table_column(const Table *table, const char *name);
const Property *table_property(const Table *table, const char *label);

/* Whether it indexes all rows, and by columns alone. */
bool index_is_plain(const Index *index);
bool index_has_column(const Index *index, const char *column);
/* Also counts a column whose name stands in one of its expressions. */
bool index_involves(const Index *index, const char *column);
/* Whether a foreign key refers to its columns, and so needs it as an ordinary index. */
bool index_is_referred_to(const Table *table, const Index *index);
TextList index_columns(const Index *index, Arena *arena);
Index index_on(const TextList *columns, Arena *arena);

/* The primary key, else the narrowest plain unique index on NOT NULL columns, else NULL. */
const Index *table_key(const Table *table);
/* Whether a unique index keeps any two rows from agreeing in all these columns. */
bool table_is_unique_on(const Table *table, const TextList *columns);

bool action_changes_rows(Action action);

#endif
