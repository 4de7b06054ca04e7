/* Translates arithmetic, text functions and choices, so that both engines compute the same value. */
#include "dialects/term.h"

#include <limits.h>
#include <math.h>

/* ---- Arithmetic ---- */

Term term_exact_number(Job *job, Term term)
{
    term = term_as_number(job, term);
    if (!term_is_number(&term))
        return term_refuse_types(job, &term, &term);
    if (term.kind == TYPE_INTEGER && term.is_inexact)
        return term_refuse(job, "one of the engines turns an integer that overflows into a float");
    if (term.is_inexact || term.is_as_text ||
        (term.kind == TYPE_DECIMAL && (job->from->computes_in_floats || job->to->computes_in_floats)))
        return term_refuse(job, "it computes with floats, whose rounding and overflow differ");
    return term;
}

/* Gives the operand a type in which a result of this magnitude cannot overflow at the target. */
static void make_room(Job *job, Term *operand, Term *result)
{
    const bool overflows = result->kind == TYPE_INTEGER && result->most >= INTEGER_LIMIT;
    result->is_inexact = overflows && (job->from->computes_in_floats || job->to->computes_in_floats);
    if (result->scale > MOST_SCALE || log10(result->most + 1) + result->scale >= MOST_DIGITS)
        term_refuse(job, "its result may have more digits than one of the engines computes");
    if (result->kind != TYPE_INTEGER || result->is_widened)
        return;
    result->is_widened = overflows && !job->to->computes_in_floats;
    if (result->is_widened) {
        *operand = term_apply(job, OP_TO_DECIMAL, operand, 1);
    } else if (job->to->has_narrow_sums && result->most > INT16_MAX &&
               result->most >= ldexp(1, result->bytes * CHAR_BIT - 1)) {
        *operand = term_apply(job, OP_TO_INTEGER, operand, 1);
        result->bytes = sizeof(int64_t);
    }
}

Term translate_arithmetic(Job *job, const char *symbol, Terms terms)
{
    Term a = term_exact_number(job, terms.items[0]);
    const Term b = term_exact_number(job, terms.items[1]);
    const bool multiplies = *symbol == '*';
    Term result = {.kind = a.kind == TYPE_INTEGER && b.kind == TYPE_INTEGER ? TYPE_INTEGER : TYPE_DECIMAL,
                   .most = multiplies ? a.most * b.most : a.most + b.most,
                   .scale = multiplies          ? a.scale + b.scale
                            : a.scale > b.scale ? a.scale
                                                : b.scale,
                   .bytes = a.bytes > b.bytes ? a.bytes : b.bytes,
                   .is_widened = a.is_widened || b.is_widened};
    make_room(job, &a, &result);
    const Term written = term_infix(job, result.kind, &a, symbol, &b);
    result.sql = written.sql;
    result.is_compound = true;
    result.not_null = written.not_null;
    return result;
}

Term translate_sign_change(Job *job, bool negates, Term operand)
{
    Term term = term_exact_number(job, operand);
    Term result = {.kind = term.kind,
                   .not_null = term.not_null,
                   .most = term.most,
                   .scale = term.scale,
                   .bytes = term.bytes,
                   .is_widened = term.is_widened,
                   .is_compound = negates};
    if (term.constant)
        return term_number_constant(job, *term.constant == '-' ? term.constant + 1
                                         : negates && term.most > 0
                                             ? arena_format(job->arena, "-%s", term.constant)
                                             : term.constant);
    make_room(job, &term, &result);
    if (result.is_inexact && !negates && job->to->computes_in_floats)
        return term_refuse(job, "the target's abs() fails for the least integer");
    result.sql = negates ? arena_format(job->arena, "-%s", term_enclosed(job, &term))
                         : term_apply(job, OP_ABS, &term, 1).sql;
    return result;
}

static bool is_count(const Term *term, double least)
{
    return term->kind == TYPE_INTEGER && term->constant && *term->constant != '-' && term->most >= least &&
           term->most < INT32_MAX;
}

Term translate_division(Job *job, bool is_remainder, Terms terms)
{
    Term operands[] = {term_exact_number(job, terms.items[0]), terms.items[1]};
    if (operands[0].kind != TYPE_INTEGER || operands[0].is_widened || operands[1].kind != TYPE_INTEGER)
        return term_refuse(job, "the engines round a quotient to different numbers of digits");
    if (!is_count(&operands[1], 1))
        return term_refuse(job, "the engines differ on division by zero");
    Term result = term_apply(job, OP_DIVIDE, operands, 2);
    if (is_remainder) {
        result.sql = term_infix(job, TYPE_INTEGER, &operands[0], "%", &operands[1]).sql;
        result.most = operands[1].most;
    }
    result.opaque = NULL;
    return result;
}

Term translate_round(Job *job, Terms terms)
{
    Term operands[] = {term_exact_number(job, terms.items[0]),
                       terms.count > 1 ? terms.items[1] : term_number_constant(job, "0")};
    if (operands[0].kind != TYPE_DECIMAL || !is_count(&operands[1], 0) || operands[1].most > MOST_SCALE)
        return term_refuse_types(job, &operands[0], &operands[1]);
    Term result = term_apply(job, OP_ROUND, operands, 2);
    result.most += 1;
    result.scale = (int)operands[1].most;
    return result;
}

Term term_add_days(Job *job, const Term *date, const char *symbol, const Node *days)
{
    Term operands[] = {
        *date, term_translate(job, node_is_call(days, "interval day") ? days->arguments.items[0] : days)};
    if (date->operand || !is_count(&operands[1], 0) || *symbol == '*' ||
        node_is_call(days, "interval day") != job->from->has_day_intervals)
        return term_refuse(job, "the engines differ on arithmetic with dates");
    if (*symbol == '-')
        operands[1] = translate_sign_change(job, true, operands[1]);
    return term_apply(job, OP_ADD_DAYS, operands, 2);
}

/* ---- Text ---- */

Term term_text_result(const Job *job, Term term)
{
    if (!job->from->keeps_collations)
        term.comparison = (Comparison){.by_code_point = term.comparison.by_code_point};
    return term;
}

static Term concatenate(Job *job, Term a, Term b)
{
    const Term operands[] = {term_as_text(job, a), term_as_text(job, b)};
    Term result = term_apply(job, OP_CONCAT, operands, 2);
    result.kind = TYPE_TEXT;
    result.has_no_blanks = operands[1].has_no_blanks && operands[1].not_null;
    result.opaque = NULL;
    result.most = operands[0].most + operands[1].most;
    result.comparison = term_shared_comparison(operands, 2, &result.has_column);
    return term_text_result(job, result);
}

static Term or_empty(Job *job, Term term)
{
    if (term.not_null)
        return term;
    term = term_apply(job, OP_COALESCE, (Term[]){term_as_text(job, term), term_text_constant(job, "")}, 2);
    term.not_null = true;
    return term;
}

Term translate_concat(Job *job, Operation operation, Terms terms)
{
    Term result = {0};
    for (size_t i = 0; i < terms.count; i++) {
        const Term *term = &terms.items[i];
        if (operation == OP_CONCAT_SKIPPING_NULLS && (term->comparison.pads || term->comparison.folding))
            return term_refuse(job,
                               "the engines differ on the trailing blanks and the collation of its result");
        const Term part =
            operation == OP_CONCAT ? term_as_text(job, *term) : or_empty(job, term_as_text(job, *term));
        result = i > 0 ? concatenate(job, result, part) : part;
    }
    return result;
}

Term translate_join(Job *job, Terms terms)
{
    const Term *separator = &terms.items[0];
    const bool leads = terms.items[1].not_null;
    Term result = {0};
    if (separator->kind != TYPE_TEXT || !separator->constant)
        return term_refuse_types(job, separator, separator);
    for (size_t i = 1; i < terms.count; i++) {
        const Term *term = &terms.items[i];
        if (term->operand && term->operand->from->type.padded)
            return term_refuse(job, "the engines differ on trailing blanks");
        const Term part =
            i == 1 && leads ? term_as_text(job, *term) : or_empty(job, concatenate(job, *separator, *term));
        result = i > 1 ? concatenate(job, result, part) : part;
    }
    if (leads)
        return result;
    term_exempt_nul(job, &result);
    const Term start = term_number_constant(job, arena_format(job->arena, "%d", (int)separator->most + 1));
    return term_apply(job, OP_SUBSTRING, (Term[]){result, start}, 2);
}

static Term translate_case_change(Job *job, const Node *node, Operation operation, const Term *text)
{
    const bool lowers = operation == OP_LOWER || operation == OP_ASCII_LOWER;
    if (term_is_loose(job) && term_find_pattern(job->to, lowers ? OP_LOWER : OP_UPPER))
        return term_apply(job, lowers ? OP_LOWER : OP_UPPER, text, 1);
    if ((operation == OP_LOWER || operation == OP_UPPER) && !term_is_loose(job)) {
        if (job->usage != USE_UNIQUE_TERM || node != job->root || text->comparison.has_own_case)
            return term_refuse(job, "the engines change the case of different letters");
        job->folds_less = true;
    }
    return term_apply(job, lowers ? OP_ASCII_LOWER : OP_ASCII_UPPER, text, 1);
}

Term translate_text_function(Job *job, const Node *node, Operation operation, Terms terms)
{
    Term *text = &terms.items[0];
    const bool is_uuid = text->kind == TYPE_UUID;
    if (is_uuid)
        *text = term_as_text(job, *text);
    text->has_no_blanks = is_uuid;
    if (text->kind != TYPE_TEXT)
        return term_refuse_types(job, text, text);
    if (operation == OP_LENGTH || operation == OP_SUBSTRING || operation == OP_LEFT)
        term_exempt_nul(job, text);
    if (operation == OP_LENGTH) {
        const Term length = term_apply(job, operation, text, 1);
        return (Term){.kind = TYPE_INTEGER,
                      .sql = length.sql,
                      .not_null = text->not_null,
                      .most = fmin(text->most, UINT32_MAX)};
    }
    if (operation == OP_SUBSTRING || operation == OP_LEFT) {
        for (size_t i = 1; i < terms.count; i++)
            if (!is_count(&terms.items[i], 1))
                return term_refuse(job, "the engines differ on positions that are not positive constants");
        Term part = term_apply(job, operation, terms.items, terms.count);
        if (operation == OP_LEFT || terms.count > 2)
            part.most = fmin(part.most, terms.items[terms.count - 1].most);
        return part;
    }
    if (operation == OP_REPLACE) {
        const Term *with = &terms.items[2];
        if (terms.items[1].kind != TYPE_TEXT || with->kind != TYPE_TEXT || !terms.items[1].constant ||
            !with->constant || terms.items[1].most == 0 ||
            (text->comparison.folding > FOLDS_LETTERS && !term_is_loose(job)))
            return term_refuse(job, "the engines search for text in different ways");
        const bool drops_dashes = is_uuid && text_equal(terms.items[1].constant, "-") && with->most == 0;
        text->most = drops_dashes ? HEX_CHARACTERS : text->most * fmax(with->most, 1);
        text->has_no_blanks = drops_dashes;
        return term_apply(job, operation, terms.items, terms.count);
    }
    return operation == OP_TRIM || operation == OP_LTRIM || operation == OP_RTRIM
               ? term_apply(job, operation, text, 1)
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
        has_numbers = has_numbers || term_is_number(values[i]);
    for (size_t i = 0; i < count; i++) {
        Term *value = values[i];
        if (has_numbers)
            *value = term_as_number(job, *value);
        result.not_null = result.not_null && value->not_null;
        if (value->kind == TYPE_ANY)
            continue;
        const bool mixes = result.kind != TYPE_ANY && result.kind != value->kind;
        if ((mixes && !(term_is_number(value) && term_is_number(&result))) || value->kind == TYPE_OTHER ||
            value->kind == TYPE_FLOAT || (value->is_as_text && term_is_number(value)) ||
            (value->is_inexact &&
             (value->constant ? !term_survives_as_float(value, false) : value->kind == TYPE_INTEGER)))
            return term_refuse_types(job, value, &result);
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
        return term_refuse(job, "it is always NULL");
    result.comparison = term_shared_comparison(all.items, all.count, &result.has_column);
    return term_text_result(job, result);
}

Term translate_case(Job *job, Terms terms)
{
    Term **values = ARENA_ARRAY(job->arena, Term *, terms.count);
    size_t count = 0;
    for (size_t i = 0; i < terms.count; i++) {
        if (i % 2 == 0 && i + 1 < terms.count)
            terms.items[i] = term_as_condition(job, terms.items[i]);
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

Term translate_coalesce(Job *job, Terms terms)
{
    Term **values = ARENA_ARRAY(job->arena, Term *, terms.count);
    bool not_null = false;
    for (size_t i = 0; i < terms.count; i++) {
        values[i] = &terms.items[i];
        not_null = not_null || values[i]->not_null;
    }
    Term result = unify(job, values, terms.count);
    result.sql = term_apply(job, OP_COALESCE, terms.items, terms.count).sql;
    result.not_null = not_null;
    return result;
}

Term translate_nullif(Job *job, Terms terms)
{
    const Term value = terms.items[0];
    return translate_case(
        job, (Terms){(Term[]){translate_comparison(job, "=", terms), {.sql = "NULL"}, value}, 3});
}
