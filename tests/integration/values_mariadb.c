/* MariaDB's own types, and what its driver and its DDL would do to a load. */
#include "tests/support/scenario.h"

/* By a load and then by capture, with a twin that has no key. */
static void send(const char *columns, const char *rows)
{
    sql(source, text("CREATE TABLE sample (id int PRIMARY KEY, %s); INSERT INTO sample VALUES %s;"
                     "CREATE TABLE keyless (id int, %s); INSERT INTO keyless VALUES %s",
                     columns, rows, columns, rows));
    replicate_with(NULL);
    const char *loaded = query(target, "SELECT * FROM sample ORDER BY id");
    sql(source, text("UPDATE sample SET id = id + 100; INSERT INTO sample VALUES %s;"
                     "UPDATE keyless SET id = id + 100; INSERT INTO keyless VALUES %s",
                     rows, rows));
    apply_once(DONE);
    assert_int_equal(refreshes(), 1);
    assert_rows(target, "SELECT * FROM sample WHERE id < 100 ORDER BY id", loaded);
    assert_same_rows(target, "SELECT * FROM sample", target, "SELECT * FROM keyless");
    dpr(DONE, "verify", source->name, target->name);
}

static void assert_arrived(const char *select_list, const char *expected)
{
    assert_rows(target, text("SELECT %s FROM sample WHERE id < 100 ORDER BY id", select_list), expected);
}

SCENARIO(mariadbs_own_types_arrive_exactly, MARIADB, ANY)
{
    send("t tinyint(1), u bigint unsigned, z int(6) zerofill, b bit(9), y year, f float, d double(9,3),"
         " e enum('a\\b', '2', '1'), s set('x', 'y'), l varchar(9) CHARACTER SET latin1, c char(4), n "
         "binary(2),"
         " j json, i uuid, a inet6, w TIMESTAMP(3) NULL",
         "(1, 7, 18446744073709551615, 42, 257, 2155, 16777215, 0.125, 'a\\b', 'x,y', 'é', 'ab', x'0100', "
         "'{\"k\":  1}',"
         " 'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11', '::1', '2031-10-26 02:30:00.5'),"
         "(2, -3, 0, 0, 1, 0, 16777214, -1.5, '1', '', 'É ', '', x'0000', NULL, NULL, NULL, NULL)");
    assert_arrived("t, u, z + 0, b + 0, y + 0, CAST(f + 0 AS bigint), d, e, s, l, c, n, j, i, a, w",
                   "7|18446744073709551615|42|257|2155|16777215|0.125|a\\b|x,y|é|ab|<x0100>|{\"k\":  1}|"
                   "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11|::1|2031-10-26 02:30:00.5+00:00;"
                   "-3|0|0|1|0|16777214|-1.5|1||É ||<x0000>|<null>|<null>|<null>|<null>");
    sql(target, "UPDATE sample SET f = 16777214 WHERE id = 1");
    dpr(FOUND, "verify", source->name, target->name);
}

#define ODD_TIMES                                                                                            \
    "(1, '0000-00-00', '0000-00-00 00:00:00', '-30:15:00'), (2, '2031-07-00', '2031-00-00 01:02:03.5', "     \
    "'120:00:00')"

SCENARIO(zero_dates_and_long_times_are_kept, MARIADB, SQLITE | MARIADB)
{
    send("d date NOT NULL, s datetime(1), t TIME", ODD_TIMES);
    assert_same_tables(source, target);
}

/* The server would take most of these without an error, and keep something else. */
SCENARIO(what_mariadb_would_alter_is_refused, POSTGRESQL, MARIADB)
{
    static const char *const cases[][3] = {
        {"numeric", "decimal(9,2)", "1.125"},
        {"numeric", "decimal(9,2)", "'NaN'"},
        {"float8", "double", "'Infinity'"},
        {"float8", "double", "'-0'"},
        {"float8", "double(9,2)", "0.125"},
        {"float8", "float", "0.1"},
        {"integer", "year", "69"},
        {"integer", "tinyint", "128"},
        {"integer", "int unsigned", "-1"},
        {"integer", "bit(2)", "4"},
        {"text", "varchar(3)", "'abc  '"},
        {"text", "char(5)", "'abc '"},
        {"text", "tinytext", "repeat(' ', 256)"},
        {"text", "enum('a', 'b')", "'2'"},
        {"text", "enum('a') COLLATE utf8mb4_general_ci", "'A'"},
        {"text", "set('a', 'b')", "'b,a'"},
        {"text", "varchar(3) CHARACTER SET utf8mb3", "'🐎'"},
        {"text", "varchar(3) CHARACTER SET latin1", "'馬'"},
        {"bytea", "binary(3)", "'\\x01'"},
        {"timestamp", "datetime", "'2031-01-02 03:04:05.75'"},
        {"date", "date", "'0044-03-15 BC'"},
        {"timestamptz", "TIMESTAMP NULL", "'1950-01-01 00:00+00'"},
    };
    for (size_t i = 0; i < LENGTH(cases); i++) {
        const char *table = text("parcel%zu", i);
        sql(source, text("CREATE TABLE %s (id integer PRIMARY KEY, payload %s); INSERT INTO %s VALUES (1, "
                         "NULL), (4711, %s)",
                         table, cases[i][0], table, cases[i][2]));
        sql(target, text("CREATE TABLE %s (id int PRIMARY KEY, payload %s)", table, cases[i][1]));
        assert_mentions(dpr(FAILED, "copy", source->name, target->name, table)->err, table, "payload",
                        "4711");
    }
    assert_string_equal(user_rows(target), "");
}

static void restore_packet(void *root)
{
    sql(root, "SET GLOBAL max_allowed_packet = 64 * 1024 * 1024");
}

SCENARIO(a_value_beyond_the_packet_is_refused_and_a_row_beyond_it_is_not, SQLITE, MARIADB)
{
    Db *root = connect_as(target, "root");
    at_end(restore_packet, root);
    sql(root, "SET GLOBAL max_allowed_packet = 1024 * 1024");
    sql(source, "CREATE TABLE vast (id integer PRIMARY KEY, a BLOB, b text);"
                "INSERT INTO vast VALUES (1, randomblob(900000), hex(randomblob(450000))), (4711, "
                "zeroblob(1100000), '')");
    assert_mentions(refused("copy", source->name, target->name)->err, "vast", "column a", "4711",
                    "max_allowed_packet");
    sql(source, "DELETE FROM vast WHERE id = 4711");
    copy();
    dpr(DONE, "verify", source->name, target->name);
}

SCENARIO(a_new_table_is_ready_for_its_application, ANY, MARIADB)
{
    sql(source,
        "CREATE TABLE staff (id {serial key}, boss integer REFERENCES staff (id), mail varchar(40) UNIQUE,"
        "  note text DEFAULT 'a\\b''c', hired timestamp DEFAULT CURRENT_TIMESTAMP);"
        "CREATE INDEX by_note ON staff (hired, mail);"
        "INSERT INTO staff (id, boss) VALUES (0, NULL), (7, NULL); UPDATE staff SET boss = 7 WHERE id = 0;"
        "INSERT INTO staff (id) VALUES (80); DELETE FROM staff WHERE id = 80");
    if (source->engine == &postgresql_engine)
        sql(source, "SELECT setval('staff_id_seq', 80)");
    copy();
    sql(target, "INSERT INTO staff (mail) VALUES ('a')");
    assert_rows(target, "SELECT id, note, hired IS NOT NULL FROM staff WHERE mail = 'a'", "81|a\\b'c|1");
    assert_rejects(target, "INSERT INTO staff (mail) VALUES ('a')", "duplicate");
    assert_rejects(target, "INSERT INTO staff (boss) VALUES (404)", "foreign key");
    assert_mentions(query(target, "{index names}"), "by_note");
}

SCENARIO(what_only_mariadb_has_is_carried_or_listed, MARIADB, ANY)
{
    sql(source, "CREATE TABLE page (id bigint unsigned AUTO_INCREMENT PRIMARY KEY, title varchar(20) COLLATE "
                "utf8mb4_general_ci,"
                "  body TEXT, size int AS (length(body)) VIRTUAL, CHECK (title <> 'a\\b'), FULLTEXT words "
                "(body), INDEX start (body(5)),"
                "  changed TIMESTAMP DEFAULT CURRENT_TIMESTAMP ON UPDATE CURRENT_TIMESTAMP);"
                "CREATE TABLE link (page bigint unsigned REFERENCES page (id));"
                "INSERT INTO page (title, body, changed) VALUES ('a', 'bb', '2001-01-01'); INSERT INTO link "
                "VALUES (1)");
    const char *report = all_output(replicate());
    sql(source, "UPDATE page SET body = 'ccc', changed = changed");
    cycle();
    assert_rejects(target, "INSERT INTO link VALUES (404)", "foreign key");
    if (target->engine != source->engine) {
        assert_mentions(report, "ON UPDATE CURRENT_TIMESTAMP", "utf8mb4_general_ci", "words", "size");
        return;
    }
    assert_rejects(target, "UPDATE page SET title = 'A\\b'", "constraint");
    sql(target, "UPDATE page SET body = 'dddd'");
    assert_rows(target, "SELECT size, changed > '2002-01-01' FROM page WHERE MATCH (body) AGAINST ('dddd')",
                "4|1");
}

SCENARIO(ddl_never_commits_half_a_cycle, SQLITE, MARIADB)
{
    create_items(source, 2);
    replicate();
    assert_mentions(
        dpr_with_input(FAILED, "BEGIN; DELETE FROM item; TRUNCATE item; COMMIT;", "sql", target->name)->err,
        "commit");
    dpr_with_input(
        DONE, "BEGIN; DELETE FROM item; CREATE TABLE brief (x int); INSERT INTO brief VALUES (1); ROLLBACK;",
        "sql", target->name);
    assert_string_equal(user_tables(target), "item");

    /* A new member's table is created in the transaction that brings the old one up to date. */
    sql(source, "DELETE FROM item WHERE id = 1; CREATE TABLE word (k text PRIMARY KEY); INSERT INTO word "
                "VALUES (hex(zeroblob(400)))");
    const char *before = user_rows(target);
    assert_mentions(dpr(FAILED, "replicate", source->name, target->name, "--once", "--name", "Q")->err,
                    "word", "too long");
    assert_unchanged(before, user_rows(target));
    assert_string_equal(user_tables(target), "item");
}
