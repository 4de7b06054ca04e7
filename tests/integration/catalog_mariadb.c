/* All that MariaDB's catalog holds is carried or listed, and a MariaDB target takes what its source does. */
#include "tests/support/scenario.h"
#include "tests/support/server_script.h"

static const char *definition_of(Db *db, const char *table)
{
    return query(db, text("SHOW CREATE TABLE %s", table));
}

static void assert_same_definition(const char *table)
{
    assert_string_equal(definition_of(source, table), definition_of(target, table));
}

static bool within_mariadb(void)
{
    return target->engine->id == MARIADB;
}

/* One table for each clause of CREATE TABLE, and the words by which another engine must list it. */
static const struct {
    const char *table;
    const char *definition;
    const char *listed;
} clauses[] = {
    {"remarked", "(id int PRIMARY KEY, a int COMMENT 'it''s \\ é')", "the comment on a"},
    {"hidden", "(id int PRIMARY KEY, b int INVISIBLE NOT NULL DEFAULT 3)", "b does not have INVISIBLE"},
    {"packed", "(id int PRIMARY KEY, c TEXT COMPRESSED, d varchar(99) COMPRESSED)", "COMPRESSED of d"},
    {"filled", "(id int PRIMARY KEY, e int(5) ZEROFILL)", "ZEROFILL of e"},
    {"placed", "(id int PRIMARY KEY, f point REF_SYSTEM_ID = 4326)", "REF_SYSTEM_ID=4326"},
    {"stamped", "(id int PRIMARY KEY, g TIMESTAMP(3) NULL ON UPDATE now(3))", "CURRENT_TIMESTAMP of g"},
    {"derived", "(id int PRIMARY KEY, h int AS (id << 1) VIRTUAL, i int AS (id * 2) PERSISTENT COMMENT 'x')",
     "h has the source's values"},
    {"computed", "(id int PRIMARY KEY, j int DEFAULT (id + 1), k int DEFAULT -1)", "of j is not carried"},
    {"checked", "(id int PRIMARY KEY, l int CHECK (l > 1), CONSTRAINT few CHECK (l << 1 < 9))",
     "\"l\" << 1 < 9"},
    {"collated", "(id int PRIMARY KEY, m char(3) COLLATE latin1_german2_ci) COLLATE utf8mb4_unicode_ci",
     "latin1_german2_ci"},
    {"counted", "(n int AUTO_INCREMENT, id int PRIMARY KEY, KEY counter (n) COMMENT 'y')",
     "counter does not have COMMENT"},
    {"ignored", "(id int PRIMARY KEY, o int, KEY same_name (o DESC) IGNORED)", "IGNORED"},
    {"hashed", "(id int PRIMARY KEY, p int, q TEXT, UNIQUE (q), KEY same_name (p) USING HASH)", "USING HASH"},
    {"prefixed", "(id int PRIMARY KEY, r varchar(50), UNIQUE KEY head (r(5)))", "prefixes in the index head"},
    {"searched", "(id int PRIMARY KEY, s TEXT, FULLTEXT KEY words (s))", "index words is not carried"},
    {"mapped", "(id int PRIMARY KEY, w point NOT NULL DEFAULT point(0, 0), SPATIAL KEY near (w))",
     "index near is not carried"},
    {"blocked", "(id int PRIMARY KEY, x int, KEY small (x) KEY_BLOCK_SIZE = 2)", "KEY_BLOCK_SIZE"},
    {"clear", "(id int PRIMARY KEY) ENCRYPTED = NO PAGE_COMPRESSED = 1 PAGE_COMPRESSION_LEVEL = 3",
     "ENCRYPTED"},
    {"redundant", "(id int PRIMARY KEY) ROW_FORMAT = REDUNDANT", "ROW_FORMAT"},
    {"listed",
     "(id int PRIMARY KEY) PARTITION BY LIST COLUMNS (id) (PARTITION one VALUES IN (1), PARTITION rest "
     "DEFAULT)",
     "the partitioning"},
    {"dated",
     "(id int PRIMARY KEY, t int, since date NOT NULL DEFAULT '2020-01-01', till date NOT NULL DEFAULT "
     "'2021-01-01', PERIOD FOR stay (since, till), UNIQUE KEY once (t, stay WITHOUT OVERLAPS))",
     "the period stay; WITHOUT OVERLAPS in the index once"},
    {"tuned",
     "(id int PRIMARY KEY) MAX_ROWS = 9 MIN_ROWS = 1 AVG_ROW_LENGTH = 5 PACK_KEYS = 1 CHECKSUM = 1"
     " DELAY_KEY_WRITE = 1 STATS_PERSISTENT = 1 STATS_AUTO_RECALC = 0 STATS_SAMPLE_PAGES = 7",
     "STATS_SAMPLE_PAGES"},
    {"squeezed", "(id int PRIMARY KEY) ROW_FORMAT = COMPRESSED KEY_BLOCK_SIZE = 4", "KEY_BLOCK_SIZE"},
    {"paged", "(id int PRIMARY KEY) PAGE_COMPRESSED = 1 COMMENT 'about it'", "the table's comment"},
    {"ranged",
     "(id int PRIMARY KEY) PARTITION BY RANGE (id) SUBPARTITION BY HASH (id) SUBPARTITIONS 2"
     " (PARTITION low VALUES LESS THAN (5) COMMENT 'z', PARTITION high VALUES LESS THAN MAXVALUE)",
     "the partitioning"},
    {"keyless", "(id int) COLLATE latin1_bin PARTITION BY KEY (id) PARTITIONS 3", "the partitioning"},
    {"versioned", "(id int PRIMARY KEY, u int WITHOUT SYSTEM VERSIONING, v int) WITH SYSTEM VERSIONING",
     "WITH SYSTEM VERSIONING"},
};

/* The notes about one table. */
static const char *notes_on(const char *output, const char *table)
{
    Builder *notes = builder_open();
    for (const char *line = output; *line; line += strcspn(line, "\n"), line += *line == '\n')
        if (strstr(text("%.*s", (int)strcspn(line, "\n"), line), text("%s: ", table)))
            fprintf(notes->out, "%.*s\n", (int)strcspn(line, "\n"), line);
    return builder_close(notes);
}

SCENARIO(every_clause_of_a_table_is_carried_or_listed, MARIADB, ANY)
{
    for (size_t i = 0; i < LENGTH(clauses); i++)
        sql(source, text("CREATE TABLE %s %s; INSERT INTO %s (id) VALUES (1)", clauses[i].table,
                         clauses[i].definition, clauses[i].table));
    const char *said = all_output(dpr(DONE, "copy", source->name, target->name));
    for (size_t i = 0; i < LENGTH(clauses); i++) {
        const char *table = clauses[i].table;
        assert_rows(target, text("SELECT id FROM %s", table), "1");
        if (!within_mariadb()) {
            if (target->engine->id == SQLITE || !strstr(clauses[i].listed, "comment"))
                assert_mentions(notes_on(said, table), clauses[i].listed);
            continue;
        }
        assert_same_definition(table);
        if (strcmp(table, "versioned") != 0)
            assert_string_equal(notes_on(said, table), "");
    }
    assert_mentions(notes_on(said, "versioned"), "history");
    if (within_mariadb())
        assert_rows(target,
                    "SELECT srid FROM information_schema.geometry_columns WHERE g_table_schema = database()"
                    " AND g_table_name = 'placed'",
                    "4326");
}

SCENARIO(tables_with_every_clause_take_changes, MARIADB, MARIADB)
{
    for (size_t i = 0; i < LENGTH(clauses); i++)
        sql(source, text("CREATE TABLE %s %s; INSERT INTO %s (id) VALUES (1), (2)", clauses[i].table,
                         clauses[i].definition, clauses[i].table));
    replicate();
    for (size_t i = 0; i < LENGTH(clauses); i++)
        sql(source, text("INSERT INTO %s (id) VALUES (7); UPDATE %s SET id = 8 WHERE id = 1;"
                         "DELETE FROM %s WHERE id = 2",
                         clauses[i].table, clauses[i].table, clauses[i].table));
    sql(source, "UPDATE hidden SET b = 4; UPDATE versioned SET v = 5; UPDATE dated SET t = id");
    cycle();
    assert_rows(target, "SELECT id, v FROM versioned ORDER BY id", "7|5;8|5");
    assert_rows(target, "SELECT b FROM hidden", "4;4");
    sql(source, "ALTER TABLE remarked MODIFY a bigint; ALTER TABLE checked MODIFY l bigint CHECK (l > 1)");
    apply_once(DONE);
    assert_mentions(definition_of(target, "remarked"), "bigint(20) DEFAULT NULL COMMENT");
    assert_same_definition("checked");
    dpr(DONE, "verify", source->name, target->name);
}

SCENARIO(what_no_new_table_can_have_is_listed, MARIADB, ANY)
{
    sql(source,
        "CREATE TABLE old (id int PRIMARY KEY) ENGINE = MyISAM PARTITION BY HASH (id) PARTITIONS 2;"
        "CREATE TABLE aged (id int PRIMARY KEY, v int CHECK (v > 0), born TIMESTAMP(6) AS ROW START,"
        " died TIMESTAMP(6) AS ROW END, PERIOD FOR SYSTEM_TIME (born, died)) WITH SYSTEM VERSIONING;"
        "INSERT INTO aged (id, v) VALUES (1, 1); UPDATE aged SET v = 2;"
        "CREATE TRIGGER tidy BEFORE INSERT ON old FOR EACH ROW SET NEW.id = abs(NEW.id);"
        "CREATE PROCEDURE sweep() DO 0; CREATE FUNCTION twice(n int) RETURNS int DETERMINISTIC RETURN 2 * n;"
        "CREATE EVENT nightly ON SCHEDULE EVERY 1 DAY DO DO 0; CREATE VIEW young AS SELECT id FROM old;"
        "CREATE TABLE brief (id int) ENGINE = MEMORY; CREATE TABLE flat (id int NOT NULL) ENGINE = CSV;"
        "CREATE TABLE safe (id int) ENGINE = Aria TRANSACTIONAL = 1 PAGE_CHECKSUM = 1 ROW_FORMAT = PAGE;"
        "CREATE TABLE part (id int) ENGINE = MyISAM ROW_FORMAT = FIXED; INSERT INTO part VALUES (1);"
        "CREATE TABLE whole (id int) ENGINE = MERGE UNION = (part) INSERT_METHOD = LAST;"
        "CREATE TABLE kept (id int) WITH SYSTEM VERSIONING PARTITION BY SYSTEM_TIME LIMIT 9 PARTITIONS 2;"
        "CREATE SEQUENCE ticket START WITH 7 NOCACHE;"
        "ALTER DATABASE COMMENT 'the shop'");
    Db *root = connect_as(source, "root");
    sql(root, "CREATE OR REPLACE ROLE clerk; GRANT SELECT ON old TO clerk; GRANT UPDATE (v) ON aged TO clerk;"
              "GRANT INSERT ON * TO clerk; SET sql_mode = ORACLE");
    sql(root, "CREATE PACKAGE tools AS PROCEDURE nothing; END");
    sql(root, "CREATE PACKAGE BODY tools AS PROCEDURE nothing AS BEGIN NULL; END; END");
    const char *said = all_output(dpr(DONE, "copy", source->name, target->name));
    assert_mentions(said, "ENGINE=MyISAM", "SYSTEM VERSIONING", "history", "tidy", "the procedure sweep",
                    "the function twice", "the event nightly", "the package tools", "young",
                    "the comment on the database", "grants on old to 'clerk'", "grants on aged to 'clerk'",
                    "grants on the database to 'clerk'");
    assert_mentions(said, "ENGINE=MEMORY", "ENGINE=CSV", "ENGINE=Aria", "UNION", "the package body tools");
    assert_mentions(notes_on(said, "kept"), "history");
    assert_rows(target, "SELECT id FROM whole", "1");
    if (target->engine->id == SQLITE)
        assert_mentions(said, "ticket");
    else
        assert_rows(target, within_mariadb() ? "SELECT nextval(ticket)" : "SELECT nextval('ticket')", "7");
    assert_same_rows(source, "SELECT id, v, born FROM aged", target, "SELECT id, v, born FROM aged");
    if (within_mariadb()) {
        assert_mentions(definition_of(target, "old"), "InnoDB", "PARTITIONS 2");
        assert_rejects(target, "INSERT INTO aged (id, v) VALUES (2, 0)", "aged.v");
    }
    said = all_output(dpr(DONE, "copy", source->name, target->name, "old=again"));
    assert_mentions(said, "grants on old");
    assert_omits(said, "sweep", "aged");
    sql(root, "DROP ROLE clerk");
}

SCENARIO(a_login_that_only_reads_gets_actions_and_checks, MARIADB, ANY)
{
    sql(source, "CREATE TABLE p (id int PRIMARY KEY); INSERT INTO p VALUES (1), (2);"
                "CREATE TABLE c (id int PRIMARY KEY, p int, q int CHECK (q > 0), e enum('👍', '👎'),"
                " FOREIGN KEY (p) REFERENCES p (id) ON DELETE CASCADE ON UPDATE SET NULL);"
                "INSERT INTO c VALUES (1, 1, 1, '👎'), (2, 2, 2, '👍')");
    Db *root = connect_as(source, "root");
    sql(root, "CREATE OR REPLACE USER reader; GRANT SELECT ON * TO reader");
    const char *url = text("mariadb://reader@127.0.0.1:%s/%s", source->port, source->location);
    assert_mentions(all_output(dpr(DONE, "copy", url, target->name)), "that this login may not see");
    sql(root, "DROP USER reader");
    if (target->engine->id == SQLITE)
        sql(target, "PRAGMA foreign_keys = ON");
    sql(target, "DELETE FROM p WHERE id = 1; UPDATE p SET id = 3");
    assert_rows(target, "SELECT id, p, e FROM c", "2|<null>|👍");
    if (within_mariadb())
        assert_rejects(target, "UPDATE c SET q = 0", "c.q");
}

SCENARIO(a_check_that_the_sources_rows_break_is_listed, MARIADB, MARIADB)
{
    sql(source,
        "CREATE TABLE t (id int PRIMARY KEY, a int CHECK (a > 0), b int CHECK (b > 0),"
        " CONSTRAINT few CHECK (a + b > 5), CONSTRAINT many CHECK (b < 9)) COMMENT 'kept';"
        "SET STATEMENT check_constraint_checks = 0 FOR INSERT INTO t VALUES (1, -1, 1), (2, NULL, NULL)");
    assert_mentions(all_output(replicate()), "\"a\" > 0) (which rows", "> 5) (which rows");
    assert_same_tables(source, target);
    assert_rejects(target, "UPDATE t SET b = 0", "t.b");
    assert_rejects(target, "UPDATE t SET b = 9", "many");
    assert_mentions(definition_of(target, "t"), "COMMENT='kept'");
}

SCENARIO(a_default_never_uses_the_sources_sequence, MARIADB, MARIADB)
{
    sql(source, "CREATE SEQUENCE s START WITH 100 NOCACHE;"
                "CREATE TABLE bill (id bigint PRIMARY KEY DEFAULT NEXT VALUE FOR s, v int);"
                "INSERT INTO bill (v) VALUES (1)");
    copy();
    sql(target, "INSERT INTO bill (v) VALUES (2)");
    assert_rows(target, "SELECT id FROM bill ORDER BY id", "100;101");
    assert_rows(source, "SELECT NEXT VALUE FOR s", "101");
}

SCENARIO(defaults_and_labels_arrive_as_they_were, MARIADB, ANY)
{
    sql(source,
        "CREATE TABLE t (id int PRIMARY KEY, mask binary(2) NOT NULL DEFAULT x'ff80',"
        " raw varbinary(5) DEFAULT x'00ff5c27', big blob DEFAULT x'ff80', icon varchar(3) NOT NULL "
        "DEFAULT '🦉?',"
        " story TEXT DEFAULT '🦉\\', wide varchar(3) CHARACTER SET utf16 DEFAULT '🦉',"
        " vote enum('👍', '👎', '?', 'a\\''b') DEFAULT '👎', tags set('🦊', '🦉') DEFAULT "
        "'🦊,🦉',"
        " ratio float DEFAULT 1.2345678, said varchar(9) DEFAULT concat('🦉', id),"
        " shown varchar(9) AS (concat('🦊', id)), CONSTRAINT no_fox CHECK (icon <> '🦊'), KEY (icon));"
        "INSERT INTO t (id) VALUES (1); INSERT INTO t (id, vote) VALUES (3, 1), (4, 3), (5, 4)");
    dpr(DONE, "copy", source->name, target->name);
    sql(source, "INSERT INTO t (id) VALUES (2)");
    sql(target, "INSERT INTO t (id) VALUES (2)");
    const char *select = text("SELECT id, mask, raw, big, icon, story, wide, vote, tags%s FROM t",
                              within_mariadb() ? ", said, shown" : "");
    assert_same_rows(source, select, target, select);
    assert_rows(target, "SELECT count(*) FROM t WHERE ratio = (SELECT ratio FROM t WHERE id = 1)", "5");
    if (within_mariadb())
        assert_rejects(target, "UPDATE t SET icon = '🦊'", "no_fox");
}

SCENARIO(bytes_that_are_no_text_stay_in_a_definition, MARIADB, MARIADB)
{
    sql(source,
        "CREATE TABLE t (id int PRIMARY KEY, odd varchar(3) CHARACTER SET cp1251 DEFAULT x'4198',"
        " raw enum(x'ff', x'fe') CHARACTER SET binary DEFAULT x'fe');"
        "SET sql_mode = 'ANSI_QUOTES'; CREATE TABLE alike (id int PRIMARY KEY, n int, vote enum('👍', '👎'),"
        " pets set('🦊', '🦉'), KEY (n)) COLLATE utf8mb4_general_ci;"
        "CREATE TABLE loose (size enum('m', 'M')) COLLATE utf8mb4_general_ci; INSERT INTO loose VALUES (1), "
        "(2), (2);"
        "CREATE TABLE keyed (k enum('é', 'ü') PRIMARY KEY, n int) COLLATE utf8mb4_general_ci; INSERT INTO "
        "keyed VALUES (1, 1);"
        "INSERT INTO alike VALUES (1, 1, 1, 3), (2, 2, 2, 2), (3, 3, NULL, NULL), (4, 4, 0, 0)");
    replicate();
    sql(source, "UPDATE alike SET vote = 2, pets = 2 WHERE id = 1; INSERT INTO alike VALUES (5, 5, 2, 1);"
                "UPDATE alike SET id = 6 WHERE id = 2; DELETE FROM loose WHERE size = 2 LIMIT 1; UPDATE "
                "keyed SET k = 2");
    cycle();
    sql(target, "INSERT INTO t (id) VALUES (1)");
    assert_rows(target, "SELECT hex(odd), hex(raw) FROM t", "4198|FE");
    assert_same_definition("alike");
}

SCENARIO(the_target_follows_the_partitions_of_its_source, MARIADB, MARIADB)
{
    sql(source,
        "CREATE TABLE visit (id int PRIMARY KEY) PARTITION BY RANGE (id) (PARTITION a VALUES LESS THAN (10));"
        "CREATE TABLE zone (id int PRIMARY KEY) PARTITION BY LIST (id)"
        " (PARTITION a VALUES IN (1), PARTITION b VALUES IN (2));"
        "CREATE TABLE stay (id int PRIMARY KEY, a date NOT NULL, b date NOT NULL, PERIOD FOR p (a, b));"
        "INSERT INTO visit VALUES (1); INSERT INTO zone VALUES (1), (2)");
    replicate();
    sql(source,
        "ALTER TABLE visit ADD PARTITION (PARTITION b VALUES LESS THAN (20)); INSERT INTO visit VALUES (15);"
        "ALTER TABLE zone DROP PARTITION a; ALTER TABLE zone ADD PARTITION (PARTITION c VALUES IN (3));"
        "INSERT INTO zone VALUES (3);"
        "ALTER TABLE stay DROP PERIOD FOR p; INSERT INTO stay VALUES (1, '2021-01-01', '2020-01-01')");
    apply_once(DONE);
    assert_same_tables(source, target);
    assert_same_definition("visit");
    sql(source, "ALTER TABLE visit REMOVE PARTITIONING; INSERT INTO visit VALUES (99)");
    apply_once(DONE);
    assert_same_tables(source, target);
}

SCENARIO(a_foreign_key_keeps_an_index_when_replication_ends, ANY, MARIADB)
{
    sql(source, "CREATE TABLE p (id integer PRIMARY KEY); INSERT INTO p VALUES (1);"
                "CREATE TABLE c (p int REFERENCES p (id), word VARCHAR(9), UNIQUE (p, word));"
                "CREATE TABLE d (p int REFERENCES p (id), word VARCHAR(9));"
                "INSERT INTO c VALUES (1, 'a'); INSERT INTO d VALUES (1, 'a')");
    replicate();
    dpr(DONE, "cutover", source->name, target->name, "--rest", "0");
    assert_rows(target, "SELECT count(*) FROM ({index names}) AS i WHERE name LIKE 'IBMSNAP_ROWS%'", "0");
    assert_rejects(target, "INSERT INTO c VALUES (2, 'a')", "foreign key");
    assert_rejects(target, "INSERT INTO c VALUES (1, 'a')", "unique");
    assert_rejects(target, "INSERT INTO d VALUES (2, 'a')", "foreign key");
}

SCENARIO(a_key_that_ignores_case_or_blanks_refuses_no_row, MARIADB | SQLITE, ANY)
{
    const bool sqlite = source->engine->id == SQLITE;
    const char *const collations[] = {sqlite ? "NOCASE" : "utf8mb4_general_ci",
                                      sqlite ? "RTRIM" : "utf8mb4_bin"};
    const char *const spellings[] = {"no", "NO "};
    for (int i = 0; i < 2; i++)
        sql(source, text("CREATE TABLE land%d (code varchar(3) COLLATE %s PRIMARY KEY);"
                         "CREATE TABLE town%d (id integer PRIMARY KEY, land varchar(3) COLLATE %s REFERENCES "
                         "land%d (code));"
                         "INSERT INTO land%d VALUES ('NO'); INSERT INTO town%d VALUES (1, '%s')",
                         i, collations[i], i, collations[i], i, i, i, i == 0 ? spellings[i] : "NO"));
    const char *said = all_output(replicate());
    sql(source, text("INSERT INTO town0 VALUES (2, 'No'); INSERT INTO town1 VALUES (2, '%s')", spellings[1]));
    cycle();
    if (source->engine == target->engine)
        assert_omits(said, "foreign key");
    else
        assert_mentions(said, "the foreign key (land) to land0 is not carried", "to land1 is not carried");
}

SCENARIO(a_key_between_types_of_different_sizes_is_carried, POSTGRESQL, ANY)
{
    sql(source,
        "CREATE TABLE a (id bigint PRIMARY KEY, sum numeric(9,2) UNIQUE, at timestamp(6) UNIQUE);"
        "CREATE TABLE b (id smallint PRIMARY KEY, a int REFERENCES a, sum numeric(4,1) REFERENCES a (sum),"
        " at timestamp(0) REFERENCES a (at));"
        "CREATE TABLE c (id int PRIMARY KEY, b bigint REFERENCES b);"
        "CREATE TABLE d (id char(4) PRIMARY KEY); CREATE TABLE e (id int PRIMARY KEY, d varchar(4) "
        "REFERENCES d);"
        "INSERT INTO a VALUES (1, 1.5, '2020-01-01'); INSERT INTO b VALUES (1, 1, 1.5, '2020-01-01');"
        "INSERT INTO c VALUES (1, 1); INSERT INTO d VALUES ('x'); INSERT INTO e VALUES (1, 'x')");
    assert_omits(all_output(replicate()), "to a is not carried", "to b is not carried");
    sql(source, "INSERT INTO b VALUES (2, 1, 1.5, '2020-01-01'); INSERT INTO e VALUES (2, 'x ')");
    cycle();
    if (target->engine->id == SQLITE)
        sql(target, "PRAGMA foreign_keys = ON");
    assert_rejects(target, "INSERT INTO b (id, a) VALUES (3, 2)", "foreign key");
    assert_rejects(target, "INSERT INTO c VALUES (3, 3)", "foreign key");
    assert_non_null(try_sql(target, "INSERT INTO b (id) VALUES (40000)"));
}

SCENARIO(a_name_that_mariadb_forbids_is_refused_with_a_remedy, SQLITE, MARIADB)
{
    sql(source, "CREATE TABLE a (\"x \" int); CREATE TABLE b (\"🦉\" int); CREATE TABLE \"c \" (n int);"
                "INSERT INTO a VALUES (1); INSERT INTO b VALUES (2); INSERT INTO \"c \" VALUES (3)");
    for (const char *const *table = WORDS("a", "b", "\"c \""); *table; table++)
        assert_mentions(refused("copy", source->name, target->name, *table)->err, "TABLE=NEWNAME",
                        "--rename TABLE.COLUMN=NAME");
    copy_with("a", "b", "\"c \"=c", "--rename", "a.\"x \"=x", "--rename", "b.🦉=owl");
    assert_rows(target, "SELECT x, owl, n FROM a, b, c", "1|2|3");
}

static void stop_server(void *server_script)
{
    server_script_stop(server_script);
}

static Db *database_on(const ServerScript *server_script, const char *name)
{
    Db db = {.engine = &mariadb_engine, .port = server_script->port};
    sql(connect_as(&db, "root"), text("CREATE DATABASE %s COLLATE utf8mb4_nopad_bin", name));
    db.location = name;
    db.name = text("mariadb://root@127.0.0.1:%s/%s", server_script->port, name);
    return connect_as(&db, "root");
}

SCENARIO(a_strict_server_with_lower_case_names_is_a_target_and_a_source, SQLITE, NONE)
{
    ServerScript *server_script = allocate(sizeof *server_script);
    at_end(stop_server, server_script);
    assert_true(server_script_start(
        server_script, WORDS(project_file("tests/support/mariadb.sh"), "--lower-case-table-names=1",
                             "--innodb-force-primary-key", "--enforce-storage-engine=InnoDB",
                             "--innodb-default-row-format=compact")));
    target = database_on(server_script, "shop");
    sql(source, "CREATE TABLE Cust (id integer PRIMARY KEY, mail TEXT NOT NULL UNIQUE);"
                "CREATE TABLE Ord (id integer PRIMARY KEY, cust integer REFERENCES Cust ON DELETE CASCADE);"
                "CREATE TABLE Log (line TEXT); CREATE TABLE Tag (name TEXT NOT NULL UNIQUE);"
                "INSERT INTO Cust VALUES (1, 'a'); INSERT INTO Ord VALUES (1, 1);"
                "INSERT INTO Log VALUES ('x'), ('x'); INSERT INTO Tag VALUES ('t')");
    replicate();
    sql(source,
        "INSERT INTO Ord VALUES (2, 1); DELETE FROM Log WHERE rowid = 1; INSERT INTO Log VALUES ('y')");
    replicate();
    dpr(DONE, "verify", source->name, target->name);
    dpr(DONE, "cutover", source->name, target->name, "--rest", "0", "--reverse", "--once");
    sql(target, "DELETE FROM Cust; INSERT INTO Log VALUES ('z')");
    dpr(DONE, "replicate", target->name, source->name, "--once");
    assert_rows(source, "SELECT count(*) FROM Ord", "0");
    assert_rows(source, "SELECT line FROM Log ORDER BY 1", "x;y;z");
}
