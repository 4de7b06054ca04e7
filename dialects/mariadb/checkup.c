/*
 * What `dpr doctor` checks of a MariaDB server: its settings and the login's privileges. No function reports
 * privileges, and information_schema omits those that come through roles, so this parses SHOW GRANTS.
 */
#include "dialects/checkup.h"

#include <fnmatch.h>
#include <string.h>

static const char *const database_privileges[] = {
    "SELECT", "INSERT", "UPDATE", "DELETE",      "CREATE",
    "ALTER",  "DROP",   "INDEX",  "LOCK TABLES", "CREATE TEMPORARY TABLES"};

typedef struct ParsedGrant {
    const char *privileges; /* the privileges, each between ", " and "," */
    Name on; /* a part is NULL for *. The database of a grant on all its tables is a pattern. */
} ParsedGrant;

typedef struct LoginGrants {
    const Session *session;
    Diagnostics *diagnostics;
    const char *grantee; /* as SQL */
    struct {
        ParsedGrant *items;
        size_t count;
    } grants;
} LoginGrants;

/* Moves past a * or a quoted name. False for anything else, such as FUNCTION. */
static bool read_part(const char **text, Arena *arena, const char **name)
{
    const char quote = *(*text)++;
    Buffer part = {0};
    *name = NULL;
    if (quote != '"' && quote != '`')
        return quote == '*';
    for (; **text && !(**text == quote && *++*text != quote); ++*text)
        buffer_add_char(&part, **text);
    *name = buffer_finish(&part, arena);
    return true;
}

static bool parse_grant(const char *line, Arena *arena, ParsedGrant *grant)
{
    static const char verb[] = "GRANT ";
    static const char on[] = " ON ";
    const char *rest = strstr(line, on);
    if (!text_starts(line, verb) || !rest)
        return false;
    grant->privileges =
        arena_format(arena, ", %.*s,", (int)(rest - line) - (int)strlen(verb), line + strlen(verb));
    rest += strlen(on);
    return read_part(&rest, arena, &grant->on.schema) && *rest++ == '.' &&
           read_part(&rest, arena, &grant->on.name);
}

static bool read_login(Session *session, Diagnostics *diagnostics, LoginGrants *login, Error *error)
{
    Arena *arena = diagnostics->arena;
    const char *account = NULL;
    Rows lines;
    *login = (LoginGrants){.session = session, .diagnostics = diagnostics};
    if (!session_query_text(session, arena, &account, error, "SELECT current_user()") ||
        !session_query(session, arena, &lines, error, "SHOW GRANTS"))
        return false;
    const char *at = strrchr(account, '@');
    login->grantee = session_format(session, arena, "%L@%L",
                                    arena_copy(arena, account, at ? (size_t)(at - account) : strlen(account)),
                                    at ? at + 1 : "%");
    for (size_t i = 0; i < lines.count; i++) {
        ParsedGrant grant;
        if (parse_grant(rows_text(&lines, i, 0), arena, &grant))
            *LIST_PUSH(arena, login->grants) = grant;
    }
    return true;
}

static bool is_like(const char *name, const char *pattern)
{
    Buffer glob = {0};
    for (const char *c = pattern; *c; c++) {
        if (*c == '%' || *c == '_') {
            buffer_add_char(&glob, *c == '%' ? '*' : '?');
            continue;
        }
        c += *c == '\\' && c[1];
        buffer_format(&glob, "\\%c", *c);
    }
    const bool matches = fnmatch(buffer_text(&glob), name, 0) == 0;
    buffer_free(&glob);
    return matches;
}

/*
 * Whether the login has the privilege. A NULL part of `object` stands for *. Column privileges do not count.
 */
static bool has_privilege(const LoginGrants *login, const char *privilege, const Name *object)
{
    const char *listed = arena_format(login->diagnostics->arena, ", %s,", privilege);
    for (size_t i = 0; i < login->grants.count; i++) {
        const ParsedGrant *grant = &login->grants.items[i];
        const bool covers = !grant->on.schema ||
                            (grant->on.name ? name_equal(&grant->on, object)
                                            : object->schema && is_like(object->schema, grant->on.schema));
        if (covers && (strstr(grant->privileges, listed) || strstr(grant->privileges, ", ALL PRIVILEGES,")))
            return true;
    }
    return false;
}

/*
 * Reports the missing privileges with a GRANT statement. That uses backticks, because the administrator's
 * session will not have ANSI_QUOTES.
 */
static void require(const LoginGrants *login, const TextList *privileges, const Name *object)
{
    static const SqlSyntax usual = {.backticks = true, .has_schemas = true};
    Arena *arena = login->diagnostics->arena;
    TextList lacking = {0};
    for (size_t i = 0; i < privileges->count; i++)
        if (!has_privilege(login, privileges->items[i], object))
            texts_add(arena, &lacking, privileges->items[i]);
    const char *sql = object->name     ? sql_format(arena, &usual, "%T", object)
                      : object->schema ? sql_format(arena, &usual, "%I.*", object->schema)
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
    if (rows_flag(&settings, 0, READ_ONLY) && !has_privilege(&login, "READ_ONLY ADMIN", &everything))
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
        if (rows_flag(&settings, 0, TRIGGERS_NEED_SUPER) && !has_privilege(&login, "SUPER", &everything))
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
