/* What a cutover guarantees: the data was compared, counters go on, and the old database refuses writes. */
#include "tests/support/scenario.h"

#define cut_over(status, from, to, ...)                                                                      \
    dpr(status, "cutover", (from)->name, (to)->name, "--rest", "0", __VA_ARGS__)

static bool is_postgresql(const Db *db)
{
    return db->engine == &postgresql_engine;
}

static long long next_value(Db *db, const char *sequence)
{
    return number(db, text(is_postgresql(db) ? "SELECT nextval('%s')" : "SELECT nextval(%s)", sequence));
}

/* MariaDB does not tell how much of a sequence's cache is used, so exact values need a cache of one. */
static void create_sequence(Db *db, const char *definition)
{
    sql(db, text("CREATE SEQUENCE %s CACHE 1", definition));
}

static void assert_fenced(Db *db)
{
    const char *before = user_rows(db);
    assert_rejects(db, "INSERT INTO item VALUES (99, 'forgotten')", "cutover");
    assert_rejects(db, "UPDATE item SET label = 'forgotten'", "cutover");
    assert_rejects(db, "DELETE FROM item", "dpr unfence");
    assert_unchanged(before, user_rows(db));
}

SCENARIO(the_old_database_refuses_writes_until_it_is_unfenced, ANY, ANY)
{
    create_items(source, 2);
    sql(source, "CREATE TABLE other (id integer)");
    const char *original = objects(source);
    replicate_with("item");
    assert_mentions(cut_over(DONE, source, target, NULL)->err, "DPR0822", "dpr unfence");
    assert_fenced(source);
    assert_mentions(dpr(FAILED, "sql", source->name, "DELETE FROM item")->err, "DPR0823", "mirror");
    sql(source, "INSERT INTO other VALUES (1)");
    sql(target, "INSERT INTO item VALUES (3, 'new')");

    dpr(DONE, "unfence", source->name, "--dry-run");
    assert_fenced(source);
    assert_mentions(dpr(DONE, "unfence", source->name)->err, "DPR0824", "1 table");
    assert_unchanged(original, objects(source));
    sql(source, "DELETE FROM item");
    assert_mentions(dpr(DONE, "unfence", source->name)->err, "No table");
}

SCENARIO(no_fence_leaves_the_old_database_as_it_was, ANY, SQLITE)
{
    create_items(source, 2);
    const char *original = objects(source);
    replicate();
    cut_over(DONE, source, target, "--no-fence");
    assert_unchanged(original, objects(source));
}

SCENARIO(reverse_replication_passes_the_fence_and_cutting_back_moves_it, ANY, ANY)
{
    create_items(source, 2);
    replicate();
    cut_over(DONE, source, target, "--reverse", "--once");
    sql(target, "INSERT INTO item VALUES (3, 'new'); UPDATE item SET label = 'changed' WHERE id = 1; DELETE "
                "FROM item WHERE id = 2");
    cut_over(DONE, source, target, "--reverse", "--once");
    assert_rows(source, "SELECT * FROM item ORDER BY id", "1|changed;3|new");
    assert_fenced(source);

    cut_over(DONE, target, source, "--reverse", "--once");
    assert_fenced(target);
    sql(source, "DELETE FROM item WHERE id = 1");
    assert_mentions(dpr(DONE, "unreplicate", source->name, target->name)->err, "dpr unfence");
    assert_rows(target, "SELECT * FROM item", "3|new");
    assert_fenced(target);
}

SCENARIO(the_fence_covers_partitions_truncate_and_replica_sessions, POSTGRESQL, SQLITE)
{
    sql(source,
        "CREATE TABLE item (id integer PRIMARY KEY, label text) PARTITION BY RANGE (id);"
        "CREATE TABLE low PARTITION OF item FOR VALUES FROM (0) TO (100); INSERT INTO item VALUES (1, 'a')");
    const char *original = objects(source);
    replicate();
    cut_over(DONE, source, target, NULL);
    assert_fenced(source);
    assert_rejects(source, "TRUNCATE item", "cutover");
    assert_rejects(source, "TRUNCATE low", "cutover");
    assert_rejects(connect_as(source, "postgres"), "SET session_replication_role = replica; DELETE FROM low",
                   "cutover");
    dpr(DONE, "unfence", source->name);
    assert_unchanged(original, objects(source));
}

SCENARIO(a_target_that_differs_is_not_cut_over, ANY, ANY)
{
    create_items(source, 5);
    replicate();
    sql(target, "DELETE FROM item WHERE id < 3; UPDATE item SET label = 'by hand' WHERE id = 5");
    assert_mentions(cut_over(FAILED, source, target, NULL)->err, "DPR0825",
                    "item (2 missing, 0 extra, 1 different)", "verify --repair");
    sql(source, "INSERT INTO item VALUES (6, 'still open')");
    dpr(DONE, "verify", "--repair", "--qual", "Q", "--control", target->name);
    cut_over(DONE, source, target, NULL);
    assert_same_tables(source, target);
}

SCENARIO(no_verify_cuts_over_without_comparing, SQLITE, SQLITE)
{
    create_items(source, 2);
    replicate();
    sql(target, "DELETE FROM item WHERE id = 1");
    cut_over(DONE, source, target, "--no-verify");
    assert_rows(target, "SELECT id FROM item", "2");
}

SCENARIO(a_table_that_is_new_at_the_source_is_cut_over_too, ANY, ANY)
{
    sql(source, "CREATE TABLE first (id integer PRIMARY KEY)");
    replicate();
    create_items(source, 2);
    cut_over(DONE, source, target, NULL);
    assert_same_tables(source, target);
    assert_fenced(source);
}

/* Each write that the old database accepted is at the new one. */
SCENARIO(a_cutover_that_waits_loses_no_write, ANY, ANY)
{
    create_items(source, 1);
    sql(source, "{readers beside writers}");
    replicate();
    Process *cutover =
        dpr_in_background("cutover", source->name, target->name, "--rest", "0", "--wait", "60s");
    const char *refusal = NULL;
    double gap = 0.002;
    for (int id = 2; !refusal; id++) {
        gap *= 1.1;
        const double pause = seconds_now() + gap;
        refusal = try_sql(source, text("INSERT INTO item VALUES (%d, 'late')", id));
        eventually(seconds_now() > pause);
        if (has_ended(cutover))
            assert_int_equal(cutover->status, DONE);
    }
    assert_mentions(refusal, "cutover");
    assert_mentions(finish(cutover, DONE)->err, "DPR0826");
    assert_same_tables(source, target);
}

SCENARIO(sequences_go_on_after_a_cutover_and_after_going_back, SERVERS, SERVERS)
{
    create_items(source, 1);
    create_sequence(source, "invoice START WITH 1001");
    create_sequence(source, "countdown INCREMENT BY -5 MINVALUE -100 MAXVALUE 100 START WITH 100");
    create_sequence(source, "shift MINVALUE 1 MAXVALUE 3 CYCLE");
    next_value(source, "invoice");
    next_value(source, "shift");
    next_value(source, "shift");
    replicate();
    create_sequence(source, "restarted");
    sql(source, "ALTER SEQUENCE restarted RESTART WITH 500");
    while (next_value(source, "invoice") < 1004)
        next_value(source, "countdown");
    next_value(source, "shift");
    next_value(source, "shift");

    cut_over(DONE, source, target, "--reverse", "--once");
    assert_int_equal(next_value(target, "invoice"), 1005);
    assert_int_equal(next_value(target, "countdown"), 90);
    assert_int_equal(next_value(target, "shift"), 2);
    assert_int_equal(next_value(target, "restarted"), 500);
    cut_over(DONE, target, source, NULL);
    assert_int_equal(next_value(source, "invoice"), 1006);
    assert_int_equal(next_value(source, "countdown"), 85);
}

SCENARIO(a_sequence_is_never_set_back, SERVERS, SERVERS)
{
    create_items(source, 1);
    create_sequence(source, "invoice START WITH 10");
    create_sequence(target, "invoice START WITH 9000");
    create_sequence(source, "ticket START WITH 70");
    create_sequence(target, "ticket");
    replicate();
    cut_over(DONE, source, target, NULL);
    assert_int_equal(next_value(target, "invoice"), 9000);
    assert_int_equal(next_value(target, "ticket"), 70);
}

SCENARIO(columns_that_share_a_sequence_still_share_it, SERVERS, SERVERS)
{
    const char *call = is_postgresql(source) ? "nextval('entity')" : "nextval(entity)";
    create_sequence(source, "entity INCREMENT BY 10");
    sql(source, text("CREATE TABLE person (id bigint PRIMARY KEY DEFAULT %s, n integer);"
                     "CREATE TABLE firm (id bigint PRIMARY KEY DEFAULT %s, n integer);"
                     "INSERT INTO person (n) VALUES (1); INSERT INTO firm (n) VALUES (1)",
                     call, call));
    assert_omits(copy()->err, "DPR0208");
    sql(target, "INSERT INTO person (n) VALUES (2); INSERT INTO firm (n) VALUES (2)");
    assert_rows(target, "SELECT id FROM person UNION ALL SELECT id FROM firm ORDER BY 1", "1;11;21;31");
    assert_int_equal(next_value(source, "entity"), 21);
}

SCENARIO(a_serial_and_a_default_that_names_a_sequence_arrive_as_they_are, POSTGRESQL, POSTGRESQL)
{
    sql(source, "CREATE SEQUENCE \"it's\" START 7; CREATE TABLE bill (id serial PRIMARY KEY, code text "
                "DEFAULT 'B-' || nextval('\"it''s\"'));"
                "INSERT INTO bill DEFAULT VALUES; ALTER TABLE bill RENAME TO invoice");
    copy_with("--into", "moved");
    sql(target, "INSERT INTO moved.invoice DEFAULT VALUES");
    assert_rows(target, "SELECT * FROM moved.invoice ORDER BY id", "1|B-7;2|B-8");
    assert_rows(target, "SELECT pg_get_serial_sequence('moved.invoice', 'id')", "moved.bill_id_seq");
}

SCENARIO(an_identity_goes_on_in_its_own_steps, POSTGRESQL, POSTGRESQL)
{
    const char *tables =
        "CREATE TABLE down (id integer GENERATED BY DEFAULT AS IDENTITY (INCREMENT -1) PRIMARY KEY);"
        "CREATE TABLE odd (id integer GENERATED BY DEFAULT AS IDENTITY (INCREMENT 2) PRIMARY KEY);"
        "CREATE TABLE late (id integer GENERATED BY DEFAULT AS IDENTITY PRIMARY KEY)";
    const char *inserts =
        "INSERT INTO down DEFAULT VALUES; INSERT INTO odd DEFAULT VALUES; INSERT INTO late DEFAULT VALUES";
    sql(source, tables);
    sql(target, tables);
    replicate_with("--data-only");
    sql(source, inserts);
    sql(source, "INSERT INTO odd VALUES (8); ALTER TABLE late ALTER id RESTART WITH 300");
    cut_over(DONE, source, target, NULL);
    sql(target, inserts);
    assert_rows(target,
                "SELECT (SELECT min(id) FROM down), (SELECT max(id) FROM odd), (SELECT max(id) FROM late)",
                "-2|11|300");
}

SCENARIO(a_target_without_sequences_is_told_their_values, SERVERS, SQLITE)
{
    create_items(source, 1);
    create_sequence(source, "invoice START WITH 1001");
    assert_mentions(replicate()->err, "DPR0208", "sequence invoice", "next value is 1001");
    sql(source, "ALTER SEQUENCE invoice RESTART WITH 1500");
    assert_mentions(cut_over(DONE, source, target, NULL)->err, "sequence invoice", "1500");
}

SCENARIO(a_sequence_that_cannot_be_read_holds_the_cutover_up, POSTGRESQL, POSTGRESQL)
{
    create_items(source, 1);
    Db *admin = connect_as(source, "postgres");
    sql(admin, "CREATE SEQUENCE invoice START 1001");
    assert_mentions(replicate()->err, "DPR0208", "sequence invoice", "may not read");
    assert_mentions(cut_over(FAILED, source, target, NULL)->err, "sequence invoice", "SELECT");
    sql(source, "INSERT INTO item VALUES (2, 'still open')");
    sql(admin, "GRANT SELECT ON invoice TO app");
    cut_over(DONE, source, target, NULL);
    assert_int_equal(next_value(target, "invoice"), 1001);
}

SCENARIO(counters_pass_the_rows_when_the_source_is_lost, SQLITE, ANY)
{
    sql(source,
        "CREATE TABLE person (id {serial key}, name varchar(9)); INSERT INTO person (name) VALUES ('Ada')");
    replicate();
    sql(source, "INSERT INTO person (name) VALUES ('Bob'), ('Cy')");
    cycle();
    if (target->engine != &sqlite_engine)
        create_sequence(target, "invoice");
    assert_int_equal(rename(source->location, "lost.db"), 0);
    const char *said = dpr(DONE, "unreplicate", source->name, target->name, "--discard")->err;
    sql(target, "INSERT INTO person (name) VALUES ('Di')");
    assert_rows(target, "SELECT id FROM person WHERE name = 'Di'", "4");
    assert_int_equal(mentions(said, "invoice"), target->engine != &sqlite_engine);
}

static void insert_by_default(Db *db, int n)
{
    for (const char *const *table = WORDS("person", "firm", "debt"); *table; table++)
        sql(db, text("INSERT INTO %s (n) VALUES (%d)", *table, n));
}

SCENARIO(sequences_of_defaults_pass_the_rows_when_the_source_is_lost, POSTGRESQL, SERVERS)
{
    create_sequence(source, "entity INCREMENT BY 10");
    create_sequence(source, "countdown INCREMENT BY -2");
    sql(source, "CREATE TABLE person (id bigint PRIMARY KEY DEFAULT nextval('entity'), n integer);"
                "CREATE TABLE firm (id bigint PRIMARY KEY DEFAULT nextval('entity'), n integer);"
                "CREATE TABLE debt (id numeric(9) PRIMARY KEY DEFAULT nextval('countdown'), n integer)");
    replicate();
    insert_by_default(source, 1);
    sql(source, "INSERT INTO firm VALUES (25, 1); INSERT INTO debt VALUES (-4, 1)");
    cycle();
    sql(source, text("ALTER DATABASE %s CONNECTION LIMIT 0", query(source, "SELECT current_database()")));
    assert_omits(dpr(DONE, "unreplicate", source->name, target->name, "--discard")->err, "entity",
                 "countdown");
    insert_by_default(target, 2);
    assert_true(number(target, "SELECT id FROM person WHERE n = 2") > 25);
    assert_int_equal(number(target, "SELECT id FROM firm WHERE n = 2") % 10, 1);
    assert_rows(target, "SELECT id FROM debt WHERE n = 2", "-5");
}

/* MariaDB holds a unique key on long text in a hash, and rebuilds such a table to drop an index. */
SCENARIO(a_table_without_a_key_goes_back_without_a_refresh, SQLITE, ANY)
{
    sql(source, "CREATE TABLE p (id INTEGER PRIMARY KEY); INSERT INTO p VALUES (1);"
                "CREATE TABLE c (p INT REFERENCES p, word VARCHAR(9), UNIQUE (p, word));"
                "INSERT INTO c VALUES (1, 'old')");
    replicate();
    cut_over(DONE, source, target, "--reverse", "--once");
    assert_omits(query(target, "{index names}"), "IBMSNAP_ROWS");
    assert_rejects(target, "INSERT INTO c VALUES (2, 'orphan')", "foreign key");
    sql(target, "INSERT INTO c VALUES (1, 'new')");
    assert_omits(cut_over(DONE, target, source, NULL)->err, "refresh");
    assert_rows(source, "SELECT word FROM c ORDER BY 1", "new;old");
}

SCENARIO(an_upsert_on_unique_text_works_after_the_cutover, SQLITE | MARIADB, POSTGRESQL)
{
    sql(source, "CREATE TABLE person (id integer PRIMARY KEY, email text UNIQUE, visits integer);"
                "INSERT INTO person VALUES (1, 'ada', 1)");
    assert_omits(replicate()->err, "digests");
    cut_over(DONE, source, target, NULL);
    sql(target, "INSERT INTO person VALUES (2, 'ada', 1) ON CONFLICT (email) DO UPDATE SET visits = 2");
    assert_rows(target, "SELECT * FROM person", "1|ada|2");
}

SCENARIO(a_table_in_the_place_of_a_fenced_one_is_fenced_too, SQLITE, SQLITE)
{
    create_items(source, 1);
    replicate();
    cut_over(DONE, source, target, NULL);
    sql(source, "ALTER TABLE item RENAME TO archive");
    create_items(source, 2);
    replicate_with("item", "--replace");
    cut_over(DONE, source, target, NULL);
    assert_fenced(source);
    assert_rejects(source, "DELETE FROM archive", "cutover");
}

SCENARIO(the_application_can_drop_a_column_after_the_cutover, SERVERS, ANY)
{
    sql(source, "CREATE TABLE t (id integer PRIMARY KEY, a varchar(3) NOT NULL DEFAULT 'a', b smallint, c "
                "varchar(2))");
    replicate();
    cut_over(DONE, source, target, NULL);
    sql(target, "ALTER TABLE t DROP COLUMN a; ALTER TABLE t DROP COLUMN b; INSERT INTO t VALUES (1, 'ok')");
    assert_non_null(try_sql(target, "INSERT INTO t VALUES (2, 'long')"));
}
