#include "engine/verify/members.h"

#include "engine/expression.h"

static void sign(Buffer *out, const char *const *texts, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        const Value value = value_string(texts[i]);
        value_pack(out, &value);
    }
}

static Digest digest_rows(const Attempt *attempt)
{
    Buffer all = {0};
    for (size_t i = 0; i < attempt->members.count; i++) {
        const Member *member = &attempt->members.items[i];
        const Extension *extension = extensions_find(&attempt->registry.extensions, &member->source);
        const char *const parts[] = {member->target.name, member->source.name,
                                     member->predicates,  member->state,
                                     member->zero_dates,  extension ? extension->shape : NULL};
        sign(&all, parts, COUNT_OF(parts));
    }
    for (size_t i = 0; i < attempt->columns.count; i++) {
        const MemberColumn *column = &attempt->columns.items[i];
        const char *const parts[] = {column->target_name, column->is_key, column->expression, column->cast};
        sign(&all, parts, COUNT_OF(parts));
    }
    const Digest digest = digest_of(buffer_text(&all), all.size, 0);
    buffer_free(&all);
    return digest;
}

bool attempt_read(Attempt *attempt, Digest *version, Error *error)
{
    Subscription *subscription = &attempt->subscription;
    const SetKey *key = &subscription->key;
    Arena *arena = attempt->arena;
    Sets sets;
    if (!registry_read(subscription->source, key, arena, &attempt->registry, error) ||
        !sets_read(subscription->control, key->qualifier, key->name, arena, &sets, error))
        return false;
    if (sets.count == 0)
        return FAIL(error, MSG_NO_SET, "the set has been removed");
    subscription->set = sets.items[0];
    if (!members_read(subscription->control, &subscription->set, arena, &attempt->members, error) ||
        !member_columns_read(subscription->control, &subscription->set, arena, &attempt->columns, error))
        return false;
    *version = digest_rows(attempt);
    return true;
}

static const char *why_no_copy(const Member *member, TokenRules rules)
{
    const TargetType *type = target_type(member->structure);
    if (text_equal(member->state, MEMBER_DISABLED))
        return "the member is disabled";
    if (type && type->aggregate)
        return "an aggregate keeps the sums of past cycles";
    if (member_keeping(member) == KEEP_ALL)
        return "a history keeps past changes, which the source no longer has";
    if (!text_equal(member->complete, YES))
        return "a noncomplete CCD has only the rows that have changed";
    if (member->predicates && expression_is_volatile(member->predicates, rules))
        return "its filter reads a clock or draws a random number";
    return NULL;
}

/* Such a value belongs to the cycle that wrote it, as a stamp does. */
static void exempt_volatile(Mapping *mapping)
{
    for (size_t i = mapping->tag.column ? 1 : 0; i < mapping->columns.count; i++) {
        Mapped *mapped = &mapping->columns.items[i];
        if (mapped->fill == FILL_VALUE && mapped->sql && !mapped->is_key &&
            expression_is_volatile(mapped->sql, mapping->source->dialect->token_rules))
            mapped->fill = FILL_LATE;
    }
}

static bool plan_member(Candidate *candidate, Error *error)
{
    const Attempt *attempt = candidate->attempt;
    const Member *member = candidate->lane.member;
    const Origin origin = registry_find(&attempt->registry, &member->source);
    const MemberRows rows = {*member, member_columns_of(&attempt->columns, member)};
    MemberPlan *plan = &candidate->plan.member;
    Source source;
    if (!origin.registration || !origin.extension)
        return FAIL(error, MSG_NOT_REGISTERED, "%s is not registered", member->source.name);
    if (!source_describe(attempt->subscription.source, origin, attempt->arena, &source, error) ||
        !member_plan(&attempt->subscription, &rows, &source, attempt->arena, plan, error) ||
        !member_plan_bind(plan, attempt->arena, error))
        return false;
    exempt_volatile(&plan->transfer.mapping);
    if (!plan->transfer.mapping.to)
        candidate_set_aside(candidate, OUTCOME_NO_TARGET, NULL);
    return true;
}

/* What would stop Apply at this member is a finding about it, and leaves the others to be compared. */
bool attempt_add_member(Attempt *attempt, const Member *member, Error *error)
{
    const Subscription *subscription = &attempt->subscription;
    Candidate *candidate = ARENA_NEW(attempt->arena, Candidate);
    candidate->attempt = attempt;
    candidate->lane = (Lane){.member = member, .plan = &candidate->plan};
    candidate->subject =
        (Subject){.transfer = &candidate->plan.member.transfer,
                  .result = {.set = subscription_label(subscription, attempt->arena),
                             .table = session_show(subscription->target, &member->target, attempt->arena),
                             .synchpoint = NO_NUMBER},
                  .context = candidate};
    *LIST_PUSH(attempt->arena, attempt->candidates) = candidate;

    const char *why = why_no_copy(member, subscription->source->dialect->token_rules);
    if (why)
        candidate_set_aside(candidate, OUTCOME_INCOMPARABLE, why);
    if (why || plan_member(candidate, error))
        return true;
    if (error->kind == ERROR_CONNECTION || error->kind == ERROR_BUSY || error->kind == ERROR_PERMISSION ||
        error->id == MSG_INTERRUPTED)
        return false;
    candidate_set_aside(candidate, OUTCOME_NOT_IN_STEP,
                        arena_text(attempt->arena, buffer_text(&error->text)));
    error_clear(error);
    return true;
}
