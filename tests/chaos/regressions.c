#include "tests/chaos/regressions.h"

#include "tests/chaos/commands.h"

/* Kills the command after that commit, and runs it again. False where it has fewer commits. */
static bool run_twice(Cluster *cluster, const char *line, int commit)
{
    breakpoint_set(cluster, COMMAND, STEP_COMMITTED, commit);
    Process *command = cluster_start(cluster, COMMAND, line);
    eventually(breakpoint_is_hit(cluster, COMMAND) || has_ended(command));
    if (!breakpoint_clear(cluster, COMMAND)) {
        assert_true(commit > 1 && has_succeeded(command));
        return false;
    }
    kill_process(&command);
    cluster_run(cluster, line);
    return true;
}

void capture_outlasts_a_full_disk(Cluster *cluster)
{
    Site *source = cluster->sites[SOURCE];
    const char *head = "SELECT max(synchpoint) FROM {asn}ibmsnap_pass";
    cluster_do(cluster, "register add beacon --source $S");
    const long long before = site_number(source, head);
    Process *capture = cluster_start(cluster, CAPTURE, "capture $S --interval 0.02s");
    while_running(capture, has_said(capture, "DPR0309"));
    disk_fill(source->folder, NO_WRITES);
    site_sql(source, "UPDATE beacon SET n = 1");
    while_running(capture, has_said(capture, "disk is full"));
    disk_free();
    while_running(capture, site_number(source, head) > before);
}

void a_member_that_is_there_already_gets_all_later_changes(Cluster *cluster)
{
    const char *audit = " --type ccd --no-unique --no-complete --control $C";
    const char *first = "set add Q MAIN beacon first_audit --source $S --target $T";
    cluster_do(cluster, "register add beacon --source $S");
    for (int commit = 1, more = 1; more; commit++) {
        more = run_twice(cluster, text("%s%s", first, audit), commit);
        site_sql(cluster->sites[SOURCE], "UPDATE beacon SET n = 1");
        more |= run_twice(cluster, text("member add beacon second_audit Q MAIN%s", audit), commit);
        site_sql(cluster->sites[SOURCE], "UPDATE beacon SET n = 2");
        cluster_do(cluster, CYCLE_LINE);
        assert_rows(site_db(cluster->sites[TARGET]), "SELECT n FROM first_audit ORDER BY n", "1;2");
        assert_rows(site_db(cluster->sites[TARGET]), "SELECT n FROM second_audit", "2");
        cluster_do(cluster, "set remove Q MAIN --control $C --members --drop-targets");
    }
}

static const char *all_objects(Cluster *cluster)
{
    const char *all = "";
    for (Role role = 0; role < ROLES; role++)
        all = text("%s%s", all, objects(site_db(cluster->sites[role])));
    return all;
}

void a_second_unreplicate_leaves_nothing(Cluster *cluster)
{
    cluster_do(cluster, "copy $S $T beacon");
    const char *before = all_objects(cluster);
    for (int commit = 1, more = 1; more; commit++) {
        cluster_do(cluster, "replicate $S $T beacon --control $C --once --no-load");
        more = run_twice(cluster, "unreplicate $S $T --control $C --discard", commit);
        assert_unchanged(before, all_objects(cluster));
    }
}

/* MariaDB can drop a table only after the commit. */
void a_second_removal_leaves_nothing(Cluster *cluster)
{
    cluster_do(cluster, "init $S");
    const char *before = all_objects(cluster);
    for (int commit = 1, more = 1; more; commit++) {
        cluster_do(cluster, "register add beacon --source $S");
        more = run_twice(cluster, "register remove beacon --source $S", commit);
        assert_unchanged(before, all_objects(cluster));
    }
}
