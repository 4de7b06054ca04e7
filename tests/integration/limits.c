/* The limits of docs/limits.md that need a server, at each and one past it. Those of scripts are unit tests.
 */
#include "tests/support/scenario.h"

static const char *listed(const char *before, const char *after, int count)
{
    Builder *list = builder_open();
    for (int i = 1; i <= count; i++)
        fprintf(list->out, "%s%d%s", before, i, after);
    return builder_close(list);
}

static void create_wide(const char *table, int columns)
{
    sql(source, text("CREATE TABLE %s (id integer PRIMARY KEY%s); INSERT INTO %s (id) VALUES (1)", table,
                     listed(", c", " smallint", columns - 1), table));
}

SCENARIO(a_captured_table_has_half_of_its_engines_columns, ANY, SQLITE)
{
    const int most = source->engine == &sqlite_engine       ? 997
                     : source->engine == &postgresql_engine ? 797
                                                            : 506;
    create_wide("widest", most);
    replicate();
    sql(source, "UPDATE widest SET c1 = 7");
    cycle();

    create_wide("wider", most + 1);
    assert_mentions(dpr(FAILED, "register", "add", "wider", "--source", source->name)->err, "columns");
    dpr(DONE, "register", "add", "wider", "--source", source->name, "--columns", "id,c1");
}

/* Its row fits into a page, and the two images of an update do not. */
SCENARIO(a_change_that_is_too_wide_does_not_fail_its_writer, POSTGRESQL, SQLITE)
{
    sql(source, text("CREATE TABLE wide (id integer PRIMARY KEY%s); INSERT INTO wide (id) VALUES (1)",
                     listed(", c", " bigint DEFAULT 1", 600)));
    replicate();
    sql(source, "UPDATE wide SET c1 = 7");
    cycle();
}

SCENARIO(a_servers_name_has_8000_bytes, SQLITE, NONE)
{
    const int room = 8000 - (int)strlen(source->attributes) - (int)strlen(";x=");
    create_items(source, 0);
    dpr(DONE, "sql", text("%s;x=%0*d", source->attributes, room, 0), "SELECT 1");
    assert_mentions(refused("sql", text("%s;x=%0*d", source->attributes, room + 1, 0), "SELECT 1")->err,
                    "at most 8000 bytes");
}
