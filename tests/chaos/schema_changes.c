#include "tests/chaos/schema_changes.h"

#include "tests/chaos/counters.h"
#include "tests/support/columns.h"
#include "tests/support/journal.h"

#define REPLICATE "replicate $S $T --name Q --control $C --once "

enum {
    MOST_CHANGES = 3
};

void schema_changes_deploy(Cluster *cluster)
{
    Db *db = site_db(cluster->sites[SOURCE]);
    journal_create(db);
    cluster->copied = random_table_create(db, &cluster->rng, "item", TABLE_WITH_KEY);
    cluster->archived = random_table_create(db, &cluster->rng, "card", TABLE_WITH_HISTORY);
    cluster_do(cluster, REPLICATE "item");
    cluster_do(cluster, REPLICATE "card --type history");
}

void schema_changes_make(Cluster *cluster)
{
    Random *rng = &cluster->rng;
    Db *db = site_db(cluster->sites[SOURCE]);
    for (int count = 1 + random_below(rng, MOST_CHANGES); count > 0; count--) {
        RandomTable *table = random_below(rng, 2) ? cluster->copied : cluster->archived;
        random_table_write(table, db, rng);
        const SchemaChange change = random_table_alter(table, db, rng);
        log_event("  DDL on %s: %s", table == cluster->copied ? "item" : "card", change.name);
        cluster->may_refresh |= change.may_refresh;
        random_table_write(table, db, rng);
        counters_add("seen", "schema changes", 1);
    }
}

const char *schema_changes_difference(Cluster *cluster)
{
    Db *from = site_db(cluster->sites[SOURCE]);
    Db *to = site_db(cluster->sites[TARGET]);
    const char *found = table_difference(from, to, "item");
    if (!found)
        found = random_table_history_difference(cluster->archived, from, to, "card");
    if (!found)
        random_table_caught_up(cluster->archived);
    return found;
}
