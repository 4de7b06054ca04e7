#include "cli/args/suggest.h"

#include <string.h>

enum {
    LONGEST_WORD = 40,
    SHORTEST_ABBREVIATION = 3
};

static size_t least(size_t a, size_t b)
{
    return a < b ? a : b;
}

/* The edit distance: insertions, deletions, substitutions and swaps of neighbours. */
static size_t distance(const char *a, const char *b)
{
    const size_t rows = strlen(a);
    const size_t columns = strlen(b);
    size_t cost[LONGEST_WORD + 1][LONGEST_WORD + 1] = {{0}};
    if (rows > LONGEST_WORD || columns > LONGEST_WORD)
        return SIZE_MAX;
    for (size_t i = 0; i <= rows; i++) {
        for (size_t j = 0; j <= columns; j++) {
            if (i == 0 || j == 0) {
                cost[i][j] = i + j;
                continue;
            }
            cost[i][j] =
                least(least(cost[i - 1][j], cost[i][j - 1]) + 1, cost[i - 1][j - 1] + (a[i - 1] != b[j - 1]));
            if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
                cost[i][j] = least(cost[i][j], cost[i - 2][j - 2] + 1);
        }
    }
    return cost[rows][columns];
}

static const char *bare(const char *word, Arena *arena)
{
    return text_lower(arena, word + strspn(word, "-*&"));
}

const char *suggest_closest(const char *typed, const TextList *known)
{
    Arena arena = {0};
    const char *word = bare(typed, &arena);
    const size_t size = strlen(word);
    const size_t tolerated = size < 2 ? 0 : size < 6 ? 1 : size < 12 ? 2 : 3;
    const char *closest = NULL;
    size_t shortest = tolerated + 1;
    for (size_t i = 0; i < known->count; i++) {
        const char *other = known->items[i] ? bare(known->items[i], &arena) : NULL;
        if (!other)
            continue;
        const bool abbreviates = size >= SHORTEST_ABBREVIATION && text_starts(other, word);
        const size_t apart = least(distance(word, other), abbreviates ? tolerated : SIZE_MAX);
        if (apart < shortest) {
            shortest = apart;
            closest = known->items[i];
        }
    }
    arena_free(&arena);
    return closest;
}

bool suggest_instead(const char *typed, const TextList *known, Error *error)
{
    const char *closest = suggest_closest(typed, known);
    if (closest)
        error_advise(error, strchr(closest, ' ') ? "Did you mean '%s'?" : "Did you mean %s?", closest);
    return false;
}
