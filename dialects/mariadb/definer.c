/*
 * Chooses whose rights the capture triggers run with, and whether they can call routines.
 *
 * A trigger whose definer has been dropped fails every write. So the definer is a role, one for each database
 * with control tables, wherever the login may make that role or has been granted it. The role is never
 * dropped, because dumps of the triggers name it too.
 */
#include "dialects/mariadb/capture.h"

static const char *const role_privileges[] = {"SELECT", "INSERT", "DELETE", "TRIGGER", "EXECUTE", NULL};
static const char *const routine_privileges[] = {"CREATE ROUTINE", "ALTER ROUTINE", "EXECUTE", NULL};
static const Name everything = {0};

#define ROLE_PRIVILEGES "SELECT, INSERT, DELETE, TRIGGER, EXECUTE"

struct CaptureLogin {
    Grants grants;
    const char *current_role; /* NULL for none */
    bool is_local_root;
    const char *role; /* the one for the triggers */
    bool has_role;
    Grants role_grants;  /* if it has that role */
    bool role_is_barred; /* the role has proved to be another login's, or could not get its privileges */
    const char *caveats;
};

static bool set_role(Session *session, const char *role, Error *error)
{
    return role ? session_execute(session, error, "SET ROLE %I", role)
                : session_execute(session, error, "SET ROLE NONE");
}

/* Returns `ok`, unless it fails itself. */
static bool restore_role(Session *session, const CaptureLogin *login, bool ok, Error *error)
{
    Error ignored = {0};
    const bool restored = set_role(session, login->current_role, ok ? error : &ignored);
    error_clear(&ignored);
    return ok && restored;
}

static bool has_all(const Grants *grants, const char *const *privileges, const char *schema)
{
    for (; *privileges; privileges++)
        if (!mariadb_has_privilege(grants, *privileges, &(Name){schema, NULL}))
            return false;
    return true;
}

static bool may_name_definers(const CaptureLogin *login)
{
    return mariadb_has_privilege(&login->grants, "SET USER", &everything) ||
           mariadb_has_privilege(&login->grants, "SUPER", &everything);
}

/*
 * The local root account stays the definer of its own triggers. Every server has it, so a dump of them works
 * on any other.
 */
static bool may_use_role(const CaptureLogin *login, const TextList *schemas)
{
    bool may = !login->is_local_root && !login->role_is_barred &&
               (login->has_role || mariadb_has_privilege(&login->grants, "CREATE USER", &everything));
    for (size_t i = 0; may && i < schemas->count; i++)
        may = has_all(&login->role_grants, role_privileges, schemas->items[i]) ||
              (has_all(&login->grants, role_privileges, schemas->items[i]) &&
               mariadb_has_privilege(&login->grants, MARIADB_GRANT_OPTION, &(Name){schemas->items[i], NULL}));
    return may;
}

static const char *describe_caveats(Session *session, const CaptureLogin *login)
{
    const char *schema = session->default_schema;
    Sql text = sql_make(&mariadb_usual_syntax);
    if (may_use_role(login, &(TextList){&schema, 1}))
        sql_add(&text, "They run as the role %s, their definer, which must not be dropped. ", login->role);
    else if (!login->is_local_root)
        sql_add(&text,
                "They run as this login, their definer: if it is dropped or loses its rights, the "
                "application's writes fail. They change to a role after an administrator has run: "
                "CREATE ROLE %I; GRANT " ROLE_PRIVILEGES " ON %I.* TO %I; GRANT %I TO the login. ",
                login->role, schema, login->role, login->role);
    if (!has_all(&login->grants, routine_privileges, schema))
        sql_add(&text, "Writes under LOCK TABLES can fail with error 1442 until this login has "
                       "CREATE ROUTINE, ALTER ROUTINE and EXECUTE. ");
    sql_add(&text,
            "A TRUNCATE costs a full refresh. %s SUPER or log_bin_trust_function_creators (error 1419).",
            session->state->logs_binary ? "The binary log is on, so renewing them needs"
                                        : "With the binary log on, renewing them would need");
    return sql_finish(&text, &session->arena);
}

/* Only the current role shows its grants to every login. */
static bool read_role(Session *session, CaptureLogin *login, Error *error)
{
    int64_t granted = 0;
    if (!session_query_integer(session, &granted, error,
                               "SELECT count(*) FROM information_schema.APPLICABLE_ROLES"
                               " WHERE BINARY ROLE_NAME = %L AND BINARY GRANTEE = current_user()",
                               login->role))
        return false;
    login->has_role = granted > 0;
    return !login->has_role ||
           (set_role(session, login->role, error) &&
            restore_role(session, login,
                         mariadb_read_grants(session, true, &session->arena, &login->role_grants, error),
                         error));
}

/* It is read once, as the server too reads most privileges only when a session starts. */
bool mariadb_read_capture_login(Session *session, Error *error)
{
    enum {
        CURRENT_ROLE,
        IS_LOCAL_ROOT
    };
    if (session->state->capture_login)
        return true;
    CaptureLogin *login = ARENA_NEW(&session->arena, CaptureLogin);
    Rows facts;
    if (!session_query(session, &session->arena, &facts, error,
                       "SELECT current_role(),"
                       " BINARY current_user() IN ('root@localhost', 'root@127.0.0.1', 'root@::1')"))
        return false;
    login->current_role = rows_text(&facts, 0, CURRENT_ROLE);
    login->is_local_root = rows_flag(&facts, 0, IS_LOCAL_ROOT);
    login->role = arena_format(&session->arena, "dpr_capture_%s", session->default_schema);
    if (!mariadb_read_grants(session, false, &session->arena, &login->grants, error) ||
        !read_role(session, login, error))
        return false;
    login->caveats = describe_caveats(session, login);
    session->state->capture_login = login;
    return true;
}

const char *mariadb_capture_caveats(const Session *session)
{
    return session->state->capture_login ? session->state->capture_login->caveats : NULL;
}

static void add_schema(Arena *arena, TextList *schemas, const char *schema)
{
    if (texts_find(schemas, schema) == NOT_FOUND)
        texts_add(arena, schemas, schema);
}

bool mariadb_plan_definer(Session *session, const Capture *capture, const KeyActionList *actions,
                          Arena *arena, Definer *definer, Error *error)
{
    *definer = (Definer){0};
    if (!mariadb_read_capture_login(session, error))
        return false;
    const CaptureLogin *login = session->state->capture_login;
    add_schema(arena, &definer->schemas, session->default_schema);
    add_schema(arena, &definer->schemas, capture->source.schema);
    add_schema(arena, &definer->schemas, capture->changes.schema);
    for (size_t i = 0; i < actions->count; i++)
        add_schema(arena, &definer->schemas, actions->items[i].key.parent.schema);
    definer->role = may_use_role(login, &definer->schemas) ? login->role : NULL;
    definer->has_routines = has_all(&login->grants, routine_privileges, session->default_schema);
    return true;
}

/* In a GRANT, the name of a database is a pattern. */
static const char *exact_pattern(const char *schema, Arena *arena)
{
    Buffer pattern = {0};
    for (const char *c = schema; *c; c++) {
        buffer_add(&pattern, *c == '_' || *c == '%' || *c == '\\' ? "\\" : "");
        buffer_add_char(&pattern, *c);
    }
    return buffer_finish(&pattern, arena);
}

/* TRIGGER on all databases lets the triggers fire, and do nothing, in a dump that is restored into another.
 */
static bool grant_to(Session *ddl_session, const CaptureLogin *login, const char *grantee,
                     const TextList *schemas, Arena *arena, Error *error)
{
    bool ok = true;
    for (size_t i = 0; ok && i < schemas->count; i++)
        ok = session_execute_intrusive(ddl_session, error, "GRANT " ROLE_PRIVILEGES " ON %I.* TO %s",
                                       exact_pattern(schemas->items[i], arena), grantee);
    return ok && (!mariadb_has_privilege(&login->grants, MARIADB_GRANT_OPTION, &everything) ||
                  !mariadb_has_privilege(&login->grants, "TRIGGER", &everything) ||
                  session_execute_intrusive(ddl_session, error, "GRANT TRIGGER ON *.* TO %s", grantee));
}

/*
 * pt-online-schema-change recreates a table's triggers, and turns a role into the account of that name on any
 * host. So that account is made too, locked and without a valid password.
 */
static bool create_role(Session *ddl_session, const CaptureLogin *login, const TextList *schemas,
                        Arena *arena, Error *error)
{
    const char *role = session_format(ddl_session, arena, "%I", login->role);
    const char *account = session_format(ddl_session, arena, "%I@'%%'", login->role);
    return (login->has_role ||
            session_execute_intrusive(ddl_session, error, "CREATE ROLE IF NOT EXISTS %s", role)) &&
           grant_to(ddl_session, login, role, schemas, arena, error) &&
           (!mariadb_has_privilege(&login->grants, "CREATE USER", &everything) ||
            (session_execute_intrusive(ddl_session, error,
                                       "CREATE USER IF NOT EXISTS %s IDENTIFIED VIA mysql_native_password"
                                       " USING 'invalid' ACCOUNT LOCK",
                                       account) &&
             grant_to(ddl_session, login, account, schemas, arena, error)));
}

bool mariadb_prepare_definer(Session *session, Session *ddl_session, Definer *definer, Arena *arena,
                             Error *error)
{
    CaptureLogin *login = session->state->capture_login;
    TextList uncovered = {0};
    for (size_t i = 0; definer->role && i < definer->schemas.count; i++)
        if (!has_all(&login->role_grants, role_privileges, definer->schemas.items[i]))
            texts_add(arena, &uncovered, definer->schemas.items[i]);
    if (uncovered.count == 0)
        return true;
    const bool granted = create_role(ddl_session, login, &uncovered, arena, error);
    if (!granted && error->kind != ERROR_PERMISSION)
        return false;
    error_clear(error);
    if (session->dry_run)
        return true;
    if (!read_role(session, login, error))
        return false;
    login->role_is_barred = !granted || (!login->has_role && !may_name_definers(login));
    login->caveats = describe_caveats(session, login);
    definer->role = login->role_is_barred ? NULL : definer->role;
    return true;
}

/*
 * Any login may name its current role as the definer. A dump repeats IF NOT EXISTS, so its restore succeeds
 * even where dpr has put the triggers back first.
 */
bool mariadb_create_trigger(const Session *session, Session *ddl_session, const Definer *definer,
                            const char *definition, Error *error)
{
    const CaptureLogin *login = session->state->capture_login;
    if (!definer->role)
        return session_execute_intrusive(ddl_session, error, "CREATE TRIGGER IF NOT EXISTS %s", definition);
    const bool switches = !session->dry_run && !may_name_definers(login);
    if (switches && !set_role(ddl_session, definer->role, error))
        return false;
    const bool ok = session_execute_intrusive(
        ddl_session, error, "CREATE DEFINER = %I TRIGGER IF NOT EXISTS %s", definer->role, definition);
    return switches ? restore_role(ddl_session, login, ok, error) : ok;
}
