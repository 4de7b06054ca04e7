#include "tests/chaos/faults.h"

#include "tests/chaos/checks.h"
#include "tests/chaos/schema_changes.h"

#include <string.h>
#include <unistd.h>

#define APPLY_LINE "apply Q --control $C --retry-wait 0.1s"
/* On a slow machine it also cuts some sound connections, which is one more fault to get over. */
#define ANSWER_TIMEOUT "2"

/* These times do not decide whether a run passes. They only limit how long a fault may take to happen. */
#define AIMING_SECONDS 2.0
#define TAKEOVER_SECONDS 6.0
#define PAST_TIMEOUT_SECONDS 2.5

enum {
    POLL_MICROSECONDS = 4000,
    COMMITS_AFTER_DDL = 24
};

/* Waits for the condition or the time, while the writers go on. */
#define write_until(cluster, condition, seconds)                                                             \
    for (double began_ = seconds_now(), fed_ = 0; !(condition) && seconds_now() - began_ < (seconds);)       \
    feed(cluster, began_, &fed_)

/* The writers are fast at first and then slow, so that a long wait does not fill the tables. */
static void feed(Cluster *cluster, double began, double *fed)
{
    const double now = seconds_now();
    if (now - *fed > 0.06 + (now - began) / 2) {
        writers_allow(cluster, 1);
        *fed = now;
    }
    usleep(POLL_MICROSECONDS);
}

static double some_of(Cluster *cluster, double seconds)
{
    return seconds * random_below(&cluster->rng, 1000) / 1000;
}

static void linger(Cluster *cluster, double seconds)
{
    write_until(cluster, false, seconds);
}

/* A service that cannot reach its server at the start exits. Once it has reported that it runs, it must not
 * exit. */
static void start_service(Cluster *cluster, Actor actor, const char *line, const char *started)
{
    Process *process = cluster->actors[actor];
    if (process && !has_ended(process))
        return;
    if (process && strstr(process->err, started))
        give_up("%s ended by itself, with %d", process->command, process->status);
    set_env("DPR_ANSWER_TIMEOUT", ANSWER_TIMEOUT);
    cluster_start(cluster, actor, line);
    set_env("DPR_ANSWER_TIMEOUT", NULL);
}

void start_services(Cluster *cluster)
{
    start_service(cluster, APPLY, APPLY_LINE, "ASN1045");
    start_service(cluster, CAPTURE, "capture $S --interval 0.3s", "DPR0309");
}

/* Has the actor stop at some step of its work, if it gets there in time. */
static bool stop_at_a_step(Cluster *cluster, Actor actor)
{
    static const int furthest[ACTORS][STEP_KINDS] = {[APPLY] = {120, 40, 8, 8}, [CAPTURE] = {12, 6, 2, 2}};
    const StepKind kind = (StepKind)random_below(&cluster->rng, STEP_KINDS);
    breakpoint_set(cluster, actor, kind, 1 + random_below(&cluster->rng, furthest[actor][kind]));
    write_until(cluster, breakpoint_is_hit(cluster, actor), AIMING_SECONDS);
    return breakpoint_clear(cluster, actor);
}

/* Sometimes waits for a random time instead of a step, so that a fault can fall within a statement. */
static void choose_moment(Cluster *cluster, Actor actor)
{
    const double seconds = some_of(cluster, 0.15);
    if (random_below(&cluster->rng, 4) == 0)
        linger(cluster, seconds);
    else
        stop_at_a_step(cluster, actor);
}

static bool resume(Cluster *cluster, Actor actor)
{
    return send_signal(cluster->actors[actor], SIGCONT);
}

/* ---- Kills ---- */

static bool kill_apply(Cluster *cluster, Site *site)
{
    (void)site;
    choose_moment(cluster, APPLY);
    return kill_process(&cluster->actors[APPLY]);
}

static bool kill_capture(Cluster *cluster, Site *site)
{
    (void)site;
    choose_moment(cluster, CAPTURE);
    return kill_process(&cluster->actors[CAPTURE]);
}

/* A new Apply meets the changes in its first cycle, so each of its first commits is a step of following them.
 */
static bool kill_apply_after_ddl(Cluster *cluster, Site *site)
{
    (void)site;
    kill_process(&cluster->actors[APPLY]);
    schema_changes_make(cluster);
    const StepKind kind = random_below(&cluster->rng, 2) ? STEP_COMMITTING : STEP_COMMITTED;
    breakpoint_set(cluster, APPLY, kind, 1 + random_below(&cluster->rng, COMMITS_AFTER_DDL));
    start_services(cluster);
    write_until(cluster, breakpoint_is_hit(cluster, APPLY), AIMING_SECONDS);
    breakpoint_clear(cluster, APPLY);
    return kill_process(&cluster->actors[APPLY]);
}

static bool terminate_apply(Cluster *cluster, Site *site)
{
    (void)site;
    Process *apply = cluster->actors[APPLY];
    if (!stop_at_a_step(cluster, APPLY) || !send_signal(apply, SIGTERM))
        return false;
    const bool has_started = has_said(apply, "ASN1045");
    resume(cluster, APPLY);
    eventually(has_ended(apply));
    if (has_started && apply->status != DONE)
        give_up("Apply exited with %d at SIGTERM", apply->status);
    cluster->actors[APPLY] = NULL;
    return true;
}

static void set_ports(Cluster *cluster, const Host *host, int port)
{
    for (Role role = 0; role < ROLES; role++)
        if (cluster->sites[role]->host == host)
            *cluster->sites[role]->port = port;
}

static void restart_server(Cluster *cluster, Site *site)
{
    set_ports(cluster, site->host, 0);
    host_command(site->host, "KILL");
    resume(cluster, APPLY);
    linger(cluster, some_of(cluster, 0.1));
    set_ports(cluster, site->host, host_command(site->host, "start"));
}

/* A SQLite file has no server but the processes that have it open. */
static bool kill_site(Cluster *cluster, Site *site)
{
    choose_moment(cluster, APPLY);
    cluster_begin_fault(cluster, site);
    if (site->host) {
        restart_server(cluster, site);
        return true;
    }
    site->db.engine->disconnect(&site->db);
    writers_kill(cluster, site);
    if (site == cluster->sites[SOURCE])
        kill_process(&cluster->actors[CAPTURE]);
    return kill_process(&cluster->actors[APPLY]);
}

/* ---- Cuts ---- */

static bool cut_now(Cluster *cluster, Site *site, Cut cut)
{
    choose_moment(cluster, APPLY);
    proxy_cut(site->proxy, cut, random_below(&cluster->rng, 2));
    resume(cluster, APPLY);
    return proxy_hits(site->proxy) > 0;
}

static bool reset(Cluster *cluster, Site *site)
{
    return cut_now(cluster, site, CUT_RESET);
}

/* The proxies are restored only after dpr has caught up, so only a time-out gets it past these two faults. */
static bool drop(Cluster *cluster, Site *site)
{
    return cut_now(cluster, site, CUT_DROP);
}

static bool stall(Cluster *cluster, Site *site)
{
    return cut_now(cluster, site, CUT_STALL);
}

static bool cut_at_commit(Cluster *cluster, Site *site, Cut cut)
{
    proxy_cut(site->proxy, cut, random_below(&cluster->rng, 4));
    write_until(cluster, proxy_hits(site->proxy) > 0, AIMING_SECONDS);
    if (cut == CUT_DELAY)
        linger(cluster, 0.1 + some_of(cluster, 0.4));
    return proxy_restore(site->proxy) > 0;
}

static bool lose_answer(Cluster *cluster, Site *site)
{
    return cut_at_commit(cluster, site, CUT_ANSWER);
}

static bool delay_commit(Cluster *cluster, Site *site)
{
    return cut_at_commit(cluster, site, CUT_DELAY);
}

/* ---- Freezes ---- */

static bool freeze(Cluster *cluster, Actor actor)
{
    choose_moment(cluster, actor);
    if (!send_signal(cluster->actors[actor], SIGSTOP))
        return false;
    /* A frozen process may hold a SQLite file's lock. */
    if (cluster->sites[SOURCE]->host && cluster->sites[TARGET]->host)
        check_consistent(cluster);
    return true;
}

static bool freeze_capture(Cluster *cluster, Site *site)
{
    (void)site;
    if (!freeze(cluster, CAPTURE))
        return false;
    linger(cluster, some_of(cluster, 0.4));
    return resume(cluster, CAPTURE);
}

/* The second Apply applies the changes that the frozen one has fetched, or waits for its locks. Either may
 * fail. */
static bool freeze_beside_second_apply(Cluster *cluster, Site *site)
{
    (void)site;
    if (!freeze(cluster, APPLY))
        return false;
    Process *second_apply = cluster_start(cluster, SECOND_APPLY, APPLY_LINE " --once");
    write_until(cluster, has_ended(second_apply), 0.6);
    resume(cluster, APPLY);
    eventually(has_ended(second_apply));
    cluster->actors[SECOND_APPLY] = NULL;
    return true;
}

/* The standby keeps running until the targets have caught up. */
static bool freeze_beside_standby(Cluster *cluster, Site *site)
{
    (void)site;
    if (cluster->actors[SECOND_APPLY] || !freeze(cluster, APPLY))
        return false;
    const Process *standby = cluster_start(cluster, SECOND_APPLY, APPLY_LINE);
    for (double began = seconds_now();
         !has_said(standby, "DPR0705") && seconds_now() - began < TAKEOVER_SECONDS;)
        usleep(10 * POLL_MICROSECONDS);
    linger(cluster, 0.1 + some_of(cluster, 0.4));
    return resume(cluster, APPLY);
}

static bool freeze_server(Cluster *cluster, Site *site, double seconds)
{
    choose_moment(cluster, APPLY);
    host_command(site->host, "STOP");
    resume(cluster, APPLY);
    linger(cluster, seconds);
    host_command(site->host, "CONT");
    return true;
}

static bool freeze_briefly(Cluster *cluster, Site *site)
{
    return freeze_server(cluster, site, 0.05 + some_of(cluster, 0.3));
}

static bool freeze_past_timeout(Cluster *cluster, Site *site)
{
    return freeze_server(cluster, site, PAST_TIMEOUT_SECONDS);
}

/* ---- Full disks ---- */

static bool fill_folder(Cluster *cluster, const char *folder, DiskFullMode mode)
{
    disk_fill(folder, mode);
    resume(cluster, APPLY);
    write_until(cluster, disk_has_refused(), AIMING_SECONDS);
    linger(cluster, 0.05 + some_of(cluster, 0.25));
    const bool injected = disk_has_refused();
    disk_free();
    return injected;
}

/* PostgreSQL fails the statement, or crashes. MariaDB would wait a minute before it tried again, so it is
 * restarted. */
static bool fill_site(Cluster *cluster, Site *site)
{
    const bool waits = site->db.engine->id == MARIADB;
    const DiskFullMode mode = waits || random_below(&cluster->rng, 2) == 0 ? NO_WRITES : NO_GROWTH;
    choose_moment(cluster, APPLY);
    cluster_begin_fault(cluster, site);
    const bool injected = fill_folder(cluster, site->folder, mode);
    if (waits)
        restart_server(cluster, site);
    return injected;
}

static bool fill_spill(Cluster *cluster, Site *site)
{
    (void)site;
    return fill_folder(cluster, scratch("../tmp"), NO_GROWTH);
}

const Fault faults[] = {
    {"kill Apply", AT_DPR, 12, ANY_TIME, kill_apply},
    {"kill a new Apply after DDL", AT_DPR, 5, WITH_DDL, kill_apply_after_ddl},
    {"kill Capture", AT_DPR, 4, ANY_TIME, kill_capture},
    {"terminate Apply", AT_DPR, 2, ANY_TIME, terminate_apply},
    {"kill server", AT_SITE, 2, ANY_TIME, kill_site},
    {"cut with a reset", AT_SERVER, 2, ANY_TIME, reset},
    {"cut between COMMIT and its answer", AT_SERVER, 3, ANY_TIME, lose_answer},
    {"cut, and deliver the COMMIT late", AT_SERVER, 2, ANY_TIME, delay_commit},
    {"cut silently, dropping packets", AT_SERVER, 1, SLOW, drop},
    {"cut silently, acknowledging packets", AT_SERVER, 1, SLOW, stall},
    {"freeze Capture", AT_DPR, 2, ANY_TIME, freeze_capture},
    {"freeze Apply beside a second one", AT_DPR, 4, ANY_TIME, freeze_beside_second_apply},
    {"freeze Apply beside a standby", AT_DPR, 1, SLOW, freeze_beside_standby},
    {"freeze server briefly", AT_SERVER, 1, ANY_TIME, freeze_briefly},
    {"freeze server past the time-out", AT_SERVER, 1, SLOW, freeze_past_timeout},
    {"fill disk", AT_SITE, 2, ANY_TIME, fill_site},
    {"fill disk of spill files", AT_DPR, 2, IN_A_REFRESH, fill_spill},
};

const size_t fault_count = LENGTH(faults);
