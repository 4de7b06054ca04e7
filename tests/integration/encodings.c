/* PostgreSQL databases that are not in UTF-8. Stored text is read as hexadecimal, past any conversion. */
#include "tests/support/scenario.h"

#include <stdlib.h>

#define NOTES "CREATE TABLE note (id integer PRIMARY KEY, body text)"

static void create_in(Db *db, const char *encoding)
{
    Db server = *db;
    server.location = "postgres";
    Db *admin = connect_as(&server, "postgres");
    db->engine->disconnect(db);
    sql(admin, text("DROP DATABASE %s WITH (FORCE)", db->location));
    sql(admin, text("CREATE DATABASE %s OWNER app TEMPLATE template0 ENCODING '%s'%s", db->location, encoding,
                    postgresql_version() >= 15 ? " STRATEGY FILE_COPY" : ""));
}

static void recreate(Db *db, const char *encoding)
{
    create_in(db, encoding);
    assert_null(db->engine->connect(db, NULL));
}

static const char *stored(const char *sql_text)
{
    return text("encode(convert_to((%s)::text, getdatabaseencoding()), 'hex')", sql_text);
}

static void assert_same_bytes(const char *table)
{
    const char *select = text("SELECT %s FROM %s AS t", stored("t"), table);
    assert_same_rows(source, select, target, select);
}

static void verify_is_equal(void)
{
    dpr(DONE, "verify", "--qual", "Q", "--control", target->name);
}

static const struct {
    const char *encoding;
    const char *odd;     /* has no Unicode form, or one that converts back to other bytes */
    const char *nearest; /* what a cast to text makes of it */
} oddities[] = {
    {"SQL_ASCII", "\\351", "\uFFFD"},
    {"WIN1252", "\\201", "\uFFFD"},
    {"EUC_JP", "\\255\\360", "≒"},
    {"EUC_TW", "\\216\\241\\304\\241", "一"},
};

SCENARIO(whatever_an_encoding_holds_arrives_in_the_same_encoding, POSTGRESQL, POSTGRESQL)
{
    for (size_t i = 0; i < LENGTH(oddities); i++) {
        const char *odd = text("E'a%s\\\\\"'", oddities[i].odd);
        recreate(source, oddities[i].encoding);
        recreate(target, oddities[i].encoding);
        sql(source, text("CREATE TYPE mark AS ENUM ('plain', %s);"
                         "CREATE TABLE note (code varchar(9) PRIMARY KEY, body text DEFAULT %s, tags text[],"
                         " document jsonb, mark mark); CREATE TABLE hit (body text)",
                         odd, odd));
        const char *insert =
            text("INSERT INTO note SELECT v || count(code), v, ARRAY[v], to_jsonb(v), v::mark"
                 " FROM (SELECT %s AS v) AS odd LEFT JOIN note ON true GROUP BY v;"
                 "INSERT INTO hit VALUES (%s), (%s)",
                 odd, odd, odd);
        sql(source, insert);
        replicate_with(NULL);
        sql(source, insert);
        sql(source, "UPDATE note SET body = body || body; DELETE FROM hit WHERE ctid = '(0,1)'");
        apply_once(DONE);
        assert_int_equal(refreshes(), 1);
        assert_same_bytes("note");
        assert_same_bytes("hit");
        verify_is_equal();

        sql(target, "UPDATE note SET body = 'a?'");
        dpr(FOUND, "verify", "--qual", "Q", "--control", target->name);
        request_refresh();
        apply_once(DONE);
        assert_same_bytes("note");
        sql(target, "INSERT INTO note (code) VALUES ('own')");
        assert_rows(target, text("SELECT body = %s FROM note WHERE code = 'own'", odd), "1");
    }
}

static const char *psql(const Db *db, const char *statements)
{
    return finish(start_program(WORDS(postgresql_program("psql"), "-XqAtc", statements, db->name), ""), DONE)
        ->out;
}

/* No client that speaks UTF-8 can connect to such a database, and psqlODBC is one. */
SCENARIO(mule_internal_has_no_unicode_form, POSTGRESQL, POSTGRESQL)
{
    create_in(source, "MULE_INTERNAL");
    const char *transport = getenv("DPR_TRANSPORT");
    if (transport && strcmp(transport, "odbc") == 0) {
        assert_mentions(dpr(FAILED, "copy", source->name, target->name)->err, "MULE_INTERNAL");
        return;
    }
    psql(source, NOTES "; INSERT INTO note VALUES (1, E'caf\\201\\351')");
    assert_mentions(dpr(FAILED, "copy", source->name, target->name)->err, "column body, row id=1");
    create_in(target, "MULE_INTERNAL");
    copy_with(NULL);
    assert_string_equal(psql(target, text("SELECT %s FROM note", stored("body"))), "63616681e9\n");
}

SCENARIO(text_without_an_exact_unicode_form_is_refused_by_row, POSTGRESQL, ANY)
{
    for (size_t i = 0; i < LENGTH(oddities); i++) {
        recreate(source, oddities[i].encoding);
        sql(source, text(NOTES "; INSERT INTO note VALUES (1, 'fine'), (2, E'caf%s')", oddities[i].odd));
        assert_mentions(dpr(FAILED, "copy", source->name, target->name)->err,
                        "table note, column body, row id=2", oddities[i].encoding, "--cast note.body=text");
        assert_mentions(dpr(FOUND, "copy", source->name, target->name, "--check")->out, "body", "id=2");

        copy_with("--cast", "note.body=text");
        assert_rows(target, "SELECT body FROM note WHERE id = 2", text("caf%s", oddities[i].nearest));
        dpr(DONE, "verify", source->name, target->name, "--cast", "note.body=text");
        dpr(FOUND, "verify", source->name, target->name);
        sql(target, "DROP TABLE note");
    }
}

SCENARIO(a_captured_value_without_a_unicode_form_stops_or_is_skipped, POSTGRESQL, ANY)
{
    recreate(source, "SQL_ASCII");
    sql(source, NOTES "; INSERT INTO note VALUES (1, 'café')");
    replicate();
    sql(source, "INSERT INTO note VALUES (2, E'caf\\351'), (3, 'fine')");
    assert_mentions(cycle_stops()->err, "table note, column body, row id=2", "caf\\xe9");
    replicate_with("--skip-bad-rows");
    assert_rows(target, "SELECT id FROM note ORDER BY id", "1;3");

    copy_with("note=raw", "--cast", "note.body=bytes");
    assert_rows(target, "SELECT body FROM raw WHERE id = 2", "<x636166e9>");
}

SCENARIO(a_character_that_the_target_would_change_is_refused_by_row, ANY, POSTGRESQL)
{
    static const struct {
        const char *encoding;
        const char *held;
        const char *lacking;
    } cases[] = {{"EUC_JP", "馬é￤", "¦"}, {"LATIN1", "éÿ", "€"}, {"EUC_JIS_2004", "か゚𠀋", "🦉"}};
    sql(source, NOTES);
    for (size_t i = 0; i < LENGTH(cases); i++) {
        recreate(target, cases[i].encoding);
        sql(source, text("DELETE FROM note; INSERT INTO note VALUES (1, '%s'), (2, 'a%s')", cases[i].held,
                         cases[i].lacking));
        assert_mentions(refused("copy", source->name, target->name)->err, "table note, column body, row id=2",
                        cases[i].encoding, "--cast note.body=text");
        assert_mentions(dpr(FOUND, "copy", source->name, target->name, "--check")->out, "body", "id=2");
        copy_with("--cast", "note.body=text");
        assert_rows(target, "SELECT body FROM note ORDER BY id", text("%s;a?", cases[i].held));
        dpr(DONE, "verify", source->name, target->name, "--cast", "note.body=text");
        dpr(FOUND, "verify", source->name, target->name);
    }
}

SCENARIO(control_tables_record_a_value_that_their_encoding_lacks, ANY, POSTGRESQL)
{
    recreate(target, "LATIN1");
    sql(source,
        "CREATE TABLE note (code varchar(9) PRIMARY KEY, body text); INSERT INTO note VALUES ('é', 'ÿ')");
    replicate();
    sql(source, "INSERT INTO note VALUES ('€', 'ü'), ('ß', 'ö')");
    assert_mentions(cycle_stops()->err, "table note, column code, row code='€'");
    assert_mentions(query(target, "SELECT last_error FROM asn.ibmsnap_subs_set"), "\\u20AC");
    replicate_with("--skip-bad-rows");
    assert_rows(target, "SELECT code FROM note ORDER BY code", "ß;é");
    assert_mentions(query(target, "SELECT row_image FROM asn.ibmsnap_skipped"), "\"\\u20AC\"", "ü");

    sql(source, "UPDATE note SET code = 'E' WHERE code = '€'");
    cycle();
}

SCENARIO(no_other_way_into_a_database_substitutes, POSTGRESQL, POSTGRESQL)
{
    recreate(target, "EUC_JP");
    sql(source,
        "CREATE TABLE list (id integer PRIMARY KEY, tags text[]); INSERT INTO list VALUES (1, '{¦}');"
        "CREATE TABLE page (id integer PRIMARY KEY, body json); INSERT INTO page VALUES (1, '\"\\u00a6\"');"
        "CREATE TABLE preset (body text DEFAULT '¦')");
    sql(target, "CREATE TABLE page (id integer PRIMARY KEY, body jsonb)");
    assert_mentions(refused("copy", source->name, target->name, "list")->err, "column tags, row id=1");
    assert_mentions(refused("copy", source->name, target->name, "page")->err, "column body, row id=1");
    assert_mentions(refused("copy", source->name, target->name, "preset")->err, "preset", "EUC_JP", "U+00A6");
    assert_mentions(refused("sql", target->name, "INSERT INTO page VALUES (1, '\"¦\"')")->err, "EUC_JP");
}

SCENARIO(names_and_messages_are_converted, POSTGRESQL, POSTGRESQL)
{
    recreate(source, "LATIN1");
    recreate(target, "EUC_JP");
    sql(source, "CREATE TABLE café (clé text PRIMARY KEY, thé text); INSERT INTO café VALUES ('é''?', 'ü')");
    replicate();
    sql(source, "INSERT INTO café VALUES ('à', 'ß'); UPDATE café SET thé = 'ñ' || thé");
    cycle();
    assert_mentions(dpr(DONE, "sql", target->name, "SELECT thé FROM café WHERE clé = 'à'")->out, "ñß");
    copy_with("--query", "SELECT thé AS hé FROM café", "--as", "été");
    assert_rows(target, "SELECT min(hé) FROM été", "ñß");
    assert_mentions(refused("sql", target->name, "INSERT INTO café VALUES ('à')")->err, "café_pkey", "=(à)");
    dpr(DONE, "sql", source->name, "SET client_encoding = 'UTF8'; INSERT INTO café VALUES ('Ã©')");
    assert_rows(source, "SELECT count(*) FROM café WHERE clé = 'Ã©'", "1");

    recreate(target, "UTF8");
    copy();
}

SCENARIO(sql_ascii_counts_lengths_in_bytes, POSTGRESQL, POSTGRESQL)
{
    recreate(target, "SQL_ASCII");
    sql(source, "CREATE TABLE word (id integer PRIMARY KEY, padded char(4), short varchar(4));"
                "INSERT INTO word VALUES (1, 'é', 'éé')");
    copy_with(NULL);
    dpr(DONE, "verify", source->name, target->name);
    sql(source, "INSERT INTO word VALUES (2, NULL, 'éé ')");
    assert_mentions(refused("copy", source->name, target->name, "--upsert")->err, "column short, row id=2");
}

SCENARIO(a_generated_column_keeps_its_values_in_another_encoding, POSTGRESQL, POSTGRESQL)
{
    recreate(source, "LATIN1");
    sql(source, "CREATE TABLE word (body text, size integer GENERATED ALWAYS AS (octet_length(body)) STORED);"
                "INSERT INTO word VALUES ('é')");
    assert_mentions(all_output(copy()), "octet_length(body)", "encoding");
}
