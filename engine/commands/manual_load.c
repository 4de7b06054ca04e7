#include "engine/commands/manual_load.h"

#include "catalog/source.h"
#include "engine/capture/capture.h"
#include "engine/capture/registry.h"
#include "engine/mapping/target_types.h"

typedef struct ManualLoad {
    Subscription subscription;
    Members members;
    PruneControls prune_controls;
    Registrations registrations;
} ManualLoad;

static bool open_set(Context *ctx, const SetName *set, ManualLoad *load, Error *error)
{
    Subscription *subscription = &load->subscription;
    if (!set_find_by_name(ctx, set, subscription, error) || !subscription_open_source(subscription, error) ||
        !members_read(subscription->control, &subscription->set, &ctx->arena, &load->members, error))
        return false;
    if (subscription->set.type == TWO_WAY_SET) {
        error_set(error, MSG_NOT_TWO_WAY,
                  "rows that are loaded into a replica by hand would go to its master as changes");
        return FAIL_ADVISING(error, "Have Apply load it, with: %s",
                             subscription_command(subscription, "set refresh", &ctx->arena));
    }
    if (load->members.count > 0)
        return true;
    error_set(error, MSG_NO_MEMBER, "the set %s has no members to load",
              subscription_label(subscription, &ctx->arena));
    return FAIL_ADVISING(error, "Add them first.");
}

static bool read_source(ManualLoad *load, Error *error)
{
    const Subscription *subscription = &load->subscription;
    Arena *arena = &subscription->ctx->arena;
    return capture_catch_up(subscription->source, NULL, error) &&
           prune_controls_read(subscription->source, &subscription->key, arena, &load->prune_controls,
                               error) &&
           registrations_read(subscription->source, arena, &load->registrations, error);
}

static bool renew_sources(const ManualLoad *load, Error *error)
{
    Arena *arena = &load->subscription.ctx->arena;
    NameList tables = {0};
    for (size_t i = 0; i < load->members.count; i++)
        *LIST_PUSH(arena, tables) = load->members.items[i].source;
    return capture_renew(load->subscription.source, &tables, error);
}

/* A load cannot restore single changes, so a history member keeps its position, unless it has a gap. */
static bool keeps_position(const ManualLoad *load, const Member *member)
{
    const PruneControl *prune_control = prune_controls_find(&load->prune_controls, &member->target);
    const Registration *registration = registrations_find(&load->registrations, &member->source);
    if (!member_has_history(member) || !prune_control || !registration || prune_control->synchpoint <= 0)
        return false;
    const bool joined = prune_control->joined;
    if (!joined && member->structure == STRUCTURE_CCD && member->complete)
        return false;
    const int64_t oldest = registration_oldest_position(registration);
    if (prune_control->synchpoint >= oldest ||
        (joined && load->subscription.set.reported.synchpoint >= oldest))
        return true;
    log_warning(load->subscription.ctx->log, MSG_GAP,
                "%s goes on after a gap: some of its changes are no longer kept.", member->target.name);
    return false;
}

static bool request_starts(Subscription *subscription, void *context, Error *error)
{
    const ManualLoad *load = context;
    Registrations at_target;
    if (!registrations_read(subscription->target, &subscription->ctx->arena, &at_target, error))
        return false;
    for (size_t i = 0; i < load->members.count; i++) {
        const Member *member = &load->members.items[i];
        const Registration *staged = registrations_find_ccd(&at_target, &member->target);
        if (!keeps_position(load, member) &&
            !(prune_control_set_start(subscription->source, &subscription->key, &member->target, 0, error) &&
              (!staged || registration_mark_ccd_unfilled(subscription->target, staged, error))))
            return false;
    }
    return set_write_activation(subscription->control, &subscription->set, ACTIVATE_OFF, error);
}

bool manual_load_begin(Context *ctx, const SetName *set, Error *error)
{
    ManualLoad load;
    Subscription *subscription = &load.subscription;
    if (!open_set(ctx, set, &load, error) || !subscription_open_target(subscription, error) ||
        !renew_sources(&load, error) || !read_source(&load, error) ||
        !set_run_in_transactions(subscription, request_starts, &load, error) || !read_source(&load, error))
        return false;
    log_notice(ctx->log, MSG_MANUAL_LOAD,
               "The set %s is inactive, and its source keeps every change from now on. Load its targets, and "
               "then run: %s",
               subscription_label(subscription, &ctx->arena),
               subscription_command(subscription, "load end", &ctx->arena));
    return true;
}

/*
 * Returns the start position that all members share, if none of their sources has changed since; else
 * NO_NUMBER.
 */
static int64_t find_exact_start(const ManualLoad *load)
{
    const int64_t start = load->prune_controls.count > 0 ? load->prune_controls.items[0].synchpoint : 0;
    for (size_t i = 0; i < load->prune_controls.count; i++) {
        const PruneControl *prune_control = &load->prune_controls.items[i];
        const Registration *registration = registrations_find(&load->registrations, &prune_control->source);
        if (prune_control->synchpoint != start || !registration || !registration_has_triggers(registration) ||
            registration_changed_since(registration, start))
            return NO_NUMBER;
    }
    return start > 0 ? start : NO_NUMBER;
}

static bool request_resume(Subscription *subscription, void *load, Error *error)
{
    return set_order_start(subscription->control, &subscription->set, find_exact_start(load), error) &&
           set_write_activation(subscription->control, &subscription->set, ACTIVATE_ON, error);
}

bool manual_load_end(Context *ctx, const SetName *set, Error *error)
{
    ManualLoad load;
    Subscription *subscription = &load.subscription;
    Arena *arena = &ctx->arena;
    if (!open_set(ctx, set, &load, error) || !read_source(&load, error))
        return false;
    bool begun = subscription->set.activate == ACTIVATE_OFF;
    for (size_t i = 0; i < load.prune_controls.count; i++)
        begun = begun && load.prune_controls.items[i].synchpoint != NO_NUMBER;
    if (!begun) {
        error_set(error, MSG_MANUAL_LOAD,
                  "no load of the set %s has begun, so the changes since its tables were read may be gone",
                  subscription_label(subscription, arena));
        return FAIL_ADVISING(error, "Run '%s', and load them after that.",
                             subscription_command(subscription, "load begin", arena));
    }
    if (!set_run_in_transactions(subscription, request_resume, &load, error))
        return false;
    log_notice(ctx->log, MSG_MANUAL_LOAD,
               "The set %s is active, and goes on from the load without a refresh.",
               subscription_label(subscription, arena));
    return true;
}
