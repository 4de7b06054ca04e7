#include "engine/subscription.h"

const char *subscription_label(const Subscription *subscription, Arena *arena)
{
    return arena_format(arena, "%s/%s", subscription->key.qualifier, subscription->key.name);
}

const char *command_for_set(const char *words, const SetRow *set, const char *control, Arena *arena)
{
    return arena_format(arena, "dpr %s %s %s --control %s", words, text_shell_word(arena, set->qualifier),
                        text_shell_word(arena, set->name), text_shell_word(arena, control));
}

const char *command_to_apply(const SetRow *set, const char *control, Arena *arena)
{
    return arena_format(arena, "dpr apply %s --control %s", text_shell_word(arena, set->qualifier),
                        text_shell_word(arena, control));
}

const char *subscription_command(const Subscription *subscription, const char *words, Arena *arena)
{
    const SetRow named = {.qualifier = subscription->key.qualifier, .name = subscription->key.name};
    return command_for_set(words, &named, subscription->control->address.label, arena);
}

const char *subscription_member_command(const Subscription *subscription, const char *verb,
                                        const Member *member, Arena *arena)
{
    const char *table = session_show(subscription->target, &member->target, arena);
    return subscription_command(
        subscription, arena_format(arena, "member %s %s", verb, text_shell_word(arena, table)), arena);
}

const char *subscription_identity(const Subscription *subscription, Arena *arena)
{
    return set_key_identity(&subscription->key, arena);
}

typedef struct SetServer {
    Session **session;
    const char *name;
    const char *id;
    const char *role;
    MessageId replaced;
} SetServer;

static bool open_set_server(const Subscription *subscription, SetServer set_server, Error *error)
{
    Session *session = *set_server.session;
    if (!session && !context_open(subscription->ctx, set_server.name, OPEN_EXISTING, &session, error))
        return false;
    *set_server.session = session;
    session->is_target = session->is_target || set_server.session == &subscription->target;

    Arena arena = {0};
    const ServerRow *server = NULL;
    bool ok = catalog_find(session, &arena, &server, error);
    if (ok && (!server || !text_equal(server->id, set_server.id))) {
        error_set(error, set_server.replaced, "the %s %s is another database than the set was made for",
                  set_server.role, session->address.label);
        ok = FAIL_ADVISING(error, "If it is the right one, load the target anew with: %s",
                           subscription_command(subscription, "set refresh", &arena));
    }
    arena_free(&arena);
    return ok;
}

bool subscription_open_source(Subscription *subscription, Error *error)
{
    const SetRow *set = &subscription->set;
    return open_set_server(subscription,
                           (SetServer){&subscription->source, set->source_server, set->source_id, "source",
                                       MSG_SOURCE_REPLACED},
                           error) ||
           store_fail(&register_table, error);
}

bool subscription_open_target(Subscription *subscription, Error *error)
{
    const SetRow *set = &subscription->set;
    return open_set_server(
        subscription,
        (SetServer){&subscription->target, set->target_server, set->target_id, "target", MSG_TARGET_REPLACED},
        error);
}

static bool add_missing_rows(const Subscription *subscription, const Members *members, Arena *arena,
                             Error *error)
{
    Session *source = subscription->source;
    const Subscriber subscriber = {.set = subscription->key,
                                   .control_server = subscription->control->address.name,
                                   .target_server = subscription->set.target_server,
                                   .synchtime = NO_NUMBER};
    Subscribers subscribers;
    PruneControls present;
    PruneControls missing = {0};
    if (!subscribers_read(source, &subscription->key, arena, &subscribers, error) ||
        !prune_controls_read(source, &subscription->key, arena, &present, error) ||
        (subscribers.count == 0 && !store_insert(source, &subscriber_table, &subscriber, 1, error)))
        return false;

    for (size_t i = 0; i < members->count; i++) {
        const Member *member = &members->items[i];
        const PruneControl *old = prune_controls_find(&present, &member->target);
        if (old && name_equal(&old->source, &member->source) && old->target_structure == member->structure &&
            old->reads_ccd == member->reads_ccd)
            continue;
        if (old && !store_delete(source, &prune_control_table, old, error))
            return false;
        *LIST_PUSH(arena, missing) =
            (PruneControl){.set = subscription->key,
                           .target = member->target,
                           .source = member->source,
                           .control_server = subscriber.control_server,
                           .target_server = subscriber.target_server,
                           .target_structure = member->structure,
                           .synchpoint = member->state == MEMBER_LOADED ? 0 : NO_NUMBER,
                           .synchtime = NO_NUMBER,
                           .joined = false,
                           .reads_ccd = member->reads_ccd,
                           .plain_copy = member->structure == STRUCTURE_USER_COPY && !member->predicates};
    }
    return store_insert(source, &prune_control_table, missing.items, missing.count, error);
}

bool subscription_store_at_source(const Subscription *subscription, const Members *members, Error *error)
{
    Arena arena = {0};
    const bool ok = add_missing_rows(subscription, members, &arena, error);
    arena_free(&arena);
    return ok;
}

/* Another set's Apply may be upgrading them at this moment, and the second attempt then finds that done. */
bool subscription_upgrade_control(const Subscription *subscription, bool *is_current, Error *error)
{
    Session *control = subscription->control;
    *is_current = !control->dry_run && catalog_upgrade(control, error);
    if (!*is_current && !control->dry_run && error_is_bad_statement(error) &&
        error->kind != ERROR_PERMISSION) {
        error_clear(error);
        *is_current = catalog_upgrade(control, error);
    }
    if (!*is_current && !control->dry_run && error->kind != ERROR_PERMISSION)
        return false;
    error_clear(error);
    return true;
}
