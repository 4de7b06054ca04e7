#include "tests/chaos/drills.h"

#include "tests/chaos/oracle.h"
#include "tests/chaos/workload.h"

#define IN_MAIN " Q MAIN --control $C"
#define IN_SUMS " Q SUMS --control $C"
#define IN_BOTH " Q BOTH --control $C"
#define IN_SIDE " X SIDE --control $C"
#define ROUTE " --source $S --target $T"
#define SIDE_CYCLE_LINE "apply X --control $C --once"
#define PAIR "$S $T --name Q --control $C"

static bool has_base_aggregate(const Rig *rig)
{
    return rig->layout.base_aggregate;
}

static bool has_postgresql(const Rig *rig)
{
    return *rig_expand(rig, "$P") != '\0';
}

static bool has_own_control(const Rig *rig)
{
    return rig->layout.control_at == CONTROL;
}

static void expect(Rig *rig, Role role, const char *select, const char *expected)
{
    assert_rows(site_db(rig->sites[role]), select, expected);
}

/* ---- Three sets ---- */

static void note_uncounted(Rig *rig)
{
    writers_finish(rig, 0);
    rig->uncounted = site_number(rig->sites[SOURCE], "SELECT count(*) FROM entry");
}

static void begin_load(Rig *rig)
{
    rig->is_loading = true;
    rig->has =
        HAS_COPIES | HAS_HISTORY | HAS_SUMS | HAS_REPLICAS | (has_base_aggregate(rig) ? HAS_TOTALS : 0);
}

static void end_load(Rig *rig)
{
    rig->is_loading = false;
    rig->board->two_way = (rig->has & HAS_REPLICAS) != 0;
}

static const Drill setting_up[] = {
    {.line = "init $C"},
    {.line = "register add account --source $S", .done = "ASN3254"},
    {.line = "register add entry --source $S", .flags = PLAIN},
    {.line = "register add token --source $S", .done = "ASN3254"},
    {.line = "register add parcel --source $S", .flags = PLAIN},
    {.line = "register add beacon --source $S", .flags = PLAIN},
    {.line = "register add purse --source $S --conflict $LEVEL", .flags = PLAIN},
    {.line = "register add receipt --source $S --conflict $LEVEL", .flags = PLAIN},
    {.line = "register add flag --source $S --conflict $LEVEL", .flags = PLAIN},
    {.line = "set add" IN_MAIN ROUTE " --commit-count $UNITS", .done = "DPR0401"},
    {.line = "member add account account" IN_MAIN, .done = "ASN3269"},
    {.line = "member add entry entry" IN_MAIN, .flags = PLAIN},
    {.line = "member add token token" IN_MAIN " --key *ROW", .flags = PLAIN},
    {.line = "member add parcel parcel" IN_MAIN, .flags = PLAIN},
    {.line = "member add beacon beacon" IN_MAIN, .flags = PLAIN},
    {.line = "member add account account_log" IN_MAIN " --type ccd --no-unique", .done = "ASN3269"},
    {.line = "set add Q SUMS account summed --control $C --continuous" ROUTE, .done = "DPR0401"},
    {.line = "member add beacon beacon_summed" IN_SUMS, .flags = PLAIN},
    {.line = "member add entry turnover" IN_SUMS " --type change-aggregate --columns *NONE --group-by account"
             " --calc n=count(*) --calc total=sum(amount) --calc low=min(version) --calc high=max(version)",
     .done = "ASN3269",
     .after = note_uncounted},
    {.line = "member add account totals" IN_SUMS
             " --type base-aggregate --columns *NONE --calc total=sum(balance)"
             " --calc versions=sum(version)",
     .flags = PLAIN,
     .applies = has_base_aggregate},
    {.line = "set add" IN_BOTH ROUTE, .flags = PLAIN},
    {.line = "member add purse purse" IN_BOTH " --type replica", .done = "ASN3269"},
    {.line = "member add receipt receipt" IN_BOTH " --type replica", .flags = PLAIN},
    {.line = "member add flag flag" IN_BOTH " --type replica", .flags = PLAIN},
    {.line = CYCLE_LINE, .flags = SETTLES, .before = begin_load, .after = end_load},
};

/* ---- Running them ---- */

static void start_apply(Rig *rig)
{
    Process *apply = rig_start(rig, APPLY, "apply Q --control $C");
    while_running(apply, has_said(apply, "ASN1045"));
}

static void await_apply(Rig *rig)
{
    finish(rig->actors[APPLY], DONE);
}

static void start_capture(Rig *rig)
{
    Process *capture = rig_start(rig, CAPTURE, "capture $S --interval 0.05s");
    while_running(capture, site_number(rig->sites[SOURCE], "SELECT count(holder) FROM {asn}ibmsnap_appenq"
                                                           " WHERE apply_qual = '*CAPTURE'") > 0);
}

static void await_capture(Rig *rig)
{
    finish(rig->actors[CAPTURE], DONE);
}

static void make_backlog(Rig *rig)
{
    writers_finish(rig, 2);
    writers_allow(rig, 1);
}

static void plant_stray(Rig *rig)
{
    site_sql(rig->sites[TARGET], "INSERT INTO beacon VALUES (2, 0)");
}

/* Both sides change one row, so that the replica's change is kept. */
static void make_conflict(Rig *rig)
{
    Db *replica = site_db(rig->sites[TARGET]);
    site_sql(rig->sites[SOURCE], "UPDATE flag SET n = 1 WHERE id = 3");
    sql(replica, "{begin}; UPDATE flag SET n = 2 WHERE id = 3");
    assert_null(workload_commit(replica, true));
    rig_do(rig, CYCLE_LINE);
    rig->id = site_sql(rig->sites[SOURCE],
                       "SELECT conflict_id FROM {asn}ibmsnap_conflict_rows WHERE source_table = 'flag'");
}

static void check_retried(Rig *rig)
{
    expect(rig, SOURCE, "SELECT n FROM flag WHERE id = 3", "2");
    expect(rig, SOURCE, "SELECT count(*) FROM {asn}ibmsnap_conflict_rows WHERE source_table = 'flag'", "0");
}

static void check_rights(Rig *rig, const char *expected)
{
    Role role = SOURCE;
    while (rig->sites[role]->db.engine->id != POSTGRESQL)
        role++;
    expect(rig, role, "SELECT has_table_privilege('visitor', 'asn.ibmsnap_progress', 'UPDATE')", expected);
}

static void check_granted(Rig *rig)
{
    check_rights(rig, "1");
}

static void check_revoked(Rig *rig)
{
    check_rights(rig, "0");
}

static const Drill running[] = {
    {.line = CYCLE_LINE, .flags = SETTLES, .before = make_backlog},
    {.line = "conflicts $C --retry $ID",
     .flags = SILENT | SETTLES,
     .done = "DPR0711",
     .before = make_conflict,
     .after = check_retried},
    {.line = "capture $S --once", .flags = AT_REST | MAY_CYCLE},
    {.line = "register alter account --source $S --image both", .flags = SETTLES, .before = make_backlog},
    {.line = "set alter" IN_MAIN " --commit-count 3 --before DELETE~FROM~beacon~WHERE~id~=~0",
     .flags = MAY_CYCLE},
    {.line = "statement add Q MAIN DELETE~FROM~beacon~WHERE~id~<~0 --number 7 --control $C",
     .flags = MAY_CYCLE,
     .done = "DPR1207"},
    {.line = "statement remove Q MAIN 7 --control $C", .flags = MAY_CYCLE, .done = "DPR1207"},
    {.line = "set deactivate" IN_MAIN, .flags = MAY_CYCLE},
    {.line = "set activate" IN_MAIN, .flags = MAY_CYCLE | SETTLES},
    {.line = REFRESH_COPIES_LINE, .before = plant_stray},
    {.line = "set refresh" IN_BOTH},
    {.line = CYCLE_LINE, .flags = SETTLES},
    {.line = "member alter parcel" IN_MAIN " --where weight~>~0", .flags = SETTLES},
    {.line = "verify --qual Q --control $C --table beacon --repair", .flags = SETTLES, .before = plant_stray},
    {.line = "grant visitor apply --server $P", .applies = has_postgresql, .after = check_granted},
    {.line = "revoke visitor --server $P", .applies = has_postgresql, .after = check_revoked},
    {.line = "stop Q --control $C", .done = "DPR0707", .before = start_apply, .after = await_apply},
    {.line = "stop --capture $S",
     .flags = SETTLES,
     .done = "ASN2563",
     .before = start_capture,
     .after = await_capture},
    {.line = "status $C", .flags = READS},
    {.line = "doctor $C", .flags = READS},
    {.line = "export $C", .flags = READS},
    {.line = "register list --source $S", .flags = READS},
    {.line = "set list --control $C", .flags = READS},
    {.line = "member list --control $C", .flags = READS},
    {.line = "statement list" IN_MAIN, .flags = READS},
    {.line = "subscriber list --source $S", .flags = READS},
};

/* ---- A set that is loaded by hand, and then stops at a row ---- */

static void write_script(Rig *rig)
{
    site_sql(rig->sites[SOURCE],
             "CREATE TABLE note (id integer PRIMARY KEY, n integer); INSERT INTO note VALUES (1, 1), (2, 2)");
    site_sql(rig->sites[TARGET], "CREATE TABLE note (id integer PRIMARY KEY, n integer UNIQUE)");
    if (!file_exists("side.cl"))
        append_file("side.cl",
                    rig_expand(rig,
                               "ADDDPRREG note SRCSVR('$S')\nMONMSG ASN3254\n"
                               "ADDDPRSUB X SIDE CTLSVR('$C') SRCSVR('$S') TGTSVR('$T')\nMONMSG DPR0401\n"
                               "ADDDPRSUBM note note X SIDE CTLSVR('$C')\nMONMSG ASN3269\n"));
}

/* The second row is loaded wrongly. Only a refresh would put that right. */
static void load_by_hand(Rig *rig)
{
    site_sql(rig->sites[TARGET], "INSERT INTO note VALUES (1, 1), (2, 20)");
}

static void check_side(Rig *rig, const char *expected)
{
    rig_do(rig, SIDE_CYCLE_LINE);
    expect(rig, TARGET, "SELECT * FROM note ORDER BY id", expected);
}

static void stop_side(Rig *rig)
{
    check_side(rig, "1|10;2|20;3|3");
    site_sql(rig->sites[SOURCE], "INSERT INTO note VALUES (4, 3), (5, 5)");
    assert_int_equal(rig_run(rig, SIDE_CYCLE_LINE)->status, FAILED);
}

static void mend_side(Rig *rig)
{
    site_sql(rig->sites[SOURCE], "DELETE FROM note WHERE id = 2");
    check_side(rig, "1|10;3|3;5|5");
    site_sql(rig->sites[TARGET], "DELETE FROM note WHERE id = 3");
    rig->id = site_sql(rig->sites[TARGET], "SELECT skip_id FROM {asn}ibmsnap_skipped");
}

static void check_side_retried(Rig *rig)
{
    check_side(rig, "1|10;4|3;5|5");
    expect(rig, TARGET, "SELECT count(*) FROM {asn}ibmsnap_skipped", "0");
}

static void drop_notes(Rig *rig)
{
    site_sql(rig->sites[SOURCE], "DROP TABLE note");
    site_sql(rig->sites[TARGET], "DROP TABLE note");
}

static const Drill mending[] = {
    {.line = "run side.cl", .before = write_script},
    {.line = "load begin" IN_SIDE, .after = load_by_hand},
    {.line = "sql $S "
             "BEGIN;UPDATE~note~SET~n~=~10~WHERE~id~=~1;DELETE~FROM~note~WHERE~id~=~3;INSERT~INTO~note~"
             "VALUES~(3,3);COMMIT"},
    {.line = "load end" IN_SIDE, .done = "DPR0415"},
    {.line = "set skip" IN_SIDE, .done = "DPR0710", .before = stop_side},
    {.line = "conflicts $C --retry $ID", .done = "DPR0711", .before = mend_side, .after = check_side_retried},
    {.line = "subscriber remove X SIDE --source $S", .done = "DPR0723"},
    {.line = "set remove" IN_SIDE " --members", .flags = UNCUT, .done = "ASN3266"},
    {.line = "register remove note --source $S", .flags = SETTLES, .done = "ASN3253", .after = drop_notes},
};

/* ---- Taking the sets away ---- */

static void forget_history(Rig *rig)
{
    rig->has &= ~(unsigned)HAS_HISTORY;
}

static void forget_replicas(Rig *rig)
{
    writers_finish(rig, 0);
    rig->board->two_way = false;
    rig_do(rig, CYCLE_LINE);
    check_exact(rig);
    rig->has &= ~(unsigned)HAS_REPLICAS;
}

static void forget_all(Rig *rig)
{
    rig->has = 0;
    rig->versions = 0;
}

static void drop_copies(Rig *rig)
{
    forget_all(rig);
    workload_drop(site_db(rig->sites[TARGET]));
    workload_create_diary(site_db(rig->sites[TARGET]));
}

static void start_afresh(Rig *rig)
{
    writers_finish(rig, 0);
    drop_copies(rig);
    workload_drop(site_db(rig->sites[SOURCE]));
    workload_create(site_db(rig->sites[SOURCE]));
    writers_finish(rig, 3);
}

static const Drill removing[] = {
    {.line = "member remove account_log" IN_MAIN " --drop-target",
     .flags = UNCUT | SETTLES,
     .done = "DPR0404",
     .before = forget_history},
    {.line = "conflicts $C --dismiss all", .before = forget_replicas},
    {.line = "set remove" IN_BOTH " --members --drop-targets --unregister",
     .flags = UNCUT | SETTLES,
     .done = "ASN3266"},
    {.line = "set remove" IN_SUMS " --members --drop-targets",
     .flags = UNCUT,
     .done = "ASN3266",
     .before = forget_all},
    {.line = "set remove" IN_MAIN " --members --drop-targets", .flags = UNCUT, .done = "ASN3266"},
    {.line = "register remove account --source $S", .done = "ASN3253"},
    {.line = "register remove entry --source $S", .flags = PLAIN},
    {.line = "register remove token --source $S", .flags = PLAIN},
    {.line = "register remove parcel --source $S", .flags = PLAIN},
    {.line = "register remove beacon --source $S", .flags = PLAIN},
    {.line = "register remove purse --source $S", .flags = PLAIN},
    {.line = "register remove receipt --source $S", .flags = PLAIN},
    {.line = "register remove flag --source $S", .flags = PLAIN},
    {.line = "uninit $S"},
    {.line = "uninit $T", .flags = PLAIN, .after = start_afresh},
    {.line = "uninit $C", .flags = PLAIN, .applies = has_own_control},
};

/* ---- The everyday commands ---- */

#define LEDGER " account entry token parcel beacon turn"

static void begin_copy(Rig *rig)
{
    rig->is_loading = true;
    rig->has = HAS_COPIES;
}

static void write_at_target(Rig *rig)
{
    Db *db = site_db(rig->sites[TARGET]);
    assert_null(workload_transfer(db, &rig->dice, 1, true));
    assert_null(workload_commit(db, false));
}

static void begin_two_way(Rig *rig)
{
    drop_copies(rig);
    rig->is_loading = true;
    rig->has = HAS_REPLICAS;
}

static const Drill everyday[] = {
    {.line = "copy $S $T" LEDGER, .done = "DPR0204", .before = begin_copy, .after = end_load},
    {.line = "copy $S $T" LEDGER " --replace", .flags = AT_REST | EXACT, .after = drop_copies},
    {.line = "replicate " PAIR LEDGER " --once", .flags = SETTLES, .before = begin_copy, .after = end_load},
    {.line = "unreplicate " PAIR, .flags = UNCUT | AT_REST | EXACT, .done = "ASN3266 ASN4512"},
    {.line = "replicate " PAIR LEDGER " --once --replace", .flags = SETTLES},
    {.line = "cutover " PAIR " --rest 0.01s --reverse --once", .flags = UNCUT | AT_REST | EXACT},
    {.line = "unreplicate $T $S --control $C",
     .flags = UNCUT | SILENT | EXACT,
     .done = "ASN3266 ASN4512",
     .before = write_at_target},
    {.line = "unfence $S", .flags = SILENT | EXACT},
    {.line = "replicate " PAIR " purse receipt flag --two-way --once",
     .flags = SETTLES,
     .before = begin_two_way,
     .after = end_load},
    {.line = "unreplicate " PAIR " --discard",
     .flags = UNCUT,
     .done = "ASN3266 ASN4512",
     .before = forget_replicas,
     .after = start_afresh},
};

const Course courses[] = {{setting_up, LENGTH(setting_up)},
                          {running, LENGTH(running)},
                          {mending, LENGTH(mending)},
                          {removing, LENGTH(removing)},
                          {everyday, LENGTH(everyday)}};
const size_t course_count = LENGTH(courses);

void drills_deploy(Rig *rig)
{
    for (const Drill *drill = setting_up; drill < setting_up + LENGTH(setting_up); drill++) {
        if (drill->applies && !drill->applies(rig))
            continue;
        if (drill->before)
            drill->before(rig);
        writers_allow(rig, rig->is_loading ? 10 : 0);
        rig_do(rig, drill->line);
        if (drill->after)
            drill->after(rig);
    }
}
