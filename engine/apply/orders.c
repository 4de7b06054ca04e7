#include "engine/apply/orders.h"

#include "catalog/control.h"

enum {
    TICKET_DIGITS = 12
};

static bool read_set(Cycle *cycle, Error *error)
{
    Subscription *subscription = cycle->subscription;
    Sets sets;
    if (!sets_read(subscription->control, subscription->key.qualifier, subscription->key.name, &cycle->arena,
                   &sets, error))
        return false;
    if (sets.count == 0)
        return FAIL(error, MSG_NO_SET, "the set has been removed");
    subscription->set = sets.items[0];
    return true;
}

static bool number_order(Cycle *cycle, Error *error)
{
    Session *control = cycle->subscription->control;
    SetRow *set = &cycle->subscription->set;
    if (!set_lock(control, set, error) || !read_set(cycle, error))
        return false;
    if (!set_was_edited(set))
        return true;

    const Position *edited = &set->position;
    const bool cleared = edited->synchpoint == NO_NUMBER && edited->synchtime == NO_NUMBER &&
                         edited->last_success == NO_NUMBER;
    if (set->order_number < cycle->progress.order_number)
        set->order_number = cycle->progress.order_number;
    set->order_number++;
    set->order_kind = cleared ? ORDER_REFRESH : ORDER_START;
    set->order_synchpoint = edited->synchpoint == set->reported.synchpoint ? NO_NUMBER : edited->synchpoint;
    set->reported = set->position;
    return set_write_order(control, set, error);
}

static bool is_joining(const Member *member)
{
    return member->state == MEMBER_NEW || member->state == MEMBER_LOADED;
}

static bool read_members(Cycle *cycle, Members *members, Error *error)
{
    Session *control = cycle->subscription->control;
    const SetRow *set = &cycle->subscription->set;
    for (bool complete = false; !complete;) {
        if (!members_read(control, set, &cycle->arena, members, error))
            return false;
        complete = true;
        for (size_t i = 0; i < members->count; i++)
            complete = complete && (members->items[i].ticket || !is_joining(&members->items[i]));
        if (!complete &&
            !members_issue_ticket(control, set, text_random(&cycle->arena, TICKET_DIGITS), error))
            return false;
    }
    cycle->tickets = (TextList){0};
    for (size_t i = 0; i < members->count; i++) {
        const char *ticket = members->items[i].ticket;
        if (ticket && texts_find(&cycle->tickets, ticket) == NOT_FOUND)
            texts_add(&cycle->arena, &cycle->tickets, ticket);
    }
    return true;
}

/*
 * The progress row is read first. If another Apply then includes a member that this one has not seen, it
 * moves the row, and this one's compare-and-set fails.
 */
bool orders_read(Cycle *cycle, Members *members, MemberColumns *columns, Error *error)
{
    Subscription *subscription = cycle->subscription;
    Session *control = subscription->control;
    if (!cycle->sink.ops->read_progress(&cycle->sink, &cycle->arena, &cycle->progress, error) ||
        !read_set(cycle, error))
        return false;
    if (set_was_edited(&subscription->set) && !(session_begin(control, ACCESS_WRITE, error) &&
                                                session_end(control, number_order(cycle, error), error)))
        return false;
    return read_members(cycle, members, error) &&
           member_columns_read(control, &subscription->set, &cycle->arena, columns, error) &&
           member_columns_check(control, members, columns, error);
}

/*
 * An order that was reported as done, but that the target does not know, was lost in a restore of the target.
 */
OrderKind orders_pending(const SetRow *set, const ProgressRow *progress)
{
    if (set->order_number <= progress->order_number)
        return ORDER_NONE;
    return set->order_kind == ORDER_START ? ORDER_START : ORDER_REFRESH;
}

bool orders_member_waits(const ProgressRow *progress, const Member *member)
{
    const char *taken = progress->tickets;
    return is_joining(member) && !(taken && member->ticket && strstr(taken, member->ticket));
}
