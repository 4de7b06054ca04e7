#include "tests/chaos/tour.h"

#include "tests/chaos/drills.h"
#include "tests/chaos/oracle.h"
#include "tests/chaos/tally.h"

#include <string.h>

enum {
    MOST_DRILLS = 128,
    /* A prime above any number of steps, so that its multiples reach each step once, in a scattered order. */
    SCATTER = 100003
};

/* What a drill did in the lap without faults. */
typedef struct {
    int steps;
    int commits;
    const char *outcome;
    long long refreshes;
} Record;

typedef struct {
    StepKind kind;
    int number; /* 0 for none */
} Stop;

/* The first depends, at a master, on whether its replica has sent anything yet. */
static const char *const definitions[] = {
    "SELECT set_name FROM {asn}ibmsnap_progress ORDER BY 1",
    "SELECT source_table, before_img_prefix, conflict_level FROM {asn}ibmsnap_register WHERE global_record = "
    "'N' ORDER BY 1",
    "SELECT set_name, target_table FROM {asn}ibmsnap_pruncntl ORDER BY 1, 2",
    "SELECT set_name FROM {asn}ibmsnap_prune_set ORDER BY 1",

    "SELECT set_name, whos_on_first, activate, commit_count, aux_stmts FROM {asn}ibmsnap_subs_set ORDER BY "
    "1, 2",
    "SELECT set_name, whos_on_first, target_table, predicates FROM {asn}ibmsnap_subs_membr ORDER BY 1, 2, 3",
    "SELECT set_name, count(*) FROM {asn}ibmsnap_subs_cols GROUP BY set_name ORDER BY 1",
    "SELECT set_name, stmt_number, sql_stmt FROM {asn}ibmsnap_subs_stmts ORDER BY 1, 2",
};

/* A fence's message has the time of its cutover, which differs from lap to lap. */
static const char *without_cutover_times(char *outcome)
{
    const size_t time_size = strlen("2000-01-01 00:00:00");
    for (char *at = outcome; (at = strstr(at, "DPR0823")) && (at = strstr(at, "+00:00"));)
        memset(at - time_size, '-', time_size);
    return outcome;
}

/* All objects of the three databases, and the control rows that define something. Tables may be missing. */
static const char *describe_outcome(Rig *rig)
{
    Builder *outcome = builder_open();
    for (Role role = 0; role < ROLES; role++) {
        if (role == CONTROL && rig->layout.control_at != CONTROL)
            continue;
        Db *db = site_db(rig->sites[role]);
        fprintf(outcome->out, "objects of the %s;%s", role_name(role), objects(db));
        for (size_t i = role == SOURCE && (rig->has & HAS_REPLICAS) ? 1 : 0; i < LENGTH(definitions); i++) {
            const char *rows = NULL;
            if (!try_query(db, definitions[i], &rows))
                fprintf(outcome->out, "%.24s of the %s: %s;", strstr(definitions[i], "ibmsnap_"),
                        role_name(role), rows);
        }
    }
    return without_cutover_times(builder_close(outcome));
}

static void settle(Rig *rig)
{
    writers_finish(rig, 0);
    rig_do(rig, CYCLE_LINE);
    check_exact(rig);
}

/* False where the command got to its end before the step. */
static bool interrupt(Rig *rig, const char *line, Stop stop, bool may_cut, const char *name)
{
    trap_set(rig, COMMAND, stop.kind, stop.number);
    Process *command = rig_start(rig, COMMAND, line);
    eventually(trap_has_sprung(rig, COMMAND) || has_ended(command));
    if (!trap_clear(rig, COMMAND))
        return false;
    int hits = 0;
    const bool cuts = roll(&rig->dice, 3) == 0 && may_cut;
    for (Role role = 0; cuts && role < ROLES; role++) {
        if (rig->sites[role]->proxy) {
            proxy_cut(rig->sites[role]->proxy, CUT_RESET, 0);
            hits += proxy_hits(rig->sites[role]->proxy);
        }
    }
    tell(hits > 0 ? "  cut off" : "  killed");
    send_signal(command, hits > 0 ? SIGCONT : SIGKILL);
    eventually(has_ended(command));
    tally_add("stop", name, 1);
    return true;
}

/* ---- Tours ---- */

static Stop choose_stop(const Rig *rig, const Record *record, int lap)
{
    const bool at_commit = lap < record->commits;
    const long long turn = at_commit ? lap : lap - record->commits;
    const int count = at_commit ? record->commits : record->steps;
    return (Stop){at_commit ? STEP_COMMITTED : STEP_ANY,
                  turn < count ? 1 + (int)((rig->seed + turn) * SCATTER % count) : 0};
}

/* The words before the first that names something. */
static const char *name_of(const Drill *drill)
{
    const char *line = drill->line;
    size_t size = strcspn(line, " ");
    for (const char *const *noun =
             WORDS("register ", "set ", "member ", "statement ", "load ", "subscriber ");
         *noun; noun++)
        if (strncmp(line, *noun, strlen(*noun)) == 0)
            size += 1 + strcspn(line + size + 1, " ");
    return text("%.*s", (int)size, line);
}

static bool says_done(const Drill *drill, const Process *process)
{
    char *ids = text("%s", drill->done ? drill->done : "");
    for (const char *id = NULL; (id = strsep(&ids, " ")) && *id;)
        if (process->status == FAILED && strstr(process->err, id))
            return true;
    return false;
}

static void run_interrupted(Rig *rig, const Drill *drill, Stop stop)
{
    if (interrupt(rig, drill->line, stop, !(drill->flags & UNCUT), name_of(drill))) {
        writers_finish(rig, drill->flags & (AT_REST | SILENT) ? 0 : 1);
        if (drill->flags & MAY_CYCLE)
            rig_do(rig, CYCLE_LINE);
        check_consistent(rig);
        rig_run(rig, drill->line);
    }
    const Process *last = rig->actors[COMMAND];
    if (!has_succeeded(last) && !says_done(drill, last))
        give_up("dpr %s neither finished the work nor said that it was done", drill->line);
}

static void run_reader(Rig *rig, const Drill *drill)
{
    const char *before[ROLES];
    writers_finish(rig, 0);
    for (Role role = 0; role < ROLES; role++)
        before[role] = fingerprint(site_db(rig->sites[role]));
    const int status = rig_run(rig, drill->line)->status;
    assert_true(status == DONE || status == FOUND);
    for (Role role = 0; role < ROLES; role++)
        assert_unchanged(before[role], fingerprint(site_db(rig->sites[role])));
}

static void run_clean(Rig *rig, const Drill *drill, Record *record)
{
    const Trap *trap = &rig->board->traps[COMMAND];
    rig_do(rig, drill->line);
    record->steps = trap->passed[STEP_ANY];
    record->commits = trap->passed[STEP_COMMITTED];
    if (record->commits == 0)
        give_up("dpr %s has committed nothing, so it is no drill", drill->line);
    record->outcome = describe_outcome(rig);
}

static void let_writers_go(Rig *rig, const Drill *drill)
{
    if (drill->flags & (AT_REST | SILENT))
        writers_finish(rig, drill->flags & SILENT ? 0 : 2);
    else if (!(drill->flags & PLAIN))
        writers_allow(rig, 1);
}

/* A refresh is recorded after its commit, so an interrupted lap may show fewer of them, but never more. */
static void check_afterwards(Rig *rig, const Drill *drill, Record *record, bool is_clean)
{
    if (!(drill->flags & SETTLES))
        return;
    settle(rig);
    if (is_clean)
        record->refreshes = count_refreshes(rig);
    check_refreshes(rig, record->refreshes);
}

/* The lap without faults is -1. Returns whether the drill had a step left. */
static bool run_drill(Rig *rig, const Drill *drill, Record *record, int lap)
{
    const Stop stop = lap < 0 || (drill->flags & PLAIN) ? (Stop){0} : choose_stop(rig, record, lap);
    if (drill->flags & READS) {
        if (lap < 0)
            run_reader(rig, drill);
        return false;
    }
    let_writers_go(rig, drill);
    if (drill->before)
        drill->before(rig);
    if (stop.number > 0) {
        run_interrupted(rig, drill, stop);
        const void *mark = scene_mark();
        assert_unchanged(record->outcome, describe_outcome(rig));
        scene_release(mark);
    } else if (lap < 0 && !(drill->flags & PLAIN)) {
        run_clean(rig, drill, record);
    } else {
        rig_do(rig, drill->line);
    }
    if (drill->flags & EXACT)
        check_exact(rig);
    if (drill->after)
        drill->after(rig);
    check_afterwards(rig, drill, record, lap < 0);
    return stop.number > 0;
}

static bool run_lap(Rig *rig, Record *records, int lap)
{
    bool has_steps = lap < 0;
    size_t next = 0;
    if (lap >= 0)
        printf("lap %d\n", lap + 1);
    for (const Course *course = courses; course < courses + course_count; course++) {
        assert_true(next + course->count <= MOST_DRILLS);
        for (const Drill *drill = course->drills; drill < course->drills + course->count && !rig->broken;
             drill++)
            if (!drill->applies || drill->applies(rig))
                has_steps = run_drill(rig, drill, &records[next++], lap) || has_steps;
    }
    return has_steps && !rig->broken;
}

void tour_run(Rig *rig, int first_lap, int laps)
{
    Record *records = allocate(MOST_DRILLS * sizeof *records);
    bool goes_on = run_lap(rig, records, -1);
    for (int i = 0; goes_on && i < laps; i++) {
        rig->dice = (Dice){(uint64_t)rig->seed << 32 | (unsigned)(first_lap + i)};
        goes_on = run_lap(rig, records, first_lap - 1 + i);
    }
}

/* ---- Sweeps ---- */

/* Each round does alike work, and so has about the same steps. It ends with the first that is not
 * interrupted. */
static void sweep(Rig *rig, int stride, bool refreshes)
{
    bool goes_on = true;
    for (int step = 1 + roll(&rig->dice, stride); goes_on && !rig->broken; step += stride) {
        const long long due = count_refreshes(rig) + (refreshes ? 2 : 0);
        if (refreshes) {
            site_sql(rig->sites[TARGET], "INSERT INTO beacon VALUES (2, 0)");
            rig_do(rig, REFRESH_COPIES_LINE);
            rig_do(rig, "set refresh Q BOTH --control $C");
        }
        writers_finish(rig, 1);
        writers_allow(rig, 1);
        goes_on = interrupt(rig, CYCLE_LINE, (Stop){STEP_ANY, step}, true,
                            refreshes ? "a refresh, step by step" : "a cycle, step by step");
        if (!goes_on && !has_succeeded(rig->actors[COMMAND]))
            give_up("a cycle has failed without a fault");
        check_consistent(rig);
        settle(rig);
        check_refreshes(rig, due);
    }
}

void sweep_run(Rig *rig, int stride)
{
    drills_deploy(rig);
    sweep(rig, stride, true);
    sweep(rig, stride, false);
}
