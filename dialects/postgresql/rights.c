/*
 * Grants and revokes privileges. If the login has a privilege without the grant option, GRANT and REVOKE
 * succeed and do nothing, so each checks first.
 *
 * Default privileges would cover only the change tables that one role creates in one schema. Instead, each
 * new change table gets the privileges of IBMSNAP_COUNTER, which has no other use on PostgreSQL.
 */
#include "dialects/rights.h"

#include "dialects/changes.h"
#include "dialects/checkup.h"
#include "dialects/postgresql/postgresql.h"

#define TABLE_NAMED                                                                                          \
    " FROM pg_class AS c JOIN pg_namespace AS n ON n.oid = c.relnamespace WHERE n.nspname = %L"              \
    " AND c.relname = %L"

typedef struct GrantObject {
    const char *kind; /* as in has_KIND_privilege() and after ON */
    const char *sql;
    const char *id; /* its OID, since looking up its name could need a privilege */
} GrantObject;

static const char *grantee(const Session *session, const char *user, Arena *arena)
{
    return user ? session_format(session, arena, "%I", user) : "PUBLIC";
}

static bool fail_as_not_owner(const Session *session, const GrantObject *object, Error *error)
{
    error_set(error, MSG_NO_PRIVILEGE, "%s: this login does not own the %s %s", session->address.label,
              object->kind, object->sql);
    error->kind = ERROR_PERMISSION;
    return false;
}

static bool list_users(Session *session, Arena *arena, TextList *users, Error *error)
{
    Rows rows;
    if (!session_query(session, arena, &rows, error, "SELECT rolname FROM pg_roles"))
        return false;
    for (size_t i = 0; i < rows.count; i++)
        texts_add(arena, users, rows_text(&rows, i, 0));
    return true;
}

static bool read_owner(Session *session, const Name *table, Arena *arena, const char **owner, Error *error)
{
    return session_query_text(session, arena, owner, error, "SELECT pg_get_userbyid(c.relowner)" TABLE_NAMED,
                              table->schema, table->name);
}

/* If the login cannot grant a privilege, it is enough that the user has it already. */
static bool grant_on(Session *session, const char *user, const GrantObject *object, const TextList *words,
                     Arena *arena, Error *error)
{
    TextList grantable = {0};
    for (size_t i = 0; i < words->count; i++) {
        Rows rows;
        if (!session_query(session, arena, &rows, error,
                           "SELECT has_%s_privilege(%s::oid, '%s WITH GRANT OPTION'),"
                           " has_%s_privilege(%L, %s::oid, '%s')",
                           object->kind, object->id, words->items[i], object->kind, user ? user : "public",
                           object->id, words->items[i]))
            return false;
        if (rows_flag(&rows, 0, 0))
            texts_add(arena, &grantable, words->items[i]);
        else if (!rows_flag(&rows, 0, 1))
            return fail_as_not_owner(session, object, error);
    }
    return grantable.count == 0 ||
           session_execute(session, error, "GRANT %s ON %s %s TO %s", texts_join(arena, &grantable, ", "),
                           object->kind, object->sql, grantee(session, user, arena));
}

/* An insert needs no privilege on an identity's sequence, but setval() does. */
static bool grant_on_sequences(Session *session, const char *user, const GrantObject *table, Arena *arena,
                               Error *error)
{
    const TextList words = {(const char *[]){"USAGE", "UPDATE"}, 2};
    Rows rows;
    if (!session_query(session, arena, &rows, error,
                       "SELECT seqrelid::regclass::text, seqrelid FROM pg_sequence WHERE seqrelid IN"
                       " (SELECT objid FROM pg_depend WHERE classid = 'pg_class'::regclass"
                       "  AND refclassid = 'pg_class'::regclass AND refobjid = %s"
                       "  UNION SELECT d.refobjid FROM pg_depend AS d JOIN pg_attrdef AS f ON f.oid = d.objid"
                       "  WHERE d.classid = 'pg_attrdef'::regclass AND f.adrelid = %s)",
                       table->id, table->id))
        return false;
    for (size_t i = 0; i < rows.count; i++)
        if (!grant_on(session, user,
                      &(GrantObject){"sequence", rows_text(&rows, i, 0), rows_text(&rows, i, 1)}, &words,
                      arena, error))
            return false;
    return true;
}

static bool grant_on_table(Session *session, const char *user, const Name *name, unsigned rights,
                           Arena *arena, Error *error)
{
    Rows found;
    if (!session_query(session, arena, &found, error,
                       "SELECT c.oid, n.oid, has_schema_privilege(%L, n.oid, 'USAGE')" TABLE_NAMED,
                       user ? user : "public", name->schema, name->name))
        return false;
    if (found.count == 0)
        return true;

    const GrantObject table = {"table", session_format(session, arena, "%T", name), rows_text(&found, 0, 0)};
    const GrantObject schema = {"schema", session_format(session, arena, "%I", name->schema),
                                rows_text(&found, 0, 1)};
    const bool is_control = text_equal(name->schema, session->dialect->syntax.control_schema);
    TextList on_schema = {0};
    const TextList on_table = rights_words(rights, arena);
    /*
     * USAGE on the control schema is always granted by name, because a grant to PUBLIC may be revoked later.
     */
    if (!rows_flag(&found, 0, 2) || (is_control && text_equal_fold(name->name, COUNTER_TABLE)))
        texts_add(arena, &on_schema, "USAGE");
    if (rights & RIGHT_CREATE_BESIDE)
        texts_add(arena, &on_schema, "CREATE");
    return grant_on(session, user, &schema, &on_schema, arena, error) &&
           grant_on(session, user, &table, &on_table, arena, error) &&
           (is_control || !(rights & RIGHT_UPDATE) ||
            grant_on_sequences(session, user, &table, arena, error));
}

static bool grant(Session *session, const char *user, const Name *table, unsigned rights, Error *error)
{
    Arena arena = {0};
    const bool ok = grant_on_table(session, user, table, rights, &arena, error);
    arena_free(&arena);
    return ok;
}

static bool revoke(Session *session, const char *user, const Name *name, Error *error)
{
    Arena arena = {0};
    Rows found;
    const GrantObject table = {"table", session_format(session, &arena, "%T", name), NULL};
    const char *from = grantee(session, user, &arena);
    const bool ok =
        session_query(session, &arena, &found, error,
                      "SELECT pg_has_role(c.relowner, 'USAGE')" TABLE_NAMED
                      " AND EXISTS (SELECT FROM aclexplode(c.relacl) AS a WHERE a.grantee <> c.relowner"
                      " AND a.grantee = coalesce((SELECT oid FROM pg_roles WHERE rolname = %L), 0))",
                      name->schema, name->name, user) &&
        (found.count == 0 ||
         (rows_flag(&found, 0, 0) ? session_execute(session, error, "REVOKE ALL ON %T FROM %s", name, from)
                                  : fail_as_not_owner(session, &table, error)));
    arena_free(&arena);
    return ok;
}

static bool grant_later_changes(Session *session, const char *user, Error *error)
{
    Arena arena = {0};
    const Name pattern = session_control_name(session, COUNTER_TABLE, &arena);
    const bool ok = grant(session, user, &pattern, RIGHT_READ | RIGHT_DELETE, error);
    arena_free(&arena);
    return ok;
}

/*
 * A capture trigger runs as its owner. If the owner lost USAGE on the schema, every write to the table would
 * fail.
 */
static bool keep_triggers_working(Session *session, const char *schema, Arena *arena, Error *error)
{
    const char *owners = NULL;
    return session_query_text(session, arena, &owners, error,
                              "SELECT string_agg(DISTINCT f.proowner::regrole::text, ', ') FROM pg_proc AS f"
                              " JOIN pg_namespace AS n ON n.oid = f.pronamespace WHERE n.nspname = %L"
                              " AND NOT has_schema_privilege(f.proowner, n.oid, 'USAGE')",
                              schema) &&
           (!owners || session_execute(session, error, "GRANT USAGE ON SCHEMA %I TO %s", schema, owners));
}

static bool revoke_control_schema(Session *session, const char *user, Error *error)
{
    Arena arena = {0};
    const Name pattern = session_control_name(session, COUNTER_TABLE, &arena);
    const GrantObject schema = {"schema", pattern.schema, NULL};
    int64_t owned = 0;
    const bool ok =
        session_query_integer(
            session, &owned, error,
            "SELECT count(*) FROM pg_namespace WHERE nspname = %L AND pg_has_role(nspowner, 'USAGE')",
            pattern.schema) &&
        (owned > 0 || fail_as_not_owner(session, &schema, error)) && revoke(session, user, &pattern, error) &&
        session_execute(session, error, "REVOKE ALL ON SCHEMA %I FROM %s", pattern.schema,
                        grantee(session, user, &arena)) &&
        keep_triggers_working(session, pattern.schema, &arena, error);
    arena_free(&arena);
    return ok;
}

bool postgresql_grant_change_table(Session *session, const Name *changes, Error *error)
{
    Arena arena = {0};
    const Name pattern = session_control_name(session, COUNTER_TABLE, &arena);
    const char *users = NULL;
    const bool ok =
        session_query_text(
            session, &arena, &users, error,
            "SELECT string_agg(DISTINCT CASE a.grantee WHEN 0 THEN 'PUBLIC'"
            " ELSE a.grantee::regrole::text END, ', ')"
            " FROM aclexplode((SELECT coalesce(c.relacl, acldefault('r', c.relowner))" TABLE_NAMED ")) AS a"
            " WHERE a.privilege_type = 'DELETE' AND pg_get_userbyid(a.grantee) <> current_user",
            pattern.schema, pattern.name) &&
        (!users ||
         (session_execute(session, error, "GRANT SELECT, DELETE ON %T TO %s", changes, users) &&
          (text_equal(changes->schema, pattern.schema) ||
           session_execute(session, error, "GRANT USAGE ON SCHEMA %I TO %s", changes->schema, users))));
    arena_free(&arena);
    return ok;
}

const RightOps postgresql_rights = {
    .list_users = list_users,
    .read_owner = read_owner,
    .grant = grant,
    .revoke = revoke,
    .grant_later_changes = grant_later_changes,
    .revoke_control_schema = revoke_control_schema,
};
