/*
 * An application may define functions and collations of its own, which dpr's connections lack. This file
 * removes from a table's description whatever needs one, and lists it as a property that is not copied.
 */
#include "dialects/sqlite/sqlite.h"

#include "dialects/definitions.h"
#include "dialects/revision.h"
#include "drivers/libsqlite/extension.h"

#include <string.h>

typedef struct DefinitionFilter {
    Session *session; /* the one that would have to evaluate the table's expressions */
    Table *table;
    Arena *arena;
    Error *error;
    TextList lost_columns; /* columns that are left out, or have lost their collation */
    const char *row;       /* a query with the table's columns, to try expressions on */
} DefinitionFilter;

#define LIST_AS_NOT_COPIED(f, ...)                                                                           \
    (LIST_PUSH((f)->arena, (f)->table->properties)->label = arena_format((f)->arena, __VA_ARGS__))

static DefinitionFilter start_filter(Session *session, Table *table, Arena *arena, Error *error)
{
    Sql row = session_sql(session);
    const PropertyList properties = table->properties;
    const DefinitionList types = table->types;
    *table = *revision_start(table, arena);
    table->types = types;
    table->properties = (PropertyList){0};
    for (size_t i = 0; i < properties.count; i++)
        *LIST_PUSH(arena, table->properties) = properties.items[i];
    sql_add(&row, "(SELECT ");
    for (size_t i = 0; i < table->columns.count; i++)
        sql_add_item(&row, i, ", ", "NULL AS %I", table->columns.items[i].name);
    sql_add(&row, ") AS %I", table->name.name);
    return (DefinitionFilter){session, table, arena, error, {0}, sql_finish(&row, arena)};
}

/*
 * Runs a query for one integer. `answer` also becomes 1 if SQLite lacks a function or a collation for the
 * query, and 0 if it rejects the query for another reason.
 */
static bool query_or_missing(const DefinitionFilter *f, const char *query, int64_t *answer)
{
    *answer = 0;
    if (!session_begin(f->session, ACCESS_READ, f->error))
        return false;
    if (session_end(f->session, session_query_integer(f->session, answer, f->error, "%s", query), f->error))
        return true;
    if (!error_is_sql_failure(f->error) || f->error->native != CODE_ERROR)
        return false;
    const char *text = buffer_text(&f->error->text);
    *answer = strstr(text, "no such function") || strstr(text, "wrong number of arguments") ||
              strstr(text, "no such collation");
    error_clear(f->error);
    return true;
}

/* Whether the collation is missing, or is only dpr's stub of it. `collation` is a quoted name, or NULL. */
static bool lacks_collation(const DefinitionFilter *f, const char *collation, bool *lacks)
{
    int64_t is_stub = 0;
    const bool ok =
        !collation ||
        query_or_missing(f,
                         session_format(f->session, f->arena, "SELECT %L = %L COLLATE %s",
                                        SQLITE_STUB_PROBE_LEFT, SQLITE_STUB_PROBE_RIGHT, collation),
                         &is_stub);
    *lacks = is_stub;
    return ok;
}

static bool is_lost_column(const DefinitionFilter *f, const char *name)
{
    for (size_t i = 0; name && i < f->lost_columns.count; i++)
        if (text_equal_fold(f->lost_columns.items[i], name))
            return true;
    return false;
}

/*
 * Sets `lost` if the expression needs a missing function, collation or column, and never clears it. `sql` may
 * be NULL.
 */
static bool check_expression(const DefinitionFilter *f, const char *sql, bool *lost)
{
    int64_t lacks_function = 0;
    if (!sql)
        return true;
    for (Token token = token_first(sql, TOKENS_BRACKETS); !*lost && token.kind != TOKEN_END;
         token = token_next(token)) {
        const Token next = token_next(token);
        if (token_is(token, "COLLATE") &&
            !lacks_collation(f, token_span(next, token_next(next), f->arena), lost))
            return false;
        *lost = *lost || (token.kind != TOKEN_STRING && is_lost_column(f, token_value(token, f->arena)));
    }
    const bool ok =
        *lost || query_or_missing(f, arena_format(f->arena, "SELECT (%s) FROM %s WHERE 0", sql, f->row),
                                  &lacks_function);
    *lost = *lost || lacks_function;
    return ok;
}

/* What follows the word CHECK. */
static const char *condition_of(const Definition *check)
{
    return token_next(token_first(check->sql, TOKENS_BRACKETS)).start;
}

static bool filter_checks(const DefinitionFilter *f)
{
    for (size_t i = f->table->checks.count; i-- > 0;) {
        bool lost = false;
        if (!check_expression(f, condition_of(&f->table->checks.items[i]), &lost))
            return false;
        if (!lost)
            continue;
        LIST_AS_NOT_COPIED(f, "%s (which only the application can compute)", f->table->checks.items[i].sql);
        revision_drop_check(f->table, i);
    }
    return true;
}

static bool filter_indexes(const DefinitionFilter *f)
{
    for (size_t i = f->table->indexes.count; i-- > 0;) {
        const Index *index = &f->table->indexes.items[i];
        bool lost = false;
        bool ok = check_expression(f, index->where, &lost);
        for (size_t t = 0; ok && t < index->terms.count; t++) {
            const IndexTerm *term = &index->terms.items[t];
            lost = lost || (term->column && !table_column(f->table, term->column));
            ok = check_expression(f, term->expression, &lost);
        }
        if (!ok)
            return false;
        if (!lost)
            continue;
        LIST_AS_NOT_COPIED(f, "%s (which only the application can compute)",
                           definition_show_index(index, f->arena));
        revision_drop_index(f->table, i);
    }
    return true;
}

/* ---- Columns that cannot be read ---- */

static bool has_lost_column(const DefinitionFilter *f, const TextList *columns)
{
    for (size_t i = 0; i < columns->count; i++)
        if (is_lost_column(f, columns->items[i]))
            return true;
    return false;
}

/* A virtual column may depend on a later one, so the search restarts after each column that is dropped. */
static bool drop_virtual_columns(DefinitionFilter *f)
{
    Table *table = f->table;
    for (size_t i = 0; i < table->columns.count;) {
        Column *column = &table->columns.items[i++];
        bool lost = false;
        if (!column->stored && !check_expression(f, column->generated, &lost))
            return false;
        if (!lost)
            continue;
        LIST_AS_NOT_COPIED(
            f, "the column %s (whose values are not in the file, as only the application can compute %s)",
            column->name, column->generated);
        texts_add(f->arena, &f->lost_columns, column->name);
        memmove(column, column + 1, (table->columns.count-- - i) * sizeof *column);
        i = 0;
    }
    return true;
}

static bool filter_generated(const DefinitionFilter *f)
{
    for (size_t i = 0; i < f->table->columns.count; i++) {
        Column *column = &f->table->columns.items[i];
        bool lost = false;
        if (!check_expression(f, column->generated, &lost))
            return false;
        if (!lost)
            continue;
        LIST_AS_NOT_COPIED(f, "the expression %s of %s (which has the source's values)", column->generated,
                           column->name);
        column->generated = NULL;
        column->stored = false;
    }
    return true;
}

bool sqlite_drop_unreadable_columns(Session *session, Table *table, Arena *arena, Error *error)
{
    bool has_virtual = false;
    for (size_t i = 0; i < table->columns.count; i++)
        has_virtual = has_virtual || (table->columns.items[i].generated && !table->columns.items[i].stored);
    if (!has_virtual)
        return true;
    DefinitionFilter f = start_filter(session, table, arena, error);
    if (!drop_virtual_columns(&f))
        return false;
    for (size_t i = table->foreign_keys.count; i-- > 0;) {
        if (!has_lost_column(&f, &table->foreign_keys.items[i].columns))
            continue;
        LIST_AS_NOT_COPIED(&f, "%s", definition_show_foreign_key(&table->foreign_keys.items[i], arena));
        revision_drop_foreign_key(table, i);
    }
    return f.lost_columns.count == 0 || (filter_generated(&f) && filter_checks(&f) && filter_indexes(&f));
}

/* ---- Describing a table for a copy ---- */

bool sqlite_has_application_collation(Session *session, const Table *table, const TextList *columns,
                                      bool *has, Error *error)
{
    Arena arena = {0};
    const DefinitionFilter f = {.session = session, .arena = &arena, .error = error};
    bool ok = true;
    *has = false;
    for (size_t i = 0; ok && !*has && i < columns->count; i++) {
        const Column *column = table_column(table, columns->items[i]);
        ok = !column || lacks_collation(&f, column->collation, has);
    }
    arena_free(&arena);
    return ok;
}

/*
 * Replaces missing collations by BINARY. Equal bytes are equal under every collation, so a unique index still
 * accepts every row that it did.
 */
static bool filter_index_collations(const DefinitionFilter *f, Index *index)
{
    const Index original = *index;
    index->terms.items = ARENA_ARRAY(f->arena, IndexTerm, original.terms.count);
    for (size_t t = 0; t < original.terms.count; t++) {
        IndexTerm *term = &index->terms.items[t];
        bool lacks = false;
        *term = original.terms.items[t];
        if (term->column && !lacks_collation(f, term->collation, &lacks))
            return false;
        if (!lacks)
            continue;
        LIST_AS_NOT_COPIED(f, "the collation %s of %s", term->collation,
                           definition_show_index(index, f->arena));
        term->collation = "\"BINARY\"";
    }
    return true;
}

static bool filter_collations(DefinitionFilter *f)
{
    for (size_t i = 0; i < f->table->columns.count; i++) {
        Column *column = &f->table->columns.items[i];
        bool lacks = false;
        if (!lacks_collation(f, column->collation, &lacks))
            return false;
        if (!lacks)
            continue;
        LIST_AS_NOT_COPIED(f, "the collation %s of %s (which is compared byte by byte)", column->collation,
                           column->name);
        texts_add(f->arena, &f->lost_columns, column->name);
        column->collation = NULL;
        column->loose = false;
    }
    for (size_t i = 0; i < f->table->indexes.count; i++)
        if (!filter_index_collations(f, &f->table->indexes.items[i]))
            return false;
    return true;
}

/* Leaves out the checks that rows of the source violate: a writer may have set ignore_check_constraints. */
static bool drop_broken_checks(const DefinitionFilter *f, Session *source)
{
    Table *table = f->table;
    Sql sql = session_sql(source);
    Rows broken = {0};
    for (size_t i = 0; i < table->checks.count; i++)
        sql_add_item(&sql, i, ", ", "max(NOT %s)", condition_of(&table->checks.items[i]));
    const char *tests = sql_finish(&sql, f->arena);
    if (table->checks.count > 0 &&
        !session_query(source, f->arena, &broken, f->error, "SELECT %s FROM %T", tests, &table->name))
        return false;
    for (size_t i = table->checks.count; i-- > 0;) {
        if (!rows_flag(&broken, 0, i))
            continue;
        LIST_AS_NOT_COPIED(f, "%s (which rows of the source break)", table->checks.items[i].sql);
        revision_drop_check(table, i);
    }
    return true;
}

/*
 * Lists what only SQLite can keep. The collations of text columns and of unique indexes are listed by
 * engine/.
 */
static void list_for_other_engine(const DefinitionFilter *f)
{
    const Table *table = f->table;
    if (table->options)
        LIST_AS_NOT_COPIED(f, "the option %s", table->options);
    for (size_t i = 0; i < table->columns.count; i++) {
        const Column *column = &table->columns.items[i];
        if (column->not_null_sql && *column->not_null_sql)
            LIST_AS_NOT_COPIED(f, "all but the NOT NULL of %s %s", column->name, column->not_null_sql);
        if (column->collation && column->type.kind != TYPE_TEXT)
            LIST_AS_NOT_COPIED(f, "the collation %s of %s", column->collation, column->name);
    }
    for (size_t i = 0; i < table->indexes.count; i++) {
        const Index *index = &table->indexes.items[i];
        for (size_t t = 0; !index->unique && t < index->terms.count; t++)
            if (index->terms.items[t].collation)
                LIST_AS_NOT_COPIED(f, "the collation %s of %s", index->terms.items[t].collation,
                                   definition_show_index(index, f->arena));
    }
}

bool sqlite_describe_for_copy(Session *session, Session *target, Table *table, Arena *arena, Error *error)
{
    if (table->kind != TABLE_PLAIN)
        return true;
    const bool same_engine = target->dialect == session->dialect;
    DefinitionFilter f = start_filter(same_engine ? target : session, table, arena, error);
    if (!same_engine) {
        list_for_other_engine(&f);
        return filter_indexes(&f);
    }
    /*
     * ON CONFLICT clauses are copied with their constraints. Apply overrides them, so they affect only other
     * writers.
     */
    table->resolves_conflicts = false;
    return filter_collations(&f) && filter_generated(&f) && filter_checks(&f) && filter_indexes(&f) &&
           (table->trusts_rows || drop_broken_checks(&f, session));
}
