#include "engine/sql/expression.h"

#include <string.h>

static bool is_one_of(Token token, const char *const *words, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (token.kind == TOKEN_WORD && token_is(token, words[i]))
            return true;
    return false;
}

/* An unclosed quote or comment swallows what follows it, so a parenthesis is appended and then looked for. */
const char *expression_find_problem(const char *sql, TokenRules rules)
{
    Arena arena = {0};
    const char *closed = arena_format(&arena, "%s\n)", sql);
    const char *end = closed + strlen(closed);
    const char *problem = token_first(sql, rules).kind == TOKEN_END ? "it is empty" : NULL;
    size_t depth = 1;
    Token token = token_first(closed, rules);
    for (; !problem && token.kind != TOKEN_END; token = token_next(token)) {
        depth += token_is(token, "(");
        if (token_is(token, ";"))
            problem = "it holds a semicolon";
        else if (token_is(token, ")") && --depth == 0 && token.end != end)
            problem = "it closes a parenthesis that it did not open";
    }
    arena_free(&arena);
    return problem || depth == 0 ? problem : "it leaves a parenthesis, quote or comment open";
}

static bool opens_subquery(Token token)
{
    static const char *const verbs[] = {"SELECT", "WITH", "TABLE"};
    return token_is(token, "(") && is_one_of(token_next(token), verbs, COUNT_OF(verbs));
}

static bool has_several_arguments(Token opening)
{
    const Token closing = token_closing(opening);
    for (Token token = token_next(opening); token.start < closing.start;
         token = token_next(token_closing(token)))
        if (token_is(token, ","))
            return true;
    return false;
}

bool expression_has_column_function(const char *sql, TokenRules rules)
{
    static const char *const functions[] = {"SUM",          "AVG",        "COUNT",     "TOTAL",
                                            "GROUP_CONCAT", "STRING_AGG", "ARRAY_AGG", "STDDEV",
                                            "VARIANCE",     "BOOL_AND",   "BOOL_OR",   "OVER"};
    static const char *const also_scalar[] = {"MIN", "MAX"};
    for (Token token = token_first(sql, rules); token.kind != TOKEN_END; token = token_next(token)) {
        const Token next = token_next(token);
        if (opens_subquery(token))
            token = token_closing(token);
        else if (token_is(next, "(") &&
                 (is_one_of(token, functions, COUNT_OF(functions)) ||
                  (is_one_of(token, also_scalar, COUNT_OF(also_scalar)) && !has_several_arguments(next))))
            return true;
    }
    return false;
}

bool expression_has_subquery(const char *sql, TokenRules rules)
{
    for (Token token = token_first(sql, rules); token.kind != TOKEN_END; token = token_next(token))
        if (opens_subquery(token))
            return true;
    return false;
}

bool expression_is_volatile(const char *sql, TokenRules rules)
{
    static const char *const words[] = {"CURRENT_TIMESTAMP", "CURRENT_DATE", "CURRENT_TIME",
                                        "LOCALTIMESTAMP",    "LOCALTIME",    "UTC_TIMESTAMP",
                                        "UTC_DATE",          "UTC_TIME"};
    static const char *const functions[] = {"NOW",
                                            "CLOCK_TIMESTAMP",
                                            "RANDOM",
                                            "RANDOMBLOB",
                                            "GEN_RANDOM_UUID",
                                            "STATEMENT_TIMESTAMP",
                                            "TRANSACTION_TIMESTAMP",
                                            "TIMEOFDAY",
                                            "SYSDATE",
                                            "CURDATE",
                                            "CURTIME",
                                            "RAND",
                                            "UUID",
                                            "UUID_SHORT"};
    for (Token token = token_first(sql, rules); token.kind != TOKEN_END; token = token_next(token))
        if (is_one_of(token, words, COUNT_OF(words)) ||
            (token.kind == TOKEN_STRING && text_starts_fold(token.start, "'now'")) ||
            (is_one_of(token, functions, COUNT_OF(functions)) && token_is(token_next(token), "(")))
            return true;
    return false;
}

static bool is_name(Token token)
{
    return token.kind == TOKEN_QUOTED_NAME || (token.kind == TOKEN_WORD && !char_is_digit(*token.start));
}

bool expression_mentions(const char *sql, TokenRules rules, const char *name)
{
    Arena arena = {0};
    bool found = false;
    for (Token token = token_first(sql, rules); !found && token.kind != TOKEN_END; token = token_next(token))
        found = is_name(token) && text_equal_fold(token_value(token, &arena), name);
    arena_free(&arena);
    return found;
}

const char *expression_as_name(const char *sql, TokenRules rules, Arena *arena)
{
    const Token token = token_first(sql, rules);
    return is_name(token) && token_next(token).kind == TOKEN_END ? token_value(token, arena) : NULL;
}

Predicates predicates_split(const char *sql, TokenRules rules, Arena *arena)
{
    if (!sql)
        return (Predicates){0};
    const Token first = token_first(sql, rules);
    for (Token token = first; token.kind != TOKEN_END; token = token_next(token_closing(token))) {
        const Token by = token_next(token);
        if (token_is(token, "GROUP") && token_is(by, "BY"))
            return (Predicates){
                token.start == first.start ? NULL : text_trim(arena, sql, (size_t)(token.start - sql)),
                text_trim(arena, by.end, strlen(by.end))};
    }
    return (Predicates){.where = arena_text(arena, sql)};
}

const char *predicates_join(Predicates predicates, Arena *arena)
{
    if (!predicates.group_by)
        return predicates.where;
    const char *where = predicates.where ? predicates.where : "1=1";
    return arena_format(arena, "%s%cGROUP BY %s", where, strstr(where, "--") ? '\n' : ' ',
                        predicates.group_by);
}

bool expression_fail(MessageId id, const char *what, const char *sql, Error *error)
{
    if (error->kind == ERROR_CONNECTION || error->kind == ERROR_BUSY || error->id == MSG_INTERRUPTED)
        return false;
    error->id = id;
    error_prefix(error, "the %s '%s' is not valid", what, sql);
    return FAIL_ADVISING(error, "Write it in the source server's SQL, on the registered columns.");
}

bool expression_check_predicate(Session *source, Probe probe, const char *where, Error *error)
{
    Arena arena = {0};
    Column result = {0};
    const char *problem = expression_find_problem(where, source->dialect->token_rules);
    probe.expressions = (TextList){0};
    texts_add(&arena, &probe.expressions, "1");
    probe.tail = arena_format(&arena, "WHERE (%s\n)", where);
    const bool ok = problem
                        ? FAIL(error, MSG_BAD_PREDICATE, "%s", problem)
                        : source->dialect->schema->type_expressions(source, &probe, &arena, &result, error);
    arena_free(&arena);
    return ok || expression_fail(MSG_BAD_PREDICATE, "row selection", where, error);
}
