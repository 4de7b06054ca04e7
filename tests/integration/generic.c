/* The generic dialect: on drivers whose own dialect is switched off, and on Virtuoso's, which has none. */
#include "tests/support/test_set.h"

#include <netinet/in.h>
#include <sys/socket.h>
#include <unistd.h>

/* From now on dpr reaches the database through the generic dialect, which has no schema for control tables.
 */
static void make_generic(Db *db)
{
    db->name = text("generic:%s", db->name);
    if (db->engine->id != POSTGRESQL)
        return;
    Db *admin = connect_as(db, "postgres");
    sql(admin, text("ALTER DATABASE %s SET log_statement = 'all'", db->location));
    sql(admin, text("DO $$BEGIN RAISE LOG 'a scenario begins'; END$$"));
}

/* What SQL Server, Db2 or Oracle would not take. The driver's own queries name pg_ tables. */
static void assert_portable_sql(Db *db)
{
    if (db->engine->id != POSTGRESQL)
        return;
    Db *admin = connect_as(db, "postgres");
    sql(admin, "CREATE TEMP TABLE sent AS SELECT s FROM regexp_split_to_table(regexp_replace(pg_read_file("
               "current_setting('data_directory') || '/../log'), '^.*a scenario ' || 'begins', ''), "
               "'\\n[^\\n]*?(LOG|DETAIL|ERROR|STATEMENT):  ') AS s"
               " WHERE s ~ '^(statement|execute)' AND s !~* 'pg_|current_schema'");
    assert_true(number(admin, "SELECT count(*) FROM sent") > 20);
    assert_rows(admin,
                "SELECT s FROM sent WHERE s ~ '\\m(LIMIT|OFFSET|IF EXISTS|ON CONFLICT|RETURNING|AS TEXT|AS "
                "BIGINT|ADD COLUMN)\\M'"
                " OR s ~ 'VALUES.*\\),\\s*\\(|(FROM|JOIN|UPDATE) \\S+ AS |\\) AS \\S+ "
                "(WHERE|JOIN|ON)|\\|\\||SELECT \\(.*\\)$'",
                "");
}

static Process *catch_up(void)
{
    Process *run = replicate_with(NULL);
    assert_same_tables(source, target);
    return run;
}

SCENARIO(a_generic_target_is_kept_in_step, POSTGRESQL, ANY & ~SQLITE)
{
    create_shop(source);
    sql(source,
        "CREATE TABLE desk (id integer PRIMARY KEY, tag varchar(9) UNIQUE); INSERT INTO desk VALUES (1, "
        "'x'), (2, 'y');"
        "CREATE TABLE word (k text PRIMARY KEY, n integer); INSERT INTO word VALUES ('bob', 1), ('é馬🐎', 2);"
        "CREATE TABLE heap (n integer, s text, f float8);"
        "INSERT INTO heap VALUES (1, 'a', 0.5), (1, 'a', 0.5), (1, 'a', 0.5), (1, 'A', 0.5), (1, 'a', 2), "
        "(NULL, NULL, NULL)");
    make_generic(target);
    catch_up();
    assert_rejects(target, "INSERT INTO desk VALUES (3, 'x')", "desk");
    assert_rejects(target, "DELETE FROM customers", "foreign key");

    change_shop(source);
    sql(source, "UPDATE desk SET tag = 't' WHERE id = 1; UPDATE desk SET tag = 'x' WHERE id = 2; UPDATE desk "
                "SET tag = 'y' WHERE id = 1;"
                "UPDATE word SET k = 'Bob' WHERE n = 1; UPDATE word SET n = 3 WHERE n = 2;"
                "DELETE FROM heap WHERE ctid IN ('(0,1)', '(0,2)') OR n IS NULL");
    assert_omits(catch_up()->out, "loaded");
    sql(target, "DELETE FROM word WHERE n = 3; UPDATE desk SET tag = 'z' WHERE id = 1; INSERT INTO heap "
                "VALUES (7, 'stray', 1)");
    request_refresh();
    assert_mentions(catch_up()->out, "loaded");
    dpr(DONE, "verify", source->name, target->name);
    assert_mentions(dpr(DONE, "status", target->name)->out, "current");
    dpr(DONE, "conflicts", target->name);

    Process *replicator = dpr_in_background("apply", "Q", "--control", target->name);
    sql(source, "INSERT INTO word VALUES ('followed', 4)");
    await_in_step(replicator);
    dpr(DONE, "stop", "Q", "--control", target->name);
    finish(replicator, DONE);
    dpr(DONE, "unreplicate", source->name, target->name);
    assert_omits(objects(target), "ibmsnap");
    assert_portable_sql(target);
}

SCENARIO(a_generic_target_refuses_by_name_and_keeps_nothing_of_the_cycle, POSTGRESQL, ANY)
{
    sql(source, "CREATE TABLE parcel (id integer PRIMARY KEY, weight integer, f float8)");
    sql(target, "CREATE TABLE parcel (id integer PRIMARY KEY, weight integer CHECK (weight < 100), f double "
                "precision)");
    make_generic(target);
    catch_up();
    fill(source, "parcel", 40, "n, CASE n WHEN 33 THEN 100 ELSE 1 END, 0");
    assert_mentions(apply_once(FAILED)->err, "parcel", "id=33");
    sql(source, "UPDATE parcel SET weight = 1, f = CASE id WHEN 34 THEN 'NaN'::float8 END");
    assert_mentions(apply_once(FAILED)->err, "DPR0205", "column f", "id=34");
    assert_rows(target, "SELECT count(*) FROM parcel", "0");
    sql(source, "UPDATE parcel SET f = 0.5");
    catch_up();
}

/* MariaDB commits each definition, and checks a foreign key row by row. */
SCENARIO(a_load_is_all_or_nothing_also_where_definitions_commit, POSTGRESQL, POSTGRESQL | MARIADB)
{
    sql(source, "CREATE TABLE staff (id integer PRIMARY KEY, boss integer REFERENCES staff, f float8);"
                "INSERT INTO staff VALUES (1, 2, 0), (2, 1, 'NaN')");
    create_items(source, 2);
    make_generic(target);
    assert_mentions(dpr(FAILED, "copy", source->name, target->name)->err, "staff", "column f", "id=2");
    assert_string_equal(user_tables(target), "");
    sql(target, "CREATE TABLE item (id integer PRIMARY KEY, label text)");
    assert_mentions(dpr(FAILED, "replicate", source->name, target->name, "--once")->err, "staff", "id=2");
    assert_string_equal(user_tables(target), "item");
    sql(source, "UPDATE staff SET f = 1");
    assert_omits(catch_up()->err, "DPR0208");
    assert_rejects(target, "DELETE FROM staff WHERE id = 1", "foreign key");
}

SCENARIO(a_generic_source_is_copied_exactly_with_its_keys, POSTGRESQL, ANY)
{
    sql(source,
        "CREATE TABLE a_b (k2 integer, k1 varchar(5), PRIMARY KEY (k1, k2)); CREATE TABLE axb (other "
        "integer);"
        "CREATE TABLE kinds (id bigint PRIMARY KEY, k1 varchar(5), k2 integer DEFAULT 7, n numeric(38,19), f "
        "float8,"
        "  r real, b boolean, d date, t time, s timestamp, u uuid, x bytea, long text NOT NULL,"
        "  FOREIGN KEY (k1, k2) REFERENCES a_b ON DELETE CASCADE); CREATE UNIQUE INDEX once ON kinds (d);"
        "INSERT INTO a_b VALUES (1, 'é馬🐎');"
        "INSERT INTO kinds VALUES (9223372036854775807, 'é馬🐎', 1, 9876543210987654321.0000000000000000007,"
        "  0.30000000000000004, 0.1, true, '0001-01-01', '23:59:59.999999', '2031-03-30 02:30:00.25',"
        "  'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11', '\\x00ff00', repeat('a🐎', 9000)),"
        "  (-9223372036854775808, NULL, NULL, -0.5, 5e-324, NULL, false, NULL, NULL, NULL, NULL, '', '');"
        "CREATE TABLE zoned (z timestamptz); INSERT INTO zoned VALUES ('2031-10-26 02:30:00.5+02');"
        "ALTER DATABASE origin SET TimeZone = 'Asia/Kathmandu'");
    const char *exact = source->name;
    set_env("LC_ALL", "C");
    make_generic(source);
    assert_omits(copy_with(NULL)->err, "DPR0120");
    dpr(DONE, "verify", exact, target->name);
    assert_same_rows(source, "SELECT id, k1, f, x, long FROM kinds", target,
                     "SELECT id, k1, f, x, \"long\" FROM kinds");
    assert_rejects(target, "UPDATE kinds SET d = '2031-01-01'",
                   target->engine->id == SQLITE ? "unique" : "once");
    sql(target, "DELETE FROM a_b; INSERT INTO kinds (id, \"long\") VALUES (1, '')");
    assert_rows(target, "SELECT k2 FROM kinds WHERE id > 0", "7");
}

/* The copy is judged by the engine's own dialect. Then the source changes by what the driver would lose. */
static void assert_exact_and_not_blind(const char *const *changes)
{
    const char *exact = source->name;
    make_generic(source);
    assert_mentions(copy_with(NULL)->err, "DPR0208", "checks, triggers", "cannot see");
    dpr(DONE, "verify", exact, target->name);
    for (; *changes; changes++) {
        dpr(DONE, "verify", source->name, target->name);
        sql(source, text("UPDATE fine SET %s", *changes));
        dpr(FOUND, "verify", source->name, target->name);
        copy_with("--replace");
    }
    dpr(DONE, "verify", exact, target->name);
}

SCENARIO(the_sqlite_driver_rounds_and_cuts_nothing_of_a_generic_source, SQLITE, SQLITE)
{
    sql(source,
        "CREATE TABLE fine (f real, n numeric(38,10), i integer, t text, b blob, untyped, mixed real);"
        "INSERT INTO fine VALUES (0.1 + 0.2, 0.1 + 0.2, 9223372036854775807, 'a' || char(0) || 'b',"
        "  'X' || quote('41'), x'41', 'word'), (1e999, 7, 1.5, 'é🐎', x'', 0.1 + 0.2, "
        "1.7976931348623157e308)");
    assert_exact_and_not_blind(WORDS("f = 0.3 WHERE f < 1", "t = 'a' WHERE f < 1", "b = x'41' WHERE f < 1"));
    assert_same_tables(source, target);
}

SCENARIO(the_postgresql_driver_changes_no_date_of_a_generic_source, POSTGRESQL, SQLITE | POSTGRESQL)
{
    sql(source,
        "CREATE TABLE fine (f float8, n numeric, v varchar, d date, s timestamp, z timestamptz, t time);"
        "INSERT INTO fine VALUES (0.1::float8 + 0.2, 1e40 + 1e-30, repeat('x', 300), 'infinity',"
        "  '-infinity', 'infinity', '24:00'), ('Infinity', 0, '', '12345-01-01',"
        "  '0044-03-15 01:02:03.000001 BC', '2031-01-01 00:00+02', '00:00:00.000001');"
        "ALTER DATABASE origin SET extra_float_digits = 0");
    assert_exact_and_not_blind(WORDS("f = 0.3 WHERE f < 1", "d = '12346-01-01' WHERE n = 0"));
}

SCENARIO(the_mariadb_driver_changes_no_value_of_a_generic_source, MARIADB, SQLITE)
{
    sql(source,
        "CREATE TABLE fine (f float, d double, u bigint unsigned, n decimal(60,30), t TIME(6),"
        "  s datetime(6), z date, x text, i uuid, e enum('a', 'b'), c varchar(3) CHARACTER SET cp1251);"
        "INSERT INTO fine VALUES (16777215, 0.1e0 + 0.2e0, 18446744073709551615,"
        "  123456789012345678901234567890.000000000000000000000000000001, '-838:59:58.000001',"
        "  '2031-01-01 01:02:03.000001', '0000-00-00', concat('a', char(0), '🐎'),"
        "  'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11', 'b', '?')");
    assert_exact_and_not_blind(WORDS("f = 16777214", "t = '-838:59:58'", "z = NULL"));
    sql(source, "UPDATE fine SET c = x'98'");
    dpr(FOUND, "verify", source->name, target->name);
    assert_mentions(dpr(FAILED, "copy", source->name, target->name, "--replace")->err, "column c",
                    "character set");
}

SCENARIO(a_generic_source_has_its_own_tables_with_their_keys_and_counters, MARIADB, POSTGRESQL)
{
    Db *own = new_database(source->engine, "app_1");
    Db *neighbour = new_database(source->engine, "appx1");
    sql(neighbour, "CREATE TABLE other (a int); CREATE TABLE p (stray int PRIMARY KEY)");
    sql(own,
        "CREATE TABLE p (id int AUTO_INCREMENT PRIMARY KEY, j json); INSERT INTO p VALUES (7, '{\"a\": 1}');"
        "CREATE TABLE c_1 (a int, b int, p int REFERENCES p (id), PRIMARY KEY (b, a)); CREATE TABLE cx1 (z "
        "int)");
    make_generic(own);
    dpr(DONE, "copy", own->name, target->name);
    assert_omits(user_tables(target), "other");
    sql(target, "INSERT INTO p (j) VALUES ('{}')");
    assert_rows(target, "SELECT * FROM p ORDER BY id", "7|{\"a\": 1};8|{}");
    assert_rows(target,
                "SELECT pg_get_constraintdef(oid) FROM pg_constraint WHERE conrelid = 'c_1'::regclass"
                " AND contype <> 'n' ORDER BY 1",
                "FOREIGN KEY (p) REFERENCES p(id);PRIMARY KEY (b, a)");
}

SCENARIO(a_generic_mysql_source_gives_its_defaults_and_lists_its_attributes, MARIADB, POSTGRESQL)
{
    sql(source,
        "CREATE TABLE p (id bigint unsigned AUTO_INCREMENT PRIMARY KEY, mask binary(3) NOT NULL DEFAULT "
        "x'00ff80',"
        " icon varchar(3) DEFAULT '🦉', word varchar(9) DEFAULT 'NULL', ratio float DEFAULT 1.2345678,"
        " day date DEFAULT '2020-01-01', wall datetime(3) DEFAULT now(3) ON UPDATE now(3),"
        " utc TIMESTAMP NULL DEFAULT now(), size enum('s', 'm') COMMENT 'x', story TEXT, FULLTEXT words "
        "(story),"
        " UNIQUE head (word(2))) AUTO_INCREMENT = 50;"
        "CREATE TABLE c (p bigint unsigned REFERENCES p (id), n bigint unsigned);"
        "INSERT INTO c VALUES (NULL, 18446744073709551615)");
    make_generic(source);
    assert_mentions(all_output(dpr(DONE, "copy", source->name, target->name)), "CURRENT_TIMESTAMP of wall",
                    "labels of size", "the comment on size", "index words is not carried",
                    "prefixes in the index head");
    sql(target, "SET TimeZone = 'Asia/Tokyo'; INSERT INTO p DEFAULT VALUES");
    assert_rows(
        target,
        "SELECT id, encode(mask, 'hex'), icon, word, ratio::text, day, round(extract(epoch FROM wall - "
        "utc) / 3600) FROM p",
        "50|00ff80|🦉|NULL|1.2345678|2020-01-01|9");
    assert_rows(target, "SELECT n FROM c", "18446744073709551615");
    assert_rejects(target, "INSERT INTO c VALUES (51)", "foreign key");
    dpr(DONE, "copy", source->name, target->name, "--query", "SELECT 'a' AS ratio", "--as", "p", "--into",
        "other");
    assert_rows(target, "SELECT * FROM other.p", "a");
}

SCENARIO(a_generic_mysql_target_is_as_exact_in_a_latin1_database, MARIADB, MARIADB)
{
    sql(source, "CREATE TABLE t (k varchar(3) COLLATE utf8mb4_nopad_bin PRIMARY KEY, n bigint unsigned,"
                " story TEXT DEFAULT '🦉', at datetime(6) DEFAULT now(6));"
                "INSERT INTO t (k, n) VALUES ('a', 18446744073709551615), ('A', 1), ('a ', 2), ('🦉', 3)");
    sql(target, "ALTER DATABASE CHARACTER SET latin1");
    make_generic(target);
    replicate();
    sql(source, "DELETE FROM t WHERE k = 'A'; UPDATE t SET n = n - 1");
    apply_once(DONE);
    assert_same_rows(source, "SELECT k, concat(n), story FROM t", target,
                     "SELECT k, concat(n), story FROM t");
    sql(target, "INSERT INTO t (k) VALUES ('b')");
    assert_rows(target, "SELECT story, at IS NOT NULL FROM t WHERE k = 'b'", "🦉|1");
}

static void lift_select_limit(void *root)
{
    sql(root, "SET GLOBAL sql_select_limit = DEFAULT");
}

SCENARIO(a_limit_on_results_hides_no_row_column_or_type_from_the_generic_dialect, MARIADB, MARIADB)
{
    create_items(source, 5);
    Db *root = connect_as(source, "root");
    at_end(lift_select_limit, root);
    sql(root, "SET GLOBAL sql_select_limit = 1");
    make_generic(source);
    make_generic(target);
    copy();
    assert_mentions(query(target, "SHOW COLUMNS FROM item LIKE 'id'"), "int");
}

SCENARIO(a_decimal_that_a_generic_target_would_round_is_refused, POSTGRESQL, SQLITE)
{
    sql(source, "CREATE TABLE price (id integer PRIMARY KEY, n numeric(38,10));"
                "INSERT INTO price VALUES (1, 0.5), (4711, 1234567890123456789.0123456789)");
    sql(target, "CREATE TABLE price (id integer PRIMARY KEY, n numeric(38,10))");
    make_generic(target);
    assert_mentions(dpr(FAILED, "copy", source->name, target->name)->err, "column n", "id=4711");
}

SCENARIO(refresh_only_members_of_a_generic_source, ANY, SQLITE)
{
    sql(source, "CREATE TABLE stock (id integer PRIMARY KEY, qty integer); INSERT INTO stock VALUES (1, 10), "
                "(2, 20), (3, 30)");
    make_generic(source);
    assert_mentions(refused("replicate", source->name, target->name, "--once")->err, "stock",
                    "CAPCOL(*NONE)");
    assert_mentions(refused("register", "add", "stock", "--source", source->name)->err, "no triggers");
    register_source(source, "stock", "CAPCOL(*NONE)");
    const TestSet *test_set = test_set_open("A", source, target);
    test_set_add(test_set, "stock", "stock", "");
    test_set_add(test_set, "stock", "plenty",
                 "TGTTYPE(*POINTINTIME) ROWSLT('qty > 15') CALCCOL((twice 'qty * 2'))");
    test_set_add(test_set, "stock", "level", "TGTTYPE(*BASEAGR) COLUMN(*NONE) CALCCOL((total 'sum(qty)'))");
    assert_int_equal(mentions(test_set_apply(test_set, DONE)->err, "DPR0120"), source->engine->id == SQLITE);
    sql(source, "DELETE FROM stock WHERE id = 3; UPDATE stock SET qty = 16 WHERE id = 1");
    test_set_cycle_with_refresh(test_set);
    assert_same_rows(source, "SELECT * FROM stock", target, "SELECT * FROM stock");
    assert_rows(target, "SELECT id, twice FROM plenty ORDER BY id", "1|32;2|40");
    assert_rows(target, "SELECT total FROM level ORDER BY ibmsnap_hlogmarker", "60;36");
    assert_omits(dpr(DONE, "status", target->name, "--json")->out, "\"source_error\": \"");
    dpr(DONE, "capture", source->name, "--once");
    dpr(DONE, "set", "remove", test_set->qualifier, test_set->set, "--control", target->name, "--members");
    dpr(DONE, "register", "remove", "stock", "--source", source->name);
    assert_portable_sql(source);
}

SCENARIO(a_generic_target_takes_every_type_of_member_but_a_replica, SQLITE, ANY)
{
    create_items(source, 2);
    make_generic(target);
    assert_mentions(refused("replicate", source->name, target->name, "--two-way", "--once")->err, "replica");
    const char *before = everything();
    const int rehearsed = target->engine->id == MARIADB ? FAILED : DONE;
    assert_mentions(all_output(dpr(rehearsed, "replicate", source->name, target->name, "--dry-run")),
                    "CREATE TABLE");
    assert_unchanged(before, everything());

    register_source(source, "item", "");
    const TestSet *test_set = test_set_open("A", source, target);
    test_set_add(test_set, "item", "history", "TGTTYPE(*CCD) UNIQUE(*NO)");
    test_set_add(test_set, "item", "latest", "TGTTYPE(*CCD)");
    test_set_add(test_set, "item", "point", "TGTTYPE(*POINTINTIME) COLUMN(id)");
    test_set_apply(test_set, DONE);
    sql(source, "UPDATE item SET label = 'new' WHERE id = 1; DELETE FROM item WHERE id = 2");
    test_set_apply(test_set, DONE);
    assert_rows(target,
                "SELECT id, ibmsnap_operation FROM history ORDER BY ibmsnap_commitseq, ibmsnap_intentseq, id",
                "1|I;2|I;1|U;2|D");
    assert_rows(target, "SELECT id, ibmsnap_operation FROM latest ORDER BY id", "1|U;2|D");
    dpr(DONE, "member", "alter", "point", test_set->qualifier, test_set->set, "--control", target->name,
        "--columns", "*ALL");
    test_set_apply(test_set, DONE);
    assert_rows(target, "SELECT id, label FROM point", "1|new");
    dpr(DONE, "set", "remove", test_set->qualifier, test_set->set, "--control", target->name, "--members",
        "--drop-targets");
    assert_omits(user_tables(target), "history", "latest", "point");
    assert_portable_sql(target);
}

static int free_port(void)
{
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    socklen_t size = sizeof address;
    const int probe = socket(AF_INET, SOCK_STREAM, 0);
    if (probe < 0 || bind(probe, (struct sockaddr *)&address, size) != 0 ||
        getsockname(probe, (struct sockaddr *)&address, &size) != 0)
        give_up("no port is free");
    close(probe);
    return ntohs(address.sin_port);
}

/* A new database's login is dba, with that password. */
static void start_virtuoso(void)
{
    const int port = free_port();
    append_file(scratch("virtuoso.ini"),
                text("[Database]\n[Parameters]\nServerPort=127.0.0.1:%"
                     "d\nDisableUnixSocket=1\nNumberOfBuffers=2000\nCaseMode=1\nLiteMode=1\n",
                     port));
    append_file(scratch("../home/odbc.ini"), text("[VIRT]\nDriver=Virtuoso\nAddress=127.0.0.1:%"
                                                  "d\nUserName=dba\nPassword=dba\nwideAsUTF16=Y\n",
                                                  port));
    append_file(scratch("../home/odbcinst.ini"), "[Virtuoso]\nDriver=virtodbcu_r.so\n");
    Process *server = start_program(WORDS("/usr/bin/env", "virtuoso-t", "+foreground"), "");
    while_running(server, mentions(read_file(text("%s.err", server->files)), "Server online"));
}

/* It has no LIMIT, no savepoints and no snapshot, and folds names to upper case. */
SCENARIO(there_and_back_through_a_driver_that_has_no_dialect, POSTGRESQL, POSTGRESQL)
{
    start_virtuoso();
    sql(source, "CREATE TABLE \"Größe; \"\"?\" (id bigint PRIMARY KEY, \"select\" varchar(20), long text, n "
                "numeric(30,10), f float8, d date, s timestamp, b boolean, x bytea);"
                "CREATE TABLE heap (n integer, s text); INSERT INTO heap VALUES (1, 'a'), (1, 'a'), (1, 'b');"
                "INSERT INTO \"Größe; \"\"?\" VALUES (9223372036854775807, 'é馬 \\n ''', repeat('aé', 9000), "
                "12345678901234567890.0123456789,"
                "  0.30000000000000004, '2032-02-29', '2031-03-30 02:30:00.000001', true, '\\x00ff00'), (1, "
                "'', '', 0, NULL, NULL, NULL, NULL, NULL)");
    for (int round = 0; round < 2; round++) {
        assert_int_equal(mentions(dpr(DONE, "replicate", source->name, "VIRT", "--once")->out, "loaded"),
                         round == 0);
        assert_mentions(dpr(DONE, "copy", "VIRT", target->name, "Gr*", "heap", "--replace")->err, "DPR0120");
        assert_same_rows(source, "SELECT * FROM heap", target, "SELECT * FROM heap");
        dpr(DONE, "verify", source->name, target->name);
        sql(source, "UPDATE \"Größe; \"\"?\" SET \"select\" = '🐎', id = id - 1; DELETE FROM heap WHERE ctid "
                    "= '(0,1)'");
    }
    dpr(DONE, "unreplicate", source->name, "VIRT");
    dpr(DONE, "verify", source->name, "VIRT");
}
