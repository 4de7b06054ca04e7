/* A table that dpr creates on another engine accepts, refuses and computes what its source does. */
#include "tests/support/scenario.h"

static const char *by_engine(const Db *db, const char *sqlite, const char *postgresql, const char *mariadb)
{
    return db->engine->id == SQLITE ? sqlite : db->engine->id == POSTGRESQL ? postgresql : mariadb;
}

static void assert_no_difference(void)
{
    assert_string_equal(dpr(DONE, "diff", source->name, target->name)->out, "");
}

/* ---- A video rental shop, as each engine's users would write it ---- */

static const char sqlite_shop[] =
    "CREATE TABLE language (id INTEGER PRIMARY KEY, name TEXT NOT NULL COLLATE NOCASE UNIQUE);"
    "CREATE TABLE film (id INTEGER PRIMARY KEY, title VARCHAR(40) NOT NULL CHECK (trim(title) <> ''),"
    " language SMALLINT REFERENCES language, rating TEXT DEFAULT 'G' CHECK (rating IN ('G', 'PG', 'R')),"
    " made INTEGER CHECK (made BETWEEN 1901 AND 2155), days INTEGER NOT NULL DEFAULT (2 * 7) CHECK (days >= "
    "0),"
    " rate NUMERIC(4,2) NOT NULL DEFAULT 4.99, hours INTEGER AS (days * 24) STORED,"
    " CONSTRAINT affordable CHECK (rate >= 0 AND rate < 50));"
    "CREATE TABLE customer (id INTEGER PRIMARY KEY, age smallint CHECK (age > 0 AND email LIKE '_%'), given "
    "TEXT NOT NULL, family TEXT,"
    " whole TEXT AS (given || ' ' || family), email VARCHAR(50) CHECK (email LIKE '%_@_%'),"
    " active BOOLEAN NOT NULL DEFAULT 1, token TEXT DEFAULT (lower(hex(randomblob(16)))),"
    " card TEXT DEFAULT ('c' || '-' || 1));"
    "CREATE UNIQUE INDEX one_email ON customer (lower(email));"
    "CREATE TABLE rental (id INTEGER PRIMARY KEY, film INTEGER REFERENCES film, taken TEXT, back TEXT,"
    " CHECK (back >= taken));"
    "CREATE UNIQUE INDEX out_once ON rental (film) WHERE back IS NULL";

static const char postgresql_shop[] =
    "CREATE EXTENSION citext; CREATE TYPE rating AS ENUM ('G', 'PG', 'R');"
    "CREATE DOMAIN year AS integer CHECK (VALUE BETWEEN 1901 AND 2155);"
    "CREATE DOMAIN natural_number AS smallint NOT NULL CHECK (VALUE >= 0);"
    "CREATE DOMAIN period AS natural_number DEFAULT 2 * 7;"
    "CREATE TABLE language (id integer PRIMARY KEY, name citext NOT NULL UNIQUE);"
    "CREATE TABLE film (id serial PRIMARY KEY, title varchar(40) NOT NULL CHECK (trim(title) <> ''),"
    " language smallint REFERENCES language, rating rating DEFAULT 'G', made year, days period,"
    " rate numeric(4,2) NOT NULL DEFAULT 4.99, hours integer GENERATED ALWAYS AS (days * 24) STORED,"
    " CONSTRAINT affordable CHECK (rate >= 0 AND rate < 50));"
    "COMMENT ON TABLE film IS 'What we rent'; COMMENT ON COLUMN film.days IS 'It''s \\ café';"
    "CREATE TABLE customer (id integer PRIMARY KEY, age smallint CHECK (age > 0 AND email LIKE '_%'), given "
    "text NOT NULL, family text,"
    " whole text GENERATED ALWAYS AS (given || ' ' || family) STORED, email varchar(50) CHECK (email LIKE "
    "'%_@_%'),"
    " active boolean NOT NULL DEFAULT true, token uuid DEFAULT gen_random_uuid(),"
    " card text DEFAULT 'c' || '-' || 1, due date DEFAULT CURRENT_DATE + 7);"
    "CREATE UNIQUE INDEX one_email ON customer (lower(email));"
    "CREATE TABLE rental (id integer PRIMARY KEY, film bigint NOT NULL REFERENCES film ON DELETE SET NULL, "
    "taken date, back date,"
    " CHECK (back >= taken));"
    "CREATE UNIQUE INDEX out_once ON rental (film) WHERE back IS NULL";

static const char mariadb_shop[] =
    "CREATE TABLE language (id tinyint unsigned PRIMARY KEY, name char(20) NOT NULL UNIQUE) COLLATE "
    "latin1_swedish_ci;"
    "CREATE TABLE film (id smallint unsigned AUTO_INCREMENT PRIMARY KEY,"
    " title varchar(40) NOT NULL CHECK (trim(title) <> ''), language tinyint unsigned REFERENCES language "
    "(id),"
    " rating enum('G', 'PG', 'R') DEFAULT 'G', features set('Trailers', 'Cuts'),"
    " made smallint CHECK (made BETWEEN 1901 AND 2155),"
    " days tinyint unsigned NOT NULL DEFAULT (2 * 7) COMMENT 'It''s \\ café', rate decimal(4,2) NOT NULL "
    "DEFAULT 4.99,"
    " hours int AS (days * 24) STORED, CONSTRAINT affordable CHECK (rate >= 0 AND rate < 50))"
    " COMMENT 'What we rent' COLLATE utf8mb4_general_ci;"
    "CREATE TABLE customer (id int PRIMARY KEY, age smallint CHECK (age > 0 AND email LIKE '_%'), given "
    "varchar(20) NOT NULL, family varchar(20),"
    " whole varchar(41) AS (concat(given, ' ', family)) VIRTUAL, email varchar(50) CHECK (email LIKE "
    "'%_@_%'),"
    " active boolean NOT NULL DEFAULT true, token char(36) DEFAULT uuid(), card varchar(9) DEFAULT "
    "concat('c', '-', 1),"
    " due date DEFAULT (curdate() + INTERVAL 7 DAY), UNIQUE KEY one_email (email)) COLLATE "
    "utf8mb4_general_ci;"
    "CREATE TABLE rental (id int PRIMARY KEY, film smallint unsigned REFERENCES film (id), taken date, back "
    "date,"
    " open_film int AS (if(back IS NULL, film, NULL)) STORED, UNIQUE KEY out_once (open_film), CHECK (back "
    ">= taken))";

static void create_rental_shop(void)
{
    sql(source, by_engine(source, sqlite_shop, postgresql_shop, mariadb_shop));
    sql(source, "INSERT INTO language VALUES (1, 'English');"
                "INSERT INTO film (id, title, language) VALUES (1, 'Alpha', 1), (2, 'Beta', 1);"
                "INSERT INTO customer (id, given, family, email) VALUES (1, 'Ann', 'Lee', 'Ann@a.org'),"
                " (2, 'Bob', NULL, 'bob@a.org');"
                "INSERT INTO rental (id, film, taken, back) VALUES (1, 1, '2020-01-01', NULL),"
                " (2, 1, '2019-01-01', '2019-01-02')");
}

static const struct {
    const char *statement;
    bool accepted;
} statements[] = {
    {"INSERT INTO language VALUES (2, 'ENGLISH')", false},
    {"INSERT INTO language VALUES (2, 'French')", true},
    {"INSERT INTO film (id, title, language) VALUES (3, 'Gamma', 2)", true},
    {"UPDATE film SET language = 9", false},
    {"DELETE FROM film WHERE id = 1", false},
    {"UPDATE film SET title = '  '", false},
    {"UPDATE film SET rating = 'X'", false},
    {"UPDATE film SET rating = 'PG', made = 1901, days = 255, rate = 49.99 WHERE id = 1", true},
    {"UPDATE film SET made = 1900", false},
    {"UPDATE film SET days = -1", false},
    {"UPDATE film SET days = NULL", false},
    {"UPDATE film SET rate = 50", false},
    {"INSERT INTO customer (id, given, age) VALUES (3, 'Al', -1)", false},
    {"INSERT INTO customer (id, given, email) VALUES (3, 'Ann', 'ann@A.org')", false},
    {"INSERT INTO customer (id, given, email) VALUES (3, 'Ann', 'ann@')", false},
    {"INSERT INTO customer (id, given, family) VALUES (3, 'Cy', 'Ng'), (4, 'Di', 'Ng')", true},
    {"UPDATE customer SET family = 'Ott' WHERE id = 2", true},
    {"INSERT INTO rental (id, film, taken) VALUES (3, 1, '2021-01-01')", false},
    {"INSERT INTO rental (id, film, taken) VALUES (3, 9, '2021-01-01')", false},
    {"INSERT INTO rental (id, film, taken, back) VALUES (3, 1, '2021-01-02', '2021-01-01')", false},
    {"INSERT INTO rental (id, film, taken, back) VALUES (3, 1, '2021-01-02', '2021-01-02')", true},
};

static void run_application(Db *db)
{
    for (size_t i = 0; i < LENGTH(statements); i++) {
        const char *refusal = try_sql(db, statements[i].statement);
        if (!refusal != statements[i].accepted)
            give_up("%s: %s: %s", db->engine->name, statements[i].statement, refusal ? refusal : "accepted");
    }
    assert_rows(db, "SELECT days, hours, rating FROM film ORDER BY id", "255|6120|PG;14|336|G;14|336|G");
    assert_rows(db, "SELECT whole, card FROM customer WHERE id > 1 ORDER BY id",
                "Bob Ott|c-1;Cy Ng|c-1;Di Ng|c-1");
    assert_rows(db, "SELECT count(DISTINCT token) FROM customer", "4");
    assert_int_equal(strlen(query(db, "SELECT token FROM customer WHERE id = 3")),
                     source->engine->id == SQLITE ? 32 : 36);
    if (source->engine->id != SQLITE)
        assert_rows(db,
                    text("SELECT count(*) FROM customer WHERE id = 3 AND %s BETWEEN 6 AND 7",
                         by_engine(db, "julianday(due) - julianday(date('now', 'localtime'))",
                                   "due - CURRENT_DATE", "datediff(due, curdate())")),
                    "1");
    if (source->engine->id == MARIADB) {
        assert_non_null(try_sql(db, "UPDATE film SET features = 'Trailers,Songs'"));
        assert_non_null(try_sql(db, "UPDATE film SET days = 256"));
        assert_non_null(try_sql(db, "UPDATE customer SET email = 'bob@a.org ' WHERE id = 3"));
    }
}

SCENARIO(a_copy_accepts_and_refuses_what_its_source_does, ANY, ANY)
{
    create_rental_shop();
    assert_omits(all_output(copy()), "CHECK", "the default", "no longer generated", "foreign key");
    assert_no_difference();
    run_application(source);
    run_application(target);
    if (source->engine->id != SQLITE && target->engine->id != SQLITE)
        assert_rows(
            target,
            by_engine(target, "",
                      "SELECT obj_description(oid), col_description(oid, attnum) FROM pg_class, pg_attribute"
                      " WHERE oid = attrelid AND relname = 'film' AND attname = 'days'",
                      "SELECT table_comment, column_comment FROM information_schema.tables"
                      " JOIN information_schema.columns USING (table_schema, table_name)"
                      " WHERE table_schema = database() AND table_name = 'film' AND column_name = 'days'"),
            "What we rent|It's \\ café");
}

static void loosen_rental_shop(void)
{
    sql(source,
        by_engine(
            source,
            "DROP INDEX one_email; PRAGMA writable_schema = ON;"
            "UPDATE sqlite_schema SET sql = replace(replace(replace(sql, '''R''', '''R'', ''X'''),"
            " 'rate < 50', 'rate <= 50'), ' CHECK (made BETWEEN 1901 AND 2155)', '')"
            " WHERE name = 'film'; PRAGMA writable_schema = RESET; CREATE INDEX by_title ON film (title)",
            "DROP INDEX one_email; ALTER TYPE rating ADD VALUE 'X'; ALTER DOMAIN year DROP CONSTRAINT "
            "year_check;"
            "ALTER TABLE film DROP CONSTRAINT affordable, ADD CONSTRAINT affordable CHECK (rate >= 0 AND "
            "rate <= 50)",
            "ALTER TABLE film MODIFY rating enum('G', 'PG', 'R', 'X') DEFAULT 'G', MODIFY made smallint,"
            " DROP CONSTRAINT affordable, ADD CONSTRAINT affordable CHECK (rate >= 0 AND rate <= 50)"));
    if (source->engine->id == MARIADB)
        sql(source, target->engine->id == MARIADB
                        ? "DROP INDEX one_email ON customer"
                        : "ALTER TABLE customer MODIFY email varchar(50) COLLATE utf8mb4_bin");
    sql(source,
        "UPDATE film SET rating = 'X', made = 1, rate = 50 WHERE id = 2;"
        "INSERT INTO customer (id, given, email) VALUES (9, 'Ann', 'ANN@a.org'), (10, 'Ann', 'ann@a.org')");
}

SCENARIO(translations_follow_the_source_and_last_through_a_cutover, ANY, ANY)
{
    create_rental_shop();
    replicate();
    run_application(source);
    sql(source, "UPDATE customer SET email = 'x@x' WHERE id = 1; UPDATE customer SET email = 'ANN@a.org' "
                "WHERE id = 2;"
                "UPDATE customer SET email = 'BOB@a.org' WHERE id = 1; UPDATE language SET name = 'french' "
                "WHERE id = 2");
    cycle();

    sql(source, "UPDATE customer SET email = NULL WHERE id = 2; ALTER TABLE customer RENAME COLUMN family TO "
                "surname");
    loosen_rental_shop();
    assert_omits(apply_once(DONE)->err, "which refused a row", "no longer generated");
    assert_same_tables(source, target);
    assert_no_difference();
    assert_rejects(target, "UPDATE film SET rate = 51", "affordable");
    assert_non_null(try_sql(target, "UPDATE film SET rating = 'Y'"));

    dpr(DONE, "cutover", source->name, target->name, "--rest", "0", "--reverse", "--once");
    sql(target,
        "INSERT INTO customer (id, given, surname) VALUES (20, 'Ed', 'Po'); UPDATE film SET days = 2");
    dpr(DONE, "replicate", target->name, source->name, "--once");
    assert_rows(source, "SELECT whole FROM customer WHERE id = 20", "Ed Po");
    assert_same_tables(source, target);
}

/* ---- Rows that the source's own definition forbids ---- */

static void write_forbidden_rows(const char *table)
{
    sql(source,
        text(source->engine->id == SQLITE
                 ? "PRAGMA ignore_check_constraints = ON; INSERT INTO %s (id, n) VALUES (2, -1), (3, 99)"
             : source->engine->id == MARIADB
                 ? "SET STATEMENT check_constraint_checks = 0, sql_mode = '' FOR"
                   " INSERT INTO %s (id, n) VALUES (2, -1), (3, 99)"
                 : "INSERT INTO %s (id, n) VALUES (2, (SELECT 1::needed WHERE false))",
             table));
}

static void translations_give_way(void)
{
    if (source->engine->id == POSTGRESQL)
        sql(source, "CREATE DOMAIN needed AS integer NOT NULL");
    const char *const *tables = WORDS("early", "late");
    for (size_t i = 0; tables[i]; i++)
        sql(source,
            text("CREATE TABLE %s (id integer PRIMARY KEY, n %s CHECK (n > 0),"
                 " large smallint GENERATED ALWAYS AS (n * 1000) STORED, CONSTRAINT few CHECK (n < 100));"
                 "INSERT INTO %s (id, n) VALUES (1, 1)",
                 tables[i], by_engine(source, "integer", "needed", "integer"), tables[i]));
    write_forbidden_rows("early");
    assert_mentions(all_output(replicate()), "rows of the source break");
    assert_no_difference();

    write_forbidden_rows("late");
    assert_mentions(apply_once(DONE)->err, "which refused a row that the source has accepted");
    assert_same_tables(source, target);
    assert_non_null(try_sql(target, "UPDATE late SET n = 100"));
}

SCENARIO(a_check_gives_way_to_a_row_written_without_it, SQLITE, SERVERS)
{
    translations_give_way();
}

SCENARIO(a_not_null_gives_way_to_a_null_in_its_domain, POSTGRESQL, SQLITE | MARIADB)
{
    translations_give_way();
}

SCENARIO(a_generated_column_gives_way_to_a_value_cut_to_fit, MARIADB, NOT_MARIADB)
{
    translations_give_way();
}

SCENARIO(a_replica_gets_no_rule_that_it_could_not_drop, POSTGRESQL, SQLITE)
{
    sql(source, "CREATE DOMAIN needed AS integer NOT NULL;"
                "CREATE TABLE part (id integer PRIMARY KEY, n needed CONSTRAINT positive CHECK (n > 0))");
    assert_mentions(all_output(replicate_with("--two-way")), "a replica would keep it");
    sql(source, "ALTER DOMAIN needed DROP NOT NULL; ALTER TABLE part DROP CONSTRAINT positive;"
                "INSERT INTO part VALUES (1, -1), (2, NULL)");
    apply_once(DONE);
    assert_same_tables(source, target);
}

SCENARIO(a_column_stops_being_generated_when_its_expression_changes, MARIADB, NOT_MARIADB)
{
    sql(source,
        "CREATE TABLE sums (id int PRIMARY KEY, n smallint, s varchar(9) COLLATE utf8mb4_bin,"
        " twice bigint AS (n * 2) STORED, is_a int AS (s = 'a') STORED, next bigint AS (id + 1) STORED,"
        " CONSTRAINT positive CHECK (n > 0)); INSERT INTO sums (id, n, s) VALUES (1, 1, 'a')");
    replicate();
    sql(source,
        "ALTER TABLE sums DROP CONSTRAINT positive, MODIFY n varchar(9), MODIFY twice bigint AS (id * 3) "
        "STORED,"
        " MODIFY s varchar(9) COLLATE utf8mb4_general_ci; INSERT INTO sums (id, n, s) VALUES (2, 'x', 'A')");
    const char *said = apply_once(DONE)->err;
    assert_mentions(said, "twice is no longer generated", "is_a is no longer generated");
    assert_omits(said, "next is no longer generated");
    assert_same_tables(source, target);
}
