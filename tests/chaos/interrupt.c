#include "tests/chaos/interrupt.h"

#include "tests/chaos/checks.h"
#include "tests/chaos/commands.h"
#include "tests/chaos/counters.h"

#include <string.h>

enum {
    MOST_COMMANDS = 128,
    /* A prime above any number of steps, so that its multiples reach each step once, in a scattered order. */
    SCATTER = 100003
};

/* What a command did in the round without faults. */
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

/* At a master, the first query's result depends on whether the replica has sent anything yet. */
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

/* A fence's message has the time of its cutover, which differs from round to round. */
static const char *without_cutover_times(char *outcome)
{
    const size_t time_size = strlen("2000-01-01 00:00:00");
    for (char *at = outcome; (at = strstr(at, "DPR0823")) && (at = strstr(at, "+00:00"));)
        memset(at - time_size, '-', time_size);
    return outcome;
}

/* All objects of the three databases, and the control rows that define something. Tables may be missing. */
static const char *describe_outcome(Cluster *cluster)
{
    Builder *outcome = builder_open();
    for (Role role = 0; role < ROLES; role++) {
        if (role == CONTROL && cluster->topology.control_at != CONTROL)
            continue;
        Db *db = site_db(cluster->sites[role]);
        fprintf(outcome->out, "objects of the %s;%s", role_name(role), objects(db));
        for (size_t i = role == SOURCE && (cluster->has & HAS_REPLICAS) ? 1 : 0; i < LENGTH(definitions);
             i++) {
            const char *rows = NULL;
            if (!try_query(db, definitions[i], &rows))
                fprintf(outcome->out, "%.24s of the %s: %s;", strstr(definitions[i], "ibmsnap_"),
                        role_name(role), rows);
        }
    }
    return without_cutover_times(builder_close(outcome));
}

static void catch_up_and_check(Cluster *cluster)
{
    writers_finish(cluster, 0);
    cluster_do(cluster, CYCLE_LINE);
    check_exact(cluster);
}

/* False where the command got to its end before the step. */
static bool interrupt(Cluster *cluster, const char *line, Stop stop, bool may_cut, const char *name)
{
    breakpoint_set(cluster, COMMAND, stop.kind, stop.number);
    Process *command = cluster_start(cluster, COMMAND, line);
    eventually(breakpoint_is_hit(cluster, COMMAND) || has_ended(command));
    if (!breakpoint_clear(cluster, COMMAND))
        return false;
    int hits = 0;
    const bool cuts = random_below(&cluster->rng, 3) == 0 && may_cut;
    for (Role role = 0; cuts && role < ROLES; role++) {
        if (cluster->sites[role]->proxy) {
            proxy_cut(cluster->sites[role]->proxy, CUT_RESET, 0);
            hits += proxy_hits(cluster->sites[role]->proxy);
        }
    }
    log_event(hits > 0 ? "  cut off" : "  killed");
    send_signal(command, hits > 0 ? SIGCONT : SIGKILL);
    eventually(has_ended(command));
    counters_add("stop", name, 1);
    return true;
}

/* ---- Interrupting every command ---- */

static Stop choose_stop(const Cluster *cluster, const Record *record, int round)
{
    const bool at_commit = round < record->commits;
    const long long turn = at_commit ? round : round - record->commits;
    const int count = at_commit ? record->commits : record->steps;
    return (Stop){at_commit ? STEP_COMMITTED : STEP_ANY,
                  turn < count ? 1 + (int)((cluster->seed + turn) * SCATTER % count) : 0};
}

/* The command's name, without its arguments. */
static const char *name_of(const TestCommand *test_command)
{
    const char *line = test_command->line;
    size_t size = strcspn(line, " ");
    for (const char *const *noun =
             WORDS("register ", "set ", "member ", "statement ", "load ", "subscriber ");
         *noun; noun++)
        if (strncmp(line, *noun, strlen(*noun)) == 0)
            size += 1 + strcspn(line + size + 1, " ");
    return text("%.*s", (int)size, line);
}

static bool says_done(const TestCommand *test_command, const Process *process)
{
    char *ids = text("%s", test_command->done ? test_command->done : "");
    for (const char *id = NULL; (id = strsep(&ids, " ")) && *id;)
        if (process->status == FAILED && strstr(process->err, id))
            return true;
    return false;
}

static void run_interrupted(Cluster *cluster, const TestCommand *test_command, Stop stop)
{
    if (interrupt(cluster, test_command->line, stop, !(test_command->flags & KILL_ONLY),
                  name_of(test_command))) {
        writers_finish(cluster, test_command->flags & (WRITES_BEFORE | NO_WRITERS) ? 0 : 1);
        if (test_command->flags & MAY_CYCLE)
            cluster_do(cluster, CYCLE_LINE);
        check_consistent(cluster);
        cluster_run(cluster, test_command->line);
    }
    const Process *last = cluster->actors[COMMAND];
    if (!has_succeeded(last) && !says_done(test_command, last))
        give_up("dpr %s neither finished the work nor said that it was done", test_command->line);
}

static void run_reader(Cluster *cluster, const TestCommand *test_command)
{
    const char *before[ROLES];
    writers_finish(cluster, 0);
    for (Role role = 0; role < ROLES; role++)
        before[role] = fingerprint(site_db(cluster->sites[role]));
    const int status = cluster_run(cluster, test_command->line)->status;
    assert_true(status == DONE || status == FOUND);
    for (Role role = 0; role < ROLES; role++)
        assert_unchanged(before[role], fingerprint(site_db(cluster->sites[role])));
}

static void run_clean(Cluster *cluster, const TestCommand *test_command, Record *record)
{
    const Breakpoint *breakpoint = &cluster->shared_state->breakpoints[COMMAND];
    cluster_do(cluster, test_command->line);
    record->steps = breakpoint->passed[STEP_ANY];
    record->commits = breakpoint->passed[STEP_COMMITTED];
    if (record->commits == 0)
        give_up("dpr %s has committed nothing, so it cannot be interrupted after a commit",
                test_command->line);
    record->outcome = describe_outcome(cluster);
}

static void let_writers_go(Cluster *cluster, const TestCommand *test_command)
{
    if (test_command->flags & (WRITES_BEFORE | NO_WRITERS))
        writers_finish(cluster, test_command->flags & NO_WRITERS ? 0 : 2);
    else if (!(test_command->flags & SETUP_ONLY))
        writers_allow(cluster, 1);
}

/* A refresh is recorded after its commit, so an interrupted round may show fewer of them, but never more. */
static void check_afterwards(Cluster *cluster, const TestCommand *test_command, Record *record, bool is_clean)
{
    if (!(test_command->flags & CATCHES_UP))
        return;
    catch_up_and_check(cluster);
    if (is_clean)
        record->refreshes = count_refreshes(cluster);
    check_refreshes(cluster, record->refreshes);
}

/* The round without faults is -1. Returns whether the command had a step left to interrupt. */
static bool run_test_command(Cluster *cluster, const TestCommand *test_command, Record *record, int round)
{
    const Stop stop =
        round < 0 || (test_command->flags & SETUP_ONLY) ? (Stop){0} : choose_stop(cluster, record, round);
    if (test_command->flags & READS) {
        if (round < 0)
            run_reader(cluster, test_command);
        return false;
    }
    let_writers_go(cluster, test_command);
    if (test_command->before)
        test_command->before(cluster);
    if (stop.number > 0) {
        run_interrupted(cluster, test_command, stop);
        const void *mark = fixture_mark();
        assert_unchanged(record->outcome, describe_outcome(cluster));
        fixture_release(mark);
    } else if (round < 0 && !(test_command->flags & SETUP_ONLY)) {
        run_clean(cluster, test_command, record);
    } else {
        cluster_do(cluster, test_command->line);
    }
    if (test_command->flags & EXACT)
        check_exact(cluster);
    if (test_command->after)
        test_command->after(cluster);
    check_afterwards(cluster, test_command, record, round < 0);
    return stop.number > 0;
}

static bool run_round(Cluster *cluster, Record *records, int round)
{
    bool has_steps = round < 0;
    size_t next = 0;
    if (round >= 0)
        printf("round %d\n", round + 1);
    for (const CommandGroup *group = command_groups; group < command_groups + command_group_count; group++) {
        assert_true(next + group->count <= MOST_COMMANDS);
        for (const TestCommand *test_command = group->commands;
             test_command < group->commands + group->count && !cluster->violation; test_command++)
            if (!test_command->applies || test_command->applies(cluster))
                has_steps = run_test_command(cluster, test_command, &records[next++], round) || has_steps;
    }
    return has_steps && !cluster->violation;
}

void interrupt_commands_run(Cluster *cluster, int first_round, int rounds)
{
    Record *records = allocate(MOST_COMMANDS * sizeof *records);
    bool goes_on = run_round(cluster, records, -1);
    for (int i = 0; goes_on && i < rounds; i++) {
        cluster->rng = (Random){(uint64_t)cluster->seed << 32 | (unsigned)(first_round + i)};
        goes_on = run_round(cluster, records, first_round - 1 + i);
    }
}

/* ---- Sweeps ---- */

/* Each round does similar work, and so has about the same steps. The sweep ends with the first round that is
 * not interrupted. */
static void sweep(Cluster *cluster, int stride, bool refreshes)
{
    bool goes_on = true;
    for (int step = 1 + random_below(&cluster->rng, stride); goes_on && !cluster->violation; step += stride) {
        const long long due = count_refreshes(cluster) + (refreshes ? 2 : 0);
        if (refreshes) {
            site_sql(cluster->sites[TARGET], "INSERT INTO beacon VALUES (2, 0)");
            cluster_do(cluster, REFRESH_COPIES_LINE);
            cluster_do(cluster, "set refresh Q BOTH --control $C");
        }
        writers_finish(cluster, 1);
        writers_allow(cluster, 1);
        goes_on = interrupt(cluster, CYCLE_LINE, (Stop){STEP_ANY, step}, true,
                            refreshes ? "a refresh, step by step" : "a cycle, step by step");
        if (!goes_on && !has_succeeded(cluster->actors[COMMAND]))
            give_up("a cycle has failed without a fault");
        check_consistent(cluster);
        catch_up_and_check(cluster);
        check_refreshes(cluster, due);
    }
}

void sweep_run(Cluster *cluster, int stride)
{
    commands_deploy(cluster);
    sweep(cluster, stride, true);
    sweep(cluster, stride, false);
}
