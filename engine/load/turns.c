#include "engine/load/turns.h"

#include "base/clock.h"

#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

#define PAUSE (50 * MILLISECOND)

typedef struct Claim {
    int64_t number;
    bool shared;
    const char *table;
} Claim;

typedef struct Claims {
    Claim *items;
    size_t count;
} Claims;

/* Names that differ in letter case may be one, and needless waiting does no harm. */
static int64_t number_of(const Route *route, const char *slice, Arena *arena)
{
    const char *text =
        text_lower(arena, arena_format(arena, "%s\n%s\n%s", route->target.schema, route->target.name, slice));
    return (int64_t)(XXH3_64bits(text, strlen(text)) >> 1);
}

static int by_number(const void *left, const void *right)
{
    const Claim *a = left;
    const Claim *b = right;
    return (a->number > b->number) - (a->number < b->number);
}

/* In an order that all copies agree on, so that no two wait for each other. */
static Claims list_claims(const Session *target, const RouteList *routes, Arena *arena)
{
    Claims claims = {0};
    for (size_t i = 0; i < routes->count; i++) {
        const Route *route = &routes->items[i];
        const char *table = session_show(target, &route->target, arena);
        *LIST_PUSH(arena, claims) = (Claim){number_of(route, "", arena), route->tag.column != NULL, table};
        if (route->tag.column)
            *LIST_PUSH(arena, claims) =
                (Claim){number_of(route, tag_show(route->tag, arena), arena), false, table};
    }
    if (claims.count > 1)
        qsort(claims.items, claims.count, sizeof(Claim), by_number);
    return claims;
}

static bool await_claim(Session *target, const Claim *claim, Error *error)
{
    for (bool said = false;; said = true) {
        bool granted = false;
        if (!log_may_continue(target->log, error) ||
            !target->dialect->schema->claim(target, claim->number, claim->shared, &granted, error))
            return false;
        if (granted)
            return true;
        if (!said)
            log_notice(target->log, MSG_WAITING, "Another copy is writing %s, so this one waits for it.",
                       claim->table);
        log_pause(target->log, PAUSE);
    }
}

/* Where there is a single writer, beginning is all that it takes. */
static bool await_begin(Session *target, Error *error)
{
    for (bool said = false; !session_begin(target, ACCESS_WRITE, error); said = true) {
        if (error->kind != ERROR_BUSY || target->rehearsing)
            return false;
        error_clear(error);
        if (!said)
            log_notice(target->log, MSG_WAITING, "Another program is writing %s, so this copy waits for it.",
                       target->address.label);
        log_pause(target->log, PAUSE);
        if (!log_may_continue(target->log, error))
            return false;
    }
    return true;
}

bool turns_begin(Session *target, const RouteList *routes, Arena *arena, Error *error)
{
    if (!await_begin(target, error))
        return false;
    const Claims claims = target->dialect->schema->claim && !target->rehearsing
                              ? list_claims(target, routes, arena)
                              : (Claims){0};
    for (size_t i = 0; i < claims.count; i++) {
        if (!await_claim(target, &claims.items[i], error)) {
            session_rollback(target);
            return false;
        }
    }
    return true;
}
