#include "tests/chaos/rig.h"

#include "tests/chaos/workload.h"

#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    MOST_WORDS = 32,
    STORY_LINES = 24,
    LOG_TAIL = 2500,
    HUNG_SECONDS = 600
};

typedef struct {
    const char *line;
    const char *log; /* the file of a process that was started */
} Event;

static Event story[STORY_LINES];
static size_t told;

/* Each event also puts off the alarm, which ends a run that blocks outside eventually(). */
static void add_event(const char *line, const char *log)
{
    story[told++ % STORY_LINES] = (Event){line, log};
    if (getenv("DPR_CHAOS_VERBOSE"))
        fprintf(stderr, "%.2f %s\n", seconds_now(), line);
    alarm(HUNG_SECONDS);
}

void tell(const char *format, ...)
{
    Builder *line = builder_open();
    va_list arguments;
    va_start(arguments, format);
    vfprintf(line->out, format, arguments);
    va_end(arguments);
    add_event(builder_close(line), NULL);
}

/* Without the line that each cycle gets. */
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

void print_story(void)
{
    for (size_t i = told > STORY_LINES ? told - STORY_LINES : 0; i < told; i++) {
        fprintf(stderr, "%s\n", story[i % STORY_LINES].line);
        if (story[i % STORY_LINES].log)
            print_tail(story[i % STORY_LINES].log);
    }
}

static void forget_story(void *unused)
{
    (void)unused;
    told = 0;
}

static void prepare_environment(const Layout *layout)
{
    const Engine *const engines[] = {&sqlite_engine, &postgresql_engine, &mariadb_engine};
    for (size_t i = 0; i < LENGTH(engines); i++)
        append_file(scratch("../home/odbcinst.ini"), engines[i]->odbcinst_entry);
    set_env("DPR_TRANSPORT", layout->odbc ? "odbc" : "native");
    set_env("DPR_BATCH_ROWS", "64");
    set_env("DPR_PARALLEL_BYTES", layout->parallel ? "1" : NULL);
    set_env(BOARD_VARIABLE, scratch("../home/board"));
}

Rig *rig_open(const Layout *layout, unsigned seed, const char *build)
{
    Rig *rig = allocate(sizeof *rig);
    *rig = (Rig){.layout = *layout, .seed = seed, .dice = {seed}, .program = tool_path(build), .id = ""};
    at_end(forget_story, NULL);
    prepare_environment(layout);
    rig->board = board_open(getenv(BOARD_VARIABLE));
    at_end(board_close, rig->board);
    rig->sites[SOURCE] = site_open(layout, SOURCE, rig->board);
    rig->sites[TARGET] = site_open(layout, TARGET, rig->board);
    rig->sites[CONTROL] = layout->control_at == CONTROL ? site_open(layout, CONTROL, rig->board)
                                                        : rig->sites[layout->control_at];
    workload_create(site_db(rig->sites[SOURCE]));
    workload_create_diary(site_db(rig->sites[TARGET]));
    return rig;
}

/* ---- The processes of dpr ---- */

static const char *postgresql_site(const Rig *rig)
{
    for (Role role = 0; role < ROLES; role++)
        if (rig->sites[role]->db.engine->id == POSTGRESQL)
            return rig->sites[role]->db.name;
    return "";
}

const char *rig_expand(const Rig *rig, const char *line)
{
    const Spelling variables[] = {
        {"$LEVEL", rig->layout.enhanced ? "enhanced" : "standard"},
        {"$UNITS", rig->layout.commit_count ? text("%d", rig->layout.commit_count) : "*DEFAULT"},
        {"$ID", rig->id},
        {"$S", rig->sites[SOURCE]->db.name},
        {"$C", rig->sites[CONTROL]->db.name},
        {"$T", rig->sites[TARGET]->db.name},
        {"$P", postgresql_site(rig)},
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

Process *rig_start(Rig *rig, Actor actor, const char *line)
{
    const char *words[MOST_WORDS] = {rig->program};
    char *rest = text("%s", line);
    for (size_t i = 1; rest && i + 1 < MOST_WORDS; i++)
        words[i] = rig_expand(rig, strsep(&rest, " "));
    for (int kind = 0; kind < STEP_KINDS; kind++)
        rig->board->traps[actor].passed[kind] = 0;
    set_env(TRAP_VARIABLE, text("%d", (int)actor));
    Process *process = rig->actors[actor] = start_program(words, "");
    add_event(text("$ dpr %s", line), text("%s.err", process->files));
    return process;
}

Process *rig_run(Rig *rig, const char *line)
{
    Process *process = rig_start(rig, COMMAND, line);
    eventually(has_ended(process));
    return process;
}

bool has_succeeded(const Process *process)
{
    return process->status == DONE || (process->status == FOUND && strstr(process->err, "DPR0801"));
}

Process *rig_do(Rig *rig, const char *line)
{
    Process *process = rig_run(rig, line);
    if (!has_succeeded(process))
        give_up("dpr %s exited with %d", line, process->status);
    return process;
}

bool has_said(const Process *process, const char *words)
{
    const void *mark = scene_mark();
    const bool found = strstr(read_file(text("%s.err", process->files)), words);
    scene_release(mark);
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

void trap_set(Rig *rig, Actor actor, StepKind kind, int step)
{
    rig->board->traps[actor].kind = (int)kind;
    rig->board->traps[actor].countdown = step;
}

bool trap_has_sprung(const Rig *rig, Actor actor)
{
    return rig->board->traps[actor].countdown == 0;
}

static bool is_stopped(const Process *process)
{
    siginfo_t info = {0};
    return waitid(P_PID, (id_t)process->pid, &info, WSTOPPED | WNOHANG | WNOWAIT) == 0 && info.si_pid != 0;
}

bool trap_clear(Rig *rig, Actor actor)
{
    Process *process = rig->actors[actor];
    if (atomic_exchange(&rig->board->traps[actor].countdown, 0) > 0)
        return false;
    eventually(has_ended(process) || is_stopped(process));
    tell("  stopped %s", rig->board->traps[actor].place);
    return !has_ended(process);
}

/* ---- The writers ---- */

static Site *site_of_writer(const Rig *rig, int writer)
{
    return rig->sites[writer == WRITERS - 1 ? TARGET : SOURCE];
}

void writers_allow(Rig *rig, int transactions)
{
    for (int i = 0; i < (rig->board->two_way ? WRITERS : WRITERS - 1); i++) {
        const Db *db = &site_of_writer(rig, i)->db;
        Desk *desk = &rig->board->desks[i];
        if (!rig->writers[i])
            rig->writers[i] = start_program(WORDS(tool_path("writer"), text("%d", i), db->engine->name,
                                                  db->location, text("%u%d%07d", rig->seed, i, desk->serial)),
                                            "");
        must_be_running(rig->writers[i]);
        desk->credit = transactions;
    }
}

void writers_finish(Rig *rig, int transactions)
{
    writers_allow(rig, transactions);
    for (int i = 0; i < WRITERS; i++) {
        const Desk *desk = &rig->board->desks[i];
        if (rig->writers[i])
            while_running(rig->writers[i], desk->credit == 0 && !desk->busy);
        if (desk->has_failed && !rig->broken)
            rig->broken = text("harmless at the source: writer %d failed: %s", i, desk->failure);
    }
}

void writers_kill(Rig *rig, const Site *site)
{
    for (int i = 0; i < WRITERS; i++)
        if (site_of_writer(rig, i) == site && kill_process(&rig->writers[i]))
            rig->board->desks[i].busy = false;
}

void rig_upset(Rig *rig, const Site *site)
{
    for (Role role = 0; role < ROLES; role++)
        if (strcmp(rig->sites[role]->folder, site->folder) == 0)
            rig->board->upsets[role] += rig->board->upsets[role] % 2 == 0 ? 1 : 2;
}

void rig_calm(Rig *rig)
{
    for (Role role = 0; role < ROLES; role++)
        rig->board->upsets[role] += rig->board->upsets[role] % 2;
}
