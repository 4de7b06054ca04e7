#include "dialects/user_triggers.h"

#include "dialects/session.h"

void triggers_add_literals(Sql *sql, const TextList *texts)
{
    for (size_t i = 0; i < texts->count; i++)
        sql_add_item(sql, i, ", ", "%L", texts->items[i]);
    if (texts->count == 0)
        sql_add(sql, "NULL");
}

bool triggers_query_code(Session *session, Sql *sql, Arena *arena, StoredCodeList *code, Error *error)
{
    Rows rows;
    if (!session_query(session, arena, &rows, error, "%s", sql_finish(sql, arena)))
        return false;
    for (size_t i = 0; i < rows.count; i++)
        *LIST_PUSH(arena, *code) =
            (StoredCode){rows_text(&rows, i, 0), rows_text(&rows, i, 1), rows_flag(&rows, i, 2)};
    return true;
}
