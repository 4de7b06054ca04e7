#include "catalog/progress.h"

bool progress_read(Session *target, const SetKey *set, Arena *arena, ProgressRow *row, Error *error)
{
    Found found;
    if (!store_select(target, &progress_table, arena, &found, error, "WHERE %s",
                      set_key_condition(target, set, arena)))
        return false;
    const ProgressRow none = {.set = *set,
                              .synchpoint = NO_NUMBER,
                              .synchtime = NO_NUMBER,
                              .mark.pass = NO_NUMBER,
                              .last_event = NO_NUMBER,
                              .settled = NO_NUMBER};
    *row = found.count > 0 ? *(const ProgressRow *)found.items : none;
    return true;
}

static bool fail_overtaken(Error *error)
{
    error_set(error, MSG_OVERTAKEN, "another Apply has just applied the same changes");
    error->kind = ERROR_BUSY;
    return FAIL_ADVISING(error, "Run only one Apply for each qualifier.");
}

bool progress_write(Session *target, const ProgressRow *row, Error *error)
{
    Arena arena = {0};
    ProgressRow next = *row;
    bool written = false;
    next.version++;
    const bool ok =
        row->version == 0
            ? (written = store_insert(target, &progress_table, &next, 1, error))
            : store_update(target, &progress_table, &next,
                           session_format(target, &arena, "VERSION = %q", row->version), &written, error);
    arena_free(&arena);
    if (written || (!ok && error->kind != ERROR_UNIQUE))
        return written;
    return fail_overtaken(error);
}

bool progress_check(Session *target, const ProgressRow *row, Error *error)
{
    Arena arena = {0};
    ProgressRow now;
    const bool ok = progress_read(target, &row->set, &arena, &now, error) &&
                    (now.version == row->version || fail_overtaken(error));
    arena_free(&arena);
    return ok;
}

static bool run_for_set(Session *target, const char *statement, const char *table, const SetKey *set,
                        Error *error)
{
    Arena arena = {0};
    const bool ok = session_execute(target, error, statement, table, set_key_condition(target, set, &arena));
    arena_free(&arena);
    return ok;
}

bool progress_bump_version(Session *target, const SetKey *set, Error *error)
{
    return run_for_set(target, "UPDATE %C SET VERSION = VERSION + 1 WHERE %s", PROGRESS_TABLE, set, error);
}

bool progress_lock(Session *target, const SetKey *set, Error *error)
{
    return run_for_set(target, "UPDATE %C SET VERSION = VERSION WHERE %s", PROGRESS_TABLE, set, error);
}

bool progress_delete(Session *target, const SetKey *set, Error *error)
{
    return run_for_set(target, "DELETE FROM %C WHERE %s", SKIPPED_TABLE, set, error) &&
           run_for_set(target, "DELETE FROM %C WHERE %s", PROGRESS_TABLE, set, error);
}

bool skipped_read(Session *target, const SetKey *set, Arena *arena, SkipList *list, Error *error)
{
    Found found;
    const bool ok = store_select(target, &skipped_table, arena, &found, error, "WHERE %s",
                                 set_key_condition(target, set, arena));
    *list = (SkipList){found.items, found.count};
    return ok;
}

bool skipped_find(Session *target, const SetKey *set, const char *id, Arena *arena, SkipList *list,
                  Error *error)
{
    Found found;
    const bool ok = store_select(target, &skipped_table, arena, &found, error, "WHERE %s AND SKIP_ID = %L",
                                 set_key_condition(target, set, arena), id);
    *list = (SkipList){found.items, found.count};
    return ok;
}

bool skipped_count(Session *target, const SetKey *set, int64_t *count, Error *error)
{
    Arena arena = {0};
    const bool ok =
        session_query_integer(target, count, error, "SELECT count(*) FROM %C WHERE %s AND COPIES IS NOT NULL",
                              SKIPPED_TABLE, set_key_condition(target, set, &arena));
    arena_free(&arena);
    return ok;
}

bool skipped_move(Session *target, const SetKey *set, const Name *table, const char *name, Error *error)
{
    Arena arena = {0};
    const bool ok = session_execute(
        target, error, "UPDATE %C SET TARGET_TABLE = %L WHERE %s AND TARGET_OWNER = %L AND TARGET_TABLE = %L",
        SKIPPED_TABLE, name, set_key_condition(target, set, &arena), table->schema, table->name);
    arena_free(&arena);
    return ok;
}
