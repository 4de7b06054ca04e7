#include "engine/verify/rewind.h"

#include "engine/apply/orders.h"
#include "engine/capture/change_scan.h"
#include "engine/capture/lineage.h"
#include "engine/twoway/pair.h"

/* The part of the sort memory that a map of keys may use. */
enum {
    SHARE_OF_SORT_BYTES = 8
};

/* ---- Taking changes back ---- */

/* A gap marker may hold a change made right after DDL, which the next cycle turns into an ordinary one. */
static void note_marker(ComparedMember *item, const Image *image)
{
    if (image->operation != OPERATION_TRUNCATE) {
        compared_member_set_aside(item, OUTCOME_NOT_IN_STEP, NOT_RECORDED);
        item->awaits_apply = item->is_altered = true;
    } else if (compared_member_is_pending(item)) {
        compared_member_set_aside(item, OUTCOME_PENDING, "its source has been truncated");
    }
}

/* Counts the change in the backlog. False for a marker, which has no row. */
static bool note_change(Diff *diff, const Image *image)
{
    if (image_is_marker(image))
        note_marker(diff->compared->context, image);
    diff->compared->result.backlog += image->operation != OPERATION_UPDATE || image->sign == PLUS;
    return !image_is_marker(image);
}

static bool undo_change(void *context, const Image *image, Error *error)
{
    Diff *diff = context;
    return !note_change(diff, image) || diff_add(diff, image->row, image->sign == PLUS ? MINUS : PLUS, error);
}

static bool ignore_ccd_key(void *context, const Image *image, Error *error)
{
    Diff *diff = context;
    return !note_change(diff, image) || diff_ignore_key(diff, image->row, true, error);
}

static bool ignore_replica_key(void *context, const Image *image, Error *error)
{
    Diff *diff = context;
    if (!image_is_marker(image))
        return diff_ignore_key(diff, image->row, false, error);
    compared_member_set_aside(
        diff->compared->context, OUTCOME_PENDING,
        "the replica's table was truncated or altered, which the next cycle must answer");
    return true;
}

static bool read_ccd(const ComparedMember *item, const SourceTable *ccd, Diff *diff, Error *error)
{
    const Subscription *subscription = &item->attempt->subscription;
    const ChangeScan scan = {subscription->source,    ccd,
                             item->compared.mapping,  &subscription->ctx->limits,
                             .visit = ignore_ccd_key, .context = diff};
    return change_scan_range(&scan, (Range){item->attempt->progress.synchpoint, INT64_MAX}, error);
}

static bool ignore_new_key(void *context, const Image *image, Error *error)
{
    return image->sign == MINUS || diff_ignore_key(context, image->row, true, error);
}

/* Where an insert may have replaced a row that was not recorded, its key cannot be taken back. */
static bool read_captured(const ComparedMember *item, Diff *diff, Error *error)
{
    const Subscription *subscription = &item->attempt->subscription;
    ChangeScan scan = {subscription->source,       &item->plan.source,   diff->mapping,
                       &subscription->ctx->limits, .visit = undo_change, .context = diff};
    const char *bookmarks[2] = {0};
    if (!change_scan_since(&scan, item->from, &bookmarks[0], &diff->arena, error))
        return false;
    scan.visit = ignore_new_key;
    scan.new_keys_only = true;
    return !changes_may_lack_replaced(scan.table, item->from) ||
           change_scan_since(&scan, item->from, &bookmarks[1], &diff->arena, error);
}

/* Visits the keys that the replica's application has changed, and that no download has written since. */
static bool read_replica_changes(const ComparedMember *item, ImageVisitor *visit, void *context, Arena *arena,
                                 Error *error)
{
    const Subscription *subscription = &item->attempt->subscription;
    Pair pair;
    const ChangeScan scan = {subscription->target,       &item->own,         &pair.up,
                             &subscription->ctx->limits, &subscription->key, .keys_only = true,
                             .unfiltered = true,         .visit = visit,     .context = context};
    const char *bookmark = NULL;
    return pair_make(item->compared.mapping, arena, &pair, error) &&
           change_scan_since(&scan, item->own_from, &bookmark, arena, error);
}

/* The keys that a CCD has changed by the last range include those that it had by any earlier one. */
bool rewind_diff(Diff *diff, Error *error)
{
    ComparedMember *item = diff->compared->context;
    const SetComparison *attempt = item->attempt;
    const SourceTable *source = &item->plan.source;
    const SourceTable *ccd = source->kind == SOURCE_CCD ? source : &item->ccd;
    if (source->kind != SOURCE_STATIC)
        diff->compared->result.synchpoint = attempt->progress.synchpoint;
    if (ccd->table && !diff->has_more_ranges && !read_ccd(item, ccd, diff, error))
        return false;
    if (ccd->table && !diff->mapping->keyed && diff->compared->result.backlog > 0 &&
        compared_member_is_pending(item))
        compared_member_set_aside(item, OUTCOME_PENDING,
                                  "it has no key, and the CCD that it reads has changed");
    return source->kind != SOURCE_CAPTURED || read_captured(item, diff, error);
}

/* A replica's changes are read after its rows, so that even without a snapshot they account for all of them.
 */
bool rewind_check_target(Diff *diff, Error *error)
{
    const ComparedMember *item = diff->compared->context;
    return (!item->own.table || read_replica_changes(item, ignore_replica_key, diff, &diff->arena, error)) &&
           progress_check(item->attempt->subscription.target, &item->attempt->progress, error);
}

/* ---- Concurrent writes at a replica ---- */

typedef struct WrittenKeys {
    const Mapping *mapping;
    NetRules rules;
    Buffer key;
    KeyMap written;
} WrittenKeys;

static bool note_written(void *context, const DeltaRow *row, Error *error)
{
    WrittenKeys *keys = context;
    return keymap_put(&keys->written, digest_of(row->key.data, row->key.size, 0), 1, error);
}

static bool check_unwritten(void *context, const Image *image, Error *error)
{
    WrittenKeys *keys = context;
    uint64_t written = 0;
    buffer_truncate(&keys->key, 0);
    if (net_key(keys->rules, image->row, keys->mapping->to_types, &keys->key) &&
        !keymap_get(&keys->written, digest_of(keys->key.data, keys->key.size, 0), &written, error))
        return false;
    if (!written)
        return true;
    error_set(error, MSG_CONCURRENT_WRITE, "a row of %s was changed while it was repaired",
              keys->mapping->label);
    error->kind = ERROR_BUSY;
    return false;
}

/* The written rows are locked, so whoever changed one of them first has committed by now. */
bool rewind_check_concurrent_writes(ComparedMember *item, const WriteSet *write_set, Error *error)
{
    const TableWrite *table_write = write_set_find_target(write_set, &item->member->target);
    if (!item->own.table || !table_write)
        return true;
    WrittenKeys keys = {.mapping = table_write->mapping,
                        .rules = comparison_rules(table_write->mapping, write_set->arena),
                        .written = keymap_make(write_set->ctx->limits.sort_bytes / SHARE_OF_SORT_BYTES)};
    const bool ok = delta_each(&table_write->delta, &write_set->spool, keys.rules.width, ALL_KINDS,
                               note_written, &keys, error) &&
                    read_replica_changes(item, check_unwritten, &keys, write_set->arena, error);
    keymap_free(&keys.written);
    buffer_free(&keys.key);
    return ok;
}

/* ---- Gaps ---- */

static void set_aside_for(ComparedMember *item, const char *gap, bool needs_refresh)
{
    const Subscription *subscription = &item->attempt->subscription;
    Arena *arena = item->attempt->arena;
    compared_member_set_aside(item, OUTCOME_NOT_IN_STEP, gap);
    item->compared.result.remedy =
        needs_refresh
            ? subscription_command(subscription, "set refresh", arena)
            : arena_format(arena, "%s --once",
                           command_to_apply(&subscription->set, subscription->control->address.label, arena));
}

/* A repair from a restored source would overwrite what may be the last good copy. */
static bool check_history(SetComparison *attempt, bool *holds, Error *error)
{
    const ProgressRow *progress = &attempt->progress;
    *holds = progress->synchpoint != NO_NUMBER &&
             text_equal(progress->source_id, attempt->subscription.set.source_id);
    return !*holds || inspect_history(&attempt->source, progress, holds, error);
}

/* A view has no changes that could be taken back, so it is compared only if its tables have not changed. */
static bool check_view(ComparedMember *item, Error *error)
{
    const char *gap = NULL;
    bool changed = false;
    if (!inspect_view(&item->attempt->source, &item->member->source, item->from, &gap, &changed, error))
        return false;
    if (gap)
        set_aside_for(item, gap, false);
    else if (changed)
        compared_member_set_aside(item, OUTCOME_PENDING, "a table of its view has changed");
    return true;
}

static bool check_retention(ComparedMember *item, Error *error)
{
    const char *gap = NULL;
    if (!inspect_retention(&item->attempt->source, item->member, &item->plan.source, &item->from, &item->ccd,
                           &gap, error))
        return false;
    if (gap) {
        item->attempt->maybe_pruned = true;
        set_aside_for(item, gap, false);
    }
    return true;
}

/*
 * After a gap in the replica's capture, a differing row may be its application's work. Only a refresh logs
 * such rows.
 */
static bool check_replica(ComparedMember *item, const Inspection *replicas, Error *error)
{
    const SetComparison *attempt = item->attempt;
    const Member *member = item->member;
    Session *replica = attempt->subscription.target;
    const char *gap = NULL;

    const PruneControl *prune_control =
        prune_controls_find(&replicas->registry.prune_controls, &member->source);
    const Registered origin = registry_find(&replicas->registry, &member->target);
    if (!inspect_table(replicas, &member->target, false, &gap, error))
        return false;
    if (!gap && prune_control && origin.registration && registered_kind(origin) == SOURCE_CAPTURED) {
        const int64_t settled = attempt->progress.settled;
        item->own_from = settled > prune_control->synchpoint ? settled : prune_control->synchpoint;
        if (item->own_from >= registration_oldest_position(origin.registration))
            return source_describe(replica, origin, attempt->arena, &item->own, error);
    }
    set_aside_for(item,
                  arena_format(attempt->arena, "the replica's own changes may be incomplete: %s",
                               gap ? gap : "their capture was started anew"),
                  true);
    return true;
}

static bool waits_for_load(SetComparison *attempt, const Member *member)
{

    const PruneControl *prune_control =
        prune_controls_find(&attempt->source.registry.prune_controls, &member->target);
    return attempt->progress.synchpoint == NO_NUMBER || set_was_edited(&attempt->subscription.set) ||
           orders_pending(&attempt->subscription.set, &attempt->progress) ||
           orders_member_waits(&attempt->progress, member) || !prune_control ||
           prune_control->synchpoint == NO_NUMBER;
}

static bool check_source(ComparedMember *item, bool has_history, Error *error)
{
    SetComparison *attempt = item->attempt;

    const SourceKind kind = item->plan.source.kind;
    const char *gap = NULL;

    item->from = attempt->progress.synchpoint;
    if (waits_for_load(attempt, item->member)) {
        set_aside_for(item, "it waits for a load, or for its first cycle after one", false);
        return true;
    }
    if (!has_history) {
        attempt->maybe_pruned = true;
        set_aside_for(item, "the source or the target was restored or replaced", true);
        return true;
    }
    if (kind == SOURCE_STATIC)
        return true;
    if (prune_controls_find(&attempt->source.registry.prune_controls, &item->member->target)->synchpoint >
        item->from) {
        attempt->maybe_pruned = true;
        gap = "it has not been loaded up to the set's position";
    } else if (!inspect_table(&attempt->source, &item->member->source, true, &gap, error)) {
        return false;
    } else {
        item->awaits_apply = item->is_altered = gap != NULL;
    }
    if (gap) {
        set_aside_for(item, gap, false);
        return true;
    }
    if (kind == SOURCE_VIEW)
        return check_view(item, error);
    gap = inspect_unfollowed_ddl(&attempt->source, item->member, item->from, attempt->in_ranges);
    if (gap) {
        set_aside_for(item, gap, false);
        item->awaits_apply = true;
        return true;
    }
    return check_retention(item, error);
}

static bool check_member(ComparedMember *item, bool has_history, const Inspection *replicas, Error *error)
{
    if (!check_source(item, has_history, error))
        return false;
    /* The first range finds the same, and waits for it to pass. */
    if (item->is_altered && item->attempt->in_ranges) {
        compared_member_set_aside(item, OUTCOME_EQUAL, NULL);
        item->compared.result.remedy = NULL;
    }
    return (!compared_member_is_pending(item) || item->member->structure != STRUCTURE_REPLICA ||
            check_replica(item, replicas, error));
}

bool rewind_find_gaps(SetComparison *attempt, Error *error)
{
    const Subscription *subscription = &attempt->subscription;
    Inspection replicas = {.session = subscription->target, .arena = attempt->arena};
    bool has_history = false;
    if (!check_history(attempt, &has_history, error) ||
        (subscription->set.type == TWO_WAY_SET &&
         !registry_read(subscription->target, &subscription->key, attempt->arena, &replicas.registry, error)))
        return false;
    for (size_t i = 0; i < attempt->compared.count; i++) {
        ComparedMember *item = attempt->compared.items[i];
        if (compared_member_is_pending(item) && !check_member(item, has_history, &replicas, error))
            return FAIL_IN(error, "table %s", item->compared.result.table);
    }
    return true;
}

/* ---- Later snapshots of the source ---- */

static bool has_same_columns(const char *planned, const char *current, Arena *arena)
{
    const Lineage earlier = lineage_unpack(planned, arena);
    const Lineage now = lineage_unpack(current, arena);
    for (size_t i = 0; i < earlier.count; i++) {
        const LineageColumn *column = lineage_find(&now, earlier.items[i].name);
        if (!column || !text_equal(column->id, earlier.items[i].id))
            return false;
    }
    return true;
}

/* A table that Apply has followed through DDL has the same changes, in a change table with other columns. */
static bool follow_capture(ComparedMember *item, Registered registered, Error *error)
{
    SetComparison *attempt = item->attempt;
    const RegistrationExt *extension = registered.extension;
    if (text_equal(extension->lineage, item->lineage))
        return true;
    if (!has_same_columns(item->lineage, extension->lineage, attempt->arena)) {
        set_aside_for(item, "the table was altered", false);
        return true;
    }
    item->lineage = arena_text(attempt->arena, extension->lineage);
    if (!registry_read(attempt->source.session, &attempt->subscription.key, attempt->arena,
                       &attempt->source.registry, error))
        return false;
    return source_describe(attempt->source.session,
                           registry_find(&attempt->source.registry, &item->member->source), attempt->arena,
                           &item->plan.source, error);
}

bool rewind_check_range(Diff *diff, Error *error)
{
    ComparedMember *item = diff->compared->context;
    SetComparison *attempt = item->attempt;
    bool has_history = false;
    item->is_altered = false;
    item->ccd = (SourceTable){0};
    arena_reset(&attempt->range_arena);
    attempt->source = (Inspection){.session = attempt->subscription.source, .arena = &attempt->range_arena};
    if (!registry_read(attempt->source.session, &attempt->subscription.key, &attempt->range_arena,
                       &attempt->source.registry, error) ||
        !check_history(attempt, &has_history, error) || !check_source(item, has_history, error))
        return false;
    return !compared_member_is_pending(item) || item->plan.source.kind != SOURCE_CAPTURED ||
           follow_capture(item, registry_find(&attempt->source.registry, &item->member->source), error);
}
