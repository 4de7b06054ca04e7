#include "engine/admin/subscribers.h"

#include "base/clock.h"
#include "engine/admin/backlog.h"
#include "engine/capture/pruner.h"
#include "engine/capture/sequencer.h"
#include "engine/naming.h"

#include <stdlib.h>
#include <string.h>

typedef struct Roll {
    Session *source;
    const ServerRow *server;
    Subscribers all;
} Roll;

static int by_name(const void *left, const void *right)
{
    const SetKey *a = &((const Subscriber *)left)->set;
    const SetKey *b = &((const Subscriber *)right)->set;
    const int by_qualifier = strcmp(a->qualifier, b->qualifier);
    const int by_set = by_qualifier ? by_qualifier : strcmp(a->name, b->name);
    return by_set ? by_set : strcmp(a->control_id, b->control_id);
}

static bool read_roll(Workspace *workspace, const char *source, Roll *roll, Error *error)
{
    *roll = (Roll){0};
    if (!workspace_open(workspace, source, OPEN_EXISTING, &roll->source, error) ||
        !catalog_find(roll->source, &workspace->arena, &roll->server, error) ||
        (roll->server && !subscribers_read(roll->source, NULL, &workspace->arena, &roll->all, error)))
        return false;
    if (roll->all.count > 1)
        qsort(roll->all.items, roll->all.count, sizeof(Subscriber), by_name);
    return true;
}

static bool measure(const Roll *roll, ListedSubscriber *line, Error *error)
{
    Backlog backlog;
    if (!backlog_measure_subscriber(roll->source, roll->server->id, &line->subscriber->set,
                                    line->subscriber->synchpoint, NULL, &backlog, error))
        return false;
    line->backlog = backlog.changes;
    line->lag = backlog_lag(&backlog);
    return true;
}

bool admin_list_subscribers(Workspace *workspace, const char *source, ListedSubscribers *listed, Error *error)
{
    Roll roll;
    *listed = (ListedSubscribers){0};
    if (!read_roll(workspace, source, &roll, error))
        return false;
    if (!roll.server) {
        log_notice(workspace->log, MSG_NO_REGISTER_TABLE,
                   "%s has no control tables, so there is nothing to list.", roll.source->address.label);
        return true;
    }
    for (size_t i = 0; i < roll.all.count; i++) {
        const Subscriber *subscriber = &roll.all.items[i];
        ListedSubscriber *line = LIST_PUSH(&workspace->arena, *listed);
        *line = (ListedSubscriber){subscriber, NO_NUMBER, NO_NUMBER};
        if (measure(&roll, line, error))
            continue;
        error_prefix(error, "set %s/%s", subscriber->set.qualifier, subscriber->set.name);
        log_error(workspace->log, SEVERITY_WARNING, error);
        error_clear(error);
    }
    return true;
}

static bool is_controlled_by(const Subscriber *subscriber, const char *typed, Arena *arena)
{
    Address address;
    Error no_name = {0};
    const bool matches =
        !typed ||
        (strlen(typed) >= SUBSCRIBER_ID_DIGITS && text_starts_fold(subscriber->set.control_id, typed)) ||
        text_equal(subscriber->control_server, typed) ||
        (address_resolve(typed, arena, &address, &no_name) &&
         text_equal(subscriber->control_server, address.name));
    error_clear(&no_name);
    return matches;
}

static bool choose(const Roll *roll, const SetName *set, Arena *arena, const Subscriber **chosen,
                   Error *error)
{
    const char *qualifier = NULL;
    const char *name = NULL;
    TextList candidates = {0};
    if (!naming_qualifier("Apply qualifier", set->qualifier, arena, &qualifier, error) ||
        !naming_qualifier("set name", set->name, arena, &name, error))
        return false;
    for (size_t i = 0; i < roll->all.count; i++) {
        const Subscriber *each = &roll->all.items[i];
        if (!text_equal(each->set.qualifier, qualifier) || !text_equal(each->set.name, name) ||
            !is_controlled_by(each, set->control, arena))
            continue;
        *chosen = each;
        texts_add(arena, &candidates,
                  arena_format(arena, "%s (%s)", each->control_server, each->set.control_id));
    }
    if (candidates.count == 1)
        return true;
    if (candidates.count == 0) {
        error_set(error, MSG_NO_SUBSCRIBER, "%s keeps no changes for a set %s/%s%s",
                  roll->source->address.label, qualifier, name,
                  set->control ? " of that control server" : "");
        return FAIL_ADVISING(error, "'dpr subscriber list' shows for which it does.");
    }
    error_set(error, MSG_NO_SUBSCRIBER, "several control servers have a set %s/%s: %s", qualifier, name,
              texts_join(arena, &candidates, ", "));
    return FAIL_ADVISING(error, "Choose one with --control, by its name or its id.");
}

bool admin_remove_subscriber(Workspace *workspace, const char *source, const SetName *set, Error *error)
{
    Arena *arena = &workspace->arena;
    Roll roll;
    const Subscriber *gone = NULL;
    const Pass *head = NULL;
    if (!read_roll(workspace, source, &roll, error) || !choose(&roll, set, arena, &gone, error) ||
        !sequencer_pass(roll.source, arena, &head, error) || !sequencer_begin(roll.source, error) ||
        !session_end(roll.source,
                     subscriber_delete(roll.source, &gone->set, error) && pruner_run(roll.source, error),
                     error))
        return false;
    log_notice(workspace->log, MSG_REMOVED, "%s keeps no more changes for the set %s/%s of %s.",
               roll.source->address.label, gone->set.qualifier, gone->set.name, gone->control_server);
    if (roll.all.count == 1 && head)
        log_warning(workspace->log, MSG_UNREAD,
                    "No set reads this source now, and its triggers still capture. Take them off with 'dpr "
                    "register remove', or let 'dpr capture' prune what they write.");
    return true;
}
