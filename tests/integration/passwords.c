/* Each way to give a password, against each place where one could show. monitor.c covers the page and the
 * metrics. */
#include "tests/support/scenario.h"

#include <sys/stat.h>

/* Showing either half of the password would be a leak. */
#define SECRET GUARDED_PASSWORD
#define assert_keeps_secret(output) assert_omits(output, "Xyzzy", "plugh")

static const char *place(const Db *db)
{
    return strchr(db->name, '@') + 1;
}

static const char *guarded_string(const Db *db, const char *password)
{
    const bool is_postgresql = db->engine == &postgresql_engine;
    return text("%s;%s=guarded;%s", db->attributes, is_postgresql ? "Username" : "User", password);
}

/* It sets up, fails, recovers, reports and takes down, all with the password in the names of both servers. */
static const char life[] =
    "PGM (&S &T)\nDCL &S *CHAR\nDCL &T *CHAR\n"
    "DPR doctor &S &T\nDPR copy &S &T --dry-run\nDPR replicate &S &T --name Q --dry-run\n"
    "DPR replicate &S &T --name Q --once\nDPR verify &S &T --json\n"
    "DPR sql &S 'SELECT * FROM missing'\nMONMSG ASN1001\n"
    "DPR apply Q --control &T --once --done-exit ./exit --json\nMONMSG ASN1003\n"
    "DPR status &T --json\nDPR doctor &T --json\nDPR conflicts &T\nDPR set list --control &T\n"
    "DPR subscriber list --source &S\nDPR set alter Q MAIN --control &T --source &S\n"
    "DPR export &T\nMONMSG ASN1003\n";

static void assert_password_never_shown(const char *from, const char *to)
{
    append_file("exit", "#!/bin/sh\necho exit \"$@\"; env\n");
    assert_int_equal(chmod("exit", 0700), 0);
    Process *run = start_program(DPR_WORDS("run", "-", from, to), life);
    eventually(has_ended(run));
    assert_true(run->status == DONE || run->status == FOUND);
    assert_mentions(run->err, "exit MAIN Q");
    assert_keeps_secret(all_output(run));
    assert_keeps_secret(everything());
}

SCENARIO(a_password_in_a_url_or_a_connection_string_stays_secret, SERVERS, POSTGRESQL)
{
    create_items(source, 2);
    assert_password_never_shown(guarded_string(source, "pWd={" SECRET "}"),
                                text("postgresql://guarded:" SECRET "@%s", place(target)));
}

SCENARIO(a_password_in_dpr_conf_or_a_dsn_stays_secret, POSTGRESQL, POSTGRESQL)
{
    const Db guarded = {
        .attributes =
            text("Driver=PostgreSQL Unicode;Servername=127.0.0.1;Port=%s;Database=origin;Username=guarded",
                 postgresql_port())};
    create_items(source, 2);
    append_file("../home/dpr.conf",
                text("[server dw]\nurl = postgresql://guarded@%s?password=" SECRET "\n", place(target)));
    assert_password_never_shown(add_dsn(&guarded, "SALES", "Password=" SECRET), "dw");

    assert_int_equal(chmod("../home/dpr.conf", 0644), 0);
    assert_mentions(all_output(dpr(FOUND, "doctor")), "DPR1113");
}

SCENARIO(every_spelling_of_a_password_is_left_out_of_the_name, POSTGRESQL, NONE)
{
    const char *url = text("postgresql://guarded@%s", place(source));
    const char *const *names = WORDS(text("%s?Password=" SECRET, url), text("%s?pass%%77ord=" SECRET, url),
                                     text("%s?password=" SECRET "&sslpassword=" SECRET, url),
                                     guarded_string(source, " PASSWORD = " SECRET),
                                     guarded_string(source, "pqopt={password='" SECRET "'}"),
                                     guarded_string(source, "PWD=" SECRET ";TlsKeyPwd="));
    for (; *names; names++) {
        const char *said = dpr(FAILED, "sql", *names, "SELECT * FROM missing")->err;
        assert_mentions(said, "42P01");
        assert_keeps_secret(said);
    }
}

/* Where a mistake is not noticed as such, the port is one at which the scenario's own server refuses the
 * login. */
SCENARIO(a_mistyped_name_is_refused_without_its_password, POSTGRESQL, NONE)
{
    const char *const patterns[][2] = {
        {"guarded:" SECRET "@", ""},
        {"postgresql:/guarded:" SECRET "@", ""},
        {"postgresql//guarded:" SECRET "@", ""},
        {"jdbc:postgresql://guarded:" SECRET "@", ""},
        {"sqlite://", "?password=" SECRET},
        {"postgresql://guarded:Xyzzy/plugh@", ""},
        {"postgresql://guarded:Xyzzy?plugh@", ""},
        {"postgresql://guarded:Xyzzy%plugh@", ""},
        {"postgresql://guarded:x@Xyzzy/plugh@", ""},
        {"postgresql://guarded@", "&password=" SECRET},
        {"postgresql://guarded@", ";PWD=" SECRET},
        {"postgresql://guarded@", "?sslmode=prefer?password=" SECRET},
        {"postgresql://guarded@", "?password=Xyzzy&plugh"},
        {"postgresql://guarded@", "?pwd=wrong" SECRET},
        {"mariadb://guarded@", "?pwd=" SECRET},
        {"", "?password=" SECRET},
        {"PWD=" SECRET " SERVER=", ""},
        {"DSN=SALES PWD=" SECRET " SERVER=", ""},
        {"Driver=PostgreSQL Unicode,Password = " SECRET ",Servername=", ""},
        {"Driver=PostgreSQL Unicode;pqopt={password=Xyzzy plugh};Servername=", ""},
        {"Driver=PostgreSQL Unicode;PWD={" SECRET ";Servername=", ""},
        {"Driver=Nothing;TlsKeyPwd=" SECRET ";AccessToken=" SECRET ";Server=", ""},
        {"password=" SECRET " host=", ""},
    };
    for (size_t i = 0; i < LENGTH(patterns); i++)
        assert_keeps_secret(all_output(
            dpr(FAILED, "sql", text("%s%s%s", patterns[i][0], place(source), patterns[i][1]), "SELECT 1")));

    const char *url = text("postgresql://guarded:" SECRET "@%s", place(source));
    assert_keeps_secret(all_output(dpr(MALFORMED, url)));
    assert_keeps_secret(all_output(dpr(MALFORMED, "status", "a.db", url)));
    assert_keeps_secret(all_output(dpr(MALFORMED, "status", text("--contorl=%s", url))));
    assert_keeps_secret(all_output(dpr(FAILED, "run", url)));
    append_file("../home/dpr.conf", "[server hq]\npassword " SECRET "\n");
    assert_keeps_secret(all_output(dpr(FAILED, "sql", "hq", "SELECT 1")));
}

/* A word too many or too few makes a server's name pass for a table's or a qualifier. */
SCENARIO(a_name_in_the_wrong_place_is_refused_without_its_password, SQLITE, SQLITE)
{
    const char *url = "postgresql://guarded:" SECRET "@db1/shop";
    create_items(source, 1);
    assert_keeps_secret(all_output(dpr(FAILED, "copy", source->name, target->name, url)));
    assert_keeps_secret(all_output(dpr(FAILED, "register", "add", url, "--source", source->name)));
    assert_keeps_secret(all_output(dpr(MALFORMED, "apply", url)));
}

/* A name is split at dots, commas and equals signs, and a password may hold any of them. */
SCENARIO(a_malformed_url_is_refused_in_every_argument_without_its_password, SQLITE, SQLITE)
{
    const char *const *names =
        WORDS("postgresql://guarded:Xyzzy/plugh@db1/shop", "postgresql://guarded:Xyzzy plugh@db1/shop",
              "postgresql://guarded:Xyzzy=plugh@db1/shop", "postgresql://guarded:Xyzzy,plugh@db1/shop",
              "postgresql:/guarded:Xyzzy.plugh@db1/shop", "postgresql//guarded:Xyzzy'plugh@db1/shop",
              "postgresql://guarded@db1/shop?password=Xyzzy&plugh", "DSN=SALES;PWD={Xyzzy;plugh}",
              "host=db1 password='Xyzzy plugh'", "app:Xyzzy=plugh@db1");
    const char *const *options =
        WORDS("--exclude", "--into", "--columns", "--key", "--as", "--query", "--skipped");
    create_items(source, 1);
    for (; *names; names++) {
        const char *said = all_output(dpr(FAILED, "copy", source->name, target->name, *names));
        assert_mentions(said, "DPR0130", "TABLE takes no server");
        assert_keeps_secret(said);
        assert_keeps_secret(all_output(dpr(FAILED, "register", "add", *names, "--source", source->name)));
        assert_keeps_secret(all_output(dpr(FAILED, "sql", source->name, *names)));
        assert_keeps_secret(all_output(dpr(FAILED, "run", *names)));
        assert_keeps_secret(
            all_output(dpr(FAILED, "copy", source->name, target->name, text("item=%s", *names))));
        for (const char *const *option = options; *option; option++)
            assert_keeps_secret(all_output(dpr(FAILED, "copy", source->name, target->name, *option, *names)));
    }
    assert_keeps_secret(
        all_output(dpr_with_input(MALFORMED, "ADDDPRREG 'postgresql://u:Xyzzy/plugh@h/d'", "run", "-")));
}

SCENARIO(names_and_sql_that_only_mention_a_password_are_accepted, SQLITE, SQLITE)
{
    sql(source, "CREATE TABLE account (id integer PRIMARY KEY, password text)");
    sql(source, "CREATE TABLE \"a://b:c@d\" (id integer PRIMARY KEY)");
    dpr(DONE, "sql", source->name, "INSERT INTO account VALUES (1, 'ftp://u:p@h/?password=p')");
    dpr(DONE, "copy", source->name, target->name, "account", "\"a://b:c@d\"=odd", "--rename",
        "account.password=hash");
    assert_mentions(query(target, "SELECT hash FROM account"), "ftp://u:p@h/?password=p");
    assert_mentions(query(target, "SELECT count(*) FROM odd"), "0");
}

/* None of these is a URL, so no server is tried. */
SCENARIO(a_login_as_other_programs_take_it_is_not_repeated, SQLITE, SQLITE)
{
    const char *const *logins =
        WORDS("app/" SECRET "@host/db", "app/" SECRET "@host", "app/" SECRET "@//host/db",
              "app/" SECRET "@host/shop.db", "app:" SECRET "@host", "app;" SECRET "@host");
    create_items(source, 1);
    assert_int_equal(mkdir("app", 0700), 0);
    for (const char *const *login = logins; *login; login++) {
        assert_keeps_secret(all_output(refused("sql", *login, "SELECT 1")));
        assert_keeps_secret(all_output(refused("copy", source->name, *login)));
        assert_keeps_secret(all_output(dpr(FAILED, "copy", source->name, target->name, *login)));
        assert_keeps_secret(all_output(dpr(FAILED, "run", *login)));
        assert_keeps_secret(all_output(dpr(FAILED, "sql", source->name, *login)));
        assert_keeps_secret(all_output(dpr(FAILED, "copy", source->name, target->name, "--where", *login)));
        assert_keeps_secret(all_output(dpr(MALFORMED, "apply", *login)));
        assert_keeps_secret(all_output(dpr(MALFORMED, *login)));
    }
    for (const char *const *name = WORDS(
             "scott/" SECRET, "scott/" SECRET "/host/db", "app:" SECRET, "app" SECRET "@host",
             "host:5432:db:app:" SECRET, "user=app pass=" SECRET, "client -uapp -p" SECRET,
             "DSN=app/" SECRET "@host", "sqlite:scott/" SECRET "@host", "sqlite://app:" SECRET "@host/db",
             "app/" SECRET "@other://host", "generic:app/" SECRET "@host", "Driver=None;Pasword=" SECRET);
         *name; name++)
        assert_keeps_secret(all_output(dpr(FAILED, "sql", *name, "SELECT 1")));
    for (const char *const *option =
             WORDS("-p" SECRET, "-Uapp%" SECRET, "--password" SECRET, "--pwd=" SECRET);
         *option; option++) {
        assert_keeps_secret(all_output(dpr(MALFORMED, "status", *option)));
        assert_keeps_secret(all_output(dpr(MALFORMED, *option)));
    }
    assert_keeps_secret(all_output(dpr(MALFORMED, "-p", SECRET, "status")));
    assert_keeps_secret(all_output(dpr(MALFORMED, "--password", SECRET, "status")));
    dpr(DONE, "copy", source->name, "app/me@home.db");
}

SCENARIO(a_password_in_a_script_stays_secret, POSTGRESQL, NONE)
{
    const char *login = text("SET SERVER ALL TO DB \"postgresql://%s\" ID guarded PASSWORD", place(source));
    create_items(source, 1);
    const char *script = text("%s \"" SECRET "\"; CREATE REGISTRATION (item) DIFFERENTIAL REFRESH;"
                              "CREATE SUBSCRIPTION SET SETNAME S APPLYQUAL Q;",
                              login);
    assert_keeps_secret(all_output(dpr_with_input(DONE, script, "run", "-", "--dry-run")));
    assert_keeps_secret(all_output(dpr_with_input(DONE, script, "run", "-")));
    assert_keeps_secret(everything());
    const char *const *mistakes = WORDS(
        text("%s Xyzzy plugh;", login), text("%s '" SECRET "';", login), text("%s \"" SECRET ";", login),
        text("%sS " SECRET ";", login), "ADDDPRREG item SRCSVR(postgresql://u:Xyzzy,plugh@h/d)",
        "ADDDPRREG item SRCSVR(a) 'postgresql://u:" SECRET "@h/d'", "DCL &P *CHAR 5 '" SECRET "'");
    for (; *mistakes; mistakes++)
        assert_keeps_secret(all_output(dpr_with_input(MALFORMED, *mistakes, "run", "-")));
}

SCENARIO(a_password_that_was_edited_into_a_set_goes_no_further, POSTGRESQL, SQLITE)
{
    create_items(source, 1);
    replicate();
    sql(target, text("UPDATE ibmsnap_subs_set SET source_server = 'postgresql://guarded:" SECRET "@%s'",
                     place(source)));
    sql(source, "DELETE FROM item");
    cycle();
    assert_keeps_secret(query(target, "SELECT * FROM ibmsnap_applytrail"));
    assert_keeps_secret(all_output(dpr(DONE, "export", target->name)));
    assert_keeps_secret(all_output(dpr(DONE, "set", "list", "--control", target->name)));
}
