#include "catalog/conflicts.h"

#include "catalog/store.h"
#include "dialects/statements.h"

enum {
    CONFLICTS_PER_PAGE = 1000,
    ROWS_PER_PAGE = 50
};

bool conflicts_each(Session *master, const SetKey *set, int64_t after, ConflictVisitor *visit, void *context,
                    Error *error)
{
    Arena arena = {0};
    Found page = {.count = CONFLICTS_PER_PAGE};
    bool ok = true;
    for (int64_t last = -1; ok && page.count == CONFLICTS_PER_PAGE; arena_reset(&arena)) {
        ok = store_select(master, &conflict_table, &arena, &page, error,
                          "WHERE %s AND CONFLICT_NUMBER > %q%s ORDER BY CONFLICT_NUMBER%s",
                          set_key_condition(master, set, &arena), last,
                          after == NO_NUMBER ? ""
                                             : session_format(master, &arena, " AND SYNCHPOINT > %q", after),
                          statement_limit(master, CONFLICTS_PER_PAGE, &arena));
        for (size_t i = 0; ok && i < page.count; i++) {
            const Conflict *conflict = (const Conflict *)page.items + i;
            last = conflict->sequence;
            ok = visit(context, conflict, error);
        }
    }
    arena_free(&arena);
    return ok;
}

bool conflicts_count(Session *master, const SetKey *set, int64_t *count, Error *error)
{
    Arena arena = {0};
    const bool ok = session_query_integer(master, count, error, "SELECT count(*) FROM %C WHERE %s",
                                          CONFLICT_TABLE, set_key_condition(master, set, &arena));
    arena_free(&arena);
    return ok;
}

bool conflict_rows_each(Session *master, const char *id, ConflictRowVisitor *visit, void *context,
                        Error *error)
{
    Arena arena = {0};
    Found page = {.count = ROWS_PER_PAGE};
    bool ok = true;
    for (int64_t last = 0; ok && page.count == ROWS_PER_PAGE; arena_reset(&arena)) {
        ok = store_select(master, &conflict_row_table, &arena, &page, error,
                          "WHERE CONFLICT_ID = %L AND ROW_NO > %q ORDER BY ROW_NO%s", id, last,
                          statement_limit(master, ROWS_PER_PAGE, &arena));
        for (size_t i = 0; ok && i < page.count; i++) {
            const ConflictRow *row = (const ConflictRow *)page.items + i;
            last = row->number;
            ok = visit(context, row, error);
        }
    }
    arena_free(&arena);
    return ok;
}

bool conflict_delete(Session *master, const SetKey *set, const char *id, bool *found, Error *error)
{
    Arena arena = {0};
    Sql sql = session_sql(master);
    int64_t deleted = 0;
    sql_add(&sql, "DELETE FROM %C WHERE %s AND CONFLICT_ID = %L", CONFLICT_TABLE,
            set_key_condition(master, set, &arena), id);
    arena_free(&arena);
    const bool ok =
        session_execute_sql(master, &sql, &deleted, error) &&
        session_execute(master, error, "DELETE FROM %C WHERE CONFLICT_ID = %L", CONFLICT_ROW_TABLE, id);
    *found = deleted > 0;
    return ok;
}

bool conflicts_delete(Session *master, const SetKey *set, Error *error)
{
    Arena arena = {0};
    const char *own = set_key_condition(master, set, &arena);
    const bool ok =
        session_execute(master, error,
                        "DELETE FROM %C WHERE CONFLICT_ID IN (SELECT CONFLICT_ID FROM %C WHERE %s)",
                        CONFLICT_ROW_TABLE, CONFLICT_TABLE, own) &&
        session_execute(master, error, "DELETE FROM %C WHERE %s", CONFLICT_TABLE, own);
    arena_free(&arena);
    return ok;
}

bool conflicts_forget_synchpoints(Session *master, const SetKey *set, Error *error)
{
    Arena arena = {0};
    const bool ok = session_execute(master, error, "UPDATE %C SET SYNCHPOINT = NULL WHERE %s", CONFLICT_TABLE,
                                    set_key_condition(master, set, &arena));
    arena_free(&arena);
    return ok;
}
