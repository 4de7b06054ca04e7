#include "drivers/odbc/transactions.h"

#include "base/token.h"
#include "drivers/odbc/handles.h"

enum {
    SS_SNAPSHOT = 0x20 /* SQL Server's addition to the isolation levels */
};

static uint64_t bit_of(size_t level)
{
    return UINT64_C(1) << (level % 64);
}

static bool set_attribute(const Link *link, SQLINTEGER attribute, uintptr_t value, Error *error)
{
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): ODBC passes numbers so */
    return SQL_SUCCEEDED(SQLSetConnectAttr(link->connection, attribute, (SQLPOINTER)value, 0)) ||
           odbc_fail(SQL_HANDLE_DBC, link->connection, MSG_SQL, error);
}

static bool end_work(Link *link, SQLSMALLINT how, Error *error)
{
    if (!SQL_SUCCEEDED(SQLEndTran(SQL_HANDLE_DBC, link->connection, how)))
        return odbc_fail(SQL_HANDLE_DBC, link->connection, MSG_SQL, error);
    link->written = false;
    link->saved = 0;
    return true;
}

static bool send(Link *link, const char *const parts[2], size_t level, Error *error)
{
    Result *result = NULL;
    if (!odbc_start(link, &result, error))
        return false;
    char *sql = arena_format(&result->bound, "%s dpr%zu%s", parts[0], level, parts[1] ? parts[1] : "");
    const SQLRETURN outcome = SQLExecDirect(result->statement, (SQLCHAR *)sql, SQL_NTS);
    const bool ok = SQL_SUCCEEDED(outcome) || outcome == SQL_NO_DATA || odbc_fail_statement(result, error);
    odbc_finish(result);
    return ok;
}

static bool isolate(Link *link, Error *error)
{
    static const SQLUINTEGER levels[] = {[ISOLATION_REPEATABLE_READ] = SQL_TXN_REPEATABLE_READ,
                                         [ISOLATION_SERIALIZABLE] = SQL_TXN_SERIALIZABLE,
                                         [ISOLATION_SNAPSHOT] = SS_SNAPSHOT};
    if (link->use.reading == ISOLATION_DEFAULT)
        return true;
    SQLULEN before = 0;
    SQLGetConnectAttr(link->connection, SQL_ATTR_TXN_ISOLATION, &before, 0, NULL);
    if (!set_attribute(link, SQL_ATTR_TXN_ISOLATION, levels[link->use.reading], error))
        return false;
    link->isolation = before ? (SQLUINTEGER)before : SQL_TXN_READ_COMMITTED;
    return true;
}

/* Only once the work has ended: switching autocommit on commits it. */
static void leave(Link *link)
{
    Error ignored = {0};
    link->in_transaction = false;
    if (set_attribute(link, SQL_ATTR_AUTOCOMMIT, SQL_AUTOCOMMIT_ON, &ignored) && link->isolation)
        set_attribute(link, SQL_ATTR_TXN_ISOLATION, link->isolation, &ignored);
    link->isolation = 0;
    error_clear(&ignored);
}

static bool begin(Link *link, size_t level, const char *access, Error *error)
{
    if (!link->facts.has_transactions)
        return true;
    if (level == 1) {
        link->in_transaction = (!text_equal(access, DRIVER_BEGIN_READ) || isolate(link, error)) &&
                               set_attribute(link, SQL_ATTR_AUTOCOMMIT, SQL_AUTOCOMMIT_OFF, error);
        return link->in_transaction;
    }
    if (!link->written)
        return true;
    if (link->use.savepoints && !send(link, link->use.savepoints->set, level, error))
        return false;
    link->saved |= bit_of(level);
    return true;
}

static bool release(Link *link, size_t level, Error *error)
{
    const Savepoints *savepoints = link->use.savepoints;
    if ((link->saved & bit_of(level)) && savepoints && savepoints->release[0] &&
        !send(link, savepoints->release, level, error))
        return false;
    link->saved &= ~bit_of(level);
    return true;
}

static bool commit(Link *link, size_t level, Error *error)
{
    if (!link->in_transaction || level > 1)
        return release(link, level, error);
    if (!end_work(link, SQL_COMMIT, error))
        return false;
    leave(link);
    return true;
}

static bool rollback(Link *link, size_t level)
{
    if (!link->in_transaction)
        return true;
    Error ignored = {0};
    const Savepoints *savepoints = link->use.savepoints;
    const bool ok =
        link->saved & bit_of(level)
            ? savepoints && send(link, savepoints->undo, level, &ignored) && release(link, level, &ignored)
            : end_work(link, SQL_ROLLBACK, &ignored);
    link->saved &= ~bit_of(level);
    if (ok && level == 1)
        leave(link);
    error_clear(&ignored);
    return ok;
}

const Levels odbc_levels = {begin, commit, rollback};

static bool commits(const Link *link, const char *sql)
{
    const Token verb = token_first(sql, TOKENS_BRACKETS);
    return link->in_transaction && link->use.ddl_commits &&
           (token_is(verb, "CREATE") || token_is(verb, "ALTER") || token_is(verb, "DROP"));
}

/* Some engines refuse a definition in a transaction that has written, where others commit. */
bool odbc_levels_before(Link *link, const char *sql, Error *error)
{
    return !commits(link, sql) || end_work(link, SQL_COMMIT, error);
}

bool odbc_levels_after(Link *link, const char *sql, bool ran, Error *error)
{
    if (commits(link, sql))
        return ran && end_work(link, SQL_COMMIT, error);
    if (link->in_transaction && !token_is(token_first(sql, TOKENS_BRACKETS), "SELECT"))
        link->written = true;
    return ran;
}
