/*
 * Skips the user's triggers on a target table while Apply writes.
 *
 * MariaDB cannot disable a trigger. So its body is wrapped in an IF on a user variable that only dpr sets,
 * and it goes on firing for everyone else. The body is kept byte for byte, so removing the IF restores the
 * definition, with its definer, firing order and settings.
 *
 * Before a trigger is replaced, the statement that creates it is committed to SAVED_TABLE. After a kill, the
 * next run finds that table, creates the missing triggers and drops it.
 */
#include "dialects/user_triggers.h"
#include "dialects/mariadb/mariadb.h"

#include <inttypes.h>
#include <string.h>
#include <xxhash.h>

#define SAVED_TABLE "IBMSNAP_SAVED_TRIGGERS"
#define VARIABLE_PREFIX "@dpr_skip_"
#define GUARD_START "BEGIN IF "
#define GUARD_THEN " IS NULL THEN\n"
#define GUARD_END "\n; END IF; END"
#define IS_USERS "left(TRIGGER_NAME, 8) <> '" MARIADB_OWN_PREFIX "'"

enum {
    LOCK_WAIT_SECONDS = 30, /* DDL that waits blocks the table's other users */
    VARIABLE_SIZE = sizeof VARIABLE_PREFIX - 1 + 16,
    GUARD_HEAD_SIZE = sizeof GUARD_START - 1 + VARIABLE_SIZE + sizeof GUARD_THEN - 1,
    GUARD_END_SIZE = sizeof GUARD_END - 1
};

static bool is_guarded(const char *body)
{
    return body && text_starts(body, GUARD_START VARIABLE_PREFIX) && text_ends_fold(body, GUARD_END) &&
           strlen(body) > GUARD_HEAD_SIZE + GUARD_END_SIZE;
}

static const char *without_guard(const char *body, Arena *arena)
{
    return is_guarded(body)
               ? arena_format(arena, "%.*s", (int)(strlen(body) - GUARD_HEAD_SIZE - GUARD_END_SIZE),
                              body + GUARD_HEAD_SIZE)
               : body;
}

/* The tokenizer does not know backslash escapes, so it would lose its place in such a text. */
static bool has_escaped_quote(const char *body)
{
    return body && (strstr(body, "\\'") || strstr(body, "\\\""));
}

/* A trigger's state is the variable of its condition, or NULL. The server opens only the tables that a query
 * names with an equals sign. */
static bool read_triggers(Session *session, const NameList *tables, Arena *arena, UserTriggers *triggers,
                          Error *error)
{
    enum {
        ASKED,
        NAME,
        EVENT,
        BODY
    };
    Rows rows;
    Sql sql = session_sql(session);
    for (size_t i = 0; i < tables->count; i++)
        sql_add_item(
            &sql, i, " UNION ALL ",
            "SELECT %z, TRIGGER_NAME, concat(ACTION_TIMING, ' ', EVENT_MANIPULATION), ACTION_STATEMENT"
            " FROM information_schema.TRIGGERS WHERE EVENT_OBJECT_SCHEMA = %L"
            " AND EVENT_OBJECT_TABLE = %L AND " IS_USERS,
            i, tables->items[i].schema, tables->items[i].name);
    if (!session_query(session, arena, &rows, error, "%s ORDER BY 1, 2", sql_finish(&sql, arena)))
        return false;
    for (size_t i = 0; i < rows.count; i++) {
        const size_t asked = (size_t)rows_integer(&rows, i, ASKED);
        const char *body = rows_text(&rows, i, BODY);
        *LIST_PUSH(arena, *triggers) = (UserTrigger){
            .asked = asked,
            .table = tables->items[asked],
            .name = rows_text(&rows, i, NAME),
            .event = rows_text(&rows, i, EVENT),
            .body = without_guard(body, arena),
            .state = is_guarded(body) ? arena_format(arena, "%.*s", VARIABLE_SIZE, body + strlen(GUARD_START))
                                      : NULL,
            .precedes_write = text_starts(rows_text(&rows, i, EVENT), "BEFORE"),
            .opaque = has_escaped_quote(body)};
    }
    return true;
}

static bool read_code(Session *session, const TextList *routines, const TextList *tables, Arena *arena,
                      StoredCodeList *code, Error *error)
{
    Sql sql = session_sql(session);
    sql_add(&sql, "SELECT lower(ROUTINE_NAME), ROUTINE_DEFINITION, 0 FROM information_schema.ROUTINES"
                  " WHERE lower(ROUTINE_NAME) IN (");
    triggers_add_literals(&sql, routines);
    sql_add(
        &sql,
        ") UNION ALL SELECT lower(EVENT_OBJECT_TABLE), ACTION_STATEMENT, 0 FROM information_schema.TRIGGERS"
        " WHERE EVENT_OBJECT_SCHEMA = database() AND " IS_USERS " AND lower(EVENT_OBJECT_TABLE) IN (");
    triggers_add_literals(&sql, tables);
    sql_add(&sql,
            ") UNION ALL SELECT lower(TABLE_NAME), nullif(VIEW_DEFINITION, ''), 1"
            " FROM information_schema.VIEWS WHERE TABLE_SCHEMA = database() AND lower(TABLE_NAME) IN (");
    triggers_add_literals(&sql, tables);
    sql_add(&sql, ")");
    if (!triggers_query_code(session, &sql, arena, code, error))
        return false;
    for (size_t i = 0; i < code->count; i++)
        if (has_escaped_quote(code->items[i].text))
            code->items[i].text = NULL;
    return true;
}

/* No rollback resets a user variable, so the mark is set once for the session. */
static bool begin_writes(Session *session, bool mark, NameList *plain, Error *error)
{
    (void)plain;
    if (!mark || session->marks_writes)
        return true;
    session->marks_writes = session_execute(session, error, "SET @dpr_applying = 1");
    return session->marks_writes;
}

/* ---- Replacing a definition ---- */

typedef struct TriggerDefinition {
    const char
        *head; /* from after CREATE to FOR EACH ROW; like the body, in the trigger's own character set */
    const char *body;
    const char *order_clause; /* a FOLLOWS or PRECEDES clause, or an empty text */
    const char *settings;     /* assignments for a SET statement */
} TriggerDefinition;

/* Finds the clause that puts the trigger where it is now among those of its table, time and event. */
static bool read_order_clause(Session *ddl_session, const UserTrigger *trigger, const char *charset,
                              Arena *arena, const char **order_clause, Error *error)
{
    Rows peers;
    *order_clause = "";
    if (!session_query(
            ddl_session, arena, &peers, error,
            "SELECT TRIGGER_NAME, CAST(CONVERT(replace(TRIGGER_NAME, '`', '``') USING %I) AS BINARY)"
            " FROM information_schema.TRIGGERS WHERE EVENT_OBJECT_SCHEMA = %L"
            " AND EVENT_OBJECT_TABLE = %L AND concat(ACTION_TIMING, ' ', EVENT_MANIPULATION) = %L"
            " ORDER BY ACTION_ORDER",
            charset, trigger->table.schema, trigger->table.name, trigger->event))
        return false;
    for (size_t i = 0; i + 1 < peers.count; i++)
        if (text_equal(rows_text(&peers, i, 0), trigger->name))
            *order_clause = arena_format(arena, "PRECEDES `%s` ", rows_text(&peers, i + 1, 1));
    return true;
}

static bool read_original(Session *ddl_session, const UserTrigger *trigger, Arena *arena,
                          TriggerDefinition *original, Error *error)
{
    enum {
        SQL_MODE = 1,
        STATEMENT,
        CHARSET,
        COLLATION
    };
    Rows rows = {0};
    if (!session_execute(ddl_session, error, "SET character_set_results = binary") ||
        !session_query(ddl_session, arena, &rows, error, "SHOW CREATE TRIGGER %T",
                       &(Name){trigger->table.schema, trigger->name}) ||
        !session_execute(ddl_session, error, "SET character_set_results = utf8mb4"))
        return false;
    const char *statement = rows.count > 0 ? rows_text(&rows, 0, STATEMENT) : NULL;
    const Token create = token_first(statement ? statement : "", TOKENS_BACKTICKS);
    Token each = create;
    while (each.kind != TOKEN_END && !(token_is(each, "EACH") && token_is(token_next(each), "ROW")))
        each = token_next(each);
    const Token row = token_next(each);
    if (!statement || each.kind == TOKEN_END || strlen(statement) != rows_at(&rows, 0)[STATEMENT].size)
        return FAIL(error, MSG_TRIGGER_NOT_SKIPPED, "its definition cannot be read exactly");
    const char *body = row.end;
    while (char_is_space(*body))
        body++;
    *original = (TriggerDefinition){
        .head = arena_format(arena, "%.*s", (int)(body - create.end), create.end),
        .body = body,
        .settings = session_format(
            ddl_session, arena, "sql_mode = %L, character_set_client = %L, collation_connection = %L",
            rows_text(&rows, 0, SQL_MODE), rows_text(&rows, 0, CHARSET), rows_text(&rows, 0, COLLATION))};
    return read_order_clause(ddl_session, trigger, rows_text(&rows, 0, CHARSET), arena,
                             &original->order_clause, error);
}

static const char *create_statement(const TriggerDefinition *original, const char *body, Arena *arena)
{
    return arena_format(arena, "CREATE OR REPLACE%s%s%s", original->head, original->order_clause, body);
}

static const char *to_hex(const char *text, Arena *arena)
{
    Buffer hex = {0};
    hex_encode(&hex, text, strlen(text));
    return buffer_finish(&hex, arena);
}

/*
 * A separate connection takes the trigger's settings, under which dpr's own SQL might mean something else.
 * The statement is sent in hexadecimal, because the driver would blank out its comments.
 */
static bool create_trigger(const Session *ddl_session, const char *schema, const char *settings,
                           const char *statement, Error *error)
{
    Session *creator = NULL;
    if (!session_open(&ddl_session->address, OPEN_EXISTING, ddl_session->log, &creator, error))
        return false;
    const bool ok = session_execute(creator, error, "USE %I", schema) &&
                    session_execute(creator, error, "SET lock_wait_timeout = %d, @dpr_statement = x'%s', %s",
                                    LOCK_WAIT_SECONDS, to_hex(statement, &creator->arena), settings) &&
                    session_execute(creator, error, "BEGIN NOT ATOMIC EXECUTE IMMEDIATE @dpr_statement; END");
    session_close(creator);
    return ok;
}

/* Creates the saved triggers that are missing. Call it with the lock held. */
static bool recreate_saved_triggers(Session *ddl_session, Arena *arena, Error *error)
{
    Rows missing;
    if (!session_query(
            ddl_session, arena, &missing, error,
            "SELECT TRIGGER_SCHEMA, SETTINGS, STATEMENT FROM %C AS s WHERE NOT EXISTS (SELECT 1"
            " FROM information_schema.TRIGGERS AS t WHERE BINARY t.TRIGGER_SCHEMA = s.TRIGGER_SCHEMA"
            " AND BINARY t.TRIGGER_NAME = s.TRIGGER_NAME)",
            SAVED_TABLE))
        return false;
    for (size_t i = 0; i < missing.count; i++)
        if (!create_trigger(ddl_session, rows_text(&missing, i, 0), rows_text(&missing, i, 1),
                            rows_text(&missing, i, 2), error))
            return FAIL_IN(error, "creating a trigger again that is saved in " SAVED_TABLE);
    return true;
}

/* Gives the trigger a condition on `variable`, or takes its condition off where that is NULL. */
static bool replace_trigger(Session *ddl_session, const UserTrigger *trigger, const char *variable,
                            Arena *arena, Error *error)
{
    TriggerDefinition original;
    if (!read_original(ddl_session, trigger, arena, &original, error))
        return false;
    const char *plain = without_guard(original.body, arena);
    const char *body =
        variable ? arena_format(arena, GUARD_START "%s" GUARD_THEN "%s" GUARD_END, variable, plain) : plain;
    return session_execute(ddl_session, error, "REPLACE INTO %C VALUES (%L, %L, %L, x'%s')", SAVED_TABLE,
                           trigger->table.schema, trigger->name, original.settings,
                           to_hex(create_statement(&original, plain, arena), arena)) &&
           create_trigger(ddl_session, trigger->table.schema, original.settings,
                          create_statement(&original, body, arena), error);
}

static const char *name_variable(const UserTrigger *trigger, Arena *arena)
{
    const char *name = arena_format(arena, "%s.%s", trigger->table.schema, trigger->name);
    return arena_format(arena, VARIABLE_PREFIX "%016" PRIx64, XXH3_64bits(name, strlen(name)));
}

typedef bool TriggerStep(Session *ddl_session, UserTrigger *trigger, Arena *arena, Error *error);

static bool add_guard(Session *ddl_session, UserTrigger *trigger, Arena *arena, Error *error)
{
    if (trigger->state)
        return true;
    trigger->state = name_variable(trigger, arena);
    return replace_trigger(ddl_session, trigger, trigger->state, arena, error);
}

static bool remove_guard(Session *ddl_session, UserTrigger *trigger, Arena *arena, Error *error)
{
    return !trigger->state || replace_trigger(ddl_session, trigger, NULL, arena, error);
}

/*
 * Tests the right to use the trigger's definer, by creating an empty trigger with it on SAVED_TABLE, which is
 * dropped afterwards.
 */
static bool try_definer(Session *ddl_session, UserTrigger *trigger, Arena *arena, Error *error)
{
    const char *definer = NULL;
    if (!session_query_text(ddl_session, arena, &definer, error,
                            "SELECT DEFINER FROM information_schema.TRIGGERS WHERE EVENT_OBJECT_SCHEMA = %L"
                            " AND EVENT_OBJECT_TABLE = %L AND TRIGGER_NAME = %L",
                            trigger->table.schema, trigger->table.name, trigger->name))
        return false;
    const char *at = definer ? strrchr(definer, '@') : NULL;
    if (!at)
        return true;
    const char *user = arena_format(arena, "%.*s", (int)(at - definer), definer);
    return session_execute(ddl_session, error,
                           "CREATE OR REPLACE DEFINER = %s TRIGGER " SAVED_TABLE "_PROBE BEFORE DELETE ON %C"
                           " FOR EACH ROW DO 0",
                           session_format(ddl_session, arena, at[1] ? "%I@%I" : "%I", user, at + 1),
                           SAVED_TABLE);
}

static bool explain_refusal(const UserTrigger *trigger, TriggerStep *step, Error *error)
{
    if (error->kind == ERROR_PERMISSION) {
        error->id = MSG_TRIGGER_NOT_SKIPPED;
        buffer_truncate(&error->advice, 0);
        error_advise(
            error,
            "That needs the rights TRIGGER, CREATE and DROP, SET USER where the definer is another user, "
            "and SUPER or log_bin_trust_function_creators under a binary log.%s",
            step == add_guard ? " Grant them, or give --target-triggers fire." : "");
    }
    return FAIL_IN(error, "%s the trigger %s of %s", step == remove_guard ? "restoring" : "skipping",
                   trigger->name, trigger->table.name);
}

static bool run_steps_locked(Session *ddl_session, UserTriggers *triggers, TriggerStep *step, Arena *arena,
                             Error *error)
{
    if (!session_execute(
            ddl_session, error,
            "CREATE TABLE IF NOT EXISTS %C (TRIGGER_SCHEMA varbinary(256), TRIGGER_NAME varbinary(256),"
            " SETTINGS text NOT NULL, STATEMENT longblob NOT NULL,"
            " PRIMARY KEY (TRIGGER_SCHEMA, TRIGGER_NAME)) ENGINE = InnoDB",
            SAVED_TABLE))
        return triggers->count > 0 && explain_refusal(&triggers->items[0], step, error);
    if (!recreate_saved_triggers(ddl_session, arena, error))
        return false;
    bool ok = true;
    for (size_t i = 0; ok && i < triggers->count; i++)
        ok = step(ddl_session, &triggers->items[i], arena, error) ||
             explain_refusal(&triggers->items[i], step, error);
    Error later = {0};
    Error *cleanup_error = ok ? error : &later;
    const bool cleaned_up = recreate_saved_triggers(ddl_session, arena, cleanup_error) &&
                            session_execute(ddl_session, cleanup_error, "DROP TABLE %C", SAVED_TABLE);
    error_clear(&later);
    return ok && cleaned_up;
}

/* Runs `step` for each trigger on a new connection, under a lock that closing the connection releases. */
static bool run_step_for_each(Session *session, UserTriggers *triggers, TriggerStep *step, Arena *arena,
                              Error *error)
{
    Session *ddl_session = NULL;
    if (!session_open(&session->address, OPEN_EXISTING, session->log, &ddl_session, error))
        return false;
    const bool ok = mariadb_lock_name(ddl_session, "replaces triggers",
                                      &(Name){session->default_schema, SAVED_TABLE}, error) &&
                    run_steps_locked(ddl_session, triggers, step, arena, error);
    session_close(ddl_session);
    return ok;
}

static bool make_skippable(Session *session, UserTriggers *triggers, Arena *arena, Error *error)
{
    return run_step_for_each(session, triggers, add_guard, arena, error);
}

static bool check_rights(Session *session, const NameList *tables, Error *error)
{
    Arena arena = {0};
    UserTriggers triggers = {0};
    const bool ok =
        read_triggers(session, tables, &arena, &triggers, error) &&
        (triggers.count == 0 || run_step_for_each(session, &triggers, try_definer, &arena, error));
    arena_free(&arena);
    return ok;
}

static bool restore(Session *session, const NameList *tables, Error *error)
{
    Arena arena = {0};
    UserTriggers triggers = {0};
    int64_t work = 0;
    bool ok = (tables->count == 0 || read_triggers(session, tables, &arena, &triggers, error)) &&
              session_query_integer(session, &work, error,
                                    "SELECT count(*) FROM information_schema.TABLES"
                                    " WHERE TABLE_SCHEMA = %L AND TABLE_NAME = %L",
                                    session->default_schema, SAVED_TABLE);
    for (size_t i = 0; i < triggers.count; i++)
        work += triggers.items[i].state != NULL;
    ok = ok && (work == 0 || run_step_for_each(session, &triggers, remove_guard, &arena, error));
    arena_free(&arena);
    return ok;
}

static const char *set_variables(const Session *session, const TriggerSkip *skip, const char *value,
                                 Arena *arena)
{
    Sql sql = session_sql(session);
    for (size_t i = 0; i < skip->triggers.count; i++)
        sql_add(&sql, "%s@%I = %s", i == 0 ? "SET " : ", ", skip->triggers.items[i].state + 1, value);
    return sql_finish(&sql, arena);
}

static bool skip_triggers(Session *session, TriggerSkip *skip, Arena *arena, Error *error)
{
    mariadb_defer(session, DEFERRED_RELEASE, NULL, set_variables(session, skip, "NULL", arena));
    return session_execute(session, error, "%s", set_variables(session, skip, "1", arena));
}

static bool resume(Session *session, const TriggerSkip *skip, Error *error)
{
    Arena arena = {0};
    const bool ok = session_execute(session, error, "%s", set_variables(session, skip, "NULL", &arena));
    arena_free(&arena);
    return ok;
}

const TriggerOps mariadb_triggers = {
    .read = read_triggers,
    .read_code = read_code,
    .is_marked = "(@dpr_applying IS NOT NULL)",
    .begin_writes = begin_writes,
    .make_skippable = make_skippable,
    .restore = restore,
    .check_rights = check_rights,
    .skip = skip_triggers,
    .resume = resume,
};
