#include "tests/support/two_way.h"

void create_accounts(int count)
{
    sql(source, "CREATE TABLE account (id integer PRIMARY KEY, balance integer NOT NULL, note varchar(40))");
    fill(source, "account", count, "n, 100, NULL");
}

const char *end_of_transaction(const Db *db)
{
    return db->engine != &sqlite_engine || db == source
               ? "COMMIT"
               : "UPDATE IBMSNAP_COUNTER SET UOWID = UOWID + 1; COMMIT";
}

const char *try_to_transact(Db *db, const char *statements)
{
    const char *error = try_sql(db, text("{begin}; %s; %s", statements, end_of_transaction(db)));
    if (error)
        try_sql(db, "ROLLBACK");
    return error;
}

void transact(Db *db, const char *statements)
{
    const char *error = try_to_transact(db, statements);
    if (error)
        give_up("%s failed: %s", statements, error);
    /* At a MariaDB replica, only a capture pass ends a unit of work. */
    if (db->engine == &mariadb_engine && db != source)
        dpr(DONE, "capture", db->name, "--once");
}

Process *exchange(Db *replica, int status)
{
    Process *apply = dpr(status, "apply", "Q", "--control", replica->name, "--once");
    assert_same_tables(source, replica);
    return apply;
}

const char *rejection_codes(Db *replica)
{
    return query(replica, "SELECT ibmsnap_rej_code FROM {asn}ibmsnap_uow WHERE ibmsnap_rej_code <> '0' ORDER "
                          "BY ibmsnap_commitseq");
}

Process *list_conflicts(Db *replica)
{
    return dpr(FOUND, "conflicts", replica->name);
}

Process *resolve_conflicts(Db *replica, int status, const char *option)
{
    return dpr(status, "conflicts", replica->name, option, "all");
}
