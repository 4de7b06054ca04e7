#include "engine/verify/rewind.h"

#include "engine/apply/orders.h"
#include "engine/capture/change_scan.h"
#include "engine/capture/registration_options.h"
#include "engine/twoway/pair.h"

/* Of a map of keys. */
enum {
    SHARE_OF_SORT_BYTES = 8
};

static void note_marker(ComparedMember *candidate, const Image *image)
{
    if (image->operation != OPERATION_TRUNCATE)
        candidate_set_aside(candidate, OUTCOME_NOT_IN_STEP, NOT_RECORDED);
    else if (candidate_is_open(candidate))
        candidate_set_aside(candidate, OUTCOME_PENDING, "its source has been truncated");
}

/* False for a marker. */
static bool note_change(Diff *diff, const Image *image)
{
    if (image_is_marker(image))
        note_marker(diff->subject->context, image);
    diff->subject->result.backlog += image->operation != OPERATION_UPDATE || image->sign == PLUS;
    return !image_is_marker(image);
}

static bool take_back(void *context, const Image *image, Error *error)
{
    Diff *diff = context;
    return !note_change(diff, image) || diff_add(diff, image->row, image->sign == PLUS ? MINUS : PLUS, error);
}

static bool hold_staged(void *context, const Image *image, Error *error)
{
    Diff *diff = context;
    return !note_change(diff, image) || diff_hold(diff, image->row, true, error);
}

static bool hold_own(void *context, const Image *image, Error *error)
{
    Diff *diff = context;
    if (!image_is_marker(image))
        return diff_hold(diff, image->row, false, error);
    candidate_set_aside(diff->subject->context, OUTCOME_PENDING,
                        "the replica's table was truncated or altered, which the next cycle must answer");
    return true;
}

static bool read_staged(const ComparedMember *candidate, const SourceTable *ccd, Diff *diff, Error *error)
{
    const Subscription *subscription = &candidate->attempt->subscription;
    const ChangeScan scan = {subscription->source, ccd,
                             diff->mapping,        &subscription->ctx->limits,
                             .visit = hold_staged, .context = diff};
    return change_scan_range(&scan, (Range){candidate->attempt->progress.synchpoint, INT64_MAX}, error);
}

static bool read_captured(const ComparedMember *candidate, Diff *diff, Error *error)
{
    const Subscription *subscription = &candidate->attempt->subscription;
    const ChangeScan scan = {subscription->source,       &candidate->plan.source, diff->mapping,
                             &subscription->ctx->limits, .visit = take_back,      .context = diff};
    const char *bookmark = NULL;
    return change_scan_since(&scan, candidate->from, &bookmark, &diff->arena, error);
}

/* The keys that the replica's application has changed, and that no download has answered yet. */
static bool read_own(const ComparedMember *candidate, ImageVisitor *visit, void *context, Arena *arena,
                     Error *error)
{
    const Subscription *subscription = &candidate->attempt->subscription;
    Pair pair;
    const ChangeScan scan = {subscription->target,       &candidate->own,    &pair.up,
                             &subscription->ctx->limits, &subscription->key, .keys_only = true,
                             .unfiltered = true,         .visit = visit,     .context = context};
    const char *bookmark = NULL;
    return pair_make(candidate->subject.mapping, arena, &pair, error) &&
           change_scan_since(&scan, candidate->own_from, &bookmark, arena, error);
}

/* A replica's changes are read after its rows, so that even without a snapshot they account for all of them.
 */
bool rewind_diff(Diff *diff, Error *error)
{
    ComparedMember *candidate = diff->subject->context;
    const SetComparison *attempt = candidate->attempt;
    const SourceTable *source = &candidate->plan.source;
    const SourceTable *ccd = source->kind == SOURCE_STAGED ? source : &candidate->ccd;
    if (source->kind != SOURCE_STATIC)
        diff->subject->result.synchpoint = attempt->progress.synchpoint;
    if (ccd->table && !read_staged(candidate, ccd, diff, error))
        return false;
    if (!diff->mapping->keyed && diff->subject->result.backlog > 0 && candidate_is_open(candidate))
        candidate_set_aside(candidate, OUTCOME_PENDING,
                            "it has no key, and the CCD that it reads has changed");
    return (source->kind != SOURCE_CAPTURED || read_captured(candidate, diff, error)) &&
           (!candidate->own.table || read_own(candidate, hold_own, diff, &diff->arena, error)) &&
           progress_check(attempt->subscription.target, &attempt->progress, error);
}

typedef struct Race {
    const Mapping *mapping;
    NetRules rules;
    Buffer key;
    KeyMap written;
} Race;

static bool note_written(void *context, const DeltaRow *row, Error *error)
{
    Race *race = context;
    return keymap_put(&race->written, digest_of(row->key.data, row->key.size, 0), 1, error);
}

static bool check_unwritten(void *context, const Image *image, Error *error)
{
    Race *race = context;
    uint64_t written = 0;
    buffer_truncate(&race->key, 0);
    if (net_key(race->rules, image->row, race->mapping->to_types, &race->key) &&
        !keymap_get(&race->written, digest_of(race->key.data, race->key.size, 0), &written, error))
        return false;
    if (!written)
        return true;
    error_set(error, MSG_SQL, "a row of %s was changed while it was repaired", race->mapping->label);
    error->kind = ERROR_BUSY;
    return false;
}

/* The written rows are locked, so whoever changed one of them first has committed by now. */
bool rewind_check_unraced(ComparedMember *candidate, const WriteSet *write_set, Error *error)
{
    const TableWrite *table_write = write_set_find_target(write_set, &candidate->member->target);
    if (!candidate->own.table || !table_write)
        return true;
    Race race = {.mapping = table_write->mapping,
                 .rules = comparison_rules(table_write->mapping, write_set->arena),
                 .written = keymap_make(write_set->ctx->limits.sort_bytes / SHARE_OF_SORT_BYTES)};
    const bool ok = delta_each(&table_write->delta, &write_set->spool, race.rules.width, ALL_KINDS,
                               note_written, &race, error) &&
                    read_own(candidate, check_unwritten, &race, write_set->arena, error);
    keymap_free(&race.written);
    buffer_free(&race.key);
    return ok;
}

static void set_aside_for(ComparedMember *candidate, const char *gap, bool needs_order)
{
    const Subscription *subscription = &candidate->attempt->subscription;
    Arena *arena = candidate->attempt->arena;
    candidate_set_aside(candidate, OUTCOME_NOT_IN_STEP, gap);
    candidate->subject.result.remedy =
        needs_order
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

/* A view has no changes of its own to take back. */
static bool judge_view(ComparedMember *candidate, Error *error)
{
    const char *gap = NULL;
    bool changed = false;
    if (!inspect_view(&candidate->attempt->source, &candidate->member->source, candidate->from, &gap,
                      &changed, error))
        return false;
    if (gap)
        set_aside_for(candidate, gap, false);
    else if (changed)
        candidate_set_aside(candidate, OUTCOME_PENDING, "a table of its view has changed");
    return true;
}

static bool judge_changes(ComparedMember *candidate, Error *error)
{
    const char *gap = NULL;
    if (!inspect_retention(&candidate->attempt->source, candidate->member, &candidate->plan.source,
                           &candidate->from, &candidate->ccd, &gap, error))
        return false;
    if (gap) {
        candidate->attempt->outrun = true;
        set_aside_for(candidate, gap, false);
    }
    return true;
}

/* After a gap of its own, a row that differs may be the application's work. Only a refresh saves that. */
static bool judge_replica(ComparedMember *candidate, const Inspection *replicas, Error *error)
{
    const SetComparison *attempt = candidate->attempt;
    const Member *member = candidate->member;
    Session *replica = attempt->subscription.target;
    const char *gap = NULL;

    const PruneControl *prune_control =
        prune_controls_find(&replicas->registry.prune_controls, &member->source);
    const Registered origin = registry_find(&replicas->registry, &member->target);
    if (!inspect_table(replicas, &member->target, false, &gap, error))
        return false;
    if (!gap && prune_control && origin.registration && registered_kind(origin) == SOURCE_CAPTURED) {
        const int64_t settled = attempt->progress.settled;
        candidate->own_from = settled > prune_control->synchpoint ? settled : prune_control->synchpoint;
        if (candidate->own_from >= registration_oldest_position(origin.registration))
            return source_describe(replica, origin, attempt->arena, &candidate->own, error);
    }
    set_aside_for(candidate,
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

static bool judge(ComparedMember *candidate, bool history_holds, const Inspection *replicas, Error *error)
{
    SetComparison *attempt = candidate->attempt;

    const SourceKind kind = candidate->plan.source.kind;
    const char *gap = NULL;

    candidate->from = attempt->progress.synchpoint;
    if (waits_for_load(attempt, candidate->member)) {
        set_aside_for(candidate, "it waits for a load, or for its first cycle after one", false);
        return true;
    }
    if (!history_holds) {
        attempt->outrun = true;
        set_aside_for(candidate, "the source or the target was restored or replaced", true);
        return true;
    }
    if (kind == SOURCE_STATIC)
        return true;
    if (prune_controls_find(&attempt->source.registry.prune_controls, &candidate->member->target)
            ->synchpoint > candidate->from) {
        attempt->outrun = true;
        gap = "it has not been loaded up to the set's position";
    } else if (!inspect_table(&attempt->source, &candidate->member->source, true, &gap, error)) {
        return false;
    }
    if (gap) {
        set_aside_for(candidate, gap, false);
        return true;
    }
    if (kind == SOURCE_VIEW)
        return judge_view(candidate, error);
    return judge_changes(candidate, error) &&
           (!candidate_is_open(candidate) || candidate->member->structure != STRUCTURE_REPLICA ||
            judge_replica(candidate, replicas, error));
}

bool gaps_find(SetComparison *attempt, Error *error)
{
    const Subscription *subscription = &attempt->subscription;
    Inspection replicas = {.session = subscription->target, .arena = attempt->arena};
    bool history_holds = false;
    if (!check_history(attempt, &history_holds, error) ||
        (subscription->set.type == TWO_WAY_SET &&
         !registry_read(subscription->target, &subscription->key, attempt->arena, &replicas.registry, error)))
        return false;
    for (size_t i = 0; i < attempt->candidates.count; i++) {
        ComparedMember *candidate = attempt->candidates.items[i];
        if (candidate_is_open(candidate) && !judge(candidate, history_holds, &replicas, error))
            return FAIL_IN(error, "table %s", candidate->subject.result.table);
    }
    return true;
}
