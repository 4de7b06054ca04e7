#include "engine/commands/replicate.h"

#include "engine/load/target_table.h"
#include "engine/schema/follow_tables.h"
#include "engine/service/launcher.h"
#include "engine/setup/removal.h"
#include "engine/setup/replication.h"
#include "engine/setup/set.h"
#include "engine/setup/sources.h"
#include "engine/setup/teardown.h"
#include "engine/sql/expression.h"

static void announce(const ReplicationPlan *plan)
{
    const ReplicateRequest *request = plan->request;
    const Subscription *subscription = &plan->subscription;
    Arena *arena = plan->arena;
    const char *control = text_shell_word(arena, subscription->control->address.label);
    const char *both =
        arena_format(arena, "%s %s", text_shell_word(arena, subscription->source->address.label),
                     text_shell_word(arena, subscription->target->address.label));

    if (plan->registered.count > 0)
        sources_announce_triggers(subscription->source, plan->registered.count);
    const Table **tables = ARENA_ARRAY(arena, const Table *, plan->added.count);
    for (size_t i = 0; i < plan->added.count; i++)
        tables[i] = plan->added.items[i].mapping->from;
    if (plan->added.count > 0)
        sources_announce_writes(subscription, &plan->added.items[0].rows.member);
    if (plan->two_way && plan->added.count > 0)
        replica_announce(subscription, tables, plan->added.count);
    log_notice(subscription->ctx->log, MSG_REPLICATING,
               "The Apply qualifier is %s.\n  status:  dpr status %s\n  verify:  dpr verify --qual %s "
               "--control %s\n  removal: "
               "dpr unreplicate %s%s%s",
               subscription->key.qualifier, control, text_shell_word(arena, subscription->key.qualifier),
               control, both, request->control ? " --control " : "", request->control ? control : "");
    if (request->table_selection.where &&
        expression_has_subquery(request->table_selection.where, subscription->source->dialect->token_rules))
        log_warning(subscription->ctx->log, MSG_SUBQUERY,
                    "--where holds a subquery. It is evaluated when the filtered row changes, and not when "
                    "the subquery's own tables do.");
    set_warn_of_passwords(subscription);
}

static bool run_first_cycle(const ReplicationPlan *plan, Summary *summary, Error *error)
{
    const Subscription *subscription = &plan->subscription;
    if (subscription->set.activate == ACTIVATE_OFF) {
        log_warning(subscription->ctx->log, MSG_INACTIVE, "The set is inactive. To go on, run: %s",
                    subscription_command(subscription, "set activate", plan->arena));
        return true;
    }
    /* If nothing is new, the Apply that follows runs the cycle, and retries it after a failure. */
    return (!plan->request->once && plan->added.count == 0) ||
           cycle_run_once(subscription, NULL, plan->added.count > 0, summary, error);
}

bool replicate_command_check(Context *ctx, const ReplicateRequest *request, Error *error)
{
    ReplicationPlan plan = {.request = request, .subscription = {.ctx = ctx}, .arena = &ctx->arena};
    return replication_plan_read(&plan, error) && replication_plan_make(&plan, NULL, error);
}

/*
 * Renames are followed first, or a renamed table would be taken for a new one. A dry run has renamed
 * nothing, and so `ends` here.
 */
static bool follow_missing_tables(ReplicationPlan *plan, bool *ends, Error *error)
{
    TableChanges found;
    if (!plan->set_existed || plan->request->selected_tables)
        return true;
    if (!follow_tables_find(&plan->subscription, plan->arena, &found, error) ||
        !follow_tables_missing(&found, error))
        return false;
    *ends = found.missing_tables.count > 0 && plan->subscription.ctx->dry_run;
    return found.missing_tables.count == 0 || replication_plan_read(plan, error);
}

/*
 * Copies the sequences that belong to no table. A table's own sequences come with its load, and a cutover
 * updates all of them.
 */
static bool carry_sequences(const ReplicationPlan *plan, Summary *summary, Error *error)
{
    const ReplicateRequest *request = plan->request;
    TextList notes = {0};
    if (plan->added.count == 0 || request->selected_tables || plan->two_way)
        return true;
    const bool ok = table_selection_carry_sequences(plan->subscription.source, plan->subscription.target,
                                                    &request->table_selection, &plan->selected_tables,
                                                    request->data_only, plan->arena, &notes, error);
    summary_note_all(summary, &notes);
    return ok;
}

bool replicate_command_run(Context *ctx, const ReplicateRequest *request, Summary *summary,
                           ApplyRequest *follow, Error *error)
{
    ReplicationPlan plan = {.request = request, .subscription = {.ctx = ctx}, .arena = &ctx->arena};
    bool ends = false;
    if (!replication_plan_read(&plan, error) || !follow_missing_tables(&plan, &ends, error))
        return false;
    if (ends)
        return true;
    Session *source = plan.subscription.source;
    Session *target = plan.subscription.target;
    if (!replication_plan_make(&plan, summary, error) ||
        (!plan.set_existed && !database_settings_prepare(source, target, summary, error)))
        return false;
    if (!replication_set_up(&plan, error) || !run_first_cycle(&plan, summary, error))
        return replication_fail(&plan);

    context_keep(ctx);
    if (!carry_sequences(&plan, summary, error) ||
        !database_settings_copy_version(source, target, plan.set_existed ? NULL : summary, error))
        return false;
    for (size_t i = 0; i < plan.altered.count; i++)
        log_notice(ctx->log, MSG_MEMBER_CHANGED, "%s has other columns, rows or values from now on.",
                   plan.altered.items[i].mapping->label);
    for (size_t i = 0; i < plan.switched.count; i++)
        log_notice(ctx->log, MSG_MEMBER_CHANGED, "%s %s from now on.", plan.switched.items[i].target.name,
                   plan.switched.items[i].skips ? "skips bad rows" : "stops at a bad row");
    if (plan.added.count > 0 || plan.registered.count > 0)
        announce(&plan);
    *follow = (ApplyRequest){.control = arena_text(plan.arena, plan.subscription.control->address.name),
                             .qualifier = plan.subscription.key.qualifier};
    return true;
}

/* Checks only the syntax, because the casts' tables need not exist yet. */
static bool check_casts(const Subscription *subscription, const TableSelection *table_selection, Error *error)
{
    if (!table_selection_assign_casts(subscription->source, &table_selection->casts, &(SelectedTables){0},
                                      &subscription->ctx->arena, error) &&
        error->id == MSG_USAGE)
        return false;
    error_clear(error);
    return true;
}

static bool store_rule(const Subscription *subscription, const TableRule *rule, Error *error)
{
    Arena *arena = &subscription->ctx->arena;
    TableRules table_rules;
    return set_lock(subscription->control, &subscription->set, error) &&
           table_rules_read(subscription, arena, &table_rules, error) &&
           (!table_rules_put(&table_rules, rule, arena) ||
            table_rules_store(subscription, table_rules.items, table_rules.count, error));
}

bool replicate_command_choose(Context *ctx, const ReplicateRequest *request, Error *error)
{
    const TableSelection *table_selection = &request->table_selection;
    const UnreplicateRequest replication = {table_selection->source, table_selection->target,
                                            request->control, request->qualifier, false};
    const TableRule rule = {.table_selection = *table_selection,
                            .structure = request->structure == STRUCTURE_REPLICA ? 0 : request->structure,
                            .history = request->history,
                            .before_images = request->before_images,
                            .data_only = request->data_only};
    Subscription subscription = {.ctx = ctx};
    if (!teardown_find(&subscription, &replication, NULL, error) ||
        !check_casts(&subscription, table_selection, error) ||
        !table_selection_check_renames(subscription.source, &table_selection->renames, NULL, &ctx->arena,
                                       error))
        return false;
    const char *label = subscription_label(&subscription, &ctx->arena);
    if (subscription.set.added_by != ADDED_BY_REPLICATE) {
        error_set(error, MSG_NO_SET,
                  "the set %s takes no tables by itself, as 'dpr replicate' did not make it", label);
        return FAIL_ADVISING(error, "Add them with 'dpr member add'.");
    }
    if (!session_begin(subscription.control, ACCESS_WRITE, error) ||
        !session_end(subscription.control, store_rule(&subscription, &rule, error), error))
        return false;
    log_notice(ctx->log, MSG_SET_CHANGED, "Apply adds the tables of this choice to the set %s.", label);
    return true;
}

static bool apply_pending(Subscription *subscription, Summary *summary, Error *error)
{
    bool attached = false;
    if (teardown_is_attached(subscription, &attached, error) &&
        (!attached || cycle_run_once(subscription, NULL, false, summary, error)))
        return true;
    buffer_truncate(&error->advice, 0);
    return FAIL_ADVISING(
        error, "Mend that, or add --discard to remove the replication and leave the target as it is.");
}

bool replicate_command_remove(Context *ctx, const UnreplicateRequest *request, Summary *summary, Error *error)
{
    Subscription subscription = {.ctx = ctx};
    const RemovalOptions removal = {.members = true};
    Arena *arena = &ctx->arena;
    Members members;
    bool has_apply = false;
    if (!teardown_find(&subscription, request, NULL, error) ||
        (!request->discard && !apply_pending(&subscription, summary, error)) ||
        !members_read(subscription.control, &subscription.set, arena, &members, error) ||
        !removal_open_servers(&subscription, &removal, error) ||
        (!request->discard && !replica_check_no_conflicts(&subscription, error)) ||
        !teardown_has_apply(&subscription, &has_apply, error) ||
        (has_apply && !teardown_stop_apply(&subscription, error)))
        return false;
    /* Both sides of a two-way set have been numbering their own rows all along. */
    const bool advances_sequences = subscription.target && subscription.set.type != TWO_WAY_SET;
    const NameList targets = teardown_targets(&members, arena);
    NameList fenced = {0};
    if ((advances_sequences && !teardown_advance_sequences(&subscription, &members, false, summary, error)) ||
        (subscription.source && !teardown_detach_source(&subscription, &members, error)) ||
        !teardown_finish(&subscription, &members, error) ||
        (subscription.target && !fence_find(subscription.target, &targets, arena, &fenced, error)))
        return false;
    if (fenced.count > 0)
        log_notice(ctx->log, MSG_FENCED,
                   "The target still refuses writes, since its cutover. To use it again, run: dpr unfence %s",
                   text_shell_word(arena, subscription.target->address.label));
    log_notice(ctx->log, MSG_REMOVED, "The replication %s is removed. The target keeps its tables.",
               subscription.key.qualifier);
    return true;
}
