#include "engine/twoway/replica_sync.h"

#include "base/number.h"
#include "catalog/progress.h"
#include "engine/apply/start_position.h"
#include "engine/capture/registration.h"
#include "engine/capture/registration_options.h"
#include "engine/capture/shape.h"

#include <inttypes.h>
#include <string.h>

/* A cycle has several maps and spools beside its sorters. */
enum {
    SHARE_OF_SORT_BYTES = 4
};

KeyMap replica_sync_new_map(const ReplicaSync *sync)
{
    return keymap_make(sync->subscription->ctx->limits.sort_bytes / SHARE_OF_SORT_BYTES);
}

Spool replica_sync_new_spool(const ReplicaSync *sync)
{
    return spool_make(sync->subscription->ctx->limits.sort_bytes / SHARE_OF_SORT_BYTES);
}

ReplicaSync replica_sync_make(const Subscription *subscription)
{
    ReplicaSync sync = {
        .subscription = subscription, .master = subscription->source, .replica = subscription->target};
    sync.origin = set_key_identity(&subscription->key, &sync.arena);
    sync.rejected_rows = sync.others = replica_sync_new_map(&sync);
    return sync;
}

bool replica_sync_open(ReplicaSync *sync, Cycle *cycle, Error *error)
{
    *sync = replica_sync_make(cycle->subscription);
    sync->cycle = cycle;
    sync->rejected_through = cycle->progress.settled > 0 ? cycle->progress.settled : 0;
    for (size_t i = 0; i < cycle->members.count; i++) {
        MemberState *state = &cycle->members.items[i];
        const Mapping *down = &state->plan->member.table_write.mapping;
        if (!down->to)
            continue;
        Pair *pair = LIST_PUSH(&sync->arena, sync->pairs);
        if (!pair_make(down, &sync->arena, pair, error))
            return false;
        pair->state = state;
        pair->level = state->origin.registration->conflict_level;
    }
    return true;
}

void replica_sync_free(ReplicaSync *sync)
{
    keymap_free(&sync->rejected_rows);
    keymap_free(&sync->others);
    arena_free(&sync->arena);
}

static void note_gap(ReplicaSync *sync, const Name *table, const char *cause, bool numbers_hold)
{
    if (!sync->gap)
        sync->gap = !table ? cause
                           : arena_format(&sync->arena, "%s: %s",
                                          session_show(sync->replica, table, &sync->arena), cause);
    sync->numbers_hold = sync->numbers_hold && numbers_hold;
}

static bool check_history(ReplicaSync *sync, Error *error)
{
    const ProgressRow *up = &sync->up;
    const Pass *pass = NULL;
    if (up->synchpoint < sync->cycle->progress.settled)
        note_gap(sync, NULL, "the master no longer has all that it was sent", false);
    if (up->synchpoint == NO_NUMBER)
        return true;
    if (!pass_read_containing(sync->replica, up->pass, &sync->arena, &pass, error))
        return false;
    if (!pass || !text_equal(pass->token, up->pass_token) ||
        !text_equal(sync->head->incarnation, up->incarnation) ||
        !text_equal(up->source_id, sync->subscription->set.target_id))
        note_gap(sync, NULL, "the replica was restored or replaced", false);
    return true;
}

/* Only the member's columns: the table may have gained one that its change table lacks. */
static bool describe_changes(ReplicaSync *sync, Pair *pair, Registered origin)
{
    const Table *table = pair->down->to;
    const SourceTable offered = {.columns = registration_columns(sync->replica, table, origin.registration,
                                                                 origin.extension, &sync->arena)};
    pair->changes = (SourceTable){.session = sync->replica,
                                  .kind = SOURCE_CAPTURED,
                                  .table = table,
                                  .changes = origin.registration->changes};
    for (size_t i = 0; i < pair->width; i++) {
        const CapturedColumn *column = source_column(&offered, pair->up.columns.items[i].from->name, false);
        if (!column)
            return false;
        *LIST_PUSH(&sync->arena, pair->changes.columns) = *column;
    }
    return registered_kind(origin) == SOURCE_CAPTURED;
}

static void check_capture(ReplicaSync *sync, const Registry *registry, const MemberState *state, Pair *pair)
{
    const Name *table = &state->member->target;
    const PruneControl *prune_control =
        prune_controls_find(&registry->prune_controls, &state->member->source);
    const Registered origin = registry_find(registry, table);
    if (!prune_control && orders_member_waits(sync->cycle, state->member))
        return;
    if (!pair || !prune_control || prune_control->synchpoint <= 0 || !origin.registration ||
        !origin.extension || !describe_changes(sync, pair, origin)) {
        note_gap(sync, table,
                 pair ? "its changes are no longer captured for the master" : "the table is missing", false);
        return;
    }
    pair->start = prune_control->synchpoint;
    pair->newest = origin.registration->new_synchpoint;
    if (replica_sync_range(pair, sync->up.synchpoint, 0).after < origin.registration->old_synchpoint)
        note_gap(sync, table, "its capture was started anew", false);
}

/* Renewing the triggers would discard the changes that are not sent yet, so that is left to a refresh. */
static bool check_shapes(ReplicaSync *sync, const Registry *registry, Error *error)
{
    Capture *captures = ARENA_ARRAY(&sync->arena, Capture, sync->pairs.count);
    const char **shapes = ARENA_ARRAY(&sync->arena, const char *, sync->pairs.count);
    size_t count = 0;
    for (size_t i = 0; i < sync->pairs.count; i++) {
        const Pair *pair = &sync->pairs.items[i];
        if (pair->start != NO_NUMBER)
            captures[count++] = (Capture){pair->down->target_name, pair->changes.changes};
    }
    if (!shapes_compare_rows(sync->replica, captures, count, &sync->arena, error) ||
        !shapes_read(sync->replica, captures, count, &sync->arena, shapes, error))
        return false;
    for (size_t i = 0; i < count; i++) {
        const RegistrationExt *stored = extensions_find(&registry->extensions, &captures[i].source);
        const char *cause = shapes[i] ? shape_find_gap(stored->shape, shapes[i]) : "the table is missing";
        if (cause)
            note_gap(sync, &captures[i].source, cause, shapes[i] != NULL);
        else if (!text_equal(stored->shape, shapes[i]) &&
                 !extension_set_shape(sync->replica, stored, shapes[i], error))
            return false;
        if (!cause && shape_needs_upgrade(shapes[i]) &&
            !registration_upgrade(sync->replica, &captures[i].source, error))
            return false;
    }
    return true;
}

/* What a rival Apply has done meanwhile may look like a gap, so the last step is to see that there was none.
 */
bool replica_sync_look(ReplicaSync *sync, Error *error)
{
    const Cycle *cycle = sync->cycle;
    const SetKey *key = &sync->subscription->key;
    Arena *arena = &sync->arena;
    Registry registry;
    sync->gap = NULL;
    sync->numbers_hold = true;
    if (!progress_read(sync->master, key, arena, &sync->up, error) ||
        !pass_read_head(sync->replica, arena, &sync->head, error) ||
        !registry_read(sync->replica, key, arena, &registry, error) || !check_history(sync, error))
        return false;
    for (size_t i = 0, p = 0; i < cycle->members.count; i++) {
        const MemberState *state = &cycle->members.items[i];
        Pair *pair =
            p < sync->pairs.count && sync->pairs.items[p].state == state ? &sync->pairs.items[p++] : NULL;
        if (pair)
            pair->start = pair->newest = NO_NUMBER;
        check_capture(sync, &registry, state, pair);
    }
    return check_shapes(sync, &registry, error) && progress_check(sync->replica, &cycle->progress, error);
}

Range replica_sync_range(const Pair *pair, int64_t position, int64_t through)
{
    return (Range){position > pair->start ? position : pair->start,
                   through < pair->newest ? through : pair->newest};
}

bool replica_sync_has_changes(ReplicaSync *sync, int64_t position, bool *any, Error *error)
{
    int64_t found = 0;
    for (size_t i = 0; sync->head && found == 0 && i < sync->pairs.count; i++) {
        const Pair *pair = &sync->pairs.items[i];
        const Range range = replica_sync_range(pair, position, sync->head->synchpoint);
        if (range.after < range.through &&
            !session_query_integer(
                sync->replica, &found, error, "SELECT 1 FROM %s AND %s LIMIT 1",
                changes_from(sync->replica, &pair->changes.changes, range, &sync->arena),
                set_key_other_origin(sync->replica, &sync->subscription->key, &sync->arena)))
            return false;
    }
    *any = found != 0;
    return true;
}

bool replica_sync_write_progress(ReplicaSync *sync, int64_t through, ProgressRow *moved, Error *error)
{
    const Pass *head = sync->head;
    *moved = sync->up;
    moved->synchpoint = head ? through : NO_NUMBER;
    moved->source_id = sync->subscription->set.target_id;
    if (head) {
        moved->synchtime = head->synchtime;
        moved->incarnation = head->incarnation;
        moved->pass = head->synchpoint;
        moved->pass_token = head->token;
    }
    const bool ok = progress_write(sync->master, moved, error);
    moved->version++;
    return ok;
}

static Session *session_of(const Feed *feed)
{
    return feed->side == SIDE_MASTER ? feed->subscription->source : feed->subscription->target;
}

static Mapping choose_mapping(const Feed *feed, Arena *arena)
{
    Mapping mapping = feed->side == SIDE_MASTER ? *feed->pair->down : feed->pair->up;
    const size_t count = mapping.columns.count;
    mapping.where = feed->in_slice ? mapping.where : NULL;
    mapping.columns.items =
        memcpy(ARENA_ARRAY(arena, MappedColumn, count), mapping.columns.items, count * sizeof(MappedColumn));
    for (size_t i = 0; feed->keys_only && i < count; i++)
        if (!mapping.columns.items[i].is_key)
            mapping.columns.items[i].sql = "NULL";
    return mapping;
}

/* With a condition, the changes that meet it, whatever their units. */
static bool read_images(const Feed *feed, Range range, const char *condition, Error *error)
{
    Session *session = session_of(feed);
    Arena arena = {0};
    SourceTable source =
        feed->side == SIDE_MASTER ? feed->pair->state->plan->member.source : feed->pair->changes;
    TableWrite table_write = {.mapping = choose_mapping(feed, &arena)};
    const MemberState state = {.feed = &source, .table_write = &table_write};
    const Fetch fetch = {&(WriteSet){.ctx = feed->subscription->ctx}, session, &state, range};
    source.only = arena_format(
        &arena, "%s AND %s", condition ? condition : "1 = 1",
        feed->whose == WHOSE_ANY ? "1 = 1" : set_key_other_origin(session, &feed->subscription->key, &arena));

    const bool own_transaction = !session_in_transaction(session);
    bool ok = !own_transaction || session_begin(session, ACCESS_READ, error);
    if (ok) {
        ok = (condition ? images_read_kept : images_read)(&fetch, feed->visit, feed->context, error);
        ok = own_transaction ? session_end(session, ok, error) : ok;
    }
    arena_free(&arena);
    return ok;
}

bool feed_read(const Feed *feed, Range range, Error *error)
{
    return range.after >= range.through || read_images(feed, range, NULL, error);
}

/* Without horizons, a change that a pass takes meanwhile is missed by the first reading and found by the
 * second. One that is not sequenced yet comes again at the next call. */
static bool read_around_pass(const Feed *feed, int64_t synchpoint, const char **horizon, Arena *arena,
                             Error *error)
{
    Session *session = session_of(feed);
    const Pass *head = NULL;
    Sql unsequenced = session_sql(session);
    session->dialect->capture->add_between(&unsequenced, NULL, NULL);
    if (!read_images(feed, (Range){0}, sql_finish(&unsequenced, arena), error) ||
        !pass_read_head(session, arena, &head, error))
        return false;
    if (*horizon && !integer_parse(*horizon, strlen(*horizon), &synchpoint))
        return FAIL(error, MSG_INTERNAL, "%s is no synchpoint", *horizon);
    *horizon = head ? arena_format(arena, "%" PRId64, head->synchpoint) : NULL;
    return !head || feed_read(feed, (Range){synchpoint, head->synchpoint}, error);
}

/* The head is read before the horizon, so no change falls between the two readings. */
bool feed_read_since(const Feed *feed, int64_t synchpoint, const char **horizon, Arena *arena, Error *error)
{
    Session *session = session_of(feed);
    const CaptureOps *capture = session->dialect->capture;
    const Pass *head = NULL;
    if (capture->gather_unit)
        return read_around_pass(feed, synchpoint, horizon, arena, error);
    if (!*horizon && !(pass_read_head(session, arena, &head, error) &&
                       (!head || feed_read(feed, (Range){synchpoint, head->synchpoint}, error))))
        return false;
    const char *from = head ? head->horizon : *horizon;
    if (!session_query_text(session, arena, horizon, error, "%s", capture->horizon))
        return false;
    if (!from || !*horizon || text_equal(from, *horizon))
        return true;
    Sql between = session_sql(session);
    capture->add_between(&between, from, *horizon);
    const bool ok = read_images(feed, (Range){0}, sql_text(&between), error);
    sql_free(&between);
    return ok;
}

bool feed_read_own(const Feed *feed, Error *error)
{
    return read_images(feed, (Range){0}, session_of(feed)->dialect->capture->own_changes, error);
}
