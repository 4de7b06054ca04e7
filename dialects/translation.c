#include "dialects/translation.h"

#include "base/convert.h"
#include "base/number.h"

#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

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

static const char MISPRINTED[] = "it has a character that a catalog may not print exactly";
static const double INTEGER_LIMIT = 0x1p63;
static const double SINGLE_FLOAT_LIMIT = 0x1p24;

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

static Term translate(Job *job, const Node *node);

/* ---- The dialects' tables ---- */

static const Function *find_named(const ExpressionRules *rules, const char *name)
{
    for (size_t i = 0; i < rules->count; i++)
        if (text_equal(rules->functions[i].name, name))
            return &rules->functions[i];
    return NULL;
}

static const char *find_pattern(const ExpressionRules *rules, Operation operation)
{
    for (size_t i = 0; i < rules->count; i++)
        if (rules->functions[i].operation == operation && rules->functions[i].pattern)
            return rules->functions[i].pattern;
    return NULL;
}

const char *expression_rules_usual_name(const ExpressionRules *rules, const char *name)
{
    const Function *function = find_named(rules, name);
    for (size_t i = 0; function && function->operation != OP_NONE && i < rules->count; i++)
        if (rules->functions[i].operation == function->operation && rules->functions[i].name)
            return rules->functions[i].name;
    return name;
}

bool translation_is_possible(const Session *source, const Session *target)
{
    return source->dialect != target->dialect && source->dialect->expressions && target->dialect->expressions;
}

/* ---- Terms ---- */

/* The first reason is kept. The work goes on with a NULL, and its result is not used. */
static Term refuse(Job *job, const char *reason)
{
    job->reason = job->reason ? job->reason : reason;
    return (Term){.sql = "NULL"};
}

static Term refuse_types(Job *job, const Term *a, const Term *b)
{
    return refuse(job, a->opaque   ? a->opaque
                       : b->opaque ? b->opaque
                                   : "the engines convert between its types in different ways");
}

static const char *enclosed(const Job *job, const Term *term)
{
    return term->is_compound ? arena_format(job->arena, "(%s)", term->sql) : term->sql;
}

static const char *list_of(const Job *job, const Term *terms, size_t count)
{
    TextList list = {0};
    for (size_t i = 0; i < count; i++)
        texts_add(job->arena, &list, terms[i].sql);
    return texts_join(job->arena, &list, ", ");
}

/* Writes the operation in the target's SQL. The result is otherwise like the first argument. */
static Term apply(Job *job, Operation operation, const Term *arguments, size_t count)
{
    const char *pattern = find_pattern(job->to, operation);
    if (!pattern)
        return refuse(job, "the target has no function that gives the same results");
    Term term = count > 0 ? arguments[0] : (Term){.not_null = true};
    Buffer sql = {0};
    for (const char *c = pattern; *c; c++) {
        const bool stands_alone = *c == '$' && c > pattern && c[-1] == '(' && c[2] && strchr(",)", c[2]);
        if (*c != '$')
            buffer_add_char(&sql, *c);
        else if (*++c == '*')
            buffer_add(&sql, list_of(job, arguments, count));
        else if ((size_t)(*c - '1') < count)
            buffer_add(&sql, stands_alone ? arguments[*c - '1'].sql : enclosed(job, &arguments[*c - '1']));
    }
    for (size_t i = 0; i < count; i++)
        term.not_null = term.not_null && arguments[i].not_null;
    term.sql = buffer_finish(&sql, job->arena);
    term.is_compound = *pattern == '$' && (pattern[2] || term.is_compound);
    term.constant = NULL;
    term.operand = NULL;
    return term;
}

static Term infix(const Job *job, TypeKind kind, const Term *a, const char *symbol, const Term *b)
{
    return (Term){.kind = kind,
                  .sql = arena_format(job->arena, "%s %s %s", enclosed(job, a), symbol, enclosed(job, b)),
                  .is_compound = true,
                  .not_null = a->not_null && b->not_null};
}

static Term number_constant(Job *job, const char *text)
{
    const char *point = strchr(text, '.');
    const char *digits = text + (*text == '-');
    Decimal decimal;
    if (strspn(digits, "0123456789.") != strlen(digits) || !decimal_parse(text, strlen(text), &decimal) ||
        strlen(digits) > MOST_SCALE || (point && (point == digits || !point[1])))
        return refuse(job, arena_format(job->arena, "the engines may read the number %s differently", text));
    Term term = {.kind = point ? TYPE_DECIMAL : TYPE_INTEGER,
                 .sql = text,
                 .is_compound = *text == '-',
                 .not_null = true,
                 .constant = text,
                 .bytes = sizeof(int32_t),
                 .most = fabs(strtod(text, NULL)),
                 .scale = point ? (int)strlen(point + 1) : 0};
    term.kind = term.most < INTEGER_LIMIT ? term.kind : TYPE_DECIMAL;
    term.is_inexact =
        term.kind == TYPE_DECIMAL && (job->from->computes_in_floats || job->to->computes_in_floats);
    return term;
}

static Term text_constant(Job *job, const char *text)
{
    Term term = {.kind = TYPE_TEXT,
                 .sql = session_format(job->translator->target, job->arena, "%L", text),
                 .not_null = true,
                 .constant = text};
    bool is_odd = false;
    for (const unsigned char *c = (const unsigned char *)text; *c; c++) {
        term.most += (*c & 0xC0) != 0x80;
        is_odd = is_odd || *c == '\\' || *c < ' ' || *c >= 0xF0;
    }
    if (is_odd && (job->from->misprints_literals || job->to->misprints_literals))
        return refuse(job, MISPRINTED);
    return term;
}

static bool is_number(const Term *term)
{
    return term->kind == TYPE_INTEGER || term->kind == TYPE_DECIMAL || term->kind == TYPE_FLOAT;
}

static bool is_time(TypeKind kind)
{
    return kind >= TYPE_DATE && kind <= TYPE_INSTANT;
}

static bool is_loose(const Job *job)
{
    return job->usage == USE_INDEX_TERM || job->usage == USE_INDEX_CONDITION;
}

static Term as_number(Job *job, Term term)
{
    if (term.kind != TYPE_BOOLEAN)
        return term;
    term = apply(job, OP_TO_NUMBER, &term, 1);
    term.kind = TYPE_INTEGER;
    term.bytes = 0;
    term.most = 1;
    return term;
}

static Term as_condition(Job *job, Term term)
{
    if (term.kind == TYPE_BOOLEAN)
        return term;
    const Term zero = number_constant(job, "0");
    return term.kind == TYPE_INTEGER ? infix(job, TYPE_BOOLEAN, &term, "<>", &zero)
                                     : refuse_types(job, &term, &term);
}

static Term negation(const Job *job, Term term)
{
    return (Term){.kind = TYPE_BOOLEAN,
                  .sql = arena_format(job->arena, "NOT %s", enclosed(job, &term)),
                  .is_compound = true,
                  .not_null = term.not_null};
}

static Term as_text(Job *job, Term term)
{
    if (term.kind == TYPE_TEXT || term.kind == TYPE_ANY)
        return term;
    /* A boolean and a zero-filled integer are spelled differently, and so have no length here. */
    const bool is_spelled_alike = term.kind == TYPE_UUID || (term.kind == TYPE_INTEGER && !term.is_inexact &&
                                                             !term.opaque && !term.is_widened);
    if (!is_spelled_alike)
        return refuse(job, term.opaque ? term.opaque : "the engines spell such values differently");
    const double length =
        term.kind == TYPE_UUID ? UUID_CHARACTERS : fmin(log10(term.most + 1) + 2, INTEGER_CHARACTERS);
    term = apply(job, OP_TO_TEXT, &term, 1);
    return (Term){.kind = TYPE_TEXT,
                  .sql = term.sql,
                  .not_null = term.not_null,
                  .most = floor(length),
                  .has_no_blanks = true};
}

/* A check accepts the rows for which the condition holds. Nothing else can make an exception. */
static void exempt(Job *job, Operation operation, const Term *term, const char *reason)
{
    if (term->constant || is_loose(job))
        return;
    const Term condition = apply(job, operation, term, 1);
    if (job->usage != USE_CHECK)
        refuse(job, reason);
    else if (texts_find(&job->exemptions, condition.sql) == NOT_FOUND)
        texts_add(job->arena, &job->exemptions, condition.sql);
}

static void exempt_nul(Job *job, const Term *term)
{
    if (job->from->holds_nul && job->to->holds_nul && job->from->stops_at_nul != job->to->stops_at_nul &&
        term->has_column)
        exempt(job, OP_HAS_NUL, term, "one of the engines ends a text at a NUL character");
}

/* ---- Columns ---- */

static double magnitude_of(const Column *column)
{
    const Type *type = &column->type;
    const ValueLimits *limits = &column->limits;
    if (type->kind == TYPE_BOOLEAN && !type->is_hint)
        return 1;
    if (type->kind == TYPE_DECIMAL || type->kind == TYPE_FLOAT)
        return type->precision > 0 ? pow(10, type->precision - type->scale) : HUGE_VAL;
    if (limits->least && limits->most)
        return fmax(fabs(strtod(limits->least, NULL)), strtod(limits->most, NULL));
    return type->bytes > 0 ? ldexp(1, type->bytes * CHAR_BIT - 1)
                           : INTEGER_LIMIT * (type->precision > 0 ? 2 : 1);
}

/* The kind that the column's values have at both ends, or TYPE_OTHER. */
static TypeKind shared_kind(const Job *job, const Operand *operand)
{
    const TypeKind from = operand->from->type.kind;
    const TypeKind to = operand->to->type.kind;
    if (from == TYPE_BOOLEAN && (to == TYPE_BOOLEAN || to == TYPE_INTEGER))
        return job->to->has_booleans ? to : TYPE_INTEGER;
    if (from == TYPE_INTEGER && to == TYPE_DECIMAL && !operand->from->type.is_hint &&
        !operand->to->type.is_hint)
        return TYPE_INTEGER;
    if (to == TYPE_TEXT && (from == TYPE_UUID || operand->from->limits.labels.count > 0))
        return from == TYPE_UUID ? TYPE_UUID : TYPE_TEXT;
    return from == to && from != TYPE_ANY && from != TYPE_JSON && from != TYPE_BYTES ? from : TYPE_OTHER;
}

static Term column_term(Job *job, const Operand *operand)
{
    const Column *from = operand->from;
    const Comparison at_target = job->to->compares(job->translator->target, operand->to);
    Term term = {.kind = shared_kind(job, operand),
                 .sql = operand->sql,
                 .not_null = from->not_null && !operand->may_be_missing,
                 .operand = operand,
                 .comparison = job->from->compares(job->translator->source, from)};
    if (term.comparison.storage >= STORED_AS_TEXT || at_target.storage == STORED_ANYHOW)
        term.kind = TYPE_OTHER;
    if (term.kind == TYPE_OTHER || term.comparison.has_own_digits)
        term.opaque = arena_format(job->arena, "the engines do not treat %s (%s) alike", from->name,
                                   *from->declared ? from->declared : "untyped");
    if (from->type.kind == TYPE_BOOLEAN && !from->type.is_hint)
        term.opaque = "the engines convert booleans in different ways";
    term.is_as_text = at_target.storage == STORED_AS_TEXT;
    if (term.kind != TYPE_TEXT) {
        term.most = magnitude_of(from);
        term.scale = from->type.scale > 0 ? from->type.scale : 0;
        term.bytes = operand->to->type.bytes > 0 ? operand->to->type.bytes : (int)sizeof(int64_t);
        term.is_widened = term.kind == TYPE_INTEGER && operand->to->type.kind == TYPE_DECIMAL;
        term.is_inexact = term.kind == TYPE_FLOAT || term.comparison.storage == STORED_AS_FLOAT ||
                          at_target.storage == STORED_AS_FLOAT;
        return term;
    }
    term.has_column = true;
    term.most = from->type.length > 0 ? from->type.length : HUGE_VAL;
    term.comparison.by_code_point = term.comparison.by_code_point && at_target.can_sort_by_code_point;
    if (from->type.padded)
        term = apply(job, OP_RTRIM, &term, 1);
    term.operand = operand;
    return term;
}

static Term translate_name(Job *job, const Node *node)
{
    Operand *operand = ARENA_NEW(job->arena, Operand);
    const char *why = job->translator->find(job->translator->context, node, operand);
    return why ? refuse(job, why) : column_term(job, operand);
}

/* ---- Comparisons ---- */

/* No collation that folds only letters makes these characters equal to any other. */
static bool has_no_letters(const char *text)
{
    while (*text == '_' || (*text >= ' ' && *text < 'A'))
        text++;
    return !*text;
}

static bool is_one_label(const Term *column, const char *text)
{
    const ValueLimits *limits = column->operand ? &column->operand->from->limits : NULL;
    size_t alike = 0;
    for (size_t i = 0; limits && !limits->many_labels && i < limits->labels.count; i++)
        alike += text_equal_fold(limits->labels.items[i], text);
    return alike == 1 && texts_find(&limits->labels, text) != NOT_FOUND;
}

/* The comparison that the texts have in common. */
static Comparison shared_comparison(const Term *terms, size_t count, bool *has_column)
{
    Comparison shared = {0};
    *has_column = false;
    for (size_t i = 0; i < count; i++) {
        const Comparison *own = &terms[i].comparison;
        if (!terms[i].has_column)
            continue;
        if (!*has_column)
            shared = *own;
        else if (own->folding != shared.folding || own->pads != shared.pads)
            shared.folding = FOLDS_UNKNOWN;
        shared.has_own_case = shared.has_own_case || own->has_own_case;
        shared.by_code_point = shared.by_code_point && own->by_code_point;
        *has_column = true;
    }
    return shared;
}

static Term without_trailing_blanks(Job *job, Term term)
{
    if (!term.constant)
        return term.kind == TYPE_ANY || (term.operand && term.operand->from->type.padded)
                   ? term
                   : apply(job, OP_RTRIM, &term, 1);
    size_t size = strlen(term.constant);
    while (size > 0 && term.constant[size - 1] == ' ')
        size--;
    return text_constant(job, arena_copy(job->arena, term.constant, size));
}

static void prepare_texts(Job *job, Terms terms, bool orders)
{
    bool has_column = false;
    const Comparison comparison = shared_comparison(terms.items, terms.count, &has_column);
    bool are_labels = !orders;
    bool are_letterless = true;
    for (size_t i = 1; i < terms.count; i++) {
        const char *constant = terms.items[i].constant;
        are_labels = are_labels && constant && is_one_label(&terms.items[0], constant);
        are_letterless = are_letterless && constant && has_no_letters(constant);
    }
    if (is_loose(job) || are_labels)
        return;
    const bool ignores_case = comparison.folding == FOLDS_ASCII_CASE && !are_letterless;
    if (!has_column || (comparison.folding == FOLDS_LETTERS && !are_letterless) ||
        comparison.folding > FOLDS_LETTERS || (terms.count > 2 && !terms.items[0].has_column))
        refuse(job, "it compares text by a collation that the target lacks");
    else if (orders && (!comparison.by_code_point || comparison.folding != FOLDS_NOTHING || comparison.pads))
        refuse(job, "the engines sort text in different ways");
    for (size_t i = 0; i < terms.count; i++) {
        Term *term = &terms.items[i];
        if (ignores_case)
            exempt_nul(job, term);
        if (comparison.pads)
            *term = without_trailing_blanks(job, *term);
        if (ignores_case && term->kind == TYPE_TEXT)
            *term = term->constant ? text_constant(job, text_lower(job->arena, term->constant))
                                   : apply(job, OP_ASCII_LOWER, term, 1);
        if (orders && i == 0)
            *term = apply(job, OP_BY_CODE_POINT, term, 1);
    }
}

/* Whether a float stands in the same order to this term as the number that it was made from. */
static bool survives_as_float(const Term *term, bool single)
{
    if (term->kind == TYPE_ANY)
        return true;
    if (single)
        return term->constant && term->most < SINGLE_FLOAT_LIMIT && term->most == floor(term->most);
    if (term->constant)
        return term->scale <= FLOAT_FRACTION_DIGITS &&
               term->most * pow(10, term->scale) < pow(10, FLOAT_DIGITS);
    return (term->is_inexact && term->kind != TYPE_INTEGER) ||
           (!term->is_inexact && term->kind == TYPE_INTEGER && term->most < pow(10, FLOAT_DIGITS));
}

static bool is_single_float(const Term *term)
{
    return term->kind == TYPE_FLOAT && !term->constant &&
           (!term->operand || term->operand->from->type.bytes > 0 || term->operand->from->type.scale > 0);
}

/* An integer that has overflowed into a float is still beyond every small number. */
static void prepare_numbers(Job *job, Terms terms)
{
    for (size_t i = 0; i < terms.count; i++)
        terms.items[i] = as_number(job, terms.items[i]);
    for (size_t i = 0; i < terms.count; i++) {
        Term *term = &terms.items[i];
        if (!is_number(term) && term->kind != TYPE_ANY)
            refuse_types(job, term, term);
        for (size_t k = 0; k < terms.count && !is_loose(job); k++) {
            const Term *other = &terms.items[k];
            if (k == i || (i > 0 && k > 0))
                continue;
            if (term->comparison.has_own_digits && other->constant && other->most > 0 &&
                other->most <= LAST_SHORT_YEAR && term->operand && term->operand->from->limits.or_zero)
                refuse(job, "the source reads a number of two digits as a year");
            if (term->is_as_text && !(other->constant && other->most == 0))
                refuse(job, "the target keeps such decimals as text");
            const bool is_exact = term->constant
                                      ? !term->is_inexact || survives_as_float(term, false)
                                      : !term->is_inexact || survives_as_float(other, is_single_float(term));
            if (!is_exact || (!term->constant && !other->constant && term->kind == TYPE_FLOAT &&
                              other->kind == TYPE_DECIMAL))
                refuse(job, "one of the engines compares these numbers as floats");
        }
        if (term->is_as_text)
            *term = apply(job, OP_SIGN, term, 1);
    }
}

/* A literal becomes what the target's column would hold for it. */
static Term time_constant(Job *job, const Term *column, const char *text)
{
    Value value = value_string(text);
    const Type type = {.kind = column->kind};
    if ((column->kind == TYPE_INSTANT) != (strchr(text, '+') != NULL))
        return refuse(job, "it depends on the session's time zone");
    if (!column->operand || convert_value(&(Type){.kind = TYPE_TEXT}, &type, &value, job->arena) ||
        value.class != VALUE_TEXT || !char_is_digit(*text) || text_starts(text, "0000") ||
        (column->is_as_text && (strchr(text, '.') || column->operand->from->type.dropped_digits % 6 != 0)) ||
        job->translator->target->dialect->rows->fit(column->operand->to, &type, &value, job->arena))
        return refuse(job, arena_format(job->arena, "the engines may read '%s' differently", text));
    Term term = text_constant(job, value.data);
    term.kind = column->kind;
    return term;
}

static void prepare_times(Job *job, Terms terms, const Term *model, bool orders)
{
    for (size_t i = 0; i < terms.count; i++) {
        Term *term = &terms.items[i];
        if (term->kind == TYPE_TEXT && term->constant && model->kind != TYPE_UUID)
            *term = time_constant(job, model, term->constant);
        else if (term->kind != model->kind || (orders && term->kind == TYPE_UUID) ||
                 (term->kind == TYPE_TIME && term->is_as_text))
            refuse_types(job, term, model);
        else if (orders && term->is_as_text && job->from->has_wide_dates)
            exempt(job, OP_IS_UNORDERED_DATE, term,
                   "the target keeps dates as text, which sorts some wrongly");
    }
}

/* Changes the terms so that the target compares the first with each of the others as the source does. */
static void prepare_comparison(Job *job, Terms terms, bool orders)
{
    const Term *time = NULL;
    size_t texts = 0;
    size_t booleans = 0;
    for (size_t i = 0; i < terms.count; i++) {
        const TypeKind kind = terms.items[i].kind;
        time = is_time(kind) || kind == TYPE_UUID ? &terms.items[i] : time;
        texts += kind == TYPE_TEXT || (kind == TYPE_ANY && texts > 0);
        booleans += kind == TYPE_BOOLEAN;
    }
    if (time)
        prepare_times(job, terms, time, orders);
    else if (texts == terms.count)
        prepare_texts(job, terms, orders);
    else if (booleans != 2 || terms.count != 2 || orders)
        prepare_numbers(job, terms);
}

static Term translate_comparison(Job *job, const char *symbol, Terms terms)
{
    const bool is_in = text_equal(symbol, "in");
    const bool is_equal = text_equal(symbol, "=");
    const Term *first = &terms.items[0];
    if (terms.count < 2)
        return refuse(job, "its list is empty");
    if (is_equal && first->kind == TYPE_BOOLEAN && terms.items[1].kind == TYPE_INTEGER &&
        (text_equal(terms.items[1].constant, "0") || text_equal(terms.items[1].constant, "1")))
        return terms.items[1].most > 0 ? *first : negation(job, *first);
    prepare_comparison(job, terms,
                       !is_in && !is_equal && !text_equal(symbol, "<>") && !text_equal(symbol, "<=>"));
    if (text_equal(symbol, "<=>")) {
        const Term same = apply(job, OP_SAME, terms.items, 2);
        return (Term){.kind = TYPE_BOOLEAN, .sql = same.sql, .is_compound = true, .not_null = true};
    }
    if (!is_in)
        return infix(job, TYPE_BOOLEAN, first, symbol, &terms.items[1]);
    /* A server rewrites a list that has more than constants, so that is written as comparisons. */
    Term any = infix(job, TYPE_BOOLEAN, first, "=", &terms.items[1]);
    bool are_constant = terms.items[1].constant != NULL;
    for (size_t i = 2; i < terms.count; i++) {
        const Term next = infix(job, TYPE_BOOLEAN, first, "=", &terms.items[i]);
        any = infix(job, TYPE_BOOLEAN, &any, "OR", &next);
        are_constant = are_constant && terms.items[i].constant;
    }
    if (are_constant)
        any.sql = arena_format(job->arena, "%s IN (%s)", enclosed(job, first),
                               list_of(job, terms.items + 1, terms.count - 1));
    return any;
}

static const char *glob_of(const char *pattern, Arena *arena)
{
    Buffer glob = {0};
    for (const char *c = pattern; *c; c++)
        buffer_format(&glob, strchr("*?[", *c) ? "[%c]" : "%c", *c == '%' ? '*' : *c == '_' ? '?' : *c);
    return buffer_finish(&glob, arena);
}

static Term translate_like(Job *job, Operation operation, Terms terms)
{
    const Term *text = &terms.items[0];
    const char *pattern = terms.items[1].constant;
    if (text->kind != TYPE_TEXT || terms.items[1].kind != TYPE_TEXT || !text->has_column)
        return refuse_types(job, text, &terms.items[1]);
    if (!pattern || strchr(pattern, '\\') || (text->operand && text->operand->from->type.padded) ||
        (text->comparison.pads && !text->operand))
        return refuse(job, "the engines differ on escapes and trailing blanks in LIKE");
    const Folding folding = operation == OP_LIKE_ANY_CASE ? FOLDS_LETTERS : text->comparison.folding;
    if (!is_loose(job) && (folding > FOLDS_LETTERS || text->comparison.folding == FOLDS_UNKNOWN ||
                           (folding != FOLDS_NOTHING && !has_no_letters(pattern))))
        return refuse(job, "the engines differ on letter case in LIKE");
    exempt_nul(job, text);
    const bool globs = !find_pattern(job->to, OP_LIKE);
    terms.items[1] = text_constant(job, globs ? glob_of(pattern, job->arena) : pattern);
    const Term like = apply(job, globs ? OP_GLOB : OP_LIKE, terms.items, 2);
    return (Term){.kind = TYPE_BOOLEAN, .sql = like.sql, .is_compound = true, .not_null = like.not_null};
}

/* ---- Arithmetic ---- */

static Term exact_number(Job *job, Term term)
{
    term = as_number(job, term);
    if (!is_number(&term))
        return refuse_types(job, &term, &term);
    if (term.kind == TYPE_INTEGER && term.is_inexact)
        return refuse(job, "one of the engines turns an integer that overflows into a float");
    if (term.is_inexact || term.is_as_text ||
        (term.kind == TYPE_DECIMAL && (job->from->computes_in_floats || job->to->computes_in_floats)))
        return refuse(job, "it computes with floats, whose rounding and overflow differ");
    return term;
}

/* Gives the operand a type in which a result of this magnitude cannot overflow at the target. */
static void make_room(Job *job, Term *operand, Term *result)
{
    const bool overflows = result->kind == TYPE_INTEGER && result->most >= INTEGER_LIMIT;
    result->is_inexact = overflows && (job->from->computes_in_floats || job->to->computes_in_floats);
    if (result->scale > MOST_SCALE || log10(result->most + 1) + result->scale >= MOST_DIGITS)
        refuse(job, "its result may have more digits than one of the engines computes");
    if (result->kind != TYPE_INTEGER || result->is_widened)
        return;
    result->is_widened = overflows && !job->to->computes_in_floats;
    if (result->is_widened) {
        *operand = apply(job, OP_TO_DECIMAL, operand, 1);
    } else if (job->to->has_narrow_sums && result->most > INT16_MAX &&
               result->most >= ldexp(1, result->bytes * CHAR_BIT - 1)) {
        *operand = apply(job, OP_TO_INTEGER, operand, 1);
        result->bytes = sizeof(int64_t);
    }
}

static Term translate_arithmetic(Job *job, const char *symbol, Terms terms)
{
    Term a = exact_number(job, terms.items[0]);
    const Term b = exact_number(job, terms.items[1]);
    const bool multiplies = *symbol == '*';
    Term result = {.kind = a.kind == TYPE_INTEGER && b.kind == TYPE_INTEGER ? TYPE_INTEGER : TYPE_DECIMAL,
                   .most = multiplies ? a.most * b.most : a.most + b.most,
                   .scale = multiplies          ? a.scale + b.scale
                            : a.scale > b.scale ? a.scale
                                                : b.scale,
                   .bytes = a.bytes > b.bytes ? a.bytes : b.bytes,
                   .is_widened = a.is_widened || b.is_widened};
    make_room(job, &a, &result);
    const Term written = infix(job, result.kind, &a, symbol, &b);
    result.sql = written.sql;
    result.is_compound = true;
    result.not_null = written.not_null;
    return result;
}

static Term translate_sign_change(Job *job, bool negates, Term operand)
{
    Term term = exact_number(job, operand);
    Term result = {.kind = term.kind,
                   .not_null = term.not_null,
                   .most = term.most,
                   .scale = term.scale,
                   .bytes = term.bytes,
                   .is_widened = term.is_widened,
                   .is_compound = negates};
    if (term.constant)
        return number_constant(job, *term.constant == '-' ? term.constant + 1
                                    : negates && term.most > 0
                                        ? arena_format(job->arena, "-%s", term.constant)
                                        : term.constant);
    make_room(job, &term, &result);
    if (result.is_inexact && !negates && job->to->computes_in_floats)
        return refuse(job, "the target's abs() fails for the least integer");
    result.sql =
        negates ? arena_format(job->arena, "-%s", enclosed(job, &term)) : apply(job, OP_ABS, &term, 1).sql;
    return result;
}

static bool is_count(const Term *term, double least)
{
    return term->kind == TYPE_INTEGER && term->constant && *term->constant != '-' && term->most >= least &&
           term->most < INT32_MAX;
}

static Term translate_division(Job *job, bool is_remainder, Terms terms)
{
    Term operands[] = {exact_number(job, terms.items[0]), terms.items[1]};
    if (operands[0].kind != TYPE_INTEGER || operands[0].is_widened || operands[1].kind != TYPE_INTEGER)
        return refuse(job, "the engines round a quotient to different numbers of digits");
    if (!is_count(&operands[1], 1))
        return refuse(job, "the engines differ on division by zero");
    Term result = apply(job, OP_DIVIDE, operands, 2);
    if (is_remainder) {
        result.sql = infix(job, TYPE_INTEGER, &operands[0], "%", &operands[1]).sql;
        result.most = operands[1].most;
    }
    result.opaque = NULL;
    return result;
}

static Term translate_round(Job *job, Terms terms)
{
    Term operands[] = {exact_number(job, terms.items[0]),
                       terms.count > 1 ? terms.items[1] : number_constant(job, "0")};
    if (operands[0].kind != TYPE_DECIMAL || !is_count(&operands[1], 0) || operands[1].most > MOST_SCALE)
        return refuse_types(job, &operands[0], &operands[1]);
    Term result = apply(job, OP_ROUND, operands, 2);
    result.most += 1;
    result.scale = (int)operands[1].most;
    return result;
}

/* `days` is a number, or an interval of days. */
static Term add_days(Job *job, const Term *date, const char *symbol, const Node *days)
{
    Term operands[] = {*date,
                       translate(job, node_is_call(days, "interval day") ? days->arguments.items[0] : days)};
    if (date->operand || !is_count(&operands[1], 0) || *symbol == '*' ||
        node_is_call(days, "interval day") != job->from->has_day_intervals)
        return refuse(job, "the engines differ on arithmetic with dates");
    if (*symbol == '-')
        operands[1] = translate_sign_change(job, true, operands[1]);
    return apply(job, OP_ADD_DAYS, operands, 2);
}

/* ---- Text ---- */

static Term text_result(const Job *job, Term term)
{
    if (!job->from->keeps_collations)
        term.comparison = (Comparison){.by_code_point = term.comparison.by_code_point};
    return term;
}

static Term concatenate(Job *job, Term a, Term b)
{
    const Term operands[] = {as_text(job, a), as_text(job, b)};
    Term result = apply(job, OP_CONCAT, operands, 2);
    result.kind = TYPE_TEXT;
    result.has_no_blanks = operands[1].has_no_blanks && operands[1].not_null;
    result.opaque = NULL;
    result.most = operands[0].most + operands[1].most;
    result.comparison = shared_comparison(operands, 2, &result.has_column);
    return text_result(job, result);
}

static Term or_empty(Job *job, Term term)
{
    if (term.not_null)
        return term;
    term = apply(job, OP_COALESCE, (Term[]){as_text(job, term), text_constant(job, "")}, 2);
    term.not_null = true;
    return term;
}

static Term translate_concat(Job *job, Operation operation, Terms terms)
{
    Term result = {0};
    for (size_t i = 0; i < terms.count; i++) {
        const Term *term = &terms.items[i];
        if (operation == OP_CONCAT_SKIPPING_NULLS && (term->comparison.pads || term->comparison.folding))
            return refuse(job, "the engines differ on the trailing blanks and the collation of its result");
        const Term part = operation == OP_CONCAT ? as_text(job, *term) : or_empty(job, as_text(job, *term));
        result = i > 0 ? concatenate(job, result, part) : part;
    }
    return result;
}

/* Each value gets a separator before it, and the first separator is cut off again. */
static Term translate_join(Job *job, Terms terms)
{
    const Term *separator = &terms.items[0];
    const bool leads = terms.items[1].not_null;
    Term result = {0};
    if (separator->kind != TYPE_TEXT || !separator->constant)
        return refuse_types(job, separator, separator);
    for (size_t i = 1; i < terms.count; i++) {
        const Term *term = &terms.items[i];
        if (term->operand && term->operand->from->type.padded)
            return refuse(job, "the engines differ on trailing blanks");
        const Term part =
            i == 1 && leads ? as_text(job, *term) : or_empty(job, concatenate(job, *separator, *term));
        result = i > 1 ? concatenate(job, result, part) : part;
    }
    if (leads)
        return result;
    exempt_nul(job, &result);
    const Term start = number_constant(job, arena_format(job->arena, "%d", (int)separator->most + 1));
    return apply(job, OP_SUBSTRING, (Term[]){result, start}, 2);
}

static Term translate_case_change(Job *job, const Node *node, Operation operation, const Term *text)
{
    const bool lowers = operation == OP_LOWER || operation == OP_ASCII_LOWER;
    if (is_loose(job) && find_pattern(job->to, lowers ? OP_LOWER : OP_UPPER))
        return apply(job, lowers ? OP_LOWER : OP_UPPER, text, 1);
    if ((operation == OP_LOWER || operation == OP_UPPER) && !is_loose(job)) {
        if (job->usage != USE_UNIQUE_TERM || node != job->root || text->comparison.has_own_case)
            return refuse(job, "the engines change the case of different letters");
        job->folds_less = true;
    }
    return apply(job, lowers ? OP_ASCII_LOWER : OP_ASCII_UPPER, text, 1);
}

static Term translate_text_function(Job *job, const Node *node, Operation operation, Terms terms)
{
    Term *text = &terms.items[0];
    const bool is_uuid = text->kind == TYPE_UUID;
    if (is_uuid)
        *text = as_text(job, *text);
    text->has_no_blanks = is_uuid;
    if (text->kind != TYPE_TEXT)
        return refuse_types(job, text, text);
    if (operation == OP_LENGTH || operation == OP_SUBSTRING || operation == OP_LEFT)
        exempt_nul(job, text);
    if (operation == OP_LENGTH) {
        const Term length = apply(job, operation, text, 1);
        return (Term){.kind = TYPE_INTEGER,
                      .sql = length.sql,
                      .not_null = text->not_null,
                      .most = fmin(text->most, UINT32_MAX)};
    }
    if (operation == OP_SUBSTRING || operation == OP_LEFT) {
        for (size_t i = 1; i < terms.count; i++)
            if (!is_count(&terms.items[i], 1))
                return refuse(job, "the engines differ on positions that are not positive constants");
        Term part = apply(job, operation, terms.items, terms.count);
        if (operation == OP_LEFT || terms.count > 2)
            part.most = fmin(part.most, terms.items[terms.count - 1].most);
        return part;
    }
    if (operation == OP_REPLACE) {
        const Term *with = &terms.items[2];
        if (terms.items[1].kind != TYPE_TEXT || with->kind != TYPE_TEXT || !terms.items[1].constant ||
            !with->constant || terms.items[1].most == 0 ||
            (text->comparison.folding > FOLDS_LETTERS && !is_loose(job)))
            return refuse(job, "the engines search for text in different ways");
        const bool drops_dashes = is_uuid && text_equal(terms.items[1].constant, "-") && with->most == 0;
        text->most = drops_dashes ? HEX_CHARACTERS : text->most * fmax(with->most, 1);
        text->has_no_blanks = drops_dashes;
        return apply(job, operation, terms.items, terms.count);
    }
    return operation == OP_TRIM || operation == OP_LTRIM || operation == OP_RTRIM
               ? apply(job, operation, text, 1)
               : translate_case_change(job, node, operation, text);
}

/* ---- Choices ---- */

/* Gives the values one type, and returns what is known of a term that is any of them. */
static Term unify(Job *job, Term *const *values, size_t count)
{
    Term result = {.not_null = true};
    Terms all = {0};
    bool has_numbers = false;
    for (size_t i = 0; i < count; i++)
        has_numbers = has_numbers || is_number(values[i]);
    for (size_t i = 0; i < count; i++) {
        Term *value = values[i];
        if (has_numbers)
            *value = as_number(job, *value);
        result.not_null = result.not_null && value->not_null;
        if (value->kind == TYPE_ANY)
            continue;
        const bool mixes = result.kind != TYPE_ANY && result.kind != value->kind;
        if ((mixes && !(is_number(value) && is_number(&result))) || value->kind == TYPE_OTHER ||
            value->kind == TYPE_FLOAT || (value->is_as_text && is_number(value)) ||
            (value->is_inexact &&
             (value->constant ? !survives_as_float(value, false) : value->kind == TYPE_INTEGER)))
            return refuse_types(job, value, &result);
        result.kind = mixes ? TYPE_DECIMAL : value->kind;
        result.most = fmax(result.most, value->most);
        result.scale = result.scale > value->scale ? result.scale : value->scale;
        result.is_widened = result.is_widened || value->is_widened;
        result.is_inexact = result.is_inexact || value->is_inexact;
        result.is_as_text = result.is_as_text || value->is_as_text;
        result.opaque = result.opaque ? result.opaque : value->opaque;
        *LIST_PUSH(job->arena, all) = *value;
    }
    if (result.kind == TYPE_ANY)
        return refuse(job, "it is always NULL");
    result.comparison = shared_comparison(all.items, all.count, &result.has_column);
    return text_result(job, result);
}

/* The terms are each condition and its value, and then the value for the rest. */
static Term translate_case(Job *job, Terms terms)
{
    Term **values = ARENA_ARRAY(job->arena, Term *, terms.count);
    size_t count = 0;
    for (size_t i = 0; i < terms.count; i++) {
        if (i % 2 == 0 && i + 1 < terms.count)
            terms.items[i] = as_condition(job, terms.items[i]);
        else
            values[count++] = &terms.items[i];
    }
    Term result = unify(job, values, count);
    Buffer sql = {0};
    buffer_add(&sql, "CASE");
    for (size_t i = 0; i + 1 < terms.count; i += 2)
        buffer_format(&sql, " WHEN %s THEN %s", terms.items[i].sql, terms.items[i + 1].sql);
    buffer_format(&sql, " ELSE %s END", terms.items[terms.count - 1].sql);
    result.sql = buffer_finish(&sql, job->arena);
    return result;
}

static Term translate_coalesce(Job *job, Terms terms)
{
    Term **values = ARENA_ARRAY(job->arena, Term *, terms.count);
    bool not_null = false;
    for (size_t i = 0; i < terms.count; i++) {
        values[i] = &terms.items[i];
        not_null = not_null || values[i]->not_null;
    }
    Term result = unify(job, values, terms.count);
    result.sql = apply(job, OP_COALESCE, terms.items, terms.count).sql;
    result.not_null = not_null;
    return result;
}

static Term translate_nullif(Job *job, Terms terms)
{
    const Term value = terms.items[0];
    return translate_case(
        job, (Terms){(Term[]){translate_comparison(job, "=", terms), {.sql = "NULL"}, value}, 3});
}

/* ---- Calls ---- */

static Term translate_cast(Job *job, Operation operation, Term term)
{
    if (term.kind == TYPE_ANY)
        return term;
    if (operation == OP_TO_TEXT) {
        term = as_text(job, term);
        term.operand = NULL;
        if (job->from->keeps_collations && term.comparison.folding != FOLDS_UNKNOWN) {
            term.comparison.folding = FOLDS_NOTHING;
            term.comparison.pads = false;
        }
        return term;
    }
    term =
        term.kind == TYPE_TEXT && term.constant ? number_constant(job, term.constant) : as_number(job, term);
    if (!is_number(&term) || (operation == OP_TO_INTEGER && (term.kind != TYPE_INTEGER || term.is_inexact)) ||
        (operation == OP_TO_DECIMAL && term.kind == TYPE_FLOAT) ||
        (operation == OP_TO_FLOAT && term.kind != TYPE_FLOAT &&
         !(term.constant && survives_as_float(&term, false))))
        return refuse_types(job, &term, &term);
    if (operation == OP_TO_DECIMAL && term.kind == TYPE_INTEGER && !term.constant &&
        !job->to->computes_in_floats)
        term = apply(job, OP_TO_DECIMAL, &term, 1);
    term.kind = operation == OP_TO_FLOAT ? TYPE_FLOAT : operation == OP_TO_DECIMAL ? TYPE_DECIMAL : term.kind;
    term.is_inexact = term.is_inexact || operation == OP_TO_FLOAT;
    term.opaque = NULL;
    return term;
}

static Term translate_volatile(Job *job, Operation operation)
{
    if (job->usage != USE_DEFAULT && (operation != OP_TODAY || job->usage != USE_VALUE))
        return refuse(job, "its value changes from one call to the next");
    Term term = apply(job, operation, NULL, 0);
    term.kind = operation == OP_TODAY ? TYPE_DATE : operation == OP_RANDOM_HEX ? TYPE_TEXT : TYPE_UUID;
    term.most = HEX_CHARACTERS;
    term.has_no_blanks = true;
    job->is_random = operation != OP_TODAY;
    return term;
}

static bool takes(Operation operation, size_t count)
{
    switch (operation) {
    case OP_RANDOM_HEX:
    case OP_RANDOM_UUID:
    case OP_TODAY:
        return count == 0;
    case OP_CONCAT:
    case OP_CONCAT_SKIPPING_NULLS:
        return count >= 1;
    case OP_COALESCE:
    case OP_CONCAT_WITH_SEPARATOR:
        return count >= 2;
    case OP_DIVIDE:
    case OP_LEFT:
    case OP_LIKE:
    case OP_LIKE_ANY_CASE:
    case OP_NULLIF:
        return count == 2;
    case OP_IF:
    case OP_REPLACE:
        return count == 3;
    case OP_ROUND:
        return count == 1 || count == 2;
    case OP_SUBSTRING:
        return count == 2 || count == 3;
    default:
        return count == 1;
    }
}

static Term translate_function(Job *job, const Node *node, Operation operation, Terms terms)
{
    switch (operation) {
    case OP_ABS:
        return translate_sign_change(job, false, terms.items[0]);
    case OP_COALESCE:
        return translate_coalesce(job, terms);
    case OP_CONCAT:
    case OP_CONCAT_SKIPPING_NULLS:
        return translate_concat(job, operation, terms);
    case OP_CONCAT_WITH_SEPARATOR:
        return translate_join(job, terms);
    case OP_DIVIDE:
        return translate_division(job, false, terms);
    case OP_IF:
        return translate_case(job, terms);
    case OP_LIKE:
    case OP_LIKE_ANY_CASE:
        return translate_like(job, operation, terms);
    case OP_NULLIF:
        return translate_nullif(job, terms);
    case OP_RANDOM_HEX:
    case OP_RANDOM_UUID:
    case OP_TODAY:
        return translate_volatile(job, operation);
    case OP_ROUND:
        return translate_round(job, terms);
    case OP_TO_DECIMAL:
    case OP_TO_FLOAT:
    case OP_TO_INTEGER:
    case OP_TO_TEXT:
        return translate_cast(job, operation, terms.items[0]);
    default:
        return text_result(job, translate_text_function(job, node, operation, terms));
    }
}

static bool is_among(const Node *node, const char *names)
{
    const Token name = {TOKEN_WORD, node->text, node->text + strlen(node->text), TOKENS_BRACKETS};
    return token_is_among(name, names);
}

static Term translate_test(Job *job, const Node *node, Term operand)
{
    if (!node_is_call(node, "is null"))
        operand = as_condition(job, operand);
    if (operand.kind == TYPE_ANY)
        return refuse(job, "it is always NULL");
    return (Term){
        .kind = TYPE_BOOLEAN,
        .sql = arena_format(job->arena, "%s %s", enclosed(job, &operand), text_upper(job->arena, node->text)),
        .is_compound = true,
        .not_null = true};
}

/* The operators that are the same on every engine. False for any other call. */
static bool translate_operator(Job *job, const Node *node, Terms terms, Term *term)
{
    if (terms.count == 0 && is_among(node, "null true false")) {
        *term = node_is_call(node, "null") ? (Term){.sql = "NULL"}
                                           : number_constant(job, node_is_call(node, "true") ? "1" : "0");
        term->opaque = term->constant ? "the engines convert booleans in different ways" : NULL;
    } else if (terms.count == 2 && is_among(node, "and or")) {
        const Term a = as_condition(job, terms.items[0]);
        const Term b = as_condition(job, terms.items[1]);
        *term = infix(job, TYPE_BOOLEAN, &a, text_upper(job->arena, node->text), &b);
    } else if (terms.count == 1 && is_among(node, "not negate")) {
        *term = node_is_call(node, "not") ? negation(job, as_condition(job, terms.items[0]))
                                          : translate_sign_change(job, true, terms.items[0]);
    } else if (terms.count == 1 && text_starts(node->text, "is ")) {
        *term = translate_test(job, node, terms.items[0]);
    } else if (terms.count > 0 && is_among(node, "= <> < <= > >= <=> in")) {
        *term = translate_comparison(job, node->text, terms);
    } else if (terms.count == 2 && is_among(node, "+ - * %")) {
        *term = node_is_call(node, "%") ? translate_division(job, true, terms)
                                        : translate_arithmetic(job, node->text, terms);
    } else if (terms.count >= 3 && terms.count % 2 == 1 && node_is_call(node, "case")) {
        *term = translate_case(job, terms);
    } else {
        return false;
    }
    return true;
}

/* A literal that is cast to a date, an enum or the like stays a text, and is converted where it is compared.
 */
static bool is_typed_literal(const Node *node, const Function *function)
{
    return !function && text_starts(node->text, "::") && !strpbrk(node->text, "([") &&
           (node->arguments.items[0]->kind == NODE_STRING || node_is_call(node->arguments.items[0], "null"));
}

static Term translate_typed_literal(Job *job, const Node *node)
{
    Term term = translate(job, node->arguments.items[0]);
    term.opaque = arena_format(job->arena, "the target lacks the type %s", node->text + strlen("::"));
    return term;
}

static Term translate_call(Job *job, const Node *node)
{
    const Function *function = find_named(job->from, node->text);
    Terms terms = {0};
    Term term;
    if (is_typed_literal(node, function))
        return translate_typed_literal(job, node);
    if (function && function->reason)
        return refuse(job, function->reason);
    for (size_t i = 0; i < node->arguments.count; i++) {
        term = translate(job, node->arguments.items[i]);
        if (i == 0 && term.kind == TYPE_DATE && node->arguments.count == 2 && is_among(node, "+ - *"))
            return add_days(job, &term, node->text, node->arguments.items[1]);
        *LIST_PUSH(job->arena, terms) = term;
    }
    if (job->reason)
        return refuse(job, NULL);
    if (translate_operator(job, node, terms, &term))
        return term;
    if (function && takes(function->operation, terms.count))
        return translate_function(job, node, function->operation, terms);
    return refuse(job, text_starts(node->text, "::")
                           ? arena_format(job->arena, "dpr does not translate a cast to %s", node->text + 2)
                           : arena_format(job->arena, "dpr does not translate %s%s", node->text,
                                          function ? " with these arguments" : ""));
}

static Term translate(Job *job, const Node *node)
{
    switch (node->kind) {
    case NODE_NAME:
        return translate_name(job, node);
    case NODE_NUMBER:
        return number_constant(job, node->text);
    case NODE_STRING:
        return job->from->misprints_literals && strchr(node->text, '?') ? refuse(job, MISPRINTED)
                                                                        : text_constant(job, node->text);
    default:
        return translate_call(job, node);
    }
}

/* ---- Results ---- */

/* Two engines cut the blanks that do not fit a column, and refuse any other excess. */
static Term cut_blanks(Job *job, Term text, int length)
{
    const Term limit = number_constant(job, arena_format(job->arena, "%d", length));
    const Term trimmed = apply(job, OP_RTRIM, &text, 1);
    const Term size = apply(job, OP_LENGTH, &trimmed, 1);
    exempt_nul(job, &text);
    return translate_case(job, (Terms){(Term[]){infix(job, TYPE_BOOLEAN, &size, "<=", &limit),
                                                apply(job, OP_LEFT, (Term[]){text, limit}, 2), text},
                                       3});
}

static Term assign_text(Job *job, Term term, const Column *column, bool *may_not_fit)
{
    term = as_text(job, term);
    if ((column->type.padded && !(term.has_no_blanks && term.most == column->type.length)) ||
        column->limits.labels.count > 0 || (term.constant && term.opaque))
        return refuse(job, "the source changes the text as it stores it");
    *may_not_fit = (column->type.length > 0 && term.most > column->type.length) ||
                   (column->limits.most_bytes > 0 && term.most * 4 > (double)column->limits.most_bytes);
    return column->type.length > 0 && term.most > column->type.length && job->to->keeps_long_texts &&
                   !term.has_no_blanks && !job->is_random
               ? cut_blanks(job, term, column->type.length)
               : term;
}

/* Converts the term as the source does when it stores it in the column. */
static Term assign(Job *job, Term term, const Operand *result, bool *may_not_fit)
{
    const Column *column = result->from;
    const Term stored = column_term(job, result);
    const TypeKind kind = column->type.kind == TYPE_ANY ? result->to->type.kind : stored.kind;
    if (kind == TYPE_TEXT && (column->type.kind == TYPE_TEXT || term.kind == TYPE_TEXT))
        return assign_text(job, term, column, may_not_fit);
    if (kind == TYPE_BOOLEAN && (term.kind == TYPE_BOOLEAN || (term.kind == TYPE_INTEGER && term.most <= 1)))
        return as_condition(job, term);
    if (kind == TYPE_INTEGER || kind == TYPE_DECIMAL) {
        term = as_number(job, term);
        *may_not_fit = term.most >= stored.most || text_equal(column->limits.least, "0");
        if (term.kind == TYPE_INTEGER && kind == TYPE_INTEGER)
            return term;
        if (kind == TYPE_DECIMAL && (stored.is_inexact || stored.is_as_text) && job->usage == USE_DEFAULT &&
            term.kind == TYPE_INTEGER)
            return term;
        if (kind == TYPE_DECIMAL && (stored.is_inexact || stored.is_as_text))
            return refuse(job, "it computes with floats, whose rounding and overflow differ");
        if (kind == TYPE_DECIMAL && column->type.scale >= 0)
            return exact_number(job, term);
    }
    const bool is_plain = kind == TYPE_UUID || (kind == TYPE_DATE && !term.is_as_text);
    return is_plain && term.kind == kind ? term : refuse_types(job, &term, &stored);
}

static Job start(const Translator *translator, Usage usage)
{
    return (Job){.translator = translator,
                 .from = translator->source->dialect->expressions,
                 .to = translator->target->dialect->expressions,
                 .arena = translator->arena,
                 .usage = usage};
}

/* A unique index compares the term with itself in other rows. */
static Term as_unique_term(Job *job, Term term)
{
    if (term.kind == TYPE_OTHER)
        return refuse_types(job, &term, &term);
    if (is_number(&term))
        return exact_number(job, term);
    job->folds_less = job->folds_less || term.comparison.folding != FOLDS_NOTHING;
    return term.comparison.pads ? without_trailing_blanks(job, term) : term;
}

Translation translate_node(const Translator *translator, const Node *node, Usage usage, const Operand *result)
{
    Job job = start(translator, usage);
    Translation translation = {0};
    job.root = node;
    Term term = translate(&job, node);
    if (usage == USE_CHECK || usage == USE_CONDITION || usage == USE_INDEX_CONDITION)
        term = as_condition(&job, term);
    else if (result)
        term = assign(&job, term, result, &translation.may_not_fit);
    else if (usage == USE_UNIQUE_TERM)
        term = as_unique_term(&job, term);
    else if (usage == USE_VALUE && !term.operand &&
             ((term.is_inexact && !term.constant) ||
              (term.constant && term.opaque && term.kind == TYPE_TEXT)))
        refuse(&job, term.opaque ? term.opaque : "one of the engines computes it as a float");
    for (size_t i = 0; i < job.exemptions.count; i++)
        term = infix(&job, TYPE_BOOLEAN, &term, "OR", &(Term){.sql = job.exemptions.items[i]});
    translation.constant = job.reason ? NULL : term.constant;
    translation.reason = job.reason;
    translation.sql = job.reason ? NULL : term.sql;
    translation.folds_less = job.folds_less;
    return translation;
}

static const char *without_blanks(const char *sql, TokenRules rules, Arena *arena)
{
    Buffer text = {0};
    for (Token token = token_first(sql, rules); token.kind != TOKEN_END; token = token_next(token))
        buffer_append(&text, token.start, (size_t)(token.end - token.start));
    return text_lower(arena, buffer_finish(&text, arena));
}

Translation translate_sql(const Translator *translator, const char *sql, Usage usage, const Operand *result)
{
    if (!translation_is_possible(translator->source, translator->target))
        return (Translation){.reason = "dpr does not know the expressions of both engines"};
    const TokenRules rules = translator->source->dialect->token_rules;
    const Node idiom = {.kind = NODE_CALL, .text = without_blanks(sql, rules, translator->arena)};
    const Node *node = *idiom.text == '(' && find_named(translator->source->dialect->expressions, idiom.text)
                           ? &idiom
                           : expression_tree_parse(sql, rules, translator->arena);
    return node ? translate_node(translator, node, usage, result)
                : (Translation){.reason = "it has syntax that dpr does not translate"};
}

Translation translate_equality(const Translator *translator, const Operand *operand, Comparison comparison)
{
    Job job = start(translator, USE_UNIQUE_TERM);
    Term term = {.kind = TYPE_TEXT, .sql = operand->sql};
    if (operand->from->type.kind != TYPE_TEXT || operand->to->type.kind != TYPE_TEXT ||
        operand->from->limits.labels.count > 0 || comparison.folding == FOLDS_NOTHING ||
        comparison.folding == FOLDS_UNKNOWN || comparison.has_own_case)
        return (Translation){0};
    if (comparison.pads && !operand->from->type.padded)
        term = apply(&job, OP_RTRIM, &term, 1);
    term = apply(&job, OP_ASCII_LOWER, &term, 1);
    return (Translation){.sql = job.reason ? NULL : term.sql,
                         .reason = job.reason,
                         .folds_less = comparison.folding > FOLDS_ASCII_CASE};
}
