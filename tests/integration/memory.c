/* Memory does not grow with a table or a transaction. tests/bench measures the same at full size. */
#include "tests/support/scenario.h"

/* A sanitizer keeps freed memory on purpose, so only the rows are checked there, on just enough to spill. */
enum {
#ifdef __SANITIZE_ADDRESS__
    ROWS = 2400,
#else
    ROWS = 24000,
#endif
    WIDTH = 2000
};

static void assert_smaller_than_the_table(const Process *process)
{
    const char *summary = "SELECT count(*), sum(id), sum(length(label)), min(substr(label, 1, 9)) FROM item";
    assert_same_rows(source, summary, target, summary);
#ifdef __SANITIZE_ADDRESS__
    (void)process;
#else
    assert_in_range(process->peak_kb, 1, ROWS * WIDTH / 1024);
#endif
}

static void create_a_large_table(const char *key)
{
    set_env("DPR_BATCH_ROWS", "200");
    set_env("DPR_SORT_BYTES", "2000000");
    sql(source, text("CREATE TABLE item (id integer %s, label text)", key));
    fill(source, "item", ROWS, text("n, n || '%0*d'", WIDTH, 0));
}

static void load_and_change_a_large_table(const char *key)
{
    create_a_large_table(key);
    assert_smaller_than_the_table(replicate_with(NULL));
    sql(source, "UPDATE item SET label = '!' || label");
    assert_smaller_than_the_table(apply_once(DONE));
    assert_int_equal(refreshes(), 1);
}

SCENARIO(rows_stream_from_sqlite_to_postgresql, SQLITE, POSTGRESQL)
{
    load_and_change_a_large_table("PRIMARY KEY");
}

SCENARIO(rows_stream_from_postgresql_to_sqlite, POSTGRESQL, SQLITE)
{
    load_and_change_a_large_table("PRIMARY KEY");
}

/* Its driver would hold a whole result, and without a key there is nothing to page by. */
SCENARIO(rows_stream_from_mariadb_even_without_a_key, MARIADB, SQLITE)
{
    load_and_change_a_large_table("");
}

SCENARIO(a_repair_of_every_row_streams, SQLITE, SQLITE)
{
    create_a_large_table("PRIMARY KEY");
    copy_with(NULL);
    sql(target, "UPDATE item SET label = '?' || label");
    assert_smaller_than_the_table(
        dpr(DONE, "verify", source->name, target->name, "--repair", "--limit", "all"));
}
