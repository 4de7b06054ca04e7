#include "engine/health/subscribers.h"

#include "engine/capture/backlog.h"

#include <stdlib.h>
#include <string.h>

static int by_name(const void *left, const void *right)
{
    const SetKey *a = &((const Subscriber *)left)->set;
    const SetKey *b = &((const Subscriber *)right)->set;
    const int by_qualifier = strcmp(a->qualifier, b->qualifier);
    const int by_set = by_qualifier ? by_qualifier : strcmp(a->name, b->name);
    return by_set ? by_set : strcmp(a->control_id, b->control_id);
}

bool subscribers_open(Context *ctx, const char *source, SourceSubscribers *subscribers, Error *error)
{
    *subscribers = (SourceSubscribers){0};
    if (!context_open(ctx, source, OPEN_EXISTING, &subscribers->source, error) ||
        !catalog_find(subscribers->source, &ctx->arena, &subscribers->server, error) ||
        (subscribers->server &&
         !subscribers_read(subscribers->source, NULL, &ctx->arena, &subscribers->all, error)))
        return false;
    if (subscribers->all.count > 1)
        qsort(subscribers->all.items, subscribers->all.count, sizeof(Subscriber), by_name);
    return true;
}

static bool measure(const SourceSubscribers *subscribers, ListedSubscriber *line, Error *error)
{
    Backlog backlog;
    if (!backlog_measure_subscriber(subscribers->source, subscribers->server->id, &line->subscriber->set,
                                    line->subscriber->synchpoint, NULL, &backlog, error))
        return false;
    line->backlog = backlog.changes;
    line->lag = backlog_lag(&backlog);
    return true;
}

bool subscribers_list(Context *ctx, const char *source, ListedSubscribers *listed, Error *error)
{
    SourceSubscribers subscribers;
    *listed = (ListedSubscribers){0};
    if (!subscribers_open(ctx, source, &subscribers, error))
        return false;
    if (!subscribers.server) {
        log_notice(ctx->log, MSG_NO_REGISTER_TABLE, "%s has no control tables, so there is nothing to list.",
                   subscribers.source->address.label);
        return true;
    }
    for (size_t i = 0; i < subscribers.all.count; i++) {
        const Subscriber *subscriber = &subscribers.all.items[i];
        ListedSubscriber *line = LIST_PUSH(&ctx->arena, *listed);
        *line = (ListedSubscriber){subscriber, NO_NUMBER, NO_NUMBER};
        if (measure(&subscribers, line, error))
            continue;
        error_prefix(error, "set %s/%s", subscriber->set.qualifier, subscriber->set.name);
        log_error(ctx->log, SEVERITY_WARNING, error);
        error_clear(error);
    }
    return true;
}
