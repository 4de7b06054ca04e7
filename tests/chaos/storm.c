#include "tests/chaos/storm.h"

#include "tests/chaos/drills.h"
#include "tests/chaos/faults.h"
#include "tests/chaos/oracle.h"
#include "tests/chaos/tally.h"
#include "tests/chaos/workload.h"

#include <string.h>
#include <unistd.h>

#define CHECK_INTERVAL_SECONDS 0.5

enum {
    MOST_CARDS = 200,
    MOST_MISSES = 20,
    WARM_UP_TRANSACTIONS = 15,
    POLL_MICROSECONDS = 8000
};

typedef struct {
    const Fault *fault;
    Role role;
} Card;

typedef struct {
    Rig *rig;
    const Storm *storm;
    Card cards[MOST_CARDS];
    int cards_left;

    Db straggler; /* a transaction that stays open through a fault */
    bool straggles;
    int serial;
    long long refreshes; /* that may have happened by now */
    double checked_at;
} Run;

/* ---- The deck ---- */

static bool can_hit(const Rig *rig, Card card)
{
    if (card.fault->aim == AT_DPR)
        return card.role == SOURCE;
    return card.fault->aim == AT_SITE || rig->sites[card.role]->host;
}

static int copies_of(const Run *run, Card card)
{
    const Storm *storm = run->storm;
    if (!can_hit(run->rig, card) || (storm->only && !strstr(card.fault->name, storm->only)) ||
        (storm->quick && card.fault->is_slow))
        return 0;
    if (storm->faults > 0)
        return card.fault->weight;
    return !card.fault->is_slow || run->cards_left == 0 ||
           run->cards[run->cards_left - 1].fault != card.fault;
}

static void fill_deck(Run *run)
{
    for (size_t i = 0; i < fault_count * ROLES; i++) {
        const Card card = {&faults[i / ROLES], (Role)((i + i / ROLES + run->rig->seed) % ROLES)};
        for (int n = copies_of(run, card); n > 0 && run->cards_left < MOST_CARDS; n--)
            run->cards[run->cards_left++] = card;
    }
    if (run->cards_left == 0)
        give_up("no such fault can hit this layout");
}

/* The deck has dice of its own, so that a seed deals the same faults whatever their timing does. */
static Card deal(Run *run, Dice *dice)
{
    if (run->cards_left == 0)
        fill_deck(run);
    Card *place = &run->cards[roll(dice, run->cards_left)];
    const Card card = *place;
    *place = run->cards[--run->cards_left];
    return card;
}

/* ---- Catching up ---- */

/* Returns true at a broken promise, which ends the wait. */
static bool watch(Run *run)
{
    Rig *rig = run->rig;
    start_services(rig);
    if (seconds_now() - run->checked_at > CHECK_INTERVAL_SECONDS) {
        check_consistent(rig);
        check_no_set_stopped(rig);
        run->checked_at = seconds_now();
    }
    usleep(POLL_MICROSECONDS);
    return rig->broken != NULL;
}

/* The replica's mark is written again where it was rejected together with another transaction. */
static bool has_gone_up(Run *run)
{
    Site *replica = run->rig->sites[TARGET];
    const char *is_marked = text("SELECT count(*) FROM flag WHERE id = 2 AND n = %d", run->serial);
    if (site_number(run->rig->sites[SOURCE], is_marked) > 0)
        return true;
    if (site_number(replica, is_marked) == 0) {
        const char *mark = text("UPDATE flag SET n = %d WHERE id = 2", run->serial);
        Db *db = site_db(replica);
        if (try_sql(db, text("{begin}; %s", mark)) || workload_commit(db, true))
            try_sql(db, "ROLLBACK");
    }
    return false;
}

static bool has_come_down(Run *run)
{
    return site_number(run->rig->sites[TARGET],
                       text("SELECT count(*) FROM beacon AS a, beacon_summed AS b, flag AS c"
                            " WHERE a.id = 1 AND c.id = 1 AND a.n = %d AND b.n = a.n AND c.n = a.n",
                            run->serial)) > 0;
}

/* A mark that is committed after everything else must arrive after everything else. So what is missing then
 * is lost. */
static void catch_up(Run *run)
{
    Rig *rig = run->rig;
    run->serial++;
    run->checked_at = seconds_now();
    eventually(has_gone_up(run) || watch(run));
    if (rig->broken)
        return;
    site_sql(rig->sites[SOURCE],
             text("{begin}; UPDATE beacon SET n = %d; UPDATE flag SET n = %d WHERE id = 1; COMMIT",
                  run->serial, run->serial));
    eventually(has_come_down(run) || watch(run));
}

static bool has_no_stray(Run *run)
{
    return site_number(run->rig->sites[TARGET], "SELECT count(*) FROM beacon") == 1;
}

/* ---- A round ---- */

static void end_straggler(void *argument)
{
    Db *db = argument;
    db->engine->disconnect(db);
}

static void begin_straggler(Run *run)
{
    Db *db = &run->straggler;
    const bool is_open = db->handle && !try_sql(db, "SELECT 1");
    if (!is_open)
        end_straggler(db);
    run->straggles = (is_open || !(db->engine->connect(db, NULL) || workload_prepare(db))) &&
                     !workload_transfer(db, &run->rig->dice, ++run->serial, true);
    if (!run->straggles)
        end_straggler(db);
}

/* It has drawn its numbers before all that has arrived by now. */
static void commit_straggler(Run *run)
{
    if (run->straggles && !workload_commit(&run->straggler, false))
        tally_add("seen", "transactions that stayed open through a fault", 1);
    run->straggles = false;
}

/* A stray row shows whether the order is obeyed. The histories and aggregates are left out, and so stay
 * exact. */
static void order_refresh(Run *run, bool of_replica)
{
    Rig *rig = run->rig;
    if (!of_replica)
        site_sql(rig->sites[TARGET], "DELETE FROM beacon WHERE id = 2; INSERT INTO beacon VALUES (2, 0)");
    rig_do(rig, of_replica ? "set refresh Q BOTH --control $C" : REFRESH_COPIES_LINE);
    run->refreshes++;
    tally_add("seen", "refreshes that were ordered", 1);
}

static bool strike(Run *run, Card card)
{
    Rig *rig = run->rig;
    const char *name =
        card.fault->aim == AT_DPR ? card.fault->name : text("%s: %s", card.fault->name, role_name(card.role));
    start_services(rig);
    tell("%s", name);
    const bool struck = card.fault->strike(rig, rig->sites[card.role]);
    if (struck)
        tally_add(run->storm->group, name, 1);
    else
        tell("  missed");
    check_consistent(rig);
    return struck;
}

static void recover(Run *run)
{
    Rig *rig = run->rig;
    start_services(rig);
    commit_straggler(run);
    writers_finish(rig, 1);
    if (!rig->broken)
        catch_up(run);
    eventually(rig->broken || has_no_stray(run) || watch(run));
    if (check_exact(rig) && check_no_set_stopped(rig))
        check_refreshes(rig, run->refreshes);
    for (Role role = 0; role < ROLES; role++)
        if (rig->sites[role]->proxy)
            proxy_mend(rig->sites[role]->proxy);
    if (kill_process(&rig->actors[RIVAL]))
        kill_process(&rig->actors[APPLY]);
    rig_calm(rig);
}

/* Some faults come during a refresh, and some while dpr is still recovering from the one before. */
static void play(Run *run, Card card, bool *is_recovered)
{
    Rig *rig = run->rig;
    Dice *dice = &rig->dice;
    bool struck = false;
    for (int misses = 0; !struck && !rig->broken; misses++) {
        if (misses == MOST_MISSES)
            give_up("'%s' never hit anything", card.fault->name);
        if (!*is_recovered && (card.fault->refreshes || card.fault->is_slow || misses > 0)) {
            recover(run);
            *is_recovered = true;
        }
        if (*is_recovered && !rig->broken && (roll(dice, 8) == 0 || card.fault->refreshes))
            order_refresh(run, !card.fault->refreshes && roll(dice, 3) == 0);
        if (roll(dice, 2) == 0 && *is_recovered && rig->sites[SOURCE]->host)
            begin_straggler(run);
        *is_recovered = false;
        struck = !rig->broken && strike(run, card);
    }
    *is_recovered = roll(dice, 6) > 0 || card.fault->is_slow;
    if (*is_recovered && !rig->broken)
        recover(run);
}

/* The first load runs beside the writers. */
static void deploy(Run *run)
{
    Rig *rig = run->rig;
    drills_deploy(rig);
    writers_finish(rig, WARM_UP_TRANSACTIONS);
    run->refreshes = count_refreshes(rig);
    run->straggler = rig->sites[SOURCE]->db;
    run->straggler.handle = NULL;
    at_end(end_straggler, &run->straggler);
    recover(run);
}

/* A process that ends in good order shows what it has leaked on its way through the faults. */
static void wind_up(Run *run)
{
    Rig *rig = run->rig;
    for (int i = 0; i < WRITERS; i++)
        tally_add("seen", "transactions of the writers", rig->board->desks[i].commits);
    tally_add("seen", "transactions of a replica that were rejected",
              site_number(rig->sites[SOURCE],
                          "SELECT count(*) FROM {asn}ibmsnap_conflict_rows WHERE source_table = 'receipt'"));
    const Actor services[] = {APPLY, CAPTURE};
    for (size_t i = 0; i < LENGTH(services); i++) {
        Process *service = rig->actors[services[i]];
        if (service && has_said(service, " is following ") && send_signal(service, SIGTERM))
            eventually(has_ended(service));
    }
}

int storm_run(Rig *rig, const Storm *storm)
{
    Run *run = allocate(sizeof *run);
    Dice deck = {rig->seed + 1};
    bool is_recovered = true;
    *run = (Run){.rig = rig, .storm = storm};
    deploy(run);
    fill_deck(run);
    const int count = storm->faults > 0 ? storm->faults : run->cards_left;
    int dealt = 0;
    for (; dealt < count && !rig->broken; dealt++) {
        rig->dice = (Dice){(uint64_t)roll(&deck, INT32_MAX)};
        play(run, deal(run, &deck), &is_recovered);
    }
    if (!is_recovered && !rig->broken)
        recover(run);
    if (!rig->broken)
        wind_up(run);
    return dealt;
}
