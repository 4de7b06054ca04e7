/* What only a SQLite file has: its encoding and header, its application's collations and functions, and DDL
 * that leaves no trace. */
#include "tests/support/scenario.h"

#include <sqlite3.h>
#include <stdlib.h>
#include <strings.h>
#include <sys/stat.h>

static void assert_verified(void)
{
    dpr(DONE, "verify", source->name, target->name);
}

/* ---- DDL that comes and goes ---- */

/* The first changes are pruned, so that both parts of the checksum count. */
static void start_with_two_tables(void)
{
    sql(source, "CREATE TABLE t (id INTEGER PRIMARY KEY, e text, r real, v int); CREATE TABLE other (n int);"
                "INSERT INTO t VALUES (1, 'a', 1, 1), (2, 'b', 0.5, 2), (3, 'c', NULL, 3); INSERT INTO other "
                "VALUES (1)");
    replicate();
    sql(source, "UPDATE t SET v = v + 1; DELETE FROM t WHERE id = 3; REPLACE INTO t VALUES (2, 'b', 2, 9), "
                "(4, 'd', 4, 4)");
    cycle();
    assert_int_equal(captured("t"), 0);
}

static void assert_reloads_once(void)
{
    const Process *apply = apply_once(DONE);
    assert_same_tables(source, target);
    assert_mentions(apply->err, "registration of t was renewed");
    assert_omits(apply->err, "registration of other");
    sql(source, "UPDATE t SET e = e || id; CREATE TABLE scratch (a); DROP TABLE scratch");
    cycle();
}

SCENARIO(a_unique_index_that_came_and_went_hides_no_eviction, SQLITE, ANY)
{
    start_with_two_tables();
    sql(source,
        "BEGIN; CREATE UNIQUE INDEX u ON t (e); REPLACE INTO t (e) VALUES ('a'); DROP INDEX u; COMMIT");
    assert_reloads_once();
}

static const char *for_each_trigger(const char *statement)
{
    char *script =
        text("%s", query(source, text("SELECT hex(group_concat(%s, ';')) FROM (SELECT * FROM sqlite_schema"
                                      " WHERE type = 'trigger' AND name GLOB '*_t$*' ORDER BY rowid)",
                                      statement)));
    const size_t size = strlen(script) / 2;
    for (size_t i = 0; i < size; i++)
        script[i] = (char)strtoul((const char[]){script[2 * i], script[2 * i + 1], '\0'}, NULL, 16);
    script[size] = '\0';
    return script;
}

#define DROP_TRIGGER "'DROP TRIGGER \"' || name || '\"'"

SCENARIO(triggers_that_were_put_back_hide_no_update, SQLITE, SQLITE)
{
    start_with_two_tables();
    sql(source,
        text("%s; UPDATE t SET r = 7; %s; VACUUM", for_each_trigger(DROP_TRIGGER), for_each_trigger("sql")));
    assert_reloads_once();
}

SCENARIO(a_rebuild_with_the_same_text_hides_nothing, SQLITE, SQLITE)
{
    start_with_two_tables();
    sql(source,
        text("%s; CREATE TEMP TABLE kept AS SELECT id, upper(e), r, v FROM t; DROP TABLE t; %s;"
             "INSERT INTO t SELECT * FROM kept; %s",
             for_each_trigger(DROP_TRIGGER), query(source, "SELECT sql FROM sqlite_schema WHERE name = 't'"),
             for_each_trigger("sql")));
    assert_reloads_once();
}

SCENARIO(a_column_that_was_dropped_and_added_is_emptied, SQLITE, SQLITE)
{
    start_with_two_tables();
    sql(source, text("%s; ALTER TABLE t DROP v; ALTER TABLE t ADD v int; %s", for_each_trigger(DROP_TRIGGER),
                     for_each_trigger("sql")));
    assert_reloads_once();
    assert_rows(target, "SELECT count(v) FROM t", "0");
}

SCENARIO(ddl_that_did_no_harm_reloads_nothing, SQLITE, SQLITE)
{
    start_with_two_tables();
    dpr(DONE, "member", "add", "t", "history", "Q", "MAIN", "--type", "ccd", "--control", target->name);
    apply_once(DONE);
    const long long before = refreshes();
    for (int round = 0; round < 2; round++) {
        sql(source,
            "UPDATE t SET v = v + 1, r = -0.0; CREATE UNIQUE INDEX u ON t (e); INSERT INTO other VALUES (2);"
            "REPLACE INTO t VALUES (1, 'new', 1e300, x'00'); DROP INDEX u; VACUUM; ANALYZE");
        assert_omits(apply_once(DONE)->err, "renewed");
    }
    assert_int_equal(refreshes(), before);
    assert_same_rows(source, "SELECT * FROM t", target, "SELECT * FROM t");
}

SCENARIO(an_eviction_that_ddl_hid_at_a_replica_stops_its_set, SQLITE, SQLITE)
{
    create_items(source, 2);
    replicate_with("--two-way");
    sql(target,
        "CREATE UNIQUE INDEX u ON item (label); REPLACE INTO item VALUES (3, 'item 1'); DROP INDEX u");
    assert_mentions(apply_once(FAILED)->err, "item", "DDL");
}

/* ---- UTF-16 ---- */

static const char hex_of_texts[] = "SELECT id, typeof(s), hex(s) FROM t ORDER BY id";

/* A mark, both noncharacters, lone surrogates before other characters, a NUL and a pair. */
static void create_odd_utf16(void)
{
    sql(source, "PRAGMA encoding = 'UTF-16be'; CREATE TABLE t (id int, s text UNIQUE);"
                "INSERT INTO t VALUES (1, x'feff0041' || ''), (2, x'fffe0041' || ''), (3, x'ffff' || ''),"
                " (4, x'd8000041' || ''), (5, x'dc00d800' || ''), (6, x'00410000d83edd89' || '')");
}

SCENARIO(any_text_of_a_utf16_file_reaches_another, SQLITE, SQLITE)
{
    create_odd_utf16();
    replicate();
    assert_rows(target, "PRAGMA encoding", "UTF-16be");
    sql(source,
        "UPDATE t SET id = id + 10; DELETE FROM t WHERE id = 13; INSERT INTO t VALUES (7, x'fffe' || '')");
    cycle();
    assert_same_rows(source, hex_of_texts, target, hex_of_texts);
    assert_verified();
    /* SQLite's own conversion gives the same UTF-8 for both. */
    sql(target, "UPDATE t SET s = x'd8000441' || '' WHERE id = 14");
    dpr(FOUND, "verify", source->name, target->name);
}

SCENARIO(a_lone_surrogate_is_refused_by_a_server, SQLITE, SERVERS)
{
    create_odd_utf16();
    sql(source, "DELETE FROM t WHERE id > 4");
    assert_mentions(dpr(FAILED, "copy", source->name, target->name)->err, "table t", "column s", "id=4");
    sql(source, "DELETE FROM t WHERE id = 4");
    copy();
}

SCENARIO(noncharacters_arrive_in_a_utf16_file, ANY, SQLITE)
{
    sql(target, "PRAGMA encoding = 'UTF-16le'; CREATE TABLE t (id int PRIMARY KEY, s text)");
    sql(source, "CREATE TABLE t (id int PRIMARY KEY, s text); INSERT INTO t VALUES (1, '\xEF\xBB\xBFz'), (2, "
                "'\xEF\xBF\xBF')");
    replicate_with("--data-only");
    sql(source, "INSERT INTO t VALUES (3, '\xEF\xBF\xBEz')");
    cycle();
    assert_rows(target, hex_of_texts, "1|text|FFFE7A00;2|text|FFFF;3|text|FEFF7A00");
    assert_verified();
    sql(target, "UPDATE t SET s = char(65533) WHERE id = 2");
    dpr(FOUND, "verify", source->name, target->name);
}

SCENARIO(bytes_that_are_no_utf8_are_refused_by_a_utf16_file, SQLITE, SQLITE)
{
    sql(target, "PRAGMA encoding = 'UTF-16le'; CREATE TABLE t (id int PRIMARY KEY, s text)");
    sql(source, "CREATE TABLE t (id int PRIMARY KEY, s text); INSERT INTO t VALUES (1, 'a')");
    replicate_with("--data-only");
    for (const char *const *bytes = WORDS("636166e9", "c0af", "eda080edb080", "f4908080"); *bytes; bytes++) {
        sql(source, text("UPDATE t SET s = CAST(x'%s' AS text)", *bytes));
        assert_mentions(cycle_stops()->err, "DPR0133", "table t", "column s", "id=1", "UTF-16");
    }
}

/* ---- Affinity ---- */

SCENARIO(a_json_number_keeps_its_spelling_or_is_refused, POSTGRESQL, SQLITE)
{
    sql(target, "CREATE TABLE t (id int PRIMARY KEY, j json)");
    sql(source, "CREATE TABLE t (id int PRIMARY KEY, j json);"
                "INSERT INTO t VALUES (1, '12'), (2, '1.5'), (3, '[1.0]')");
    replicate_with("--data-only");
    assert_verified();
    for (const char *const *document = WORDS("1.0", "1.50"); *document; document++) {
        sql(source, text("UPDATE t SET j = '%s' WHERE id = 1", *document));
        assert_mentions(cycle_stops()->err, "column j", "id=1", "spelling");
    }
}

/* ---- The file itself ---- */

static int mode_of(const char *path)
{
    struct stat status;
    assert_int_equal(stat(path, &status), 0);
    return (int)(status.st_mode & 0777);
}

SCENARIO(a_new_file_is_no_more_open_than_its_source, SQLITE, SQLITE)
{
    create_items(source, 1);
    assert_int_equal(chmod(source->location, 0600), 0);
    dpr(DONE, "copy", source->name, "copy.db");
    dpr(DONE, "replicate", source->name, "follower.db", "--control", "control.db", "--once");
    copy();
    for (const char *const *file = WORDS("copy.db", "follower.db", "control.db"); *file; file++)
        assert_int_equal(mode_of(*file), 0600);
    assert_int_equal(mode_of(target->location), 0600);

    assert_int_equal(chmod(target->location, 0644), 0);
    assert_mentions(copy_with("--replace")->err, "DPR0208", "mode");
    assert_int_equal(mode_of(target->location), 0644);
}

SCENARIO(the_header_is_carried_or_listed, SQLITE, ANY)
{
    static const char header[] = "SELECT * FROM pragma_user_version, pragma_application_id, pragma_page_size,"
                                 " pragma_auto_vacuum, pragma_encoding, pragma_journal_mode";
    sql(source, "PRAGMA encoding = 'UTF-16le'; PRAGMA page_size = 1024; PRAGMA auto_vacuum = INCREMENTAL;"
                "PRAGMA user_version = 7; PRAGMA application_id = -5; PRAGMA journal_mode = WAL");
    create_items(source, 1);
    if (target->engine == &sqlite_engine) {
        assert_omits(dpr(DONE, "copy", source->name, "new.db", "--dry-run")->err, "DPR0208");
        assert_omits(dpr(DONE, "copy", source->name, "new.db")->err, "DPR0208");
        assert_omits(dpr(DONE, "replicate", source->name, "follower.db", "--once")->err, "DPR0208");
        for (const char *const *file = WORDS("new.db", "follower.db"); *file; file++)
            assert_string_equal(dpr(DONE, "sql", *file, header)->out, "7\t-5\t1024\t2\tUTF-16le\twal\n");
    }
    sql(target, "CREATE TABLE of_another_application (a int)");
    assert_mentions(copy_with("item")->err, "user_version = 7", "application_id = -5", "page_size = 1024",
                    "auto_vacuum = 2", "encoding = UTF-16le", "journal_mode = wal");
}

SCENARIO(a_pragma_that_returns_nothing_is_run, SQLITE, NONE)
{
    create_items(source, 1);
    dpr(DONE, "sql", source->name, "PRAGMA user_version = 7");
    assert_rows(source, "PRAGMA user_version", "7");
}

SCENARIO(a_schema_in_newer_syntax_names_the_library, SQLITE, NONE)
{
    create_items(source, 1);
    sql(source, "CREATE VIEW v AS SELECT 1; PRAGMA writable_schema = ON;"
                "UPDATE sqlite_schema SET sql = 'CREATE VIEW v AS SELECT 1 FROM item QUALIFY id IS NEW' "
                "WHERE name = 'v'");
    const char *said = dpr(FAILED, "copy", source->name, "new.db")->err;
    assert_mentions(said, "(v)", "syntax error", sqlite3_libversion(), "newer");
    assert_omits(said, "is a SQLite database");
}

/* ---- Definitions ---- */

/* One of each clause of CREATE TABLE, CREATE INDEX and the other CREATE statements in SQLite's reference. */
static const char one_of_each[] =
    "CREATE TABLE p (id INTEGER CONSTRAINT p_key PRIMARY KEY ON CONFLICT IGNORE AUTOINCREMENT,"
    " code text CONSTRAINT needs_code NOT NULL ON CONFLICT REPLACE DEFAULT 'none' COLLATE NOCASE,"
    " n int CONSTRAINT positive CHECK (n > 0) CONSTRAINT usual_n DEFAULT (1 + 1), padded COLLATE RTRIM,"
    " made text DEFAULT CURRENT_TIMESTAMP, twice int AS (n * 2) STORED, thrice int AS (n * 3), -- derived\n"
    " CONSTRAINT one_code UNIQUE (code DESC) ON CONFLICT REPLACE);"
    "CREATE TABLE c (a int, b int, p int CONSTRAINT to_p REFERENCES p MATCH FULL ON DELETE CASCADE"
    " DEFERRABLE INITIALLY DEFERRED, PRIMARY KEY (b, a),"
    " CONSTRAINT to_d FOREIGN KEY (a) REFERENCES d (id)) WITHOUT ROWID;"
    "CREATE TABLE s (v ANY) STRICT;"
    "CREATE TABLE d (id INTEGER PRIMARY KEY DESC);"
    "CREATE TABLE e (id INTEGER PRIMARY KEY ASC ON CONFLICT ROLLBACK, r real NULL DEFAULT -1.5e3, b blob "
    "DEFAULT x'00ff',"
    " yes boolean DEFAULT TRUE, day date DEFAULT CURRENT_DATE, hour time DEFAULT CURRENT_TIME,"
    " sized decimal(5, 2) UNIQUE ON CONFLICT FAIL, half int GENERATED ALWAYS AS (id / 2) VIRTUAL,"
    " up int REFERENCES e ON UPDATE CASCADE ON DELETE SET NULL NOT DEFERRABLE,"
    " next int DEFAULT 1 REFERENCES e (id) ON UPDATE SET DEFAULT ON DELETE RESTRICT DEFERRABLE INITIALLY "
    "IMMEDIATE,"
    " CHECK (r != id));"
    "CREATE TABLE q AS SELECT CAST(1 AS int) AS one; CREATE VIRTUAL TABLE boxes USING rtree (id, low, high);"
    "CREATE TRIGGER guarding BEFORE UPDATE OF r ON e FOR EACH ROW WHEN NEW.r > 9 BEGIN SELECT RAISE(ABORT, "
    "'no'); END;"
    "CREATE INDEX partial ON p (n) WHERE n > 5; CREATE UNIQUE INDEX computed ON p (n + id);"
    "CREATE INDEX blind ON p (made COLLATE NOCASE DESC);"
    "CREATE VIEW seen AS SELECT * FROM p; CREATE VIRTUAL TABLE words USING fts5 (body);"
    "CREATE TRIGGER through INSTEAD OF DELETE ON seen BEGIN SELECT 1; END;"
    "CREATE TRIGGER watching AFTER DELETE ON p BEGIN SELECT 1; END;"
    "INSERT INTO p (id, code, padded) VALUES (1, 'a', 'x'), (9, 'z', 'y'); DELETE FROM p WHERE id = 9;"
    "INSERT INTO d VALUES (1); INSERT INTO c VALUES (1, 1, 1); INSERT INTO s VALUES ('007'); ANALYZE";

static void assert_lists_what_is_never_carried(const char *said)
{
    assert_mentions(said, "seen", "words", "trigger through", "watching", "sqlite_stat1", "usual_n",
                    "MATCH FULL", "comment", "boxes", "guarding");
}

SCENARIO(each_part_of_a_definition_arrives_in_another_file, SQLITE, SQLITE)
{
    static const char *const descriptions[] = {
        "SELECT name, ncol, wr, strict FROM pragma_table_list WHERE length(name) = 1",
        "SELECT t.name, c.* FROM sqlite_schema AS t, pragma_table_xinfo(t.name) AS c WHERE length(t.name) = "
        "1",
        "SELECT t.name, i.\"unique\", i.origin, i.partial, x.* FROM sqlite_schema AS t,"
        " pragma_index_list(t.name) AS i, pragma_index_xinfo(i.name) AS x"
        " WHERE length(t.name) = 1 AND i.name NOT GLOB 'IBMSNAP*'",
        "SELECT \"table\", \"from\", on_delete FROM pragma_foreign_key_list('c')",
        "SELECT \"from\", on_update, on_delete FROM pragma_foreign_key_list('e')",
        "SELECT * FROM sqlite_sequence",
        "SELECT id, code, n, twice, thrice FROM p",
        "SELECT * FROM s"};
    sql(source, one_of_each);
    sql(source, "INSERT INTO d VALUES ('no rowid'), (NULL)");
    const char *said = replicate_with("--wal")->err;
    assert_lists_what_is_never_carried(said);
    assert_omits(said, "ON CONFLICT", "STRICT", "ROWID", "collation", "index");
    for (size_t i = 0; i < LENGTH(descriptions); i++)
        assert_same_rows(source, descriptions[i], target, descriptions[i]);
    assert_mentions(query(target, "SELECT sql FROM sqlite_schema WHERE length(name) = 1"), "p_key",
                    "needs_code", "positive", "one_code", "to_p", "to_d", "INITIALLY DEFERRED",
                    "ON CONFLICT ROLLBACK", "ON CONFLICT FAIL", "r != id");

    for (Db *const *db = (Db *const[]){source, target, NULL}; *db; db++) {
        sql(*db, "BEGIN; INSERT INTO p (id, code) VALUES (1, 'ignored'); INSERT INTO p (code) VALUES (NULL), "
                 "('NONE')");
        assert_rows(*db, "SELECT id, code FROM p ORDER BY id", "1|a;11|NONE");
        sql(*db, "ROLLBACK");
    }
}

SCENARIO(each_part_of_a_definition_is_carried_to_a_server_or_listed, SQLITE, SERVERS)
{
    sql(source, one_of_each);
    const char *said = dpr(DONE, "copy", source->name, target->name)->err;
    assert_lists_what_is_never_carried(said);
    assert_mentions(said, "ON CONFLICT", "STRICT", "WITHOUT ROWID", "NOCASE", "RTRIM", "blind", "needs_code",
                    "r != id");
    sql(target, "UPDATE p SET n = n + 1");
    assert_rows(target, "SELECT n, twice, thrice FROM p", "3|6|9");
    assert_rejects(target, "UPDATE p SET n = 0", "positive");
    sql(target, "INSERT INTO e (id) VALUES (1)");
    assert_rows(target,
                "SELECT next FROM e WHERE r = -1500 AND length(b) = 2 AND yes AND day IS NOT NULL AND hour "
                "IS NOT NULL",
                "1");
    for (const char *const *index = WORDS("partial", "computed", "one_code"); *index; index++)
        assert_true(mentions(said, *index) || mentions(query(target, "{index names}"), *index));
    assert_rejects(target, "INSERT INTO p (code) VALUES ('a')", "one_code");
    assert_rejects(target, "INSERT INTO c VALUES (1, 2, 77)", "to_p");
    sql(target, "DELETE FROM c; INSERT INTO p (n) VALUES (1)");
    assert_rows(target, "SELECT code, n FROM p WHERE id > 9 AND made IS NOT NULL", "none|1");
}

SCENARIO(apply_overrides_a_conflict_clause_that_it_has_carried, SQLITE, SQLITE)
{
    sql(source, "CREATE TABLE t (id INTEGER PRIMARY KEY, e text UNIQUE ON CONFLICT REPLACE, n int NOT NULL);"
                "INSERT INTO t VALUES (1, 'a', 0), (2, 'b', 0)");
    replicate();
    sql(source, "UPDATE t SET e = e || e; UPDATE t SET e = iif(id = 1, 'b', 'a')");
    cycle();
    sql(source, "CREATE TABLE lax (id INTEGER PRIMARY KEY, e text UNIQUE ON CONFLICT REPLACE, n int);"
                "INSERT INTO lax SELECT id, e, NULL FROM t; DROP TABLE t; ALTER TABLE lax RENAME TO t");
    cycle_with_refresh();
    assert_mentions(query(target, "SELECT sql FROM sqlite_schema WHERE name = 't'"), "ON CONFLICT REPLACE");
}

SCENARIO(a_check_that_the_source_breaks_is_listed, SQLITE, SQLITE)
{
    sql(source, "CREATE TABLE t (n int CHECK (n > 0) CHECK (n < 9)); PRAGMA ignore_check_constraints = ON;"
                "INSERT INTO t VALUES (0)");
    assert_mentions(copy()->err, "CHECK (n > 0)", "rows of the source break");
    assert_rejects(target, "INSERT INTO t VALUES (9)", "check");
}

/* ---- The application's own collations and functions ---- */

/* A case-insensitive and reversed collation, so that an index in any other order is corrupt. */
static int fold(void *context, int left_size, const void *left, int right_size, const void *right)
{
    (void)context;
    const int order = strncasecmp(right, left, (size_t)(left_size < right_size ? left_size : right_size));
    return order != 0 ? order : right_size - left_size;
}

static void initial(sqlite3_context *call, int count, sqlite3_value **arguments)
{
    (void)count;
    sqlite3_result_text(call, (const char *)sqlite3_value_text(arguments[0]), 1, SQLITE_TRANSIENT);
}

static void be_the_application(Db *db)
{
    assert_int_equal(sqlite3_create_collation(db->handle, "fold", SQLITE_UTF8, NULL, fold), SQLITE_OK);
    assert_int_equal(sqlite3_create_function(db->handle, "initial", 1, SQLITE_UTF8 | SQLITE_DETERMINISTIC,
                                             NULL, initial, NULL, NULL),
                     SQLITE_OK);
}

static void assert_sound(Db *db)
{
    assert_rows(db, "PRAGMA integrity_check", "ok");
}

SCENARIO(a_collation_of_the_applications_is_replicated, SQLITE, ANY)
{
    be_the_application(source);
    sql(source,
        "CREATE TABLE t (name text PRIMARY KEY COLLATE fold, n int, CHECK (name IN ('a', 'b', 'c', 'd')));"
        "CREATE TABLE w (name text COLLATE fold PRIMARY KEY, n int) WITHOUT ROWID;"
        "CREATE TABLE k (name text REFERENCES t, tag text, n int); CREATE UNIQUE INDEX tags ON k (tag "
        "COLLATE fold);"
        "INSERT INTO t VALUES ('a', 1), ('B', 2), ('c', 3); INSERT INTO w SELECT * FROM t;"
        "INSERT INTO k VALUES ('a', 'x', 0)");
    assert_mentions(replicate()->err, "fold", "foreign key (name) to t is not carried");
    sql(source, "REPLACE INTO t VALUES ('b', 4), ('D', 5); INSERT OR IGNORE INTO t VALUES ('A', 0), ('C', 0);"
                "REPLACE INTO w VALUES ('C', 6); UPDATE w SET name = 'A' WHERE n = 1;"
                "REPLACE INTO k VALUES ('B', 'X', 0); CREATE TABLE scratch (a); DROP TABLE scratch");
    cycle();
    assert_verified();
    dpr(DONE, "verify", "--qual", "Q", "--control", target->name);
    sql(connect_as(source, NULL), "UPDATE k SET n = 1");
    cycle();
    dpr(DONE, "unreplicate", source->name, target->name);
    assert_sound(source);
}

SCENARIO(functions_of_the_applications_are_replicated, SQLITE, ANY)
{
    be_the_application(source);
    sql(source, "CREATE TABLE t (id INTEGER PRIMARY KEY, e text CHECK (initial(e) <> '-') DEFAULT "
                "(initial('xy')), n int);"
                "CREATE UNIQUE INDEX initials ON t (initial(e));"
                "CREATE TABLE g (id INTEGER PRIMARY KEY, e text, kept text AS (initial(e)) STORED,"
                " unseen text AS (initial(e) || '!') UNIQUE, size int AS (length(e)));"
                "INSERT INTO t VALUES (1, 'ab', 0), (2, 'cd', 0); INSERT INTO g SELECT id, e FROM t");
    assert_mentions(replicate_with("--wal")->err, "initials", "initial(e) <> '-'", "kept", "column unseen");
    sql(source, "REPLACE INTO t VALUES (3, 'az', 0); INSERT OR IGNORE INTO t VALUES (4, 'cx', 0);"
                "INSERT INTO t (id) VALUES (5); UPDATE OR REPLACE t SET e = 'cq' WHERE id = 5; REPLACE INTO "
                "g VALUES (3, 'az')");
    sql(connect_as(source, NULL), "UPDATE t SET n = 1");
    assert_omits(apply_once(DONE)->err, "renewed");
    assert_rows(target, "SELECT * FROM t ORDER BY id", "3|az|1;5|cq|1");
    assert_rows(target, "SELECT * FROM g ORDER BY id", "2|cd|c|2;3|az|a|2");
    assert_verified();
    assert_sound(source);
}

SCENARIO(an_index_that_dpr_cannot_compute_is_never_written, SQLITE, SQLITE)
{
    static const char table[] =
        "CREATE TABLE t (name text PRIMARY KEY COLLATE fold); INSERT INTO t VALUES ('b'), ('d'), ('f')";
    be_the_application(target);
    sql(target, table);
    sql(source, "CREATE TABLE t (name text PRIMARY KEY); INSERT INTO t VALUES ('a'), ('e')");
    assert_mentions(refused("copy", source->name, target->name, "--append")->err, "collation fold");
    for (const char *const *statement = WORDS("INSERT INTO t VALUES ('c')", "DELETE FROM t WHERE rowid = 2",
                                              "REINDEX t", "VACUUM", "SELECT * FROM t WHERE name = 'B'");
         *statement; statement++)
        assert_mentions(refused("sql", target->name, *statement)->err, "collation fold");
    assert_sound(target);
}
