#include "engine/replica/exchange.h"

#include "catalog/progress.h"
#include "engine/apply/orders.h"
#include "engine/capture/offer.h"
#include "engine/capture/registration.h"
#include "engine/capture/shape.h"

/* A cycle has several maps and spools beside its sorters. */
enum {
    SHARE_OF_SORT_BYTES = 4
};

KeyMap exchange_new_map(const Exchange *exchange)
{
    return keymap_make(exchange->subscription->workspace->limits.sort_bytes / SHARE_OF_SORT_BYTES);
}

Spool exchange_new_spool(const Exchange *exchange)
{
    return spool_make(exchange->subscription->workspace->limits.sort_bytes / SHARE_OF_SORT_BYTES);
}

Exchange exchange_make(const Subscription *subscription)
{
    Exchange exchange = {
        .subscription = subscription, .master = subscription->source, .replica = subscription->target};
    exchange.origin = set_key_identity(&subscription->key, &exchange.arena);
    exchange.taints = exchange.others = exchange_new_map(&exchange);
    return exchange;
}

bool exchange_open(Exchange *exchange, Cycle *cycle, Error *error)
{
    *exchange = exchange_make(cycle->subscription);
    exchange->cycle = cycle;
    exchange->tainted_through = cycle->progress.settled > 0 ? cycle->progress.settled : 0;
    for (size_t i = 0; i < cycle->lanes.count; i++) {
        Lane *lane = &cycle->lanes.items[i];
        const Mapping *down = &lane->plan->member.transfer.mapping;
        if (!down->to)
            continue;
        Pair *pair = LIST_PUSH(&exchange->arena, exchange->pairs);
        if (!pair_make(down, &exchange->arena, pair, error))
            return false;
        pair->lane = lane;
        pair->level = registration_level(lane->origin.registration);
    }
    return true;
}

void exchange_free(Exchange *exchange)
{
    keymap_free(&exchange->taints);
    keymap_free(&exchange->others);
    arena_free(&exchange->arena);
}

static void note_gap(Exchange *exchange, const Name *table, const char *cause, bool numbers_hold)
{
    if (!exchange->gap)
        exchange->gap = !table
                            ? cause
                            : arena_format(&exchange->arena, "%s: %s",
                                           session_show(exchange->replica, table, &exchange->arena), cause);
    exchange->numbers_hold = exchange->numbers_hold && numbers_hold;
}

static bool check_history(Exchange *exchange, Error *error)
{
    const ProgressRow *up = &exchange->up;
    const Pass *pass = NULL;
    if (up->synchpoint < exchange->cycle->progress.settled)
        note_gap(exchange, NULL, "the master no longer has all that it was sent", false);
    if (up->synchpoint == NO_NUMBER)
        return true;
    if (!pass_read_containing(exchange->replica, up->pass, &exchange->arena, &pass, error))
        return false;
    if (!pass || !text_equal(pass->token, up->pass_token) ||
        !text_equal(exchange->head->incarnation, up->incarnation) ||
        !text_equal(up->source_id, exchange->subscription->set.target_id))
        note_gap(exchange, NULL, "the replica was restored or replaced", false);
    return true;
}

/* Only the member's columns: the table may have gained one that its change table lacks. */
static bool describe_changes(Exchange *exchange, Pair *pair, Origin origin)
{
    const Table *table = pair->down->to;
    const Source offered = {.columns = offer_columns(exchange->replica, table, origin.registration,
                                                     origin.extension, &exchange->arena)};
    pair->changes = (Source){.session = exchange->replica,
                             .kind = SOURCE_CAPTURED,
                             .table = table,
                             .changes = origin.registration->changes};
    for (size_t i = 0; i < pair->width; i++) {
        const CapturedColumn *column = source_column(&offered, pair->up.columns.items[i].from->name, false);
        if (!column)
            return false;
        *LIST_PUSH(&exchange->arena, pair->changes.columns) = *column;
    }
    return origin_kind(origin) == SOURCE_CAPTURED;
}

static void check_capture(Exchange *exchange, const Registry *registry, const Lane *lane, Pair *pair)
{
    const Name *table = &lane->member->target;
    const Interest *interest = interests_find(&registry->interests, &lane->member->source);
    const Origin origin = registry_find(registry, table);
    if (!interest && orders_member_waits(exchange->cycle, lane->member))
        return;
    if (!pair || !interest || interest->synchpoint <= 0 || !origin.registration || !origin.extension ||
        !describe_changes(exchange, pair, origin)) {
        note_gap(exchange, table,
                 pair ? "its changes are no longer captured for the master" : "the table is missing", false);
        return;
    }
    pair->start = interest->synchpoint;
    pair->newest = origin.registration->new_synchpoint;
    if (exchange_range(pair, exchange->up.synchpoint, 0).after < origin.registration->old_synchpoint)
        note_gap(exchange, table, "its capture was started anew", false);
}

/* Renewing the triggers would discard the changes that are not sent yet, so that is left to a refresh. */
static bool check_shapes(Exchange *exchange, const Registry *registry, Error *error)
{
    Capture *captures = ARENA_ARRAY(&exchange->arena, Capture, exchange->pairs.count);
    const char **shapes = ARENA_ARRAY(&exchange->arena, const char *, exchange->pairs.count);
    size_t count = 0;
    for (size_t i = 0; i < exchange->pairs.count; i++) {
        const Pair *pair = &exchange->pairs.items[i];
        if (pair->start != NO_NUMBER)
            captures[count++] = (Capture){pair->down->target_name, pair->changes.changes};
    }
    if (!shapes_compare_rows(exchange->replica, captures, count, &exchange->arena, error) ||
        !shapes_read(exchange->replica, captures, count, &exchange->arena, shapes, error))
        return false;
    for (size_t i = 0; i < count; i++) {
        const Extension *stored = extensions_find(&registry->extensions, &captures[i].source);
        const char *cause = shapes[i] ? shape_find_gap(stored->shape, shapes[i]) : "the table is missing";
        if (cause)
            note_gap(exchange, &captures[i].source, cause, shapes[i] != NULL);
        else if (!text_equal(stored->shape, shapes[i]) &&
                 !extension_set_shape(exchange->replica, stored, shapes[i], error))
            return false;
        if (!cause && shape_needs_upgrade(shapes[i]) &&
            !registration_upgrade(exchange->replica, &captures[i].source, error))
            return false;
    }
    return true;
}

/* What a rival Apply has done meanwhile may look like a gap, so the last step is to see that there was none.
 */
bool exchange_look(Exchange *exchange, Error *error)
{
    const Cycle *cycle = exchange->cycle;
    const SetKey *key = &exchange->subscription->key;
    Arena *arena = &exchange->arena;
    Registry registry;
    exchange->gap = NULL;
    exchange->numbers_hold = true;
    if (!progress_read(exchange->master, key, arena, &exchange->up, error) ||
        !pass_read_head(exchange->replica, arena, &exchange->head, error) ||
        !registry_read(exchange->replica, key, arena, &registry, error) || !check_history(exchange, error))
        return false;
    for (size_t i = 0, p = 0; i < cycle->lanes.count; i++) {
        const Lane *lane = &cycle->lanes.items[i];
        Pair *pair = p < exchange->pairs.count && exchange->pairs.items[p].lane == lane
                         ? &exchange->pairs.items[p++]
                         : NULL;
        if (pair)
            pair->start = pair->newest = NO_NUMBER;
        check_capture(exchange, &registry, lane, pair);
    }
    return check_shapes(exchange, &registry, error) &&
           progress_check(exchange->replica, &cycle->progress, error);
}

Range exchange_range(const Pair *pair, int64_t position, int64_t through)
{
    return (Range){position > pair->start ? position : pair->start,
                   through < pair->newest ? through : pair->newest};
}

bool exchange_has_changes(Exchange *exchange, int64_t position, bool *any, Error *error)
{
    int64_t found = 0;
    for (size_t i = 0; exchange->head && found == 0 && i < exchange->pairs.count; i++) {
        const Pair *pair = &exchange->pairs.items[i];
        const Range range = exchange_range(pair, position, exchange->head->synchpoint);
        if (range.after < range.through &&
            !session_query_integer(
                exchange->replica, &found, error, "SELECT 1 FROM %s AND %s LIMIT 1",
                changes_from(exchange->replica, &pair->changes.changes, range, &exchange->arena),
                set_key_other_origin(exchange->replica, &exchange->subscription->key, &exchange->arena)))
            return false;
    }
    *any = found != 0;
    return true;
}

bool exchange_write_progress(Exchange *exchange, int64_t through, ProgressRow *moved, Error *error)
{
    const Pass *head = exchange->head;
    *moved = exchange->up;
    moved->synchpoint = head ? through : NO_NUMBER;
    moved->source_id = exchange->subscription->set.target_id;
    if (head) {
        moved->synchtime = head->synchtime;
        moved->incarnation = head->incarnation;
        moved->pass = head->synchpoint;
        moved->pass_token = head->token;
    }
    const bool ok = progress_write(exchange->master, moved, error);
    moved->version++;
    return ok;
}
