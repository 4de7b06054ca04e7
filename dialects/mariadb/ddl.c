/*
 * Executes statements, and keeps DDL from committing. DDL commits the transaction that it is sent in, with
 * whatever rows and progress that holds. So inside a transaction it never goes to the session's connection:
 *
 *   - CREATE and ALTER run at once on a second connection, the DDL session, and a rollback undoes them.
 *   - DROP is deferred until after the commit, because it could not be undone.
 *   - So is CREATE INDEX on a table that is in use, perhaps by this very transaction.
 *
 * A killed process undoes nothing. The next run recognises its leftovers and replaces them.
 */
#include "dialects/mariadb/mariadb.h"

#include "dialects/changes.h"

#include <string.h>

#define ER_INDEX_NEEDED "1553"

enum {
    ER_EQUAL_LABELS = 1291
};

typedef struct DdlStatement {
    Session *session;
    const char *sql;
    Arena *arena;
    Error *error;
} DdlStatement;

static bool is_one_of(Token token, const char *const *words, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (token_is(token, words[i]))
            return true;
    return false;
}

/* Passes over IF EXISTS and IF NOT EXISTS, and leaves `at` after the name. */
static Name read_name(const DdlStatement *d, Token *at)
{
    while (token_is(*at, "IF") || token_is(*at, "NOT") || token_is(*at, "EXISTS"))
        *at = token_next(*at);
    Name name = {d->session->default_schema, token_value(*at, d->arena)};
    *at = token_next(*at);
    if (token_is(*at, ".")) {
        name = (Name){name.name, token_value(token_next(*at), d->arena)};
        *at = token_next(token_next(*at));
    }
    return name;
}

/*
 * Outside strict mode an enum may have labels that its collation takes for equal, as most do all emoji. A
 * table that has such labels can be created and altered only in that mode.
 */
static const char *without_strict_mode(const DdlStatement *d)
{
    return session_format(d->session, d->arena,
                          "SET STATEMENT sql_mode = '" MARIADB_SQL_MODE "' FOR EXECUTE IMMEDIATE %L", d->sql);
}

static bool run_on_ddl_session(const DdlStatement *d, const char *prefix)
{
    Session *ddl_session = NULL;
    return mariadb_ddl_session(d->session, &ddl_session, d->error) &&
           session_execute(ddl_session, d->error, "%s%s", prefix, d->sql);
}

static bool has_rows(Session *session, const Name *name, bool *any, Error *error)
{
    Arena arena = {0};
    Rows rows;
    const bool ok =
        mariadb_try_query(session, session_format(session, &arena, "SELECT 1 FROM %T LIMIT 1", name), &arena,
                          &rows, error) ||
        error->kind == ERROR_NO_TABLE;
    *any = rows.count > 0;
    arena_free(&arena);
    if (ok)
        error_clear(error);
    return ok;
}

/*
 * A change table is created before its registration commits, so one without a registration is a leftover. The
 * next change table of that name takes over its triggers.
 */
static bool is_unregistered(Session *session, const Name *name, const char *comment, bool *leftover,
                            Error *error)
{
    int64_t registered = 1;
    const bool must_check = text_equal(comment, MARIADB_CHANGE_TABLE_COMMENT) &&
                            text_equal(name->schema, session->default_schema) &&
                            !mariadb_find_deferred(session, DEFERRED_REMOVE_CAPTURE, name);
    const bool ok = !must_check || session_query_integer(session, &registered, error,
                                                         "SELECT count(*) FROM %C WHERE CD_TABLE = %L",
                                                         SOURCES_TABLE, name->name);
    *leftover = registered == 0;
    return ok;
}

/*
 * The first rows of all control tables commit together, so if the identity table has a row, none is a
 * leftover. Inside a transaction the DDL session asks, or the transaction would hold a metadata lock on a
 * table that it is about to replace.
 */
bool mariadb_is_leftover(Session *session, const Name *name, const char *comment, bool *leftover,
                         Error *error)
{
    if (comment && text_starts(comment, MARIADB_CHANGE_TABLE_COMMENT))
        return is_unregistered(session, name, comment, leftover, error);
    const bool is_control = text_starts(name->name, MARIADB_OWN_PREFIX);
    const Name identity = {name->schema, IDENTITY_TABLE};
    Session *reader = session;
    bool any = false;
    *leftover = false;
    if ((!is_control && !text_equal(comment, MARIADB_UNFINISHED_COMMENT)) ||
        mariadb_find_deferred(session, DEFERRED_DROP_NEW_TABLE, name))
        return true;
    if ((session_in_transaction(session) && !mariadb_ddl_session(session, &reader, error)) ||
        (is_control && !has_rows(reader, &identity, &any, error)) ||
        (!any && !has_rows(reader, name, &any, error)))
        return false;
    *leftover = !any;
    return true;
}

static bool create_table(const DdlStatement *d, Token at)
{
    Session *session = d->session;
    const Name name = read_name(d, &at);
    Session *ddl_session = NULL;
    const char *comment = NULL;
    bool leftover = false;
    if (!mariadb_lock_name(session, "creates", &name, d->error) ||
        !mariadb_ddl_session(session, &ddl_session, d->error) ||
        !session_query_text(
            ddl_session, d->arena, &comment, d->error,
            "SELECT TABLE_COMMENT FROM information_schema.TABLES WHERE TABLE_SCHEMA = %L AND TABLE_NAME = %L",
            name.schema, name.name) ||
        (comment && !mariadb_is_leftover(session, &name, comment, &leftover, d->error)))
        return false;
    /* If this transaction has dropped the table, the deferred drop must happen now. */
    DeferredAction *drop = mariadb_find_deferred(session, DEFERRED_AFTER_COMMIT, &name);
    if (drop)
        drop->kind = DEFERRED_DONE;
    if (((leftover || drop) &&
         !session_execute(ddl_session, d->error, "SET STATEMENT foreign_key_checks = 0 FOR DROP TABLE %T",
                          &name)) ||
        !session_execute(ddl_session, d->error, "%s", d->sql))
        return false;
    if (!comment || leftover || drop)
        mariadb_defer(session, DEFERRED_DROP_NEW_TABLE, &name, NULL);
    return true;
}

/* A rollback drops the database only if it is empty, because it may hold other people's tables by then. */
static bool create_database(const DdlStatement *d, Token at)
{
    const bool if_not_exists = token_is(at, "IF");
    const char *name = read_name(d, &at).name;
    if (!run_on_ddl_session(d, ""))
        return false;
    if (!if_not_exists)
        mariadb_defer(d->session, DEFERRED_UNDO, &(Name){name, NULL},
                      session_format(d->session, d->arena,
                                     "BEGIN NOT ATOMIC IF NOT EXISTS (SELECT 1 FROM information_schema.TABLES"
                                     " WHERE TABLE_SCHEMA = %L) THEN DROP DATABASE %I; END IF; END",
                                     name, name));
    return true;
}

static bool create_index(const DdlStatement *d, Token at)
{
    const bool if_not_exists = token_is(at, "IF");
    const char *index = read_name(d, &at).name;
    while (at.kind != TOKEN_END && !token_is(at, "ON"))
        at = token_next(at);
    at = token_next(at);
    const Name table = read_name(d, &at);
    if (run_on_ddl_session(d, "SET STATEMENT lock_wait_timeout = 0 FOR ")) {
        if (!if_not_exists && !mariadb_find_deferred(d->session, DEFERRED_DROP_NEW_TABLE, &table))
            mariadb_defer(d->session, DEFERRED_UNDO, &table,
                          session_format(d->session, d->arena, "DROP INDEX %I ON %T", index, &table));
        return true;
    }
    if (d->error->kind != ERROR_BUSY)
        return false;
    error_clear(d->error);
    mariadb_defer(d->session, DEFERRED_AFTER_COMMIT, NULL, d->sql);
    return true;
}

/* A rollback undoes ADD COLUMN and RENAME COLUMN. Any other change to an existing table stays. */
static bool alter_table(const DdlStatement *d, Token at)
{
    const Name table = read_name(d, &at);
    const Token column = token_next(token_next(at));
    const Token renamed = token_next(token_next(column));
    if (!run_on_ddl_session(d, ""))
        return false;
    if (mariadb_find_deferred(d->session, DEFERRED_DROP_NEW_TABLE, &table) ||
        !token_is(token_next(at), "COLUMN") || column.kind != TOKEN_QUOTED_NAME)
        return true;
    if (token_is(at, "ADD"))
        mariadb_defer(d->session, DEFERRED_UNDO, &table,
                      session_format(d->session, d->arena, "ALTER TABLE %T DROP COLUMN %I", &table,
                                     token_value(column, d->arena)));
    else if (token_is(at, "RENAME"))
        mariadb_defer(d->session, DEFERRED_UNDO, &table,
                      session_format(d->session, d->arena, "ALTER TABLE %T RENAME COLUMN %I TO %I", &table,
                                     token_value(renamed, d->arena), token_value(column, d->arena)));
    return true;
}

/* The drop runs after the commit, so a foreign key that would prevent it must be reported now. */
static bool check_droppable(const DdlStatement *d, const Name *table)
{
    ForeignKeyList keys = {0};
    if (text_starts(table->name, MARIADB_OWN_PREFIX))
        return true;
    if (!mariadb_read_foreign_keys(d->session, &(Name){table->schema, NULL}, d->arena, &keys, d->error))
        return false;
    for (size_t i = 0; i < keys.count; i++)
        if (name_equal(&keys.items[i].parent, table) &&
            !mariadb_find_deferred(d->session, DEFERRED_AFTER_COMMIT, &keys.items[i].child))
            return FAIL(d->error, MSG_FOREIGN_KEY,
                        "%s: cannot drop %s, because a foreign key of %s refers to it",
                        d->session->address.label, table->name, keys.items[i].child.name);
    return true;
}

static bool drop_tables(const DdlStatement *d, Token at)
{
    const bool must_exist = !token_is(at, "IF");
    NameList tables = {0};
    for (bool more = true; more; at = token_next(at)) {
        const Name table = read_name(d, &at);
        Table *described = NULL;
        more = token_is(at, ",");
        if (must_exist && !session_describe(d->session, &table, d->arena, &described, d->error))
            return false;
        *LIST_PUSH(d->arena, tables) = table;
        mariadb_defer(d->session, DEFERRED_AFTER_COMMIT, &table,
                      session_format(d->session, d->arena,
                                     "SET STATEMENT foreign_key_checks = 0 FOR DROP TABLE IF EXISTS %T",
                                     &table));
    }
    for (size_t i = 0; i < tables.count; i++)
        if (!check_droppable(d, &tables.items[i]))
            return false;
    return true;
}

static bool run_in_transaction(const DdlStatement *d, Token verb)
{
    static const char *const index_kinds[] = {"UNIQUE", "FULLTEXT", "SPATIAL"};
    Token noun = token_next(verb);
    if (is_one_of(noun, index_kinds, COUNT_OF(index_kinds)))
        noun = token_next(noun);
    const Token rest = token_next(noun);
    if (token_is(verb, "CREATE") && token_is(noun, "TABLE"))
        return create_table(d, rest);
    if (token_is(verb, "CREATE") && token_is(noun, "INDEX"))
        return create_index(d, rest);
    if (token_is(verb, "CREATE") && token_is(noun, "DATABASE"))
        return create_database(d, rest);
    if (token_is(verb, "ALTER") && token_is(noun, "TABLE"))
        return alter_table(d, rest);
    if (token_is(verb, "DROP") && token_is(noun, "TABLE"))
        return drop_tables(d, rest);
    if (token_is(verb, "DROP") && (token_is(noun, "VIEW") || token_is(noun, "INDEX"))) {
        mariadb_defer(d->session, DEFERRED_AFTER_COMMIT, NULL, d->sql);
        return true;
    }
    error_set(d->error, MSG_TRANSACTION, "%s: %s would commit the open transaction",
              d->session->address.label, token_span(verb, rest, d->arena));
    return FAIL_ADVISING(d->error, "Run it outside any transaction. DELETE empties a table inside one.");
}

static bool commits_implicitly(Token verb)
{
    static const char *const verbs[] = {"CREATE", "ALTER",    "DROP",   "RENAME", "TRUNCATE", "LOCK", "GRANT",
                                        "REVOKE", "OPTIMIZE", "REPAIR", "FLUSH",  "CHECK",    "RESET"};
    Token noun = token_next(verb);
    if (token_is(verb, "ANALYZE"))
        return token_is(noun, "TABLE");
    if (token_is(noun, "OR"))
        noun = token_next(token_next(noun));
    return is_one_of(verb, verbs, COUNT_OF(verbs)) && !token_is(noun, "TEMPORARY") &&
           !token_is(noun, "PREPARE");
}

/*
 * InnoDB drops a foreign key's automatic index when one of dpr's can serve instead, and then needs that one.
 * Such an index is renamed instead of dropped. If the only other index is a hash, the server would not notice
 * the need in time, so a replacement is added first.
 */
static bool drop_own_index(DdlStatement *d, const Name *name, const char *index)
{
    Table *table = NULL;
    if (!session_describe(d->session, name, d->arena, &table, d->error))
        return false;
    Sql replacements = session_sql(d->session);
    for (size_t i = 0; i < table->foreign_keys.count; i++)
        if (mariadb_has_only_a_hash(table, &table->foreign_keys.items[i], index, d->arena))
            sql_add(&replacements, "ALTER TABLE %T ADD INDEX (%N); ", name,
                    &table->foreign_keys.items[i].columns);
    d->sql = session_format(d->session, d->arena,
                            "BEGIN NOT ATOMIC DECLARE EXIT HANDLER FOR " ER_INDEX_NEEDED
                            " ALTER TABLE %T RENAME INDEX %I TO %I; %sDROP INDEX IF EXISTS %I ON %T; END",
                            name, index, arena_format(d->arena, "fk_%s", index + strlen(MARIADB_OWN_PREFIX)),
                            sql_finish(&replacements, d->arena), index, name);
    return true;
}

/* Adds ON table to a DROP INDEX, which engine/ writes without it. */
static bool complete_drop_index(DdlStatement *d, Token at)
{
    const Name index = read_name(d, &at);
    const char *table = NULL;
    if (at.kind != TOKEN_END)
        return true;
    if (!session_query_text(
            d->session, d->arena, &table, d->error,
            "SELECT min(TABLE_NAME) FROM information_schema.STATISTICS WHERE TABLE_SCHEMA = %L"
            " AND INDEX_NAME = BINARY %L HAVING count(DISTINCT BINARY TABLE_NAME) = 1",
            index.schema, index.name))
        return false;
    if (table && text_starts(index.name, MARIADB_OWN_PREFIX))
        return drop_own_index(d, &(Name){index.schema, table}, index.name);
    if (table)
        d->sql = session_format(d->session, d->arena, "DROP INDEX IF EXISTS %I ON %T", index.name,
                                &(Name){index.schema, table});
    return true;
}

/*
 * The client library uses the server's error text for a query as a printf format, and that text quotes the
 * query. So a query with a percent sign is checked first by PREPARE, whose errors take another path.
 */
static bool check_query(const DdlStatement *d, Token verb)
{
    static const char *const verbs[] = {"SELECT", "WITH", "SHOW", "("};
    if (!is_one_of(verb, verbs, COUNT_OF(verbs)) || !strchr(d->sql, '%'))
        return true;
    const char *check = session_format(d->session, d->arena, "PREPARE dpr_query FROM %L", d->sql);
    Result *result = NULL;
    if (!session_send(d->session, &(Statement){.sql = mariadb_rewrite_sql(check, d->arena)}, &result,
                      d->error))
        return false;
    session_finish(d->session, result);
    return true;
}

bool mariadb_execute(Session *session, const Statement *statement, Result **result, Error *error)
{
    Arena arena = {0};
    DdlStatement ddl = {session, mariadb_rewrite_sql(statement->sql, &arena), &arena, error};
    bool ok = true;
    const Token first = token_first(ddl.sql, TOKENS_BACKTICKS);
    if (token_is(first, "DROP") && token_is(token_next(first), "INDEX"))
        ok = complete_drop_index(&ddl, token_next(token_next(first)));
    if (ok && session_in_transaction(session) && !session->connection.failed && commits_implicitly(first)) {
        ok = run_in_transaction(&ddl, first);
        session->connection.failed = session->connection.failed || !ok;
        ddl.sql = "DO NULL";
    }
    Statement sent = {ddl.sql, statement->parameters, statement->parameter_count};
    ok = ok && check_query(&ddl, first) && session_send(session, &sent, result, error);
    if (!ok && error->native == ER_EQUAL_LABELS && !session_in_transaction(session)) {
        error_clear(error);
        sent.sql = without_strict_mode(&ddl);
        ok = session_send(session, &sent, result, error);
    }
    arena_free(&arena);
    return ok;
}
