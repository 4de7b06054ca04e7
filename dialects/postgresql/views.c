/* What a view reads, from the dependencies of its rule. */
#include "dialects/postgresql/postgresql.h"

#define RULE_NEEDS(view, catalog)                                                                            \
    " pg_rewrite AS w JOIN pg_depend AS d ON d.classid = 'pg_rewrite'::regclass AND d.objid = w.oid"         \
    " AND d.refclassid = '" catalog "'::regclass AND w.ev_type = '1' AND w.ev_class = " view

/* The relation c and all that it reads. A table is read with those that inherit from it; partitions are
 * captured through their root. */
#define PARTS                                                                                                \
    "WITH RECURSIVE parts (id, kind) AS (SELECT c.oid, c.relkind UNION SELECT r.oid, r.relkind FROM parts,"  \
    " LATERAL (SELECT d.refobjid FROM" RULE_NEEDS(                                                           \
        "parts.id",                                                                                          \
        "pg_class") " WHERE parts.kind = 'v'"                                                                \
                    "  UNION SELECT inhrelid FROM pg_inherits WHERE inhparent = parts.id AND parts.kind = "  \
                    "'r') AS below (id)"                                                                     \
                    " JOIN pg_class AS r ON r.oid = below.id WHERE r.relkind IN ('r', 'p', 'v', 'm', 'f'))"

/* A rule's xmin, because the text of a view depends on the reader's search_path. */
const char postgresql_view_shape[] =
    PARTS " SELECT string_agg(concat_ws(' ', r.oid, r.relnamespace, r.relname, w.xmin), ',' ORDER BY r.oid)"
          " FROM parts JOIN pg_class AS r ON r.oid = parts.id"
          " LEFT JOIN pg_rewrite AS w ON w.ev_class = r.oid AND w.ev_type = '1'";

/* The catalog does not know which tables the body of a function reads. */
static bool find_function(Session *session, const Table *view, Arena *arena, const char **function,
                          Error *error)
{
    return session_query_text(
        session, arena, function, error,
        "SELECT min(f.proname::text) FROM pg_class AS c, LATERAL (" PARTS " SELECT * FROM parts) AS p,"
        " LATERAL (SELECT d.refobjid FROM" RULE_NEEDS(
            "p.id",
            "pg_proc") ") AS called (id)"
                       " JOIN pg_proc AS f ON f.oid = called.id JOIN pg_language AS l ON l.oid = f.prolang"
                       " WHERE c.oid = %q AND f.provolatile <> 'i' AND l.lanname NOT IN ('c', 'internal')",
        view->id);
}

bool postgresql_view_sources(Session *session, const Table *view, Arena *arena, ViewSources *sources,
                             Error *error)
{
    enum {
        SCHEMA,
        NAME,
        MATERIALIZED
    };
    Rows rows;
    const char *function = NULL;
    *sources = (ViewSources){0};
    if (!find_function(session, view, arena, &function, error) ||
        !session_query(session, arena, &rows, error,
                       "SELECT n.nspname, r.relname, p.kind = 'm' FROM pg_class AS c,"
                       " LATERAL (" PARTS " SELECT * FROM parts) AS p JOIN pg_class AS r ON r.oid = p.id"
                       " JOIN pg_namespace AS n ON n.oid = r.relnamespace WHERE c.oid = %q AND p.kind <> 'v' "
                       "ORDER BY 1, 2",
                       view->id))
        return false;
    if (function)
        sources->hidden =
            arena_format(arena, "it calls %s(), which is not IMMUTABLE and so may read any table", function);
    for (size_t i = 0; i < rows.count; i++) {
        const Name name = {rows_text(&rows, i, SCHEMA), rows_text(&rows, i, NAME)};
        *LIST_PUSH(arena, sources->tables) = name;
        if (rows_flag(&rows, i, MATERIALIZED))
            sources->hidden =
                arena_format(arena, "%s is a materialized view, whose refresh fires no trigger", name.name);
    }
    return true;
}
