/* Locks, counters and the other small parts of the schema. */
#include "dialects/mariadb/mariadb.h"

#include "dialects/changes.h"
#include "dialects/statements.h"

#include <string.h>

enum {
    ROW_INDEX_COLUMNS = 8
};

/* The next number of a counter follows the engine, and is no part of a description. */
static bool add_definition(Session *session, const Name *name, Arena *arena, Buffer *text, Error *error)
{
    Rows rows;
    if (!mariadb_try(session, session_format(session, arena, "SHOW CREATE TABLE %T", name), arena, &rows,
                     error) &&
        error->kind != ERROR_NO_TABLE && error->kind != ERROR_PERMISSION)
        return false;
    error_clear(error);
    const char *definition = rows.count > 0 ? rows_text(&rows, 0, 1) : "";
    const char *options = strstr(definition, "\n) ENGINE=");
    const char *after_engine = options ? strchr(options + strlen("\n) "), ' ') : NULL;
    buffer_append(text, definition, after_engine ? (size_t)(after_engine - definition) : strlen(definition));
    return true;
}

static bool stamp(Session *session, const NameList *names, Arena *arena, const char **text, Error *error)
{
    Buffer all = {0};
    TextList schemas = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < names->count; i++) {
        const char *schema = names->items[i].schema;
        const char *around = NULL;
        ok = add_definition(session, &names->items[i], arena, &all, error);
        if (!ok || texts_find(&schemas, schema) != NOT_FOUND)
            continue;
        texts_add(arena, &schemas, schema);
        ok =
            session_query_text(session, arena, &around, error,
                               "SELECT concat((SELECT bit_xor(crc32(concat_ws(' ', TABLE_NAME, "
                               "CONSTRAINT_NAME, REFERENCED_TABLE_NAME,"
                               " DELETE_RULE, UPDATE_RULE))) FROM information_schema.REFERENTIAL_CONSTRAINTS "
                               "WHERE CONSTRAINT_SCHEMA = %L), ' ',"
                               " (SELECT bit_xor(crc32(TRIGGER_NAME)) FROM information_schema.TRIGGERS WHERE "
                               "EVENT_OBJECT_SCHEMA = %L))",
                               schema, schema);
        buffer_add(&all, around ? around : "");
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
                               "SELECT AUTO_INCREMENT FROM information_schema.TABLES WHERE TABLE_SCHEMA = %L "
                               "AND TABLE_NAME = %L",
                               table->name.schema, table->name.name))
        return false;
    if (next == 0 || used < next || used == INT64_MAX)
        return true;
    Arena arena = {0};
    const char *sql =
        session_format(session, &arena, "ALTER TABLE %T AUTO_INCREMENT = %q", &table->name, used + 1);
    const bool later = session_in_transaction(session) && !session->dry_run;
    if (later)
        mariadb_add_chore(session, CHORE_LATER, NULL, sql);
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

/* The lock is let go at once: held aside, it would keep this transaction out too. */
static bool await_writers(Session *session, const Table *table, Error *error)
{
    Session *aside = NULL;
    return mariadb_aside(session, &aside, error) &&
           session_execute(aside, error, MARIADB_BRIEFLY "LOCK TABLES %T READ", &table->name) &&
           session_execute(aside, error, "UNLOCK TABLES");
}

/*
 * LOCK TABLES would commit. A query that reads no row holds the table's definition and takes no snapshot.
 * Nothing keeps an application's inserts out of a READ COMMITTED transaction's table, so a load only excludes
 * other loads. The triggers are installed under a lock of their own.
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
        return mariadb_check_target(table, error) && mariadb_hold(session, "loads", &table->name, error);
    case LOCK_TO_SEQUENCE:
        return session_execute(session, error, "SELECT 1 FROM %C FOR UPDATE", COUNTER_TABLE);
    default:
        return await_writers(session, table, error);
    }
}

const SchemaOps mariadb_schema = {
    .list = mariadb_list,
    .list_other_objects = mariadb_list_other_objects,
    .describe = mariadb_describe,
    .describe_for_copy = mariadb_describe_for_copy,
    .exists = mariadb_exists,
    .schema_version = stamp,
    .type_expressions = mariadb_type_expressions,
    .declare = mariadb_declare,
    .limit_condition = mariadb_limit_condition,
    .create = mariadb_create,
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
    .names_indexes_per_table = true,
    .joins_equal_types_only = true,
    .system_columns =
        (const char *const[]){"DB_ROW_ID", "DB_TRX_ID", "DB_ROLL_PTR", MARIADB_ROW_COLUMN, NULL},
};
