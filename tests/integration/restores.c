/* A dump that is restored into a PostgreSQL source while dpr follows it. */
#include "tests/support/scenario.h"

#include <sys/stat.h>

static const char indexes[] = "SELECT count(*) FROM ({index names}) AS i WHERE name LIKE '%item_label%'";

static const char *said(const Process *process)
{
    return read_file(text("%s.err", process->files));
}

static Process *run_client(const char *const *words)
{
    return finish(start_program(words, ""), DONE);
}

static Process *follow_items(void)
{
    create_items(source, 100);
    sql(source, "CREATE INDEX item_label ON item (label); CREATE TABLE other (id integer PRIMARY KEY)");
    return follow();
}

static void change_items(Process *follower)
{
    sql(source, "DELETE FROM item WHERE id <= 10; UPDATE item SET label = 'later' WHERE id > 90");
    await_in_step(follower);
}

static void assert_goes_on_with_its_keys(Process *follower)
{
    await_in_step(follower);
    sql(source, "UPDATE item SET label = 'afterwards' WHERE id = 1; INSERT INTO other VALUES (1)");
    await_in_step(follower);
    stop_with(follower, SIGTERM, DONE);
    assert_rows(target, "SELECT count(*) FROM item", "100");
    assert_non_null(try_sql(target, "INSERT INTO item VALUES (1, 'twice')"));
    assert_rows(target, indexes, "1");
}

/* Returns when the follower has sent statements to the source at three later times. */
static void let_follower_look(Process *follower)
{
    static const char last[] = "SELECT max(query_start) FROM pg_stat_activity"
                               " WHERE application_name = 'dpr' AND datname = current_database()";
    for (int i = 0; i < 3; i++) {
        const char *before = query(source, last);
        while_running(follower, !yields(source, last, before));
    }
}

static void close_file(void *file)
{
    if (*(FILE **)file)
        fclose(*(FILE **)file);
}

/* Has psql run the dump in pieces, each of which ends before one of the `stops`. At each, it waits until the
 * follower has said `notice`. */
static void restore_slowly(Process *follower, const char *dump, const char *const *stops, const char *notice)
{
    const char *rows = user_rows(target);
    FILE **input = allocate(sizeof(FILE *));
    assert_int_equal(mkfifo(scratch("../pipe"), S_IRUSR | S_IWUSR), 0);
    Process *psql = start_program(
        WORDS(postgresql_program("psql"), "-Xqv", "ON_ERROR_STOP=1", "-f", scratch("../pipe"), source->name),
        "");
    *input = fopen(scratch("../pipe"), "we");
    at_end(close_file, input);
    for (; *stops; stops++) {
        const char *end = strstr(dump, *stops);
        assert_non_null(end);
        const char *last = text("SELECT pg_catalog.length('%s');", *stops + 1);
        fprintf(*input, "%.*s\n%s\n", (int)(end - dump), dump, last);
        fflush(*input);
        dump = end;
        while_running(
            psql,
            yields(source, text("SELECT count(*) FROM pg_stat_activity WHERE query = $$%s$$", last), "1"));
        while_running(follower, mentions(said(follower), notice));
        let_follower_look(follower);
        assert_unchanged(rows, user_rows(target));
    }
    fputs(dump, *input);
    fclose(*input);
    *input = NULL;
    finish(psql, DONE);
}

SCENARIO(a_table_is_restored_slowly_with_psql, POSTGRESQL, ANY)
{
    Process *follower = follow_items();
    const char *dump =
        run_client(WORDS(postgresql_program("pg_dump"), "--clean", "-t", "item", source->name))->out;
    change_items(follower);
    restore_slowly(follower, dump,
                   WORDS("\nDROP INDEX", "\nCREATE TABLE", "\nCOPY", "\nCREATE INDEX", "\nCREATE TRIGGER"),
                   "DPR1501 psql");
    assert_goes_on_with_its_keys(follower);
}

SCENARIO(a_schema_is_restored_with_parallel_jobs, POSTGRESQL, ANY)
{
    Process *follower = follow_items();
    sql(source, "CREATE VIEW held AS SELECT 1");
    run_client(WORDS(postgresql_program("pg_dump"), "-Fc", "-f", "dump", "-t", "public.*", source->name));
    change_items(follower);
    Db *blocker = connect_as(source, NULL);
    sql(blocker, "BEGIN; SELECT FROM held");
    Process *restorer = start_program(WORDS(postgresql_program("pg_restore"), "--clean", "--exit-on-error",
                                            "-j", "2", "-d", source->name, "dump"),
                                      "");
    while_running(follower, mentions(said(follower), "DPR1501 pg_restore"));
    sql(blocker, "COMMIT");
    finish(restorer, DONE);
    assert_goes_on_with_its_keys(follower);
}

/* The dump brings back dpr's control tables too, so the source no longer has the target's history. */
SCENARIO(a_whole_database_is_restored, POSTGRESQL, ANY)
{
    Process *follower = follow_items();
    const char *dump = run_client(WORDS(postgresql_program("pg_dump"), "--clean", source->name))->out;
    change_items(follower);
    const char *rows = user_rows(target);
    restore_slowly(follower, dump, WORDS("\nDROP TABLE", "\nCOPY public", "\nCREATE TRIGGER"),
                   "is following");
    while_running(follower, mentions(said(follower), "DPR0501"));
    assert_unchanged(rows, user_rows(target));
    request_refresh();
    assert_goes_on_with_its_keys(follower);
}
