#include "engine/replica/enrol.h"

#include "base/clock.h"
#include "catalog/source.h"
#include "catalog/store.h"
#include "engine/capture/options.h"
#include "engine/capture/pruner.h"
#include "engine/capture/registration.h"
#include "engine/capture/sequencer.h"
#include "engine/capture/shape.h"
#include "engine/capture/upkeep.h"

static bool capture_table(Session *replica, const Name *table, Arena *arena, int64_t *start, Error *error)
{
    Registrations registrations;
    Extensions extensions;
    if (!registrations_read(replica, arena, &registrations, error) ||
        !extensions_read(replica, arena, &extensions, error))
        return false;
    const Registration *present = registrations_find(&registrations, table);
    if (!present)
        return registration_add(
            replica, table,
            &(RegistrationOptions){.structure = STRUCTURE_REPLICA, .added_by = ADDED_BY_REPLICATE}, start,
            error);

    const RegistrationOptions options = options_read(present, extensions_find(&extensions, table), arena);
    if (!present->changes.name || options.columns.count > 0) {
        error_set(error, MSG_NOT_TWO_WAY, "%s is registered on %s, but not with triggers on all its columns",
                  table->name, replica->address.label);
        return FAIL_ADVISING(error, "Alter that registration to CAPCOL(*ALL), or remove it.");
    }
    const Pass *head = NULL;
    Name name = *table;
    if (!upkeep_renew(replica, &(NameList){&name, 1}, arena, error) || !sequencer_begin(replica, error) ||
        !session_end(replica, sequencer_pass_for(replica, replica, arena, &head, error), error))
        return false;
    *start = head ? head->synchpoint : 0;
    return true;
}

/* The replica's application may run DDL before the next cycle has looked at the table. */
static bool take_checksum(Session *replica, const Name *table, Arena *arena, Error *error)
{
    Registrations all;
    if (!replica->dialect->capture->compare_rows)
        return true;
    if (!registrations_read(replica, arena, &all, error))
        return false;
    const Registration *registration = registrations_find(&all, table);
    return !registration ||
           shapes_compare_rows(replica, &(Capture){*table, registration->changes}, 1, arena, error);
}

static bool enrol(const Subscription *subscription, const Member *member, bool anew, Arena *arena,
                  Error *error)
{
    Session *replica = subscription->target;
    const Subscriber subscriber = {.set = subscription->key,
                                   .control_server = subscription->control->address.name,
                                   .target_server = subscription->set.source_server,
                                   .synchtime = NO_NUMBER};
    Interest interest = {.set = subscription->key,
                         .target = member->source,
                         .source = member->target,
                         .control_server = subscriber.control_server,
                         .target_server = subscriber.target_server,
                         .target_structure = STRUCTURE_USER_TABLE,
                         .synchtime = clock_now(),
                         .joined = YES,
                         .reads_ccd = NO};
    Interests interests;
    Subscribers subscribers;
    if (!interests_read(replica, &subscription->key, arena, &interests, error) ||
        !subscribers_read(replica, &subscription->key, arena, &subscribers, error))
        return false;
    const Interest *present = interests_find(&interests, &member->source);
    if (!anew && present && name_equal(&present->source, &member->target))
        return true;
    return capture_table(replica, &member->target, arena, &interest.synchpoint, error) &&
           take_checksum(replica, &member->target, arena, error) &&
           store_replace(replica, &interest_table, &interest, error) &&
           (subscribers.count > 0 || store_insert(replica, &subscriber_table, &subscriber, 1, error));
}

bool enrol_member(const Subscription *subscription, const Member *member, bool anew, Error *error)
{
    Arena arena = {0};
    const bool ok = enrol(subscription, member, anew, &arena, error);
    arena_free(&arena);
    return ok;
}

bool enrol_withdraw(const Subscription *subscription, const Members *members, bool whole_set, Error *error)
{
    bool ok = !whole_set || subscriber_delete(subscription->target, &subscription->key, error);
    for (size_t i = 0; ok && i < members->count; i++)
        ok = store_delete(subscription->target, &interest_table,
                          &(Interest){.set = subscription->key, .target = members->items[i].source}, error);
    return ok;
}

bool enrol_prune(const Subscription *subscription, int64_t settled, Error *error)
{
    Arena arena = {0};
    Subscribers own;
    const bool ok =
        subscribers_read(subscription->target, &subscription->key, &arena, &own, error) &&
        (own.count == 0 || settled == NO_NUMBER || own.items[0].synchpoint == settled ||
         subscriber_advance(subscription->target, &subscription->key, settled, clock_now(), error)) &&
        pruner_run(subscription->target, error);
    arena_free(&arena);
    return ok;
}
