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

static bool set_attribute(const ConnectionHandle *handle, SQLINTEGER attribute, uintptr_t value, Error *error)
{
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): ODBC passes integer attributes as pointers */
    return SQL_SUCCEEDED(SQLSetConnectAttr(handle->connection, attribute, (SQLPOINTER)value, 0)) ||
           odbc_fail(SQL_HANDLE_DBC, handle->connection, MSG_SQL, error);
}

static bool end_transaction(ConnectionHandle *handle, SQLSMALLINT how, Error *error)
{
    if (!SQL_SUCCEEDED(SQLEndTran(SQL_HANDLE_DBC, handle->connection, how)))
        return odbc_fail(SQL_HANDLE_DBC, handle->connection, MSG_SQL, error);
    handle->written = false;
    handle->saved = 0;
    return true;
}

static bool send(ConnectionHandle *handle, const char *const parts[2], size_t level, Error *error)
{
    Result *result = NULL;
    if (!odbc_allocate_statement(handle, &result, error))
        return false;
    char *sql = arena_format(&result->bound, "%s dpr%zu%s", parts[0], level, parts[1] ? parts[1] : "");
    const SQLRETURN outcome = SQLExecDirect(result->statement, (SQLCHAR *)sql, SQL_NTS);
    const bool ok = SQL_SUCCEEDED(outcome) || outcome == SQL_NO_DATA || odbc_fail_statement(result, error);
    odbc_finish(result);
    return ok;
}

static bool set_read_isolation(ConnectionHandle *handle, Error *error)
{
    static const SQLUINTEGER levels[] = {[ISOLATION_REPEATABLE_READ] = SQL_TXN_REPEATABLE_READ,
                                         [ISOLATION_SERIALIZABLE] = SQL_TXN_SERIALIZABLE,
                                         [ISOLATION_SNAPSHOT] = SS_SNAPSHOT};
    if (handle->options.reading == ISOLATION_DEFAULT)
        return true;
    SQLULEN before = 0;
    SQLGetConnectAttr(handle->connection, SQL_ATTR_TXN_ISOLATION, &before, 0, NULL);
    if (!set_attribute(handle, SQL_ATTR_TXN_ISOLATION, levels[handle->options.reading], error))
        return false;
    handle->isolation = before ? (SQLUINTEGER)before : SQL_TXN_READ_COMMITTED;
    return true;
}

/* The transaction must have ended, as switching autocommit on would commit it. */
static void restore_autocommit(ConnectionHandle *handle)
{
    Error ignored = {0};
    handle->in_transaction = false;
    if (set_attribute(handle, SQL_ATTR_AUTOCOMMIT, SQL_AUTOCOMMIT_ON, &ignored) && handle->isolation)
        set_attribute(handle, SQL_ATTR_TXN_ISOLATION, handle->isolation, &ignored);
    handle->isolation = 0;
    error_clear(&ignored);
}

static bool begin(ConnectionHandle *handle, size_t level, const char *access, Error *error)
{
    if (!handle->info.has_transactions)
        return true;
    if (level == 1) {
        handle->in_transaction =
            (!text_equal(access, DRIVER_BEGIN_READ) || set_read_isolation(handle, error)) &&
            set_attribute(handle, SQL_ATTR_AUTOCOMMIT, SQL_AUTOCOMMIT_OFF, error);
        return handle->in_transaction;
    }
    if (!handle->written)
        return true;
    if (handle->options.savepoints && !send(handle, handle->options.savepoints->set, level, error))
        return false;
    handle->saved |= bit_of(level);
    return true;
}

static bool release(ConnectionHandle *handle, size_t level, Error *error)
{
    const Savepoints *savepoints = handle->options.savepoints;
    if ((handle->saved & bit_of(level)) && savepoints && savepoints->release[0] &&
        !send(handle, savepoints->release, level, error))
        return false;
    handle->saved &= ~bit_of(level);
    return true;
}

static bool commit(ConnectionHandle *handle, size_t level, Error *error)
{
    if (!handle->in_transaction || level > 1)
        return release(handle, level, error);
    if (!end_transaction(handle, SQL_COMMIT, error))
        return false;
    restore_autocommit(handle);
    return true;
}

static bool rollback(ConnectionHandle *handle, size_t level)
{
    if (!handle->in_transaction)
        return true;
    Error ignored = {0};
    const Savepoints *savepoints = handle->options.savepoints;
    const bool ok = handle->saved & bit_of(level)
                        ? savepoints && send(handle, savepoints->undo, level, &ignored) &&
                              release(handle, level, &ignored)
                        : end_transaction(handle, SQL_ROLLBACK, &ignored);
    handle->saved &= ~bit_of(level);
    if (ok && level == 1)
        restore_autocommit(handle);
    error_clear(&ignored);
    return ok;
}

const TransactionOps odbc_transactions = {begin, commit, rollback};

static bool commits(const ConnectionHandle *handle, const char *sql)
{
    const Token verb = token_first(sql, TOKENS_BRACKETS);
    return handle->in_transaction && handle->options.ddl_commits &&
           (token_is(verb, "CREATE") || token_is(verb, "ALTER") || token_is(verb, "DROP"));
}

/* Some servers refuse DDL in a transaction that has written, where others commit first. */
bool odbc_before_statement(ConnectionHandle *handle, const char *sql, Error *error)
{
    return !commits(handle, sql) || end_transaction(handle, SQL_COMMIT, error);
}

bool odbc_after_statement(ConnectionHandle *handle, const char *sql, bool ran, Error *error)
{
    if (commits(handle, sql))
        return ran && end_transaction(handle, SQL_COMMIT, error);
    if (handle->in_transaction && !token_is(token_first(sql, TOKENS_BRACKETS), "SELECT"))
        handle->written = true;
    return ran;
}
