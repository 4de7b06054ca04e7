/* The ways to name a server, and where passwords come from. */
#include "tests/support/scenario.h"

#include <sys/stat.h>

static void add_to_conf(const char *lines)
{
    append_file(scratch("../home/dpr.conf"), lines);
}

static void assert_reaches_items(const char *server)
{
    assert_string_equal(dpr(DONE, "sql", server, "SELECT count(*) FROM item")->out, "4\n");
}

static const char *guarded_url(const Db *db, const char *password)
{
    return text("%s://guarded%s%s", db->engine->name, password, strchr(db->name, '@'));
}

static void replicate_between(const char *from, const char *to)
{
    create_shop(source);
    dpr(DONE, "replicate", from, to, "--once", "--name", "Q");
    change_shop(source);
    cycle();
}

SCENARIO(dsns_name_both_servers, ANY, ANY)
{
    replicate_between(add_dsn(source, "SALES", ""), add_dsn(target, "DW", ""));
}

SCENARIO(connection_strings_name_both_servers, ANY, ANY)
{
    replicate_between(source->attributes, target->attributes);
}

SCENARIO(conf_sections_name_both_servers, ANY, ANY)
{
    add_to_conf(text("[server hq]\nurl = %s\n[server branch]\nurl = %s\n", source->name, target->name));
    replicate_between("hq", "branch");
}

SCENARIO(postgres_is_a_scheme_too, POSTGRESQL, NONE)
{
    create_items(source, 4);
    assert_reaches_items(text("postgres%s", strstr(source->name, "://")));
}

SCENARIO(a_file_is_known_by_scheme_slash_or_ending, SQLITE, NONE)
{
    create_items(source, 4);
    for (const char *const *name = WORDS("a.db", "b.sqlite", "c.sqlite3", "./d", "sqlite:e", "f g.db"); *name;
         name++) {
        dpr(DONE, "copy", "sqlite:origin.db", *name);
        assert_reaches_items(*name);
    }
    assert_string_equal(list_files(), "a.db;b.sqlite;c.sqlite3;d;e;f g.db;origin.db;");
}

SCENARIO(relative_file_names_are_stored_absolute, SQLITE, SQLITE)
{
    replicate_between("origin.db", "mirror.db");
    assert_mentions(query(target, "SELECT * FROM ibmsnap_subs_set"), source->location, target->location);
}

SCENARIO(local_is_the_variable_then_the_conf_then_a_file, SQLITE, SQLITE)
{
    assert_mentions(dpr(DONE, "init")->err, "dpr.db");
    assert_true(file_exists("dpr.db"));

    create_items(source, 4);
    create_items(target, 9);
    add_to_conf(text("local = %s\n", target->name));
    assert_string_equal(dpr(DONE, "sql", "*LOCAL", "SELECT count(*) FROM item")->out, "9\n");

    set_env("DPR_LOCAL", source->name);
    assert_reaches_items("*LOCAL");
}

SCENARIO(conf_is_found_under_home, SQLITE, NONE)
{
    create_items(source, 4);
    assert_int_equal(mkdir("../home/.config", 0700), 0);
    assert_int_equal(mkdir("../home/.config/dpr", 0700), 0);
    append_file("../home/.config/dpr/dpr.conf", text("[server hq]\nurl = %s\n", source->name));
    set_env("DPR_CONF", NULL);
    assert_reaches_items("hq");
}

SCENARIO(harmful_dsn_options_are_overridden, ANY, ANY)
{
    const char *options = "LFConversion=1;Protocol=7.4-1;BoolsAsChar=1;BigInt=0;NoTXN=1;FKSupport=0";
    sql(source, "CREATE TABLE note (id bigint PRIMARY KEY, body text);"
                "INSERT INTO note VALUES (9007199254740993, 'two\nlines')");
    dpr(DONE, "copy", add_dsn(source, "SALES", options), add_dsn(target, "DW", options));
    assert_rows(target, "SELECT * FROM note", "9007199254740993|two<0a>lines");
}

SCENARIO(a_password_comes_from_each_place, POSTGRESQL, NONE)
{
    const char *url = guarded_url(source, "");
    create_items(source, 4);
    refused("sql", url, "SELECT 1");
    assert_reaches_items(guarded_url(source, ":" GUARDED_PASSWORD));
    assert_reaches_items(guarded_url(source, ":Xyzzy%2Dplugh%2d42"));

    append_file("../home/odbc.ini", text("[SALES]\nDriver=PostgreSQL Unicode\nServername=127.0.0.1\nPort=%s\n"
                                         "Database=origin\nUsername=guarded\nPassword=" GUARDED_PASSWORD "\n",
                                         postgresql_port()));
    assert_reaches_items("SALES");

    add_to_conf(text("[server plain]\nurl = %s\npassword = " GUARDED_PASSWORD "\n", url));
    assert_reaches_items("plain");

    append_file("../home/secret", GUARDED_PASSWORD "\n");
    assert_int_equal(chmod("../home/secret", 0600), 0);
    add_to_conf(text("[server filed]\nurl = %s\npassword_file = %s\n", url, scratch("../home/secret")));
    assert_reaches_items("filed");

    set_env("PGPASSWORD", GUARDED_PASSWORD);
    assert_reaches_items(url);
    set_env("PGPASSWORD", NULL);

    append_file("../home/.pgpass", "127.0.0.1:*:*:guarded:" GUARDED_PASSWORD "\n");
    assert_int_equal(chmod("../home/.pgpass", 0600), 0);
    assert_reaches_items(url);
}

SCENARIO(a_password_is_neither_stored_nor_shown, SERVERS, NOT_MARIADB)
{
    create_items(source, 4);
    Process *setup = dpr(DONE, "replicate", guarded_url(source, ":" GUARDED_PASSWORD), target->name, "--once",
                         "--name", "Q");
    assert_same_tables(source, target);
    assert_mentions(setup->err, "password");
    assert_omits(all_output(setup), GUARDED_PASSWORD);
    assert_omits(everything(), GUARDED_PASSWORD);

    sql(source, "DELETE FROM item WHERE id = 1");
    apply_once(FAILED);
    set_env(source->engine == &mariadb_engine ? "MYSQL_PWD" : "PGPASSWORD", GUARDED_PASSWORD);
    cycle();
    assert_omits(all_output(dpr(DONE, "set", "list", "--control", target->name)), GUARDED_PASSWORD);
    assert_omits(everything(), GUARDED_PASSWORD);
}

/* Both hosts are the scenario's own server, which is no standby. */
SCENARIO(a_url_may_name_several_hosts, POSTGRESQL, SQLITE)
{
    const char *host = text("127.0.0.1:%s", postgresql_port());
    const char *url = text("postgresql://app@%s,%s,%s/origin?target_session_attrs=", host, host, host);
    create_items(source, 4);
    dpr(DONE, "replicate", text("%sread-write", url), target->name, "--once", "--name", "Q");
    sql(source, "UPDATE item SET label = 'new'");
    cycle();
    const char *said = dpr(FAILED, "sql", text("%sread-only", url), "SELECT 1")->err;
    int attempts = 0;
    for (const char *at = said; (at = strstr(at, "session is not read-only")); at++)
        attempts++;
    assert_int_equal(attempts, 3);
}

SCENARIO(a_url_may_leave_the_login_to_a_service, POSTGRESQL, NONE)
{
    create_items(source, 4);
    append_file("../home/.pg_service.conf",
                text("[shop]\nhost=127.0.0.1\nport=%s\ndbname=origin\nuser=app\n", postgresql_port()));
    set_env("PGSERVICEFILE", scratch("../home/.pg_service.conf"));
    assert_reaches_items(text("postgresql://127.0.0.1:%s?service=shop&sslmode=prefer", postgresql_port()));
}

SCENARIO(sql_with_cr_line_ends_runs_whole, ANY, NONE)
{
    create_items(source, 4);
    dpr_with_input(DONE,
                   "-- first\rDELETE FROM item -- it's all\rWHERE id > 1;\r-- then\r"
                   "UPDATE item SET label = 'a\rb';\r",
                   "sql", source->name);
    assert_rows(source, "SELECT id FROM item WHERE label = 'a\rb'", "1");
}
