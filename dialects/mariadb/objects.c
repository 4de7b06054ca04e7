/* Lists what a database holds beside its tables, views and sequences. */
#include "dialects/mariadb/mariadb.h"

enum {
    PHRASE,
    TABLE
};

/*
 * Global grants belong to the server, and the login's own grants are the ones that dpr runs with, so neither
 * is listed.
 */
static const char database_objects_query[] =
    "SELECT concat('the ', lower(ROUTINE_TYPE), ' ', ROUTINE_NAME) FROM information_schema.ROUTINES"
    " WHERE ROUTINE_SCHEMA = %L AND upper(left(ROUTINE_NAME, 8)) <> '" MARIADB_OWN_PREFIX
    "' UNION SELECT concat('the event ', EVENT_NAME) FROM information_schema.EVENTS"
    " WHERE EVENT_SCHEMA = %L UNION SELECT concat('the comment on the database ',"
    " SCHEMA_NAME) FROM information_schema.SCHEMATA WHERE SCHEMA_NAME = %L"
    " AND SCHEMA_COMMENT <> '' UNION SELECT concat('the grants on the database to ', GRANTEE)"
    " FROM information_schema.SCHEMA_PRIVILEGES"
    " WHERE BINARY %L LIKE TABLE_SCHEMA ESCAPE x'5c' AND TABLE_SCHEMA <> '%%'"
    " AND BINARY replace(GRANTEE, '''', '') <> current_user() ORDER BY 1";

static const char table_grants_query[] =
    "SELECT concat('the grants on ', TABLE_NAME, ' to ', GRANTEE), BINARY TABLE_NAME"
    " FROM information_schema.TABLE_PRIVILEGES WHERE TABLE_SCHEMA = BINARY %L"
    " UNION SELECT concat('the grants on ', TABLE_NAME, ' to ', GRANTEE), BINARY TABLE_NAME"
    " FROM information_schema.COLUMN_PRIVILEGES WHERE TABLE_SCHEMA = BINARY %L ORDER BY 1";

/*
 * The catalog silently omits the objects on which the login has no privilege. Asking for an event that does
 * not exist shows whether that applies to this login.
 */
static bool list_database_objects(Session *session, const char *schema, Arena *arena, TextList *objects,
                                  Error *error)
{
    Rows rows;
    if (!session_query(session, arena, &rows, error, database_objects_query, schema, schema, schema, schema))
        return false;
    for (size_t i = 0; i < rows.count; i++)
        texts_add(arena, objects, rows_text(&rows, i, PHRASE));
    if (mariadb_try_query(
            session,
            session_format(session, arena, "SHOW CREATE EVENT %I." MARIADB_OWN_PREFIX "NONE", schema), arena,
            &rows, error))
        return true;
    if (error->kind == ERROR_BUSY || error->kind == ERROR_CONNECTION)
        return false;
    if (error->kind == ERROR_PERMISSION)
        texts_add(arena, objects,
                  arena_format(arena, "any routines, events and triggers of %s that this login may not see",
                               schema));
    error_clear(error);
    return true;
}

bool mariadb_list_other_objects(Session *session, const NameList *tables, bool whole, Arena *arena,
                                TextList *objects, Error *error)
{
    TextList schemas = {0};
    for (size_t i = 0; i < tables->count; i++)
        if (texts_find(&schemas, tables->items[i].schema) == NOT_FOUND)
            texts_add(arena, &schemas, tables->items[i].schema);
    for (size_t s = 0; s < schemas.count; s++) {
        const char *schema = schemas.items[s];
        Rows rows;
        if ((whole && !list_database_objects(session, schema, arena, objects, error)) ||
            !session_query(session, arena, &rows, error, table_grants_query, schema, schema))
            return false;
        for (size_t i = 0; i < rows.count; i++)
            if (names_find(tables, &(Name){schema, rows_text(&rows, i, TABLE)}) != NOT_FOUND)
                texts_add(arena, objects, rows_text(&rows, i, PHRASE));
    }
    return true;
}
