#include "tests/unit/unit.h"

#include <stdlib.h>

typedef struct Case {
    const char *file;
    const char *name;
    void (*body)(void);
} Case;

static Arena registry;
static struct {
    Case *items;
    size_t count;
} tests;

static Arena arena;
static Error error;
static uint64_t random_state;

Arena *const unit_arena = &arena;
Error *const unit_error = &error;

void unit_add(const char *file, const char *name, void (*body)(void))
{
    const char *filter = getenv("DPR_TEST");
    if (!filter || strstr(name, filter))
        *LIST_PUSH(&registry, tests) = (Case){file, name, body};
}

/* SplitMix64. */
uint64_t unit_random(void)
{
    random_state += UINT64_C(0x9e3779b97f4a7c15);
    uint64_t bits = random_state;
    bits = (bits ^ (bits >> 30)) * UINT64_C(0xbf58476d1ce4e5b9);
    bits = (bits ^ (bits >> 27)) * UINT64_C(0x94d049bb133111eb);
    return bits ^ (bits >> 31);
}

size_t unit_random_below(size_t limit)
{
    return (size_t)(unit_random() % limit);
}

static void run_case(void **state)
{
    const Case *test = *state;
    const char *seed = getenv("DPR_TEST_SEED");
    random_state = seed ? strtoull(seed, NULL, 10) : 0;
    test->body();
}

static int end_case(void **state)
{
    (void)state;
    error_clear(&error);
    arena_free(&arena);
    return 0;
}

int main(void)
{
    struct CMUnitTest *group = ARENA_ARRAY(&registry, struct CMUnitTest, tests.count);
    size_t size = 0;
    int failures = 0;
    for (size_t i = 0; i < tests.count; i++) {
        Case *test = &tests.items[i];
        group[size++] = (struct CMUnitTest){test->name, run_case, NULL, end_case, test};
        if (i + 1 == tests.count || strcmp(test->file, tests.items[i + 1].file) != 0) {
            failures += _cmocka_run_group_tests(test->file, group, size, NULL, NULL);
            size = 0;
        }
    }
    arena_free(&registry);
    return failures ? EXIT_FAILURE : EXIT_SUCCESS;
}
