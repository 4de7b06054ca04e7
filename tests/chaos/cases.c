#include "tests/chaos/cases.h"

#include "tests/chaos/drills.h"

/* Kills the command after that commit, and runs it again. False where it has fewer commits. */
static bool run_twice(Rig *rig, const char *line, int commit)
{
    trap_set(rig, COMMAND, STEP_COMMITTED, commit);
    Process *command = rig_start(rig, COMMAND, line);
    eventually(trap_has_sprung(rig, COMMAND) || has_ended(command));
    if (!trap_clear(rig, COMMAND)) {
        assert_true(commit > 1 && has_succeeded(command));
        return false;
    }
    kill_process(&command);
    rig_run(rig, line);
    return true;
}

void capture_outlasts_a_full_disk(Rig *rig)
{
    Site *source = rig->sites[SOURCE];
    const char *head = "SELECT max(synchpoint) FROM {asn}ibmsnap_pass";
    rig_do(rig, "register add beacon --source $S");
    const long long before = site_number(source, head);
    Process *capture = rig_start(rig, CAPTURE, "capture $S --interval 0.02s");
    while_running(capture, has_said(capture, "DPR0309"));
    disk_fill(source->folder, NO_WRITES);
    site_sql(source, "UPDATE beacon SET n = 1");
    while_running(capture, has_said(capture, "disk is full"));
    disk_free();
    while_running(capture, site_number(source, head) > before);
}

void a_member_that_is_there_already_gets_all_later_changes(Rig *rig)
{
    const char *audit = " --type ccd --no-unique --no-complete --control $C";
    const char *first = "set add Q MAIN beacon first_audit --source $S --target $T";
    rig_do(rig, "register add beacon --source $S");
    for (int commit = 1, more = 1; more; commit++) {
        more = run_twice(rig, text("%s%s", first, audit), commit);
        site_sql(rig->sites[SOURCE], "UPDATE beacon SET n = 1");
        more |= run_twice(rig, text("member add beacon second_audit Q MAIN%s", audit), commit);
        site_sql(rig->sites[SOURCE], "UPDATE beacon SET n = 2");
        rig_do(rig, CYCLE_LINE);
        assert_rows(site_db(rig->sites[TARGET]), "SELECT n FROM first_audit ORDER BY n", "1;2");
        assert_rows(site_db(rig->sites[TARGET]), "SELECT n FROM second_audit", "2");
        rig_do(rig, "set remove Q MAIN --control $C --members --drop-targets");
    }
}

static const char *all_objects(Rig *rig)
{
    const char *all = "";
    for (Role role = 0; role < ROLES; role++)
        all = text("%s%s", all, objects(site_db(rig->sites[role])));
    return all;
}

void a_second_unreplicate_leaves_nothing(Rig *rig)
{
    rig_do(rig, "copy $S $T beacon");
    const char *before = all_objects(rig);
    for (int commit = 1, more = 1; more; commit++) {
        rig_do(rig, "replicate $S $T beacon --control $C --once --no-load");
        more = run_twice(rig, "unreplicate $S $T --control $C --discard", commit);
        assert_unchanged(before, all_objects(rig));
    }
}

/* MariaDB can drop a table only after the commit. */
void a_second_removal_leaves_nothing(Rig *rig)
{
    rig_do(rig, "init $S");
    const char *before = all_objects(rig);
    for (int commit = 1, more = 1; more; commit++) {
        rig_do(rig, "register add beacon --source $S");
        more = run_twice(rig, "register remove beacon --source $S", commit);
        assert_unchanged(before, all_objects(rig));
    }
}
