#include "engine/apply/plan.h"

static void sign(Buffer *signature, const char *text)
{
    const Value value = value_string(text);
    buffer_format(signature, "%zu:%s", value.size, text ? text : "");
}

static void sign_lane(Buffer *signature, const Lane *lane)
{
    const Member *member = lane->member;
    const char *const parts[] = {member->target.schema, member->target.name, member->source.schema,
                                 member->source.name,   member->predicates,  member->create_target,
                                 member->lower_names,   lane->shape};
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        sign(signature, parts[i]);
    for (size_t i = 0; i < lane->columns.count; i++) {
        const MemberColumn *column = &lane->columns.items[i];
        sign(signature, column->target_name);
        sign(signature, column->type);
        sign(signature, column->is_key);
        sign(signature, column->expression);
    }
}

static bool read_signature(Cycle *cycle, const char **signature, Error *error)
{
    Session *target = cycle->subscription->target;
    NameList targets = {0};
    Buffer text = {0};
    const char *stamp = NULL;
    for (size_t i = 0; i < cycle->lanes.count; i++) {
        *LIST_PUSH(&cycle->arena, targets) = cycle->lanes.items[i].member->target;
        sign_lane(&text, &cycle->lanes.items[i]);
    }
    const bool ok = target->dialect->schema->stamp(target, &targets, &cycle->arena, &stamp, error);
    sign(&text, stamp);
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

static bool draw_lanes(Cycle *cycle, Plan *plan, Error *error)
{
    plan->lanes = ARENA_ARRAY(&plan->arena, LanePlan, cycle->lanes.count);
    for (size_t i = 0; i < cycle->lanes.count; i++) {
        const Lane *lane = &cycle->lanes.items[i];
        LanePlan *drawn = &plan->lanes[i];
        cycle->culprit = lane->member;
        if (!member_to_transfer(cycle->subscription, lane->member, &lane->columns, &plan->arena,
                                &drawn->transfer, error))
            return false;
        const Table *from = drawn->transfer.mapping.from;
        drawn->captured = changes_name_columns(cycle->subscription->source, from, &plan->arena);
        plan->whole_passes = plan->whole_passes || defers_constraints(from);
    }
    cycle->culprit = NULL;
    return true;
}

bool plan_draw(Cycle *cycle, Error *error)
{
    Plan *plan = &cycle->runner->plan;
    const char *signature = NULL;
    if (!read_signature(cycle, &signature, error))
        return false;
    if (!text_equal(signature, plan->signature)) {
        plan_forget(plan);
        if (!draw_lanes(cycle, plan, error))
            return false;
        plan->signature = arena_text(&plan->arena, signature);
    }
    for (size_t i = 0; i < cycle->lanes.count; i++)
        cycle->lanes.items[i].plan = &plan->lanes[i];
    return true;
}

void plan_forget(Plan *plan)
{
    arena_free(&plan->arena);
    *plan = (Plan){0};
}
