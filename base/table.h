/* Descriptions of tables, as a dialect reads them or is asked to create them. They live in an arena. */
#ifndef DPR_BASE_TABLE_H
#define DPR_BASE_TABLE_H

#include "base/text.h"
#include "base/type.h"
#include "base/value.h"

/* A qualified table name, in the letter case of the server's catalog. */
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
    DEFAULT_EXPRESSION /* native SQL, valid only on the same engine */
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

/* Fields marked "native" hold SQL or codes that only the table's own engine understands. */
typedef struct Column {
    const char *name;
    Type type;
    ValueLimits limits;
    const char *declared;     /* native: the type in full */
    const char *base_type;    /* native: with no length, scale or domain */
    const char *collation;    /* native; NULL for the default */
    const char *equals;       /* native: its indexes' equality operator, if a plain = may differ */
    bool user_defined;        /* the base type is one that the user could drop */
    bool equals_is_ambiguous; /* a user's cast makes it so, and only arrays of the type can be compared */
    bool loose;               /* different bytes may compare equal, as in a case-insensitive collation */
    bool not_null;
    const unsigned char *repertoire; /* native: which characters it holds; NULL where its type says that */
    const char *not_null_sql;        /* native: the constraint, where it says more than NOT NULL */
    DefaultKind default_kind;
    const char *default_sql;    /* native */
    Value default_value;        /* of DEFAULT_LITERAL */
    bool default_is_local;      /* CURRENT_* default: it uses the session's time zone, not UTC */
    int default_dropped_digits; /* CURRENT_* default: 6 minus its fractional digits */
    Identity identity;
    const char *sequence;  /* native: the identity's sequence, if it is a separate object */
    int64_t counter;       /* the last number that the identity gave out, where that is known; else 0 */
    const char *generated; /* native: the expression */
    const char *functions; /* a digest of the user's functions that the expression calls; or NULL */
    bool odd_sequence;     /* it serves other columns too, or does not count up by one */
    bool stored;
    bool follows_updates;   /* ON UPDATE CURRENT_TIMESTAMP */
    const char *attributes; /* native: further clauses of its definition, such as a comment */
    const char *check;      /* native: the CHECK that is part of its definition */
    int driver_type;        /* native: the driver's number for the type, where the dialect goes by that */
    unsigned traits;        /* native */
} Column;

typedef struct IndexTerm {
    const char *column;     /* NULL for an expression */
    const char *expression; /* native */
    const char *collation;  /* native */
    bool descending;
} IndexTerm;

typedef struct Index {
    const char *name; /* NULL where the engine is to choose */
    bool primary;
    bool unique;
    bool is_constraint;
    const char
        *constraint_tail; /* native: what follows the constraint's columns; NULL where that is not known */
    bool deferrable;
    bool nulls_equal;
    bool special; /* of a kind that other engines lack */
    /* Of a new table: it comes from another engine, and must take values of any length, as it did there. */
    bool any_length;
    /* Likewise: it is unique on whole columns. ON CONFLICT and REFERENCES need an ordinary index, so it gets
     * one for as long as the values fit. */
    bool is_key;
    bool only_restricts; /* likewise: no query searches by it */
    struct {
        IndexTerm *items;
        size_t count;
    } terms;
    const char *where;      /* native */
    const char *attributes; /* native: clauses that follow the terms, such as a comment */
    const char
        *definition; /* native: all that follows the table's name, where the parts above do not say it all */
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
    const char *sql; /* native */
} Definition;

typedef struct DefinitionList {
    Definition *items;
    size_t count;
} DefinitionList;

/*
 * Something that the catalog holds for a table and that no other field of Table describes: a comment, a
 * policy, a storage option. A new table on the same engine gets it from the statement `head`, the table's
 * name, `tail`. Where that cannot be done it is reported as not copied.
 */
typedef struct Property {
    const char *label; /* for messages, as in "the policy own_rows" */
    const char *head;  /* native; NULL where it is only ever listed */
    const char *tail;  /* native; it may name columns, by the source's names */
    const char *reads; /* native: SQL that names just the columns that it needs; NULL where it needs all */
    /* The index that it belongs to, or NULL. Its name replaces the table's, or with `ends_in_index` ends the
     * statement. */
    const char *index;
    bool ends_in_index;
    bool before_rows;    /* it decides how rows are stored */
    bool all_or_none;    /* copied all or none, since a subset would permit more than the whole */
    const char *type_of; /* a column whose type includes it, so that it is listed only if that is replaced */
    bool implied;        /* its own engine has it from other fields of Table, so only other engines list it */
    bool restricts;      /* it may make the table refuse rows */
    const char *undo; /* native: in the place of `tail`, removes it; NULL where a target does not follow it */
    const char *comment;    /* its text, if it is the comment on the table or on a column */
    const char *comment_on; /* that column, or NULL */
} Property;

typedef struct PropertyList {
    Property *items;
    size_t count;
} PropertyList;

/* A statement that makes something which a new table uses: a type, a function, an extension. */
typedef struct Prerequisite {
    const char *sql;      /* native */
    const char *unless;   /* native: a query that returns a row where the target has it */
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
    const char *options;      /* native: what follows the column list */
    bool resolves_conflicts;  /* a constraint of its own may skip or evict rows instead of failing */
    bool trusts_rows; /* SchemaOps.describe_for_copy is not to look for rows that break its constraints */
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
    DefinitionList types;             /* each after those that it needs */
    DefinitionList type_fingerprints; /* per type, a fingerprint that survives renames inside it */
    TextList changed_types;           /* in a revision: those that the source has altered */
    TextList renamed_types;           /* those of them whose fingerprint is unchanged */
    PrerequisiteList prerequisites;   /* in order, and with the types; from SchemaOps.describe_for_copy */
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

/* Whether it is neither partial nor of a special kind, and has no expression. */
bool index_is_plain(const Index *index);
bool index_has_column(const Index *index, const char *column);
/* Also true if the column's name appears in one of its expressions or in its WHERE. */
bool index_involves(const Index *index, const char *column);
/* Whether a foreign key refers to its columns, and so needs it as an ordinary index. */
bool index_is_referred_to(const Table *table, const Index *index);
TextList index_columns(const Index *index, Arena *arena);
Index index_on(const TextList *columns, Arena *arena);

/* The primary key, else the narrowest plain unique index on NOT NULL columns, else NULL. */
const Index *table_key(const Table *table);
/* Whether a unique index makes this combination of columns unique. */
bool table_is_unique_on(const Table *table, const TextList *columns);

bool action_changes_rows(Action action);

#endif
