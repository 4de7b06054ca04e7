/*
 * Infers the types of expressions, which SQLite does not report. A cast or a date function names its type.
 * Any other expression is evaluated on one sample row, so that the answer does not depend on the table's
 * contents.
 */
#include "dialects/sqlite/sqlite.h"

#include "dialects/probe.h"

#include <string.h>

/* An expression with more combinations of branches than this gets no type. */
enum {
    MOST_VARIANTS = 200
};

typedef struct TypeInference {
    Session *session;
    const Probe *probe;
    Arena *arena;
    const char *row; /* a query for the sample row */
} TypeInference;

static Token first_token(const char *sql)
{
    return token_first(sql, TOKENS_BRACKETS);
}

/*
 * Adds SQL with backticks in the place of double quotes, because SQLite takes an unknown name in double
 * quotes for a string. Names with special characters stay as they are: the ODBC driver takes a question mark
 * between backticks for a parameter.
 */
static void add_with_backticks(Sql *sql, const char *text, Arena *arena)
{
    const char *copied = text;
    for (Token token = first_token(text); token.kind != TOKEN_END; token = token_next(token)) {
        const char *name = token_value(token, arena);
        if (*token.start != '"' || token.end[-1] != '"' || strpbrk(name, "`?;'\"{"))
            continue;
        sql_add(sql, "%s`%s`", arena_copy(arena, copied, (size_t)(token.start - copied)), name);
        copied = token.end;
    }
    sql_add(sql, "%s\n", copied);
}

static bool check_query(const TypeInference *p, Error *error)
{
    const TextList *expressions = &p->probe->expressions;
    Sql sql = session_sql(p->session);
    Rows none;
    sql_add(&sql, expressions->count > 0 ? "SELECT " : "SELECT 1");
    for (size_t i = 0; i < expressions->count; i++) {
        sql_add_item(&sql, i, ", ", "(");
        add_with_backticks(&sql, expressions->items[i], p->arena);
        sql_add(&sql, ")");
    }
    sql_add(&sql, " FROM %s AS %I ", p->probe->subquery, p->probe->alias);
    add_with_backticks(&sql, p->probe->tail, p->arena);
    return session_query(p->session, p->arena, &none, error, "%sLIMIT 0", sql_finish(&sql, p->arena));
}

/*
 * A query for the sample row. Each column gets a different number, so that x / (a - b) does not divide by
 * zero.
 */
static const char *sample_row(const Session *session, const Probe *probe, Arena *arena)
{
    static const char *const values[TYPE_OTHER + 1] = {
        [TYPE_BOOLEAN] = "1",
        [TYPE_INTEGER] = "%z",
        [TYPE_DECIMAL] = "%z.5",
        [TYPE_FLOAT] = "%z.5",
        [TYPE_TEXT] = "'2001-02-03'",
        [TYPE_BYTES] = "x'0102'",
        [TYPE_DATE] = "'2001-02-03'",
        [TYPE_TIME] = "'04:05:06'",
        [TYPE_TIMESTAMP] = "'2001-02-03 04:05:06'",
        [TYPE_INSTANT] = "'2001-02-03 04:05:06+00:00'",
        [TYPE_UUID] = "'00000000-0000-0000-0000-000000000000'",
        [TYPE_JSON] = "'{}'",
    };
    Sql sql = session_sql(session);
    sql_add(&sql, probe->subquery_width > 0 ? "SELECT " : "SELECT 1");
    for (size_t i = 0; i < probe->subquery_width; i++) {
        const Column *column = &probe->subquery_columns[i];
        sql_add_item(&sql, i, ", ", values[column->type.kind] ? values[column->type.kind] : "NULL", i + 2);
        sql_add(&sql, " AS %I", column->name);
    }
    return sql_finish(&sql, arena);
}

/* A CASE, or a call that yields one of its arguments. */
typedef struct Branches {
    Token first;
    Token last;
    TextList results;
} Branches;

static void read_case(Branches *branches, Arena *arena)
{
    Token result = {.kind = TOKEN_END};
    Token token = branches->first;
    for (size_t depth = 1; depth > 0 && token.kind != TOKEN_END;) {
        token = token_next(token_closing(token));
        if (depth == 1 && result.kind != TOKEN_END &&
            (token_is(token, "WHEN") || token_is(token, "ELSE") || token_is(token, "END"))) {
            texts_add(arena, &branches->results, token_span(result, token, arena));
            result.kind = TOKEN_END;
        }
        if (depth == 1 && (token_is(token, "THEN") || token_is(token, "ELSE")))
            result = token_next(token);
        depth += token_is(token, "CASE");
        depth -= token_is(token, "END");
    }
    branches->last = token;
}

static TextList read_arguments(Token opening, Arena *arena)
{
    TextList arguments = {0};
    for (Token end = opening; token_is(end, "(") || token_is(end, ",");) {
        const Token first = end = token_next(end);
        while (end.kind != TOKEN_END && !token_is(end, ",") && !token_is(end, ")"))
            end = token_next(token_closing(end));
        texts_add(arena, &arguments, token_span(first, end, arena));
    }
    return arguments;
}

static void read_call(Branches *branches, Arena *arena)
{
    const Token name = branches->first;
    const bool conditional = token_is(name, "iif");
    if (!conditional && !token_is(name, "coalesce") && !token_is(name, "ifnull") && !token_is(name, "min") &&
        !token_is(name, "max"))
        return;
    const TextList arguments = read_arguments(token_next(name), arena);
    for (size_t i = conditional; arguments.count > 1 && i < arguments.count; i++)
        texts_add(arena, &branches->results, arguments.items[i]);
    branches->last = token_closing(token_next(name));
}

/*
 * One row takes only one branch of a CASE. So this adds a variant of the expression for each branch of its
 * first CASE, coalesce() or the like. Returns false if it has none.
 */
static bool expand_branches(const char *expression, Arena *arena, TextList *variants)
{
    for (Token token = first_token(expression); token.kind != TOKEN_END; token = token_next(token)) {
        Branches branches = {.first = token};
        if (token_is(token, "CASE"))
            read_case(&branches, arena);
        else if (token_is(token_next(token), "("))
            read_call(&branches, arena);
        for (size_t i = 0; i < branches.results.count; i++)
            if (!text_equal_fold(branches.results.items[i], "NULL"))
                texts_add(arena, variants,
                          arena_format(arena, "%.*s(%s)%s", (int)(token.start - expression), expression,
                                       branches.results.items[i], branches.last.end));
        if (branches.results.count > 0)
            return true;
    }
    return false;
}

/*
 * The storage class of the expression's value on the sample row, in upper case; empty for NULL or an error.
 */
static const char *evaluate(const TypeInference *p, const char *expression)
{
    const bool nested = session_in_transaction(p->session);
    const char *class = NULL;
    Error ignored = {0};
    if (!nested || session_begin(p->session, ACCESS_READ, &ignored)) {
        if (!session_query_text(p->session, p->arena, &class, &ignored,
                                "SELECT upper(typeof((%s))) FROM (%s) AS %I", expression, p->row,
                                p->probe->alias))
            class = NULL;
        if (nested)
            session_rollback(p->session);
    }
    error_clear(&ignored);
    return class && !text_equal(class, "NULL") ? class : "";
}

static bool is_number(const char *class)
{
    return text_equal(class, "INTEGER") || text_equal(class, "REAL");
}

/*
 * The type that all branches agree on, or an empty text. An expression with a subquery gets none, because its
 * result depends on the data.
 */
static const char *type_by_evaluation(const TypeInference *p, const char *expression)
{
    for (Token token = first_token(expression); token.kind != TOKEN_END; token = token_next(token))
        if (token_is(token, "SELECT"))
            return "";

    const char *type = NULL;
    TextList variants = {0};
    texts_add(p->arena, &variants, expression);
    for (size_t i = 0; i < variants.count && !text_equal(type, ""); i++) {
        if (variants.count > MOST_VARIANTS)
            return "";
        if (expand_branches(variants.items[i], p->arena, &variants))
            continue;
        const char *class = evaluate(p, variants.items[i]);
        type = !type || text_equal(type, class) ? class : is_number(type) && is_number(class) ? "REAL" : "";
    }
    return type ? type : "";
}

/* A cast to DATE or the like has numeric affinity, so its result is a number and not a date. */
static const char *type_of_cast(Token opening, Arena *arena)
{
    Token as = token_next(opening);
    while (as.kind != TOKEN_END && !token_is(as, "AS"))
        as = token_next(token_closing(as));
    Column cast = {.declared = token_span(token_next(as), token_closing(opening), arena)};
    sqlite_read_type(&cast, false);
    const bool numeric = cast.type.kind == TYPE_DECIMAL || cast.type.kind == TYPE_BOOLEAN;
    return text_equal(cast.base_type, "NUMERIC") && !numeric ? cast.base_type : cast.declared;
}

static const char *type_by_syntax(Token first, bool is_call, Arena *arena)
{
    static const struct {
        const char *function;
        const char *word;
        const char *type;
    } clocks[] = {{"date", "CURRENT_DATE", "DATE"},
                  {"time", "CURRENT_TIME", "TIME"},
                  {"datetime", "CURRENT_TIMESTAMP", "TIMESTAMP"}};
    for (size_t i = 0; i < COUNT_OF(clocks); i++)
        if (is_call ? token_is(first, clocks[i].function)
                    : token_is(first, clocks[i].word) && token_next(first).kind == TOKEN_END)
            return clocks[i].type;
    return is_call && token_is(first, "CAST") ? type_of_cast(token_next(first), arena) : NULL;
}

static void type_expression(const TypeInference *p, const char *typed, Column *column)
{
    const char *expression = probe_bare(p->session, typed, p->arena);
    const Token first = first_token(expression);
    const Token opening = token_next(first);
    const bool is_call = token_is(opening, "(") && token_next(token_closing(opening)).kind == TOKEN_END;
    const bool is_extreme = is_call && (token_is(first, "min") || token_is(first, "max"));
    const Column *plain =
        probe_plain_column(p->session, p->probe, is_extreme ? opening.start : expression, p->arena);
    if (plain) {
        probe_copy_type(column, plain);
        return;
    }
    const char *declared = type_by_syntax(first, is_call, p->arena);
    Column found = {.declared = declared ? declared : type_by_evaluation(p, expression)};
    sqlite_read_type(&found, false);
    probe_copy_type(column, &found);
}

bool sqlite_type_expressions(Session *session, const Probe *probe, Arena *arena, Column *columns,
                             Error *error)
{
    const TypeInference inference = {session, probe, arena, sample_row(session, probe, arena)};
    if (!check_query(&inference, error))
        return false;
    for (size_t i = 0; i < probe->expressions.count; i++)
        type_expression(&inference, probe->expressions.items[i], &columns[i]);
    return true;
}

/* Strips the suffix that SQLite gives a repeated column name, as in id:1. */
static const char *name_as_written(const char *name, Arena *arena)
{
    const char *colon = strrchr(name, ':');
    const bool numbered = colon && colon[1] && !colon[1 + strspn(colon + 1, "0123456789")];
    return numbered ? arena_copy(arena, name, (size_t)(colon - name)) : name;
}

/*
 * A temporary view tells the declared types of the columns that the query only passes on, and is not written
 * to the file. The OFFSET keeps the query from being merged into the codec's, which would evaluate each
 * expression several times.
 */
bool sqlite_describe_query(Session *session, const char **subquery, Arena *arena, Table *table, Error *error)
{
    static const char view[] = SQLITE_OBJECT_PREFIX "query";
    Rows rows = {0};
    if (!session_begin(session, ACCESS_READ, error))
        return false;
    bool ok = session_query(session, arena, &rows, error, "SELECT 1 FROM %s LIMIT 0", *subquery) &&
              session_query(session, arena, &rows, error, "CREATE TEMP VIEW %I AS SELECT * FROM %s", view,
                            *subquery) &&
              session_query(session, arena, &rows, error,
                            "SELECT name, type FROM pragma_table_xinfo(%L, 'temp') ORDER BY cid", view);
    session_rollback(session);
    for (size_t i = 0; ok && i < rows.count; i++) {
        ok = probe_check_new_name(table, name_as_written(rows_text(&rows, i, 0), arena), error);
        Column *column = LIST_PUSH(arena, table->columns);
        *column = (Column){.name = rows_text(&rows, i, 0), .declared = rows_text(&rows, i, 1)};
        /* The ANY of a STRICT table would be a numeric affinity in another. */
        if (text_equal_fold(column->declared, "ANY"))
            column->declared = "";
        sqlite_read_type(column, false);
    }
    *subquery = session_format(session, arena, "(SELECT * FROM %s LIMIT -1 OFFSET 0)", *subquery);
    return ok;
}
