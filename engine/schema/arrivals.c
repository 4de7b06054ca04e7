#include "engine/schema/tables.h"

#include "engine/admin/replicate.h"

static bool take(const Census *census, const Name *table, Error *error)
{
    const Subscription *subscription = census->subscription;
    const Mandate *mandate = census_find_mandate(census, table);
    RouteList routes;
    if (!remit_route(mandate, subscription, table, census->arena, &routes, error))
        return false;
    ReplicateRequest request = {.choice = mandate->choice,
                                .routes = &routes,
                                .structure = mandate->structure,
                                .history = mandate->history,
                                .data_only = mandate->data_only};
    if (!admin_extend(subscription, &request, error))
        return false;
    log_notice(subscription->workspace->log, MSG_SCHEMA_FOLLOWED, "The new table %s is replicated, as %s.",
               session_show(subscription->source, table, census->arena),
               session_show(subscription->target, &routes.items[0].target, census->arena));
    return true;
}

bool arrivals_take(const Census *census, size_t *taken, Error *error)
{
    const Subscription *subscription = census->subscription;
    for (size_t i = 0; i < census->arrivals.count; i++) {
        const Name *table = &census->arrivals.items[i];
        if (take(census, table, error)) {
            ++*taken;
            continue;
        }
        if (error->kind == ERROR_CONNECTION || error->kind == ERROR_BUSY || error->id == MSG_INTERRUPTED)
            return false;
        error->id = MSG_TABLE_NOT_TAKEN;
        error_prefix(error, "'dpr replicate' cannot take the new table %s",
                     session_show(subscription->source, table, census->arena));
        log_error(subscription->workspace->log, SEVERITY_WARNING, error);
        error_clear(error);
    }
    return true;
}
