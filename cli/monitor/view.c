#include "cli/monitor/view.h"

#include <stdlib.h>
#include <string.h>

typedef struct Trend {
    const char *qualifier;
    const char *name;
    int64_t *lags;
} Trend;

static int by_name(const void *left, const void *right)
{
    const Trend *a = left;
    const Trend *b = right;
    const int by_qualifier = strcmp(a->qualifier, b->qualifier);
    return by_qualifier ? by_qualifier : strcmp(a->name, b->name);
}

const int64_t *trends_lags(const Trends *trends, const SetRow *set)
{
    const Trend wanted = {set->qualifier, set->name, NULL};
    const Trend *found =
        trends->count ? bsearch(&wanted, trends->items, trends->count, sizeof wanted, by_name) : NULL;
    return found ? found->lags : NULL;
}

void trends_add(Trends *trends, const StatusReport *status, bool fresh, int64_t time)
{
    const size_t dropped = trends->polls == TREND_POLLS;
    const size_t kept = trends->polls - dropped;
    Trends next = {.polls = kept + 1, .count = status->sets.count};
    next.items = ARENA_ARRAY(&next.arena, Trend, next.count);
    memcpy(next.times, trends->times + dropped, kept * sizeof time);
    next.times[kept] = time;
    for (size_t i = 0; i < next.count; i++) {
        const SetReport *report = &status->sets.items[i];
        const int64_t *old = trends_lags(trends, report->set);
        int64_t *lags = ARENA_ARRAY(&next.arena, int64_t, next.polls);
        for (size_t look = 0; look < kept; look++)
            lags[look] = old ? old[look + dropped] : NO_NUMBER;
        lags[kept] = fresh ? report->lag : NO_NUMBER;
        next.items[i] = (Trend){arena_text(&next.arena, report->set->qualifier),
                                arena_text(&next.arena, report->set->name), lags};
    }
    if (next.count > 1)
        qsort(next.items, next.count, sizeof(Trend), by_name);
    trends_free(trends);
    *trends = next;
}

void trends_free(Trends *trends)
{
    arena_free(&trends->arena);
}
