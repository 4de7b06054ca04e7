/* Which transport a server's name leads to, and what only the native ones do. Other programs run over both.
 */
#include "tests/support/scenario.h"

#include <stdlib.h>
#include <unistd.h>

#if defined(HAVE_LIBPQ) && defined(HAVE_LIBSQLITE3)

static void use(const char *transport)
{
    set_env("DPR_TRANSPORT", transport);
}

static void assert_needs_a_driver(const char *server)
{
    assert_mentions(dpr(FAILED, "sql", server, "SELECT 7")->err, "DPR0102");
}

static void assert_needs_no_driver(const char *server)
{
    assert_string_equal(dpr(DONE, "sql", server, "SELECT 7")->out, "7\n");
}

/* With no driver installed, only a native transport can answer. */
SCENARIO(a_url_or_a_file_is_native_unless_that_is_turned_off, NOT_MARIADB, NONE)
{
    const char *dsn = add_dsn(source, "SALES", "");
    assert_int_equal(truncate(scratch("../home/odbcinst.ini"), 0), 0);
    const char *of_this_run = getenv("DPR_TRANSPORT");
    assert_non_null(of_this_run);
    (mentions(of_this_run, "odbc") ? assert_needs_a_driver : assert_needs_no_driver)(source->name);

    use("odbc");
    assert_needs_a_driver(source->name);
    use("fast");
    assert_mentions(dpr(FAILED, "sql", source->name, "SELECT 7")->err, "DPR1301", "fast");
    use(NULL);
    assert_needs_no_driver(source->name);
    assert_needs_a_driver(dsn);
    assert_needs_a_driver(source->attributes);
    assert_needs_a_driver(text("generic:%s", source->name));
}

static void assert_same_answer(int status, const char *server, const char *statement)
{
    use("odbc");
    const Process *expected = dpr(status, "sql", server, statement);
    use("native");
    const Process *found = dpr(status, "sql", server, statement);
    assert_string_equal(found->out, expected->out);
    assert_string_equal(found->err, expected->err);
}

SCENARIO(both_transports_use_the_same_words, NOT_MARIADB, NONE)
{
    sql(source, "CREATE TABLE crate (id integer PRIMARY KEY, size integer CHECK (size IN (19)));"
                "CREATE TABLE jar (crate integer REFERENCES crate DEFERRABLE INITIALLY DEFERRED);"
                "INSERT INTO crate VALUES (1, 19)");
    for (const char *const *statement =
             WORDS("INSERT INTO crate VALUES (1, 19)", "INSERT INTO crate VALUES (2, 3)",
                   "BEGIN; INSERT INTO jar VALUES (5); COMMIT", "SELECT * FROM absent",
                   "SELECT sise FROM crate", "SELEKT");
         *statement; statement++)
        assert_same_answer(FAILED, source->name, *statement);
    assert_same_answer(DONE, source->name,
                       "UPDATE crate SET size = 19; SELECT id = 1, 0.5, NULL, 'a\\b' FROM crate");

    append_file(scratch("words.db"),
                "These words are more than enough for SQLite to see that they are no database.");
    assert_same_answer(
        FAILED, source->engine == &sqlite_engine ? "words.db" : text("%s_absent", source->name), "SELECT 1");
}

SCENARIO(a_signal_cancels_a_statement_at_the_server, POSTGRESQL, POSTGRESQL)
{
    const char *waiting = "SELECT count(*) FROM pg_locks WHERE NOT granted";
    use("native");
    create_items(source, 4);
    create_items(target, 0);
    sql(connect_as(target, NULL), "BEGIN; LOCK TABLE item IN SHARE MODE");
    Process *copying = dpr_in_background("copy", source->name, target->name);
    while_running(copying, yields(target, waiting, "1"));
    assert_mentions(stop_with(copying, SIGTERM, FAILED)->err, "interrupted", "was rolled back");
    assert_rows(target, waiting, "0");
}

SCENARIO(a_signal_breaks_off_a_statement_on_a_file, SQLITE, NONE)
{
    use("native");
    create_items(source, 4);
    const char *script =
        "BEGIN; DELETE FROM item; INSERT INTO item (id) WITH RECURSIVE endless (n) AS"
        " (SELECT 1 UNION ALL SELECT 1 FROM endless) SELECT n FROM endless WHERE n = 0; COMMIT";
    Process *writing = dpr_in_background("sql", source->name, script);
    while_running(writing, file_exists(text("%s-journal", source->location)));
    assert_mentions(stop_with(writing, SIGTERM, FAILED)->err, "interrupted", "was rolled back");
    assert_rows(source, "SELECT count(*) FROM item", "4");
}

SCENARIO(a_path_may_hold_what_the_driver_would_cut, SQLITE, NONE)
{
    use("native");
    create_items(source, 4);
    dpr(DONE, "copy", source->name, "./a;b?mode=ro.db");
    assert_string_equal(list_files(), "a;b?mode=ro.db;origin.db;");
}

/* A batch has three rows here, so one statement for all of them shows that they were not decoded. */
SCENARIO(rows_are_relayed_and_a_refused_one_is_still_named, POSTGRESQL, POSTGRESQL)
{
    use("native");
    create_items(source, 10);
    sql(target, "CREATE TABLE item (id integer PRIMARY KEY CONSTRAINT lucky CHECK (id <> 7), label text,"
                " at timestamptz DEFAULT statement_timestamp(), how text DEFAULT left(current_query(), 4))");
    assert_mentions(dpr(FAILED, "copy", source->name, target->name)->err, "table item", "row id=7", "lucky");
    sql(target, "ALTER TABLE item DROP CONSTRAINT lucky");
    copy_with("item");
    assert_rows(target, "SELECT count(*), count(DISTINCT at), min(how) FROM item", "10|1|COPY");
}

SCENARIO(a_large_relay_takes_several_statements, POSTGRESQL, POSTGRESQL)
{
    use("native");
    sql(source, "CREATE TABLE plain AS SELECT n, repeat(md5(n::text), 32768) AS body FROM generate_series(1, "
                "34) AS n;"
                "CREATE TABLE other AS SELECT *, ARRAY[n] AS list FROM plain");
    copy_with(NULL);
    for (const char *const *table = WORDS("plain", "other"); *table; table++) {
        const char *summary = text("SELECT n, length(body), right(body, 9) FROM %s", *table);
        assert_same_rows(source, summary, target, summary);
        assert_rows(target, text("SELECT count(DISTINCT cmin::text) FROM %s", *table), "2");
    }
}

SCENARIO(a_stream_without_end_is_left_at_the_first_refusal, POSTGRESQL, SQLITE)
{
    use("native");
    sql(source, "CREATE VIEW endless AS SELECT generate_series(1, 9000000000000) AS id");
    sql(target, "CREATE TABLE endless (id integer CHECK (id < 5))");
    assert_mentions(dpr(FAILED, "copy", source->name, target->name, "endless")->err, "id=5", "CHECK");
}

/* One batch for each row, so that a value without a binary form takes no other with it. */
SCENARIO(binary_and_text_rows_are_what_the_server_would_parse, SQLITE, POSTGRESQL)
{
    static const char *const values[][3] = {
        {"0", "1999-12-31 23:59:59.999999", "00:00:00"},
        {"-0.00001", "2000-01-01 00:00:00", "24:00:00"},
        {"10000", "0001-01-01 00:00:00 BC", "12:34:56.5"},
        {"9999.99990", "294276-12-31 23:59:59", "00:00:00.000001"},
        {"-12345678901234567890.12345", "1970-01-01 00:00:00.5", "23:59:59"},
        {"100000000.00000000", "infinity", "01:02:03"},
        {"NaN", "2031-04-05 06:07:08", "01:02:03"},
    };
    use("native");
    set_env("DPR_BATCH_ROWS", "1");
    sql(source, "CREATE TABLE edge (id integer PRIMARY KEY, n DECIMAL_TEXT, at TIMESTAMP, t TIME)");
    for (size_t i = 0; i < LENGTH(values); i++)
        sql(source, text("INSERT INTO edge VALUES (%zu, '%s', '%s', '%s')", i, values[i][0], values[i][1],
                         values[i][2]));
    copy_with(NULL);
    for (size_t i = 0; i < LENGTH(values); i++)
        assert_rows(
            target, text("SELECT n::text, at, t, pg_typeof(n), pg_typeof(at) FROM edge WHERE id = %zu", i),
            text("%s|%s|%s|numeric|timestamp without time zone", values[i][0], values[i][1], values[i][2]));
}

#else

SCENARIO(an_unknown_transport_is_refused, SQLITE, NONE)
{
    set_env("DPR_TRANSPORT", "fast");
    assert_mentions(dpr(FAILED, "sql", source->name, "SELECT 7")->err, "DPR1301", "fast");
}

#endif
