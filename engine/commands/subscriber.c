#include "engine/commands/subscriber.h"

#include "engine/capture/capture.h"
#include "engine/health/subscribers.h"
#include "engine/sql/naming.h"

#include <string.h>

static bool is_controlled_by(const Subscriber *subscriber, const char *typed, Arena *arena)
{
    Address address;
    Error no_name = {0};
    const bool matches =
        !typed ||
        (strlen(typed) >= SUBSCRIBER_ID_DIGITS && text_starts_fold(subscriber->set.control_id, typed)) ||
        text_equal(subscriber->control_server, typed) ||
        (products_resolve_address(typed, arena, &address, &no_name) &&
         text_equal(subscriber->control_server, address.name));
    error_clear(&no_name);
    return matches;
}

static bool find_subscriber(const SourceSubscribers *subscribers, const SetName *set, Arena *arena,
                            const Subscriber **chosen, Error *error)
{
    const char *qualifier = NULL;
    const char *name = NULL;
    TextList matches = {0};
    if (!naming_qualifier("Apply qualifier", set->qualifier, arena, &qualifier, error) ||
        !naming_qualifier("set name", set->name, arena, &name, error))
        return false;
    for (size_t i = 0; i < subscribers->all.count; i++) {
        const Subscriber *each = &subscribers->all.items[i];
        if (!text_equal(each->set.qualifier, qualifier) || !text_equal(each->set.name, name) ||
            !is_controlled_by(each, set->control, arena))
            continue;
        *chosen = each;
        texts_add(arena, &matches,
                  arena_format(arena, "%s (%s)", each->control_server, each->set.control_id));
    }
    if (matches.count == 1)
        return true;
    if (matches.count == 0) {
        error_set(error, MSG_NO_SUBSCRIBER, "%s keeps no changes for a set %s/%s%s",
                  subscribers->source->address.label, qualifier, name,
                  set->control ? " of that control server" : "");
        return FAIL_ADVISING(error, "'dpr subscriber list' shows for which it does.");
    }
    error_set(error, MSG_NO_SUBSCRIBER, "several control servers have a set %s/%s: %s", qualifier, name,
              texts_join(arena, &matches, ", "));
    return FAIL_ADVISING(error, "Choose one with --control, by its name or its id.");
}

bool subscriber_command_remove(Context *ctx, const char *source, const SetName *set, Error *error)
{
    Arena *arena = &ctx->arena;
    SourceSubscribers subscribers;
    const Subscriber *gone = NULL;
    int64_t newest = 0;
    if (!subscribers_open(ctx, source, &subscribers, error) ||
        !find_subscriber(&subscribers, set, arena, &gone, error) ||
        !capture_catch_up(subscribers.source, &newest, error) || !capture_lock(subscribers.source, error) ||
        !session_end(subscribers.source,
                     subscriber_delete(subscribers.source, &gone->set, error) &&
                         capture_prune(subscribers.source, error),
                     error))
        return false;
    log_notice(ctx->log, MSG_REMOVED, "%s keeps no more changes for the set %s/%s of %s.",
               subscribers.source->address.label, gone->set.qualifier, gone->set.name, gone->control_server);
    if (subscribers.all.count == 1 && newest > 0)
        log_warning(ctx->log, MSG_UNREAD,
                    "No set reads this source now, and its triggers still capture. Take them off with 'dpr "
                    "register remove', or let 'dpr capture' prune what they write.");
    return true;
}
