/* What `dpr doctor` checks of a MariaDB server: its settings and the login's privileges. */
#include "dialects/checkup.h"
#include "dialects/mariadb/mariadb.h"

#include <string.h>

static const char *const database_privileges[] = {
    "SELECT", "INSERT", "UPDATE", "DELETE",      "CREATE",
    "ALTER",  "DROP",   "INDEX",  "LOCK TABLES", "CREATE TEMPORARY TABLES"};

typedef struct LoginGrants {
    const Session *session;
    Diagnostics *diagnostics;
    const char *grantee; /* as SQL */
    Grants grants;
} LoginGrants;

static bool read_login(Session *session, Diagnostics *diagnostics, LoginGrants *login, Error *error)
{
    Arena *arena = diagnostics->arena;
    const char *account = NULL;
    *login = (LoginGrants){.session = session, .diagnostics = diagnostics};
    if (!session_query_text(session, arena, &account, error, "SELECT current_user()") ||
        !mariadb_read_grants(session, false, arena, &login->grants, error))
        return false;
    const char *at = strrchr(account, '@');
    login->grantee = session_format(session, arena, "%L@%L",
                                    arena_copy(arena, account, at ? (size_t)(at - account) : strlen(account)),
                                    at ? at + 1 : "%");
    return true;
}

/*
 * Reports the missing privileges with a GRANT statement. That uses backticks, because the administrator's
 * session will not have ANSI_QUOTES.
 */
static void require(const LoginGrants *login, const TextList *privileges, const Name *object)
{
    Arena *arena = login->diagnostics->arena;
    TextList lacking = {0};
    for (size_t i = 0; i < privileges->count; i++)
        if (!mariadb_has_privilege(&login->grants, privileges->items[i], object))
            texts_add(arena, &lacking, privileges->items[i]);
    const char *sql = object->name     ? sql_format(arena, &mariadb_usual_syntax, "%T", object)
                      : object->schema ? sql_format(arena, &mariadb_usual_syntax, "%I.*", object->schema)
                                       : "*.*";
    checkup_lack(login->session, &lacking, object->name ? session_show(login->session, object, arena) : sql,
                 sql, login->grantee, login->diagnostics);
}

static bool check_server(Session *session, unsigned duties, Diagnostics *diagnostics, Error *error)
{
    enum {
        READ_ONLY,
        TRIGGERS_NEED_SUPER,
        LOGS_STATEMENTS
    };
    const char *label = session->address.label;
    const Name everything = {0};
    TextList privileges = {0};
    LoginGrants login;
    Rows settings;
    if (!read_login(session, diagnostics, &login, error) ||
        !session_query(
            session, diagnostics->arena, &settings, error,
            "SELECT @@read_only NOT IN ('0', 'OFF'), @@log_bin AND NOT @@log_bin_trust_function_creators,"
            " @@log_bin AND @@binlog_format = 'STATEMENT'"))
        return false;
    if (rows_flag(&settings, 0, READ_ONLY) &&
        !mariadb_has_privilege(&login.grants, "READ_ONLY ADMIN", &everything))
        diagnostics_problem(diagnostics, MSG_READ_ONLY, "Name the primary, or turn read_only off.",
                            "%s is read-only, and replication writes to every server", label);
    if (rows_flag(&settings, 0, LOGS_STATEMENTS))
        diagnostics_problem(diagnostics, MSG_SETTING, "Set binlog_format to MIXED or ROW.",
                            "%s has binlog_format STATEMENT, which refuses dpr's transactions", label);
    for (size_t i = 0; duties && i < COUNT_OF(database_privileges); i++)
        texts_add(diagnostics->arena, &privileges, database_privileges[i]);
    if (duties & DUTY_CAPTURE) {
        texts_add(diagnostics->arena, &privileges, "TRIGGER");
        require(&login, &(TextList){(const char *[]){"PROCESS"}, 1}, &everything);
        if (rows_flag(&settings, 0, TRIGGERS_NEED_SUPER) &&
            !mariadb_has_privilege(&login.grants, "SUPER", &everything))
            diagnostics_problem(diagnostics, MSG_SETTING,
                                "Set log_bin_trust_function_creators = 1, or use a login with SUPER.",
                                "the binary log of %s is on, so this login may not create triggers", label);
    }
    require(&login, &privileges, &(Name){session->default_schema, NULL});
    return true;
}

static bool check_table(Session *session, const Name *table, unsigned rights, bool triggers,
                        Diagnostics *diagnostics, Error *error)
{
    TextList privileges = rights_words(rights, diagnostics->arena);
    LoginGrants login;
    if (!read_login(session, diagnostics, &login, error))
        return false;
    /* check_server() has already reported TRIGGER for the connected database. */
    if (triggers && !text_equal(table->schema, session->default_schema))
        texts_add(diagnostics->arena, &privileges, "TRIGGER");
    require(&login, &privileges, table);
    return true;
}

const CheckupOps mariadb_checkup = {
    .identify = "SELECT substring_index(version(), '-', 1), current_user()",
    .check_server = check_server,
    .check_table = check_table,
};
