#include "tests/chaos/counters.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    MOST_COUNTS = 200
};

typedef struct {
    const char *group;
    char what[80];
    long long count;
} Count;

static Count counts[MOST_COUNTS];
static size_t used;

static int compare(const void *left, const void *right)
{
    const Count *a = left;
    const Count *b = right;
    const int order = strcmp(a->group, b->group);
    return order ? order : strcmp(a->what, b->what);
}

void counters_add(const char *group, const char *what, long long count)
{
    Count wanted = {.group = group};
    snprintf(wanted.what, sizeof wanted.what, "%s", what);
    size_t i = 0;
    while (i < used && compare(&counts[i], &wanted) != 0)
        i++;
    if (i == MOST_COUNTS)
        abort();
    if (i == used)
        counts[used++] = wanted;
    counts[i].count += count;
}

void counters_print(void)
{
    qsort(counts, used, sizeof *counts, compare);
    for (size_t i = 0; i < used; i++)
        printf("%s\t%lld\t%s\n", counts[i].group, counts[i].count, counts[i].what);
}
