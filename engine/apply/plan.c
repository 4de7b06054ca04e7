#include "engine/apply/plan.h"

#include "engine/capture/lineage.h"
#include "engine/capture/registration_options.h"
#include "engine/schema/outdated_member.h"

static void add_text(Buffer *signature, const char *text)
{
    const Value value = value_string(text);
    buffer_format(signature, "%zu:%s", value.size, text ? text : "");
}

static void add_member_signature(Buffer *signature, const MemberState *state)
{
    const Member *member = state->member;
    const char *const parts[] = {member->target.schema,
                                 member->target.name,
                                 member->source.schema,
                                 member->source.name,
                                 member->predicates,

                                 state->source->registered.registration->ccd.name,
                                 state->source->registered.registration->before_prefix,
                                 state->source->registered.extension->columns,
                                 state->source->registered.extension->key_columns,
                                 state->source->schema_version};
    buffer_format(signature, "%d %d %d %d %d %d %d ", (int)member->structure, (int)member->create_target,
                  member->lower_names, member->zero_dates, member->skips, (int)member->condensed,
                  member->reads_ccd);
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        add_text(signature, parts[i]);
    for (size_t i = 0; i < state->columns.count; i++) {
        const MemberColumn *column = &state->columns.items[i];
        add_text(signature, column->target_name);
        buffer_format(signature, "%d %d ", (int)column->type, column->is_key);
        add_text(signature, column->expression);
        add_text(signature, column->cast);
    }
}

static bool read_signature(Cycle *cycle, const char **signature, Error *error)
{
    NameList sources = {0};
    NameList targets = {0};
    Buffer text = {0};
    add_text(&text, trigger_mode_codes.text[cycle->subscription->set.target_triggers]);
    for (size_t i = 0; i < cycle->members.count; i++) {
        const MemberState *state = &cycle->members.items[i];
        *LIST_PUSH(&cycle->arena, sources) = state->member->source;
        *LIST_PUSH(&cycle->arena, targets) = state->member->target;
        add_member_signature(&text, state);
    }
    const char *source_version = NULL;
    const char *target_version = NULL;
    Session *source = cycle->source.session;
    const bool ok =
        source->dialect->schema->schema_version(source, &sources, &cycle->arena, &source_version, error) &&
        cycle->sink.ops->schema_version(&cycle->sink, &targets, &cycle->arena, &target_version, error);
    add_text(&text, source_version);
    add_text(&text, target_version);
    *signature = buffer_finish(&text, &cycle->arena);
    return ok;
}

static bool defers_constraints(const Table *table)
{
    bool defers = false;
    for (size_t i = 0; i < table->indexes.count; i++)
        defers = defers || table->indexes.items[i].deferrable;
    for (size_t i = 0; i < table->foreign_keys.count; i++)
        defers = defers || table->foreign_keys.items[i].deferrable;
    return defers;
}

static bool plan_member(const Cycle *cycle, const MemberState *state, Arena *arena, CachedMember *planned,
                        Error *error)
{
    SourceTable table;
    if (!cycle->source.ops->describe(&cycle->source, state->source, arena, &table, &planned->changes, error))
        return false;
    for (size_t i = 0; i < state->columns.count; i++)
        source_table_keep(&planned->changes, state->columns.items[i].expression, arena);
    return member_plan(cycle->subscription, &(MemberRows){*state->member, state->columns}, &table, arena,
                       &planned->member, error) &&
           cycle->sink.ops->bind(&cycle->sink, &planned->member.mapping, arena, error);
}

/* A column that the registration does not know yet was added a moment ago, and will be followed. */
static void warn_of_new_columns(const MemberState *state, const Mapping *mapping)
{
    Arena arena = {0};
    const Lineage known = lineage_unpack(state->source->registered.extension->lineage, &arena);
    for (size_t i = 0; state->member->all_columns && i < mapping->from->columns.count; i++) {
        const char *name = mapping->from->columns.items[i].name;
        const bool joins_later = state->member->structure == STRUCTURE_REPLICA && mapping->to &&
                                 overhead_find_column(mapping->to, name);
        if (mapping_find(mapping, name) == NOT_FOUND && !joins_later &&
            (known.count == 0 || lineage_find(&known, name)))
            log_warning(mapping->source->log, MSG_NOT_CARRIED,
                        "%s: the source's new column %s is not carried. Add it to the target table, and run "
                        "'dpr replicate' again.",
                        mapping->label, name);
    }
    arena_free(&arena);
}

static bool plan_members(Cycle *cycle, SetPlan *plan, Error *error)
{
    Mappings mappings = {0};
    plan->members = ARENA_ARRAY(&plan->arena, CachedMember, cycle->members.count);
    plan->reads_ccd = cycle->source.reads_ccd;
    for (size_t i = 0; i < cycle->members.count; i++) {
        const MemberState *state = &cycle->members.items[i];
        CachedMember *planned = &plan->members[i];
        cycle->result.failed_member = state->member;
        if (!plan_member(cycle, state, &plan->arena, planned, error))
            return false;
        warn_of_new_columns(state, &planned->member.mapping);
        outdated_member_warn(cycle->subscription, &(MemberRows){*state->member, state->columns},
                             &planned->member.source, &cycle->arena, &cycle->warned);
        *LIST_PUSH(&cycle->arena, mappings) = &planned->member.mapping;
        plan->deferred_constraints =
            plan->deferred_constraints || defers_constraints(planned->member.source.table);
    }
    cycle->result.failed_member = NULL;
    return cycle->sink.ops->prepare(&cycle->sink, mappings, error);
}

bool plan_update(Cycle *cycle, Error *error)
{
    SetPlan *plan = &cycle->runner->plan;
    const char *signature = NULL;
    if (!read_signature(cycle, &signature, error))
        return false;
    if (!text_equal(signature, plan->signature)) {
        plan_forget(plan);
        if (!plan_members(cycle, plan, error))
            return false;
        plan->signature = arena_text(&plan->arena, signature);
    }
    for (size_t i = 0; i < cycle->members.count; i++)
        cycle->members.items[i].plan = &plan->members[i];
    return true;
}

void plan_forget(SetPlan *plan)
{
    arena_free(&plan->arena);
    *plan = (SetPlan){0};
}
