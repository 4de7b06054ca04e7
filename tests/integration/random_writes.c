/* Whatever the source accepts, the target must follow without a refresh. DPR_TEST_SEED varies the writes. */
#include "tests/support/scenario.h"

enum {
    CYCLES = 12,
    TRANSACTIONS = 12,
    VALUES = 6
};

typedef struct {
    unsigned engines;
    const char *sql; /* each # is a small random number */
} Write;

static const Write writes[] = {
    {ANY, "INSERT INTO shelf VALUES (#, 'code #', #)"},
    {ANY, "INSERT INTO shelf VALUES (#, 'code #', NULL)"},
    {ANY, "INSERT INTO book VALUES (#, #, #, NULL)"},
    {ANY, "INSERT INTO book VALUES (#, #, #, #)"},
    {NOT_MARIADB,
     "INSERT INTO book VALUES (#, #, #, NULL) ON CONFLICT (id) DO UPDATE SET place = excluded.place"},
    {MARIADB, "INSERT INTO book VALUES (#, #, #, NULL) ON DUPLICATE KEY UPDATE place = VALUES(place)"},
    {ANY, "INSERT INTO stamp VALUES (#, NULL), (#, 'x'), (1, 'x')"},
    {ANY, "UPDATE shelf SET code = 'code #' WHERE id = #"},
    {ANY, "UPDATE shelf SET position = # WHERE id = #"},
    {ANY, "UPDATE shelf SET id = # WHERE id = #"},
    {ANY, "UPDATE shelf SET position = -position; UPDATE shelf SET position = 5 + position"},
    {ANY, "UPDATE book SET shelf = #, place = # WHERE id = #"},
    {ANY, "UPDATE book SET sequel = # WHERE id = #"},
    {ANY, "UPDATE book SET id = # WHERE id = #"},
    {ANY, "UPDATE stamp SET n = # WHERE n = #"},
    {ANY, "DELETE FROM shelf WHERE id = #"},
    {ANY, "DELETE FROM book WHERE id = #"},
    {MARIADB, "DELETE FROM stamp WHERE n = # LIMIT 1"},
    {NOT_MARIADB, "DELETE FROM stamp WHERE {row id} = (SELECT {row id} FROM stamp WHERE n = # LIMIT 1)"},
    {SQLITE | MARIADB, "REPLACE INTO shelf VALUES (#, 'code #', #)"},
    {SQLITE, "UPDATE OR REPLACE book SET place = # WHERE id = #"},
    {SQLITE, "INSERT OR IGNORE INTO book VALUES (#, #, #, NULL)"},
    {POSTGRESQL, "TRUNCATE stamp"},
};

/* Many writes break a constraint; those are undone. Returns whether this one stayed. */
static bool try_a_write(Random *rng)
{
    const Write *write = &writes[random_below(rng, LENGTH(writes))];
    if (!(write->engines & source->engine->id))
        return false;

    char *statement = text("%s", write->sql);
    for (char *c = statement; (c = strchr(c, '#'));)
        *c = (char)('0' + random_below(rng, VALUES));
    sql(source, "SAVEPOINT attempt");
    const char *error = try_sql(source, statement);
    if (error && !mentions(error, "constraint"))
        give_up("%s: %s", statement, error);
    sql(source, error ? "ROLLBACK TO attempt; RELEASE attempt" : "RELEASE attempt");
    return !error;
}

static int write_at_random(Random *rng)
{
    int kept = 0;
    for (int i = 0; i < TRANSACTIONS; i++) {
        sql(source, "{begin}");
        for (int count = 1 + random_below(rng, 8); count > 0; count--)
            kept += try_a_write(rng);
        sql(source, random_below(rng, 8) ? "COMMIT" : "ROLLBACK");
    }
    return kept;
}

static void follow_random_writes(const char *on_delete, const char *on_update, unsigned stream)
{
    Random rng = random_seeded(stream);
    sql(source,
        text(
            "CREATE TABLE shelf (id integer PRIMARY KEY, code text NOT NULL UNIQUE, position integer UNIQUE);"
            "CREATE TABLE book (id integer PRIMARY KEY,"
            "  shelf integer NOT NULL REFERENCES shelf (id) ON DELETE %s ON UPDATE %s,"
            "  place integer NOT NULL, sequel integer REFERENCES book (id), UNIQUE (shelf, place));"
            "CREATE TABLE stamp (n integer, note text)",
            on_delete, on_update));
    write_at_random(&rng);
    replicate();
    for (int i = 0; i < CYCLES; i++) {
        assert_true(write_at_random(&rng) > 0);
        cycle();
    }
}

SCENARIO(random_writes_under_plain_foreign_keys, ANY, ANY)
{
    follow_random_writes("NO ACTION", "NO ACTION", 1);
}

SCENARIO(random_writes_under_cascading_foreign_keys, ANY, ANY)
{
    follow_random_writes("CASCADE", "CASCADE", 2);
}
