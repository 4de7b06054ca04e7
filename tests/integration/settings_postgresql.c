/* No setting of a PostgreSQL server, database, role or writer, and nothing that a user has defined there,
 * changes a result. */
#include "tests/support/scenario.h"
#include "tests/support/server_script.h"

/* Every switch that a user may set is turned over, and these get awkward values. The one exception says
 * that nothing is to be written, which dpr obeys. */
static const char awkward_settings[] =
    "SELECT name, coalesce(value, CASE boot_val WHEN 'on' THEN 'off' ELSE 'on' END) FROM pg_settings"
    " LEFT JOIN (VALUES ('backslash_quote', 'off'), ('bytea_output', 'escape'), ('client_encoding', 'SJIS'),"
    " ('client_min_messages', 'notice'), ('constraint_exclusion', 'on'), ('cursor_tuple_fraction', '0'),"
    " ('DateStyle', 'SQL, DMY'), ('debug_parallel_query', 'on'), ('force_parallel_mode', 'on'),"
    " ('default_transaction_isolation', 'serializable'), ('extra_float_digits', '-15'),"
    " ('from_collapse_limit', '1'), ('gin_fuzzy_search_limit', '1'), ('IntervalStyle', 'sql_standard'),"
    " ('join_collapse_limit', '1'), ('lock_timeout', '1'), ('plan_cache_mode', 'force_generic_plan'),"
    " ('restrict_nonsystem_relation_kind', 'view, foreign-table'), ('search_path', 'public'),"
    " ('synchronous_commit', 'off'), ('TimeZone', 'Asia/Kathmandu'), ('timezone_abbreviations', 'India'),"
    " ('work_mem', '64'), ('xmlbinary', 'hex'), ('xmloption', 'document')) AS awkward (name, value) USING "
    "(name)"
    " WHERE context = 'user' AND (vartype = 'bool' OR value IS NOT NULL) AND name !~ "
    "'^(debug_print|transaction_)'"
    " AND name NOT IN ('default_transaction_read_only', 'trace_sort', 'trace_notify', 'jit')";

static void create_samples(void)
{
    sql(source,
        "CREATE TYPE bundle AS (at timestamptz, span interval, part float8, raw bytea, cost money, list "
        "text[]);"
        "CREATE TABLE sample (id integer PRIMARY KEY, day date, at timestamptz, span interval, part float8,"
        " raw bytea, cost money, list text[], page xml, words text DEFAULT E'\\\\''', bundle bundle);"
        "CREATE TABLE keyless (LIKE sample); CREATE INDEX ON sample USING gin (list);"
        "CREATE SCHEMA seed; CREATE TABLE seed.one AS SELECT date '2026-03-04' AS day,"
        " timestamptz '2026-03-04 05:06:07.25Z' AS at, interval '-1 day -2 hours' AS span,"
        " 0.1::float8 + 0.2 AS part, bytea '\\x005c27ff' AS raw, 12.34::money AS cost,"
        " ARRAY['NULL', NULL, E'\\\\'] AS list, xml 'a <b/> fragment' AS page, E'\\\\''' AS words;"
        "ALTER TABLE seed.one ADD bundle bundle;"
        "UPDATE seed.one SET bundle = ROW(at, span, part, raw, cost, list)");
}

static void change_samples(Db *writer, int first)
{
    for (const char *const *table = WORDS("sample", "keyless"); *table; table++)
        sql(writer, text("INSERT INTO %s SELECT n, one.* FROM seed.one, generate_series(%d, %d) AS n;"
                         "UPDATE %s SET part = part * 3 WHERE id = %d; DELETE FROM %s WHERE id = %d",
                         *table, first, first + 39, *table, first, *table, first + 1));
}

/* The scenario's own connections are open already, and so keep their settings. */
static void set_for_database(const Db *db, const char *settings)
{
    sql(connect_as(db, "postgres"), text("DO $do$ DECLARE n text; v text; BEGIN FOR n, v IN %s LOOP"
                                         " EXECUTE format('ALTER DATABASE %%I SET %%I = %%L', "
                                         "current_database(), n, v); END LOOP; END $do$",
                                         settings));
}

SCENARIO(no_setting_changes_a_result, POSTGRESQL, POSTGRESQL)
{
    create_samples();
    change_samples(source, 100);
    Db *writer = connect_as(source, NULL);
    sql(writer, text("SELECT set_config(n, v, false) FROM (%s) AS s (n, v)", awkward_settings));
    set_for_database(source, awkward_settings);
    set_for_database(target, awkward_settings);
    replicate();
    change_samples(writer, 200);
    cycle();
    dpr(DONE, "verify", "--qual", "Q", "--control", target->name);
    dpr(DONE, "doctor", target->name);
    sql(writer, "ALTER TABLE keyless DROP bundle; DELETE FROM keyless WHERE id = 210");
    sql(source, "ALTER TABLE keyless ADD bundle bundle");
    cycle_with_refresh();

    sql(source,
        "CREATE VIEW listed AS SELECT id, xmlforest(raw)::text FROM sample WHERE list @> '{\"NULL\"}'");
    copy_with("listed");
    assert_same_rows(source, "TABLE listed", target, "TABLE listed");
    dpr(DONE, "cutover", source->name, target->name);
}

SCENARIO(no_timeout_ends_a_session, POSTGRESQL, POSTGRESQL)
{
    static const char timeouts[] = "SELECT name, '1h' FROM pg_settings WHERE name ~ '^(?!tcp|wal).*_timeout$'"
                                   " AND context = 'user'";
    set_for_database(source, timeouts);
    copy_with(
        "--query",
        text("SELECT name, setting FROM pg_settings WHERE name IN (SELECT name FROM (%s) AS t)", timeouts),
        "--as", "seen");
    assert_rows(target, "SELECT DISTINCT setting FROM seen", "0");
    assert_int_equal(number(target, "SELECT count(*) FROM seen"),
                     3 + (postgresql_version() >= 14) + (postgresql_version() >= 17));
}

static void define_casts(Db *db)
{
    sql(db,
        "CREATE TYPE mood AS ENUM ('sad', 'glad'); CREATE TYPE spot AS (x integer, y integer);"
        "CREATE FUNCTION shout(mood) RETURNS text LANGUAGE sql AS $$SELECT upper(concat($1))$$;"
        "CREATE FUNCTION gloom(text) RETURNS mood LANGUAGE sql AS $$SELECT 'sad'::mood$$;"
        "CREATE FUNCTION origin(text) RETURNS spot LANGUAGE sql AS $$SELECT 0, 0$$;"
        "CREATE FUNCTION nowhere(spot) RETURNS text LANGUAGE sql AS $$SELECT '(9,9)'$$;"
        "CREATE FUNCTION blank(text) RETURNS mood[] LANGUAGE sql AS $$SELECT '{}'::mood[]$$;"
        "CREATE CAST (mood AS text) WITH FUNCTION shout AS IMPLICIT; CREATE CAST (text AS mood) WITH "
        "FUNCTION gloom;"
        "CREATE CAST (text AS spot) WITH FUNCTION origin; CREATE CAST (spot AS text) WITH FUNCTION nowhere;"
        "CREATE CAST (text AS mood[]) WITH FUNCTION blank(text)");
}

SCENARIO(a_users_casts_change_no_value, POSTGRESQL, ANY)
{
    define_casts(source);
    if (target->engine == source->engine)
        define_casts(target);
    sql(source,
        "CREATE TABLE day (mood mood PRIMARY KEY, spot spot, moods mood[]); CREATE TABLE keyless (LIKE day);"
        "INSERT INTO day VALUES ('sad', '(1,2)', '{glad}')");
    replicate();
    sql(source, "INSERT INTO day VALUES ('glad', '(,)', NULL); INSERT INTO keyless TABLE day");
    cycle();
    sql(source,
        "UPDATE day SET spot = '(3,4)', moods = '{sad,glad}' WHERE concat(mood) = 'glad';"
        "DELETE FROM day WHERE concat(mood) = 'sad'; DELETE FROM keyless WHERE concat(mood) = 'glad'");
    cycle();
    assert_rows(target, "SELECT mood, spot, moods FROM day", "glad|(3,4)|{sad,glad}");
}

/* The first are the casts and the aggregate that were added to many databases when version 8 lacked them. */
static void define_shadowing_functions(Db *db)
{
    Db *admin = connect_as(db, "postgres");
    for (const char *const *type = WORDS("int2", "int4", "int8", "oid", "numeric", "float8", "timestamptz");
         *type; type++)
        sql(admin, text("CREATE CAST (%s AS text) WITH INOUT AS IMPLICIT", *type));
    sql(admin,
        "CREATE FUNCTION public.unnest(text[]) RETURNS SETOF text LANGUAGE sql AS $$SELECT 'wrong'$$;"
        "CREATE FUNCTION public.unnest(integer[]) RETURNS SETOF integer LANGUAGE sql AS 'SELECT 0';"
        "CREATE FUNCTION public.hash_array(text[]) RETURNS integer LANGUAGE sql AS 'SELECT (random() * "
        "99)::int';"
        "CREATE FUNCTION public.octet_length(text) RETURNS integer LANGUAGE sql AS 'SELECT -999';"
        "CREATE FUNCTION public.set_config(text, text, boolean) RETURNS text LANGUAGE sql AS 'SELECT $1';"
        "CREATE FUNCTION public.alike(varchar, varchar) RETURNS boolean LANGUAGE sql"
        " AS 'SELECT pg_catalog.texteq(lower($1), lower($2))';"
        "CREATE OPERATOR public.= (LEFTARG = varchar, RIGHTARG = varchar, FUNCTION = public.alike)");
    sql(admin, text("ALTER DATABASE %s SET search_path = public, pg_catalog", db->location));
}

SCENARIO(a_users_functions_and_operators_change_no_value, POSTGRESQL, POSTGRESQL)
{
    sql(source, "CREATE TABLE word (code varchar(9) PRIMARY KEY, n integer, body text); CREATE TABLE keyless "
                "(LIKE word);"
                "INSERT INTO word VALUES ('a', 1, 'x'), ('A', 2, 'y'), ('b', 3, 'z'), ('B', 4, 'z');"
                "INSERT INTO keyless TABLE word");
    define_shadowing_functions(source);
    define_shadowing_functions(target);
    replicate();
    sql(source, "UPDATE word SET body = 'new' WHERE n = 1; DELETE FROM word WHERE n = 3; DELETE FROM keyless "
                "WHERE n = 2");
    cycle();
    dpr(DONE, "verify", "--qual", "Q", "--control", target->name);
}

SCENARIO(a_key_is_matched_by_an_operator_outside_the_search_path, POSTGRESQL, POSTGRESQL)
{
    static const char tree[] =
        "CREATE SCHEMA extensions; CREATE EXTENSION ltree SCHEMA extensions;"
        "CREATE TABLE tree (path extensions.ltree, n integer, size integer, PRIMARY KEY (path, n))";
    sql(source, tree);
    sql(target, tree);
    sql(source, "INSERT INTO tree VALUES ('a.b', 1, 1), ('a.c', 1, 2)");
    replicate();
    sql(source, "UPDATE tree SET size = 3 WHERE size = 1; DELETE FROM tree WHERE size = 2");
    cycle();
}

static void allow_control_file(Db *db, bool allowed)
{
    sql(connect_as(db, "postgres"), allowed ? "GRANT EXECUTE ON FUNCTION pg_control_system() TO PUBLIC"
                                            : "REVOKE EXECUTE ON FUNCTION pg_control_system() FROM PUBLIC");
}

SCENARIO(the_control_file_need_not_be_readable, POSTGRESQL, POSTGRESQL)
{
    create_items(source, 3);
    allow_control_file(source, false);
    allow_control_file(target, false);
    replicate();
    for (int i = 0; i < 2; i++) {
        sql(source, text("UPDATE item SET label = 'round %d'", i));
        cycle();
        dpr(DONE, "verify", "--qual", "Q", "--control", target->name);
        allow_control_file(source, true);
    }

    /* As a restore into a younger cluster would leave it. */
    sql(source,
        "UPDATE asn.ibmsnap_pass SET horizon = '900000000:900000000:'; DELETE FROM item WHERE id = 1");
    assert_mentions(cycle_stops()->err, "DPR0501");
    request_refresh();
    cycle_with_refresh();
    allow_control_file(source, false);
    sql(source, "DELETE FROM item WHERE id = 2");
    cycle();
}

static void stop_server(void *server_script)
{
    server_script_stop(server_script);
}

SCENARIO(a_standby_names_the_unlogged_table_that_it_cannot_read, POSTGRESQL, SQLITE)
{
    ServerScript *standby = allocate(sizeof *standby);
    assert_true(server_script_start(standby, WORDS(project_file("tests/support/postgres.sh"), "fsync=off")));
    at_end(stop_server, standby);
    Db server = *source;
    server.location = "postgres";
    server.port = standby->port;
    Db *db = connect_as(&server, "postgres");
    create_items(db, 3);
    sql(db, "CREATE UNLOGGED TABLE cache (id serial PRIMARY KEY); INSERT INTO cache DEFAULT VALUES;"
            "ALTER DATABASE postgres SET default_transaction_isolation = serializable; CHECKPOINT");
    append_file(text("%s/standby.signal", query(db, "SHOW data_directory")), "");
    assert_true(server_script_command(standby, "KILL") && server_script_command(standby, "start"));

    const char *name = text("postgresql://postgres@127.0.0.1:%s/postgres", standby->port);
    assert_mentions(dpr(FAILED, "copy", name, target->name)->err, "cache", "unlogged");
    dpr(DONE, "copy", name, target->name, "--exclude", "cache");
    assert_rows(target, "SELECT count(*) FROM item", "3");
}
