#include "dialects/translation.h"

#include "dialects/term.h"

#include <string.h>

/* ---- Calls ---- */

static Term translate_cast(Job *job, Operation operation, Term term)
{
    if (term.kind == TYPE_ANY)
        return term;
    if (operation == OP_TO_TEXT) {
        term = term_as_text(job, term);
        term.operand = NULL;
        if (job->from->keeps_collations && term.comparison.folding != FOLDS_UNKNOWN) {
            term.comparison.folding = FOLDS_NOTHING;
            term.comparison.pads = false;
        }
        return term;
    }
    term = term.kind == TYPE_TEXT && term.constant ? term_number_constant(job, term.constant)
                                                   : term_as_number(job, term);
    if (!term_is_number(&term) ||
        (operation == OP_TO_INTEGER && (term.kind != TYPE_INTEGER || term.is_inexact)) ||
        (operation == OP_TO_DECIMAL && term.kind == TYPE_FLOAT) ||
        (operation == OP_TO_FLOAT && term.kind != TYPE_FLOAT &&
         !(term.constant && term_survives_as_float(&term, false))))
        return term_refuse_types(job, &term, &term);
    if (operation == OP_TO_DECIMAL && term.kind == TYPE_INTEGER && !term.constant &&
        !job->to->computes_in_floats)
        term = term_apply(job, OP_TO_DECIMAL, &term, 1);
    term.kind = operation == OP_TO_FLOAT ? TYPE_FLOAT : operation == OP_TO_DECIMAL ? TYPE_DECIMAL : term.kind;
    term.is_inexact = term.is_inexact || operation == OP_TO_FLOAT;
    term.opaque = NULL;
    return term;
}

static Term translate_volatile(Job *job, Operation operation)
{
    if (job->usage != USE_DEFAULT && (operation != OP_TODAY || job->usage != USE_VALUE))
        return term_refuse(job, "its value changes from one call to the next");
    Term term = term_apply(job, operation, NULL, 0);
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
        return term_text_result(job, translate_text_function(job, node, operation, terms));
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
        operand = term_as_condition(job, operand);
    if (operand.kind == TYPE_ANY)
        return term_refuse(job, "it is always NULL");
    return (Term){.kind = TYPE_BOOLEAN,
                  .sql = arena_format(job->arena, "%s %s", term_enclosed(job, &operand),
                                      text_upper(job->arena, node->text)),
                  .is_compound = true,
                  .not_null = true};
}

/* The operators that are the same on every engine. False for any other call. */
static bool translate_operator(Job *job, const Node *node, Terms terms, Term *term)
{
    if (terms.count == 0 && is_among(node, "null true false")) {
        *term = node_is_call(node, "null")
                    ? (Term){.sql = "NULL"}
                    : term_number_constant(job, node_is_call(node, "true") ? "1" : "0");
        term->opaque = term->constant ? "the engines convert booleans in different ways" : NULL;
    } else if (terms.count == 2 && is_among(node, "and or")) {
        const Term a = term_as_condition(job, terms.items[0]);
        const Term b = term_as_condition(job, terms.items[1]);
        *term = term_infix(job, TYPE_BOOLEAN, &a, text_upper(job->arena, node->text), &b);
    } else if (terms.count == 1 && is_among(node, "not negate")) {
        *term = node_is_call(node, "not") ? term_negation(job, term_as_condition(job, terms.items[0]))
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
    return !function && node->arguments.count == 1 && text_starts(node->text, "::") &&
           !strpbrk(node->text, "([") &&
           (node->arguments.items[0]->kind == NODE_STRING || node_is_call(node->arguments.items[0], "null"));
}

static Term translate_typed_literal(Job *job, const Node *node)
{
    Term term = term_translate(job, node->arguments.items[0]);
    term.opaque = arena_format(job->arena, "the target lacks the type %s", node->text + strlen("::"));
    return term;
}

static Term translate_call(Job *job, const Node *node)
{
    const Function *function = term_find_function(job->from, node->text);
    Terms terms = {0};
    Term term;
    if (is_typed_literal(node, function))
        return translate_typed_literal(job, node);
    if (function && function->reason)
        return term_refuse(job, function->reason);
    for (size_t i = 0; i < node->arguments.count; i++) {
        term = term_translate(job, node->arguments.items[i]);
        if (i == 0 && term.kind == TYPE_DATE && node->arguments.count == 2 && is_among(node, "+ - *"))
            return term_add_days(job, &term, node->text, node->arguments.items[1]);
        *LIST_PUSH(job->arena, terms) = term;
    }
    if (job->reason)
        return term_refuse(job, NULL);
    if (translate_operator(job, node, terms, &term))
        return term;
    if (function && takes(function->operation, terms.count))
        return translate_function(job, node, function->operation, terms);
    return term_refuse(job,
                       text_starts(node->text, "::")
                           ? arena_format(job->arena, "dpr does not translate a cast to %s", node->text + 2)
                           : arena_format(job->arena, "dpr does not translate %s%s", node->text,
                                          function ? " with these arguments" : ""));
}

Term term_translate(Job *job, const Node *node)
{
    switch (node->kind) {
    case NODE_NAME:
        return translate_name(job, node);
    case NODE_NUMBER:
        return term_number_constant(job, node->text);
    case NODE_STRING:
        return job->from->misprints_literals && strchr(node->text, '?') ? term_refuse(job, MISPRINTED)
                                                                        : term_text_constant(job, node->text);
    default:
        return translate_call(job, node);
    }
}

/* ---- Results ---- */

/* Two engines cut the blanks that do not fit a column, and refuse any other excess. */
static Term cut_blanks(Job *job, Term text, int length)
{
    const Term limit = term_number_constant(job, arena_format(job->arena, "%d", length));
    const Term trimmed = term_apply(job, OP_RTRIM, &text, 1);
    const Term size = term_apply(job, OP_LENGTH, &trimmed, 1);
    term_exempt_nul(job, &text);
    return translate_case(job, (Terms){(Term[]){term_infix(job, TYPE_BOOLEAN, &size, "<=", &limit),
                                                term_apply(job, OP_LEFT, (Term[]){text, limit}, 2), text},
                                       3});
}

static Term assign_text(Job *job, Term term, const Column *column, bool *may_not_fit)
{
    term = term_as_text(job, term);
    if ((column->type.padded && !(term.has_no_blanks && term.most == column->type.length)) ||
        column->limits.labels.count > 0 || (term.constant && term.opaque))
        return term_refuse(job, "the source changes the text as it stores it");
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
    const Term stored = term_of_column(job, result);
    const TypeKind kind = column->type.kind == TYPE_ANY ? result->to->type.kind : stored.kind;
    if (kind == TYPE_TEXT && (column->type.kind == TYPE_TEXT || term.kind == TYPE_TEXT))
        return assign_text(job, term, column, may_not_fit);
    if (kind == TYPE_BOOLEAN && (term.kind == TYPE_BOOLEAN || (term.kind == TYPE_INTEGER && term.most <= 1)))
        return term_as_condition(job, term);
    if (kind == TYPE_INTEGER || kind == TYPE_DECIMAL) {
        term = term_as_number(job, term);
        *may_not_fit = term.most >= stored.most || text_equal(column->limits.least, "0");
        if (term.kind == TYPE_INTEGER && kind == TYPE_INTEGER)
            return term;
        if (kind == TYPE_DECIMAL && (stored.is_inexact || stored.is_as_text) && job->usage == USE_DEFAULT &&
            term.kind == TYPE_INTEGER)
            return term;
        if (kind == TYPE_DECIMAL && (stored.is_inexact || stored.is_as_text))
            return term_refuse(job, "it computes with floats, whose rounding and overflow differ");
        if (kind == TYPE_DECIMAL && column->type.scale >= 0)
            return term_exact_number(job, term);
    }
    const bool is_plain = kind == TYPE_UUID || (kind == TYPE_DATE && !term.is_as_text);
    return is_plain && term.kind == kind ? term : term_refuse_types(job, &term, &stored);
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
        return term_refuse_types(job, &term, &term);
    if (term_is_number(&term))
        return term_exact_number(job, term);
    job->folds_less = job->folds_less || term.comparison.folding != FOLDS_NOTHING;
    return term.comparison.pads ? term_without_trailing_blanks(job, term) : term;
}

Translation translate_node(const Translator *translator, const Node *node, Usage usage, const Operand *result)
{
    Job job = start(translator, usage);
    Translation translation = {0};
    job.root = node;
    Term term = term_translate(&job, node);
    if (usage == USE_CHECK || usage == USE_CONDITION || usage == USE_INDEX_CONDITION)
        term = term_as_condition(&job, term);
    else if (result)
        term = assign(&job, term, result, &translation.may_not_fit);
    else if (usage == USE_UNIQUE_TERM)
        term = as_unique_term(&job, term);
    else if (usage == USE_VALUE && !term.operand &&
             ((term.is_inexact && !term.constant) ||
              (term.constant && term.opaque && term.kind == TYPE_TEXT)))
        term_refuse(&job, term.opaque ? term.opaque : "one of the engines computes it as a float");
    for (size_t i = 0; i < job.exemptions.count; i++)
        term = term_infix(&job, TYPE_BOOLEAN, &term, "OR", &(Term){.sql = job.exemptions.items[i]});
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
    const Node *node =
        *idiom.text == '(' && term_find_function(translator->source->dialect->expressions, idiom.text)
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
        term = term_apply(&job, OP_RTRIM, &term, 1);
    term = term_apply(&job, OP_ASCII_LOWER, &term, 1);
    return (Translation){.sql = job.reason ? NULL : term.sql,
                         .reason = job.reason,
                         .folds_less = comparison.folding > FOLDS_ASCII_CASE};
}
