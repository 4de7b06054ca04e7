/*
 * The table of schema operations, and those that need no file of their own: table locks, AUTO_INCREMENT
 * counters and the schema version.
 */
#include "dialects/mariadb/mariadb.h"

#include "dialects/changes.h"
#include "dialects/statements.h"

#include <string.h>

enum {
    ROW_INDEX_COLUMNS = 8
};

/*
 * Adds the table's definition up to its engine. What follows includes AUTO_INCREMENT, which changes with
 * inserts.
 */
static bool add_definition(Session *session, const Name *name, Arena *arena, Buffer *text, Error *error)
{
    Rows rows;
    if (!mariadb_try_query(session, session_format(session, arena, "SHOW CREATE TABLE %T", name), arena,
                           &rows, error) &&
        error->kind != ERROR_NO_TABLE && error->kind != ERROR_PERMISSION)
        return false;
    error_clear(error);
    const char *definition = rows.count > 0 ? rows_text(&rows, 0, 1) : "";
    const char *options = strstr(definition, "\n) ENGINE=");
    const char *after_engine = options ? strchr(options + strlen("\n) "), ' ') : NULL;
    buffer_append(text, definition, after_engine ? (size_t)(after_engine - definition) : strlen(definition));
    return true;
}

static bool schema_version(Session *session, const NameList *names, Arena *arena, const char **text,
                           Error *error)
{
    Buffer all = {0};
    TextList schemas = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < names->count; i++) {
        const char *schema = names->items[i].schema;
        const char *keys_and_triggers = NULL;
        ok = add_definition(session, &names->items[i], arena, &all, error);
        if (!ok || texts_find(&schemas, schema) != NOT_FOUND)
            continue;
        texts_add(arena, &schemas, schema);
        ok = session_query_text(session, arena, &keys_and_triggers, error,
                                "SELECT concat((SELECT bit_xor(crc32(concat_ws(' ', TABLE_NAME,"
                                " CONSTRAINT_NAME, REFERENCED_TABLE_NAME, DELETE_RULE, UPDATE_RULE)))"
                                " FROM information_schema.REFERENTIAL_CONSTRAINTS"
                                " WHERE CONSTRAINT_SCHEMA = %L), ' ', (SELECT bit_xor(crc32(TRIGGER_NAME))"
                                " FROM information_schema.TRIGGERS WHERE EVENT_OBJECT_SCHEMA = %L))",
                                schema, schema);
        buffer_add(&all, keys_and_triggers ? keys_and_triggers : "");
    }
    *text = buffer_finish(&all, arena);
    return ok;
}

static bool row_index(const Session *session, const Table *table, const TextList *columns, Arena *arena,
                      Index *index)
{
    (void)session;
    TextList chosen = {0};
    for (size_t i = 0; i < columns->count && chosen.count < ROW_INDEX_COLUMNS; i++) {
        const Column *column = table_column(table, columns->items[i]);
        if (!column->generated && (column->type.kind != TYPE_BYTES || strstr(column->declared, "binary") ||
                                   mariadb_is_long(column)))
            texts_add(arena, &chosen, column->name);
    }
    *index = index_on(&chosen, arena);
    return chosen.count > 0;
}

/* Inserts keep the counter above the rows by themselves. To move it further is DDL. */
static bool advance_counter(Session *session, const Table *table, const Column *column, int64_t used,
                            Error *error)
{
    (void)column;
    int64_t next = 0;
    if (!session_query_integer(session, &next, error,
                               "SELECT AUTO_INCREMENT FROM information_schema.TABLES"
                               " WHERE TABLE_SCHEMA = %L AND TABLE_NAME = %L",
                               table->name.schema, table->name.name))
        return false;
    if (next == 0 || used < next || used == INT64_MAX)
        return true;
    Arena arena = {0};
    const char *sql =
        session_format(session, &arena, "ALTER TABLE %T AUTO_INCREMENT = %q", &table->name, used + 1);
    const bool later = session_in_transaction(session) && !session->dry_run;
    if (later)
        mariadb_defer(session, DEFERRED_AFTER_COMMIT, NULL, sql);
    const bool ok = later || session_execute_intrusive(session, error, "%s", sql);
    arena_free(&arena);
    return ok;
}

/* Any writer may switch foreign keys off, and every dump does. */
static bool check_foreign_key(Session *session, const ForeignKey *key, const char **why, Error *error)
{
    bool broken = false;
    const bool ok = statement_find_orphan(session, key, "=", &broken, error);
    *why = broken ? "rows of the source break it" : NULL;
    return ok;
}

bool mariadb_check_target(const Table *table, Error *error)
{
    if (!table->uncapturable)
        return true;
    error_set(error, MSG_TARGET_MISMATCH, "%s cannot be a target: %s", table->name.name, table->uncapturable);
    return FAIL_ADVISING(error, "Convert it with ALTER TABLE ... ENGINE = InnoDB.");
}

/*
 * Waits for the table's current writers. The lock is released at once, because on the DDL session it would
 * block this transaction too.
 */
static bool wait_for_writers(Session *session, const Table *table, Error *error)
{
    Session *ddl_session = NULL;
    return mariadb_ddl_session(session, &ddl_session, error) &&
           session_execute(ddl_session, error, MARIADB_SHORT_WAIT "LOCK TABLES %T READ", &table->name) &&
           session_execute(ddl_session, error, "UNLOCK TABLES");
}

/*
 * LOCK TABLES would commit, so it is not used. A query that reads no row takes a metadata lock and no
 * snapshot. Under READ COMMITTED nothing keeps an application's inserts out, so a load excludes only other
 * loads. Installing triggers takes its own lock.
 */
static bool lock(Session *session, const Table *table, LockPurpose purpose, Error *error)
{
    switch (purpose) {
    case LOCK_TO_READ:
        if (table->uncapturable)
            log_warning(session->log, MSG_NO_SNAPSHOT, "%s is read without a snapshot: %s.", table->name.name,
                        table->uncapturable);
        return session_execute(session, error, "SELECT 1 FROM %T WHERE 1 = 0", &table->name);
    case LOCK_TO_LOAD:
        return mariadb_check_target(table, error) && mariadb_lock_name(session, "loads", &table->name, error);
    case LOCK_TO_SEQUENCE:
        return session_execute(session, error, "SELECT 1 FROM %C FOR UPDATE", COUNTER_TABLE);
    default:
        return wait_for_writers(session, table, error);
    }
}

const SchemaOps mariadb_schema = {
    .list = mariadb_list,
    .list_other_objects = mariadb_list_other_objects,
    .describe = mariadb_describe,
    .describe_for_copy = mariadb_describe_for_copy,
    .view_sources = mariadb_view_sources,
    .exists = mariadb_exists,
    .schema_version = schema_version,
    .type_expressions = mariadb_type_expressions,
    .declare = mariadb_declare,
    .limit_condition = mariadb_limit_condition,
    .create = mariadb_create,
    .predict = mariadb_predict,
    .add_properties = mariadb_add_properties,
    .revise = mariadb_revise,
    .rename_table = mariadb_rename_table,
    .create_index = mariadb_create_index,
    .row_index = row_index,
    .advance_counter = advance_counter,
    .check_foreign_key = check_foreign_key,
    .lock = lock,
    .try_advisory_lock = mariadb_claim,
    .finishes_first = true,
    .checks_exclude_key_actions = true,
    .sets_only_nullable = true,
    .names_indexes_per_table = true,
    .joins_equal_types_only = true,
    .system_columns =
        (const char *const[]){"DB_ROW_ID", "DB_TRX_ID", "DB_ROLL_PTR", (MARIADB_ROW_COLUMN), NULL},
};
