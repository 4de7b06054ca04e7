#include "catalog/server.h"

#include <inttypes.h>

enum {
    ID_DIGITS = 32
};

static bool has_table(Session *session, const char *table, Arena *arena, bool *exists, Error *error)
{
    const Name name = session_control_name(session, table, arena);
    return session->dialect->schema->exists(session, &name, exists, error);
}

bool catalog_find(Session *session, Arena *arena, const ServerRow **server, Error *error)
{
    bool exists = false;
    int64_t version = 0;
    Found found;
    *server = NULL;
    session->control_format = 0;
    if (!has_table(session, SERVER_TABLE, arena, &exists, error))
        return false;
    if (!exists)
        return true;

    /* The version first and alone: a newer format may have other columns. */
    if (!session_query_integer(session, &version, error, "SELECT max(FORMAT_VERSION) FROM %C", SERVER_TABLE))
        return false;
    if (version > FORMAT_VERSION) {
        error_set(error, MSG_NEWER_FORMAT,
                  "the control tables on %s have format %" PRId64 ", and this dpr knows only up to %d",
                  session->address.label, version, FORMAT_VERSION);
        return FAIL_ADVISING(error, "Use a newer dpr.");
    }
    session->control_format = version;
    if (!store_select(session, &server_table, arena, &found, error, ""))
        return false;
    if (found.count != 1 || version < 1) {
        error_set(error, MSG_DAMAGED_CONTROL, "%s: %s should have one row, with a format version",
                  session->address.label, SERVER_TABLE);
        return FAIL_ADVISING(error, "Restore it from a backup. If it came with a dump of another database's "
                                    "schema, load that dump again without dpr's tables and triggers.");
    }
    *server = found.items;
    return true;
}

static Table describe(const Session *session, const ControlTable *control, Arena *arena)
{
    static const TypeKind kinds[] = {
        [CONTROL_TEXT] = TYPE_TEXT, [CONTROL_NUMBER] = TYPE_INTEGER, [CONTROL_TIME] = TYPE_INSTANT};
    Table table = {.name = session_control_name(session, control->name, arena)};
    TextList key = {0};
    for (size_t i = 0; i < control->count; i++) {
        Column *column = LIST_PUSH(arena, table.columns);
        column->name = session_fold(session, control->columns[i].name, arena);
        column->not_null = control->columns[i].role != ROLE_OPTIONAL;
        session->dialect->schema->declare(session, column, &(Type){.kind = kinds[control->columns[i].type]},
                                          arena);
        if (control->columns[i].role == ROLE_KEY)
            texts_add(arena, &key, column->name);
    }
    if (key.count > 0) {
        Index *index = LIST_PUSH(arena, table.indexes);
        *index = index_on(&key, arena);
        index->primary = index->unique = index->is_constraint = true;
    }
    return table;
}

static bool add_first_rows(Session *session, const ControlTable *control, AddedBy added_by, Arena *arena,
                           Error *error)
{
    if (control == &server_table)
        return store_insert(session, control,
                            &(ServerRow){FORMAT_VERSION, text_random(arena, ID_DIGITS), added_by}, 1, error);
    if (text_equal(control->name, COUNTER_TABLE))
        return session_execute(session, error, "INSERT INTO %C (INTENTSEQ, UOWID) VALUES (0, 1)",
                               COUNTER_TABLE);
    if (control == &parameter_table)
        return store_insert(session, control, &(CaptureParameters){DEFAULT_RETENTION_MINUTES}, 1, error);
    if (control != &register_table)
        return true;
    /* The global record has blanks where the row of a table has codes. */
    return session_execute(
        session, error,
        "INSERT INTO %C (SOURCE_OWNER, SOURCE_TABLE, SOURCE_VIEW_QUAL, GLOBAL_RECORD, SOURCE_STRUCTURE,"
        " SOURCE_CONDENSED, SOURCE_COMPLETE, CD_OLD_SYNCHPOINT, DISABLE_REFRESH, %I)"
        " VALUES (%L, %L, 0, 'Y', 0, %L, %L, 0, 0, 'A')",
        REGISTER_TABLE, session_fold(session, "STATE", arena), "", "", "", "");
}

static bool create_table(Session *session, const ControlTable *control, AddedBy added_by, Arena *arena,
                         Error *error)
{
    bool exists = false;
    if (!has_table(session, control->name, arena, &exists, error))
        return false;
    if (exists)
        return true;

    const Table table = describe(session, control, arena);
    StepList steps = {0};
    session->dialect->schema->create(session, &table, arena, &steps);
    for (size_t i = 0; i < steps.count; i++)
        if (!session_take_step(session, &steps.items[i], error))
            return false;
    return add_first_rows(session, control, added_by, arena, error);
}

bool catalog_create(Session *session, AddedBy added_by, Error *error)
{
    Arena arena = {0};
    bool ok = true;
    for (const ControlTable *const *control = control_tables; ok && *control; control++)
        ok = create_table(session, *control, added_by, &arena, error);
    arena_free(&arena);
    return ok || FAIL_IN(error, "cannot create the control tables");
}

static bool add_newer_columns(Session *session, const ControlTable *control, Arena *arena, Error *error)
{
    const Table wanted = describe(session, control, arena);
    Table *present = NULL;
    for (size_t i = 0; i < control->count; i++) {
        const Column *column = &wanted.columns.items[i];
        if (store_has(session, control->columns[i].since))
            continue;
        if ((!present && !session_describe(session, &wanted.name, arena, &present, error)) ||
            (!table_column(present, column->name) &&
             !session_execute(session, error, session->dialect->formats->add_column, &wanted.name,
                              column->name, column->declared)))
            return false;
    }
    return true;
}

/* The version is written last, because on some engines each definition commits by itself. */
bool catalog_upgrade(Session *session, Error *error)
{
    if (store_has(session, FORMAT_VERSION))
        return true;
    if (!session_begin(session, ACCESS_WRITE, error))
        return false;
    Arena arena = {0};
    bool ok = true;
    for (const ControlTable *const *control = control_tables; ok && *control; control++)
        ok = store_has(session, (*control)->since)
                 ? add_newer_columns(session, *control, &arena, error)
                 : create_table(session, *control, ADDED_BY_ADMIN, &arena, error);
    arena_free(&arena);
    ok = ok &&
         session_execute(session, error, "UPDATE %C SET FORMAT_VERSION = %d", SERVER_TABLE, FORMAT_VERSION);
    if (!session_end(session, ok, error))
        return FAIL_IN(error, "cannot upgrade the control tables of %s to format %d", session->address.label,
                       FORMAT_VERSION);
    session->control_format = FORMAT_VERSION;
    return true;
}

bool catalog_is_used(Session *session, bool *used, Error *error)
{
    int64_t count = 0;
    const bool ok = session_query_integer(
        session, &count, error,
        "SELECT (SELECT count(*) FROM %C WHERE GLOBAL_RECORD <> %L) + (SELECT count(*) FROM %C)"
        " + (SELECT count(*) FROM %C) + (SELECT count(*) FROM %C) FROM %C",
        REGISTER_TABLE, flag_code(true), SUBSCRIBER_TABLE, SET_TABLE, PROGRESS_TABLE, SERVER_TABLE);
    *used = count > 0;
    return ok;
}

bool catalog_drop(Session *session, Error *error)
{
    Arena arena = {0};
    bool ok = true;
    for (const ControlTable *const *control = control_tables; ok && *control; control++) {
        bool exists = false;
        ok = has_table(session, (*control)->name, &arena, &exists, error) &&
             (!exists || session_execute(session, error, "DROP TABLE %C", (*control)->name));
    }
    arena_free(&arena);
    if (!ok)
        return false;

    /* The schema stays if the user has put something into it. */
    const char *schema = session->dialect->syntax.control_schema;
    Error kept = {0};
    if (schema && session_begin(session, ACCESS_WRITE, &kept) &&
        !session_end(session, session_execute(session, &kept, "DROP SCHEMA %I", schema), &kept))
        error_clear(&kept);
    error_clear(&kept);
    return true;
}
