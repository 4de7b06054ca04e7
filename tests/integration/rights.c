/* ADDDPRSUBM names the control table that it may not use or cannot find, and the server that is too old. */
#include "tests/support/scenario.h"

static const struct {
    Db **server;
    const char *table;
    const char *denied;
    const char *missing;
} controls[] = {
    {&source, "ibmsnap_reg_ext", "ASN2051", "ASN3291"},
    {&source, "ibmsnap_register", "ASN2501", "ASN3292"},
    {&source, "ibmsnap_pruncntl", "ASN3263", "ASN3293"},
    {&target, "ibmsnap_subs_set", "ASN3256", "ASN4512"},
    {&target, "ibmsnap_subs_membr", "ASN3257", "ASN4518"},
    {&target, "ibmsnap_subs_cols", "ASN3258", "ASN4520"},
};

#define ADD_MEMBER "ADDDPRSUBM", "item", "item", "Q", "MAIN", text("CTLSVR('%s')", target->name)

static void prepare(void)
{
    create_items(source, 1);
    dpr(DONE, "register", "add", "item", "--source", source->name);
    dpr(DONE, "set", "add", "Q", "MAIN", "--source", source->name, "--target", target->name, "--control",
        target->name);
}

/* The databases are compared afterwards, since the scenario's own role may be unable to read them meanwhile.
 */
static void assert_refused_between(Db *db, const char *breaking, const char *mending, const char *id)
{
    sql(db, breaking);
    const char *said = dpr(FAILED, ADD_MEMBER)->err;
    sql(db, mending);
    assert_mentions(said, id);
    assert_null(strchr(strchr(said, '\n') + 1, '\n'));
    assert_rows(source, "SELECT count(*) FROM {asn}ibmsnap_pruncntl", "0");
    assert_rows(target, "SELECT count(*) FROM {asn}ibmsnap_subs_membr", "0");
    assert_string_equal(user_tables(target), "");
}

static void assert_denied(Db *db, const char *right, const char *id)
{
    assert_refused_between(db, text("REVOKE %s FROM app", right), text("GRANT %s TO app", right), id);
}

SCENARIO(a_denied_right_names_its_table, POSTGRESQL, POSTGRESQL)
{
    prepare();
    for (size_t i = 0; i < LENGTH(controls); i++)
        assert_denied(*controls[i].server, text("ALL ON asn.%s", controls[i].table), controls[i].denied);
    assert_denied(source, "INSERT ON asn.ibmsnap_pruncntl", "ASN3263");
    assert_denied(target, "INSERT ON asn.ibmsnap_subs_membr", "ASN3257");
    assert_denied(target, "INSERT ON asn.ibmsnap_subs_cols", "ASN3258");
    assert_denied(target, "USAGE ON SCHEMA asn", "ASN3256");
    assert_denied(source, "USAGE ON SCHEMA asn", "ASN2501");
    assert_mentions(dpr(DONE, ADD_MEMBER)->err, "ASN3268");
}

static void assert_each_missing_table_is_named(void)
{
    prepare();
    for (size_t i = 0; i < LENGTH(controls); i++) {
        Db *db = *controls[i].server;
        const char *table = controls[i].table;
        sql(db, text("CREATE TABLE {asn}ibmsnap_saved AS SELECT * FROM {asn}%s; DROP TABLE {asn}%s", table,
                     table));
        assert_mentions(refused(ADD_MEMBER)->err, controls[i].missing, table);
        sql(db, text("ALTER TABLE {asn}ibmsnap_saved RENAME TO %s", table));
    }
}

SCENARIO(a_missing_table_is_named_on_sqlite, SQLITE, SQLITE)
{
    assert_each_missing_table_is_named();
}

SCENARIO(a_missing_table_is_named_on_postgresql, POSTGRESQL, POSTGRESQL)
{
    assert_each_missing_table_is_named();
}

SCENARIO(an_old_server_is_refused, POSTGRESQL, SQLITE)
{
    prepare();
    sql(connect_as(source, "postgres"),
        "ALTER FUNCTION pg_catalog.current_setting(text) RENAME TO real_setting;"
        "CREATE FUNCTION pg_catalog.current_setting(text) RETURNS text LANGUAGE sql AS"
        " $$SELECT CASE $1 WHEN 'server_version_num' THEN '120022' ELSE real_setting($1) END$$");
    assert_mentions(refused(ADD_MEMBER)->err, "ASN3115", "PostgreSQL 12");
}

/* ---- The least rights, as docs/security.md and docs/mariadb.md state them ---- */

static const char *as_visitor(const Db *db)
{
    return text("%s://visitor%s", db->engine->name, strchr(db->name, '@'));
}

static void visitor_replicates(Db *writer)
{
    const char *from = as_visitor(source);
    const char *to = as_visitor(target);
    dpr(DONE, "replicate", from, to, "--name", "Q", "--once");
    change_shop(writer);
    dpr(DONE, "apply", "Q", "--control", to, "--once");
    dpr(DONE, "verify", "--qual", "Q", "--control", to);
    sql(writer, "ALTER TABLE customers ADD COLUMN note text; UPDATE customers SET note = 'n'");
    dpr(DONE, "apply", "Q", "--control", to, "--once");
    dpr(DONE, "doctor", to);
    dpr(DONE, "unreplicate", from, to);
    dpr(DONE, "verify", from, to);
}

SCENARIO(the_least_rights_on_postgresql_are_enough, POSTGRESQL, POSTGRESQL)
{
    for (Db *const *db = (Db *const[]){source, target, NULL}; *db; db++)
        sql(*db, text("REVOKE ALL ON DATABASE %s FROM PUBLIC; GRANT CONNECT ON DATABASE %s TO visitor",
                      (*db)->location, (*db)->location));
    create_shop(source);
    sql(source, "GRANT SELECT ON ALL TABLES IN SCHEMA public TO visitor");
    dpr(DONE, "copy", as_visitor(source), "copy.db");
    dpr(DONE, "verify", as_visitor(source), "copy.db");

    sql(connect_as(source, "postgres"),
        "ALTER TABLE customers OWNER TO visitor; ALTER TABLE orders OWNER TO visitor;"
        "ALTER TABLE lines OWNER TO visitor; GRANT CREATE ON DATABASE origin TO visitor");
    sql(target, "GRANT CREATE ON DATABASE mirror TO visitor; GRANT CREATE ON SCHEMA public TO visitor");
    visitor_replicates(connect_as(source, "visitor"));
}

static void revoke_from_visitor(void *root)
{
    sql(root, "REVOKE ALL PRIVILEGES, GRANT OPTION FROM visitor");
}

SCENARIO(the_least_rights_on_mariadb_are_enough, MARIADB, MARIADB)
{
    const char *writing =
        "SELECT, INSERT, UPDATE, DELETE, CREATE, ALTER, DROP, INDEX, LOCK TABLES, CREATE TEMPORARY TABLES";
    Db *root = connect_as(source, "root");
    at_end(revoke_from_visitor, root);
    create_shop(source);
    sql(root, "GRANT SELECT ON origin.* TO visitor");
    dpr(DONE, "copy", as_visitor(source), "copy.db");
    dpr(DONE, "verify", as_visitor(source), "copy.db");

    sql(root, text("GRANT %s, TRIGGER ON origin.* TO visitor; GRANT PROCESS ON *.* TO visitor; GRANT %s ON "
                   "mirror.* TO visitor",
                   writing, writing));
    visitor_replicates(source);
}
