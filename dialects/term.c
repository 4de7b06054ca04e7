#include "dialects/term.h"

#include "base/number.h"

#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

/* ---- The dialects' tables ---- */

const Function *term_find_function(const ExpressionRules *rules, const char *name)
{
    for (size_t i = 0; i < rules->count; i++)
        if (text_equal(rules->functions[i].name, name))
            return &rules->functions[i];
    return NULL;
}

const char *term_find_pattern(const ExpressionRules *rules, Operation operation)
{
    for (size_t i = 0; i < rules->count; i++)
        if (rules->functions[i].operation == operation && rules->functions[i].pattern)
            return rules->functions[i].pattern;
    return NULL;
}

const char *expression_rules_usual_name(const ExpressionRules *rules, const char *name)
{
    const Function *function = term_find_function(rules, name);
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

Term term_refuse(Job *job, const char *reason)
{
    job->reason = job->reason ? job->reason : reason;
    return (Term){.sql = "NULL"};
}

Term term_refuse_types(Job *job, const Term *a, const Term *b)
{
    return term_refuse(job, a->opaque   ? a->opaque
                            : b->opaque ? b->opaque
                                        : "the engines convert between its types in different ways");
}

const char *term_enclosed(const Job *job, const Term *term)
{
    return term->is_compound ? arena_format(job->arena, "(%s)", term->sql) : term->sql;
}

const char *term_list_of(const Job *job, const Term *terms, size_t count)
{
    TextList list = {0};
    for (size_t i = 0; i < count; i++)
        texts_add(job->arena, &list, terms[i].sql);
    return texts_join(job->arena, &list, ", ");
}

Term term_apply(Job *job, Operation operation, const Term *arguments, size_t count)
{
    const char *pattern = term_find_pattern(job->to, operation);
    if (!pattern)
        return term_refuse(job, "the target has no function that gives the same results");
    Term term = count > 0 ? arguments[0] : (Term){.not_null = true};
    Buffer sql = {0};
    for (const char *c = pattern; *c; c++) {
        const bool stands_alone = *c == '$' && c > pattern && c[-1] == '(' && c[2] && strchr(",)", c[2]);
        if (*c != '$')
            buffer_add_char(&sql, *c);
        else if (*++c == '*')
            buffer_add(&sql, term_list_of(job, arguments, count));
        else if ((size_t)(*c - '1') < count)
            buffer_add(&sql,
                       stands_alone ? arguments[*c - '1'].sql : term_enclosed(job, &arguments[*c - '1']));
    }
    for (size_t i = 0; i < count; i++)
        term.not_null = term.not_null && arguments[i].not_null;
    term.sql = buffer_finish(&sql, job->arena);
    term.is_compound = *pattern == '$' && (pattern[2] || term.is_compound);
    term.constant = NULL;
    term.operand = NULL;
    return term;
}

Term term_infix(const Job *job, TypeKind kind, const Term *a, const char *symbol, const Term *b)
{
    return (Term){
        .kind = kind,
        .sql = arena_format(job->arena, "%s %s %s", term_enclosed(job, a), symbol, term_enclosed(job, b)),
        .is_compound = true,
        .not_null = a->not_null && b->not_null};
}

Term term_number_constant(Job *job, const char *text)
{
    const char *point = strchr(text, '.');
    const char *digits = text + (*text == '-');
    Decimal decimal;
    if (strspn(digits, "0123456789.") != strlen(digits) || !decimal_parse(text, strlen(text), &decimal) ||
        strlen(digits) > MOST_SCALE || (point && (point == digits || !point[1])))
        return term_refuse(job,
                           arena_format(job->arena, "the engines may read the number %s differently", text));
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

Term term_text_constant(Job *job, const char *text)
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
        return term_refuse(job, MISPRINTED);
    return term;
}

bool term_is_number(const Term *term)
{
    return term->kind == TYPE_INTEGER || term->kind == TYPE_DECIMAL || term->kind == TYPE_FLOAT;
}

bool term_is_time(TypeKind kind)
{
    return kind >= TYPE_DATE && kind <= TYPE_INSTANT;
}

bool term_is_loose(const Job *job)
{
    return job->usage == USE_INDEX_TERM || job->usage == USE_INDEX_CONDITION;
}

Term term_as_number(Job *job, Term term)
{
    if (term.kind != TYPE_BOOLEAN)
        return term;
    term = term_apply(job, OP_TO_NUMBER, &term, 1);
    term.kind = TYPE_INTEGER;
    term.bytes = 0;
    term.most = 1;
    return term;
}

Term term_as_condition(Job *job, Term term)
{
    if (term.kind == TYPE_BOOLEAN)
        return term;
    const Term zero = term_number_constant(job, "0");
    return term.kind == TYPE_INTEGER ? term_infix(job, TYPE_BOOLEAN, &term, "<>", &zero)
                                     : term_refuse_types(job, &term, &term);
}

Term term_negation(const Job *job, Term term)
{
    return (Term){.kind = TYPE_BOOLEAN,
                  .sql = arena_format(job->arena, "NOT %s", term_enclosed(job, &term)),
                  .is_compound = true,
                  .not_null = term.not_null};
}

Term term_as_text(Job *job, Term term)
{
    if (term.kind == TYPE_TEXT || term.kind == TYPE_ANY)
        return term;
    /* A boolean and a zero-filled integer are spelled differently, and so have no length here. */
    const bool is_spelled_alike = term.kind == TYPE_UUID || (term.kind == TYPE_INTEGER && !term.is_inexact &&
                                                             !term.opaque && !term.is_widened);
    if (!is_spelled_alike)
        return term_refuse(job, term.opaque ? term.opaque : "the engines spell such values differently");
    const double length =
        term.kind == TYPE_UUID ? UUID_CHARACTERS : fmin(log10(term.most + 1) + 2, INTEGER_CHARACTERS);
    term = term_apply(job, OP_TO_TEXT, &term, 1);
    return (Term){.kind = TYPE_TEXT,
                  .sql = term.sql,
                  .not_null = term.not_null,
                  .most = floor(length),
                  .has_no_blanks = true};
}

void term_exempt(Job *job, Operation operation, const Term *term, const char *reason)
{
    if (term->constant || term_is_loose(job))
        return;
    const Term condition = term_apply(job, operation, term, 1);
    if (job->usage != USE_CHECK)
        term_refuse(job, reason);
    else if (texts_find(&job->exemptions, condition.sql) == NOT_FOUND)
        texts_add(job->arena, &job->exemptions, condition.sql);
}

void term_exempt_nul(Job *job, const Term *term)
{
    if (job->from->holds_nul && job->to->holds_nul && job->from->stops_at_nul != job->to->stops_at_nul &&
        term->has_column)
        term_exempt(job, OP_HAS_NUL, term, "one of the engines ends a text at a NUL character");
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

Term term_of_column(Job *job, const Operand *operand)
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
        term = term_apply(job, OP_RTRIM, &term, 1);
    term.operand = operand;
    return term;
}

Term translate_name(Job *job, const Node *node)
{
    Operand *operand = ARENA_NEW(job->arena, Operand);
    const char *why = job->translator->find(job->translator->context, node, operand);
    return why ? term_refuse(job, why) : term_of_column(job, operand);
}
