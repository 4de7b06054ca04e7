#include "tests/chaos/cluster.h"

#include "tests/chaos/workload.h"

#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    MOST_WORDS = 32,
    KEPT_EVENTS = 24,
    LOG_TAIL = 2500,
    HUNG_SECONDS = 600
};

typedef struct {
    const char *line;
    const char *log; /* the file of a process that was started */
} Event;

static Event events[KEPT_EVENTS];
static size_t event_count;

/* Each event also puts off the alarm, which ends a run that blocks outside eventually(). */
static void add_event(const char *line, const char *log)
{
    events[event_count++ % KEPT_EVENTS] = (Event){line, log};
    if (getenv("DPR_CHAOS_VERBOSE"))
        fprintf(stderr, "%.2f %s\n", seconds_now(), line);
    alarm(HUNG_SECONDS);
}

void log_event(const char *format, ...)
{
    Builder *line = builder_open();
    va_list arguments;
    va_start(arguments, format);
    vfprintf(line->out, format, arguments);
    va_end(arguments);
    add_event(builder_close(line), NULL);
}

/* Prints the end of a log, without the line that each cycle writes. */
static void print_tail(const char *path)
{
    char *rest = text("%s", read_file(path));
    Builder *kept = builder_open();
    for (const char *line = NULL; (line = strsep(&rest, "\n")) && rest;)
        if (!strstr(line, "DPR0708"))
            fprintf(kept->out, "    %s\n", line);
    const char *log = builder_close(kept);
    fputs(log + (strlen(log) > LOG_TAIL ? strlen(log) - LOG_TAIL : 0), stderr);
}

void print_events(void)
{
    for (size_t i = event_count > KEPT_EVENTS ? event_count - KEPT_EVENTS : 0; i < event_count; i++) {
        fprintf(stderr, "%s\n", events[i % KEPT_EVENTS].line);
        if (events[i % KEPT_EVENTS].log)
            print_tail(events[i % KEPT_EVENTS].log);
    }
}

static void forget_events(void *unused)
{
    (void)unused;
    event_count = 0;
}

static void prepare_environment(const Topology *topology)
{
    const Engine *const engines[] = {&sqlite_engine, &postgresql_engine, &mariadb_engine};
    for (size_t i = 0; i < LENGTH(engines); i++)
        append_file(scratch("../home/odbcinst.ini"), engines[i]->odbcinst_entry);
    set_env("DPR_TRANSPORT", topology->odbc ? "odbc" : "native");
    set_env("DPR_BATCH_ROWS", "64");
    set_env("DPR_PARALLEL_BYTES", topology->parallel ? "1" : NULL);
    set_env(SHARED_STATE_VARIABLE, scratch("../home/shared-state"));
}

Cluster *cluster_open(const Topology *topology, unsigned seed, const char *build)
{
    Cluster *cluster = allocate(sizeof *cluster);
    *cluster =
        (Cluster){.topology = *topology, .seed = seed, .rng = {seed}, .program = tool_path(build), .id = ""};
    at_end(forget_events, NULL);
    prepare_environment(topology);
    cluster->shared_state = shared_state_open(getenv(SHARED_STATE_VARIABLE));
    at_end(shared_state_close, cluster->shared_state);
    cluster->sites[SOURCE] = site_open(topology, SOURCE, cluster->shared_state);
    cluster->sites[TARGET] = site_open(topology, TARGET, cluster->shared_state);
    cluster->sites[CONTROL] = topology->control_at == CONTROL
                                  ? site_open(topology, CONTROL, cluster->shared_state)
                                  : cluster->sites[topology->control_at];
    workload_create(site_db(cluster->sites[SOURCE]));
    workload_create_diary(site_db(cluster->sites[TARGET]));
    return cluster;
}

/* ---- The processes of dpr ---- */

static const char *postgresql_site(const Cluster *cluster)
{
    for (Role role = 0; role < ROLES; role++)
        if (cluster->sites[role]->db.engine->id == POSTGRESQL)
            return cluster->sites[role]->db.name;
    return "";
}

const char *cluster_expand(const Cluster *cluster, const char *line)
{
    const Spelling variables[] = {
        {"$LEVEL", cluster->topology.enhanced ? "enhanced" : "standard"},
        {"$UNITS", cluster->topology.commit_count ? text("%d", cluster->topology.commit_count) : "*DEFAULT"},
        {"$ID", cluster->id},
        {"$S", cluster->sites[SOURCE]->db.name},
        {"$C", cluster->sites[CONTROL]->db.name},
        {"$T", cluster->sites[TARGET]->db.name},
        {"$P", postgresql_site(cluster)},
        {"~", " "},
    };
    Builder *expanded = builder_open();
    while (*line) {
        size_t i = 0;
        while (i < LENGTH(variables) && strncmp(line, variables[i].token, strlen(variables[i].token)) != 0)
            i++;
        if (i < LENGTH(variables))
            fputs(variables[i].sql, expanded->out);
        else
            putc(*line, expanded->out);
        line += i < LENGTH(variables) ? strlen(variables[i].token) : 1;
    }
    return builder_close(expanded);
}

Process *cluster_start(Cluster *cluster, Actor actor, const char *line)
{
    const char *words[MOST_WORDS] = {cluster->program};
    char *rest = text("%s", line);
    for (size_t i = 1; rest && i + 1 < MOST_WORDS; i++)
        words[i] = cluster_expand(cluster, strsep(&rest, " "));
    for (int kind = 0; kind < STEP_KINDS; kind++)
        cluster->shared_state->breakpoints[actor].passed[kind] = 0;
    set_env(BREAKPOINT_VARIABLE, text("%d", (int)actor));
    Process *process = cluster->actors[actor] = start_program(words, "");
    add_event(text("$ dpr %s", line), text("%s.err", process->files));
    return process;
}

Process *cluster_run(Cluster *cluster, const char *line)
{
    Process *process = cluster_start(cluster, COMMAND, line);
    eventually(has_ended(process));
    return process;
}

bool has_succeeded(const Process *process)
{
    return process->status == DONE || (process->status == FOUND && strstr(process->err, "DPR0801"));
}

Process *cluster_do(Cluster *cluster, const char *line)
{
    Process *process = cluster_run(cluster, line);
    if (!has_succeeded(process))
        give_up("dpr %s exited with %d", line, process->status);
    return process;
}

bool has_said(const Process *process, const char *words)
{
    const void *mark = fixture_mark();
    const bool found = strstr(read_file(text("%s.err", process->files)), words);
    fixture_release(mark);
    return found;
}

/* Until it is reaped, a child's id cannot be anyone else's. */
bool send_signal(Process *process, int signal_number)
{
    return process && !has_ended(process) && process->pid > 0 && kill(process->pid, signal_number) == 0;
}

bool kill_process(Process **process)
{
    Process *victim = *process;
    *process = NULL;
    if (!send_signal(victim, SIGKILL))
        return false;
    eventually(has_ended(victim));
    return victim->status == KILLED;
}

void breakpoint_set(Cluster *cluster, Actor actor, StepKind kind, int step)
{
    cluster->shared_state->breakpoints[actor].kind = (int)kind;
    cluster->shared_state->breakpoints[actor].countdown = step;
}

bool breakpoint_is_hit(const Cluster *cluster, Actor actor)
{
    return cluster->shared_state->breakpoints[actor].countdown == 0;
}

static bool is_stopped(const Process *process)
{
    siginfo_t info = {0};
    return waitid(P_PID, (id_t)process->pid, &info, WSTOPPED | WNOHANG | WNOWAIT) == 0 && info.si_pid != 0;
}

bool breakpoint_clear(Cluster *cluster, Actor actor)
{
    Process *process = cluster->actors[actor];
    if (atomic_exchange(&cluster->shared_state->breakpoints[actor].countdown, 0) > 0)
        return false;
    eventually(has_ended(process) || is_stopped(process));
    log_event("  stopped %s", cluster->shared_state->breakpoints[actor].place);
    return !has_ended(process);
}

/* ---- The writers ---- */

static Site *site_of_writer(const Cluster *cluster, int writer)
{
    return cluster->sites[writer == WRITERS - 1 ? TARGET : SOURCE];
}

void writers_allow(Cluster *cluster, int transactions)
{
    for (int i = 0; i < (cluster->shared_state->two_way ? WRITERS : WRITERS - 1); i++) {
        const Db *db = &site_of_writer(cluster, i)->db;
        WriterState *writer_state = &cluster->shared_state->writer_states[i];
        if (!cluster->writers[i])
            cluster->writers[i] =
                start_program(WORDS(tool_path("writer"), text("%d", i), db->engine->name, db->location,
                                    text("%u%d%07d", cluster->seed, i, writer_state->serial)),
                              "");
        must_be_running(cluster->writers[i]);
        writer_state->allowance = transactions;
    }
}

void writers_finish(Cluster *cluster, int transactions)
{
    writers_allow(cluster, transactions);
    for (int i = 0; i < WRITERS; i++) {
        const WriterState *writer_state = &cluster->shared_state->writer_states[i];
        if (cluster->writers[i])
            while_running(cluster->writers[i], writer_state->allowance == 0 && !writer_state->busy);
        if (writer_state->has_failed && !cluster->violation)
            cluster->violation =
                text("harmless at the source: writer %d failed: %s", i, writer_state->failure);
    }
}

void writers_kill(Cluster *cluster, const Site *site)
{
    for (int i = 0; i < WRITERS; i++)
        if (site_of_writer(cluster, i) == site && kill_process(&cluster->writers[i]))
            cluster->shared_state->writer_states[i].busy = false;
}

void cluster_begin_fault(Cluster *cluster, const Site *site)
{
    for (Role role = 0; role < ROLES; role++)
        if (strcmp(cluster->sites[role]->folder, site->folder) == 0)
            cluster->shared_state->fault_events[role] +=
                cluster->shared_state->fault_events[role] % 2 == 0 ? 1 : 2;
}

void cluster_end_faults(Cluster *cluster)
{
    for (Role role = 0; role < ROLES; role++)
        cluster->shared_state->fault_events[role] += cluster->shared_state->fault_events[role] % 2;
}
