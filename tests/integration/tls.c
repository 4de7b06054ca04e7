/* TLS settings in each form of a server's name, against servers that have certificates of their own. */
#include "tests/support/scenario.h"
#include "tests/support/server_script.h"

#include <stdlib.h>

#define KEY_PASSWORD "Open-sesame-7"

/* The server's is for 127.0.0.1 alone. Its user must be able to read it. */
static const char certifying[] =
    "set -e; new='openssl req -x509 -days 2 -newkey ec -pkeyopt ec_paramgen_curve:P-256'\n"
    "signed='-CA ca.pem -CAkey ca.key -addext basicConstraints=CA:FALSE'\n"
    "$new -nodes -subj /CN=ours -keyout ca.key -out ca.pem\n"
    "$new -nodes -subj /CN=theirs -keyout other.key -out other.pem\n"
    "$new -nodes -subj /CN=127.0.0.1 $signed -addext subjectAltName=IP:127.0.0.1 -keyout server.key -out "
    "server.pem\n"
    "$new -subj /CN=visitor $signed -passout pass:" KEY_PASSWORD " -keyout client.key -out client.pem\n"
    "chmod 600 client.key; chmod 644 server.* ca.pem; chmod 711 . ..";

static void make_certificates(void)
{
    finish(start_program(WORDS("/bin/sh", "-c", certifying), ""), DONE);
}

static void assert_answers(const char *server, const char *select, const char *expected)
{
    assert_string_equal(dpr(DONE, "sql", server, select)->out, expected);
}

static void assert_refuses(const char *server, const char *cause)
{
    const char *said = dpr(FAILED, "sql", server, "SELECT 1")->err;
    assert_mentions(said, cause);
    assert_omits(said, KEY_PASSWORD);
}

/* ---- PostgreSQL ---- */

typedef enum {
    AS_URL,
    AS_STRING,
    AS_STRING_WITH_PQOPT,
    AS_DSN,
    AS_DSN_WITH_PQOPT,
    FORMS
} Form;

static const char is_encrypted[] = "SELECT ssl::int FROM pg_stat_ssl WHERE pid = pg_backend_pid()";

/* `settings` has blanks between them. */
static const char *spell(Form form, const char *user, const char *host, const char *settings)
{
    static int dsns;
    const bool in_pqopt = form == AS_STRING_WITH_PQOPT || form == AS_DSN_WITH_PQOPT;
    char *joined = text(form == AS_STRING_WITH_PQOPT ? "pqopt={%s}" : in_pqopt ? "pqopt=%s" : "%s", settings);
    for (char *c = joined; !in_pqopt && (c = strchr(c, ' '));)
        *c = form == AS_URL ? '&' : ';';
    if (form == AS_URL)
        return text("postgresql://%s@%s:%s/origin?%s", user, host, postgresql_port(), joined);
    const Db db = {.attributes =
                       text("Driver=PostgreSQL Unicode;Servername=%s;Port=%s;Database=origin;Username=%s",
                            host, postgresql_port(), user)};
    return form < AS_DSN ? text("%s;%s", db.attributes, joined) : add_dsn(&db, text("D%d", ++dsns), joined);
}

static const char *as_app(Form form, const char *settings)
{
    return spell(form, "app", "127.0.0.1", settings);
}

static void switch_tls(bool on)
{
    Db *admin = connect_as(source, "postgres");
    sql(admin, on ? "ALTER SYSTEM SET ssl = on" : "ALTER SYSTEM SET ssl = off");
    sql(admin, "SELECT pg_reload_conf()");
    eventually(yields(admin, "SHOW ssl", on ? "on" : "off"));
}

/* The role visitor then gets in by its certificate alone. */
static void give_server_certificates(void)
{
    Db *admin = connect_as(source, "postgres");
    make_certificates();
    sql(admin, text("COPY (VALUES ('hostssl all visitor 127.0.0.1/32 cert'), ('host all visitor all reject'),"
                    " ('host all all 127.0.0.1/32 trust')) TO PROGRAM 'cat >pg_hba.conf && umask 077 &&"
                    " cat %s >server.key && cat %s >server.crt && cat %s >ca.crt'",
                    scratch("server.key"), scratch("server.pem"), scratch("ca.pem")));
    sql(admin, "ALTER SYSTEM SET ssl_ca_file = 'ca.crt'");
    switch_tls(false);
}

static void assert_needs_tls(Form form)
{
    assert_answers(as_app(form, "sslmode=prefer"), is_encrypted, "0\n");
    assert_refuses(as_app(form, "sslmode=require"), "does not support SSL");
    assert_refuses(as_app(form, "sslmode=Require"), "cannot connect");
    assert_refuses(as_app(form, "sslmode=on"), "cannot connect");
    assert_refuses(as_app(form, "ssl=true"), form == AS_URL ? "does not support SSL" : "\"ssl\"");
    assert_refuses(as_app(form, "ssl=yes"), "\"ssl\"");
    set_env("PGSSLMODE", "require");
    assert_refuses(as_app(form, ""), "does not support SSL");
    set_env("PGSSLMODE", NULL);
}

static void assert_checks_server(Form form)
{
    const char *checking = "sslmode=verify-full sslrootcert=ca.pem";
    assert_answers(as_app(form, checking), is_encrypted, "1\n");
    assert_answers(as_app(form, ""), is_encrypted, "1\n");
    assert_answers(as_app(form, "sslmode=disable"), is_encrypted, "0\n");
    assert_refuses(as_app(form, "sslmode=verify-full sslrootcert=other.pem"), "certificate verify failed");
    assert_refuses(spell(form, "app", "localhost", checking), "does not match host name");
    assert_refuses(as_app(form, "sslmode=require sslrootcert=missing.pem"), "DPR0112");
    assert_answers(as_app(form, "ssl_max_protocol_version=TLSv1.2"),
                   "SELECT version FROM pg_stat_ssl WHERE pid = pg_backend_pid()", "TLSv1.2\n");
}

static void assert_shows_certificate(Form form)
{
    assert_answers(
        spell(form, "visitor", "127.0.0.1", "sslcert=client.pem sslkey=client.key sslpassword=" KEY_PASSWORD),
        "SELECT client_dn FROM pg_stat_ssl WHERE pid = pg_backend_pid()", "/CN=visitor\n");
    assert_refuses(spell(form, "visitor", "127.0.0.1", "sslmode=require"), "valid client certificate");
}

SCENARIO(postgresql_honours_tls_settings_in_every_form, POSTGRESQL, NONE)
{
    /* The other forms go through ODBC in any case. */
    const char *transport = getenv("DPR_TRANSPORT");
    const Form end = transport && strcmp(transport, "native") == 0 ? AS_STRING : FORMS;
    give_server_certificates();
    for (Form form = AS_URL; form < end; form++)
        assert_needs_tls(form);
    switch_tls(true);
    for (Form form = AS_URL; form < end; form++) {
        assert_checks_server(form);
        assert_shows_certificate(form);
    }
}

SCENARIO(a_stored_name_keeps_its_tls_settings, POSTGRESQL, SQLITE)
{
    const char *settings = "sslmode=verify-full sslrootcert=ca.pem sslpassword=" KEY_PASSWORD;
    give_server_certificates();
    switch_tls(true);
    create_items(source, 2);
    dpr(DONE, "replicate", as_app(AS_URL, settings), target->name, "--name", "A", "--once");
    dpr(DONE, "replicate", as_app(AS_STRING_WITH_PQOPT, settings), target->name, "item=twin", "--name", "B",
        "--once");
    assert_omits(everything(), KEY_PASSWORD);
    switch_tls(false);
    for (const char *const *qualifier = WORDS("A", "B"); *qualifier; qualifier++)
        assert_mentions(dpr(FAILED, "apply", *qualifier, "--control", target->name, "--once")->err,
                        "does not support SSL");
}

SCENARIO(the_mode_of_a_service_file_is_not_overridden, POSTGRESQL, NONE)
{
    switch_tls(false);
    append_file("../home/.pg_service.conf", "[hq]\nsslmode=require\n");
    assert_refuses(as_app(AS_URL, "service=hq"), "cannot connect");
}

/* ---- MariaDB ---- */

static void stop_server_script(void *server_script)
{
    server_script_stop(server_script);
}

SCENARIO(mariadb_never_goes_on_without_tls, MARIADB, NONE)
{
    make_certificates();
    const char *const *settings =
        WORDS("forcetls=1", "sslca=ca.pem", "sslverify=1", "tlsversion=TLSv1.3", "sslmode=require",
              "ssl=true", "useSSL=1", "sslverify=true", "tlsversion=1.3", "sslca=missing.pem");
    for (; *settings; settings++) {
        const char *cause = mentions(*settings, "sslverify=1") || mentions(*settings, "ca.pem")
                                ? "cannot connect"
                                : "DPR0112";
        assert_refuses(text("%s?%s", source->name, *settings), cause);
    }
    assert_refuses(text("%s;ForceTLS=1", source->attributes), "DPR0112");
    assert_refuses(add_dsn(source, "SALES", "SSLMODE=REQUIRED"), "DPR0112");
    assert_answers(text("%s?forcetls=0&sslverify=0", source->name), "SELECT 1", "1\n");
}

SCENARIO(mariadb_checks_its_server, SQLITE, NONE)
{
    ServerScript *server_script = allocate(sizeof *server_script);
    make_certificates();
    at_end(stop_server_script, server_script);
    assert_true(server_script_start(server_script, WORDS(project_file("tests/support/mariadb.sh"),
                                                         text("--ssl-ca=%s", scratch("ca.pem")),
                                                         text("--ssl-cert=%s", scratch("server.pem")),
                                                         text("--ssl-key=%s", scratch("server.key")))));
    const char *url = text("mariadb://root@127.0.0.1:%s/mysql", server_script->port);
    const char *version = "SHOW SESSION STATUS LIKE 'Ssl_version'";
    assert_answers(text("%s?sslca=ca.pem&sslverify=1&tlsversion=TLSv1.2", url), version,
                   "Ssl_version\tTLSv1.2\n");
    assert_answers(text("%s?forcetls=1", url), version, "Ssl_version\tTLSv1.3\n");
    assert_refuses(text("%s?sslca=other.pem&sslverify=1", url), "TLS/SSL error");
    assert_refuses(text("%s?sslca=other.pem", url), "TLS/SSL error");
    assert_refuses(text("%s?sslverify=1", url), "TLS/SSL error");
    assert_refuses(text("%s?sslca=ca.pem&sslverify=1&sslcrl=server.key", url), "TLS/SSL error");
    assert_refuses(text("%s?tlspeerfp=0123456789012345678901234567890123456789", url), "TLS/SSL error");
    assert_refuses(text("mariadb://root@127.1:%s/mysql?sslca=ca.pem&sslverify=1", server_script->port),
                   "TLS/SSL error");

    dpr(DONE, "sql", url,
        "CREATE USER visitor REQUIRE SUBJECT '/CN=visitor'; GRANT SELECT ON mysql.* TO visitor");
    url = text("mariadb://visitor@127.0.0.1:%s/mysql?sslca=ca.pem", server_script->port);
    assert_answers(text("%s&sslcert=client.pem&sslkey=client.key&tlskeypwd=" KEY_PASSWORD, url), "SELECT 1",
                   "1\n");
    assert_refuses(url, "Access denied");
}
