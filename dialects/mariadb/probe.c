/* Asks the server for the types of expressions, by having it make an empty temporary table of them. */
#include "dialects/mariadb/mariadb.h"

#include "dialects/probe.h"

#define PROBE_TABLE "dpr_probe"

/*
 * The server derives sizes from the operands' current types. A column for an expression gets the widest type
 * of its kind instead.
 */
static void widen(const Session *session, Column *column, const char *type, const char *collation,
                  Arena *arena)
{
    Column found = {0};
    mariadb_read_type(&found, type, collation, NULL, arena);
    Type wanted = {.kind = found.type.kind};
    if (wanted.kind == TYPE_DECIMAL && found.type.scale == 0 && found.type.precision > 0)
        wanted.precision = 65;
    if (text_equal(type, "binary(0)"))
        wanted.kind = TYPE_TEXT;
    const char *encoding = found.type.encoding;
    mariadb_declare(session, &found, &wanted, arena);
    /* Its values may be ones that no other character set holds. */
    if (encoding && !text_equal(encoding, "binary")) {
        mariadb_read_type(&found, "longtext", arena_format(arena, "%s_nopad_bin", encoding), NULL, arena);
        found.declared = found.base_type;
    }
    probe_copy_type(column, &found);
}

bool mariadb_type_expressions(Session *session, const Probe *probe, Arena *arena, Column *columns,
                              Error *error)
{
    const TextList *expressions = &probe->expressions;
    Sql sql = session_sql(session);
    bool all_plain = true;
    for (size_t i = 0; i < expressions->count; i++) {
        const Column *plain = probe_plain_column(session, probe, expressions->items[i], arena);
        sql_add_item(&sql, i, ", ", "(%s\n) AS dpr_c%z", expressions->items[i], i);
        all_plain = all_plain && plain;
        if (plain)
            probe_copy_type(&columns[i], plain);
    }
    const char *query = session_format(session, arena, "SELECT %s FROM %s AS %I %s\nLIMIT 0",
                                       sql_finish(&sql, arena), probe->subquery, probe->alias, probe->tail);
    Rows rows;
    /* Without this mode, a column that is neither grouped nor aggregated gets any of its values. */
    if (!session_query(session, arena, &rows, error,
                       "SET STATEMENT sql_mode = concat(@@sql_mode, ',ONLY_FULL_GROUP_BY')"
                       " FOR DO (SELECT 1 FROM (%s) AS q)",
                       query))
        return false;
    if (all_plain)
        return true;

    Rows none;
    if (!session_query(session, arena, &none, error,
                       MARIADB_ANY_ENGINE "CREATE OR REPLACE TEMPORARY TABLE " PROBE_TABLE
                                          " (dpr_key int AUTO_INCREMENT PRIMARY KEY) ENGINE = MyISAM %s",
                       query) ||
        !session_query(session, arena, &rows, error,
                       "SHOW FULL COLUMNS FROM " PROBE_TABLE " WHERE Field <> 'dpr_key'") ||
        !session_query(session, arena, &none, error, "DROP TEMPORARY TABLE " PROBE_TABLE))
        return false;
    if (rows.count != expressions->count)
        return FAIL(error, MSG_INTERNAL, "the server typed %zu of %zu expressions", rows.count,
                    expressions->count);
    for (size_t i = 0; i < rows.count; i++)
        if (!probe_plain_column(session, probe, expressions->items[i], arena))
            widen(session, &columns[i], rows_text(&rows, i, 1), rows_text(&rows, i, 2), arena);
    return true;
}
