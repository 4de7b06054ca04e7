/*
 * The triggers for REPLACE, which evicts conflicting rows without firing a delete trigger, unless the writer
 * has recursive_triggers on:
 *
 *   - BEFORE an insert or update, the rows that conflict with it are copied to the table $evicted. They are
 *     the candidates for eviction.
 *   - A candidate may survive (OR IGNORE, an upsert, a failure). So it is logged as a delete only when an
 *     AFTER trigger confirms that the write happened and the row is gone.
 *   - A delete trigger that does fire removes the row's candidate, so nothing is logged twice.
 *   - Surviving candidates do no harm: each write first removes those that conflict with it, so it confirms
 *     only its own. The next sequencing pass clears the rest.
 *
 * Most writes have no conflict and find no candidates. So these triggers are separate from those that log,
 * and have a WHEN clause, which halves the cost of a bulk write. The newer trigger fires first.
 *
 * Candidates have the same indexes as the table, so a long INSERT OR IGNORE stays linear. No statement here
 * may cause a conflict, because the writer's OR clause would override the trigger's.
 *
 * The table is only read in subqueries, by unqualified names. A column that it has lost is then found in the
 * enclosing query: the candidates table, or a row of NULLs.
 */
#include "dialects/sqlite/capture_triggers.h"

#include "dialects/sqlite/schema_index.h"

typedef struct EvictionBuilder {
    const TriggerBuilder *b;
    Session *session;
    Arena *arena;
    const Table *table;
    TextList identity; /* the columns that tell two rows apart, as the table names them */
    TextList stored;   /* and as the candidates do */
    const char *rows;  /* what follows FROM in order to read the table */
    struct {
        const Index **items; /* NULL stands for the rowid */
        size_t count;
    } conflicts;
    TextList limits; /* for each, a LIMIT clause that ends the search once its index is dropped; or empty */
} EvictionBuilder;

/* ---- The expressions of indexes ---- */

static const Column *find_column(const Table *table, Token token, Arena *arena)
{
    const bool is_name = token.kind == TOKEN_WORD || token.kind == TOKEN_QUOTED_NAME;
    const char *name = is_name ? token_value(token, arena) : NULL;
    for (size_t i = 0; name && i < table->columns.count; i++)
        if (text_equal_fold(table->columns.items[i].name, name))
            return &table->columns.items[i];
    return NULL;
}

static bool is_rowid_name(const char *name)
{
    return text_equal_fold(name, "rowid") || text_equal_fold(name, "_rowid_") || text_equal_fold(name, "oid");
}

/*
 * An index's expression as a trigger can have it. Columns lose their qualifiers. A double-quoted string gets
 * single quotes: SQLite always accepts it in an index, but in a trigger only if the writer's connection does.
 */
static const char *portable(const EvictionBuilder *e, const char *expression)
{
    Sql sql = session_sql(e->session);
    const char *rest = expression;
    Token previous = {0};
    for (Token token = token_first(expression, TOKENS_BRACKETS); token.kind != TOKEN_END;
         previous = token, token = token_next(token)) {
        const Token next = token_next(token);
        const char *value = token_value(token, e->arena);
        const bool is_qualifier = token_is(next, ".") && (text_equal_fold(value, e->table->name.name) ||
                                                          text_equal_fold(value, "main"));
        const bool is_string = *token.start == '"' && !find_column(e->table, token, e->arena) &&
                               !is_rowid_name(value) && !token_is(next, "(") &&
                               !token_is(previous, "COLLATE") && !token_is(previous, "AS");
        if (!is_qualifier && !is_string)
            continue;
        sql_add(&sql, is_qualifier ? "%s" : "%s %L ",
                arena_copy(e->arena, rest, (size_t)(token.start - rest)), value);
        token = is_qualifier ? next : token;
        rest = token.end;
    }
    sql_add(&sql, "%s", rest);
    return sql_finish(&sql, e->arena);
}

/* An expression may fail for a row that the condition of a partial index leaves out. */
static const char *term_expression(const EvictionBuilder *e, const Index *index, const IndexTerm *term)
{
    if (term->column)
        return session_format(e->session, e->arena, "%I", term->column);
    const char *expression = portable(e, term->expression);
    return index->where
               ? arena_format(e->arena, "CASE WHEN %s THEN %s END", portable(e, index->where), expression)
               : arena_format(e->arena, "(%s)", expression);
}

/* Adds the columns that the SQL names. A generated column stands for all, as it may read any. */
static void add_named_columns(const EvictionBuilder *e, const char *sql, TextList *names)
{
    for (Token token = token_first(sql, TOKENS_BRACKETS); token.kind != TOKEN_END;
         token = token_next(token)) {
        const Column *named = find_column(e->table, token, e->arena);
        for (size_t i = 0; named && i < e->table->columns.count; i++) {
            const Column *column = &e->table->columns.items[i];
            if ((column == named || named->generated) && texts_find(names, column->name) == NOT_FOUND)
                texts_add(e->arena, names, column->name);
        }
    }
}

/* The names that a search for conflicts reads: those of the unique indexes, and those that identify a row. */
static TextList searched_columns(const EvictionBuilder *e)
{
    TextList names = {0};
    for (size_t i = 0; i < e->table->indexes.count; i++) {
        const Index *index = &e->table->indexes.items[i];
        for (size_t t = 0; index->unique && t < index->terms.count; t++)
            add_named_columns(e, term_expression(e, index, &index->terms.items[t]), &names);
        if (index->unique && index->where)
            add_named_columns(e, index->where, &names);
    }
    return names;
}

/* ---- Conflicts ---- */

/*
 * The value that the column will get. OR REPLACE replaces a NULL in a NOT NULL column by the default, and
 * does so after the BEFORE triggers.
 */
static const char *new_value(const EvictionBuilder *e, const Column *column)
{
    const char *value = sqlite_trigger_value(e->b, SIDE_NEW, column->name);
    if (!column->not_null || column->default_kind == DEFAULT_NONE)
        return value;
    if (column->default_kind == DEFAULT_LITERAL && column->default_value.class == VALUE_TEXT)
        return session_format(e->session, e->arena, "coalesce(%s, %L)", value, column->default_value.data);
    return arena_format(e->arena, "coalesce(%s, %s)", value, column->default_sql);
}

/*
 * The value of an index term for NEW. Naming every column also makes SQLite load those that a generated
 * column needs.
 */
static const char *new_term(const EvictionBuilder *e, const Index *index, const IndexTerm *term)
{
    if (term->column && !table_column(e->table, term->column)->generated)
        return new_value(e, table_column(e->table, term->column));
    const char *expression = term_expression(e, index, term);
    TextList names = {0};
    Sql sql = session_sql(e->session);
    add_named_columns(e, expression, &names);
    sql_add(&sql, "(SELECT %s FROM (SELECT 0", expression);
    for (size_t i = 0; i < names.count; i++) {
        const Column *column = table_column(e->table, names.items[i]);
        sql_add(&sql, ", %s", new_value(e, column));
        if (column->collation)
            sql_add(&sql, " COLLATE %s", column->collation);
        sql_add(&sql, " AS %I", column->name);
    }
    sql_add(&sql, "))");
    return sql_finish(&sql, e->arena);
}

/*
 * Adds one term of a unique index. The candidates table stores an expression's value in a column, because dpr
 * could not index an expression that calls a function of the application's.
 */
static void add_term(Sql *sql, const EvictionBuilder *e, size_t conflict, size_t position, bool of_candidate)
{
    const IndexTerm *term = &e->conflicts.items[conflict]->terms.items[position];
    if (term->column)
        sql_add(sql, "%I", term->column);
    else if (of_candidate)
        sql_add(sql, "IBMSNAP_TERM_%z_%z", conflict, position);
    else
        sql_add(sql, "(%s)", portable(e, term->expression));
    if (term->collation)
        sql_add(sql, " COLLATE %s", term->collation);
}

/* A condition for the row or the candidates that conflict with NEW on one index. They may still survive. */
static const char *conflicts_on(const EvictionBuilder *e, size_t conflict, bool of_candidate)
{
    const Index *index = e->conflicts.items[conflict];
    Sql sql = session_sql(e->session);
    if (!index)
        sql_add(&sql, "%I = %s", of_candidate ? SQLITE_ROWID_COLUMN : e->identity.items[0],
                sqlite_trigger_value(e->b, SIDE_NEW, e->b->rowid));
    if (index && index->where && !of_candidate)
        sql_add(&sql, "(%s) AND ", portable(e, index->where));
    for (size_t t = 0; index && t < index->terms.count; t++) {
        sql_add_item(&sql, t, " AND ", "");
        add_term(&sql, e, conflict, t, of_candidate);
        sql_add(&sql, " = %s", new_term(e, index, &index->terms.items[t]));
    }
    return sql_finish(&sql, e->arena);
}

/* With `current`, a candidate conflicts on the rowid only if its write has asked for that rowid. */
static const char *conflicting_candidates(const EvictionBuilder *e, bool current)
{
    TextList each = {0};
    for (size_t i = 0; i < e->conflicts.count; i++)
        texts_add(e->arena, &each,
                  arena_format(
                      e->arena, "%s%s", conflicts_on(e, i, true),
                      current && !e->conflicts.items[i] ? " AND IBMSNAP_WANTED = " SQLITE_ROWID_COLUMN : ""));
    return texts_join(e->arena, &each, " OR ");
}

/* ---- Identities ---- */

static TextList quoted(const EvictionBuilder *e, const char *table, const TextList *names)
{
    TextList values = {0};
    for (size_t i = 0; i < names->count; i++)
        texts_add(e->arena, &values,
                  table ? session_format(e->session, e->arena, "%I.%I", table, names->items[i])
                        : session_format(e->session, e->arena, "%I", names->items[i]));
    return values;
}

static TextList table_identity(const EvictionBuilder *e)
{
    return quoted(e, NULL, &e->identity);
}

static TextList candidate_identity(const EvictionBuilder *e)
{
    return quoted(e, e->b->candidates, &e->stored);
}

static TextList trigger_identity(const EvictionBuilder *e, TriggerRow side)
{
    TextList values = {0};
    for (size_t i = 0; i < e->identity.count; i++)
        texts_add(e->arena, &values,
                  sqlite_trigger_value(e->b, side, e->b->rowid ? e->b->rowid : e->identity.items[i]));
    return values;
}

static const char *same_row(const EvictionBuilder *e, TextList left, TextList right)
{
    const Index *key = e->b->rowid ? NULL : sqlite_primary_key(e->table);
    Sql sql = session_sql(e->session);
    for (size_t i = 0; i < left.count && i < right.count; i++) {
        sql_add_item(&sql, i, " AND ", "%s = %s", left.items[i], right.items[i]);
        if (key && key->terms.items[i].collation)
            sql_add(&sql, " COLLATE %s", key->terms.items[i].collation);
    }
    return sql_finish(&sql, e->arena);
}

/* In an update, leaves out the updated row, which cannot conflict with itself. */
static const char *other_than_old(const EvictionBuilder *e, TextList identity, bool updating)
{
    return updating
               ? arena_format(e->arena, " AND NOT (%s)", same_row(e, identity, trigger_identity(e, SIDE_OLD)))
               : "";
}

/* What follows FROM in order to read a candidate's row. */
static const char *row_of_candidate(const EvictionBuilder *e)
{
    return arena_format(e->arena, "%s WHERE %s", e->rows,
                        same_row(e, table_identity(e), candidate_identity(e)));
}

/* What follows FROM in order to read the row that conflicts with NEW on one index. */
static const char *conflicting_row(const EvictionBuilder *e, size_t conflict, bool updating)
{
    return arena_format(e->arena, "%s WHERE %s%s%s", e->rows, conflicts_on(e, conflict, false),
                        other_than_old(e, table_identity(e), updating), e->limits.items[conflict]);
}

static const char *row_of_nulls(const EvictionBuilder *e)
{
    const TextList names = searched_columns(e);
    Sql sql = session_sql(e->session);
    sql_add(&sql, "(SELECT NULL AS %I", e->b->rowid ? e->b->rowid : SQLITE_ROWID_COLUMN);
    for (size_t i = 0; i < names.count; i++)
        sql_add(&sql, ", NULL AS %I", names.items[i]);
    sql_add(&sql, ")");
    return sql_finish(&sql, e->arena);
}

/* ---- The triggers ---- */

/* Adds the expression terms of all unique indexes: as columns of the candidates table, or as what fills them.
 */
static void add_expression_terms(Sql *sql, const EvictionBuilder *e, bool of_candidate)
{
    for (size_t i = 0; i < e->conflicts.count; i++) {
        const Index *index = e->conflicts.items[i];
        for (size_t t = 0; index && t < index->terms.count; t++) {
            if (!index->terms.items[t].column && of_candidate)
                sql_add(sql, ", IBMSNAP_TERM_%z_%z", i, t);
            else if (!index->terms.items[t].column)
                sql_add(sql, ", %s", term_expression(e, index, &index->terms.items[t]));
        }
    }
}

/*
 * IBMSNAP_WANTED is the rowid that the conflicting write asked for: -1 where it left the choice to SQLite. It
 * is NULL until the candidate has its values.
 */
static bool create_candidates_table(const EvictionBuilder *e, Error *error)
{
    const TriggerBuilder *b = e->b;
    Sql sql = session_sql(e->session);
    sql_add(&sql,
            "CREATE TABLE %I (IBMSNAP_ID INTEGER PRIMARY KEY, " SQLITE_ROWID_COLUMN
            " INTEGER, IBMSNAP_WANTED INTEGER, IBMSNAP_GONE INTEGER",
            b->candidates);
    for (size_t i = 0; i < e->table->columns.count; i++)
        sqlite_add_stored_column(&sql, e->table->columns.items[i].name, &e->table->columns.items[i]);
    add_expression_terms(&sql, e, true);
    sql_add(&sql, ")");
    bool ok = session_execute_sql(e->session, &sql, NULL, error);

    for (size_t i = 0; ok && i < e->conflicts.count; i++) {
        const Index *index = e->conflicts.items[i];
        sql_add(
            &sql, "CREATE INDEX %I ON %I (%s",
            sqlite_capture_object(&b->recording->changes, arena_format(e->arena, "$index%zu", i), e->arena),
            b->candidates, index ? "" : SQLITE_ROWID_COLUMN);
        for (size_t t = 0; index && t < index->terms.count; t++) {
            sql_add_item(&sql, t, ", ", "");
            add_term(&sql, e, i, t, true);
        }
        sql_add(&sql, ")");
        ok = session_execute_sql(e->session, &sql, NULL, error);
    }
    return ok;
}

/*
 * Replaces the candidates that conflict with NEW by the rows that do. A candidate whose row is gone is kept:
 * this write then comes from a trigger, nested in the write that evicted the row.
 */
static void add_store_candidates(Sql *sql, const EvictionBuilder *e, bool updating)
{
    const TriggerBuilder *b = e->b;
    sql_add(sql, "  DELETE FROM %I WHERE (%s) AND EXISTS (SELECT 1 FROM %s)%s;\n", b->candidates,
            conflicting_candidates(e, false), row_of_candidate(e),
            other_than_old(e, candidate_identity(e), updating));

    sql_add(sql, "  INSERT INTO %I (%N) SELECT * FROM (", b->candidates, &e->stored);
    for (size_t i = 0; i < e->conflicts.count; i++) {
        sql_add_item(sql, i, "\n    UNION ", "SELECT ");
        for (size_t k = 0; k < e->identity.count; k++)
            sql_add_item(sql, k, ", ", "(SELECT %I FROM %s) AS IBMSNAP_KEY_%z", e->identity.items[k],
                         conflicting_row(e, i, updating), k);
        sql_add(sql, " FROM %s", row_of_nulls(e));
    }
    sql_add(sql, ") WHERE IBMSNAP_KEY_0 IS NOT NULL;\n");

    TextList columns = {0};
    for (size_t i = 0; i < e->table->columns.count; i++)
        texts_add(e->arena, &columns, e->table->columns.items[i].name);
    sql_add(sql, "  UPDATE %I SET (IBMSNAP_WANTED, %N", b->candidates, &columns);
    add_expression_terms(sql, e, true);
    sql_add(sql, ") = (SELECT %s, %N", b->rowid ? sqlite_trigger_value(b, SIDE_NEW, b->rowid) : "0",
            &columns);
    add_expression_terms(sql, e, false);
    sql_add(sql,
            " FROM %s)\n    WHERE IBMSNAP_ID > (SELECT max(IBMSNAP_ID) FROM %I) - %z AND IBMSNAP_WANTED IS "
            "NULL;\n",
            row_of_candidate(e), b->candidates, e->conflicts.count);
}

/* Marks the candidates that were evicted: no row has their identity any more, or NEW has taken it. */
static void add_mark_evicted(Sql *sql, const EvictionBuilder *e, bool updating)
{
    sql_add(sql,
            "  UPDATE %I SET IBMSNAP_GONE = 1 WHERE (%s) AND ((%s) OR NOT EXISTS (SELECT 1 FROM %s))%s;\n",
            e->b->candidates, conflicting_candidates(e, true),
            same_row(e, candidate_identity(e), trigger_identity(e, SIDE_NEW)), row_of_candidate(e),
            other_than_old(e, candidate_identity(e), updating));
}

/*
 * The event of an update trigger for candidates. It lists only the columns of unique indexes, as no other can
 * cause a conflict. So a writer that lacks the application's functions and collations can still update the
 * other columns, since SQLite does not compile the trigger for it.
 */
static const char *update_event(const EvictionBuilder *e, const char *time)
{
    const TextList names = searched_columns(e);
    return session_format(e->session, e->arena, "%s UPDATE OF rowid, _rowid_, oid%s%N", time,
                          names.count > 0 ? ", " : "", &names);
}

static bool create_candidate_triggers(const EvictionBuilder *e, bool updating, Error *error)
{
    const TriggerBuilder *b = e->b;
    const char *has_candidates =
        session_format(e->session, e->arena, "EXISTS (SELECT 1 FROM %I)", b->candidates);
    Sql has_work = session_sql(e->session);
    sql_add(&has_work, "(SELECT %s", has_candidates);
    for (size_t i = 0; i < e->conflicts.count; i++)
        sql_add(&has_work, " OR EXISTS (SELECT 1 FROM %s)", conflicting_row(e, i, updating));
    sql_add(&has_work, " FROM %s)", row_of_nulls(e));

    Sql body = session_sql(e->session);
    add_store_candidates(&body, e, updating);
    if (!sqlite_trigger_create(b, updating ? "$before_update" : "$before_insert",
                               updating ? update_event(e, "BEFORE") : "BEFORE INSERT",
                               sql_finish(&has_work, e->arena), &body, error))
        return false;

    add_mark_evicted(&body, e, updating);
    if (updating)
        sql_add(&body, "  DELETE FROM %I WHERE %s%s;\n", b->candidates,
                same_row(e, candidate_identity(e), trigger_identity(e, SIDE_OLD)),
                other_than_old(e, trigger_identity(e, SIDE_NEW), true));
    return sqlite_trigger_create(b, updating ? "$after_update" : "$after_insert",
                                 updating ? update_event(e, "AFTER") : "AFTER INSERT", has_candidates, &body,
                                 error);
}

/* The trigger that logs an evicted row. */
static bool create_confirm_trigger(const EvictionBuilder *e, Error *error)
{
    const TriggerBuilder *b = e->b;
    Sql body = session_sql(e->session);
    sqlite_trigger_add_log(&body, b, OPERATION_DELETE, SIDE_CANDIDATE);
    sql_add(&body, "  DELETE FROM %I WHERE %s;\n", b->candidates,
            same_row(e, candidate_identity(e), quoted(e, "OLD", &e->stored)));
    return session_execute_intrusive(
        e->session, error, "CREATE TRIGGER %I AFTER UPDATE OF IBMSNAP_GONE ON %I BEGIN\n%sEND",
        sqlite_capture_object(&b->recording->changes, SQLITE_CONFIRM_SUFFIX, e->arena), b->candidates,
        sql_finish(&body, e->arena));
}

/*
 * RENAME COLUMN does not rewrite a name that comes from a *, so plain copies read the table through one. Its
 * key and its rowid come first, under names that stay.
 */
static const char *readable_rows(const EvictionBuilder *e)
{
    const Index *key = sqlite_primary_key(e->table);
    if (!e->b->recording->plain)
        return session_format(e->session, e->arena, "%T AS IBMSNAP_ROW", &e->table->name);
    Sql sql = session_sql(e->session);
    sql_add(&sql, "(SELECT ");
    if (e->b->rowid)
        sql_add(&sql, "%I AS %I, ", e->b->rowid, e->b->rowid);
    for (size_t i = 0; key && i < key->terms.count; i++)
        sql_add(&sql, "%I AS %I, ", key->terms.items[i].column, key->terms.items[i].column);
    sql_add(&sql, "* FROM %T)", &e->table->name);
    return sql_finish(&sql, e->arena);
}

/* A rowid alias is no conflict of its own, because the rowid is compared anyway. */
static EvictionBuilder builder_make(const TriggerBuilder *b)
{
    EvictionBuilder e = {.b = b, .session = b->session, .arena = b->arena, .table = b->table};
    e.identity = sqlite_row_identity(b->table, b->arena);
    for (size_t i = 0; i < e.identity.count; i++)
        texts_add(b->arena, &e.stored, b->rowid ? SQLITE_ROWID_COLUMN : e.identity.items[i]);
    e.rows = readable_rows(&e);
    if (b->rowid)
        *LIST_PUSH(b->arena, e.conflicts) = NULL;
    for (size_t i = 0; i < b->table->indexes.count; i++) {
        const Index *index = &b->table->indexes.items[i];
        const char *first = index->terms.items[0].column;
        if (index->unique &&
            !(index->primary && first && table_column(b->table, first)->identity != IDENTITY_NONE))
            *LIST_PUSH(b->arena, e.conflicts) = index;
    }
    return e;
}

void sqlite_trigger_add_forget(Sql *sql, const TriggerBuilder *b)
{
    const EvictionBuilder e = builder_make(b);
    sql_add(sql, "  DELETE FROM %I WHERE %s;\n", b->candidates,
            same_row(&e, candidate_identity(&e), trigger_identity(&e, SIDE_OLD)));
}

/*
 * Without its index a search would read the whole table for each row written, and its expression might fail.
 * sqlite_master has no index either, so the triggers first look where the index's row is now.
 */
static bool find_limits(EvictionBuilder *e, Error *error)
{
    for (size_t i = 0; i < e->conflicts.count; i++) {
        const Index *index = e->conflicts.items[i];
        Rows rows = {0};
        if (index && index->name && !index->is_constraint &&
            !schema_index_query(
                e->session, SCHEMA_NAMES(index->name), e->arena, &rows, error,
                "SELECT rowid FROM sqlite_master WHERE name = %L AND type = 'index' AND sql IS NOT NULL",
                index->name))
            return false;
        texts_add(e->arena, &e->limits,
                  rows.count == 0
                      ? ""
                      : session_format(
                            e->session, e->arena,
                            " LIMIT coalesce((SELECT 1 FROM sqlite_master WHERE rowid = %q AND name = %L),"
                            " (SELECT 1 FROM sqlite_master WHERE name = %L), 0)",
                            rows_integer(&rows, 0, 0), index->name, index->name));
    }
    return true;
}

bool sqlite_create_eviction_triggers(const TriggerBuilder *b, Error *error)
{
    EvictionBuilder e = builder_make(b);
    return find_limits(&e, error) && create_candidates_table(&e, error) &&
           create_candidate_triggers(&e, false, error) && create_candidate_triggers(&e, true, error) &&
           create_confirm_trigger(&e, error);
}
