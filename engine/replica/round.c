#include "engine/replica/round.h"

#include "base/clock.h"
#include "engine/apply/advance.h"
#include "engine/apply/images.h"
#include "engine/apply/orders.h"
#include "engine/apply/refresh.h"
#include "engine/apply/report.h"
#include "engine/capture/sequencer.h"
#include "engine/capture/upkeep.h"
#include "engine/replica/down.h"
#include "engine/replica/hold.h"
#include "engine/replica/up.h"

#include <inttypes.h>

#define PATIENCE (30 * SECOND)
#define RETRY_PAUSE (20 * MILLISECOND)

enum {
    MOST_LOOSE_HOLDS = 5
};

typedef struct Round {
    Cycle *cycle;
    Exchange exchange;
    Dispatch dispatch;
    bool must_hold;
    int loose_holds;   /* attempts that failed under a hold which keeps no later writer out */
    bool tried_beside; /* the last attempt at the way down did not hold the replica */
} Round;

static bool look(Exchange *exchange, Error *error)
{
    const Pass *head = NULL;
    return sequencer_pass(exchange->replica, &exchange->arena, &head, error) &&
           exchange_look(exchange, error);
}

/* What Apply has written at the replica is passed over, so that it can be pruned. */
static void settle_echoes(const Exchange *exchange)
{
    Cycle *cycle = exchange->cycle;
    cycle->must_write = cycle->must_write || cycle->progress.settled != exchange->up.synchpoint;
    cycle->progress.settled = exchange->up.synchpoint;
}

bool round_poll(Cycle *cycle, Error *error)
{
    Exchange exchange;
    bool ok = exchange_open(&exchange, cycle, error) && look(&exchange, error);
    cycle->counts = ok && exchange.gap;
    ok = ok &&
         (cycle->counts || exchange_has_changes(&exchange, cycle->progress.settled, &cycle->counts, error));
    if (ok && !cycle->counts && (ok = up_run(&exchange, &(Dispatch){0}, error)))
        settle_echoes(&exchange);
    exchange_free(&exchange);
    return ok;
}

static bool may_go_on(const Exchange *exchange, Error *error)
{
    Cycle *cycle = exchange->cycle;
    if (!exchange->gap || text_equal(orders_pending(cycle), ORDER_REFRESH))
        return true;
    error_set(error, MSG_REPLICA_GAP, "the changes of the replica %s may be incomplete: %s",
              exchange->replica->address.label, exchange->gap);
    return FAIL_ADVISING(
        error,
        "To send what was recorded, keep the rows that still differ as a conflict, and load it anew, run: %s",
        subscription_command(cycle->subscription, "set refresh", &cycle->arena));
}

/* After a gap, even a change table may be gone. */
static bool send(Round *round, Error *error)
{
    Exchange *exchange = &round->exchange;
    if (!may_go_on(exchange, error))
        return false;
    if (!exchange->numbers_hold || exchange->master->rehearsing || up_run(exchange, &round->dispatch, error))
        return may_go_on(exchange, error);
    if (!exchange->gap || error->kind != ERROR_NO_TABLE)
        return false;
    error_clear(error);
    return true;
}

static bool renew_triggers(Exchange *exchange, Error *error)
{
    NameList tables = {0};
    for (size_t i = 0; i < exchange->pairs.count; i++)
        *LIST_PUSH(&exchange->arena, tables) = exchange->pairs.items[i].down->target_name;
    return upkeep_renew(exchange->replica, &tables, &exchange->arena, error);
}

static bool has_keys_to_settle(Exchange *exchange, bool *any, Error *error)
{
    const Cycle *cycle = exchange->cycle;
    *any = exchange->pairs.count < cycle->lanes.count;
    for (size_t i = 0; i < exchange->pairs.count; i++) {
        const Lane *lane = exchange->pairs.items[i].lane;
        *any = *any || lane->refresh || exchange->pairs.items[i].start == NO_NUMBER ||
               lane->origin.registration->new_synchpoint > lane->from;
    }
    return *any || exchange_has_changes(exchange, cycle->progress.settled, any, error);
}

static bool needs_hold(const Round *round)
{
    const Exchange *exchange = &round->exchange;
    bool needs = round->must_hold || exchange->rejected > 0 || advance_count_snapshots(round->cycle) > 0;
    for (size_t i = 0; i < exchange->pairs.count; i++)
        needs = needs || exchange->pairs.items[i].level == CONFLICT_ENHANCED;
    return needs && !exchange->master->rehearsing;
}

static void note_rejections(Round *round)
{
    Cycle *cycle = round->cycle;
    const int64_t count = round->exchange.rejected;
    if (count == 0)
        return;
    cycle->rejected = count;
    error_set(&cycle->rejection, MSG_REJECTED,
              "the master has rejected %" PRId64 " transaction%s of the replica, where %s undone", count,
              text_plural(count), count == 1 ? "it is" : "they are");
    error_advise(&cycle->rejection, "To see, retry or dismiss %s, run: dpr conflicts %s",
                 count == 1 ? "it" : "them",
                 text_shell_word(&cycle->arena, cycle->subscription->control->address.label));
}

static bool report(Round *round, Error *error)
{
    Cycle *cycle = round->cycle;
    const Dispatch dispatch = round->dispatch;
    round->dispatch = (Dispatch){0};
    tally_add(&cycle->tally, &dispatch.tally);
    if (dispatch.overruling > 0)
        log_warning(
            cycle->subscription->workspace->log, MSG_OVERRULED,
            "Set %s: %" PRId64
            " transaction%s of the replica replaced changes of the master's, which 'dpr conflicts' keeps.",
            subscription_label(cycle->subscription, &cycle->arena), dispatch.overruling,
            text_plural(dispatch.overruling));
    const ProgressRow *up = &round->exchange.up;
    return (dispatch.units == 0 && cycle->rejected == 0) ||
           report_way_up(cycle, &dispatch.tally,
                         dispatch.units > 0 ? dispatch.position
                                            : (Position){up->synchpoint, up->synchtime, cycle->started},
                         error);
}

static bool go_down(Round *round, Error *error)
{
    Exchange *exchange = &round->exchange;
    const bool holds = needs_hold(round);
    round->tried_beside = !holds;
    if (holds && !hold_begin(exchange, error))
        return false;
    Block block;
    block_start(&block, round->cycle);
    bool ok = (!holds || (exchange_look(exchange, error) && send(round, error))) &&
              down_write(exchange, &block, holds, error);
    ok = holds ? session_end(exchange->replica, ok, error) : ok;
    if (ok)
        note_rejections(round);
    ok = ok && report(round, error) && block_accept(&block, error);
    block_finish(&block);
    return ok;
}

static bool attempt(Round *round, Error *error)
{
    Exchange *exchange = &round->exchange;
    bool settles = false;
    round->tried_beside = false;
    bool ok = exchange_open(exchange, round->cycle, error) && look(exchange, error) && send(round, error) &&
              (!exchange->gap || renew_triggers(exchange, error)) &&
              has_keys_to_settle(exchange, &settles, error);
    if (ok && !settles)
        settle_echoes(exchange);
    ok = ok && (settles ? go_down(round, error) : advance_run(round->cycle, error));
    exchange_free(exchange);
    return ok;
}

/* The replica's own rows may be what stood in the way, so the next attempt starts with up again. */
static bool may_try_again(Round *round, int64_t deadline, const Error *error)
{
    const bool busy = error->kind == ERROR_BUSY && error->id != MSG_OVERTAKEN;
    const bool escalates =
        round->tried_beside && (busy || error_blames_rows(error) || error->id == MSG_REPLICA_TRIGGER);
    round->must_hold = round->must_hold || escalates;
    const bool overtaken = round->cycle->subscription->target->dialect->ddl_commits &&
                           error_blames_rows(error) && round->loose_holds++ < MOST_LOOSE_HOLDS;
    return escalates || overtaken || (busy && clock_ticks() < deadline);
}

static bool run_attempts(Round *round, Error *error)
{
    Cycle *cycle = round->cycle;
    const Log *log = cycle->subscription->workspace->log;
    const int64_t deadline = clock_ticks() + PATIENCE;
    const int64_t version = cycle->progress.version;
    for (size_t prepared = 0; log_may_continue(log, error);) {
        const size_t loads = advance_count_snapshots(cycle);
        if (loads > prepared && !refresh_prepare(cycle, error))
            return false;
        prepared = loads;
        const bool ok = attempt(round, error);
        if (loads > 0)
            cycle->runner->plan.signature = NULL;
        if (ok || cycle->progress.version != version ||
            (advance_count_snapshots(cycle) <= loads && !may_try_again(round, deadline, error)))
            return ok;
        error_clear(error);
        cycle->culprit = NULL;
        log_pause(log, RETRY_PAUSE);
    }
    return false;
}

bool round_run(Cycle *cycle, Error *error)
{
    Round round = {.cycle = cycle};
    if (cycle->held_back) {
        error_set(error, MSG_NOT_TWO_WAY,
                  "the event %s has an end, and a replica always gets the master's present rows",
                  cycle->runner->event->name);
        return FAIL_ADVISING(error, "Set its END_SYNCHPOINT and END_OF_PERIOD to NULL.");
    }
    if (run_attempts(&round, error))
        return true;
    /* What has gone up stays there. */
    Error unreported = {0};
    if (round.dispatch.units > 0 && !report(&round, &unreported))
        error_clear(&unreported);
    return false;
}
