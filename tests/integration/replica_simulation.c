/*
 * A master and three replicas, with writers on all four while Apply runs and is killed.
 *
 * Each round has a seed of its own, and the next of the nine levels and policies. DPR_TEST_ROUNDS says how
 * many rounds there are, and DPR_TEST_SEED chooses others.
 */
#include "tests/support/two_way.h"

#include <stdlib.h>
#include <time.h>

enum {
    REPLICAS = 3,
    OWNERS = 12,
    CARDS = 16,
    STEPS = 45,
    DEFAULT_ROUNDS = 3
};

static const char *const levels[] = {"standard", "enhanced", "none"};
static const char *const policies[] = {"master", "merge", "replica"};
static const char *const tables[] = {"account", "card", "journal"};
static const char total[] = "SELECT coalesce(sum(balance), 0) FROM account";

/* The rows that the last replica gets. */
#define SLICE "owner <= 8"

typedef struct {
    Random rng;
    Db *replicas[REPLICAS];
    Process *applies[REPLICAS];
    int transactions;
    bool *committed; /* by their numbers */
} Model;

static bool step_holds(Db *db, const char *statements)
{
    return !try_sql(db, statements);
}

/* Updating the rows locks them, and shows that both exist. */
static bool move_money(Model *model, Db *db, bool closes)
{
    const int from = 1 + random_below(&model->rng, OWNERS);
    const int to = 1 + (from + random_below(&model->rng, OWNERS - 1)) % OWNERS;
    if (!step_holds(db, text("UPDATE account SET stamp = %d WHERE owner IN (%d, %d)", model->transactions,
                             from, to)) ||
        !yields(db, text("SELECT count(*) FROM account WHERE stamp = %d", model->transactions), "2"))
        return false;
    const long long amount = closes ? number(db, text("SELECT balance FROM account WHERE owner = %d", from))
                                    : 1 + random_below(&model->rng, 3);
    return step_holds(db,
                      text("UPDATE account SET balance = balance + (%lld) WHERE owner = %d", amount, to)) &&
           step_holds(db, closes ? text("DELETE FROM account WHERE owner = %d", from)
                                 : text("UPDATE account SET balance = balance - %lld WHERE owner = %d",
                                        amount, from));
}

static bool change_something(Model *model, Db *db)
{
    Random *rng = &model->rng;
    const int owner = 1 + random_below(rng, OWNERS);
    const int card = 1 + random_below(rng, CARDS);
    const int other = 1 + random_below(rng, CARDS);
    switch (random_below(rng, 14)) {
    case 0:
        return move_money(model, db, true);
    case 1:
    case 2:
        return step_holds(db, text("INSERT INTO account VALUES (%d, 0, 0, 0.25, 0.1)", owner));
    case 3:
        return step_holds(db,
                          text("UPDATE account SET owner = %d WHERE owner = %d", 1 + other % OWNERS, owner));
    case 4:
        return step_holds(db, text("UPDATE account SET rate = rate + 0.25 WHERE owner = %d", owner));
    case 5:
        return step_holds(db,
                          text("UPDATE account SET ratio = ratio / 3 + 1 WHERE owner %% 5 = %d", owner % 5));
    case 6:
    case 7:
        return step_holds(db,
                          text("INSERT INTO card VALUES (%d, %d, %d)", card, owner, 2 * other + (owner > 8)));
    case 8:
        return step_holds(db, text("DELETE FROM card WHERE id = %d", card));
    case 9:
        return step_holds(db, text("UPDATE card SET code = -code WHERE id IN (%d, %d); UPDATE card SET code "
                                   "= 2 + (-code + 2) %% %d WHERE code < 0",
                                   card, other, 2 * CARDS));
    default:
        return move_money(model, db, false);
    }
}

static void pause_briefly(Model *model, int most_milliseconds)
{
    nanosleep(&(struct timespec){.tv_nsec = 1000000L * random_below(&model->rng, most_milliseconds + 1)},
              NULL);
}

/* The journal's key is the transaction's own, so it tells afterwards what became of each. Some go unmarked.
 */
static void write_somewhere(Model *model)
{
    const int site = random_below(&model->rng, REPLICAS + 1);
    Db *db = site == REPLICAS ? source : model->replicas[site];
    const int id = ++model->transactions;
    const bool done = step_holds(db, "{begin}") && change_something(model, db) &&
                      step_holds(db, text("INSERT INTO journal VALUES (%d, 1)", id));
    pause_briefly(model, 4);
    model->committed[id] =
        done && step_holds(db, random_below(&model->rng, 4) ? end_of_transaction(db) : "COMMIT");
    if (!model->committed[id])
        try_sql(db, "ROLLBACK");
}

/* No cycle may fail, whatever the writers do. */
static void end_apply(Model *model, int replica)
{
    Process *apply = model->applies[replica];
    if (apply && !has_ended(apply))
        kill(apply->pid, SIGKILL);
    eventually(!apply || has_ended(apply));
    if (apply && ((apply->status != DONE && apply->status != FOUND && apply->status != KILLED) ||
                  mentions(apply->err, "DPR0803")))
        give_up("%s ended with %d: %s", apply->command, apply->status, apply->err);
    model->applies[replica] = NULL;
}

static void run_applies(Model *model)
{
    for (int i = 0; i < REPLICAS; i++) {
        if (model->applies[i] && (has_ended(model->applies[i]) || random_below(&model->rng, 25) == 0))
            end_apply(model, i);
        if (!model->applies[i] && random_below(&model->rng, 5) == 0)
            model->applies[i] =
                dpr_in_background("apply", "Q", "--control", model->replicas[i]->name, "--once");
    }
}

/* The first cycles bring everything to the master, and the second ones from there to the others. */
static void converge(Model *model)
{
    for (int i = 0; i < 2 * REPLICAS - 1; i++) {
        Process *apply =
            dpr_in_background("apply", "Q", "--control", model->replicas[i % REPLICAS]->name, "--once");
        eventually(has_ended(apply));
        if (apply->status != DONE && (apply->status != FOUND || i >= REPLICAS))
            give_up("%s ended with %d: %s", apply->command, apply->status, apply->err);
    }
    for (int i = 0; i < REPLICAS; i++)
        for (size_t t = 0; t < LENGTH(tables); t++)
            assert_same_rows(
                source, text("SELECT * FROM %s WHERE %s", tables[t], i == REPLICAS - 1 ? SLICE : "1 = 1"),
                model->replicas[i], text("SELECT * FROM %s", tables[t]));
}

/* Each transaction that committed anywhere is either applied or kept as rejected, and that once. */
static void assert_nothing_lost(const Model *model)
{
    Builder *expected = builder_open();
    const char *separator = "";
    for (int id = 1; id <= model->transactions; id++) {
        if (model->committed[id]) {
            fprintf(expected->out, "%s%d", separator, id);
            separator = ";";
        }
    }
    assert_rows(source,
                "SELECT id FROM journal UNION ALL SELECT CAST(substr(row_key, 4) AS integer) FROM "
                "{asn}ibmsnap_conflict_rows"
                " WHERE source_table = 'journal' ORDER BY 1",
                builder_close(expected));
}

static void run_round(Model *model, int round, int first)
{
    const int level = (first + round) % 3;
    const int policy = ((first + round) / 3 + round) % 3;
    model->rng = random_seeded(100 + (unsigned)round);
    sql(source, text("UPDATE {asn}ibmsnap_register SET conflict_level = '%d'", (level + 1) % 3));
    for (int i = 0; i < REPLICAS; i++)
        sql(model->replicas[i],
            text("UPDATE {asn}ibmsnap_subs_set SET resolve = upper('%s')", policies[policy]));
    const char *sum = query(source, total);

    for (int step = 0; step < STEPS; step++) {
        run_applies(model);
        write_somewhere(model);
        pause_briefly(model, 8);
    }
    for (int i = 0; i < REPLICAS; i++)
        end_apply(model, i);
    converge(model);
    assert_nothing_lost(model);
    if (level < 2 && policy < 2)
        assert_rows(source, total, sum);
    print_message("round %d: %s, %s\n", round, levels[level], policies[policy]);
}

SCENARIO(replicas_converge_and_lose_nothing, ANY, ANY)
{
    const char *asked = getenv("DPR_TEST_ROUNDS");
    const int rounds = asked ? (int)strtol(asked, NULL, 10) : DEFAULT_ROUNDS;
    Model model = {
        .rng = random_seeded(source->engine->id * 16 + target->engine->id),
        .replicas = {target, new_database(source->engine, "second"), new_database(target->engine, "third")},
        .committed = allocate((size_t)(rounds * STEPS + 1) * sizeof(bool))};
    const int first = random_below(&model.rng, 9);
    sql(source, "CREATE TABLE account (owner integer PRIMARY KEY, balance integer NOT NULL, stamp integer, "
                "rate numeric(10,2), ratio double precision);"
                "CREATE TABLE card (id integer PRIMARY KEY, owner integer NOT NULL, code integer UNIQUE,"
                " FOREIGN KEY (owner) REFERENCES account (owner) ON DELETE CASCADE ON UPDATE CASCADE);"
                "CREATE TABLE journal (id integer PRIMARY KEY, owner integer)");
    fill(source, "account", OWNERS - 2, "n, 100, 0, 0.5, 0.1");
    if (random_below(&model.rng, 3) > 0)
        sql(source, "{readers beside writers}");
    sql(target, "{readers beside writers}");
    make_replica(model.replicas[0], NULL);
    make_replica(model.replicas[1], NULL);
    make_replica(model.replicas[2], "--where", SLICE);

    for (int round = 0; round < rounds; round++)
        run_round(&model, round, first);
    assert_true(number(source, "SELECT count(*) FROM {asn}ibmsnap_conflicts") > 0);
    for (int i = 0; i < REPLICAS; i++)
        assert_rows(model.replicas[i],
                    "SELECT count(*) FROM {asn}ibmsnap_applytrail WHERE full_refresh = 'Y'", "1");
}
