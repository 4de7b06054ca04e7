/*
 * DDL commits the transaction that it is sent in, with whatever rows and progress that holds. So inside a
 * transaction it never goes to the session's own connection:
 *
 *   - What creates or alters runs at once on a second connection, and a rollback takes it back.
 *   - What drops waits for the commit, for it could not be taken back.
 *   - An index on a table that is in use, perhaps by this very transaction, waits for the commit too.
 *
 * A process that is killed takes nothing back. What it leaves is recognised, and replaced by the next run.
 */
#include "dialects/mariadb/mariadb.h"

#include "dialects/changes.h"

#include <string.h>

#define ER_INDEX_NEEDED "1553"

enum {
    ER_EQUAL_LABELS = 1291
};

typedef struct Ddl {
    Session *session;
    const char *sql;
    Arena *arena;
    Error *error;
} Ddl;

static bool is_one_of(Token token, const char *const *words, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (token_is(token, words[i]))
            return true;
    return false;
}

/* Passes over IF EXISTS and IF NOT EXISTS, and leaves `at` after the name. */
static Name read_name(const Ddl *d, Token *at)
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
static const char *without_strict_mode(const Ddl *d)
{
    return session_format(d->session, d->arena,
                          "SET STATEMENT sql_mode = '" MARIADB_SQL_MODE "' FOR EXECUTE IMMEDIATE %L", d->sql);
}

static bool run_aside(const Ddl *d, const char *prefix)
{
    Session *aside = NULL;
    return mariadb_aside(d->session, &aside, d->error) &&
           session_execute(aside, d->error, "%s%s", prefix, d->sql);
}

static bool has_rows(Session *session, const Name *name, bool *any, Error *error)
{
    Arena arena = {0};
    Rows rows;
    const bool ok = mariadb_try(session, session_format(session, &arena, "SELECT 1 FROM %T LIMIT 1", name),
                                &arena, &rows, error) ||
                    error->kind == ERROR_NO_TABLE;
    *any = rows.count > 0;
    arena_free(&arena);
    if (ok)
        error_clear(error);
    return ok;
}

/* A change table is made before its registration commits. The next one of its name takes its triggers over.
 */
static bool is_unregistered(Session *session, const Name *name, const char *comment, bool *leftover,
                            Error *error)
{
    int64_t registered = 1;
    const bool judged = text_equal(comment, MARIADB_CHANGES) &&
                        text_equal(name->schema, session->default_schema) &&
                        !mariadb_find_chore(session, CHORE_UNCAPTURE, name);
    const bool ok = !judged || session_query_integer(session, &registered, error,
                                                     "SELECT count(*) FROM %C WHERE CD_TABLE = %L",
                                                     SOURCES_TABLE, name->name);
    *leftover = registered == 0;
    return ok;
}

/* The first rows of all control tables commit together, so the one that names the server tells for all. A
 * transaction asks aside, or it would hold on to a table that it is about to replace. */
bool mariadb_is_leftover(Session *session, const Name *name, const char *comment, bool *leftover,
                         Error *error)
{
    if (comment && text_starts(comment, MARIADB_CHANGES))
        return is_unregistered(session, name, comment, leftover, error);
    const bool is_control = text_starts(name->name, MARIADB_OWN_PREFIX);
    const Name identity = {name->schema, IDENTITY_TABLE};
    Session *asker = session;
    bool any = false;
    *leftover = false;
    if ((!is_control && !text_equal(comment, MARIADB_UNFINISHED)) ||
        mariadb_find_chore(session, CHORE_UNMAKE, name))
        return true;
    if ((session_in_transaction(session) && !mariadb_aside(session, &asker, error)) ||
        (is_control && !has_rows(asker, &identity, &any, error)) ||
        (!any && !has_rows(asker, name, &any, error)))
        return false;
    *leftover = !any;
    return true;
}

static bool create_table(const Ddl *d, Token at)
{
    Session *session = d->session;
    const Name name = read_name(d, &at);
    Session *aside = NULL;
    const char *comment = NULL;
    bool leftover = false;
    if (!mariadb_hold(session, "creates", &name, d->error) || !mariadb_aside(session, &aside, d->error) ||
        !session_query_text(
            aside, d->arena, &comment, d->error,
            "SELECT TABLE_COMMENT FROM information_schema.TABLES WHERE TABLE_SCHEMA = %L AND TABLE_NAME = %L",
            name.schema, name.name) ||
        (comment && !mariadb_is_leftover(session, &name, comment, &leftover, d->error)))
        return false;
    /* In this transaction's eyes it is gone already. */
    Chore *drop = mariadb_find_chore(session, CHORE_LATER, &name);
    if (drop)
        drop->kind = CHORE_DONE;
    if (((leftover || drop) &&
         !session_execute(aside, d->error, "SET STATEMENT foreign_key_checks = 0 FOR DROP TABLE %T",
                          &name)) ||
        !session_execute(aside, d->error, "%s", d->sql))
        return false;
    if (!comment || leftover || drop)
        mariadb_add_chore(session, CHORE_UNMAKE, &name, NULL);
    return true;
}

/* Only an empty database is taken back: DROP DATABASE would take anyone's tables along. */
static bool create_database(const Ddl *d, Token at)
{
    const bool maybe_there = token_is(at, "IF");
    const char *name = read_name(d, &at).name;
    if (!run_aside(d, ""))
        return false;
    if (!maybe_there)
        mariadb_add_chore(
            d->session, CHORE_UNDO, &(Name){name, NULL},
            session_format(d->session, d->arena,
                           "BEGIN NOT ATOMIC IF NOT EXISTS (SELECT 1 FROM information_schema.TABLES"
                           " WHERE TABLE_SCHEMA = %L) THEN DROP DATABASE %I; END IF; END",
                           name, name));
    return true;
}

static bool create_index(const Ddl *d, Token at)
{
    const bool maybe_there = token_is(at, "IF");
    const char *index = read_name(d, &at).name;
    while (at.kind != TOKEN_END && !token_is(at, "ON"))
        at = token_next(at);
    at = token_next(at);
    const Name table = read_name(d, &at);
    if (run_aside(d, "SET STATEMENT lock_wait_timeout = 0 FOR ")) {
        if (!maybe_there && !mariadb_find_chore(d->session, CHORE_UNMAKE, &table))
            mariadb_add_chore(d->session, CHORE_UNDO, &table,
                              session_format(d->session, d->arena, "DROP INDEX %I ON %T", index, &table));
        return true;
    }
    if (d->error->kind != ERROR_BUSY)
        return false;
    error_clear(d->error);
    mariadb_add_chore(d->session, CHORE_LATER, NULL, d->sql);
    return true;
}

/* Apart from a new column or a new name for one, an alteration of a table that was there before stays. */
static bool alter_table(const Ddl *d, Token at)
{
    const Name table = read_name(d, &at);
    const Token column = token_next(token_next(at));
    const Token renamed = token_next(token_next(column));
    if (!run_aside(d, ""))
        return false;
    if (mariadb_find_chore(d->session, CHORE_UNMAKE, &table) || !token_is(token_next(at), "COLUMN") ||
        column.kind != TOKEN_QUOTED_NAME)
        return true;
    if (token_is(at, "ADD"))
        mariadb_add_chore(d->session, CHORE_UNDO, &table,
                          session_format(d->session, d->arena, "ALTER TABLE %T DROP COLUMN %I", &table,
                                         token_value(column, d->arena)));
    else if (token_is(at, "RENAME"))
        mariadb_add_chore(d->session, CHORE_UNDO, &table,
                          session_format(d->session, d->arena, "ALTER TABLE %T RENAME COLUMN %I TO %I",
                                         &table, token_value(renamed, d->arena),
                                         token_value(column, d->arena)));
    return true;
}

/* What would keep the table from being dropped must be said before the commit. */
static bool check_droppable(const Ddl *d, const Name *table)
{
    ForeignKeyList keys = {0};
    if (text_starts(table->name, MARIADB_OWN_PREFIX))
        return true;
    if (!mariadb_read_foreign_keys(d->session, &(Name){table->schema, NULL}, d->arena, &keys, d->error))
        return false;
    for (size_t i = 0; i < keys.count; i++)
        if (name_equal(&keys.items[i].parent, table) &&
            !mariadb_find_chore(d->session, CHORE_LATER, &keys.items[i].child))
            return FAIL(d->error, MSG_SQL, "%s: cannot drop %s, because a foreign key of %s refers to it",
                        d->session->address.label, table->name, keys.items[i].child.name);
    return true;
}

static bool drop_tables(const Ddl *d, Token at)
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
        mariadb_add_chore(d->session, CHORE_LATER, &table,
                          session_format(d->session, d->arena,
                                         "SET STATEMENT foreign_key_checks = 0 FOR DROP TABLE IF EXISTS %T",
                                         &table));
    }
    for (size_t i = 0; i < tables.count; i++)
        if (!check_droppable(d, &tables.items[i]))
            return false;
    return true;
}

static bool run_in_transaction(const Ddl *d, Token verb)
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
        mariadb_add_chore(d->session, CHORE_LATER, NULL, d->sql);
        return true;
    }
    error_set(d->error, MSG_TRANSACTION, "%s: %s would commit the open transaction",
              d->session->address.label, token_span(verb, rest, d->arena));
    return FAIL_ADVISING(d->error, "Run it outside any transaction. DELETE empties a table inside one.");
}

static bool commits(Token verb)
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

/* InnoDB drops the index that it made for a foreign key when one of dpr's can serve, and then needs that one.
 * It stays, under a name that is not dpr's. Beside a hash the server would not notice the need in time. */
static bool drop_own_index(Ddl *d, const Name *name, const char *index)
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

/* Elsewhere an index is named without its table. */
static bool complete_drop_index(Ddl *d, Token at)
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
 * The client library takes the server's complaint about a query for a printf format, and the complaint quotes
 * the query. So one with a percent sign is first judged by a statement that returns no rows, whose errors
 * come another way.
 */
static bool check_query(const Ddl *d, Token verb)
{
    static const char *const verbs[] = {"SELECT", "WITH", "SHOW", "("};
    if (!is_one_of(verb, verbs, COUNT_OF(verbs)) || !strchr(d->sql, '%'))
        return true;
    const char *check = session_format(d->session, d->arena, "PREPARE dpr_query FROM %L", d->sql);
    Result *result = NULL;
    if (!session_send(d->session, &(Statement){.sql = mariadb_respell(check, d->arena)}, &result, d->error))
        return false;
    session_finish(d->session, result);
    return true;
}

bool mariadb_execute(Session *session, const Statement *statement, Result **result, Error *error)
{
    Arena arena = {0};
    Ddl ddl = {session, mariadb_respell(statement->sql, &arena), &arena, error};
    bool ok = true;
    const Token first = token_first(ddl.sql, TOKENS_BACKTICKS);
    if (token_is(first, "DROP") && token_is(token_next(first), "INDEX"))
        ok = complete_drop_index(&ddl, token_next(token_next(first)));
    if (ok && session_in_transaction(session) && !session->connection.failed && commits(first)) {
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
