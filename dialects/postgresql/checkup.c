/*
 * Checks that the server is writable and that the login has the privileges that replication needs. Each
 * problem comes with the statement that fixes it.
 */
#include "dialects/checkup.h"

static void report_missing_privilege(const Session *session, const char *word, const char *kind,
                                     const char *name, const char *user, Diagnostics *diagnostics)
{
    Arena *arena = diagnostics->arena;
    checkup_lack(session, &(TextList){&word, 1},
                 arena_format(arena, "the %s %s", text_lower(arena, kind), name),
                 session_format(session, arena, "%s %I", kind, name),
                 session_format(session, arena, "%I", user), diagnostics);
}

/* If the schema does not exist, the login needs CREATE on the database instead. */
static bool check_schema(Session *session, const char *schema, Diagnostics *diagnostics, Error *error)
{
    enum {
        USER,
        DATABASE,
        EXISTS,
        MAY_CREATE
    };
    Rows facts;
    if (!session_query(session, diagnostics->arena, &facts, error,
                       "SELECT current_user, current_database(), n.oid IS NOT NULL,"
                       " coalesce(has_schema_privilege(n.oid, 'CREATE'),"
                       " has_database_privilege(current_database(), 'CREATE'))"
                       " FROM (SELECT 1) AS one LEFT JOIN pg_namespace AS n ON n.nspname = %L",
                       schema))
        return false;
    const bool exists = rows_flag(&facts, 0, EXISTS);
    if (!rows_flag(&facts, 0, MAY_CREATE))
        report_missing_privilege(session, "CREATE", exists ? "SCHEMA" : "DATABASE",
                                 exists ? schema : rows_text(&facts, 0, DATABASE), rows_text(&facts, 0, USER),
                                 diagnostics);
    return true;
}

static bool check_server(Session *session, unsigned duties, Diagnostics *diagnostics, Error *error)
{
    Rows facts;
    if (!session_query(session, diagnostics->arena, &facts, error,
                       "SELECT pg_is_in_recovery(), current_setting('transaction_read_only')::boolean"))
        return false;
    if (rows_flag(&facts, 0, 1))
        diagnostics_problem(
            diagnostics, MSG_READ_ONLY,
            rows_flag(&facts, 0, 0) ? "It is a standby: name the primary."
                                    : "Turn default_transaction_read_only off for this login.",
            "%s is read-only, and replication writes to every server", session->address.label);
    return (!(duties & (DUTY_PREPARE | DUTY_CAPTURE)) ||
            check_schema(session, session->dialect->syntax.control_schema, diagnostics, error)) &&
           (!(duties & DUTY_CREATE) || check_schema(session, session->default_schema, diagnostics, error));
}

static bool check_table(Session *session, const Name *table, unsigned rights, bool triggers,
                        Diagnostics *diagnostics, Error *error)
{
    enum {
        USER,
        OWNER,
        OWNS,
        HAS_SCHEMA_USAGE,
        HAS_ROW_SECURITY,
        FIRST_RIGHT
    };
    Arena *arena = diagnostics->arena;
    const TextList words = rights_words(rights, arena);
    const char *shown = session_show(session, table, arena);
    Sql asked = session_sql(session);
    Rows facts;
    for (size_t i = 0; i < words.count; i++)
        sql_add(&asked, ", has_table_privilege(c.oid, %L)", words.items[i]);
    if (!session_query(session, arena, &facts, error,
                       "SELECT current_user, pg_get_userbyid(c.relowner), pg_has_role(c.relowner, 'USAGE'),"
                       " has_schema_privilege(n.oid, 'USAGE'), row_security_active(c.oid)%s"
                       " FROM pg_class AS c JOIN pg_namespace AS n ON n.oid = c.relnamespace"
                       " WHERE n.nspname = %L AND c.relname = %L",
                       sql_finish(&asked, arena), table->schema, table->name))
        return false;
    if (facts.count == 0)
        return true;

    const char *user = session_format(session, arena, "%I", rows_text(&facts, 0, USER));
    TextList lacking = {0};
    for (size_t i = 0; i < words.count; i++)
        if (!rows_flag(&facts, 0, FIRST_RIGHT + i))
            texts_add(arena, &lacking, words.items[i]);
    if (!rows_flag(&facts, 0, HAS_SCHEMA_USAGE))
        report_missing_privilege(session, "USAGE", "SCHEMA", table->schema, rows_text(&facts, 0, USER),
                                 diagnostics);
    checkup_lack(session, &lacking, shown, session_format(session, arena, "%T", table), user, diagnostics);
    if (triggers && !rows_flag(&facts, 0, OWNS))
        diagnostics_problem(diagnostics, MSG_RIGHT_MISSING,
                            session_format(session, arena,
                                           "Connect as its owner, or as an administrator run: GRANT %I TO %s",
                                           rows_text(&facts, 0, OWNER), user),
                            "the login of %s does not own %s, so it cannot put triggers on it",
                            session->address.label, shown);
    if (rows_flag(&facts, 0, HAS_ROW_SECURITY))
        diagnostics_problem(diagnostics, MSG_RIGHT_MISSING,
                            arena_format(arena, "As an administrator, run: ALTER ROLE %s BYPASSRLS", user),
                            "row security hides rows of %s from the login of %s", shown,
                            session->address.label);
    return true;
}

const CheckupOps postgresql_checkup = {
    .identify = "SELECT split_part(current_setting('server_version'), ' ', 1), current_user",
    .check_server = check_server,
    .check_table = check_table,
};
