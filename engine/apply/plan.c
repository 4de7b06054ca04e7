#include "engine/apply/plan.h"

#include "engine/capture/registration_options.h"
#include "engine/write/target_triggers.h"

static void sign(Buffer *signature, const char *text)
{
    const Value value = value_string(text);
    buffer_format(signature, "%zu:%s", value.size, text ? text : "");
}

static void sign_member(Buffer *signature, const MemberState *state)
{
    const Member *member = state->member;
    const char *const parts[] = {member->target.schema,
                                 member->target.name,
                                 member->source.schema,
                                 member->source.name,
                                 member->predicates,

                                 state->origin.registration->ccd.name,
                                 state->origin.registration->before_prefix,
                                 state->origin.extension->columns,
                                 state->origin.extension->key_columns,
                                 state->shape};
    buffer_format(signature, "%d %d %d %d %d %d %d ", (int)member->structure, (int)member->create_target,
                  member->lower_names, member->zero_dates, member->skips, (int)member->condensed,
                  member->reads_ccd);
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        sign(signature, parts[i]);
    for (size_t i = 0; i < state->columns.count; i++) {
        const MemberColumn *column = &state->columns.items[i];
        sign(signature, column->target_name);
        buffer_format(signature, "%d %d ", (int)column->type, column->is_key);
        sign(signature, column->expression);
        sign(signature, column->cast);
    }
}

static bool sign_tables(Session *session, const NameList *names, Arena *arena, Buffer *signature,
                        Error *error)
{
    const char *stamp = NULL;
    const bool ok = session->dialect->schema->stamp(session, names, arena, &stamp, error);
    sign(signature, stamp);
    return ok;
}

static bool read_signature(Cycle *cycle, const char **signature, Error *error)
{
    NameList sources = {0};
    NameList targets = {0};
    Buffer text = {0};
    sign(&text, trigger_mode_codes.text[cycle->subscription->set.target_triggers]);
    for (size_t i = 0; i < cycle->members.count; i++) {
        const MemberState *state = &cycle->members.items[i];
        *LIST_PUSH(&cycle->arena, sources) = state->member->source;
        *LIST_PUSH(&cycle->arena, targets) = state->member->target;
        sign_member(&text, state);
    }
    const bool ok = sign_tables(cycle->subscription->source, &sources, &cycle->arena, &text, error) &&
                    sign_tables(cycle->subscription->target, &targets, &cycle->arena, &text, error);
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

/* A set that takes a snapshot as a matter of course always runs to the head, where no CCD has got yet. */
static bool may_read_ccds(const Cycle *cycle)
{
    for (size_t i = 0; i < cycle->members.count; i++) {
        const MemberState *state = &cycle->members.items[i];
        if (registered_kind(state->origin) != SOURCE_CAPTURED ||
            state->member->structure == STRUCTURE_BASE_AGGREGATE)
            return false;
    }
    return true;
}

static bool draw_member(const Cycle *cycle, const MemberState *state, bool may_read_ccd, Arena *arena,
                        CachedMember *drawn, Error *error)
{
    const bool reads_ccd = may_read_ccd && state->member->reads_ccd && state->origin.registration->ccd.name;
    SourceTable source;
    return source_describe(cycle->subscription->source, state->origin, arena, &source, error) &&
           member_plan(cycle->subscription, &(MemberRows){*state->member, state->columns}, &source, arena,
                       &drawn->member, error) &&
           member_plan_bind(&drawn->member, arena, error) &&
           (!reads_ccd || source_describe_ccd(&source, state->origin, arena, &drawn->ccd, error));
}

static void warn_of_new_columns(const MemberState *state, const Mapping *mapping)
{
    for (size_t i = 0; state->member->all_columns && i < mapping->from->columns.count; i++) {
        const char *name = mapping->from->columns.items[i].name;
        const bool joins_later = state->member->structure == STRUCTURE_REPLICA && mapping->to &&
                                 overhead_find_column(mapping->to, name);
        if (mapping_find(mapping, name) == NOT_FOUND && !joins_later)
            log_warning(mapping->source->log, MSG_NOT_CARRIED,
                        "%s: the source's new column %s is not carried. Add it to the target table, and run "
                        "'dpr replicate' again.",
                        mapping->label, name);
    }
}

static bool draw_members(Cycle *cycle, Plan *plan, Error *error)
{
    const bool may_read_ccd = may_read_ccds(cycle);
    TableWrites writes = {0};
    plan->members = ARENA_ARRAY(&plan->arena, CachedMember, cycle->members.count);
    for (size_t i = 0; i < cycle->members.count; i++) {
        CachedMember *drawn = &plan->members[i];
        cycle->failed_member = cycle->members.items[i].member;
        if (!draw_member(cycle, &cycle->members.items[i], may_read_ccd, &plan->arena, drawn, error))
            return false;
        warn_of_new_columns(&cycle->members.items[i], &drawn->member.table_write.mapping);
        *LIST_PUSH(&cycle->arena, writes) = &drawn->member.table_write;
        plan->whole_passes = plan->whole_passes || defers_constraints(drawn->member.source.table);
        plan->staged = plan->staged || drawn->ccd.table || drawn->member.source.kind == SOURCE_STAGED;
    }
    cycle->failed_member = NULL;
    return target_triggers_prepare(cycle->subscription->target, &writes,
                                   cycle->subscription->set.target_triggers, error);
}

bool plan_draw(Cycle *cycle, Error *error)
{
    Plan *plan = &cycle->runner->plan;
    const char *signature = NULL;
    if (!read_signature(cycle, &signature, error))
        return false;
    if (!text_equal(signature, plan->signature)) {
        plan_forget(plan);
        if (!draw_members(cycle, plan, error))
            return false;
        plan->signature = arena_text(&plan->arena, signature);
    }
    for (size_t i = 0; i < cycle->members.count; i++)
        cycle->members.items[i].plan = &plan->members[i];
    return true;
}

void plan_forget(Plan *plan)
{
    arena_free(&plan->arena);
    *plan = (Plan){0};
}
