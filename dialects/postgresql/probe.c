/* Asks the server for the types of expressions. The outer join supplies a row of typed NULLs, and LIMIT 0
 * keeps the query from running. A subquery's untyped literals come out as text. */
#include "dialects/postgresql/postgresql.h"

#include "dialects/probe.h"

enum {
    BASE_NAME,
    BASE,
    USER_DEFINED,
    PSEUDO
};

static const char *typing_query(const Session *session, const Probe *probe, Arena *arena)
{
    const TextList *expressions = &probe->expressions;
    Sql sql = session_sql(session);
    sql_add(&sql, "SELECT ARRAY[");
    for (size_t i = 0; i < expressions->count; i++)
        sql_add_item(&sql, i, ", ", "pg_typeof(p.c%z)", i);
    sql_add(&sql, "]::oid[] FROM (SELECT) AS one LEFT JOIN (SELECT ");
    for (size_t i = 0; i < expressions->count; i++)
        sql_add_item(&sql, i, ", ", "(%s\n) AS c%z", expressions->items[i], i);
    sql_add(&sql, " FROM %s AS %I %s\nLIMIT 0) AS p ON true", probe->subquery, probe->alias, probe->tail);
    return sql_finish(&sql, arena);
}

bool postgresql_type_expressions(Session *session, const Probe *probe, Arena *arena, Column *columns,
                                 Error *error)
{
    Rows rows;
    if (!session_query(session, arena, &rows, error,
                       "SELECT b.typname, format_type(b.oid, -1), b.oid >= 16384, b.typtype = 'p'"
                       " FROM (SELECT *, -1 AS atttypmod FROM pg_catalog.unnest((%s)) WITH ORDINALITY AS u "
                       "(atttypid, n)) AS a"
                       " CROSS JOIN " POSTGRESQL_BASE_TYPE " AS b ORDER BY a.n",
                       typing_query(session, probe, arena)))
        return false;
    if (rows.count != probe->expressions.count)
        return FAIL(error, MSG_INTERNAL, "the server typed %zu of %zu expressions", rows.count,
                    probe->expressions.count);

    for (size_t i = 0; i < rows.count; i++) {
        const Column *plain = probe_plain_column(session, probe, probe->expressions.items[i], arena);
        if (plain) {
            probe_copy_type(&columns[i], plain);
            continue;
        }
        if (rows_flag(&rows, i, PSEUDO))
            return FAIL(error, MSG_SQL, "%s is of the type %s, which no column can have",
                        probe->expressions.items[i], rows_text(&rows, i, BASE));
        columns[i].declared = columns[i].base_type = rows_text(&rows, i, BASE);
        columns[i].user_defined = rows_flag(&rows, i, USER_DEFINED);
        postgresql_set_type(&columns[i], rows_text(&rows, i, BASE_NAME), -1);
    }
    return true;
}
