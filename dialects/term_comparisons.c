/* Translates comparisons, so that both engines order and match the values alike. */
#include "dialects/term.h"

#include "base/convert.h"

#include <math.h>
#include <string.h>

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

Comparison term_shared_comparison(const Term *terms, size_t count, bool *has_column)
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

Term term_without_trailing_blanks(Job *job, Term term)
{
    if (!term.constant)
        return term.kind == TYPE_ANY || (term.operand && term.operand->from->type.padded)
                   ? term
                   : term_apply(job, OP_RTRIM, &term, 1);
    size_t size = strlen(term.constant);
    while (size > 0 && term.constant[size - 1] == ' ')
        size--;
    return term_text_constant(job, arena_copy(job->arena, term.constant, size));
}

static void prepare_texts(Job *job, Terms terms, bool orders)
{
    bool has_column = false;
    const Comparison comparison = term_shared_comparison(terms.items, terms.count, &has_column);
    bool are_labels = !orders;
    bool are_letterless = true;
    for (size_t i = 1; i < terms.count; i++) {
        const char *constant = terms.items[i].constant;
        are_labels = are_labels && constant && is_one_label(&terms.items[0], constant);
        are_letterless = are_letterless && constant && has_no_letters(constant);
    }
    if (term_is_loose(job) || are_labels)
        return;
    const bool ignores_case = comparison.folding == FOLDS_ASCII_CASE && !are_letterless;
    if (!has_column || (comparison.folding == FOLDS_LETTERS && !are_letterless) ||
        comparison.folding > FOLDS_LETTERS || (terms.count > 2 && !terms.items[0].has_column))
        term_refuse(job, "it compares text by a collation that the target lacks");
    else if (orders && (!comparison.by_code_point || comparison.folding != FOLDS_NOTHING || comparison.pads))
        term_refuse(job, "the engines sort text in different ways");
    for (size_t i = 0; i < terms.count; i++) {
        Term *term = &terms.items[i];
        if (ignores_case)
            term_exempt_nul(job, term);
        if (comparison.pads)
            *term = term_without_trailing_blanks(job, *term);
        if (ignores_case && term->kind == TYPE_TEXT)
            *term = term->constant ? term_text_constant(job, text_lower(job->arena, term->constant))
                                   : term_apply(job, OP_ASCII_LOWER, term, 1);
        if (orders && i == 0)
            *term = term_apply(job, OP_BY_CODE_POINT, term, 1);
    }
}

bool term_survives_as_float(const Term *term, bool single)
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
        terms.items[i] = term_as_number(job, terms.items[i]);
    for (size_t i = 0; i < terms.count; i++) {
        Term *term = &terms.items[i];
        if (!term_is_number(term) && term->kind != TYPE_ANY)
            term_refuse_types(job, term, term);
        for (size_t k = 0; k < terms.count && !term_is_loose(job); k++) {
            const Term *other = &terms.items[k];
            if (k == i || (i > 0 && k > 0))
                continue;
            if (term->comparison.has_own_digits && other->constant && other->most > 0 &&
                other->most <= LAST_SHORT_YEAR && term->operand && term->operand->from->limits.or_zero)
                term_refuse(job, "the source reads a number of two digits as a year");
            if (term->is_as_text && !(other->constant && other->most == 0))
                term_refuse(job, "the target keeps such decimals as text");
            const bool is_exact =
                term->constant ? !term->is_inexact || term_survives_as_float(term, false)
                               : !term->is_inexact || term_survives_as_float(other, is_single_float(term));
            if (!is_exact || (!term->constant && !other->constant && term->kind == TYPE_FLOAT &&
                              other->kind == TYPE_DECIMAL))
                term_refuse(job, "one of the engines compares these numbers as floats");
        }
        if (term->is_as_text)
            *term = term_apply(job, OP_SIGN, term, 1);
    }
}

/* A literal becomes what the target's column would hold for it. */
static Term time_constant(Job *job, const Term *column, const char *text)
{
    Value value = value_string(text);
    const Type type = {.kind = column->kind};
    if ((column->kind == TYPE_INSTANT) != (strchr(text, '+') != NULL))
        return term_refuse(job, "it depends on the session's time zone");
    if (!column->operand || convert_value(&(Type){.kind = TYPE_TEXT}, &type, &value, job->arena) ||
        value.class != VALUE_TEXT || !char_is_digit(*text) || text_starts(text, "0000") ||
        (column->is_as_text && (strchr(text, '.') || column->operand->from->type.dropped_digits % 6 != 0)) ||
        job->translator->target->dialect->rows->fit(column->operand->to, &type, &value, job->arena))
        return term_refuse(job, arena_format(job->arena, "the engines may read '%s' differently", text));
    Term term = term_text_constant(job, value.data);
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
            term_refuse_types(job, term, model);
        else if (orders && term->is_as_text && job->from->has_wide_dates)
            term_exempt(job, OP_IS_UNORDERED_DATE, term,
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
        time = term_is_time(kind) || kind == TYPE_UUID ? &terms.items[i] : time;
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

Term translate_comparison(Job *job, const char *symbol, Terms terms)
{
    const bool is_in = text_equal(symbol, "in");
    const bool is_equal = text_equal(symbol, "=");
    const Term *first = &terms.items[0];
    if (terms.count < 2)
        return term_refuse(job, "its list is empty");
    if (is_equal && first->kind == TYPE_BOOLEAN && terms.items[1].kind == TYPE_INTEGER &&
        (text_equal(terms.items[1].constant, "0") || text_equal(terms.items[1].constant, "1")))
        return terms.items[1].most > 0 ? *first : term_negation(job, *first);
    prepare_comparison(job, terms,
                       !is_in && !is_equal && !text_equal(symbol, "<>") && !text_equal(symbol, "<=>"));
    if (text_equal(symbol, "<=>")) {
        const Term same = term_apply(job, OP_SAME, terms.items, 2);
        return (Term){.kind = TYPE_BOOLEAN, .sql = same.sql, .is_compound = true, .not_null = true};
    }
    if (!is_in)
        return term_infix(job, TYPE_BOOLEAN, first, symbol, &terms.items[1]);
    /* A server rewrites a list that has more than constants, so that is written as comparisons. */
    Term any = term_infix(job, TYPE_BOOLEAN, first, "=", &terms.items[1]);
    bool are_constant = terms.items[1].constant != NULL;
    for (size_t i = 2; i < terms.count; i++) {
        const Term next = term_infix(job, TYPE_BOOLEAN, first, "=", &terms.items[i]);
        any = term_infix(job, TYPE_BOOLEAN, &any, "OR", &next);
        are_constant = are_constant && terms.items[i].constant;
    }
    if (are_constant)
        any.sql = arena_format(job->arena, "%s IN (%s)", term_enclosed(job, first),
                               term_list_of(job, terms.items + 1, terms.count - 1));
    return any;
}

static const char *glob_of(const char *pattern, Arena *arena)
{
    Buffer glob = {0};
    for (const char *c = pattern; *c; c++)
        buffer_format(&glob, strchr("*?[", *c) ? "[%c]" : "%c", *c == '%' ? '*' : *c == '_' ? '?' : *c);
    return buffer_finish(&glob, arena);
}

Term translate_like(Job *job, Operation operation, Terms terms)
{
    const Term *text = &terms.items[0];
    const char *pattern = terms.items[1].constant;
    if (text->kind != TYPE_TEXT || terms.items[1].kind != TYPE_TEXT || !text->has_column)
        return term_refuse_types(job, text, &terms.items[1]);
    if (!pattern || strchr(pattern, '\\') || (text->operand && text->operand->from->type.padded) ||
        (text->comparison.pads && !text->operand))
        return term_refuse(job, "the engines differ on escapes and trailing blanks in LIKE");
    const Folding folding = operation == OP_LIKE_ANY_CASE ? FOLDS_LETTERS : text->comparison.folding;
    if (!term_is_loose(job) && (folding > FOLDS_LETTERS || text->comparison.folding == FOLDS_UNKNOWN ||
                                (folding != FOLDS_NOTHING && !has_no_letters(pattern))))
        return term_refuse(job, "the engines differ on letter case in LIKE");
    term_exempt_nul(job, text);
    const bool globs = !term_find_pattern(job->to, OP_LIKE);
    terms.items[1] = term_text_constant(job, globs ? glob_of(pattern, job->arena) : pattern);
    const Term like = term_apply(job, globs ? OP_GLOB : OP_LIKE, terms.items, 2);
    return (Term){.kind = TYPE_BOOLEAN, .sql = like.sql, .is_compound = true, .not_null = like.not_null};
}
