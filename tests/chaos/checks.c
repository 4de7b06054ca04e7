#include "tests/chaos/checks.h"

#include "tests/chaos/workload.h"

#include <string.h>

/* One statement reads one snapshot on every engine. It returns the rows that violate the guarantee. */
typedef struct {
    unsigned needs;
    Role role;
    const char *invariant;
    const char *offenders;
} Rule;

#define SUM_IS_ZERO(column, table)                                                                           \
    "SELECT * FROM (SELECT sum(" column ") AS s FROM " table ") AS t WHERE s <> 0"
#define ACCOUNTS_AGREE_WITH(summary, condition)                                                              \
    "SELECT a.*, s.* FROM account AS a LEFT JOIN (" summary ") AS s ON s.account = a.id WHERE " condition
#define PURSES_AGREE(condition)                                                                              \
    "SELECT * FROM purse AS p WHERE " condition " AND coins <> (SELECT coalesce(sum(CASE WHEN payee = p.id"  \
    " THEN amount ELSE -amount END), 0) FROM receipt WHERE p.id IN (payer, payee))"

static const Rule rules[] = {
    {HAS_HISTORY, TARGET, "exactly once: a history has each version once, and in order",
     "SELECT * FROM (SELECT id, version, ibmsnap_operation AS op, lag(version) OVER"
     " (PARTITION BY id ORDER BY ibmsnap_commitseq, ibmsnap_intentseq) AS previous FROM account_log) AS h"
     " WHERE op <> CASE WHEN previous IS NULL THEN 'I' ELSE 'U' END OR version <> previous + 1"},
    {HAS_SUMS, TARGET, "exactly once: a change aggregate counts each entry once",
     "SELECT * FROM (SELECT account, n, low, high, lag(high) OVER (PARTITION BY account ORDER BY low) AS "
     "previous"
     " FROM turnover) AS t WHERE n <> high - low + 1 OR low <> previous + 1"},
    {HAS_COPIES, TARGET, "exactly once: a table with no key has the rows that its accounts say",
     ACCOUNTS_AGREE_WITH("SELECT account, sum(colour) AS total FROM token GROUP BY account",
                         "a.colours <> coalesce(total, 0)")},
    {HAS_COPIES, TARGET, "consistent: the balances add up", SUM_IS_ZERO("balance", "account")},
    {HAS_COPIES, TARGET, "consistent: accounts have their entries",
     ACCOUNTS_AGREE_WITH(
         "SELECT account, count(*) AS n, max(version) AS high, sum(amount) AS total FROM entry"
         " GROUP BY account",
         "a.version <> coalesce(n, 0) OR a.version <> coalesce(high, 0) OR a.balance <> coalesce(total, 0)")},
    {HAS_COPIES, TARGET, "consistent: accounts have their parcels",
     ACCOUNTS_AGREE_WITH("SELECT account, sum(weight) AS total FROM parcel GROUP BY account",
                         "a.weight <> coalesce(total, 0)")},
    {HAS_HISTORY, TARGET, "consistent: a history ends where the copy stands",
     ACCOUNTS_AGREE_WITH("SELECT id AS account, max(version) AS high FROM account_log GROUP BY id",
                         "a.version <> coalesce(high, -1)")},
    {HAS_SUMS, TARGET, "consistent: the balances beside the aggregates add up",
     SUM_IS_ZERO("balance", "summed")},
    {HAS_SUMS, TARGET, "consistent: a change aggregate ends where the copy stands",
     "SELECT * FROM summed WHERE version <> (SELECT max(high) FROM turnover WHERE account = summed.id)"},
    {HAS_TOTALS, TARGET, "consistent: a base aggregate sums up one state",
     "SELECT total, versions FROM totals WHERE total <> 0"},
    /* MariaDB's sum has 32 digits, which SQLite holds as text. */
    {HAS_TOTALS, TARGET, "consistent: a base aggregate ends where the copy stands",
     "SELECT * FROM (SELECT max(CAST(versions AS integer)) AS high FROM totals) AS t"
     " WHERE high <> (SELECT sum(version) FROM summed)"},
    {HAS_REPLICAS, SOURCE, "consistent: the master takes a replica's transactions whole",
     PURSES_AGREE("id > 0")},
    {HAS_REPLICAS, TARGET, "consistent: a replica gets the master's transactions whole",
     PURSES_AGREE("id <= 3")},
};

static bool judge(Cluster *cluster, const char *invariant, const char *evidence)
{
    if (evidence && *evidence && !cluster->violation)
        cluster->violation = text("%s: %.1000s", invariant, evidence);
    return !cluster->violation;
}

static void forget_unless_violated(const Cluster *cluster, const void *mark)
{
    if (!cluster->violation)
        fixture_release(mark);
}

static void check_rule(Cluster *cluster, const Rule *rule)
{
    const void *mark = fixture_mark();
    const char *rows = NULL;
    const char *error = site_try(cluster->sites[rule->role], rule->offenders, &rows);
    if (error && !cluster->is_loading)
        give_up("cannot check '%s': %s", rule->invariant, error);
    judge(cluster, rule->invariant, rows);
    forget_unless_violated(cluster, mark);
}

bool check_consistent(Cluster *cluster)
{
    for (size_t i = 0; i < LENGTH(rules) && !cluster->violation; i++)
        if (cluster->has & rules[i].needs)
            check_rule(cluster, &rules[i]);
    if (!(cluster->has & HAS_COPIES) || cluster->is_loading)
        return !cluster->violation;
    const long long before = cluster->versions;
    cluster->versions = site_number(cluster->sites[TARGET], "SELECT sum(version) FROM account");
    return judge(cluster, "consistent: a target never goes back",
                 cluster->versions < before ? text("from %lld to %lld", before, cluster->versions) : NULL);
}

bool check_no_set_stopped(Cluster *cluster)
{
    return judge(
        cluster, "exactly once: no set stops at its own rows, or for a gap",
        site_sql(
            cluster->sites[CONTROL],
            "SELECT DISTINCT set_name, apperrm FROM {asn}ibmsnap_applytrail WHERE apply_qual = 'Q' AND"
            " (sqlstate LIKE '23%' OR substr(apperrm, 1, 7) IN"
            " ('ASN1051', 'ASN3047', 'DPR0108', 'DPR0206', 'DPR0501', 'DPR0502', 'DPR0803', 'DPR0804'))"));
}

static void compare(Cluster *cluster, const char *invariant, const char *at_source, const char *at_target)
{
    if (!cluster->violation)
        judge(cluster, invariant,
              rows_difference(site_db(cluster->sites[SOURCE]), at_source, site_db(cluster->sites[TARGET]),
                              at_target));
}

static void compare_tables(Cluster *cluster, const char *invariant, const char *const *tables)
{
    for (; *tables; tables++)
        compare(cluster, invariant, text("SELECT * FROM %s", *tables), text("SELECT * FROM %s", *tables));
}

/* A condition that selects the source's entries from a target's first ones on. `starts` gives the columns
 * account and low. */
static const char *entries_from(Cluster *cluster, const char *starts)
{
    char *rows = text("%s", site_sql(cluster->sites[TARGET], starts));
    const char *condition = "1 = 0";
    for (char *row = NULL; (row = strsep(&rows, ";")) && *row;) {
        const char *account = strsep(&row, "|");
        condition = text("%s OR account = %s AND version >= %s", condition, account, row);
    }
    return condition;
}

static void compare_history(Cluster *cluster)
{
    compare(cluster, "exactly once: a history has the source's versions",
            text("SELECT account, version, balance FROM entry WHERE %s",
                 entries_from(cluster, "SELECT id, min(version) FROM account_log GROUP BY id")),
            "SELECT id, version, balance FROM account_log WHERE version > 0");
}

static void compare_sums(Cluster *cluster)
{
    const char *invariant = "exactly once: a change aggregate has the source's sums";
    const char *counted = entries_from(cluster, "SELECT account, min(low) FROM turnover GROUP BY account");
    const long long left_out =
        site_number(cluster->sites[SOURCE], text("SELECT count(*) FROM entry WHERE NOT (%s)", counted));
    compare(cluster, invariant, "SELECT * FROM account", "SELECT * FROM summed");
    compare(cluster, invariant,
            text("SELECT account, CAST(count(*) AS integer), CAST(sum(amount) AS integer) FROM entry WHERE "
                 "%s GROUP BY account",
                 counted),
            "SELECT account, CAST(sum(n) AS integer), CAST(sum(total) AS integer) FROM turnover GROUP BY "
            "account");
    judge(cluster, invariant,
          left_out > cluster->uncounted ? text("%lld early entries are missing", left_out) : NULL);
}

/* A unit of work that was sent twice would be applied, and then rejected. On MariaDB a unit holds several
 * transactions. */
static void compare_replicas(Cluster *cluster)
{
    const int first_key = WRITERS * KEYS_OF_A_WRITER;
    Db *master = site_db(cluster->sites[SOURCE]);
    compare_tables(cluster, "replicas converge", WORDS("purse", "receipt", "flag"));
    judge(cluster, "exactly once: the master keeps its own transactions",
          rows_difference(master, "SELECT id FROM diary", master,
                          text("SELECT id FROM receipt WHERE id < %d", first_key)));
    compare(cluster,
            "exactly once: each transaction of a replica is either at the master or kept as a conflict",
            text("SELECT id FROM receipt WHERE id >= %d UNION ALL SELECT CAST(substr(row_key, 4) AS integer)"
                 " FROM {asn}ibmsnap_conflict_rows WHERE source_table = 'receipt'",
                 first_key),
            "SELECT id FROM diary");
    if (cluster->topology.engines[TARGET]->id != MARIADB)
        compare(cluster, "exactly once: a transaction that can have no conflict is not rejected",
                "SELECT id FROM receipt WHERE payer BETWEEN 4 AND 6",
                "SELECT id FROM diary WHERE shared = 0");
}

bool check_exact(Cluster *cluster)
{
    const void *mark = fixture_mark();
    check_consistent(cluster);
    if (cluster->has & HAS_COPIES)
        compare_tables(cluster, "exactly once: a copy has the source's rows",
                       WORDS("account", "entry", "token", "parcel", "beacon"));
    if (cluster->has & HAS_HISTORY)
        compare_history(cluster);
    if (cluster->has & HAS_SUMS)
        compare_sums(cluster);
    if (cluster->has & HAS_REPLICAS)
        compare_replicas(cluster);
    forget_unless_violated(cluster, mark);
    return !cluster->violation;
}

#define REFRESHES " FROM {asn}ibmsnap_applytrail WHERE apply_qual = 'Q' AND full_refresh = 'Y'"

long long count_refreshes(Cluster *cluster)
{
    return site_number(cluster->sites[CONTROL], "SELECT count(*)" REFRESHES);
}

bool check_refreshes(Cluster *cluster, long long most)
{
    return judge(cluster, "no needless refresh",
                 count_refreshes(cluster) > most
                     ? site_sql(cluster->sites[CONTROL],
                                "SELECT set_name, refresh_reason" REFRESHES " ORDER BY endtime DESC LIMIT 3")
                     : NULL);
}
