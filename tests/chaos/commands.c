#include "tests/chaos/commands.h"

#include "tests/chaos/checks.h"
#include "tests/chaos/workload.h"

#define IN_MAIN " Q MAIN --control $C"
#define IN_SUMS " Q SUMS --control $C"
#define IN_BOTH " Q BOTH --control $C"
#define IN_SIDE " X SIDE --control $C"
#define ROUTE " --source $S --target $T"
#define SIDE_CYCLE_LINE "apply X --control $C --once"
#define PAIR "$S $T --name Q --control $C"

static bool has_base_aggregate(const Cluster *cluster)
{
    return cluster->topology.base_aggregate;
}

static bool has_postgresql(const Cluster *cluster)
{
    return *cluster_expand(cluster, "$P") != '\0';
}

static bool has_own_control(const Cluster *cluster)
{
    return cluster->topology.control_at == CONTROL;
}

static void expect(Cluster *cluster, Role role, const char *select, const char *expected)
{
    assert_rows(site_db(cluster->sites[role]), select, expected);
}

/* ---- Three sets ---- */

static void note_uncounted(Cluster *cluster)
{
    writers_finish(cluster, 0);
    cluster->uncounted = site_number(cluster->sites[SOURCE], "SELECT count(*) FROM entry");
}

static void begin_load(Cluster *cluster)
{
    cluster->is_loading = true;
    cluster->has =
        HAS_COPIES | HAS_HISTORY | HAS_SUMS | HAS_REPLICAS | (has_base_aggregate(cluster) ? HAS_TOTALS : 0);
}

static void end_load(Cluster *cluster)
{
    cluster->is_loading = false;
    cluster->shared_state->two_way = (cluster->has & HAS_REPLICAS) != 0;
}

static const TestCommand setting_up[] = {
    {.line = "init $C"},
    {.line = "register add account --source $S", .done = "ASN3254"},
    {.line = "register add entry --source $S", .flags = SETUP_ONLY},
    {.line = "register add token --source $S", .done = "ASN3254"},
    {.line = "register add parcel --source $S", .flags = SETUP_ONLY},
    {.line = "register add beacon --source $S", .flags = SETUP_ONLY},
    {.line = "register add purse --source $S --conflict $LEVEL", .flags = SETUP_ONLY},
    {.line = "register add receipt --source $S --conflict $LEVEL", .flags = SETUP_ONLY},
    {.line = "register add flag --source $S --conflict $LEVEL", .flags = SETUP_ONLY},
    {.line = "set add" IN_MAIN ROUTE " --commit-count $UNITS", .done = "DPR0401"},
    {.line = "member add account account" IN_MAIN, .done = "ASN3269"},
    {.line = "member add entry entry" IN_MAIN, .flags = SETUP_ONLY},
    {.line = "member add token token" IN_MAIN " --key *ROW", .flags = SETUP_ONLY},
    {.line = "member add parcel parcel" IN_MAIN, .flags = SETUP_ONLY},
    {.line = "member add beacon beacon" IN_MAIN, .flags = SETUP_ONLY},
    {.line = "member add account account_log" IN_MAIN " --type ccd --no-unique", .done = "ASN3269"},
    {.line = "set add Q SUMS account summed --control $C --continuous" ROUTE, .done = "DPR0401"},
    {.line = "member add beacon beacon_summed" IN_SUMS, .flags = SETUP_ONLY},
    {.line = "member add entry turnover" IN_SUMS " --type change-aggregate --columns *NONE --group-by account"
             " --calc n=count(*) --calc total=sum(amount) --calc low=min(version) --calc high=max(version)",
     .done = "ASN3269",
     .after = note_uncounted},
    {.line = "member add account totals" IN_SUMS
             " --type base-aggregate --columns *NONE --calc total=sum(balance)"
             " --calc versions=sum(version)",
     .flags = SETUP_ONLY,
     .applies = has_base_aggregate},
    {.line = "set add" IN_BOTH ROUTE, .flags = SETUP_ONLY},
    {.line = "member add purse purse" IN_BOTH " --type replica", .done = "ASN3269"},
    {.line = "member add receipt receipt" IN_BOTH " --type replica", .flags = SETUP_ONLY},
    {.line = "member add flag flag" IN_BOTH " --type replica", .flags = SETUP_ONLY},
    {.line = CYCLE_LINE, .flags = CATCHES_UP, .before = begin_load, .after = end_load},
};

/* ---- Running them ---- */

static void start_apply(Cluster *cluster)
{
    Process *apply = cluster_start(cluster, APPLY, "apply Q --control $C");
    while_running(apply, has_said(apply, "ASN1045"));
}

static void await_apply(Cluster *cluster)
{
    finish(cluster->actors[APPLY], DONE);
}

static void start_capture(Cluster *cluster)
{
    Process *capture = cluster_start(cluster, CAPTURE, "capture $S --interval 0.05s");
    while_running(capture, site_number(cluster->sites[SOURCE], "SELECT count(holder) FROM {asn}ibmsnap_appenq"
                                                               " WHERE apply_qual = '*CAPTURE'") > 0);
}

static void await_capture(Cluster *cluster)
{
    finish(cluster->actors[CAPTURE], DONE);
}

static void make_backlog(Cluster *cluster)
{
    writers_finish(cluster, 2);
    writers_allow(cluster, 1);
}

static void plant_stray(Cluster *cluster)
{
    site_sql(cluster->sites[TARGET], "INSERT INTO beacon VALUES (2, 0)");
}

/* Both sides change one row, so that the replica's change is kept. */
static void make_conflict(Cluster *cluster)
{
    Db *replica = site_db(cluster->sites[TARGET]);
    site_sql(cluster->sites[SOURCE], "UPDATE flag SET n = 1 WHERE id = 3");
    sql(replica, "{begin}; UPDATE flag SET n = 2 WHERE id = 3");
    assert_null(workload_commit(replica, true));
    cluster_do(cluster, CYCLE_LINE);
    cluster->id = site_sql(cluster->sites[SOURCE],
                           "SELECT conflict_id FROM {asn}ibmsnap_conflict_rows WHERE source_table = 'flag'");
}

static void check_retried(Cluster *cluster)
{
    expect(cluster, SOURCE, "SELECT n FROM flag WHERE id = 3", "2");
    expect(cluster, SOURCE, "SELECT count(*) FROM {asn}ibmsnap_conflict_rows WHERE source_table = 'flag'",
           "0");
}

static void check_rights(Cluster *cluster, const char *expected)
{
    Role role = SOURCE;
    while (cluster->sites[role]->db.engine->id != POSTGRESQL)
        role++;
    expect(cluster, role, "SELECT has_table_privilege('visitor', 'asn.ibmsnap_progress', 'UPDATE')",
           expected);
}

static void check_granted(Cluster *cluster)
{
    check_rights(cluster, "1");
}

static void check_revoked(Cluster *cluster)
{
    check_rights(cluster, "0");
}

static const TestCommand running[] = {
    {.line = CYCLE_LINE, .flags = CATCHES_UP, .before = make_backlog},
    {.line = "conflicts $C --retry $ID",
     .flags = NO_WRITERS | CATCHES_UP,
     .done = "DPR0711",
     .before = make_conflict,
     .after = check_retried},
    {.line = "capture $S --once", .flags = WRITES_BEFORE | MAY_CYCLE},
    {.line = "register alter account --source $S --image both", .flags = CATCHES_UP, .before = make_backlog},
    {.line = "set alter" IN_MAIN " --commit-count 3 --before DELETE~FROM~beacon~WHERE~id~=~0",
     .flags = MAY_CYCLE},
    {.line = "statement add Q MAIN DELETE~FROM~beacon~WHERE~id~<~0 --number 7 --control $C",
     .flags = MAY_CYCLE,
     .done = "DPR1207"},
    {.line = "statement remove Q MAIN 7 --control $C", .flags = MAY_CYCLE, .done = "DPR1207"},
    {.line = "set deactivate" IN_MAIN, .flags = MAY_CYCLE},
    {.line = "set activate" IN_MAIN, .flags = MAY_CYCLE | CATCHES_UP},
    {.line = REFRESH_COPIES_LINE, .before = plant_stray},
    {.line = "set refresh" IN_BOTH},
    {.line = CYCLE_LINE, .flags = CATCHES_UP},
    {.line = "member alter parcel" IN_MAIN " --where weight~>~0", .flags = CATCHES_UP},
    {.line = "verify --qual Q --control $C --table beacon --repair",
     .flags = CATCHES_UP,
     .before = plant_stray},
    {.line = "grant visitor apply --server $P", .applies = has_postgresql, .after = check_granted},
    {.line = "revoke visitor --server $P", .applies = has_postgresql, .after = check_revoked},
    {.line = "stop Q --control $C", .done = "DPR0707", .before = start_apply, .after = await_apply},
    {.line = "stop --capture $S",
     .flags = CATCHES_UP,
     .done = "ASN2563",
     .before = start_capture,
     .after = await_capture},
    {.line = "status $C", .flags = READS},
    {.line = "doctor $C", .flags = READS},
    {.line = "diff --qual Q --control $C", .flags = READS},
    {.line = "export $C", .flags = READS},
    {.line = "register list --source $S", .flags = READS},
    {.line = "set list --control $C", .flags = READS},
    {.line = "member list --control $C", .flags = READS},
    {.line = "statement list" IN_MAIN, .flags = READS},
    {.line = "subscriber list --source $S", .flags = READS},
};

/* ---- A set that is loaded by hand, and then stops at a row ---- */

static void write_script(Cluster *cluster)
{
    site_sql(cluster->sites[SOURCE],
             "CREATE TABLE note (id integer PRIMARY KEY, n integer); INSERT INTO note VALUES (1, 1), (2, 2)");
    site_sql(cluster->sites[TARGET], "CREATE TABLE note (id integer PRIMARY KEY, n integer UNIQUE)");
    if (!file_exists("side.cl"))
        append_file("side.cl",
                    cluster_expand(cluster,
                                   "ADDDPRREG note SRCSVR('$S')\nMONMSG ASN3254\n"
                                   "ADDDPRSUB X SIDE CTLSVR('$C') SRCSVR('$S') TGTSVR('$T')\nMONMSG DPR0401\n"
                                   "ADDDPRSUBM note note X SIDE CTLSVR('$C')\nMONMSG ASN3269\n"));
}

/* The second row is loaded wrongly. Only a refresh would put that right. */
static void load_by_hand(Cluster *cluster)
{
    site_sql(cluster->sites[TARGET], "INSERT INTO note VALUES (1, 1), (2, 20)");
}

static void check_side(Cluster *cluster, const char *expected)
{
    cluster_do(cluster, SIDE_CYCLE_LINE);
    expect(cluster, TARGET, "SELECT * FROM note ORDER BY id", expected);
}

static void stop_side(Cluster *cluster)
{
    check_side(cluster, "1|10;2|20;3|3");
    site_sql(cluster->sites[SOURCE], "INSERT INTO note VALUES (4, 3), (5, 5)");
    assert_int_equal(cluster_run(cluster, SIDE_CYCLE_LINE)->status, FAILED);
}

static void fix_side(Cluster *cluster)
{
    site_sql(cluster->sites[SOURCE], "DELETE FROM note WHERE id = 2");
    check_side(cluster, "1|10;3|3;5|5");
    site_sql(cluster->sites[TARGET], "DELETE FROM note WHERE id = 3");
    cluster->id = site_sql(cluster->sites[TARGET], "SELECT skip_id FROM {asn}ibmsnap_skipped");
}

static void check_side_retried(Cluster *cluster)
{
    check_side(cluster, "1|10;4|3;5|5");
    expect(cluster, TARGET, "SELECT count(*) FROM {asn}ibmsnap_skipped", "0");
}

static void drop_notes(Cluster *cluster)
{
    site_sql(cluster->sites[SOURCE], "DROP TABLE note");
    site_sql(cluster->sites[TARGET], "DROP TABLE note");
}

static const TestCommand fixing[] = {
    {.line = "run side.cl", .before = write_script},
    {.line = "load begin" IN_SIDE, .after = load_by_hand},
    {.line = "sql $S "
             "BEGIN;UPDATE~note~SET~n~=~10~WHERE~id~=~1;DELETE~FROM~note~WHERE~id~=~3;INSERT~INTO~note~"
             "VALUES~(3,3);COMMIT"},
    {.line = "load end" IN_SIDE, .done = "DPR0415"},
    {.line = "set skip" IN_SIDE, .done = "DPR0710", .before = stop_side},
    {.line = "conflicts $C --retry $ID", .done = "DPR0711", .before = fix_side, .after = check_side_retried},
    {.line = "subscriber remove X SIDE --source $S", .done = "DPR0723"},
    {.line = "set remove" IN_SIDE " --members", .flags = KILL_ONLY, .done = "ASN3266"},
    {.line = "register remove note --source $S", .flags = CATCHES_UP, .done = "ASN3253", .after = drop_notes},
};

/* ---- Taking the sets away ---- */

static void forget_history(Cluster *cluster)
{
    cluster->has &= ~(unsigned)HAS_HISTORY;
}

static void forget_replicas(Cluster *cluster)
{
    writers_finish(cluster, 0);
    cluster->shared_state->two_way = false;
    cluster_do(cluster, CYCLE_LINE);
    check_exact(cluster);
    cluster->has &= ~(unsigned)HAS_REPLICAS;
}

static void forget_all(Cluster *cluster)
{
    cluster->has = 0;
    cluster->versions = 0;
}

static void drop_copies(Cluster *cluster)
{
    forget_all(cluster);
    workload_drop(site_db(cluster->sites[TARGET]));
    workload_create_diary(site_db(cluster->sites[TARGET]));
}

static void start_afresh(Cluster *cluster)
{
    writers_finish(cluster, 0);
    drop_copies(cluster);
    workload_drop(site_db(cluster->sites[SOURCE]));
    workload_create(site_db(cluster->sites[SOURCE]));
    writers_finish(cluster, 3);
}

static const TestCommand removing[] = {
    {.line = "member remove account_log" IN_MAIN " --drop-target",
     .flags = KILL_ONLY | CATCHES_UP,
     .done = "DPR0404",
     .before = forget_history},
    {.line = "conflicts $C --dismiss all", .before = forget_replicas},
    {.line = "set remove" IN_BOTH " --members --drop-targets --unregister",
     .flags = KILL_ONLY | CATCHES_UP,
     .done = "ASN3266"},
    {.line = "set remove" IN_SUMS " --members --drop-targets",
     .flags = KILL_ONLY,
     .done = "ASN3266",
     .before = forget_all},
    {.line = "set remove" IN_MAIN " --members --drop-targets", .flags = KILL_ONLY, .done = "ASN3266"},
    {.line = "register remove account --source $S", .done = "ASN3253"},
    {.line = "register remove entry --source $S", .flags = SETUP_ONLY},
    {.line = "register remove token --source $S", .flags = SETUP_ONLY},
    {.line = "register remove parcel --source $S", .flags = SETUP_ONLY},
    {.line = "register remove beacon --source $S", .flags = SETUP_ONLY},
    {.line = "register remove purse --source $S", .flags = SETUP_ONLY},
    {.line = "register remove receipt --source $S", .flags = SETUP_ONLY},
    {.line = "register remove flag --source $S", .flags = SETUP_ONLY},
    {.line = "uninit $S"},
    {.line = "uninit $T", .flags = SETUP_ONLY, .after = start_afresh},
    {.line = "uninit $C", .flags = SETUP_ONLY, .applies = has_own_control},
};

/* ---- The everyday commands ---- */

#define LEDGER " account entry token parcel beacon turn"

static void begin_copy(Cluster *cluster)
{
    cluster->is_loading = true;
    cluster->has = HAS_COPIES;
}

static void write_at_target(Cluster *cluster)
{
    Db *db = site_db(cluster->sites[TARGET]);
    assert_null(workload_transfer(db, &cluster->rng, 1, true));
    assert_null(workload_commit(db, false));
}

static void begin_two_way(Cluster *cluster)
{
    drop_copies(cluster);
    cluster->is_loading = true;
    cluster->has = HAS_REPLICAS;
}

static const TestCommand everyday[] = {
    {.line = "copy $S $T" LEDGER, .done = "DPR0204", .before = begin_copy, .after = end_load},
    {.line = "copy $S $T" LEDGER " --replace", .flags = WRITES_BEFORE | EXACT, .after = drop_copies},
    {.line = "replicate " PAIR LEDGER " --once",
     .flags = CATCHES_UP,
     .before = begin_copy,
     .after = end_load},
    {.line = "unreplicate " PAIR, .flags = KILL_ONLY | WRITES_BEFORE | EXACT, .done = "ASN3266 ASN4512"},
    {.line = "replicate " PAIR LEDGER " --once --replace", .flags = CATCHES_UP},
    {.line = "cutover " PAIR " --rest 0.01s --reverse --once", .flags = KILL_ONLY | WRITES_BEFORE | EXACT},
    {.line = "unreplicate $T $S --control $C",
     .flags = KILL_ONLY | NO_WRITERS | EXACT,
     .done = "ASN3266 ASN4512",
     .before = write_at_target},
    {.line = "unfence $S", .flags = NO_WRITERS | EXACT},
    {.line = "replicate " PAIR " purse receipt flag --two-way --once",
     .flags = CATCHES_UP,
     .before = begin_two_way,
     .after = end_load},
    {.line = "unreplicate " PAIR " --discard",
     .flags = KILL_ONLY,
     .done = "ASN3266 ASN4512",
     .before = forget_replicas,
     .after = start_afresh},
};

const CommandGroup command_groups[] = {{setting_up, LENGTH(setting_up)},
                                       {running, LENGTH(running)},
                                       {fixing, LENGTH(fixing)},
                                       {removing, LENGTH(removing)},
                                       {everyday, LENGTH(everyday)}};
const size_t command_group_count = LENGTH(command_groups);

void commands_deploy(Cluster *cluster)
{
    for (const TestCommand *test_command = setting_up; test_command < setting_up + LENGTH(setting_up);
         test_command++) {
        if (test_command->applies && !test_command->applies(cluster))
            continue;
        if (test_command->before)
            test_command->before(cluster);
        writers_allow(cluster, cluster->is_loading ? 10 : 0);
        cluster_do(cluster, test_command->line);
        if (test_command->after)
            test_command->after(cluster);
    }
}
