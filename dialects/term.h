/* The parts of an expression while translation.c translates it, and the rules by which they combine. */
#ifndef DPR_DIALECTS_TERM_H
#define DPR_DIALECTS_TERM_H

#include "dialects/translation.h"

enum {
    MOST_DIGITS = 65, /* that every engine with decimal arithmetic computes exactly */
    MOST_SCALE = 30,
    FLOAT_DIGITS = 15,
    FLOAT_FRACTION_DIGITS = 4, /* with more, not every engine reads a literal as the nearest float */
    INTEGER_CHARACTERS = 21,
    HEX_CHARACTERS = 32,
    UUID_CHARACTERS = 36,
    LAST_SHORT_YEAR = 99
};

#define MISPRINTED "it has a character that a catalog may not print exactly"
#define INTEGER_LIMIT 0x1p63
#define SINGLE_FLOAT_LIMIT 0x1p24

/* A translated part of an expression, with what is known of its values. */
typedef struct Term {
    TypeKind kind; /* TYPE_ANY for NULL, and TYPE_OTHER where it can only be tested for NULL */
    const char *sql;
    bool is_compound; /* as an operand it needs parentheses */
    bool not_null;
    const char *constant;   /* its value, if it is a literal */
    const Operand *operand; /* if it is just a column */
    const char *opaque;     /* why it is TYPE_OTHER */

    double most; /* a number's greatest magnitude, or a text's greatest length */
    int scale;
    int bytes;             /* an integer has at least so many at the target */
    bool is_widened;       /* an integer that the target computes as a decimal */
    bool is_inexact;       /* one of the engines has it as a float */
    bool is_as_text;       /* the target keeps this number or date as text */
    bool has_no_blanks;    /* at its end */
    bool has_column;       /* a text that takes its comparison from a column */
    Comparison comparison; /* at the source */
} Term;

typedef struct Terms {
    Term *items;
    size_t count;
} Terms;

typedef struct Job {
    const Translator *translator;
    const ExpressionRules *from;
    const ExpressionRules *to;
    Arena *arena;
    Usage usage;
    const Node *root;
    TextList exemptions; /* conditions under which a check accepts a row anyway */
    const char *reason;
    bool folds_less;
    bool is_random;
} Job;

/* ---- term.c: constants, columns and conversions ---- */

const Function *term_find_function(const ExpressionRules *rules, const char *name);
const char *term_find_pattern(const ExpressionRules *rules, Operation operation);
/* The first reason is kept. The work goes on with a NULL, and its result is not used. */
Term term_refuse(Job *job, const char *reason);
Term term_refuse_types(Job *job, const Term *a, const Term *b);
const char *term_enclosed(const Job *job, const Term *term);
const char *term_list_of(const Job *job, const Term *terms, size_t count);
/* Writes the operation in the target's SQL. The result is otherwise like the first argument. */
Term term_apply(Job *job, Operation operation, const Term *arguments, size_t count);
Term term_infix(const Job *job, TypeKind kind, const Term *a, const char *symbol, const Term *b);
Term term_number_constant(Job *job, const char *text);
Term term_text_constant(Job *job, const char *text);
bool term_is_number(const Term *term);
bool term_is_time(TypeKind kind);
bool term_is_loose(const Job *job);
Term term_as_number(Job *job, Term term);
Term term_as_condition(Job *job, Term term);
Term term_negation(const Job *job, Term term);
Term term_as_text(Job *job, Term term);
/* A check accepts the rows for which the condition holds. Nothing else can make an exception. */
void term_exempt(Job *job, Operation operation, const Term *term, const char *reason);
void term_exempt_nul(Job *job, const Term *term);
Term term_of_column(Job *job, const Operand *operand);
Term translate_name(Job *job, const Node *node);

/* ---- term_comparisons.c ---- */

/* The comparison that the texts have in common. */
Comparison term_shared_comparison(const Term *terms, size_t count, bool *has_column);
Term term_without_trailing_blanks(Job *job, Term term);
/* Whether a float stands in the same order to this term as the number that it was made from. */
bool term_survives_as_float(const Term *term, bool single);
Term translate_comparison(Job *job, const char *symbol, Terms terms);
Term translate_like(Job *job, Operation operation, Terms terms);

/* ---- term_operations.c ---- */

Term term_exact_number(Job *job, Term term);
Term translate_arithmetic(Job *job, const char *symbol, Terms terms);
Term translate_sign_change(Job *job, bool negates, Term operand);
Term translate_division(Job *job, bool is_remainder, Terms terms);
Term translate_round(Job *job, Terms terms);
/* `days` is a number, or an interval of days. */
Term term_add_days(Job *job, const Term *date, const char *symbol, const Node *days);
Term term_text_result(const Job *job, Term term);
Term translate_concat(Job *job, Operation operation, Terms terms);
/* Each value gets a separator before it, and the first separator is cut off again. */
Term translate_join(Job *job, Terms terms);
Term translate_text_function(Job *job, const Node *node, Operation operation, Terms terms);
/* The terms are each condition and its value, and then the value for the rest. */
Term translate_case(Job *job, Terms terms);
Term translate_coalesce(Job *job, Terms terms);
Term translate_nullif(Job *job, Terms terms);

/* ---- translation.c ---- */

Term term_translate(Job *job, const Node *node);

#endif
