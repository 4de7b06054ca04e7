#include "engine/verify/summons.h"

#include "engine/expression.h"

static void sign(Buffer *out, const char *const *texts, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        const Value value = value_string(texts[i]);
        value_pack(out, &value);
    }
}

static Digest digest_rows(const Inquest *inquest)
{
    Buffer all = {0};
    for (size_t i = 0; i < inquest->members.count; i++) {
        const Member *member = &inquest->members.items[i];
        const Extension *extension = extensions_find(&inquest->extensions, &member->source);
        const char *const parts[] = {member->target.name, member->source.name,
                                     member->predicates,  member->state,
                                     member->zero_dates,  extension ? extension->shape : NULL};
        sign(&all, parts, COUNT_OF(parts));
    }
    for (size_t i = 0; i < inquest->columns.count; i++) {
        const MemberColumn *column = &inquest->columns.items[i];
        const char *const parts[] = {column->target_name, column->is_key, column->expression, column->cast};
        sign(&all, parts, COUNT_OF(parts));
    }
    const Digest digest = digest_of(buffer_text(&all), all.size, 0);
    buffer_free(&all);
    return digest;
}

bool summons_read(Inquest *inquest, Digest *version, Error *error)
{
    Subscription *subscription = &inquest->subscription;
    const SetKey *key = &subscription->key;
    Arena *arena = inquest->arena;
    Sets sets;
    if (!registrations_read(subscription->source, arena, &inquest->registrations, error) ||
        !extensions_read(subscription->source, arena, &inquest->extensions, error) ||
        !interests_read(subscription->source, key, arena, &inquest->interests, error) ||
        !sets_read(subscription->control, key->qualifier, key->name, arena, &sets, error))
        return false;
    if (sets.count == 0)
        return FAIL(error, MSG_NO_SET, "the set has been removed");
    subscription->set = sets.items[0];
    if (!members_read(subscription->control, &subscription->set, arena, &inquest->members, error) ||
        !member_columns_read(subscription->control, &subscription->set, arena, &inquest->columns, error))
        return false;
    *version = digest_rows(inquest);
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

static bool plan_member(Witness *witness, Error *error)
{
    const Inquest *inquest = witness->inquest;
    const Member *member = witness->lane.member;
    const Origin origin = {registrations_find(&inquest->registrations, &member->source),
                           extensions_find(&inquest->extensions, &member->source)};
    const MemberRows rows = {*member, member_columns_of(&inquest->columns, member)};
    MemberPlan *plan = &witness->plan.member;
    Source source;
    if (!origin.registration || !origin.extension)
        return FAIL(error, MSG_NOT_REGISTERED, "%s is not registered", member->source.name);
    if (!source_describe(inquest->subscription.source, origin, inquest->arena, &source, error) ||
        !member_plan(&inquest->subscription, &rows, &source, inquest->arena, plan, error) ||
        !member_plan_bind(plan, inquest->arena, error))
        return false;
    exempt_volatile(&plan->transfer.mapping);
    if (!plan->transfer.mapping.to)
        witness_dismiss(witness, OUTCOME_NO_TARGET, NULL);
    return true;
}

/* What would stop Apply at this member is a finding about it, and leaves the others to be compared. */
bool summons_serve(Inquest *inquest, const Member *member, Error *error)
{
    const Subscription *subscription = &inquest->subscription;
    Witness *witness = ARENA_NEW(inquest->arena, Witness);
    witness->inquest = inquest;
    witness->lane = (Lane){.member = member, .plan = &witness->plan};
    witness->subject =
        (Subject){.transfer = &witness->plan.member.transfer,
                  .result = {.set = subscription_label(subscription, inquest->arena),
                             .table = session_show(subscription->target, &member->target, inquest->arena),
                             .synchpoint = NO_NUMBER},
                  .context = witness};
    *LIST_PUSH(inquest->arena, inquest->witnesses) = witness;

    const char *why = why_no_copy(member, subscription->source->dialect->token_rules);
    if (why)
        witness_dismiss(witness, OUTCOME_INCOMPARABLE, why);
    if (why || plan_member(witness, error))
        return true;
    if (error->kind == ERROR_CONNECTION || error->kind == ERROR_BUSY || error->kind == ERROR_PERMISSION ||
        error->id == MSG_INTERRUPTED)
        return false;
    witness_dismiss(witness, OUTCOME_NOT_IN_STEP, arena_text(inquest->arena, buffer_text(&error->text)));
    error_clear(error);
    return true;
}
