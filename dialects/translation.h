/*
 * Translates an expression from one engine's SQL into another's. The result has the same value for every row
 * that the source accepts, and never fails for one. Where that cannot be shown, there is a reason instead.
 */
#ifndef DPR_DIALECTS_TRANSLATION_H
#define DPR_DIALECTS_TRANSLATION_H

#include "dialects/expression_tree.h"
#include "dialects/session.h"

/* ---- What a dialect says about its expressions ---- */

/* What a function does. Unless it says otherwise, a NULL argument gives NULL. */
typedef enum Operation {
    OP_NONE,
    OP_ABS,
    OP_ADD_DAYS,    /* a date and a number */
    OP_ASCII_LOWER, /* changes only A to Z */
    OP_ASCII_UPPER,
    OP_BY_CODE_POINT, /* a text, as < is to compare it */
    OP_COALESCE,
    OP_CONCAT,
    OP_CONCAT_SKIPPING_NULLS,
    OP_CONCAT_WITH_SEPARATOR, /* skips NULLs too */
    OP_DIVIDE,                /* integers, rounding towards zero */
    OP_GLOB,                  /* as OP_LIKE, with the wildcards * and ? */
    OP_HAS_NUL,               /* false for NULL */
    OP_IF,
    OP_IS_UNORDERED_DATE, /* before the year 1 or after 9999, where dates are text; false for NULL */
    OP_LEFT,
    OP_LENGTH, /* in characters */
    OP_LIKE,   /* compares letters as the column does */
    OP_LIKE_ANY_CASE,
    OP_LOWER, /* by the engine's own tables of Unicode */
    OP_LTRIM,
    OP_NULLIF,
    OP_RANDOM_HEX, /* 32 digits in lower case */
    OP_RANDOM_UUID,
    OP_REPLACE,
    OP_ROUND, /* halves away from zero */
    OP_RTRIM,
    OP_SAME, /* equal, or both NULL */
    OP_SIGN, /* of a number that is kept as text */
    OP_SUBSTRING,
    OP_TO_DECIMAL,
    OP_TO_FLOAT,
    OP_TO_INTEGER, /* of 64 bits */
    OP_TO_NUMBER,  /* of a condition */
    OP_TO_TEXT,
    OP_TODAY, /* in the session's time zone */
    OP_TRIM,
    OP_UPPER
} Operation;

typedef struct Function {
    const char *name; /* as in a Node, or a whole default without its blanks; NULL if it is only written */
    Operation operation;
    /* How it is written, with $1 to $3 for the arguments, or $* for all. NULL for one that is only read. */
    const char *pattern;
    const char *reason; /* with OP_NONE: why it is not translated */
} Function;

/* Which different texts are equal. */
typedef enum Folding {
    FOLDS_NOTHING,
    FOLDS_ASCII_CASE,
    FOLDS_LETTERS,  /* ASCII case, and more of case and accents, but only ever one letter into another */
    FOLDS_LANGUAGE, /* ASCII case, and anything else */
    FOLDS_UNKNOWN
} Folding;

typedef enum Storage {
    STORED_AS_DECLARED,
    STORED_AS_FLOAT, /* a decimal */
    STORED_AS_TEXT,  /* a decimal, a date or a time */
    STORED_ANYHOW    /* nothing can be said of its values */
} Storage;

/* How an engine compares a column's values. */
typedef struct Comparison {
    Storage storage;
    Folding folding;
    bool pads;                   /* trailing blanks do not count */
    bool has_own_case;           /* lower() and upper() may not pair the ASCII letters as usual */
    bool has_own_digits;         /* as a text, an integer has leading zeros */
    bool by_code_point;          /* that is the order of its texts */
    bool can_sort_by_code_point; /* with OP_BY_CODE_POINT */
} Comparison;

struct ExpressionRules {
    const Function *functions;
    size_t count;
    Comparison (*compares)(const Session *session, const Column *column);
    /* Optional: whether the index may compare values otherwise than its columns do, though no term says so.
     */
    bool (*compares_otherwise)(const Index *index);
    /* Optional: gives a new table, or its column if that is not NULL, a comment. Returns NULL, or why not. */
    const char *(*add_comment)(const Session *session, Table *table, Column *column, const char *comment,
                               Arena *arena);

    bool has_booleans;         /* otherwise they are the integers 0 and 1 */
    bool has_narrow_sums;      /* arithmetic has the size of its operands, and not 64 bits */
    bool computes_in_floats;   /* fractions, and integers that overflow; it has no decimal arithmetic */
    bool has_wide_dates;       /* years before 1 and after 9999 */
    bool holds_nul;            /* in a text */
    bool stops_at_nul;         /* lengths, substrings and patterns end there */
    bool keeps_collations;     /* the result of a function is compared as its argument is */
    bool misprints_literals;   /* its catalog changes backslashes and characters of four bytes */
    bool checks_are_optional;  /* a writer can turn them off */
    bool clips_values;         /* a generated value that is too large may be cut to fit its column */
    bool keeps_long_texts;     /* it does not even cut the blanks that exceed a column's length */
    bool searches_expressions; /* a query can use an index that is partial or on an expression */
    bool has_day_intervals;    /* days are added to a date as an INTERVAL, and not as a number */
    bool checks_identities;    /* a check or a generated column may read a column that numbers rows */
};

/* The first name that the dialect has for what this function does; or `name` itself. */
const char *expression_rules_usual_name(const ExpressionRules *rules, const char *name);

/* ---- Translating ---- */

typedef enum Usage {
    USE_CHECK,     /* it may also accept the values that docs/translation.md lists */
    USE_CONDITION, /* of a unique index or a view */
    USE_DEFAULT,
    USE_GENERATED,
    USE_VALUE,
    USE_UNIQUE_TERM, /* an outermost lower() or upper() may fold fewer letters */
    USE_INDEX_TERM,  /* only speed depends on these two, so text may be compared in the target's own way */
    USE_INDEX_CONDITION
} Usage;

/* A column at both ends. */
typedef struct Operand {
    const Column *from;
    const Column *to;
    const char *sql;     /* at the target */
    bool may_be_missing; /* an outer join may give NULL for it */
} Operand;

/* Returns NULL, or why the name cannot be used. */
typedef const char *OperandFinder(const void *context, const Node *name, Operand *operand);

typedef struct Translator {
    const Session *source;
    const Session *target;
    OperandFinder *find;
    const void *context;
    Arena *arena;
} Translator;

typedef struct Translation {
    const char *sql; /* NULL if it is not translated */
    const char *reason;
    const char *constant; /* its value, if it is just a literal */
    bool folds_less;      /* for USE_UNIQUE_TERM */
    bool may_not_fit;     /* into the column that gets the value */
} Translation;

bool translation_is_possible(const Session *source, const Session *target);
/* `result` is the column that gets the value of a default or a generated column, and otherwise NULL. */
Translation translate_sql(const Translator *translator, const char *sql, Usage usage, const Operand *result);
Translation translate_node(const Translator *translator, const Node *node, Usage usage,
                           const Operand *result);
/*
 * An expression that is equal for two values of the column only if they are equal in `comparison`. Its `sql`
 * is NULL unless that is known to ignore the case of ASCII letters.
 */
Translation translate_equality(const Translator *translator, const Operand *operand, Comparison comparison);

#endif
