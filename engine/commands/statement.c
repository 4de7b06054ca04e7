#include "engine/commands/statement.h"

#include "engine/sql/set_statements.h"

#include <inttypes.h>

/* The set stays locked until the transaction ends, so that two commands do not lose each other's work. */
static bool read_locked(Subscription *subscription, SetStatements *statements, Error *error)
{
    return set_lock(subscription->control, &subscription->set, error) &&
           statements_read(subscription->control, &subscription->set, &subscription->ctx->arena, statements,
                           error);
}

static bool refuse_number(const Subscription *subscription, const char *has, int64_t number, Error *error)
{
    Arena *arena = &subscription->ctx->arena;
    error_set(error, MSG_STATEMENT_NUMBER, "the set %s %s statement %" PRId64,
              subscription_label(subscription, arena), has, number);
    return FAIL_ADVISING(error, "This shows its statements: %s",
                         subscription_command(subscription, "statement list", arena));
}

static bool insert_statement(Subscription *subscription, SetStatement *statement, Error *error)
{
    SetStatements old;
    SetStatements all = {0};
    int64_t highest = 0;
    if (!read_locked(subscription, &old, error))
        return false;
    for (size_t i = 0; i < old.count; i++) {
        if (old.items[i].number == statement->number && old.items[i].when == statement->when)
            return refuse_number(subscription, "already has a", statement->number, error);
        highest = old.items[i].number > highest ? old.items[i].number : highest;
        *LIST_PUSH(&subscription->ctx->arena, all) = old.items[i];
    }
    if (statement->number == NO_NUMBER)
        statement->number = highest + 1;
    *LIST_PUSH(&subscription->ctx->arena, all) = *statement;
    return statements_write(subscription->control, &subscription->set, &all, error);
}

bool statement_command_add(Context *ctx, const SetName *set, const SetStatement *asked, Error *error)
{
    const bool at_source = asked->when == AT_SOURCE;
    Subscription subscription;
    SetStatement statement = *asked;
    if (!set_find_by_name(ctx, set, &subscription, error) ||
        !(at_source ? subscription_open_source : subscription_open_target)(&subscription, error) ||
        !set_statement_define(at_source ? subscription.source : subscription.target, asked->sql, &ctx->arena,
                              &statement, error))
        return false;
    statement.qualifier = subscription.key.qualifier;
    statement.set_name = subscription.key.name;
    statement.whos_on_first = SOURCE_FIRST;
    if (!session_begin(subscription.control, ACCESS_WRITE, error) ||
        !session_end(subscription.control, insert_statement(&subscription, &statement, error), error))
        return false;
    log_notice(ctx->log, MSG_SET_CHANGED, "The set %s runs statement %" PRId64 " from its next cycle on.",
               subscription_label(&subscription, &ctx->arena), statement.number);
    return true;
}

static bool delete_numbered(Subscription *subscription, const int64_t *numbers, size_t count, Error *error)
{
    SetStatements all;
    if (!read_locked(subscription, &all, error))
        return false;
    for (size_t n = 0; n < count; n++) {
        size_t kept = 0;
        for (size_t i = 0; i < all.count; i++)
            if (all.items[i].number != numbers[n])
                all.items[kept++] = all.items[i];
        if (kept == all.count)
            return refuse_number(subscription, "has no", numbers[n], error);
        all.count = kept;
    }
    return statements_write(subscription->control, &subscription->set, &all, error);
}

bool statement_command_remove(Context *ctx, const SetName *set, const int64_t *numbers, size_t count,
                              Error *error)
{
    Subscription subscription;
    if (!set_find_by_name(ctx, set, &subscription, error) ||
        !session_begin(subscription.control, ACCESS_WRITE, error) ||
        !session_end(subscription.control, delete_numbered(&subscription, numbers, count, error), error))
        return false;
    log_notice(ctx->log, MSG_SET_CHANGED, "The set %s runs as altered from its next cycle on.",
               subscription_label(&subscription, &ctx->arena));
    return true;
}

bool statement_command_list(Context *ctx, const SetName *set, SetStatements *statements, Error *error)
{
    Subscription subscription;
    return set_find_by_name(ctx, set, &subscription, error) &&
           statements_read(subscription.control, &subscription.set, &ctx->arena, statements, error);
}
