/*
 * Creates indexes that accept values of any length, as those of other engines do. A B-tree entry must fit
 * into a third of a page. SP-GiST and hash indexes have no such limit, but have only one column and cannot be
 * unique.
 */
#include "dialects/definitions.h"
#include "dialects/postgresql/table_copy.h"

#include <string.h>

enum {
    LONGEST_ENTRY = 2600, /* the server's 2704, less the headers */
    LONGEST_CHARACTER = 4,
    FIXED_SIZE = 48 /* the size assumed for a value that is neither text nor bytes */
};

#define PROGRAM_LIMIT_EXCEEDED "54000"

/* The cast of text to bytea is not immutable, and decode() is. */
#define TEXT_DIGEST "sha256(decode(replace("
#define BYTES_DIGEST "sha256("

static int64_t size_of(const Column *column)
{
    if (column->type.kind != TYPE_TEXT && column->type.kind != TYPE_BYTES)
        return FIXED_SIZE;
    const ValueLimits *limits = &column->limits;
    int64_t size = column->type.length > 0 ? (int64_t)column->type.length * LONGEST_CHARACTER : INT32_MAX;
    if (limits->most_bytes > 0 && limits->most_bytes < size)
        size = limits->most_bytes;
    int64_t all_labels = 0;
    for (size_t i = 0; i < limits->labels.count; i++)
        all_labels += (int64_t)strlen(limits->labels.items[i]) + 1;
    return all_labels > 0 && all_labels < size ? all_labels : size;
}

/* An expression may be as long as all the columns that it names. */
static int64_t term_size(const Table *table, const IndexTerm *term)
{
    int64_t size = 0;
    for (size_t i = 0; i < table->columns.count; i++) {
        const Column *column = &table->columns.items[i];
        if (term->column ? text_equal(term->column, column->name)
                         : text_contains_fold(term->expression, column->name))
            size += size_of(column);
    }
    return size > 0 ? size : FIXED_SIZE;
}

bool postgresql_exceeds_btree(const Table *table, const Index *index)
{
    int64_t size = 0;
    for (size_t i = 0; index->any_length && i < index->terms.count; i++)
        size += term_size(table, &index->terms.items[i]);
    return size > LONGEST_ENTRY;
}

static int64_t bytes_per_term(const Index *index)
{
    return LONGEST_ENTRY / (int64_t)index->terms.count;
}

static bool is_long(const Table *table, const Index *index, size_t position)
{
    return term_size(table, &index->terms.items[position]) > bytes_per_term(index);
}

static bool is_bytes(const Table *table, const IndexTerm *term)
{
    return term->column && table_column(table, term->column)->type.kind == TYPE_BYTES;
}

static const char *value_of(const Session *session, const IndexTerm *term, Arena *arena)
{
    return term->column ? session_format(session, arena, "%I", term->column)
                        : arena_format(arena, "((%s)::text)", term->expression);
}

static Sql begin(const Session *session, const Table *table, const char *name, bool unique)
{
    Sql sql = session_sql(session);
    sql_add(&sql, "CREATE %sINDEX ", unique ? "UNIQUE " : "");
    if (name)
        sql_add(&sql, "%I ", name);
    sql_add(&sql, "ON %T ", &table->name);
    return sql;
}

static const char *finish(Sql *sql, const Index *index, Arena *arena)
{
    if (index->where)
        sql_add(sql, " WHERE %s", index->where);
    return sql_finish(sql, arena);
}

/* A hash index is slow to write where a value repeats, and SP-GiST also finds ranges and prefixes. */
static const char *index_on_first_term(const Session *session, const Table *table, const Index *index,
                                       const char *name, Arena *arena)
{
    const IndexTerm *first = &index->terms.items[0];
    const bool hashes = is_bytes(table, first) || (index->unique && index->terms.count == 1);
    Sql sql = begin(session, table, name, false);
    sql_add(&sql, "USING %s (%s)", hashes ? "hash" : "spgist", value_of(session, first, arena));
    return finish(&sql, index, arena);
}

static void add_term(Sql *sql, const Table *table, const Index *index, size_t position, const char *value)
{
    const IndexTerm *term = &index->terms.items[position];
    if (!is_long(table, index, position))
        sql_add(sql, term->column ? "%I" : "(%s)", term->column ? term->column : term->expression);
    else if (is_bytes(table, term))
        sql_add(sql, BYTES_DIGEST "%s)", value);
    else if (index->unique)
        sql_add(sql, TEXT_DIGEST "%s, chr(92), repeat(chr(92), 2)), 'escape'))", value);
    else
        sql_add(sql, "left(%s, %q)", value, bytes_per_term(index) / LONGEST_CHARACTER);
    if (term->descending)
        sql_add(sql, " DESC");
}

const char *postgresql_create_long_index(const Session *session, const Table *table, const Index *index,
                                         Arena *arena)
{
    if (!index->unique && is_long(table, index, 0))
        return index_on_first_term(session, table, index, index->name, arena);
    Sql sql = begin(session, table, index->name, index->unique);
    for (size_t i = 0; i < index->terms.count; i++) {
        sql_add(&sql, i > 0 ? ", " : "(");
        add_term(&sql, table, index, i, value_of(session, &index->terms.items[i], arena));
    }
    sql_add(&sql, ")");
    return finish(&sql, index, arena);
}

const char *postgresql_create_lookup_index(const Session *session, const Table *table, const Index *index,
                                           Arena *arena)
{
    return index->unique && is_long(table, index, 0) ? index_on_first_term(session, table, index, NULL, arena)
                                                     : NULL;
}

const char *postgresql_find_ordinary_index(const Session *session, const Table *table, const Index *index,
                                           Arena *arena)
{
    Sql names = session_sql(session);
    for (size_t i = 0; i < index->terms.count; i++)
        sql_add_item(&names, i, ", ", "%L", index->terms.items[i].column);
    return session_format(
        session, arena,
        "SELECT 1 FROM pg_index WHERE indrelid = to_regclass(%L) AND indisunique AND indpred IS NULL"
        " AND indkey::int2[] <@ ARRAY(SELECT attnum FROM pg_attribute WHERE attrelid = indrelid"
        " AND attname IN (%s))",
        session_format(session, arena, "%T", &table->name), sql_finish(&names, arena));
}

/* A digest of a column is described as that column. */
static Index predict_long_index(const Session *session, const Table *table, const Index *index, Arena *arena)
{
    Index made = *index;
    made.primary = false;
    made.terms.count = !index->unique && is_long(table, index, 0) ? 1 : index->terms.count;
    made.terms.items = ARENA_ARRAY(arena, IndexTerm, made.terms.count);
    for (size_t i = 0; i < made.terms.count; i++) {
        IndexTerm *term = &made.terms.items[i];
        *term = index->terms.items[i];
        term->descending = term->descending && made.terms.count > 1;
        if (!is_long(table, index, i) || (index->unique ? term->column != NULL : i == 0))
            continue;
        Sql sql = session_sql(session);
        add_term(&sql, table, index, i, value_of(session, term, arena));
        const char *text = sql_finish(&sql, arena);
        term->column = NULL;
        term->expression = arena_copy(arena, text, (size_t)(strrchr(text, ')') + 1 - text));
    }
    return made;
}

void postgresql_predict(const Session *session, Table *table, Arena *arena)
{
    for (size_t i = 0, count = table->indexes.count; i < count; i++) {
        const Index index = table->indexes.items[i];
        if (!postgresql_exceeds_btree(table, &index))
            continue;
        table->indexes.items[i] = predict_long_index(session, table, &index, arena);
        if (!index.unique || index.only_restricts || !is_long(table, &index, 0))
            continue;
        IndexTerm *first = ARENA_NEW(arena, IndexTerm);
        *first = index.terms.items[0];
        first->descending = false;
        *LIST_PUSH(arena, table->indexes) =
            (Index){.name = arena_format(arena, "%s_%s_idx", table->name.name,
                                         first->column ? first->column : "expr"),
                    .terms = {first, 1},
                    .where = index.where};
    }
}

static bool rejects_row(const Index *index, const RowDesc *row_desc, const Value *row)
{
    size_t size = 0;
    if (index->special || index_has_column(index, NULL) || strstr(index->definition, BYTES_DIGEST) ||
        text_starts(index->definition, "USING hash"))
        return false;
    for (size_t i = 0; i < row_desc->width; i++)
        if (index_has_column(index, row_desc->columns[i].column->name))
            size += row[i].class == VALUE_TEXT || row[i].class == VALUE_BYTES ? row[i].size : FIXED_SIZE;
    return size > LONGEST_ENTRY;
}

static bool replace_index(Session *session, const Table *table, const Index *index, Arena *arena,
                          TextList *changes, Error *error)
{
    const char *lookup = postgresql_create_lookup_index(session, table, index, arena);
    texts_add(
        arena, changes,
        arena_format(
            arena, "a value is too long for %s, which is now %s%s", definition_show_index(index, arena),
            index->unique ? "a unique index on digests" : "of a kind that takes any length",
            index_is_referred_to(table, index) ? ", without the foreign keys that referred to it" : ""));
    return (index->is_constraint
                ? session_execute(session, error, "ALTER TABLE %T DROP CONSTRAINT %I CASCADE", &table->name,
                                  index->name)
                : session_execute(session, error, "DROP INDEX %T CASCADE",
                                  &(Name){table->name.schema, index->name})) &&
           session_execute(session, error, "%s",
                           postgresql_create_long_index(session, table, index, arena)) &&
           (!lookup || session_execute(session, error, "%s", lookup));
}

/* The table is described again, since an earlier row may have had some of its indexes replaced. */
bool postgresql_replace_short_indexes(Session *session, const RowDesc *row_desc, const Value *row,
                                      const Error *refusal, Arena *arena, TextList *changes, Error *error)
{
    Table *table = NULL;
    if (!text_equal(refusal->sqlstate, PROGRAM_LIMIT_EXCEEDED))
        return true;
    if (!session_describe(session, &row_desc->table->name, arena, &table, error))
        return false;
    for (size_t i = 0; i < table->indexes.count; i++)
        if (rejects_row(&table->indexes.items[i], row_desc, row) &&
            !replace_index(session, table, &table->indexes.items[i], arena, changes, error))
            return false;
    return true;
}

const char *postgresql_digested_column(const char *expression, Arena *arena)
{
    const bool of_text = text_starts(expression, TEXT_DIGEST);
    if (!text_starts(expression, BYTES_DIGEST))
        return NULL;
    const Token name = token_first(expression + strlen(of_text ? TEXT_DIGEST : BYTES_DIGEST), TOKENS_DOLLARS);
    const char *rest = name.end + (text_starts(name.end, "::text") ? strlen("::text") : 0);
    return (name.kind == TOKEN_WORD || name.kind == TOKEN_QUOTED_NAME) &&
                   text_equal(rest, of_text ? ", chr(92), repeat(chr(92), 2)), 'escape'::text))" : ")")
               ? token_value(name, arena)
               : NULL;
}
