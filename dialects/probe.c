#include "dialects/probe.h"

#include "dialects/statements.h"

#include <string.h>

const char *probe_bare(const Session *session, const char *expression, Arena *arena)
{
    const TokenRules rules = session->dialect->token_rules;
    Token first = token_first(expression, rules);
    Token end = token_first(expression + strlen(expression), rules);
    while (token_is(first, "(") && token_next(token_closing(first)).start == end.start) {
        end = token_closing(first);
        first = token_next(first);
    }
    return token_span(first, end, arena);
}

static bool names(const Session *session, Token token, const char *name, Arena *arena)
{
    if (token.kind != TOKEN_QUOTED_NAME && (token.kind != TOKEN_WORD || char_is_digit(*token.start)))
        return false;
    const char *typed = token_value(token, arena);
    if (session->dialect->names_ignore_case)
        return text_equal_fold(typed, name);
    return text_equal(token.kind == TOKEN_WORD ? session_fold(session, typed, arena) : typed, name);
}

const Column *probe_plain_column(const Session *session, const Probe *probe, const char *expression,
                                 Arena *arena)
{
    Token name = token_first(probe_bare(session, expression, arena), session->dialect->token_rules);
    if (token_is(token_next(name), ".") && names(session, name, probe->alias, arena))
        name = token_next(token_next(name));
    for (size_t i = 0; token_next(name).kind == TOKEN_END && i < probe->subquery_width; i++)
        if (names(session, name, probe->subquery_columns[i].name, arena))
            return &probe->subquery_columns[i];
    return NULL;
}

void probe_copy_type(Column *to, const Column *from)
{
    to->type = from->type;
    to->declared = from->declared;
    to->base_type = from->base_type;
    to->user_defined = from->user_defined;
}

bool probe_check_new_name(const Table *table, const char *name, Error *error)
{
    if (!table_column(table, name))
        return true;
    error_set(error, MSG_DUPLICATE_COLUMN, "two of its columns are called %s", name);
    return FAIL_ADVISING(error, "Give each a name of its own with AS.");
}

static bool name_columns(Session *session, const char *subquery, Arena *arena, Table *table, Error *error)
{
    const Transport *transport = session->connection.transport;
    const Statement statement = {
        .sql = session_format(session, arena, "SELECT * FROM %s q WHERE 1 = 0", subquery)};
    Result *result = NULL;
    bool ok = session_open_result(session, &statement, &result, error);
    for (size_t i = 0; ok && i < transport->width(result); i++) {
        const char *name = connection_column_name(&session->connection, result, i, arena);
        ok = probe_check_new_name(table, name, error);
        LIST_PUSH(arena, table->columns)->name = name;
    }
    session_finish(session, result);
    return ok && (table->columns.count > 0 || FAIL(error, MSG_NO_COLUMN, "it has no columns"));
}

bool probe_describe_query(Session *session, const char **subquery, Arena *arena, Table *table, Error *error)
{
    const SchemaOps *schema = session->dialect->schema;
    if (schema->describe_query)
        return schema->describe_query(session, subquery, arena, table, error);
    if (!name_columns(session, *subquery, arena, table, error))
        return false;

    Probe probe = {.subquery = *subquery, .alias = "q", .tail = ""};
    Column *typed = ARENA_ARRAY(arena, Column, table->columns.count);
    for (size_t i = 0; i < table->columns.count; i++)
        texts_add(arena, &probe.expressions,
                  session_format(session, arena, "%I.%I", probe.alias, table->columns.items[i].name));
    if (!schema->type_expressions(session, &probe, arena, typed, error))
        return false;
    for (size_t i = 0; i < table->columns.count; i++)
        probe_copy_type(&table->columns.items[i], &typed[i]);
    return true;
}

const char *probe_without_rows(const Session *session, const char *query, Arena *arena)
{
    return arena_format(arena, "SELECT * FROM (%s) AS dpr_query%s", query,
                        statement_limit(session, 0, arena));
}

static bool is_ordered_without_limit(const Session *session, const char *query)
{
    static const char *const later_clauses[] = {"LIMIT", "OFFSET", "FETCH", "FOR", "LOCK"};
    bool ordered = false;
    for (Token token = token_first(query, session->dialect->token_rules); token.kind != TOKEN_END;
         token = token_next(token_closing(token))) {
        ordered = ordered || token_is(token, "ORDER");
        for (size_t i = 0; i < COUNT_OF(later_clauses); i++)
            ordered = ordered && !token_is(token, later_clauses[i]);
    }
    return ordered;
}

/*
 * MariaDB keeps the order of a derived table only where that has a LIMIT. A codec may mention a column
 * several times; OFFSET keeps the server from putting the column's expression, which may be random(), into
 * each place.
 */
const char *probe_derived_table(const Session *session, const char *query, const TextList *columns,
                                Arena *arena)
{
    const char *all_rows = statement_limit(session, INT64_MAX, arena);
    return session_format(session, arena,
                          "(WITH dpr_query (%N) AS (%s%s) SELECT * FROM dpr_query%s OFFSET 0) AS dpr_rows",
                          columns, query, is_ordered_without_limit(session, query) ? all_rows : "", all_rows);
}
