#include "tests/chaos/random_faults.h"

#include "tests/chaos/checks.h"
#include "tests/chaos/commands.h"
#include "tests/chaos/counters.h"
#include "tests/chaos/faults.h"
#include "tests/chaos/schema_changes.h"
#include "tests/chaos/workload.h"

#include <string.h>
#include <unistd.h>

#define CHECK_INTERVAL_SECONDS 0.5

enum {
    POOL_CAPACITY = 200,
    MOST_MISSES = 20,
    WARM_UP_TRANSACTIONS = 15,
    POLL_MICROSECONDS = 8000
};

typedef struct {
    const Fault *fault;
    Role role;
} Injection;

typedef struct {
    Cluster *cluster;
    const RandomFaults *options;
    Injection pool[POOL_CAPACITY];
    int pool_size;

    Db long_transaction; /* a transaction that stays open through a fault */
    bool has_long_transaction;
    int serial;
    long long refreshes; /* the most that may have happened by now */
    double checked_at;
} Run;

/* ---- Choosing faults ---- */

static bool can_hit(const Cluster *cluster, Injection injection)
{
    if (injection.fault->scope == AT_DPR)
        return injection.role == SOURCE;
    return injection.fault->scope == AT_SITE || cluster->sites[injection.role]->host;
}

static int copies_of(const Run *run, Injection injection)
{
    const RandomFaults *options = run->options;
    if (!can_hit(run->cluster, injection) ||
        (options->only && !strstr(injection.fault->name, options->only)) ||
        (options->quick && injection.fault->timing == SLOW))
        return 0;
    if (options->faults > 0)
        return injection.fault->weight;
    return injection.fault->timing != SLOW || run->pool_size == 0 ||
           run->pool[run->pool_size - 1].fault != injection.fault;
}

static void fill_pool(Run *run)
{
    for (size_t i = 0; i < fault_count * ROLES; i++) {
        const Injection injection = {&faults[i / ROLES],
                                     (Role)((i + i / ROLES + run->cluster->seed) % ROLES)};
        for (int n = copies_of(run, injection); n > 0 && run->pool_size < POOL_CAPACITY; n--)
            run->pool[run->pool_size++] = injection;
    }
    if (run->pool_size == 0)
        give_up("no such fault can hit this topology");
}

/* The pool has a random sequence of its own, so that a seed gives the same faults whatever their timing. */
static Injection pick_injection(Run *run, Random *rng)
{
    if (run->pool_size == 0)
        fill_pool(run);
    Injection *place = &run->pool[random_below(rng, run->pool_size)];
    const Injection injection = *place;
    *place = run->pool[--run->pool_size];
    return injection;
}

/* ---- Catching up ---- */

/* Returns true when a guarantee is violated, which ends the wait. */
static bool watch(Run *run)
{
    Cluster *cluster = run->cluster;
    start_services(cluster);
    if (seconds_now() - run->checked_at > CHECK_INTERVAL_SECONDS) {
        check_consistent(cluster);
        check_no_set_stopped(cluster);
        run->checked_at = seconds_now();
    }
    usleep(POLL_MICROSECONDS);
    return cluster->violation != NULL;
}

/* The replica's marker row is written again if it was rejected together with another transaction. */
static bool marker_is_at_master(Run *run)
{
    Site *replica = run->cluster->sites[TARGET];
    const char *is_marked = text("SELECT count(*) FROM flag WHERE id = 2 AND n = %d", run->serial);
    if (site_number(run->cluster->sites[SOURCE], is_marked) > 0)
        return true;
    if (site_number(replica, is_marked) == 0) {
        const char *mark = text("UPDATE flag SET n = %d WHERE id = 2", run->serial);
        Db *db = site_db(replica);
        if (try_sql(db, text("{begin}; %s", mark)) || workload_commit(db, true))
            try_sql(db, "ROLLBACK");
    }
    return false;
}

static bool marker_is_at_target(Run *run)
{
    return site_number(run->cluster->sites[TARGET],
                       text("SELECT count(*) FROM beacon AS a, beacon_summed AS b, flag AS c"
                            " WHERE a.id = 1 AND c.id = 1 AND a.n = %d AND b.n = a.n AND c.n = a.n",
                            run->serial)) > 0;
}

/* A marker that is committed after everything else must arrive after everything else. So any change that is
 * missing then is lost. */
static void catch_up(Run *run)
{
    Cluster *cluster = run->cluster;
    run->serial++;
    run->checked_at = seconds_now();
    eventually(marker_is_at_master(run) || watch(run));
    if (cluster->violation)
        return;
    site_sql(cluster->sites[SOURCE],
             text("{begin}; UPDATE beacon SET n = %d; UPDATE flag SET n = %d WHERE id = 1; COMMIT",
                  run->serial, run->serial));
    eventually(marker_is_at_target(run) || watch(run));
}

static bool has_no_stray(Run *run)
{
    return site_number(run->cluster->sites[TARGET], "SELECT count(*) FROM beacon") == 1;
}

/* A refresh that DDL may cause is accepted. One more marker makes sure that the trail has it by then. */
static void await_schema_changes(Run *run)
{
    Cluster *cluster = run->cluster;
    const double since = seconds_now();
    for (const char *found = NULL;
         !cluster->violation && (found = schema_changes_difference(cluster)) && !watch(run);)
        keep_waiting(since,
                     text("the targets follow this DDL:\n%s%s", random_table_log(cluster->copied), found));
    if (cluster->violation || !cluster->may_refresh)
        return;
    catch_up(run);
    const long long done = count_refreshes(cluster);
    run->refreshes = done > run->refreshes ? done : run->refreshes;
    cluster->may_refresh = false;
}

/* ---- A round ---- */

static void end_long_transaction(void *argument)
{
    Db *db = argument;
    db->engine->disconnect(db);
}

static void begin_long_transaction(Run *run)
{
    Db *db = &run->long_transaction;
    const bool is_open = db->handle && !try_sql(db, "SELECT 1");
    if (!is_open)
        end_long_transaction(db);
    run->has_long_transaction = (is_open || !(db->engine->connect(db, NULL) || workload_prepare(db))) &&
                                !workload_transfer(db, &run->cluster->rng, ++run->serial, true);
    if (!run->has_long_transaction)
        end_long_transaction(db);
}

/* This transaction took its sequence numbers before all the changes that have arrived by now. */
static void commit_long_transaction(Run *run)
{
    if (run->has_long_transaction && !workload_commit(&run->long_transaction, false))
        counters_add("seen", "transactions that stayed open through a fault", 1);
    run->has_long_transaction = false;
}

/* A stray row shows whether the refresh happens. The histories and aggregates are left out, and so stay
 * exact. */
static void request_refresh(Run *run, bool of_replica)
{
    Cluster *cluster = run->cluster;
    if (!of_replica)
        site_sql(cluster->sites[TARGET], "DELETE FROM beacon WHERE id = 2; INSERT INTO beacon VALUES (2, 0)");
    cluster_do(cluster, of_replica ? "set refresh Q BOTH --control $C" : REFRESH_COPIES_LINE);
    run->refreshes++;
    counters_add("seen", "refreshes that were requested", 1);
}

static bool inject(Run *run, Injection injection)
{
    Cluster *cluster = run->cluster;
    const char *name = injection.fault->scope == AT_DPR
                           ? injection.fault->name
                           : text("%s: %s", injection.fault->name, role_name(injection.role));
    start_services(cluster);
    log_event("%s", name);
    const bool injected = injection.fault->inject(cluster, cluster->sites[injection.role]);
    if (injected)
        counters_add(run->options->group, name, 1);
    else
        log_event("  missed");
    check_consistent(cluster);
    return injected;
}

static void recover(Run *run)
{
    Cluster *cluster = run->cluster;
    start_services(cluster);
    commit_long_transaction(run);
    writers_finish(cluster, 1);
    if (!cluster->violation)
        catch_up(run);
    eventually(cluster->violation || has_no_stray(run) || watch(run));
    await_schema_changes(run);
    if (check_exact(cluster) && check_no_set_stopped(cluster))
        check_refreshes(cluster, run->refreshes);
    for (Role role = 0; role < ROLES; role++)
        if (cluster->sites[role]->proxy)
            proxy_restore(cluster->sites[role]->proxy);
    if (kill_process(&cluster->actors[SECOND_APPLY]))
        kill_process(&cluster->actors[APPLY]);
    cluster_end_faults(cluster);
}

/* Some faults come during a refresh, some right after DDL, and some while dpr is still recovering from the
 * one before. */
static void run_round(Run *run, Injection injection, bool *is_recovered)
{
    Cluster *cluster = run->cluster;
    Random *rng = &cluster->rng;
    const bool needs_refresh = injection.fault->timing == IN_A_REFRESH;
    bool injected = false;
    for (int misses = 0; !injected && !cluster->violation; misses++) {
        if (misses == MOST_MISSES)
            give_up("'%s' never hit anything", injection.fault->name);
        if (!*is_recovered && (injection.fault->timing != ANY_TIME || misses > 0)) {
            recover(run);
            *is_recovered = true;
        }
        if (*is_recovered && !cluster->violation && (random_below(rng, 8) == 0 || needs_refresh))
            request_refresh(run, !needs_refresh && random_below(rng, 3) == 0);
        if (random_below(rng, 2) == 0 && *is_recovered && cluster->sites[SOURCE]->host)
            begin_long_transaction(run);
        if (random_below(rng, 5) == 0 && *is_recovered && !cluster->violation && !run->options->only)
            schema_changes_make(cluster);
        *is_recovered = false;
        injected = !cluster->violation && inject(run, injection);
    }
    *is_recovered = random_below(rng, 6) > 0 || injection.fault->timing == SLOW;
    if (*is_recovered && !cluster->violation)
        recover(run);
}

/* The first load runs beside the writers. */
static void deploy(Run *run)
{
    Cluster *cluster = run->cluster;
    commands_deploy(cluster);
    schema_changes_deploy(cluster);
    writers_finish(cluster, WARM_UP_TRANSACTIONS);
    run->refreshes = count_refreshes(cluster);
    run->long_transaction = cluster->sites[SOURCE]->db;
    run->long_transaction.handle = NULL;
    at_end(end_long_transaction, &run->long_transaction);
    recover(run);
}

/* Under the sanitizers, a process that exits normally reports what it has leaked during the faults. */
static void stop_services(Run *run)
{
    Cluster *cluster = run->cluster;
    for (int i = 0; i < WRITERS; i++)
        counters_add("seen", "transactions of the writers", cluster->shared_state->writer_states[i].commits);
    counters_add(
        "seen", "transactions of a replica that were rejected",
        site_number(cluster->sites[SOURCE],
                    "SELECT count(*) FROM {asn}ibmsnap_conflict_rows WHERE source_table = 'receipt'"));
    const Actor services[] = {APPLY, CAPTURE};
    for (size_t i = 0; i < LENGTH(services); i++) {
        Process *service = cluster->actors[services[i]];
        if (service && has_said(service, " is following ") && send_signal(service, SIGTERM))
            eventually(has_ended(service));
    }
}

int random_faults_run(Cluster *cluster, const RandomFaults *options)
{
    Run *run = allocate(sizeof *run);
    Random pool_rng = {cluster->seed + 1};
    bool is_recovered = true;
    *run = (Run){.cluster = cluster, .options = options};
    deploy(run);
    fill_pool(run);
    const int count = options->faults > 0 ? options->faults : run->pool_size;
    int done = 0;
    for (; done < count && !cluster->violation; done++) {
        cluster->rng = (Random){(uint64_t)random_below(&pool_rng, INT32_MAX)};
        run_round(run, pick_injection(run, &pool_rng), &is_recovered);
    }
    if (!is_recovered && !cluster->violation)
        recover(run);
    if (!cluster->violation)
        stop_services(run);
    return done;
}
