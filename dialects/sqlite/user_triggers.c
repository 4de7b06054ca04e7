/*
 * Skips the user's triggers on a target table while Apply writes.
 *
 * SQLite cannot disable one trigger. Dropping and creating it would change the order in which triggers fire,
 * and make every other connection read the schema again. So the trigger's text in sqlite_master is replaced,
 * and put back in the same transaction. The file's schema is the same at every commit.
 */
#include "dialects/user_triggers.h"
#include "dialects/sqlite/sqlite.h"

#define USERS_TRIGGERS "sqlite_master WHERE type = 'trigger' AND name NOT LIKE 'IBMSNAP\\_%%' ESCAPE '\\'"

/* Passes over a name and the schema that it may have. */
static Token after_name(Token name)
{
    const Token next = token_next(name);
    return token_is(next, ".") ? token_next(token_next(next)) : next;
}

/* The stored text is CREATE TRIGGER name event ON table body. Without a time, a trigger comes BEFORE. */
static void parse_trigger(const char *sql, Arena *arena, UserTrigger *trigger)
{
    const Token event = after_name(token_next(token_next(token_first(sql, TOKENS_BRACKETS))));
    Token on = event;
    while (on.kind != TOKEN_END && !token_is(on, "ON"))
        on = token_next(on);
    trigger->event = token_span(event, on, arena);
    trigger->body = after_name(token_next(on)).start;
    trigger->precedes_write = !token_is(event, "AFTER");
    trigger->writes_view = token_is(event, "INSTEAD");
}

static bool read_triggers(Session *session, const NameList *tables, Arena *arena, UserTriggers *triggers,
                          Error *error)
{
    Rows rows;
    if (!session_query(session, arena, &rows, error,
                       "SELECT name, tbl_name, sql FROM " USERS_TRIGGERS " ORDER BY rowid"))
        return false;
    for (size_t i = 0; i < rows.count; i++) {
        for (size_t t = 0; t < tables->count; t++) {
            if (!text_equal_fold(rows_text(&rows, i, 1), tables->items[t].name))
                continue;
            UserTrigger trigger = {.asked = t,
                                   .table = tables->items[t],
                                   .name = rows_text(&rows, i, 0),
                                   .state = rows_text(&rows, i, 2)};
            parse_trigger(trigger.state, arena, &trigger);
            *LIST_PUSH(arena, *triggers) = trigger;
        }
    }
    return true;
}

static bool read_code(Session *session, const TextList *routines, const TextList *tables, Arena *arena,
                      StoredCodeList *code, Error *error)
{
    (void)routines;
    const size_t first = code->count;
    Sql sql = session_sql(session);
    sql_add(&sql, "SELECT lower(tbl_name), sql, 0 FROM " USERS_TRIGGERS " AND lower(tbl_name) IN (");
    triggers_add_literals(&sql, tables);
    sql_add(&sql, ")");
    if (!triggers_query_code(session, &sql, arena, code, error))
        return false;
    for (size_t i = first; i < code->count; i++) {
        UserTrigger trigger = {0};
        parse_trigger(code->items[i].text, arena, &trigger);
        code->items[i].text = trigger.body;
    }
    return true;
}

static bool run_if_mark_table_exists(Session *session, const char *format, Error *error)
{
    int64_t present = 0;
    return session_query_integer(session, &present, error, "SELECT count(*) FROM pragma_table_info(%L)",
                                 TRIGGER_MARK_TABLE) &&
           (!present || session_execute(session, error, format, TRIGGER_MARK_TABLE));
}

/* Apply marks its writes with a row in TRIGGER_MARK_TABLE, which it deletes again before the commit. */
static bool begin_writes(Session *session, bool mark, NameList *plain, Error *error)
{
    (void)plain;
    return session_execute(session, error, "%s", session->dialect->rows->defer_constraints) &&
           (!mark || run_if_mark_table_exists(session, "INSERT INTO %I VALUES (1)", error));
}

static bool end_writes(Session *session, Error *error)
{
    return run_if_mark_table_exists(session, "DELETE FROM %I", error);
}

/* The name of the table that a trigger's statement writes; NULL for a SELECT. */
static const char *written_table(Token verb, Arena *arena)
{
    if (!token_is(verb, "INSERT") && !token_is(verb, "REPLACE") && !token_is(verb, "UPDATE") &&
        !token_is(verb, "DELETE"))
        return NULL;
    Token at = token_next(verb);
    if (token_is(at, "OR"))
        at = token_next(token_next(at));
    return token_value(token_is(verb, "UPDATE") ? at : token_next(at), arena);
}

static bool is_listed(const Rows *names, const char *name)
{
    for (size_t i = 0; name && i < names->count; i++)
        if (text_equal_fold(rows_text(names, i, 0), name))
            return true;
    return false;
}

/*
 * The text that replaces a skipped trigger. It keeps the statements that write to a virtual table, because
 * replication does not carry their effect, and a full-text index that misses a row is corrupt.
 */
static const char *skipped_text(const Session *session, const UserTrigger *trigger,
                                const Rows *virtual_tables, Arena *arena)
{
    Token at = token_first(trigger->body, TOKENS_BRACKETS);
    while (at.kind != TOKEN_END && !token_is(at, "BEGIN"))
        at = token_is(at, ".") ? token_next(token_next(at)) : token_next(token_closing(at));
    const char *head = arena_copy(arena, trigger->state, (size_t)(at.end - trigger->state));
    TextList kept = {0};
    while (at.kind != TOKEN_END) {
        const Token verb = token_next(at);
        for (at = verb; at.kind != TOKEN_END && !token_is(at, ";");)
            at = token_next(at);
        if (is_listed(virtual_tables, written_table(verb, arena)))
            texts_add(arena, &kept, arena_copy(arena, verb.start, (size_t)(at.end - verb.start)));
    }
    if (kept.count > 0)
        return arena_format(arena, "%s %s END", head, texts_join(arena, &kept, " "));
    return session_format(session, arena, "CREATE TRIGGER %I AFTER DELETE ON %I WHEN 0 BEGIN SELECT 0; END",
                          trigger->name, trigger->table.name);
}

/* RESET makes the schema read-only again, and has this connection reload it. */
static bool replace_texts(Session *session, const TriggerSkip *skip, bool skipping, Error *error)
{
    Arena arena = {0};
    Rows virtual_tables = {0};
    bool ok = (!skipping ||
               session_query(session, &arena, &virtual_tables, error,
                             "SELECT name FROM sqlite_master WHERE type = 'table' AND rootpage = 0")) &&
              session_execute(session, error, "PRAGMA writable_schema = ON");
    for (size_t i = 0; ok && i < skip->triggers.count; i++) {
        const UserTrigger *trigger = &skip->triggers.items[i];
        const char *text =
            skipping ? skipped_text(session, trigger, &virtual_tables, &arena) : trigger->state;
        ok = session_execute(session, error,
                             "UPDATE sqlite_master SET sql = %L WHERE type = 'trigger' AND name = %L", text,
                             trigger->name);
    }
    arena_free(&arena);
    return ok && session_execute(session, error, "PRAGMA writable_schema = RESET");
}

static bool skip_triggers(Session *session, TriggerSkip *skip, Arena *arena, Error *error)
{
    (void)arena;
    return replace_texts(session, skip, true, error);
}

static bool resume(Session *session, const TriggerSkip *skip, Error *error)
{
    return replace_texts(session, skip, false, error);
}

/* The rollback has put the texts back, but the connection still has the replaced triggers in memory. */
static void forget_skip(Session *session, const TriggerSkip *skip)
{
    (void)skip;
    Error ignored = {0};
    const bool failed = session->connection.failed;
    session->connection.failed = false;
    if (!session_execute(session, &ignored, "PRAGMA writable_schema = RESET"))
        error_clear(&ignored);
    session->connection.failed = session->connection.failed || failed;
}

const TriggerOps sqlite_triggers = {
    .read = read_triggers,
    .read_code = read_code,
    .is_marked = "EXISTS (SELECT 1 FROM " TRIGGER_MARK_TABLE ")",
    .begin_writes = begin_writes,
    .end_writes = end_writes,
    .skip = skip_triggers,
    .resume = resume,
    .forget_skip = forget_skip,
};
