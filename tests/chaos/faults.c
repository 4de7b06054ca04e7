#include "tests/chaos/faults.h"

#include "tests/chaos/oracle.h"

#include <string.h>
#include <unistd.h>

#define APPLY_LINE "apply Q --control $C --retry-wait 0.1s"
/* On a slow machine it also cuts some sound connections, which is one more fault to get over. */
#define ANSWER_TIMEOUT "2"

/* None of these times decides whether a run passes. They only say how long a fault is given to happen. */
#define AIMING_SECONDS 2.0
#define TAKEOVER_SECONDS 6.0
#define PAST_TIMEOUT_SECONDS 2.5

enum {
    POLL_MICROSECONDS = 4000
};

/* Waits for the condition or the time, while the writers go on. */
#define write_until(rig, condition, seconds)                                                                 \
    for (double began_ = seconds_now(), fed_ = 0; !(condition) && seconds_now() - began_ < (seconds);)       \
    feed(rig, began_, &fed_)

/* Briskly at first, and then slowly, so that a long wait does not fill the tables. */
static void feed(Rig *rig, double began, double *fed)
{
    const double now = seconds_now();
    if (now - *fed > 0.06 + (now - began) / 2) {
        writers_allow(rig, 1);
        *fed = now;
    }
    usleep(POLL_MICROSECONDS);
}

static double some_of(Rig *rig, double seconds)
{
    return seconds * roll(&rig->dice, 1000) / 1000;
}

static void linger(Rig *rig, double seconds)
{
    write_until(rig, false, seconds);
}

/* One that cannot reach its server at the start exits. Once it has said that it runs, it must never. */
static void start_service(Rig *rig, Actor actor, const char *line, const char *started)
{
    Process *process = rig->actors[actor];
    if (process && !has_ended(process))
        return;
    if (process && strstr(process->err, started))
        give_up("%s ended by itself, with %d", process->command, process->status);
    set_env("DPR_ANSWER_TIMEOUT", ANSWER_TIMEOUT);
    rig_start(rig, actor, line);
    set_env("DPR_ANSWER_TIMEOUT", NULL);
}

void start_services(Rig *rig)
{
    start_service(rig, APPLY, APPLY_LINE, "ASN1045");
    start_service(rig, CAPTURE, "capture $S --interval 0.3s", "DPR0309");
}

/* Has the actor stop at some step of its work, if it gets there in time. */
static bool stop_at_a_step(Rig *rig, Actor actor)
{
    static const int furthest[ACTORS][STEP_KINDS] = {[APPLY] = {120, 40, 8, 8}, [CAPTURE] = {12, 6, 2, 2}};
    const StepKind kind = (StepKind)roll(&rig->dice, STEP_KINDS);
    trap_set(rig, actor, kind, 1 + roll(&rig->dice, furthest[actor][kind]));
    write_until(rig, trap_has_sprung(rig, actor), AIMING_SECONDS);
    return trap_clear(rig, actor);
}

/* Or, in order to hit it within a statement too, waits for some moment. */
static void choose_moment(Rig *rig, Actor actor)
{
    const double seconds = some_of(rig, 0.15);
    if (roll(&rig->dice, 4) == 0)
        linger(rig, seconds);
    else
        stop_at_a_step(rig, actor);
}

static bool resume(Rig *rig, Actor actor)
{
    return send_signal(rig->actors[actor], SIGCONT);
}

/* ---- Kills ---- */

static bool kill_apply(Rig *rig, Site *site)
{
    (void)site;
    choose_moment(rig, APPLY);
    return kill_process(&rig->actors[APPLY]);
}

static bool kill_capture(Rig *rig, Site *site)
{
    (void)site;
    choose_moment(rig, CAPTURE);
    return kill_process(&rig->actors[CAPTURE]);
}

static bool terminate_apply(Rig *rig, Site *site)
{
    (void)site;
    Process *apply = rig->actors[APPLY];
    if (!stop_at_a_step(rig, APPLY) || !send_signal(apply, SIGTERM))
        return false;
    const bool has_started = has_said(apply, "ASN1045");
    resume(rig, APPLY);
    eventually(has_ended(apply));
    if (has_started && apply->status != DONE)
        give_up("Apply exited with %d at SIGTERM", apply->status);
    rig->actors[APPLY] = NULL;
    return true;
}

static void set_ports(Rig *rig, const Host *host, int port)
{
    for (Role role = 0; role < ROLES; role++)
        if (rig->sites[role]->host == host)
            *rig->sites[role]->port = port;
}

static void restart_server(Rig *rig, Site *site)
{
    set_ports(rig, site->host, 0);
    host_order(site->host, "KILL");
    resume(rig, APPLY);
    linger(rig, some_of(rig, 0.1));
    set_ports(rig, site->host, host_order(site->host, "start"));
}

/* A SQLite file has no server but the processes that have it open. */
static bool kill_site(Rig *rig, Site *site)
{
    choose_moment(rig, APPLY);
    rig_upset(rig, site);
    if (site->host) {
        restart_server(rig, site);
        return true;
    }
    site->db.engine->disconnect(&site->db);
    writers_kill(rig, site);
    if (site == rig->sites[SOURCE])
        kill_process(&rig->actors[CAPTURE]);
    return kill_process(&rig->actors[APPLY]);
}

/* ---- Cuts ---- */

static bool cut_now(Rig *rig, Site *site, Cut cut)
{
    choose_moment(rig, APPLY);
    proxy_cut(site->proxy, cut, roll(&rig->dice, 2));
    resume(rig, APPLY);
    return proxy_hits(site->proxy) > 0;
}

static bool reset(Rig *rig, Site *site)
{
    return cut_now(rig, site, CUT_RESET);
}

/* The storm mends the proxies only after dpr has caught up, so nothing but a time-out gets it past these two.
 */
static bool drop(Rig *rig, Site *site)
{
    return cut_now(rig, site, CUT_DROP);
}

static bool stall(Rig *rig, Site *site)
{
    return cut_now(rig, site, CUT_STALL);
}

static bool cut_at_commit(Rig *rig, Site *site, Cut cut)
{
    proxy_cut(site->proxy, cut, roll(&rig->dice, 4));
    write_until(rig, proxy_hits(site->proxy) > 0, AIMING_SECONDS);
    if (cut == CUT_DELAY)
        linger(rig, 0.1 + some_of(rig, 0.4));
    return proxy_mend(site->proxy) > 0;
}

static bool lose_answer(Rig *rig, Site *site)
{
    return cut_at_commit(rig, site, CUT_ANSWER);
}

static bool delay_commit(Rig *rig, Site *site)
{
    return cut_at_commit(rig, site, CUT_DELAY);
}

/* ---- Freezes ---- */

static bool freeze(Rig *rig, Actor actor)
{
    choose_moment(rig, actor);
    if (!send_signal(rig->actors[actor], SIGSTOP))
        return false;
    /* A frozen process may hold a SQLite file's lock. */
    if (rig->sites[SOURCE]->host && rig->sites[TARGET]->host)
        check_consistent(rig);
    return true;
}

static bool freeze_capture(Rig *rig, Site *site)
{
    (void)site;
    if (!freeze(rig, CAPTURE))
        return false;
    linger(rig, some_of(rig, 0.4));
    return resume(rig, CAPTURE);
}

/* The rival applies the changes that the frozen one has fetched, or waits for its locks. Either may lose. */
static bool freeze_beside_rival(Rig *rig, Site *site)
{
    (void)site;
    if (!freeze(rig, APPLY))
        return false;
    Process *rival = rig_start(rig, RIVAL, APPLY_LINE " --once");
    write_until(rig, has_ended(rival), 0.6);
    resume(rig, APPLY);
    eventually(has_ended(rival));
    rig->actors[RIVAL] = NULL;
    return true;
}

/* The standby stays until the storm has seen them catch up. */
static bool freeze_beside_standby(Rig *rig, Site *site)
{
    (void)site;
    if (rig->actors[RIVAL] || !freeze(rig, APPLY))
        return false;
    const Process *standby = rig_start(rig, RIVAL, APPLY_LINE);
    for (double began = seconds_now();
         !has_said(standby, "DPR0705") && seconds_now() - began < TAKEOVER_SECONDS;)
        usleep(10 * POLL_MICROSECONDS);
    linger(rig, 0.1 + some_of(rig, 0.4));
    return resume(rig, APPLY);
}

static bool freeze_server(Rig *rig, Site *site, double seconds)
{
    choose_moment(rig, APPLY);
    host_order(site->host, "STOP");
    resume(rig, APPLY);
    linger(rig, seconds);
    host_order(site->host, "CONT");
    return true;
}

static bool freeze_briefly(Rig *rig, Site *site)
{
    return freeze_server(rig, site, 0.05 + some_of(rig, 0.3));
}

static bool freeze_past_timeout(Rig *rig, Site *site)
{
    return freeze_server(rig, site, PAST_TIMEOUT_SECONDS);
}

/* ---- Full disks ---- */

static bool fill_folder(Rig *rig, const char *folder, Fullness fullness)
{
    disk_fill(folder, fullness);
    resume(rig, APPLY);
    write_until(rig, disk_has_refused(), AIMING_SECONDS);
    linger(rig, 0.05 + some_of(rig, 0.25));
    const bool struck = disk_has_refused();
    disk_free();
    return struck;
}

/* PostgreSQL fails the statement, or crashes. MariaDB would wait a minute before it tried again, so it is
 * restarted. */
static bool fill_site(Rig *rig, Site *site)
{
    const bool waits = site->db.engine->id == MARIADB;
    const Fullness fullness = waits || roll(&rig->dice, 2) == 0 ? NO_WRITES : NO_GROWTH;
    choose_moment(rig, APPLY);
    rig_upset(rig, site);
    const bool struck = fill_folder(rig, site->folder, fullness);
    if (waits)
        restart_server(rig, site);
    return struck;
}

static bool fill_spill(Rig *rig, Site *site)
{
    (void)site;
    return fill_folder(rig, scratch("../tmp"), NO_GROWTH);
}

const Fault faults[] = {
    {"kill Apply", AT_DPR, 12, false, false, kill_apply},
    {"kill Capture", AT_DPR, 4, false, false, kill_capture},
    {"terminate Apply", AT_DPR, 2, false, false, terminate_apply},
    {"kill server", AT_SITE, 2, false, false, kill_site},
    {"cut with a reset", AT_SERVER, 2, false, false, reset},
    {"cut between COMMIT and its answer", AT_SERVER, 3, false, false, lose_answer},
    {"cut, and deliver the COMMIT late", AT_SERVER, 2, false, false, delay_commit},
    {"cut silently, dropping packets", AT_SERVER, 1, true, false, drop},
    {"cut silently, acknowledging packets", AT_SERVER, 1, true, false, stall},
    {"freeze Capture", AT_DPR, 2, false, false, freeze_capture},
    {"freeze Apply beside a second one", AT_DPR, 4, false, false, freeze_beside_rival},
    {"freeze Apply beside a standby", AT_DPR, 1, true, false, freeze_beside_standby},
    {"freeze server briefly", AT_SERVER, 1, false, false, freeze_briefly},
    {"freeze server past the time-out", AT_SERVER, 1, true, false, freeze_past_timeout},
    {"fill disk", AT_SITE, 2, false, false, fill_site},
    {"fill disk of spill files", AT_DPR, 2, false, true, fill_spill},
};

const size_t fault_count = LENGTH(faults);
