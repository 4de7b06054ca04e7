#include "engine/verify/rewind.h"

#include "dialects/changes.h"
#include "engine/apply/goal.h"
#include "engine/apply/start_position.h"
#include "engine/capture/change_reader.h"
#include "engine/capture/registration_options.h"
#include "engine/capture/shape.h"
#include "engine/twoway/replica_sync.h"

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

static bool read_staged(ComparedMember *candidate, const SourceTable *ccd, Diff *diff, Error *error)
{
    const SetComparison *attempt = candidate->attempt;
    const MemberState state = {.feed = ccd, .table_write = candidate->subject.table_write};
    const Fetch fetch = {&(WriteSet){.ctx = attempt->subscription.ctx}, attempt->subscription.source, &state,
                         (Range){attempt->progress.synchpoint, INT64_MAX}};
    return images_read(&fetch, hold_staged, diff, error);
}

static bool read_captured(ComparedMember *candidate, Diff *diff, Error *error)
{
    const Pair pair = {.down = diff->mapping, .state = &candidate->state};
    const Feed feed = {.subscription = &candidate->attempt->subscription,
                       .pair = &pair,
                       .side = SIDE_MASTER,
                       .whose = WHOSE_ANY,
                       .in_slice = true,
                       .visit = take_back,
                       .context = diff};
    const char *horizon = NULL;
    return feed_read_since(&feed, candidate->state.from, &horizon, &diff->arena, error);
}

/* The keys that the replica's application has changed, and that the way down has not answered. */
static bool read_own(ComparedMember *candidate, ImageVisitor *visit, void *context, Arena *arena,
                     Error *error)
{
    Pair pair;
    const Feed feed = {.subscription = &candidate->attempt->subscription,
                       .pair = &pair,
                       .side = SIDE_REPLICA,
                       .whose = WHOSE_OTHERS,
                       .keys_only = true,
                       .visit = visit,
                       .context = context};
    const char *horizon = NULL;
    if (!pair_make(&candidate->subject.table_write->mapping, arena, &pair, error))
        return false;
    pair.changes = candidate->own;
    return feed_read_since(&feed, candidate->own_from, &horizon, arena, error);
}

/* A replica's changes are read after its rows, so that even without a snapshot they account for all of them.
 */
bool rewind_diff(Diff *diff, Error *error)
{
    ComparedMember *candidate = diff->subject->context;
    const SetComparison *attempt = candidate->attempt;
    const SourceTable *source = &candidate->plan.member.source;
    const SourceTable *ccd = source->kind == SOURCE_STAGED ? source : &candidate->plan.ccd;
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
    const TableWrite *table_write = candidate->subject.table_write;
    if (!candidate->own.table || delta_size(&table_write->delta) == 0)
        return true;
    Race race = {.mapping = &table_write->mapping,
                 .rules = comparison_rules(&table_write->mapping, write_set->arena),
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

/* Whether the source still has the pass that the target has reached. A repair from a restored source would
 * overwrite what may be the last good copy. */
static bool check_history(SetComparison *attempt, bool *holds, Error *error)
{
    Session *source = attempt->subscription.source;
    const ProgressRow *progress = &attempt->progress;
    const char *incarnation = NULL;
    const Pass *pass = NULL;
    *holds = progress->synchpoint != NO_NUMBER &&
             text_equal(progress->source_id, attempt->subscription.set.source_id);
    /* The numbers of a CCD belong to no pass. */
    if (!*holds || !progress->pass_token)
        return true;
    if (!pass_read_head(source, attempt->arena, &attempt->head, error) ||
        !pass_read_containing(source, progress->pass, attempt->arena, &pass, error) ||
        !session_query_text(source, attempt->arena, &incarnation, error, "SELECT (%s) FROM %C",
                            changes_incarnation(source), SERVER_TABLE))
        return false;
    *holds = pass && text_equal(pass->token, progress->pass_token) &&
             text_equal(incarnation, progress->incarnation);
    return true;
}

/* An ALTER that may have done no harm costs a source a refresh, and is let pass at a replica. */
static bool find_shape_gap(Session *session, Registered origin, bool is_source, Arena *arena,
                           const char **gap, Error *error)
{
    const char *shape = NULL;
    *gap = "its changes are no longer captured";
    if (!origin.registration || !origin.extension)
        return true;
    if (!shapes_read(session, &(Capture){origin.registration->source, origin.registration->changes}, 1, arena,
                     &shape, error))
        return false;
    *gap = shape ? shape_find_gap(origin.extension->shape, shape) : "the table was dropped or renamed";
    if (is_source && shape && !*gap && shape_hides_alteration(origin.extension->shape, shape))
        *gap = "the table was altered";
    return true;
}

/* A view has no changes of its own to take back. */
static bool judge_view(ComparedMember *candidate, Error *error)
{
    const SetComparison *attempt = candidate->attempt;
    Session *source = attempt->subscription.source;
    const NameList bases = registration_base_tables(candidate->state.origin.extension, attempt->arena);
    NameList tables = {0};
    NameList changed = {0};
    const char *horizon = NULL;
    for (size_t i = 0; i < bases.count; i++) {
        const Registered base = registry_find(&attempt->registry, &bases.items[i]);
        const char *gap = NULL;
        if (!find_shape_gap(source, base, true, attempt->arena, &gap, error))
            return false;
        if (gap || !base.registration) {
            set_aside_for(candidate, gap, false);
            return true;
        }
        *LIST_PUSH(attempt->arena, tables) = base.registration->changes;
    }
    if (attempt->head && !(session_query_text(source, attempt->arena, &horizon, error, "%s",
                                              source->dialect->capture->horizon) &&
                           changes_find(source, &tables, (Horizons){attempt->head->horizon, horizon},
                                        attempt->arena, &changed, error)))
        return false;
    if (changed.count > 0 || goal_view_has_changed(&candidate->state, &attempt->registry.registrations))
        candidate_set_aside(candidate, OUTCOME_PENDING, "a table of its view has changed");
    return true;
}

/* The change table does not wait for the readers of an internal CCD, which then has what was pruned. */
static bool judge_changes(ComparedMember *candidate, Error *error)
{
    SetComparison *attempt = candidate->attempt;
    MemberState *state = &candidate->state;
    const Registration *registration = state->origin.registration;
    const bool staged = registered_kind(state->origin) == SOURCE_STAGED;
    if (state->from >= (staged ? registration->ccd_old_synchpoint : registration->old_synchpoint))
        return true;
    if (!staged && registration->ccd.name && state->member->reads_ccd &&
        state->from >= registration->ccd_old_synchpoint &&
        registration->synchpoint >= registration->old_synchpoint) {
        SourceTable source = candidate->plan.member.source;
        source.session = attempt->subscription.source;
        state->from = registration->synchpoint;
        return source_describe_ccd(&source, state->origin, attempt->arena, &candidate->plan.ccd, error);
    }
    attempt->outrun = true;
    set_aside_for(candidate, staged ? "the CCD that it reads was loaded anew" : CHANGES_DISCARDED, false);
    return true;
}

/* After a gap of its own, a row that differs may be the application's work. Only a refresh saves that. */
static bool judge_replica(ComparedMember *candidate, const Registry *replicas, Error *error)
{
    const SetComparison *attempt = candidate->attempt;
    const Member *member = candidate->state.member;
    Session *replica = attempt->subscription.target;
    const char *gap = NULL;

    const PruneControl *prune_control = prune_controls_find(&replicas->prune_controls, &member->source);
    const Registered origin = registry_find(replicas, &member->target);
    if (!find_shape_gap(replica, origin, false, attempt->arena, &gap, error))
        return false;
    if (!gap && prune_control && origin.registration && registered_kind(origin) == SOURCE_CAPTURED) {
        const int64_t settled = attempt->progress.settled;
        candidate->own_from = settled > prune_control->synchpoint ? settled : prune_control->synchpoint;
        if (candidate->own_from >= origin.registration->old_synchpoint)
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
    const Cycle cycle = {.subscription = &attempt->subscription, .progress = attempt->progress};
    const PruneControl *prune_control =
        prune_controls_find(&attempt->registry.prune_controls, &member->target);
    return attempt->progress.synchpoint == NO_NUMBER || set_was_edited(&attempt->subscription.set) ||
           orders_pending(&cycle) || orders_member_waits(&cycle, member) || !prune_control ||
           prune_control->synchpoint == NO_NUMBER;
}

static bool judge(ComparedMember *candidate, bool history_holds, const Registry *replicas, Error *error)
{
    SetComparison *attempt = candidate->attempt;
    MemberState *state = &candidate->state;
    const SourceKind kind = candidate->plan.member.source.kind;
    const char *gap = NULL;
    state->origin = registry_find(&attempt->registry, &state->member->source);
    state->from = attempt->progress.synchpoint;
    if (waits_for_load(attempt, state->member)) {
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
    if (prune_controls_find(&attempt->registry.prune_controls, &state->member->target)->synchpoint >
        state->from) {
        attempt->outrun = true;
        gap = "it has not been loaded up to the set's position";
    } else if (!find_shape_gap(attempt->subscription.source, state->origin, true, attempt->arena, &gap,
                               error)) {
        return false;
    }
    if (gap) {
        set_aside_for(candidate, gap, false);
        return true;
    }
    if (kind == SOURCE_VIEW)
        return judge_view(candidate, error);
    return judge_changes(candidate, error) &&
           (!candidate_is_open(candidate) || state->member->structure != STRUCTURE_REPLICA ||
            judge_replica(candidate, replicas, error));
}

bool gaps_find(SetComparison *attempt, Error *error)
{
    const Subscription *subscription = &attempt->subscription;
    Registry replicas = {0};
    bool history_holds = false;
    if (!check_history(attempt, &history_holds, error) ||
        (subscription->set.type == TWO_WAY_SET &&
         !registry_read(subscription->target, &subscription->key, attempt->arena, &replicas, error)))
        return false;
    for (size_t i = 0; i < attempt->candidates.count; i++) {
        ComparedMember *candidate = attempt->candidates.items[i];
        if (candidate_is_open(candidate) && !judge(candidate, history_holds, &replicas, error))
            return FAIL_IN(error, "table %s", candidate->subject.result.table);
    }
    return true;
}
