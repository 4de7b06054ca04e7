/* dpr through PgBouncer, whose connections an application shares. */
#include "tests/support/two_way.h"

enum {
    POOL_SIZE = 3
};

typedef struct {
    Db *clients; /* for connect_as() */
    int size;
    const char *state;
} Pool;

static const char connection_state[] =
    "SELECT current_user, (SELECT string_agg(name || '=' || setting, ' ') FROM "
    "pg_settings),"
    " (SELECT count(*) FROM pg_locks WHERE pid = pg_backend_pid() AND locktype = 'advisory'),"
    " (SELECT count(*) FROM pg_prepared_statements), (SELECT count(*) FROM pg_cursors),"
    " (SELECT count(*) FROM pg_class WHERE relnamespace = pg_my_temp_schema()),"
    " (SELECT count(*) FROM pg_listening_channels()), coalesce(current_setting('dpr.described', true), ''),"
    " coalesce(current_setting('dpr.origin', true), ''), coalesce(current_setting('dpr.applying', true), '')";

/* Takes all of the pool's connections at once. */
static const char *read_state(const Pool *pool)
{
    Db *clients[POOL_SIZE];
    const char *states[POOL_SIZE];
    for (int i = 0; i < pool->size; i++) {
        clients[i] = connect_as(pool->clients, NULL);
        sql(clients[i], "BEGIN");
        states[i] = query(clients[i], connection_state);
    }
    for (int i = 0; i < pool->size; i++) {
        sql(clients[i], "COMMIT");
        clients[i]->engine->disconnect(clients[i]);
    }
    Builder *all = builder_open();
    for (int i = 0; i < pool->size; i++) {
        int least = i;
        for (int other = i; other < pool->size; other++)
            least = strcmp(states[other], states[least]) < 0 ? other : least;
        for (const char *c = states[least]; *c; c++)
            putc(*c == ' ' ? '\n' : *c, all->out);
        states[least] = states[i];
    }
    return builder_close(all);
}

/* The database's settings would spoil values and fail statements in a transaction that lacked dpr's own. */
static Pool put_behind_pooler(Db *db, const char *mode, int size)
{
    if (db->engine != &postgresql_engine)
        return (Pool){.state = ""};
    for (const char *const *setting =
             WORDS("extra_float_digits = 0", "DateStyle = German", "TimeZone = 'Asia/Kolkata'",
                   "bytea_output = escape", "default_transaction_isolation = serializable",
                   "synchronous_commit = off", "statement_timeout = '5min'");
         *setting; setting++)
        sql(db, text("ALTER DATABASE %s SET %s", db->location, *setting));
    Pool pool = {postgresql_add_pooler(db, mode, size), size, NULL};
    pool.state = read_state(&pool);
    return pool;
}

static void assert_as_it_was(const Pool *pool)
{
    const char *now = read_state(pool);
    size_t line = 0;
    for (size_t i = 0; now[i] && now[i] == pool->state[i]; i++)
        line = now[i] == '\n' ? i + 1 : line;
    assert_unchanged(pool->state + line, now + line);
}

static void create_readings(Db *db)
{
    sql(db, "CREATE TABLE reading (id integer PRIMARY KEY, amount double precision, day date, raw {bytes});"
            "INSERT INTO reading VALUES (1, 0.30000000000000004, '2024-02-03', {x}'00ff5c')");
}

static void run_through_the_commands(void)
{
    const Pool pools[] = {put_behind_pooler(source, "transaction", POOL_SIZE),
                          put_behind_pooler(target, "transaction", POOL_SIZE)};
    create_shop(source);
    create_readings(source);
    Process *follower = follow();
    change_shop(source);
    sql(source, "ALTER TABLE reading ADD note varchar(9); UPDATE reading SET id = 2, note = 'moved'");
    await_in_step(follower);
    dpr(DONE, "status", "--control", target->name);
    dpr(DONE, "stop", "Q", "--control", target->name);
    finish(follower, DONE);

    sql(target, "UPDATE reading SET amount = 0.3");
    dpr(FOUND, "verify", source->name, target->name);
    dpr(DONE, "verify", "--qual", "Q", "--control", target->name, "--repair");
    assert_same_tables(source, target);
    request_refresh();
    cycle_with_refresh();
    dpr(DONE, "capture", source->name, "--once");
    dpr(DONE, "doctor", "--control", target->name);
    dpr(DONE, "export", "--control", target->name);
    dpr(DONE, "cutover", source->name, target->name, "--rest", "0");
    dpr(DONE, "unfence", source->name);
    assert_same_tables(source, target);
    for (size_t i = 0; i < LENGTH(pools); i++)
        assert_as_it_was(&pools[i]);
}

SCENARIO(a_source_behind_a_pool_of_transactions, POSTGRESQL, ANY)
{
    run_through_the_commands();
}

SCENARIO(a_target_behind_a_pool_of_transactions, SQLITE, POSTGRESQL)
{
    run_through_the_commands();
}

SCENARIO(a_replica_through_poolers, POSTGRESQL, POSTGRESQL)
{
    const Pool master = put_behind_pooler(source, "transaction", POOL_SIZE);
    const Pool replica = put_behind_pooler(target, "transaction", POOL_SIZE);
    create_accounts(3);
    make_replica(target, NULL);
    transact(source, "UPDATE account SET balance = 1 WHERE id = 1");
    transact(target, "UPDATE account SET balance = 2 WHERE id = 2");
    transact(target, "UPDATE account SET balance = 3 WHERE id = 1");
    exchange(target, FOUND);
    assert_rows(source, "SELECT balance FROM account ORDER BY id", "1;2;100");
    assert_as_it_was(&master);
    assert_as_it_was(&replica);
}

SCENARIO(a_pool_of_sessions_that_resets_nothing, POSTGRESQL, SQLITE)
{
    const Pool pool = put_behind_pooler(source, "session", POOL_SIZE);
    create_readings(source);
    replicate();
    sql(source, "UPDATE reading SET id = 2");
    cycle();
    assert_as_it_was(&pool);
}

SCENARIO(a_pool_of_one_connection, POSTGRESQL, POSTGRESQL)
{
    const Pool from = put_behind_pooler(source, "transaction", 1);
    const Pool to = put_behind_pooler(target, "transaction", 1);
    create_readings(source);
    copy();
    dpr(DONE, "verify", source->name, target->name);
    assert_mentions(refused("replicate", source->name, "new.db", "--once")->err, "DPR1502", "two at once");
    assert_as_it_was(&from);
    assert_as_it_was(&to);
}

SCENARIO(a_pool_of_statements_is_refused, POSTGRESQL, SQLITE)
{
    create_items(source, 1);
    Db *client = connect_as(postgresql_add_pooler(source, "statement", 1), NULL);
    const char *settings = "SELECT string_agg(name || '=' || setting, ' ') FROM pg_settings";
    const char *before = query(client, settings);
    assert_mentions(refused("copy", source->name, target->name)->err, "DPR1502", "statement mode");
    assert_unchanged(before, query(client, settings));
}

SCENARIO(a_users_own_sql_leaves_nothing_in_the_pool, POSTGRESQL, NONE)
{
    sql(source, "CREATE SCHEMA shop; CREATE TABLE shop.item (id integer); INSERT INTO shop.item VALUES (41)");
    const Pool pool = put_behind_pooler(source, "transaction", POOL_SIZE);
    Process *script = dpr_with_input(DONE,
                                     "VACUUM shop.item; CREATE INDEX CONCURRENTLY ON shop.item (id);"
                                     "SET search_path = shop; SET work_mem = '5MB'; RESET work_mem;"
                                     "BEGIN ISOLATION LEVEL SERIALIZABLE; SET search_path = public; ROLLBACK;"
                                     "BEGIN; SET SESSION TIME ZONE 'Europe/Oslo'; COMMIT;"
                                     "SELECT id + 1, current_setting('TimeZone'), current_setting('work_mem')"
                                     " FROM item;",
                                     "sql", source->name);
    assert_mentions(script->out, "42", "Oslo", "4MB");
    for (const char *const *lasting =
             WORDS("SELECT pg_advisory_lock(1)", "SELECT set_config('work_mem', '5MB', false)", "LISTEN news",
                   "PREPARE plan AS SELECT 1", "CREATE TEMP TABLE scratch (id integer)",
                   "DECLARE held CURSOR WITH HOLD FOR SELECT 1",
                   "SET SESSION CHARACTERISTICS AS TRANSACTION READ ONLY");
         *lasting; lasting++)
        assert_mentions(dpr(FAILED, "sql", source->name, *lasting)->err, "DPR1502");
    assert_as_it_was(&pool);
}
