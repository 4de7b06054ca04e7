#include "tests/chaos/workload.h"

#include <stdlib.h>
#include <string.h>

enum {
    ACCOUNTS = 8, /* and two more aside */
    PURSES = 3,   /* for the master, as many for the replica, and as many for both */
    COLOURS = 3,
    PARCELS = 4 /* the keys of each account */
};

void workload_create_diary(Db *replica)
{
    sql(replica, "CREATE TABLE diary (id integer PRIMARY KEY, shared integer NOT NULL)");
}

void workload_create(Db *source)
{
    sql(source,
        "CREATE TABLE turn (id integer PRIMARY KEY, n integer NOT NULL);"
        "CREATE TABLE account (id integer PRIMARY KEY, version integer NOT NULL, balance integer NOT NULL,"
        " colours integer NOT NULL, weight integer NOT NULL);"
        "CREATE TABLE entry (id integer PRIMARY KEY, account integer NOT NULL, version integer NOT NULL,"
        " amount integer NOT NULL, balance integer NOT NULL, FOREIGN KEY (account) REFERENCES account (id));"
        "CREATE TABLE token (account integer NOT NULL, colour integer NOT NULL);"
        "CREATE INDEX token_account ON token (account);"
        "CREATE TABLE parcel (id integer PRIMARY KEY, account integer NOT NULL, weight integer NOT NULL);"
        "CREATE TABLE beacon (id integer PRIMARY KEY, n integer NOT NULL);"
        "CREATE TABLE purse (id integer PRIMARY KEY, coins integer NOT NULL);"
        "CREATE TABLE receipt (id integer PRIMARY KEY, payer integer NOT NULL, payee integer NOT NULL,"
        " amount integer NOT NULL);"
        "CREATE TABLE flag (id integer PRIMARY KEY, n integer NOT NULL)");
    workload_create_diary(source);
    fill(source, "turn", ACCOUNTS + 2, "n, 0");
    fill(source, "account", ACCOUNTS + 2, "n, 0, 0, 0, 0");
    fill(source, "purse", 3 * PURSES, "n, 0");
    fill(source, "beacon", 1, "n, 0");
    fill(source, "flag", 3, "n, 0");
}

void workload_drop(Db *db)
{
    for (const char *const *table = WORDS("entry", "account", "turn", "token", "parcel", "beacon", "purse",
                                          "receipt", "flag", "diary");
         *table; table++)
        sql(db, text("DROP TABLE IF EXISTS %s", *table));
}

/* Without gap locks, two writers that take their turns in order cannot deadlock. */
const char *workload_prepare(Db *db)
{
    return db->engine->id == MARIADB ? try_sql(db, "SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED")
                                     : NULL;
}

static const char *change_tokens(const Db *db, Random *rng, int account)
{
    const int colour = 1 + random_below(rng, COLOURS);
    const char *equal = text("account = %d AND colour = %d", account, colour);
    const char *one = db->engine->id == MARIADB
                          ? text("%s LIMIT 1", equal)
                          : text("{row id} = (SELECT {row id} FROM token WHERE %s LIMIT 1)", equal);
    switch (random_below(rng, 5)) {
    case 0:
        return text("INSERT INTO token VALUES (%d, %d), (%d, %d)", account, colour, account, colour);
    case 1:
        return text("INSERT INTO token VALUES (%d, %d)", account, colour);
    case 2:
        return text("UPDATE token SET colour = %d WHERE %s", colour % COLOURS + 1, one);
    default:
        return text("DELETE FROM token WHERE %s", one);
    }
}

static const char *change_parcels(Random *rng, int account)
{
    const int place = random_below(rng, PARCELS);
    const int key = account * PARCELS + place;
    const int next = account * PARCELS + (place + 1) % PARCELS;
    const int weight = 1 + random_below(rng, 99);
    switch (random_below(rng, 4)) {
    case 0:
        return text("UPDATE parcel SET weight = weight + %d WHERE id = %d", weight, key);
    case 1:
        return text("DELETE FROM parcel WHERE id = %d; UPDATE parcel SET id = %d WHERE id = %d", next, next,
                    key);
    default:
        return text("DELETE FROM parcel WHERE id = %d; INSERT INTO parcel VALUES (%d, %d, %d)", key, key,
                    account, weight);
    }
}

static const char *book(Db *db, Random *rng, int key, int account, int amount)
{
    const char *tokens = change_tokens(db, rng, account);
    const char *error = try_sql(db, text("UPDATE turn SET n = n + 1 WHERE id = %d; %s; %s", account, tokens,
                                         change_parcels(rng, account)));
    const char *row = NULL;
    if (error || (error = try_query(db,
                                    text("SELECT version + 1, balance + %d,"
                                         " (SELECT coalesce(sum(colour), 0) FROM token WHERE account = a.id),"
                                         " (SELECT coalesce(sum(weight), 0) FROM parcel WHERE account = a.id)"
                                         " FROM account AS a WHERE id = %d",
                                         amount, account),
                                    &row)))
        return error;
    char *cells = text("%s", row);
    const char *version = strsep(&cells, "|");
    const char *balance = strsep(&cells, "|");
    const char *colours = strsep(&cells, "|");
    return try_sql(
        db, text("INSERT INTO entry VALUES (%d, %d, %s, %d, %s);"
                 "UPDATE account SET version = %s, balance = %s, colours = %s, weight = %s WHERE id = %d",
                 key, account, version, amount, balance, version, balance, colours, cells, account));
}

const char *workload_transfer(Db *db, Random *rng, int key, bool aside)
{
    const int first = aside ? ACCOUNTS + 1 : 1 + random_below(rng, ACCOUNTS - 1);
    const int second = first + 1 + (aside ? 0 : random_below(rng, ACCOUNTS - first));
    const int amount = random_below(rng, 199) - 99;
    const char *error = try_sql(db, "{begin}");
    if (!error)
        error = book(db, rng, 2 * key, first, -amount);
    return error ? error : book(db, rng, 2 * key + 1, second, amount);
}

const char *workload_pay(Db *db, Random *rng, int key, bool at_replica, bool shared)
{
    const int base = PURSES * (shared ? 2 : at_replica);
    const int payer = 1 + random_below(rng, PURSES - 1);
    const int payee = payer + 1 + random_below(rng, PURSES - payer);
    const int amount = 1 + random_below(rng, 99);
    return try_sql(db, text("{begin}; UPDATE purse SET coins = coins - %d WHERE id = %d;"
                            "UPDATE purse SET coins = coins + %d WHERE id = %d;"
                            "INSERT INTO receipt VALUES (%d, %d, %d, %d); INSERT INTO diary VALUES (%d, %d)",
                            amount, base + payer, amount, base + payee, key, base + payer, base + payee,
                            amount, key, shared));
}

const char *workload_commit(Db *db, bool at_replica)
{
    return try_sql(db, at_replica && db->engine->id == SQLITE
                           ? "UPDATE IBMSNAP_COUNTER SET UOWID = UOWID + 1; COMMIT"
                           : "COMMIT");
}
