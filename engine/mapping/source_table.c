#include "engine/mapping/source_table.h"

#include "catalog/store.h"
#include "catalog/tables.h"
#include "dialects/statements.h"
#include "engine/mapping/target_types.h"
#include "engine/sql/expression.h"

static const struct {
    const char *field;
    const char *alias;
    Fill fill;
} fields[CHANGE_FIELDS] = {{FIELD_UNIT, UNIT_COLUMN, FILL_UNIT},
                           {FIELD_SEQUENCE, SEQUENCE_COLUMN, FILL_SEQUENCE},
                           {FIELD_OPERATION, OPERATION_COLUMN, FILL_OPERATION},
                           {FIELD_TIME, TIME_COLUMN, FILL_TIME}};

static bool has_own(const SourceTable *source, const char *name)
{
    for (size_t i = 0; i < source->columns.count; i++)
        if (text_equal_fold(source->columns.items[i].column->name, name))
            return true;
    return false;
}

void row_query_add_fields(Sql *sql, const SourceTable *source, const char *const values[CHANGE_FIELDS])
{
    for (size_t i = 0; i < CHANGE_FIELDS; i++) {
        sql_add_item(sql, i, ", ", "%s AS %s", values[i], fields[i].field);
        if (!has_own(source, fields[i].alias))
            sql_add(sql, ", %s AS %s", values[i], fields[i].alias);
    }
}

/* A missing before image is a NULL of the column's type. */
void row_query_add_column(Sql *sql, const SourceTable *source, const CapturedColumn *captured,
                          const char *value, const char *before)
{
    sql_add(sql, ", %s AS %I", value, captured->column->name);
    if (source->before_images)
        sql_add(sql, before ? ", %s AS %I" : ", CASE WHEN 1 = 0 THEN %s END AS %I", before ? before : value,
                captured->before);
}

/* The time takes its type from a control table's column, because a CAST would turn it into a number on one
 * engine. */
const char *row_query_time(const Session *session, int64_t time, Arena *arena)
{
    return session_format(session, arena, "coalesce((SELECT SYNCHTIME FROM %C WHERE 1 = 0), %s)",
                          REGISTER_TABLE, store_time(arena, time));
}

static void add_live_rows(Sql *sql, const SourceTable *source, const char *rows, Arena *arena)
{
    if (source->condensed) {
        sql_add(sql, "%s AS c WHERE c." OPERATION_COLUMN " <> 'D'", rows);
        return;
    }
    if (source->key.count == 0) {
        sql_add(sql, "%s AS c", rows);
        return;
    }
    sql_add(sql,
            "(SELECT *, row_number() OVER (PARTITION BY %N ORDER BY " UNIT_COLUMN " DESC, " SEQUENCE_COLUMN
            " DESC) AS dpr$place"
            " FROM %s WHERE (" UNIT_COLUMN ", " SEQUENCE_COLUMN ") > (",
            &source->key, rows);
    for (size_t i = 0; i < 2; i++)
        sql_add_item(sql, i, ", ",
                     "coalesce((SELECT %s FROM %s WHERE " OPERATION_COLUMN " = 'T' ORDER BY " UNIT_COLUMN
                     " DESC, " SEQUENCE_COLUMN " DESC%s), -1)",
                     fields[i].alias, rows, statement_limit(source->session, 1, arena));
    sql_add(sql, ")) AS c WHERE dpr$place = 1 AND c." OPERATION_COLUMN " <> 'D'");
}

const char *row_query_of_table(const SourceTable *source, LoadMetadata metadata, Arena *arena)
{
    const Session *session = source->session;
    const char *rows = session->dialect->rows->own_rows(session, source->table, arena);
    const char *number = session->dialect->formats->as_bigint;
    const char *const values[CHANGE_FIELDS] = {
        session_format(session, arena, number, metadata.unit),
        session_format(session, arena, number, (int64_t)LOADED_SEQUENCE), "'I'",
        row_query_time(session, metadata.time, arena)};
    Sql sql = session_sql(session);
    sql_add(&sql, "(SELECT ");
    row_query_add_fields(&sql, source, values);
    for (size_t i = 0; i < source->columns.count; i++) {
        const CapturedColumn *captured = &source->columns.items[i];
        const char *value =
            captured->origin ? session_format(session, arena, "c.%I", captured->origin) : "NULL";
        row_query_add_column(&sql, source, captured, value, NULL);
    }
    sql_add(&sql, " FROM ");
    if (source->kind == SOURCE_CCD)
        add_live_rows(&sql, source, rows, arena);
    else
        sql_add(&sql, "%s c", rows);
    sql_add(&sql, ")");
    return sql_finish(&sql, arena);
}

Probe row_query_probe(const SourceTable *source, bool of_changes, Arena *arena)
{
    const Session *session = source->session;
    struct {
        Column *items;
        size_t count;
    } columns = {0};
    for (size_t i = 0; i < source->columns.count; i++) {
        const CapturedColumn *captured = &source->columns.items[i];
        *LIST_PUSH(arena, columns) = *captured->column;
        if (!of_changes || !source->before_images)
            continue;
        Column *before = LIST_PUSH(arena, columns);
        *before = *captured->column;
        before->name = captured->before;
    }
    for (size_t i = 0; of_changes && i < CHANGE_FIELDS; i++)
        if (!has_own(source, fields[i].alias))
            *LIST_PUSH(arena, columns) = overhead_column(
                session, session_fold(session, fields[i].alias, arena), fields[i].fill, arena);

    TextList names = {0};
    for (size_t i = 0; i < columns.count; i++)
        texts_add(arena, &names, columns.items[i].name);
    return (Probe){.subquery = session_format(session, arena, "(SELECT %N FROM %s f)", &names,
                                              row_query_of_table(source, (LoadMetadata){0, 0}, arena)),
                   .alias = source->table->name.name,
                   .subquery_columns = columns.items,
                   .subquery_width = columns.count,
                   .tail = ""};
}

bool row_query_names_change(const SourceTable *source, const char *sql)
{
    const TokenRules rules = source->session->dialect->token_rules;
    bool found = false;
    for (size_t i = 0; i < CHANGE_FIELDS; i++)
        found =
            found || (!has_own(source, fields[i].alias) && expression_mentions(sql, rules, fields[i].alias));
    for (size_t i = 0; source->before_images && i < source->columns.count; i++)
        found = found || expression_mentions(sql, rules, source->columns.items[i].before);
    return found;
}

const CapturedColumn *source_table_column(const SourceTable *source, const char *name, bool before)
{
    for (size_t i = 0; i < source->columns.count; i++) {
        const CapturedColumn *captured = &source->columns.items[i];
        if (before ? source->before_images && text_equal(captured->before, name)
                   : text_equal(captured->column->name, name))
            return captured;
    }
    return NULL;
}

void source_table_keep(SourceTable *source, const char *name, Arena *arena)
{
    for (size_t d = 0; d < source->dropped.count; d++) {
        const CapturedColumn *dropped = &source->dropped.items[d];
        if ((!text_equal(dropped->after, name) && !text_equal(dropped->before, name)) ||
            source_table_column(source, dropped->after, false))
            continue;
        const CapturedColumns shared = source->columns;
        source->columns = (CapturedColumns){0};
        for (size_t i = 0; i <= shared.count; i++)
            *LIST_PUSH(arena, source->columns) = i < shared.count ? shared.items[i] : *dropped;
    }
}
